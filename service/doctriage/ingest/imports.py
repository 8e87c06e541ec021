"""Importing documents and their labels, all or nothing.

Rows that have been surveyed are staged, out of sight. One transaction then commits to the import, and short
ones apply it, leaving room for classification. If that is cut short, a job carries it through.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache
from typing import NamedTuple

from doctriage import store
from doctriage.admin import configuration, fields
from doctriage.classify.revisions import revise_fields
from doctriage.domain.documents import clean_text
from doctriage.domain.figures import count
from doctriage.domain.roles import SYSTEM, Actor
from doctriage.domain.scheme import Scheme
from doctriage.domain.tasks import (
    ApplyImport,
)
from doctriage.errors import DoctriageError
from doctriage.history.recording import Action
from doctriage.ingest import clashes, surveys
from doctriage.ingest.surveys import Survey, Surveyed
from doctriage.readers import BadRow, Row
from doctriage.review import cases
from doctriage.runtime.chunks import CHUNK, chunks
from doctriage.snapshot.project import Project
from doctriage.store import Transaction
from doctriage.store.actions import Entry
from doctriage.store.answers import Answer, NewAnswer
from doctriage.store.documents import Revision, StoredDocument
from doctriage.store.imports import Import, StagedRow
from doctriage_models import Progress

_TAKE_OVER_AFTER = timedelta(minutes=1)
_LONGEST_NAME = 200
# A row counts under the first of these that it has in any field.
_OUTCOMES = ("new", "updated", "kept", "unchanged")
_MEANINGS = {
    "single": "one label each",
    "multi": "any number of labels",
    "true": "no label is an answer too",
    "false": "a label is required",
}


@dataclass(frozen=True)
class Imported:
    """`id` is None if nothing changed. `kept` rows were left alone for a reviewer's answer.

    `replaced` counts those of the `updated` that had another text.
    """

    id: int | None
    survey: Survey
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    kept: int = 0
    replaced: int = 0
    settings: Mapping[str, str] = field(default_factory=dict)

    def summary(self) -> list[str]:
        return [*describe_settings(self.settings), *describe_counts(self.id, self._counts())]

    def _counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("new", "updated", "unchanged", "kept", "replaced")}


def describe_settings(settings: Mapping[str, str]) -> list[str]:
    chosen = (", " if len(settings) > 2 else " and ").join(
        f"{key} to {text} ({_MEANINGS[text]})" for key, text in settings.items()
    )
    return [f"Set {chosen}, going by these labels. The settings can change that."] if chosen else []


def describe_counts(id: int | None, counts: Mapping[str, int]) -> list[str]:
    n = Counter(counts)
    name = f"Import {id}" if id else "Nothing changed"
    kept = [f"Left {count(n['kept'], 'document')} as a reviewer answered."] if n["kept"] else []
    replaced = (
        f"Replaced {count(n['replaced'], 'document')} that had other texts under the same ids. "
        "Undoing the import brings them back."
    )
    totals = f"{name}: {n['new']:,} new, {n['updated']:,} updated, {n['unchanged']:,} as they were."
    return [totals, *kept, *[replaced] * bool(n["replaced"])]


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
    with surveys.for_import(rows, project) as surveyed:
        surveyed.survey.check(skip_bad=skip_bad)
        return import_surveyed(project, actor, name, surveyed, progress)


def import_surveyed(
    project: Project, actor: Actor, name: str, surveyed: Surveyed, progress: Progress
) -> Imported:
    actor.require("edit")
    with staging(project, actor.name, name, surveyed, progress) as pk, project.write() as tx:
        settings = commit(tx, pk, surveyed.survey)
    counts = apply_import(project, progress, pk)
    return Imported(pk if has_changes(counts) else None, surveyed.survey, **counts, settings=settings)


def past(project: Project, actor: Actor) -> list[tuple[Import, Entry | None]]:
    """Each with its action, for as long as that can be undone."""
    actor.require("edit")
    with project.read() as tx:
        return [(batch, store.actions.by_key(tx, _action(batch).key)) for batch in store.imports.latest(tx)]


@contextmanager
def staging(
    project: Project, author: str, name: str, surveyed: Surveyed, progress: Progress
) -> Iterator[int]:
    """Stage the rows and give the import's key. Unless the caller commits to it, it is dropped."""
    # An earlier import that was cut short goes first, or its older rows would later overwrite these.
    finish_interrupted(project, progress)
    with project.write() as tx:
        pk, done = store.imports.begin(tx, clean_text(name)[:_LONGEST_NAME], author), 0
    try:
        for chunk in chunks(surveyed.rows):
            with project.write() as tx:
                store.imports.stage(tx, pk, chunk)
            for row in chunk if project.settings.keep_originals else ():
                if row.document.original:
                    with project.write() as tx:
                        store.files.keep_original(tx, row.document)
            progress("Preparing", done := done + len(chunk), surveyed.survey.rows)
        yield pk
    finally:
        # If the database is what failed, `tidy` drops the rows later.
        with suppress(DoctriageError):
            discard(project, pk)


