"""What rules see of a document: its fields, and metadata values as text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Protocol

DEFAULT_FIELDS = ("title", "text")

_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?")


class Document(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def text(self) -> str: ...

    @property
    def metadata(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True, slots=True)
class Sample:
    """A document written out in a rule file."""

    title: str = ""
    text: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Span:
    """Characters start to end of `title`, `text` or `meta.NAME` (a list counts as one value a line)."""

    field: str
    start: int
    end: int


def field_values(document: Document, name: str) -> list[str]:
    """A field's texts: one for the title or the text, any number for metadata."""
    if name == "title":
        return [document.title]
    if name == "text":
        return [document.text]
    values = []
    pending = [_look_up(document.metadata, name.removeprefix("meta."))]
    while pending:
        value = pending.pop()
        if isinstance(value, Mapping):
            pending.extend(reversed(list(value.values())))
        elif isinstance(value, list | tuple):
            pending.extend(reversed(value))
        elif isinstance(value, bool):
            values.append(str(value).lower())
        elif value is not None:
            values.append(str(value))
    return values


def as_number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _look_up(metadata: Mapping[str, Any], name: str) -> Any:
    if name in metadata:
        return metadata[name]
    value: Any = metadata
    for key in name.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
