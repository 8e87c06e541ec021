"""JSON Lines, and JSON that holds a list of records."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from doctriage.readers.decoding import TextFile
from doctriage.readers.records import Record, RecordReader
from doctriage.readers.rows import BadRow, File, Rows


def read_json_lines(file: File) -> Rows:
    text = TextFile(file)
    file.note(f"Read {file.name} as JSON Lines in {text.encoding}.")
    yield from RecordReader(file, partial(_line_records, text)).rows()


def _line_records(text: TextFile, *, tracked: bool = False) -> Iterator[Record | BadRow]:
    for number, line in enumerate(text.lines(tracked=tracked), 1):
        place = f"{text.file.name} line {number}"
        if fault := text.fault(line):
            yield BadRow(place, fault)
        elif line.strip():
            try:
                yield _record(place, json.loads(line, strict=False))
            except (ValueError, RecursionError) as error:
                cause = (
                    f"{error.msg}, column {error.pos + 1}"
                    if isinstance(error, json.JSONDecodeError)
                    else "a value is too long or too deep"
                )
                yield BadRow(place, f"It is not valid JSON ({cause}). Put one whole object on each line.")


def _record(place: str, value: Any) -> Record | BadRow:
    if isinstance(value, dict):
        return Record(place, value)
    return BadRow(place, 'It is not a JSON object. Write it like {"text": "...", "labels": ["..."]}.')
