"""Deciding documents and storing the result: for the caller, for the queue and for audit."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from doctriage import store
from doctriage.decisions import Decided, Decision
from doctriage.documents import Document
from doctriage.errors import TooLargeError
from doctriage.group_commit import GroupCommit
from doctriage.project import Project
from doctriage.review.reviewing import copy_answers, item_for
from doctriage.revising import revise
from doctriage.store import Transaction
from doctriage.store.decisions import NewDecision
from doctriage.store.documents import Revision, StoredDocument
from doctriage.store.queue import Filter
from doctriage_models import Progress

MAX_BATCH = 1000
# The audit chance tapers off over this last share of the day's budget, so it never quite reaches zero early.
_TAPER = 0.25


def decide(project: Project, documents: Sequence[Document]) -> list[Decided]:
    """Decide without storing or queueing anything."""
    decisions = project.pipeline.decide(documents, project.now().date())
    return [Decided(doc.id, None, decision) for doc, decision in zip(documents, decisions, strict=True)]


def classify(project: Project, documents: Sequence[Document]) -> list[Decided]:
    """Decide and store, all or nothing. A document that was sent before gets its stored decision."""
    if len(documents) > MAX_BATCH:
        raise TooLargeError(f"A batch can hold {MAX_BATCH:,} documents, not {len(documents):,}. Split it.")
    decisions = project.pipeline.decide(documents, project.now().date())
    writer = project.remember("writer", project.epoch, lambda: GroupCommit(partial(_store, project)))
    return writer.submit(list(zip(documents, decisions, strict=True)))


def decide_again(project: Project, progress: Progress) -> dict[str, int]:
    """Give waiting documents to today's rules and model. Those that are now clear leave the queue."""
    released = 0
    while True:
        started_at, seen = _versions(project := project.refreshed()), 0
        with project.read() as tx:
            total = store.projects.get(tx).waiting
        for waiting in _waiting(project):
            released += _redecide(project, waiting)
            progress("Deciding again", seen := seen + len(waiting), max(seen, total))
        # A publish during this run found the job already under way, and so queued no other.
        if _versions(project.refreshed()) == started_at:
            return {"decided": seen, "released": released}


def _store(project: Project, arrivals: Iterable[tuple[Document, Decision]]) -> list[Decided]:
    results: list[Decided] = []
    with project.write() as tx:
        for run in _runs_of_distinct_ids(arrivals):
            known = store.documents.by_id(tx, [document.id for document, _ in run])
            stored = {doc.id: _unchanged(project, known.get(doc.id), doc) for doc, _ in run}
            fresh = [(known.get(doc.id), doc, decision) for doc, decision in run if not stored[doc.id]]
            written = _write(project, tx, fresh, again=False)
            results += [stored[document.id] or written[document.id] for document, _ in run]
    return results


def _runs_of_distinct_ids(
    arrivals: Iterable[tuple[Document, Decision]],
) -> Iterator[list[tuple[Document, Decision]]]:
    run: dict[str, tuple[Document, Decision]] = {}
    for arrival in arrivals:
        if arrival[0].id in run or len(run) == MAX_BATCH:
            yield list(run.values())
            run = {}
        run[arrival[0].id] = arrival
    yield list(run.values())


def _unchanged(project: Project, before: StoredDocument | None, document: Document) -> Decided | None:
    same = before and before.document.fingerprint == document.fingerprint
    return before.decided(project.scheme) if before and same else None


def _write(
    project: Project,
    tx: Transaction,
    decided: Sequence[tuple[StoredDocument | None, Document, Decision]],
    *,
    again: bool,
) -> dict[str, Decided]:
    if not decided:
        return {}
    revisions = [Revision(before, doc, d.status, d.labels, d.source) for before, doc, d in decided]
    decisions = [decision for _, _, decision in decided]
    store.decisions.supersede(tx, [before.pk for before, _, _ in decided if before])
    pks = revise(tx, revisions)

    draws = _draw_samples(project, tx, decisions)
    rows = list(zip(pks, revisions, decisions, draws, strict=True))
    store.decisions.add(tx, (NewDecision(pk, r.number, d, *draw, again) for pk, r, d, draw in rows))
    items = [item_for(project, pk, r.document, d) for pk, r, d, (_, sample) in rows if sample]
    if again:
        store.queue.remove(tx, [pk for pk, _, decision, _ in rows if decision.status == "accepted"])
        store.queue.replace(tx, [item for item in items if item.kind == "review"])
        items = [item for item in items if item.kind == "audit"]
    store.queue.add(tx, items)

    results = {r.document.id: Decided(r.document.id, r.number, d) for _, r, d, _ in rows}
    return results | copy_answers(project, tx, [item for item in items if item.kind == "review"])


def _draw_samples(
    project: Project, tx: Transaction, decisions: Sequence[Decision]
) -> list[tuple[float, str | None]]:
    """For each decision, its chance of being put to people, and as what it will be."""
    if all(decision.status == "review" for decision in decisions):
        return [(1.0, "review")] * len(decisions)
    scale, before = store.projects.audits(tx)
    rate, budget = min(1.0, project.settings["audit_rate"] * scale), project.settings["audit_budget"]
    spent = before
    draws: list[tuple[float, str | None]] = []
    for decision in decisions:
        if decision.status == "review":
            draws.append((1.0, "review"))
            continue
        chance = rate
        if budget:
            chance *= min(1.0, max(0, budget - spent) / (budget * _TAPER))
        drawn = project.service.random.random() < chance
        draws.append((chance, "audit" if drawn else None))
        spent += drawn
    if spent != before:
        store.projects.update(tx, audit_day=tx.now.date(), audits_today=spent)
    return draws


def _waiting(project: Project) -> Iterator[list[StoredDocument]]:
    after = 0
    while True:
        with project.read() as tx:
            items = store.queue.page(tx, Filter(kinds=["review"]), after=after, limit=200)
            documents = store.documents.by_pk(tx, [item.document for item in items])
        if not items:
            return
        yield list(documents.values())
        after = items[-1].pk


def _redecide(project: Project, waiting: Sequence[StoredDocument]) -> int:
    versions = _versions(project)
    stale = [
        s for s in waiting if s.machine and (s.machine.model_version, s.machine.rules_version) != versions
    ]
    decisions = project.pipeline.decide([stored.document for stored in stale], project.now().date())
    with project.write() as tx:
        now = store.documents.by_pk(tx, [stored.pk for stored in stale])
        items = store.queue.of_documents(tx, now.keys())
        free = {pk for pk, item in items.items() if item.kind == "review" and not item.holder(tx.now)}
        decided = [
            (stored, stored.document, decision)
            for stored, decision in zip(stale, decisions, strict=True)
            if stored.pk in free and now[stored.pk].revision == stored.revision
        ]
        _write(project, tx, decided, again=True)
    return sum(decision.status == "accepted" for _, _, decision in decided)


def _versions(project: Project) -> tuple[int | None, int | None]:
    return project.pipeline.policy.model_version, project.rules_version
