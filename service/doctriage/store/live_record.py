"""The decisions that were put to people, with what people said, and the confidences of all arrivals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import exists, select

from doctriage.domain.decisions import LabelScore, Opinion, RuleMatch, Stage
from doctriage.store.decisions import scores_in, stage_in
from doctriage.store.tables import answers, decisions
from doctriage.store.transactions import Transaction, alongside


class Said(NamedTuple):
    kind: str
    labels: list[str]
    created_at: datetime


class SampledDecision(NamedTuple):
    """Thousands are read at once, so it holds only what judging it takes. `answers` run oldest first."""

    pk: int
    document: int
    created_at: datetime
    again: bool
    model_version: int | None
    confidence: float | None
    calibrated: bool
    sampling_probability: float
    oversampling: float
    best_guess: list[str]
    ruled: list[str]
    rules: list[RuleMatch]
    answers: Sequence[Said]
    partial: bool
    # The model's own labels with a score above 0.
    likely: Mapping[str, float]
    stage: Stage = "model"
    opinion: Opinion | None = None


class Arrival(NamedTuple):
    pk: int
    created_at: datetime
    model_version: int | None
    confidence: float
    best_guess: list[str]


def sampled(tx: Transaction, kind: str, limit: int, *, answered: bool = False) -> list[SampledDecision]:
    """The latest of one kind of sample, newest first by when they were decided."""
    query = select(decisions).where(tx.owns(decisions), decisions.c.sample == kind)
    if answered:
        still_is = exists().where(alongside(answers, decisions), answers.c.standing)
        query = query.where(decisions.c.answered, still_is)
    rows = tx.run(query.order_by(decisions.c.pk.desc()).limit(limit)).all()

    columns = answers.c["pk", "document", "revision", "kind", "labels", "created_at"]
    theirs = (tx.about(answers, [row.document for row in rows]), answers.c.retracted_at.is_(None))
    revisions, said = {row.document: row.revision for row in rows}, defaultdict[int, list[Said]](list)
    for _, document, revision, *answer in sorted(map(tuple, tx.run(select(*columns).where(*theirs)))):
        if revision > revisions[document]:
            said[document].append(Said(*answer))
    return [
        SampledDecision(
            row.pk,
            row.document,
            row.created_at,
            row.again,
            body["model_version"],
            row.confidence,
            any(score.score != score.margin for score in scores),
            row.sampling_probability,
            row.oversampling,
            body["best_guess"],
            [score.label for score in scores if score.source == "rule"],
            [RuleMatch(**match) for match in body["rules"]],
            said[row.document],
            body.get("partial", False),
            {label: score for label, score in _of_the_model(scores).items() if score > 0},
            stage_in(body),
            Opinion.from_json(body.get("opinion")),
        )
        for row in rows
        for body, scores in [(row.body, scores_in(row))]
    ]


def arrivals(tx: Transaction, limit: int) -> list[Arrival]:
    """Of the latest first decisions, those that the model had a say in, newest first."""
    body = decisions.c.body
    query = select(
        *decisions.c["pk", "created_at"], body["model_version"], decisions.c.confidence, body["best_guess"]
    )
    first = query.where(tx.owns(decisions), ~decisions.c.again)
    rows = tx.run(first.order_by(decisions.c.pk.desc()).limit(limit))
    return [Arrival._make(row) for row in rows if row.confidence is not None]


def opinions(tx: Transaction, limit: int) -> list[Opinion]:
    """Those that the latest first decisions got."""
    first = select(decisions.c.body["opinion"]).where(tx.owns(decisions), ~decisions.c.again)
    found = tx.run(first.order_by(decisions.c.pk.desc()).limit(limit)).scalars()
    return list(filter(None, map(Opinion.from_json, found)))


def scored_arrivals(tx: Transaction, limit: int) -> list[tuple[Arrival, dict[str, float]]]:
    """The same, each with the scores that the model gave it."""
    found = {arrival.pk: arrival for arrival in arrivals(tx, limit)}
    rows = tx.run(select(*decisions.c["pk", "body", "scores"]).where(decisions.c.pk.in_(found)))
    return sorted(
        ((found[row.pk], _of_the_model(scores_in(row))) for row in rows), key=lambda pair: -pair[0].pk
    )


def _of_the_model(scores: Sequence[LabelScore]) -> dict[str, float]:
    return {s.label: s.score for s in scores if s.source == "model" and s.score is not None}
