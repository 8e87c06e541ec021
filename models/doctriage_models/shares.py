"""Shares, and how sure a weighted sample makes them."""

from typing import SupportsFloat, TypeVar

from doctriage_models.arrays import Floats

_Number = TypeVar("_Number", float, Floats)


def share(part: SupportsFloat, whole: SupportsFloat) -> float | None:
    return float(part) / float(whole) if float(whole) else None


def wilson(found: _Number, total: _Number, squares: _Number, z: float) -> tuple[_Number, _Number]:
    """The interval of a share, from the sums of the weights and of their squares (Kish's effective size)."""
    doubt = z**2 * squares / total**2
    middle, spread = found + doubt / 2, (doubt * abs(found * (1 - found)) + doubt**2 / 4) ** 0.5
    return (middle - spread) / (1 + doubt), (middle + spread) / (1 + doubt)
