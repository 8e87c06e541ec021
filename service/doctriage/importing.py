"""Importing documents and their labels, all or nothing.

Rows are first staged, out of sight. Only a file that was read to its end is then applied, in short
transactions that leave room for classification. If that is cut short, a job carries it through.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from doctriage import configuring, store
from doctriage.chunking import CHUNK, chunks
from doctriage.documents import clean_text, label_key
from doctriage.errors import InvalidInputError
from doctriage.figures import count
from doctriage.project import Project
from doctriage.readers import BadRow, Row
from doctriage.revising import revise
from doctriage.roles import Actor
from doctriage.scheme import Scheme
from doctriage.store import Transaction
from doctriage.store.answers import NewAnswer
from doctriage.store.documents import Revision, StoredDocument
from doctriage.store.imports import Import, StagedRow
from doctriage_models import Progress

BAD_ROWS_KEPT = 1000
_BAD_ROWS_NAMED = 20
_TAKE_OVER_AFTER = timedelta(minutes=1)


@dataclass
class Survey:
    """What the rows hold. It grows with the labels, not with the rows."""

    rows: int = 0
    labelled: int = 0
    with_no_label: int = 0
    with_several: int = 0
    machine_labelled: int = 0
    bad: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    bad_rows: list[str] = field(default_factory=list)

    def summary(self) -> list[str]:
        commonest = ", ".join(f"{label} ({n:,})" for label, n in self.labels.most_common(10))
        lines = {
            f"Read {count(self.rows, 'document')}, {self.labelled:,} of them labelled.": True,
            f"{count(len(self.labels), 'label')}, commonest first: {commonest}.": self.labels,
            f"{self.with_no_label:,} are labelled as “none applies”.": self.with_no_label,
            f"{self.machine_labelled:,} carry a machine's labels, which are left out.": self.machine_labelled,
            f"Left out {count(self.bad, 'bad row')}:": self.bad,
        }
        return [line for line, applies in lines.items() if applies] + self.bad_rows


@dataclass(frozen=True)
class Imported:
    """`id` is None if nothing changed. `kept` rows were left alone for a reviewer's answer."""

    id: int | None
    survey: Survey
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    kept: int = 0
    repeated: int = 0
    new_labels: Sequence[str] = ()
    settings: dict[str, str] = field(default_factory=dict)

    def summary(self) -> list[str]:
        chosen = " and ".join(f"{key} to {text}" for key, text in self.settings.items())
        name = f"Import {self.id}" if self.id else "Nothing changed"
        lines = {
            f"{name}: {self.new:,} new, {self.updated:,} updated, {self.unchanged:,} as they were.": True,
            f"Left {self.kept:,} alone, because a reviewer has answered them.": self.kept,
            f"{count(self.repeated, 'row')} repeated an id or a text; the last counts.": self.repeated,
            f"Set {chosen}; `doctriage config set` changes that.": chosen,
        }
        return [line for line, applies in lines.items() if applies]


def survey(rows: Iterable[Row | BadRow], project: Project | None = None) -> Survey:
    """Read everything and store nothing."""
    found = Survey()
    for _ in _checked(rows, found, project):
        pass
    return found


def import_rows(
    project: Project,
    actor: Actor,
    name: str,
    rows: Iterable[Row | BadRow],
    progress: Progress,
    *,
    skip_bad: bool = False,
) -> Imported:
    actor.require("edit")
    found = Survey()
    with project.write() as tx:
        pk = store.imports.begin(tx, clean_text(name), actor.name)
    try:
        for chunk in chunks(_checked(rows, found, project)):
            if skip_bad or not found.bad:
                with project.write() as tx:
                    store.imports.stage(tx, pk, chunk)
        check(found, skip_bad=skip_bad)
        with project.write() as tx:
            staged = store.imports.count_staged(tx, pk)
            new_labels = store.labels.ensure(tx, found.labels)
            settings = _first_settings(tx, actor, found)
            store.imports.update(tx, pk, state="applying")
            job = store.jobs.enqueue(tx, "apply_import", {"import_id": pk}, delay=_TAKE_OVER_AFTER)
    except BaseException:
        discard(project, pk)
        raise

    counts = apply_import(project, progress, pk)
    changed = counts.get("new") or counts.get("updated")
    with project.write() as tx:
        store.jobs.cancel(tx, [job])
        if changed:
            store.changes.log(tx, actor.name, "imported", f"{clean_text(name)} ({staged:,} documents)")
        else:
            store.imports.delete(tx, pk)
    repeated = found.rows - staged
    return Imported(
        pk if changed else None, found, **counts, repeated=repeated, new_labels=new_labels, settings=settings
    )


def check(found: Survey, *, skip_bad: bool) -> None:
    if found.bad and not skip_bad:
        more = [f"… and {found.bad - _BAD_ROWS_NAMED:,} more"] if found.bad > _BAD_ROWS_NAMED else []
        advice = "Nothing was imported. Mend these, or use --skip-bad to take the rest."
        raise InvalidInputError("\n".join([*found.bad_rows[:_BAD_ROWS_NAMED], *more, advice]))
    if not found.rows:
        raise InvalidInputError(
            "\n".join([*found.bad_rows[:_BAD_ROWS_NAMED], "There is no document to import."])
        )


