"""Streams and gzip files become plain files on disk, within a limit."""

import gzip
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from doctriage.errors import InvalidInputError, UnavailableError
from doctriage.readers import limits


@contextmanager
def plain_file(source: Path | IO[bytes], name: str, limit: int) -> Iterator[Path]:
    with ExitStack() as stack:
        path = source if isinstance(source, Path) else stack.enter_context(_spooled(source, name, limit))
        size = path.stat().st_size
        limits.check_size(name, size, limit)
        with path.open("rb") as stream:
            is_packed = stream.read(2) == b"\x1f\x8b"
        if is_packed:
            try:
                with gzip.open(path) as packed:
                    limit = min(limit, limits.unpacked_limit(size))
                    path = stack.enter_context(_spooled(packed, f"{name}, unpacked,", limit))
            except (EOFError, gzip.BadGzipFile, zlib.error):
                raise InvalidInputError(f"{name} is cut short or damaged. Pack or copy it again.") from None
        yield path


@contextmanager
def _spooled(stream: IO[bytes] | gzip.GzipFile, name: str, limit: int) -> Iterator[Path]:
    with NamedTemporaryFile(prefix="doctriage-", buffering=0) as copy:
        while block := stream.read(limits.MB):
            limits.check_size(name, copy.tell() + len(block), limit)
            if shutil.disk_usage(copy.name).free < 2 * len(block) or copy.write(block) != len(block):
                raise UnavailableError(
                    f"There is no room for a temporary copy of {name.split(',')[0]}. Free some disk space, or set TMPDIR."
                )
        yield Path(copy.name)
