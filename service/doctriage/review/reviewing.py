"""People's answers: recording them, checking them against a second opinion, and taking them back."""

from collections.abc import Collection, Iterable, Sequence
from random import Random

from doctriage import store
from doctriage.decisions import Decided, Decision
from doctriage.documents import Document, clean_text
from doctriage.errors import ConflictError, InvalidInputError, NotFoundError
from doctriage.project import Project
from doctriage.revising import revise
from doctriage.roles import Actor
from doctriage.store import Transaction
from doctriage.store.answers import Answer, NewAnswer
from doctriage.store.documents import Revision, StoredDocument
from doctriage.store.queue import EDITORS_KINDS, Item, Kind, NewItem

# Some ordinary items are shown blind as well, so that an audit cannot be told from them.
_DECOY_SHARE = 0.1
_LABELS_TAGGED = 10


def find(tx: Transaction, id: str) -> StoredDocument:
    stored = store.documents.by_id(tx, [clean_text(id)]).get(id)
    if stored is None or stored.status == "deleted":
        raise NotFoundError(f"There is no document {id[:80]!r} in this project.")
    return stored


def item_for(project: Project, pk: int, document: Document, decision: Decision) -> NewItem:
    """How a decision is put to people: as an audit if it was accepted, else as a review."""
    dice = project.service.random
    if decision.status == "accepted":
        return NewItem(pk, document.fingerprint, "audit", "audit", blind=True, rank=dice.random())
    reason = decision.reasons[0].code
    # Drawn from the content, so that a duplicate, or the same item after an undo, is blind too.
    drawn = Random(document.fingerprint).random() < _DECOY_SHARE
    decoy = drawn and reason == "uncertain" and project.settings["audit_rate"] > 0
    # The model learns most from its closest calls.
    closest = min((abs(s.score) for s in decision.scores if s.score is not None), default=dice.random())
    labels = {*decision.best_guess, *decision.undecided[:_LABELS_TAGGED]}
    return NewItem(pk, document.fingerprint, "review", reason, decoy, labels, closest)


def answer(
    project: Project, actor: Actor, id: str, labels: Iterable[str], revision: int | None = None
) -> Decided:
    """Record a person's labels and close the review, for this document and its exact duplicates."""
    actor.require("review")
    chosen = _valid_answer(project, labels)
    with project.write() as tx:
        stored = find(tx, id)
        item = store.queue.of_documents(tx, [stored.pk]).get(stored.pk)
        history = [a for a in store.answers.of_documents(tx, [stored.pk]) if not a.retracted_at]
        standing = next((a for a in history if a.standing), None)
        if _is_repeat(project, actor, stored, history, chosen, revision):
            return _answered(stored, chosen)
        _check_turn(tx, actor, stored, item, standing, revision)
        if item and item.kind == "second" and standing and standing.author != actor.name:
            _second_opinion(project, tx, actor, stored, standing, chosen)
            return _answered(stored, chosen)
        kind = item.kind if item and item.kind != "second" else "correction"
        leaves = project.scheme.leaves(chosen)
        _record(tx, [stored], leaves, actor.name, kind)
        twins = [twin.document for twin in _waiting_twins(tx, actor, stored)]
        _record(tx, list(store.documents.by_pk(tx, twins).values()), leaves, actor.name, "copy")
        rate = project.settings["second_review_rate"]
        if item and item.kind in ("review", "audit") and rate and project.service.random.random() < rate:
            ask_for_second_opinion(project, tx, actor.name, stored)
        return _answered(find(tx, id), chosen)


def copy_answers(project: Project, tx: Transaction, items: Sequence[NewItem]) -> dict[str, Decided]:
    """Close new items whose exact content a person has already reviewed."""
    given = {a.fingerprint: a for a in store.answers.of_content(tx, {item.fingerprint for item in items})}
    copied = {}
    for item in items:
        if original := given.get(item.fingerprint):
            [stored] = store.documents.by_pk(tx, [item.document]).values()
            labels = project.scheme.current(original.labels)
            _record(tx, [stored], project.scheme.leaves(labels), original.author, "copy")
            copied[stored.document.id] = _answered(find(tx, stored.document.id), labels)
    return copied


def withdraw(project: Project, tx: Transaction, answers: Sequence[Answer]) -> None:
    """Retract answers. Each document falls back to its answer before, or else to its decision."""
    store.answers.retract(tx, [a.pk for a in answers])
    affected = store.documents.by_pk(tx, {a.document for a in answers if a.standing})
    earlier = {
        a.document: a
        for a in store.answers.of_documents(tx, affected.keys())
        if not a.retracted_at
        and a.kind != "second"
        and a.fingerprint == affected[a.document].document.fingerprint
    }
    store.answers.reinstate(tx, [a.pk for a in earlier.values()])
    store.queue.remove(tx, affected.keys())
    revisions, items = [], []
    for pk, stored in affected.items():
        document, machine = stored.document, stored.machine
        if before := earlier.get(pk):
            revisions.append(Revision(stored, document, "reviewed", tuple(before.labels), before.source))
        elif machine:
            revisions.append(Revision(stored, document, machine.status, machine.labels, machine.source))
            if machine.status == "review" or stored.sample:
                items.append(item_for(project, pk, document, machine))
        else:
            revisions.append(Revision(stored, document, "unlabelled", None, None))
    revise(tx, revisions)
    store.queue.add(tx, items)


