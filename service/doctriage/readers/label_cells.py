"""The labels in a cell: a list, names with a separator between, or a 0/1 mark."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from doctriage.errors import InvalidInputError
from doctriage.readers.rows import quoted

SURE_SEPARATORS = ";|\n"
_MARKS = dict.fromkeys(["1", "1.0", "1,0", "1.00", "true", "yes", "y", "x", "✓", "wahr", "ja", "vrai"], True)
_MARKS |= dict.fromkeys(["0", "0.0", "0,0", "0.00", "false", "no", "n", "falsch", "nein", "faux"], False)
_STRING = r"""(?:'[^'\\\n]*'|"[^"\\\n]*")"""
_PYTHON_LIST = re.compile(rf"\[ *{_STRING}(?: *, *{_STRING})*[ ,]*\]")
_MOST_NAMES_SURVEYED = 100_000


def as_list(value: object) -> list[object] | None:
    """A list, or a cell that spells one as JSON or as pandas saves it."""
    if isinstance(value, list):
        return value
    if isinstance(value, str) and (text := value.strip()).startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(text))
        if _PYTHON_LIST.fullmatch(text):
            with suppress(ValueError, SyntaxError):
                return list(ast.literal_eval(text))
    return None


def label_name(value: object) -> str:
    match value:
        case str(name) | {"name": str(name)}:
            return name
        case bool():
            return str(value).lower()
        case float() if value.is_integer():
            return str(int(value))
        case int() | float():
            return str(value)
    raise InvalidInputError(f"{quoted(value)} is not a label. Give a name, or a list of names.")


def survey_separators(values: Iterable[object]) -> tuple[dict[str, str], bool]:
    """A cell for each separator in use, and whether all that stands between commas also stands alone."""
    examples: dict[str, str] = {}
    alone: set[str] = set()
    pieces: set[str] = set()
    for value in values:
        if isinstance(value, str) and as_list(value) is None:
            cell = value.strip()
            for mark in SURE_SEPARATORS + ",":
                if mark in cell:
                    examples.setdefault(mark, cell)
            names = pieces if "," in cell else alone
            if len(names) < _MOST_NAMES_SURVEYED:
                names.update(filter(None, (name.strip().casefold() for name in cell.split(","))))
    return examples, pieces <= alone


def mark(value: object) -> bool | None:
    """What a cell of a 0/1 column says, if it is such a cell."""
    return _MARKS.get(str(value).strip().lower())


def is_blank(value: object) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def flag_columns(records: Iterable[Mapping[str, object]], columns: Sequence[str]) -> list[str]:
    """The 0/1 columns. A few stray cells do not disqualify one: they are reported as bad rows."""
    marks, strays = Counter[str](), Counter[str]()
    for record in records:
        for column in columns:
            if not is_blank(value := record.get(column)):
                (strays if mark(value) is None else marks)[column] += 1
        columns = [column for column in columns if strays[column] <= 10 + marks[column]]
        if not columns:
            break
    return [column for column in columns if marks[column] and strays[column] * 10 <= marks[column]]
