"""Deleting a document's text everywhere, on request or when it grows old, and clearing up after old work."""

from collections.abc import Sequence
from datetime import timedelta

from doctriage import store
from doctriage.chunking import CHUNK
from doctriage.documents import Document
from doctriage.exchange import importing, uploading
from doctriage.figures import count
from doctriage.project import Project
from doctriage.review.reviewing import find
from doctriage.revising import revise
from doctriage.roles import SYSTEM, Actor
from doctriage.store import Transaction
from doctriage.store.documents import Revision, StoredDocument
from doctriage.store.uploads import UNDER_WAY
from doctriage_models import Progress

ABANDONED_AFTER = timedelta(days=1)
RESULTS_KEPT = timedelta(days=7)
FAILURES_KEPT = timedelta(days=30)


def delete(project: Project, actor: Actor, id: str) -> None:
    actor.require("send")
    with project.write() as tx:
        stored = find(tx, id)
        _erase(tx, [stored])
        store.changes.log(tx, actor.name, "deleted", document=stored.pk)
        # None of these says which documents it holds.
        store.vectors.clear(tx)
        store.erasure.drop_jobs(tx, "backtest")
        idle_files = [u.pk for u in store.uploads.in_state(tx, ["waiting", "failed"]) if u.has_file]
    for pk in idle_files:
        uploading.drop_file(project, pk)
    store.erasure.empty_log(project.service.database)


def tidy(project: Project, progress: Progress) -> dict[str, int]:
    expired = _expire(project, progress)
    _drop_leftovers(project)
    _forget_jobs(project)
    store.erasure.empty_log(project.service.database)
    return {"expired": expired}


def _erase(tx: Transaction, doomed: Sequence[StoredDocument]) -> None:
    pks = revise(tx, [Revision(s, Document(s.document.id, ""), "deleted", None, None) for s in doomed])
    # `revise` has done this already, unless the document was empty to begin with.
    store.queue.remove(tx, pks)
    store.answers.supersede(tx, pks)
    store.decisions.supersede(tx, pks)
    store.erasure.erase_copies(tx, doomed)


def _expire(project: Project, progress: Progress) -> int:
    after = total = 0
    while retention := project.refreshed().settings["retention"]:
        # Found outside the lock, since the search may pass over a great many documents.
        with project.read() as tx:
            old = store.erasure.expired(tx, tx.now - retention, after, CHUNK)
        if not old:
            break
        with project.write() as tx:
            pks = [stored.pk for stored in old]
            now, queued = store.documents.by_pk(tx, pks), store.queue.of_documents(tx, pks)
            if doomed := [s for s in old if now[s.pk].revision == s.revision and s.pk not in queued]:
                _erase(tx, doomed)
        after, total = old[-1].pk, total + len(doomed)
        progress("Deleting old documents", total, 0)
    if total:
        with project.write() as tx:
            store.changes.log(tx, SYSTEM.name, "deleted old documents", count(total, "document"))
            store.jobs.forget(tx, tx.now, ["backtest"])
            # Vectors are slow to make again, and only bootstrapping makes them for accepted documents.
            if project.settings["bootstrap.rules"] or project.settings["bootstrap.self_training"]:
                store.vectors.clear(tx)
    return total


def _drop_leftovers(project: Project) -> None:
    with project.read() as tx:
        abandoned = tx.now - ABANDONED_AFTER
        imports = [i for i in store.imports.in_state(tx, store.imports.TRACELESS) if i.created_at < abandoned]
        uploads = store.uploads.in_state(tx, ["receiving", "waiting", "failed"], abandoned)
        uploads += store.uploads.in_state(tx, ["done", "cancelled", *UNDER_WAY], tx.now - RESULTS_KEPT)
    for batch in imports:
        importing.discard(project, batch.pk)
    for upload in uploads:
        uploading.remove(project, upload.pk)


def _forget_jobs(project: Project) -> None:
    """The newest training run stays, for it says when the next may start and why the last failed."""
    for states, kept in ((["done", "cancelled"], ABANDONED_AFTER), (["failed"], FAILURES_KEPT)):
        forgotten = CHUNK
        while forgotten == CHUNK:
            with project.write() as tx:
                newest = [job.pk for job in store.jobs.latest(tx, ["train"])]
                forgotten = store.erasure.forget_jobs(tx, states, tx.now - kept, newest, CHUNK)
