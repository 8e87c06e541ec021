"""Queries."""

from doctriage.store.database import Transaction


def pending(tx: Transaction) -> bool:
    return False