def requeue(
    tx: Transaction, stored: StoredDocument, kind: Kind, note: str = "", *, blind: bool = False
) -> None:
    """Put a document in the queue for a reason of people's own, in place of any item it has."""
    store.queue.remove(tx, [stored.pk])
    labels = {*(stored.labels or ()), *(stored.machine.best_guess if stored.machine else ())}
    store.queue.add(
        tx, [NewItem(stored.pk, stored.document.fingerprint, kind, kind, blind, labels, note=note)]
    )


def check_lease(tx: Transaction, actor: Actor, item: Item | None) -> None:
    if item and (holder := item.holder(tx.now)) and holder != actor.name:
        raise ConflictError(f"{holder} is reviewing this document. Wait until they finish, or take another.")


def _valid_answer(project: Project, labels: Iterable[str]) -> tuple[str, ...]:
    """An empty answer means "none of these", which a person may say in any project."""
    chosen = project.scheme.current([project.scheme.require(name).name for name in labels])
    if project.settings.single and len(project.scheme.leaves(chosen)) > 1:
        raise InvalidInputError("This project takes one label a document. Choose one, or set mode to multi.")
    return chosen


def _is_repeat(
    project: Project,
    actor: Actor,
    stored: StoredDocument,
    history: Sequence[Answer],
    chosen: Collection[str],
    revision: int | None,
) -> bool:
    """A retry after a lost connection must neither fail nor count twice."""
    if not history or stored.status != "reviewed":
        return False
    last = history[-1]
    answered = last.revision if last.kind == "second" else last.revision - 1
    mine = last.author == actor.name and last.import_pk is None and last.revision == stored.revision
    return mine and revision in (None, answered) and project.scheme.current(last.labels) == chosen


def _check_turn(
    tx: Transaction,
    actor: Actor,
    stored: StoredDocument,
    item: Item | None,
    standing: Answer | None,
    revision: int | None,
) -> None:
    if revision is not None and revision != stored.revision:
        what = "Someone has answered" if standing and stored.status == "reviewed" else "Something has changed"
        raise ConflictError(
            f"{what} since revision {revision}; the document is now at revision {stored.revision}. "
            "Read it again, then answer."
        )
    check_lease(tx, actor, item)
    if item and item.kind in EDITORS_KINDS:
        actor.require("edit")
    by_another = standing and standing.import_pk is None and standing.author != actor.name
    if revision is None and standing and by_another and not item:
        raise ConflictError(
            f"{standing.author} has answered already. To correct that, send revision {stored.revision} too."
        )


def _record(
    tx: Transaction, documents: Sequence[StoredDocument], labels: tuple[str, ...], author: str, kind: str
) -> None:
    """Ancestors are left out of `labels`, so that a label can later move to another parent."""
    pks = revise(
        tx, [Revision(stored, stored.document, "reviewed", labels, "person") for stored in documents]
    )
    store.queue.remove(tx, pks)
    store.answers.supersede(tx, pks)
    store.answers.add(
        tx,
        (
            NewAnswer(
                s.pk, s.revision + 1, s.document.fingerprint, labels, "person", author, kind, None, True
            )
            for s in documents
        ),
    )


def _waiting_twins(tx: Transaction, actor: Actor, stored: StoredDocument) -> list[Item]:
    twins = store.queue.of_content(tx, stored.document.fingerprint)
    return [t for t in twins if t.kind in ("review", "audit") and t.holder(tx.now) in (None, actor.name)]


def ask_for_second_opinion(project: Project, tx: Transaction, first: str, stored: StoredDocument) -> None:
    store.queue.remove(tx, [stored.pk])
    rank = project.service.random.random()
    store.queue.add(
        tx, [NewItem(stored.pk, stored.document.fingerprint, "second", "second", True, rank=rank)]
    )
    store.queue.bar(tx, store.queue.of_documents(tx, [stored.pk])[stored.pk].pk, first, until=None)


def _second_opinion(
    project: Project,
    tx: Transaction,
    actor: Actor,
    stored: StoredDocument,
    first: Answer,
    chosen: tuple[str, ...],
) -> None:
    """The first answer stands until an editor says otherwise."""
    fingerprint = stored.document.fingerprint
    opinion = NewAnswer(
        stored.pk,
        stored.revision,
        fingerprint,
        project.scheme.leaves(chosen),
        "person",
        actor.name,
        "second",
        None,
        False,
    )
    store.answers.add(tx, [opinion])
    store.queue.remove(tx, [stored.pk])
    if (standing := project.scheme.current(first.labels)) != chosen:
        said = [(first.author, standing), (actor.name, chosen)]
        note = "; ".join(f"{name} said {', '.join(labels) or 'no label'}" for name, labels in said)
        requeue(tx, stored, "dispute", note)


def _answered(stored: StoredDocument, labels: tuple[str, ...]) -> Decided:
    """Only what the person said, since a blind item may be served again."""
    decision = Decision("reviewed", labels, best_guess=labels, source="person")
    return Decided(stored.document.id, stored.revision, decision)
