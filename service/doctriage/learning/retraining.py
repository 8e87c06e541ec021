"""Training a model version, putting it before the gate, and knowing when to."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from cronsim import CronSim

from doctriage import store
from doctriage.errors import InvalidInputError
from doctriage.figures import count
from doctriage.learning import bootstrap, gate, model_versions
from doctriage.learning.training_set import Provenance, TrainingSet
from doctriage.learning.vectors import StoredVectors
from doctriage.oversight import steering
from doctriage.project import Project
from doctriage.roles import SYSTEM, Actor
from doctriage.store import Transaction
from doctriage.store.jobs import Job
from doctriage.store.models import NewVersion
from doctriage_models import HeldOut, ModelError, Progress, Scores

FEWEST_LABELS = 4
# Automatic runs rest at least this long, and at least four times as long as the last one took.
_REST = timedelta(seconds=30)
_REST_AFTER_FAILURE = timedelta(minutes=15)
_GATE_CASES = 3000


def request(project: Project, actor: Actor, *, force: bool = False) -> int:
    """Queue a run and return its job, which is the one under way if there is one."""
    actor.require("administer" if force else "edit")
    with project.write() as tx:
        return store.jobs.enqueue(tx, "train", {"author": actor.name, "force": force}, key="train")


def start_if_due(project: Project, *, alarmed: bool) -> None:
    """A schedule that was missed while nothing ran counts once."""
    with project.read() as tx:
        scheduled = _next_scheduled(project, tx) <= tx.now
        if not _has_rested(tx):
            return
        newest = next(iter(store.models.versions(tx, limit=1)), None)
        new_labels = store.answers.count_after(tx, newest.last_answer if newest else 0)
    enough = project.settings["retrain.after_labels"]
    if scheduled or (enough and new_labels >= (max(1, enough // 4) if alarmed else enough)):
        with project.write() as tx:
            if scheduled:
                store.projects.update(tx, scheduled_at=tx.now)
            if newest or new_labels >= FEWEST_LABELS or project.settings["bootstrap.rules"]:
                store.jobs.enqueue(tx, "train", {"author": SYSTEM.name}, key="train")


def latest(project: Project) -> Job | None:
    with project.read() as tx:
        return next(iter(store.jobs.latest(tx, ["train"])), None)


def next_scheduled(project: Project) -> datetime | None:
    with project.read() as tx:
        return _next_scheduled(project, tx) if project.settings["retrain.schedule"] else None


def retrain(project: Project, progress: Progress, author: str, force: bool = False) -> dict[str, Any]:
    """Train on the standing answers. The outcome is "activated", "refused" or "skipped"."""
    # scikit-learn takes seconds to import, and only this job needs it.
    from doctriage_models.training import train

    labelled, options = TrainingSet(project), project.settings.training_options()
    inputs = labelled.digest(options, bootstrap.inputs(project))
    with project.read() as tx:
        newest = next(iter(store.models.versions(tx, limit=1)), None)
    if newest and newest.inputs == inputs and not force and not _is_damaged(project):
        standing = "" if newest.passed or newest.activated_at else f" The gate refused it. {newest.verdict}"
        message = f"Nothing has changed since model version {newest.version}.{standing}"
        return {"outcome": "skipped", "version": newest.version, "message": message}

    weak = bootstrap.weak_examples(project, progress)
    # The streaming learner reads as it goes, which is what keeps its memory flat.
    examples = labelled if options.learner == "streaming" and not weak else [*labelled, *weak]
    try:
        trained = train(examples, options, progress, StoredVectors(project))
    except ModelError as error:
        raise InvalidInputError(str(error)) from None
    documents = np.array([answer.document for answer in labelled.answers], np.int64)
    provenance = Provenance(trained.held_out, documents, labelled.represents)

    project = project.refreshed()
    verdict = _put_before_gate(project, labelled, trained.held_out)
    version = NewVersion(
        inputs=inputs,
        last_answer=max((answer.pk for answer in labelled.answers), default=0),
        counts=labelled.counts() | {"weak": len(weak)},
        settings=project.settings.texts(),
        figures=_figures(project, provenance),
        passed=verdict.passed,
        verdict=verdict.reason,
    )
    files = {"model": trained.model.to_bytes(), **provenance.files()}
    live = verdict.passed or force
    with project.write() as tx:
        number = store.models.add(tx, version, files)
        if live:
            model_versions.go_live(tx, author, number)
        else:
            store.alarms.sound(tx, "gate_refused", f"Model version {number} was kept back. {verdict.reason}")
    model_versions.prune(project, SYSTEM)
    learned = f"Model version {number} learned from {count(len(examples), 'document')}"
    if live:
        steering.steer(project.refreshed(), f"Model version {number} went live")
        expected = steering.expectation(project.refreshed())
        return {
            "outcome": "activated",
            "version": number,
            "message": f"{learned} and is live. {verdict.reason}\n{expected}",
        }
    remedy = f"To use it all the same: `doctriage models activate {number}`."
    message = f"{learned}, but the gate refused it. {verdict.reason}\n{remedy}"
    return {"outcome": "refused", "version": number, "message": message}


def _is_damaged(project: Project) -> bool:
    if project.model_version is None:
        return False
    fell_back = project.pipeline.policy.model_version != project.model_version
    return fell_back or Provenance.of_live_model(project) is None


def _next_scheduled(project: Project, tx: Transaction) -> datetime:
    schedule, last = project.settings["retrain.schedule"], store.projects.get(tx).scheduled_at
    return next(CronSim(schedule, last)) if schedule else tx.now + timedelta(days=1)


def _has_rested(tx: Transaction) -> bool:
    for last in store.jobs.latest(tx, ["train"]):
        if last.finished_at is None:
            return False
        took = last.finished_at - last.created_at
        rest = (
            _REST_AFTER_FAILURE if last.state == "failed" else max(_REST, min(4 * took, timedelta(hours=1)))
        )
        return tx.now - last.finished_at >= rest
    return True


def _figures(project: Project, provenance: Provenance) -> Mapping[str, Any]:
    record = steering.held_out_records(project, provenance)[0]
    total = record.weight.sum()
    tp, wrong = record.weight @ record.tp, record.weight @ (record.fp + record.fn)
    return {
        "accuracy": float(record.weight @ record.right / total) if total else None,
        "micro_f1": float(2 * tp / (2 * tp + wrong)) if tp + wrong else None,
    }


def _put_before_gate(project: Project, labelled: TrainingSet, held_out: HeldOut) -> gate.Verdict:
    model, live = project.pipeline.model, Provenance.of_live_model(project)
    if model is None or live is None or _is_damaged(project):
        return gate.Verdict(True, "There was no live model to compare it with.")
    with project.read() as tx:
        last_answer = store.models.get(tx, project.model_version or 0).last_answer
    first_recent = sum(answer.pk <= last_answer for answer in labelled.answers)
    seen, scheme = live.row_of(), project.scheme

    def guess(scores: Sequence[tuple[str, float, float]]) -> gate.Labels:
        return frozenset(project.pipeline.guess(scores))

    def cases(rows: range) -> list[gate.Case]:
        rows = rows[:: len(rows) // _GATE_CASES + 1]
        unseen = [row for row in rows if labelled.answers[row].document not in seen]
        scores = model.score(list(labelled.examples(unseen)))
        fresh = {row: _best_first(scores, index) for index, row in enumerate(unseen)}
        return [
            gate.Case(
                truth=frozenset(scheme.current(labelled.labels[row])),
                live=guess(fresh[row] if row in fresh else live.held_out.row(seen[answer.document])),
                candidate=guess(held_out.row(row)),
                weight=labelled.represents[row],
                origin=f"import {answer.import_pk}" if answer.import_pk else f"reviewer {answer.author}",
            )
            for row in rows
            for answer in [labelled.answers[row]]
        ]

    known = frozenset(scheme.current(model.labels))
    return gate.judge(cases(range(first_recent, len(labelled))), cases(range(first_recent)), known)


def _best_first(scores: Scores, row: int) -> list[tuple[str, float, float]]:
    values, margins = scores.scores[row], scores.margins[row]
    best = np.argsort(-values)[: int((values > 0).sum()) + 1]
    return [(scores.labels[column], float(values[column]), float(margins[column])) for column in best]
