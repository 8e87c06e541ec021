"""Labels that people gave. They are only ever added; at most one a document is standing."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, bindparam, func, or_, select, true

from doctriage.domain.decisions import Source
from doctriage.store.tables import answers, decisions, imports
from doctriage.store.transactions import Transaction, alongside, build

# The first of these on a sampled decision is what the promise measures it by.
MEASUREMENTS = ("audit", "review", "flagged")
# These never become a document's labels. An "opinion" is a reviewer's, on what an editor has answered.
ADVISORY = ("second", "second_look", "opinion")
# A second look is an "overruling" if it took the place of the answer that it looked at.
LOOKS = ("second_look", "overruling")
# These were not given to this very document, one at a time.
WHOLESALE = ("import", "copy", "bulk")


@dataclass(frozen=True)
class NewAnswer:
    document: int
    revision: int
    fingerprint: str
    labels: Collection[str]
    source: Source
    author: str
    author_id: str | None
    kind: str
    import_pk: int | None
    standing: bool
    by_editor: bool = False


@dataclass(frozen=True, kw_only=True)
class Answer(NewAnswer):
    pk: int
    created_at: datetime
    retracted_at: datetime | None


@dataclass(frozen=True)
class Labelled:
    """A standing answer, as training sees it."""

    pk: int
    document: int
    labels: Collection[str]
    author: str
    import_pk: int | None
    # The probability that this document would be put to people, if that is how it got its labels.
    sampling_probability: float | None


def add(tx: Transaction, new: Iterable[NewAnswer]) -> None:
    if rows := [{**vars(answer), "created_at": tx.now} for answer in new]:
        tx.insert(answers, rows)
        sampled = (tx.about(decisions, [row["document"] for row in rows]), decisions.c.sample.is_not(None))
        tx.run(decisions.update().where(*sampled).values(answered=True))


def supersede(tx: Transaction, documents: Collection[int]) -> None:
    if documents:
        tx.run(answers.update().where(tx.about(answers, documents)).values(standing=False))


def reinstate(tx: Transaction, pks: Collection[int]) -> None:
    if pks:
        tx.run(answers.update().where(answers.c.pk.in_(pks)).values(standing=True))


def retract(tx: Transaction, pks: Collection[int]) -> None:
    tx.run(answers.update().where(answers.c.pk.in_(pks)).values(standing=False, retracted_at=tx.now))


def of_documents(tx: Transaction, documents: Collection[int]) -> list[Answer]:
    return _where(tx, tx.about(answers, documents))


def standing(tx: Transaction, documents: Collection[int]) -> dict[int, Answer]:
    return {answer.document: answer for answer in of_documents(tx, documents) if answer.standing}


# The field is left out, or SQLite would rather read all of its answers than look these up.
_OF_CONTENT = select(answers).where(
    answers.c.project == bindparam("project"),
    answers.c.fingerprint.in_(bindparam("fingerprints", expanding=True)),
)


def of_content(tx: Transaction, fingerprints: Collection[str]) -> list[Answer]:
    """What reviewers have said about exactly this content, under any id."""
    if not fingerprints:
        return []
    rows = tx.run(_OF_CONTENT, {"project": tx.project, "fingerprints": list(fingerprints)})
    found = (build(Answer, row) for row in rows if row.field == tx.field and row.standing)
    return sorted((answer for answer in found if answer.import_pk is None), key=lambda answer: answer.pk)


def of_import(tx: Transaction, import_pk: int) -> list[Answer]:
    return _where(tx, *_unretracted(tx), answers.c.import_pk == import_pk)


def of_reviewer(tx: Transaction, author: str, since: datetime, until: datetime) -> list[Answer]:
    mine = (answers.c.author == author, answers.c.import_pk.is_(None))
    return _where(tx, *_unretracted(tx), *mine, answers.c.created_at >= since, answers.c.created_at < until)


def labelled(tx: Transaction) -> list[Labelled]:
    """Every standing answer, oldest first. An import counts once all of it is in."""
    sampled = and_(alongside(decisions, answers), decisions.c.sample.is_not(None))
    query = (
        select(
            *answers.c["pk", "document", "labels", "author", "import_pk"], decisions.c.sampling_probability
        )
        .outerjoin_from(answers, decisions, sampled)
        .where(*_usable(tx))
        .order_by(answers.c.pk)
    )
    return [build(Labelled, row) for row in tx.run(query)]


def latest_documents(tx: Transaction, limit: int) -> list[int]:
    query = select(answers.c.document).where(tx.owns(answers), answers.c.standing == true())
    return list(tx.run(query.order_by(answers.c.pk.desc()).limit(limit)).scalars())


def latest_by(tx: Transaction, author_id: str, since: datetime, limit: int) -> list[int]:
    """The documents that one reviewer answered last, in any field."""
    query = (
        _lately(tx, since)
        .where(answers.c.author_id == author_id)
        .group_by(answers.c.document)
        .order_by(func.max(answers.c.pk).desc())
    )
    return list(tx.run(query.limit(limit)).scalars())


def has_other_reviewer(tx: Transaction, author_ids: Collection[str], since: datetime) -> bool:
    return (
        tx.run(_lately(tx, since).where(answers.c.author_id.not_in(author_ids)).limit(1)).first() is not None
    )


def by_reviewers(tx: Transaction, since: datetime, limit: int) -> list[Answer]:
    """The latest answers that people gave one by one, oldest first."""
    given = (answers.c.created_at >= since, answers.c.kind.not_in(WHOLESALE))
    query = (
        select(answers).where(*_unretracted(tx), *given).order_by(answers.c.created_at.desc()).limit(limit)
    )
    return sorted((build(Answer, row) for row in tx.run(query)), key=lambda answer: answer.pk)


def newest(tx: Transaction) -> int:
    """The key of the latest answer, a second look included, or 0."""
    query = select(answers.c.pk).where(tx.owns(answers))
    return tx.run(query.order_by(answers.c.created_at.desc(), answers.c.pk.desc()).limit(1)).scalar() or 0


def count_after(tx: Transaction, pk: int = 0) -> int:
    return int(tx.run(select(func.count()).where(*_usable(tx), answers.c.pk > pk)).scalar_one())


def reviews_since(tx: Transaction, since: datetime) -> int:
    """How many documents people have settled that no machine could."""
    these = (tx.owns(answers), answers.c.created_at >= since, answers.c.kind == "review")
    return int(tx.run(select(func.count()).where(*these, answers.c.retracted_at.is_(None))).scalar_one())


def last_review(tx: Transaction, since: datetime) -> datetime | None:
    recent = (tx.owns(answers), answers.c.created_at >= since)
    query = select(answers.c.created_at).where(*recent, answers.c.kind.not_in(WHOLESALE))
    return tx.run(query.order_by(answers.c.created_at.desc()).limit(1)).scalar()


def _lately(tx: Transaction, since: datetime) -> Select[Any]:
    given = (answers.c.created_at >= since, answers.c.kind.not_in(WHOLESALE))
    return select(answers.c.document).where(answers.c.project == tx.project, *given)


def _usable(tx: Transaction) -> tuple[ColumnElement[bool], ...]:
    done = select(imports.c.pk).where(imports.c.project == tx.project, imports.c.state == "done")
    visible = or_(answers.c.import_pk.is_(None), answers.c.import_pk.in_(done))
    return tx.owns(answers), answers.c.standing, visible


def _unretracted(tx: Transaction) -> tuple[ColumnElement[bool], ...]:
    return tx.owns(answers), answers.c.retracted_at.is_(None)


def _where(tx: Transaction, *conditions: ColumnElement[Any]) -> list[Answer]:
    # Sorted here: with ORDER BY, SQLite prefers to walk the whole table in key order.
    rows = tx.run(select(answers).where(*conditions))
    return sorted((build(Answer, row) for row in rows), key=lambda answer: answer.pk)
