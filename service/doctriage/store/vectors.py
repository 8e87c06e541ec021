"""Sentence vectors, kept between trainings. Any of them can be computed again."""

from collections.abc import Collection, Mapping

from sqlalchemy import Column, LargeBinary, Table, Text, select

from doctriage.store.database import Transaction
from doctriage.store.tables import in_project, metadata, required

vectors = Table(
    "vectors",
    metadata,
    in_project(primary_key=True),
    Column("key", Text, primary_key=True),
    required("vector", LargeBinary),
)


def get(tx: Transaction, keys: Collection[str]) -> dict[str, bytes]:
    query = select(vectors).where(vectors.c.project == tx.project, vectors.c.key.in_(keys))
    return {row.key: row.vector for row in tx.run(query)}


def put(tx: Transaction, new: Mapping[str, bytes]) -> None:
    if rows := [{"project": tx.project, "key": key, "vector": vector} for key, vector in new.items()]:
        tx.run(tx.upsert(vectors).on_conflict_do_nothing(), rows)


def clear(tx: Transaction) -> None:
    tx.run(vectors.delete().where(vectors.c.project == tx.project))
