"""The way in: chooses the reader for a path or a stream."""

from pathlib import Path
from typing import BinaryIO

from doctriage.documents import Document
from doctriage.readers import limits
from doctriage.readers.delimited import read_delimited
from doctriage.readers.json_records import read_json_lines
from doctriage.readers.options import ReadOptions
from doctriage.readers.rows import File, Report, Rows
from doctriage.readers.spooling import plain_file


class Reading(Report):
    def __init__(self, source: Path | BinaryIO, options: ReadOptions, name: str) -> None:
        super().__init__()
        self._rows = self._read(source, options, name)

    def __iter__(self) -> Rows:
        return self._rows

    def _read(self, source: Path | BinaryIO, options: ReadOptions, name: str) -> Rows:
        with plain_file(source, name, limits.MAX_COLLECTION_BYTES) as path:
            with path.open("rb") as stream:
                is_json = stream.read(1) == b"{"
            yield from (read_json_lines if is_json else read_delimited)(File(path, name, options, self))
        self.progress = 1.0


def read(
    source: Path | BinaryIO, options: ReadOptions = ReadOptions(), *, name: str | None = None
) -> Reading:  # noqa: B008
    return Reading(source, options, name or (source.name if isinstance(source, Path) else "standard input"))


def read_document(name: str, data: bytes) -> Document:
    from doctriage.readers.decoding import decode

    return Document.create(decode(data))
