"""Reads the public corpora from the folder that DOCTRIAGE_CORPORA names."""

import gzip
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from doctriage_models import Example, Mode


def folder() -> Path:
    path = Path(
        os.environ.get("DOCTRIAGE_CORPORA", Path(__file__).parent.parent / "../shared/data")
    ).resolve()
    if not path.is_dir():
        raise SystemExit("The benchmarks need the public corpora: set DOCTRIAGE_CORPORA to their folder.")
    return path


def path(name: str) -> Path:
    """The file of a part such as "reuters/test"."""
    return folder() / f"{name}.jsonl.gz"


def rows(name: str) -> Iterator[dict[str, Any]]:
    with gzip.open(path(name), "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def example(row: dict[str, Any]) -> Example:
    date = datetime.fromisoformat(row["date"]) if row.get("date") else None
    if date and not date.tzinfo:
        date = date.replace(tzinfo=UTC)
    return Example(row.get("title") or "", row["text"], frozenset(row["labels"]), date=date)


def examples(name: str, limit: int | None = None) -> list[Example]:
    """A part's documents, with their labels' ancestors if the corpus has a hierarchy.

    A limit takes documents at even steps, since some files are sorted by label.
    """
    found = [example(row) for row in rows(name)]
    if limit and limit < len(found):
        found = [found[i * len(found) // limit] for i in range(limit)]
    parents = hierarchy(name.partition("/")[0])
    return (
        [replace(each, labels=_with_ancestors(each.labels, parents)) for each in found] if parents else found
    )


def hierarchy(corpus: str) -> dict[str, str]:
    """Each label's parent."""
    file = folder() / corpus / "hierarchy.tsv"
    pairs = [line.split("\t") for line in file.read_text("utf-8").splitlines()] if file.exists() else []
    return {child: parent for parent, child in pairs}


def mode(documents: list[Example]) -> Mode:
    return "single" if all(len(each.labels) == 1 for each in documents) else "multi"


def _with_ancestors(labels: frozenset[str], parents: dict[str, str]) -> frozenset[str]:
    wider = labels | {parents[label] for label in labels if label in parents}
    return labels if wider == labels else _with_ancestors(wider, parents)
