"""The container of stored models and held-out scores: plain arrays, a JSON manifest and a checksum."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doctriage_models.errors import ModelError

FORMAT = 1
MAX_UNPACKED = 8 * 2**30

Arrays = Mapping[str, NDArray[Any]]

_DIGEST_LENGTH = 64


def pack(kind: str, manifest: Mapping[str, Any], arrays: Arrays) -> bytes:
    """A zip file that `numpy.load` opens. Its comment is the SHA-256 of every byte before it."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # A ZipInfo carries a fixed date, so that equal content gives equal bytes.
        archive.writestr(
            zipfile.ZipInfo("manifest.json"), json.dumps({"format": FORMAT, "kind": kind, **manifest})
        )
        for name, array in arrays.items():
            member = io.BytesIO()
            np.save(member, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED, 1)
        archive.comment = bytes(_DIGEST_LENGTH)
    body = buffer.getvalue()[:-_DIGEST_LENGTH]
    return body + hashlib.sha256(body).hexdigest().encode()


@contextmanager
def unpacked(kind: str, data: bytes) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The manifest and the arrays. Whatever the caller then finds amiss is reported as damage."""
    try:
        if hashlib.sha256(data[:-_DIGEST_LENGTH]).hexdigest().encode() != data[-_DIGEST_LENGTH:]:
            raise ValueError("its checksum does not match")
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED // 2**30} GB")
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] > FORMAT:
                raise ModelError(
                    f"The {kind} file has format {manifest['format']}, and this doctriage reads up to "
                    f"format {FORMAT}. Upgrade doctriage, or train again."
                )
            if manifest["kind"] != kind:
                raise ValueError(f"it is a {manifest['kind']} file")
            arrays = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        yield manifest, arrays
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise ModelError(
            f"The {kind} file is damaged or is not a doctriage {kind} file: {error}. "
            "Restore it from a backup, or train again."
        ) from error