def apply_import(project: Project, progress: Progress, import_id: int) -> dict[str, int]:
    """Move staged rows into the project. Any number of callers may do so at once, or again."""
    with project.read() as tx:
        total, done = store.imports.count_staged(tx, import_id), 0
    while True:
        scheme = project.refreshed().scheme
        with project.write() as tx:
            batch = store.imports.get(tx, import_id)
            if batch.state != "applying":
                return dict(batch.counts)
            rows = store.imports.take(tx, import_id, CHUNK)
            counts = Counter(batch.counts) + _apply(tx, batch, rows, scheme)
            store.imports.update(tx, import_id, counts=counts, state="applying" if rows else "done")
        progress("Storing", done := done + len(rows), total)


def discard(project: Project, import_id: int) -> None:
    """Drop an import that was never applied."""
    while True:
        with project.write() as tx:
            if store.imports.get(tx, import_id).state != "staging":
                return
            if not store.imports.take(tx, import_id, CHUNK):
                store.imports.delete(tx, import_id)
                return


def _checked(rows: Iterable[Row | BadRow], found: Survey, project: Project | None) -> Iterator[StagedRow]:
    scheme, single = (project.scheme, project.settings.single) if project else (Scheme(), False)
    spellings: dict[str, str] = {}
    for row in rows:
        labels = None
        if isinstance(row, Row) and row.source in ("rule", "model"):
            found.machine_labelled += 1
        elif isinstance(row, Row) and row.labels is not None:
            labels = sorted({spellings.setdefault(label_key(name), name) for name in row.labels})
            several = len(labels) > 1 and len(scheme.leaves(scheme.current(labels))) > 1
            if several and single:
                row = BadRow(
                    row.place, "It has several labels, but mode is single. Keep one, or set mode to multi."
                )
            else:
                found.labels.update(labels)
                found.labelled += 1
                found.with_several += several
                found.with_no_label += not labels
        if isinstance(row, BadRow):
            found.bad += 1
            if found.bad <= BAD_ROWS_KEPT:
                found.bad_rows.append(f"{row.place}: {row.message}")
        else:
            found.rows += 1
            yield StagedRow(
                found.rows, row.document, labels, "person" if row.source == "person" else "import"
            )


def _first_settings(tx: Transaction, actor: Actor, found: Survey) -> dict[str, str]:
    """The first labelled import shows what kind of project this is. After that, only the user says."""
    seen = {
        "mode": "multi" if found.with_several or found.with_no_label else "single",
        "allow_empty": "true" if found.with_no_label else "false",
    }
    chosen = store.projects.get(tx).settings
    settings = {key: text for key, text in seen.items() if found.labelled and key not in chosen}
    if settings:
        configuring.save(tx, actor.name, settings)
    return settings


def _apply(tx: Transaction, batch: Import, rows: Sequence[StagedRow], scheme: Scheme) -> Counter[str]:
    known = store.documents.by_id(tx, [row.document.id for row in rows])
    standing = store.answers.standing(tx, [stored.pk for stored in known.values()])
    counts, revisions = Counter[str](), list[Revision]()
    for row in rows:
        before = known.get(row.document.id)
        labels = None if row.labels is None else scheme.current(row.labels)
        given = standing.get(before.pk) if before else None
        same_labels = labels is None or (given is not None and scheme.current(given.labels) == labels)
        if before and before.status != "deleted" and before.document == row.document and same_labels:
            counts["unchanged"] += 1
        elif given and given.import_pk is None:
            counts["kept"] += 1
        else:
            counts["updated" if before and before.status != "deleted" else "new"] += 1
            revisions.append(_revision(before, row, labels))

    pks = revise(tx, revisions)
    sources = {row.document.id: (row.labels, row.source) for row in rows}
    answers = [
        NewAnswer(
            pk,
            r.number,
            r.document.fingerprint,
            r.labels or (),
            source,
            batch.author,
            "import",
            batch.pk,
            True,
        )
        for pk, r in zip(pks, revisions, strict=True)
        for labels, source in [sources[r.document.id]]
        if labels is not None
    ]
    relabelled = {answer.document for answer in answers} & {stored.pk for stored in known.values()}
    store.queue.remove(tx, relabelled)
    store.answers.supersede(tx, relabelled)
    store.answers.add(tx, answers)
    return counts


def _revision(before: StoredDocument | None, row: StagedRow, labels: tuple[str, ...] | None) -> Revision:
    if labels is not None:
        return Revision(before, row.document, "reviewed", labels, row.source)
    if before and before.status != "deleted" and before.document.fingerprint == row.document.fingerprint:
        return Revision(before, row.document, before.status, before.labels, before.source)
    return Revision(before, row.document, "unlabelled", None, None)
