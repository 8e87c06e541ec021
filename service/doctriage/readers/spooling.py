"""Streams and gzip files become plain files on disk, within a limit."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from doctriage.errors import InvalidInputError, UnavailableError
from doctriage.readers import limits


def source_name(source: Path | IO[bytes]) -> str:
    return (source.name or source.resolve().name) if isinstance(source, Path) else "standard input"


@contextmanager
def plain_file(source: Path | IO[bytes], name: str, limit: int) -> Iterator[Path]:
    with ExitStack() as stack:
        stream = stack.enter_context(_opened(source, name)) if isinstance(source, Path) else source
        # A path may name a pipe, which can be read only once.
        is_plain = isinstance(source, Path) and source.is_file()
        path = (
            source
            if isinstance(source, Path) and is_plain
            else stack.enter_context(_spooled(stream, name, limit))
        )
        size = path.stat().st_size
        limits.check_size(name, size, limit)
        with path.open("rb") as start:
            is_packed = start.read(2) == b"\x1f\x8b"
        if is_packed:
            try:
                with gzip.open(path) as packed:
                    limit = min(limit, limits.unpacked_limit(size))
                    path = stack.enter_context(_spooled(packed, f"{name}, unpacked,", limit))
            except (EOFError, gzip.BadGzipFile, zlib.error):
                raise InvalidInputError(f"{name} is cut short or damaged. Pack or copy it again.") from None
        yield path


def _opened(path: Path, name: str) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise InvalidInputError(f"{name} cannot be read: {error.strerror}. Check the path.") from None


@contextmanager
def _spooled(stream: IO[bytes] | gzip.GzipFile, name: str, limit: int) -> Iterator[Path]:
    with NamedTemporaryFile(prefix="doctriage-", buffering=0) as copy:
        while block := stream.read(limits.MB):
            limits.check_size(name, copy.tell() + len(block), limit)
            try:
                is_written = copy.write(block) == len(block)
            except OSError:
                is_written = False
            if not is_written:
                raise UnavailableError(
                    "There is no room for a temporary file. Free some disk space, or set TMPDIR."
                )
        yield Path(copy.name)
