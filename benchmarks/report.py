"""Prints results as Markdown tables, ready for the docs."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

_Result = TypeVar("_Result")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n### {title}\n")
    for row in cells:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |", flush=True)


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"


def note(message: str) -> None:
    """Progress goes to stderr, so that stdout holds only the tables."""
    print(message, file=sys.stderr, flush=True)


def timed(work: Callable[[], _Result]) -> tuple[_Result, float]:
    """The result, and the seconds that it took by the clock."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else str(value)
