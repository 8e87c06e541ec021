"""Documents that no person has labelled."""

from sqlalchemy import select

from doctriage.store.database import Transaction
from doctriage.store.tables import documents

_STATUSES = ("unlabelled", "accepted", "review", "timed_out")


def newest(tx: Transaction, limit: int) -> dict[str, int]:
    """The key of one document for each distinct content, by its fingerprint."""
    these = (documents.c.project == tx.project, documents.c.status.in_(_STATUSES))
    latest = select(documents.c.pk).where(*these).order_by(documents.c.pk.desc()).limit(limit)
    query = select(documents.c.fingerprint, documents.c.pk).where(documents.c.pk.in_(latest))
    return {row.fingerprint: row.pk for row in tx.run(query.order_by(documents.c.pk))}
