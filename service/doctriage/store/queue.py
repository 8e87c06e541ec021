"""The review queue: one item for each document and field, for the most pressing of what is open on it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    and_,
    bindparam,
    exists,
    func,
    literal_column,
    or_,
    select,
    tuple_,
)

from doctriage.domain.roles import Actor
from doctriage.store import fields, sheets, topics
from doctriage.store.tables import bars, decisions, queue, requests
from doctriage.store.transactions import CollisionError, Transaction, alongside, build, scattered

Kind = Literal["review", "audit", "second", "second_look", "reopened", "flagged", "dispute"]
EDITORS_KINDS: tuple[Kind, ...] = ("flagged", "dispute")

# Stands between the labels in `tags`. No label can hold it, as it counts as white space.
_SEPARATOR = "\x1f"
_FIRST_PICK = -(10**9)


@dataclass(frozen=True)
class NewItem:
    document: int
    fingerprint: str
    kind: Kind
    reason: str
    blind: bool = False
    labels: Collection[str] = ()
    # The most useful item has the lowest rank. Only picked ones are below 0.
    rank: float = 0.0


@dataclass(frozen=True)
class Item:
    pk: int
    field: int
    document: int
    fingerprint: str
    kind: Kind
    reason: str
    blind: bool
    created_at: datetime
    leased_by: str | None
    leased_by_name: str | None
    leased_until: datetime | None

    def holder(self, now: datetime) -> str | None:
        return self.leased_by if self.leased_until and self.leased_until > now else None


@dataclass(frozen=True)
class Filter:
    """`labels` are alternatives. Blind items carry none, and most have the reason "blind"."""

    labels: Collection[str] = ()
    reason: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    kinds: Collection[Kind] = ()
    hidden_kinds: Collection[Kind] = ()
    picked: bool = False
    batch: int | None = None
    topic: int | None = None
    # Documents whose audits and second looks are left out.
    fresh_in_mind: Collection[int] = ()
    # By number. Without any, every field's items are wanted.
    fields: Collection[int] = ()


def add(tx: Transaction, items: Sequence[NewItem]) -> None:
    tx.insert(queue, ({**_values(item), "created_at": tx.now} for item in items))
    fields.count(tx, waiting=len(items))


def replace(tx: Transaction, items: Sequence[NewItem]) -> None:
    """Change what items ask, and leave them their place in the line."""
    if items:
        rows = [{"of": item.document, **_values(item)} for item in items]
        tx.run(queue.update().where(queue.c.document == bindparam("of"), queue.c.field == tx.field), rows)


def pick(tx: Transaction, documents: Sequence[int]) -> None:
    """Put these first, in this order, behind any that are picked already."""
    last = tx.run(select(func.max(queue.c.rank)).where(tx.owns(queue), queue.c.rank < 0)).scalar()
    ranks = enumerate(documents, start=int(last or _FIRST_PICK) + 1)
    if rows := [{"of": document, "rank": rank} for rank, document in ranks]:
        tx.run(queue.update().where(queue.c.document == bindparam("of"), queue.c.field == tx.field), rows)


def remove(tx: Transaction, documents: Collection[int]) -> None:
    if documents:
        fields.count(tx, waiting=-tx.run(queue.delete().where(tx.about(queue, documents))).rowcount)


def audited(tx: Transaction) -> list[int]:
    return list(tx.run(select(queue.c.document).where(tx.owns(queue), queue.c.kind == "audit")).scalars())


def clear(tx: Transaction) -> None:
    """Of the whole field."""
    fields.count(tx, waiting=-tx.run(queue.delete().where(tx.owns(queue))).rowcount)


def of_documents(tx: Transaction, documents: Collection[int]) -> dict[int, Item]:
    return {item.document: item for item in _load(tx, select(queue).where(tx.about(queue, documents)))}


def in_any_field(tx: Transaction, documents: Collection[int]) -> list[Item]:
    items = _load(tx, select(queue).where(queue.c.document.in_(documents)))
    return sorted(items, key=lambda item: (item.document, item.field))


def of_content(tx: Transaction, fingerprint: str) -> list[Item]:
    return _load(tx, select(queue).where(tx.owns(queue), queue.c.fingerprint == fingerprint))


def page(tx: Transaction, wanted: Filter, *, after: int = 0, limit: int = 50) -> list[Item]:
    """The first wanted item of each document."""
    return _load(tx, _leading(tx, wanted).where(queue.c.pk > after).order_by(queue.c.pk).limit(limit))


def depth(tx: Transaction) -> int:
    """How many documents wait, in any field."""
    if (
        len(counts := [field.waiting for field in fields.every(tx) if field.waiting and not field.retired])
        <= 1
    ):
        return sum(counts)
    query = select(func.count(queue.c.document.distinct())).where(queue.c.project == tx.project)
    return int(tx.run(query).scalar_one())


def has_acceptable(tx: Transaction, threshold: float) -> bool:
    """Whether a document waits that this threshold would have accepted."""
    decided = and_(alongside(decisions, queue), decisions.c.standing)
    waiting = _matching(tx, Filter(kinds=["review"], fields=[tx.field])).join(decisions, decided)
    return tx.run(waiting.where(decisions.c.confidence > threshold).limit(1)).first() is not None


def sample(tx: Transaction, limit: int) -> tuple[list[int], int]:
    """Some of the documents that wait because no machine could settle them, and how many there are."""
    waiting = (tx.owns(queue), queue.c.kind == "review")
    query = select(queue.c.document).where(*waiting).order_by(scattered(queue.c.pk))
    total = tx.run(select(func.count()).where(*waiting)).scalar_one()
    return list(tx.run(query.limit(limit)).scalars()), total


def first_free(
    tx: Transaction, wanted: Filter, reviewer: str, *, by_rank: bool = False, lock: bool = True
) -> Item | None:
    """The first item that this reviewer may take and nobody holds or is taking, nor its duplicate."""
    # Only what is asked of the row itself is asked again once it is locked.
    is_free = or_(queue.c.leased_until.is_(None), queue.c.leased_until <= tx.now)
    query = _matching(tx, wanted).where(is_free, ~_is_held(tx, queue.c.fingerprint), ~_barred(tx, reviewer))
    query = query.order_by(queue.c.rank if by_rank else queue.c.pk).limit(1)
    item = next(iter(_load(tx, query.with_for_update(skip_locked=True, of=queue) if lock else query)), None)
    if item and lock and not tx.is_alone:
        _reserve_content(tx, item)
    return item


def _reserve_content(tx: Transaction, item: Item) -> None:
    """Against a claim, at the same moment, of a duplicate or of the document's other fields."""
    content = func.hashtext(f"{tx.project} {item.fingerprint}")
    is_ours = tx.run(select(func.pg_try_advisory_xact_lock(literal_column("2"), content))).scalar()
    if not is_ours or tx.run(select(_is_held(tx, item.fingerprint))).scalar():
        raise CollisionError


