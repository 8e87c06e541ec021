"""Every change to a document passes here, which keeps its row, the queue and the feed in step."""

from collections.abc import Sequence

from doctriage import store
from doctriage.store import Transaction
from doctriage.store.documents import Revision
from doctriage.store.events import NewEvent

_PUBLISHED = ("accepted", "reviewed", "timed_out")


def revise(tx: Transaction, revisions: Sequence[Revision]) -> list[int]:
    """Store the revisions, at most one a document, and return the documents' keys in the same order."""
    rewritten = [
        r.before.pk for r in revisions if r.before and r.before.document.fingerprint != r.document.fingerprint
    ]
    # What was said about the old content does not hold for the new.
    store.decisions.supersede(tx, rewritten)
    store.answers.supersede(tx, rewritten)
    store.queue.remove(tx, rewritten)
    store.events.add(tx, [event for event in map(_event, revisions) if event])
    return store.documents.save(tx, revisions)


def _event(revision: Revision) -> NewEvent | None:
    before, status = revision.before, revision.status
    if (revision.source == "import" or status == "unlabelled") and not (before and before.machine):
        return None  # Training data that no caller ever sent.
    if status in (*_PUBLISHED, "deleted"):
        kind: str = status
    elif before and before.status in _PUBLISHED:
        kind = "reopened"
    else:
        return None
    return NewEvent(revision.document.id, revision.number, kind, revision.labels or (), revision.source)
