"""The automatic threshold and the log of its moves. None stands for "accept nothing"."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from doctriage.store import projects
from doctriage.store.database import Transaction, build
from doctriage.store.tables import threshold_moves


@dataclass(frozen=True)
class Move:
    created_at: datetime
    threshold: float | None
    reason: str


def move(tx: Transaction, threshold: float | None, reason: str) -> None:
    tx.insert(threshold_moves, [vars(Move(tx.now, threshold, reason))])
    projects.reconfigure(tx, threshold=threshold)


def latest(tx: Transaction, limit: int) -> list[Move]:
    query = select(threshold_moves).where(threshold_moves.c.project == tx.project)
    return [build(Move, row) for row in tx.run(query.order_by(threshold_moves.c.pk.desc()).limit(limit))]