def _is_held(tx: Transaction, fingerprint: ColumnElement[str] | str) -> ColumnElement[bool]:
    twin = queue.alias("twin")
    return exists().where(twin.c.fingerprint == fingerprint, _is_leased(tx, twin))


def _is_leased(tx: Transaction, items: FromClause = queue) -> ColumnElement[bool]:
    # "> ''" reads as "is not null", in a form that both engines answer from the index.
    return and_(items.c.project == tx.project, items.c.leased_by > "", items.c.leased_until > tx.now)


def free_on(tx: Transaction, document: int, wanted: Filter, reviewer: str) -> list[Item]:
    """The items of one document that this reviewer may take, by field."""
    query = select(queue).where(
        queue.c.document == document, *_conditions(tx, wanted), ~_barred(tx, reviewer)
    )
    items = (item for item in _load(tx, query) if item.holder(tx.now) in (None, reviewer))
    return sorted(items, key=lambda item: item.field)


def picked(tx: Transaction) -> list[int]:
    query = select(queue.c.document).where(tx.owns(queue), queue.c.rank < 0)
    return list(tx.run(query.order_by(queue.c.rank)).scalars())


def held_by(tx: Transaction, reviewer: str) -> list[Item]:
    mine = select(queue).where(queue.c.project == tx.project, queue.c.leased_by == reviewer)
    return sorted((item for item in _load(tx, mine) if item.holder(tx.now)), key=lambda item: item.pk)


def count(tx: Transaction, wanted: Filter, limit: int) -> int:
    return int(
        tx.run(select(func.count()).select_from(_leading(tx, wanted).limit(limit).subquery())).scalar_one()
    )