def commit(tx: Transaction, pk: int, found: Survey) -> dict[str, str]:
    """From here on the import will be applied, whatever happens. Returns the settings that it chose."""
    store.imports.update(tx, pk, state="applying")
    store.jobs.enqueue(tx, ApplyImport(pk), delay=_TAKE_OVER_AFTER)
    batch, chose = store.imports.get(tx, pk), dict[str, str]()
    for name, own in fields.ensure(tx, batch.author, found.fields).items():
        # The first labelled import shows what kind of labels these are. After that, only the user says.
        counts = found.fields[name]
        seen = {
            "mode": "multi" if counts.with_several or counts.with_no_label else "single",
            "allow_empty": "true" if counts.with_no_label else "false",
        }
        chosen = configuration.in_force(own).chosen
        settings = {key: text for key, text in seen.items() if key not in chosen}
        with _action(batch).watching_scheme(own):
            store.labels.ensure(own, counts.labels)
            if settings:
                configuration.save(own, batch.author, settings, own=True)
        chose |= {key + f" of {name}" * (len(found.fields) > 1): text for key, text in settings.items()}
    return chose


def apply_import(project: Project, progress: Progress, import_id: int) -> dict[str, int]:
    """Move staged rows into the project. Any number of callers may do so at once, or again."""
    with project.read() as tx:
        total, done = store.imports.count_staged(tx, import_id), 0
    while True:
        project = project.refreshed()
        with project.write() as tx:
            batch = store.imports.get(tx, import_id)
            if batch.state != "applying":
                return dict(batch.counts)
            if rows := store.imports.take(tx, import_id, CHUNK):
                with _action(batch).watching(tx, [row.document.id for row in rows]):
                    counts = Counter(batch.counts) + _apply(project, tx, batch, rows)
                store.imports.update(tx, import_id, counts=counts)
            else:
                _finish(tx, batch)
        progress("Storing", done := done + len(rows), total)


def finish_interrupted(project: Project, progress: Progress) -> None:
    """Where no worker runs, nothing else would."""
    with project.read() as tx:
        interrupted = store.imports.in_state(tx, ["applying"])
    for batch in interrupted:
        apply_import(project, progress, batch.pk)


def has_changes(counts: Mapping[str, int]) -> bool:
    return bool(counts.get("new") or counts.get("updated"))


def discard(project: Project, import_id: int) -> None:
    """Drop an import if it has left no trace in the project."""
    while True:
        with project.write() as tx:
            if store.imports.get(tx, import_id).state not in store.imports.TRACELESS:
                return
            if not store.imports.take(tx, import_id, CHUNK):
                store.imports.delete(tx, import_id)
                return


def _action(batch: Import) -> Action:
    author = replace(SYSTEM, name=batch.author)
    return Action(author, "imported", batch.name, key=f"import:{batch.pk}", import_pk=batch.pk)


def _finish(tx: Transaction, batch: Import) -> None:
    store.imports.update(tx, batch.pk, state="done" if has_changes(batch.counts) else "needless")


