"""Why a label got its margin."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Span:
    """Offsets, in characters, into the document as it was given."""

    field: Literal["title", "text"]
    start: int
    end: int


@dataclass(frozen=True)
class Contribution:
    """A word or phrase and what it adds to the margin. What is not in the title or text has no spans."""

    text: str
    weight: float
    spans: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Explanation:
    """The bias and the contributions, weightiest first, add up to the margin."""

    margin: float
    bias: float
    contributions: tuple[Contribution, ...]