def held_by_others(tx: Transaction, reviewer: str) -> int:
    theirs = (_is_leased(tx), queue.c.leased_by != reviewer)
    query = select(func.count(queue.c.document.distinct())).where(*theirs)
    return int(tx.run(query).scalar_one())


def lease(tx: Transaction, items: Collection[Item], reviewer: Actor | None, until: datetime | None) -> None:
    holder = {"leased_by": reviewer and reviewer.id, "leased_by_name": reviewer and reviewer.name}
    tx.run(
        queue.update().where(queue.c.pk.in_([item.pk for item in items])).values(**holder, leased_until=until)
    )


def bar(tx: Transaction, item: int, reviewer: str, until: datetime | None) -> None:
    """Keep an item from one reviewer, for a while or for good. A bar for good is never shortened."""
    statement = tx.upsert(bars).values(item=item, reviewer=reviewer, until=until)
    tx.run(
        statement.on_conflict_do_update(
            index_elements=["item", "reviewer"], set_={"until": until}, where=bars.c.until.is_not(None)
        )
    )


def lift_bar(tx: Transaction, item: int, reviewer: str, *, ending_by: datetime) -> bool:
    theirs = (bars.c.item == item, bars.c.reviewer == reviewer, bars.c.until <= ending_by)
    return tx.run(bars.delete().where(*theirs)).rowcount > 0


def lift_bars(tx: Transaction, item: int) -> None:
    tx.run(bars.delete().where(bars.c.item == item))


def _barred(tx: Transaction, reviewer: str) -> ColumnElement[bool]:
    in_force = or_(bars.c.until.is_(None), bars.c.until > tx.now)
    return exists().where(bars.c.item == queue.c.pk, bars.c.reviewer == reviewer, in_force)


def _matching(tx: Transaction, wanted: Filter) -> Select[Any]:
    return select(queue).where(queue.c.project == tx.project, *_conditions(tx, wanted))


def _leading(tx: Transaction, wanted: Filter) -> Select[Any]:
    if len(wanted.fields) == 1:
        return _matching(tx, wanted)
    other = queue.alias("earlier")
    is_earlier = (other.c.document == queue.c.document, other.c.pk < queue.c.pk)
    return _matching(tx, wanted).where(~exists().where(*is_earlier, *_conditions(tx, wanted, other)))


def _conditions(tx: Transaction, wanted: Filter, items: FromClause = queue) -> Iterator[ColumnElement[bool]]:
    item = items.c
    if wanted.fields:
        yield item.field.in_(wanted.fields)
    if wanted.labels:
        yield or_(*(item.tags.contains(_tags([name]), autoescape=True) for name in wanted.labels))
    if wanted.reason in ("flagged", "dispute", "reopened"):
        # A document is listed under each of these that is open on it, not just the most pressing.
        asked = (requests.c.project == tx.project, requests.c.kind == wanted.reason)
        places = select(requests.c.document, requests.c.field).where(*asked, requests.c.settled_by.is_(None))
        yield tuple_(item.document, item.field).in_(places)
    elif wanted.reason:
        yield item.reason == wanted.reason
    if wanted.since:
        yield item.created_at >= wanted.since
    if wanted.until:
        yield item.created_at < wanted.until
    if wanted.kinds:
        yield item.kind.in_(wanted.kinds)
    if wanted.hidden_kinds:
        yield item.kind.not_in(wanted.hidden_kinds)
    if wanted.fresh_in_mind:
        yield or_(item.kind.not_in(["audit", "second_look"]), item.document.not_in(wanted.fresh_in_mind))
    if wanted.batch:
        yield sheets.waits_in(wanted.batch, items)
    if wanted.topic:
        yield topics.has_member(wanted.topic, items)
    if wanted.picked:
        yield item.rank < 0


def _values(item: NewItem) -> dict[str, Any]:
    values = dict(vars(item))
    labels = values.pop("labels")
    reason = "blind" if item.blind and item.kind in ("review", "audit", "second") else item.reason
    return values | {"tags": "" if item.blind else _tags(labels), "reason": reason}


def _tags(labels: Collection[str]) -> str:
    return _SEPARATOR.join(["", *labels, ""])


def _load(tx: Transaction, query: Select[Any]) -> list[Item]:
    return [build(Item, row) for row in tx.run(query)]
