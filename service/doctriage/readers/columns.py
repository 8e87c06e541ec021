"""Which column holds what, from its header and the user's options."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from doctriage.readers import exported
from doctriage.readers.options import NONE, AmbiguousFileError, ReadOptions
from doctriage.readers.rows import listed, quoted

# For each role, groups of headers from the surest down. Two headers from one group are a tie.
_USUAL_HEADERS = {
    "text": (
        "text",
        "body content contents description message fulltext bodytext messagebody emailbody messagetext "
        "commenttext documenttext "
        "tickettext reviewtext ticketdescription texte texto testo tekst inhalt beschreibung "
        "nachricht contenu contenido descripcion 正文 内容 文本 本文 текст",
        "abstract article comment review sentence utterance tweet question narrative",
    ),
    "label": (
        "label labels",
        "category categories tag tags class classes topic topics intent classification kategorie kategorien "
        "categorie categoria categorias etiqueta etiquetas etiquette 标签 类别 分类 категория",
    ),
    "title": (
        "title",
        "subject headline heading titel titre titulo titolo betreff objet asunto 标题",
        "summary",
    ),
    "id": (
        "id",
        "docid documentid identifier uuid guid",
        "ticketid ticketno ticketnumber issuekey messageid articleid",
    ),
    "date": (
        "date",
        "datetime timestamp created createdat createdon createddate datecreated creationdate published "
        "publishedat publicationdate pubdate received receivedat sent sentat datum fecha 日期 дата",
    ),
}
# As often labels as not. Stored as metadata by mistake, the rows would come in twice when that is put right.
_MAYBE_LABELS = [
    "component",
    "components",
    "queue",
    "team",
    "department",
    "assignmentgroup",
    "issuetype",
    "tickettype",
    "requesttype",
    "sentiment",
]
_RANKS = {
    role: {header: rank for rank, group in enumerate(groups) for header in group.split()}
    for role, groups in _USUAL_HEADERS.items()
}


@dataclass(frozen=True)
class Layout:
    text: str
    title: str | None
    id: str | None
    date: str | None
    label: str | None
    flags: tuple[str, ...]
    """One 0/1 column for each label, instead of `label`."""
    is_export: bool

    @property
    def roles(self) -> dict[str, str]:
        roles = {
            "text": self.text,
            "title": self.title,
            "id": self.id,
            "date": self.date,
            "labels": self.label,
        }
        return {role: column for role, column in roles.items() if column is not None}

    @property
    def taken(self) -> frozenset[str]:
        """The columns that do not become metadata."""
        return frozenset([*self.roles.values(), *self.flags, *(exported.OUTCOME_COLUMNS * self.is_export)])


def header_key(header: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", header).casefold().replace(" #", "no"))


def roles_named(cells: Sequence[str], options: ReadOptions) -> int:
    """How many roles these cells would fill if they were the header."""
    keys = [header_key(cell) if len(cell) < 200 else "" for cell in cells]
    count = 0
    for role, usual in _RANKS.items():
        given = getattr(options, f"{role}_column") or ""
        if given.isdecimal():
            count += any(key in usual for number, key in enumerate(keys, 1) if str(number) == given)
        elif given and (
            given in cells
            or any(header_key(part) in filter(None, keys) for part in (given, *given.split(",")))
        ):
            count += 2
        else:
            count += not usual.keys().isdisjoint(keys)
    return count


def may_fill_role(header: str) -> bool:
    key = header_key(header)
    return header == "label_source" or any(key in usual for usual in _RANKS.values())


class Columns:
    """Hands out each column to at most one role."""

    def __init__(self, name: str, headers: Sequence[str], options: ReadOptions) -> None:
        self._name, self._headers, self._options = name, headers, options
        self.free = list(headers)
        self.roles: dict[str, str | None] = {}
        self.flags: tuple[str, ...] = ()
        for role in _RANKS:
            if given := getattr(options, f"{role}_column"):
                self._take_given(role, given)
        for role in _RANKS:
            if role not in self.roles and (column := self._usual(role)):
                self._take(role, column)

    def take_flags(self, flags: Sequence[str]) -> None:
        self.flags = tuple(flags)
        taken = set(flags)
        self.free = [column for column in self.free if column not in taken]

    def ask_about_labels(self) -> None:
        """For a table in which nothing is plainly a label."""
        if maybe := [column for column in self.free if header_key(column) in _MAYBE_LABELS]:
            raise self._doubt("label", f"{listed(maybe)} may hold the labels", f"a column, or {NONE},")

    def layout(self) -> Layout:
        roles = self.roles
        text = roles.get("text") or self._only_candidate_for_text()
        title = None if roles.get("title") == text else roles.get("title")
        is_export = exported.is_export(self._headers)
        return Layout(
            text, title, roles.get("id"), roles.get("date"), roles.get("label"), self.flags, is_export
        )

    def _only_candidate_for_text(self) -> str:
        candidates = [column for column in (self.roles.get("title"), *self.free) if column]
        if len(candidates) != 1:
            raise self._doubt(
                "text", f"it is not clear which column holds the text. It has {listed(self._headers)}"
            )
        return candidates[0]

    def _take(self, role: str, column: str | None) -> None:
        self.roles[role] = column
        if column in self.free:
            self.free.remove(column)

    def _take_given(self, role: str, given: str) -> None:
        if column := self._find(given):
            self._take(role, column)
        elif given.lower() == NONE and role != "text":
            self._take(role, None)
        elif role == "label" and all(flags := [self._find(part) or "" for part in given.split(",")]):
            self._take(role, None)
            self.take_flags(flags)
        elif not (role == "label" and self._options.ignore_labels):
            raise self._doubt(role, f"there is no column {quoted(given)}. It has {listed(self._headers)}")

    def _find(self, given: str) -> str | None:
        if given in self._headers:
            return given
        key = header_key(given)
        alike = (header for header in self._headers if key and header_key(header) == key)
        numbered = (header for number, header in enumerate(self._headers, 1) if str(number) == given.strip())
        return next(alike, None) or next(numbered, None)

    def _usual(self, role: str) -> str | None:
        ranks = {
            column: _RANKS[role].get(header_key(re.sub(r" \(\d+\)$", "", column))) for column in self.free
        }
        best = min((rank for rank in ranks.values() if rank is not None), default=None)
        if best is None:
            return None
        tied = [column for column, rank in ranks.items() if rank == best]
        if len(tied) > 1 and (role == "text" or (role == "label" and not self._options.ignore_labels)):
            what = "text" if role == "text" else "labels"
            raise self._doubt(role, f"any of the columns {listed(tied)} could hold the {what}")
        return tied[0]

    def _doubt(self, role: str, problem: str, choice: str = "one") -> AmbiguousFileError:
        message = f"In {self._name}, {problem}. Choose {choice} with --{role}-column."
        return AmbiguousFileError(message, f"{role}_column", self._headers)
