"""A list of labels, with their parents and descriptions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LabelEntry:
    name: str
    parent: str | None = None
    description: str = ""


def read_labels(source, name=None):
    raise NotImplementedError
