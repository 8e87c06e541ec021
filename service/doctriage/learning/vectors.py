"""The project's cache of sentence vectors, so that a training encodes only new documents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from doctriage import store
from doctriage.chunking import chunks
from doctriage.project import Project


@dataclass(frozen=True)
class StoredVectors:
    project: Project

    def get(self, keys: Sequence[str], /) -> dict[str, bytes]:
        with self.project.read() as tx:
            return {k: v for chunk in chunks(keys) for k, v in store.vectors.get(tx, chunk).items()}

    def put(self, vectors: Mapping[str, bytes], /) -> None:
        for chunk in chunks(vectors.items()):
            with self.project.write() as tx:
                store.vectors.put(tx, dict(chunk))