def _apply(project: Project, tx: Transaction, batch: Import, rows: Sequence[StagedRow]) -> Counter[str]:
    rows = _sparing_other_fields(project, tx, rows)
    by_field = {field: _changes(field, field.within(tx), rows) for field in project.fields}
    counts, made = Counter[str](), {field: list[_Change]() for field in by_field}
    for changes in zip(*by_field.values(), strict=True):
        outcomes, first = {change.outcome for change in changes}, changes[0]
        before, document = first.revision.before, first.revision.document
        # Another text would cost the document its answers in every field.
        if "kept" in outcomes and before and before.document != document:
            outcomes = {"kept"}
        counts[outcome := min(outcomes, key=_OUTCOMES.index)] += 1
        if outcome in ("new", "updated"):
            counts["replaced"] += clashes.is_clash(before, document)
            labelled = [change for change in changes if change.is_labelled and change.outcome == outcome]
            for change in labelled or [first]:
                made[change.project].append(change)

    pks = revise_fields(tx, {field.field.number: [c.revision for c in own] for field, own in made.items()})
    for each, own in made.items():
        _answer(
            each,
            each.within(tx),
            batch,
            {pks[c.revision.document.id]: c.revision for c in own if c.is_labelled},
        )
    return counts


def _sparing_other_fields(
    project: Project, tx: Transaction, rows: Sequence[StagedRow]
) -> Sequence[StagedRow]:
    """A file that labels one more field differs in its metadata, which must not cost the others theirs."""
    spared = {}
    for each in project.fields if project.has_fields else ():
        silent = {
            row.document.id: row
            for row in rows
            if row.labels and not any(map(each.field.is_called, row.labels))
        }
        for id, stored in store.documents.by_id(each.within(tx), silent).items():
            if stored.labels is not None and not clashes.is_clash(stored, silent[id].document):
                spared[id] = replace(silent[id], document=stored.document)
    return [spared.get(row.document.id, row) for row in rows]


class _Change(NamedTuple):
    """What one row would do in one field."""

    project: Project
    outcome: str
    revision: Revision
    is_labelled: bool


def _changes(project: Project, tx: Transaction, rows: Sequence[StagedRow]) -> Iterator[_Change]:
    known = store.documents.by_id(tx, [row.document.id for row in rows])
    standing = store.answers.standing(tx, [stored.pk for stored in known.values()])
    is_ours = cache(project.field.is_called)
    for row in rows:
        before = known.get(row.document.id)
        given = (project.scheme.current(names) for name, names in (row.labels or {}).items() if is_ours(name))
        labels = next(given, None)
        outcome = _outcome(row, labels, before, standing.get(before.pk) if before else None, project.scheme)
        yield _Change(project, outcome, _revision(before, row, labels), labels is not None)


def _answer(project: Project, tx: Transaction, batch: Import, revisions: Mapping[int, Revision]) -> None:
    relabelled = [pk for pk, revision in revisions.items() if revision.before]
    # Whoever made the file may have seen the machine's answer, so it cannot stand in for an audit.
    store.decisions.unsample(tx, relabelled)
    store.answers.supersede(tx, relabelled)
    store.answers.add(
        tx,
        (
            NewAnswer(
                document=pk,
                revision=revision.number,
                fingerprint=revision.document.fingerprint,
                labels=project.scheme.leaves(revision.labels or ()),
                source=revision.source or "import",
                author=batch.author,
                author_id=None,
                kind="import",
                import_pk=batch.pk,
                standing=True,
            )
            for pk, revision in revisions.items()
        ),
    )
    cases.drop_checks(project, tx, relabelled)


def _outcome(
    row: StagedRow,
    labels: tuple[str, ...] | None,
    before: StoredDocument | None,
    given: Answer | None,
    scheme: Scheme,
) -> str:
    if before is None or before.status == "deleted":
        return "new"
    same_labels = labels is None or (given and scheme.current(given.labels) == labels)
    if before.document == row.document and same_labels:
        return "unchanged"
    # A person's answer that came in an export gives way only to another such answer.
    if given and (given.import_pk is None or (given.source == "person" and row.source != "person")):
        return "kept"
    return "updated"


def _revision(before: StoredDocument | None, row: StagedRow, labels: tuple[str, ...] | None) -> Revision:
    if labels is not None:
        return Revision(before, row.document, "reviewed", labels, row.source)
    if before and before.status != "deleted" and before.document.fingerprint == row.document.fingerprint:
        return Revision(before, row.document, before.status, before.labels, before.source)
    return Revision(before, row.document, "unlabelled", None, None)
