"""Moving the automatic threshold, and those of protected labels, to where the aim is met."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from doctriage import store
from doctriage.classify import redecision, second_opinion
from doctriage.domain import figures
from doctriage.promise import opinion_record, outlook, partial
from doctriage.snapshot.project import Project
from doctriage.snapshot.provenance import Provenance
from doctriage.store import Transaction
from doctriage.store.opinions import Standing
from doctriage_models import Aim, LeastCost, Point, ReviewBudget, TargetAccuracy

_SMALLEST_MOVE, _HARDLY_ANY = 0.05, 0.1


@dataclass(frozen=True)
class Course:
    threshold: float
    label_floors: Mapping[str, float]
    reason: str
    no_threshold: float = math.inf
    opinion: Standing | None = None


def steer(project: Project, cause: str | None = None) -> None:
    """Without a cause, a small move is not worth making."""
    settings = project.settings
    is_fixed = settings.threshold is not None and not settings.label_targets and not project.label_floors
    is_fixed = is_fixed and not settings.is_partial and not settings.second_opinion
    if is_fixed or (evidence := outlook.of_live_model(project)) is None:
        return
    course = plan(project, evidence, cause)
    was = second_opinion.standing(project)
    before = _bars(Course(project.automatic_threshold, project.label_floors, "", project.no_threshold, was))
    after = _bars(course)
    least = 0 if cause else _SMALLEST_MOVE
    if before.keys() == after.keys() and all(math.isclose(before[n], after[n], abs_tol=least) for n in after):
        if course.opinion and course.opinion != was:
            _restate(project, course.opinion, was)
        return
    with project.write() as tx:
        # If settings or model changed meanwhile, this answer is out of date, and the monitor steers again.
        if store.projects.get(tx).epoch == project.epoch:
            follow(tx, course)
            fell = any(after.get(name, 0) < threshold for name, threshold in before.items())
            threshold = course.threshold if settings.threshold is None else settings.threshold
            if fell and (course.opinion or store.queue.has_acceptable(tx, threshold)):
                redecision.request(tx)


def _bars(course: Course) -> dict[tuple[str, ...], float]:
    """Each of these lets more through as it falls."""
    opinion = course.opinion.threshold if course.opinion else None
    return {
        ("yes",): course.threshold,
        ("no",): -course.no_threshold,
        ("second opinion",): math.inf if opinion is None else opinion,
        **{("label", label): floor for label, floor in course.label_floors.items()},
    }


def _restate(project: Project, standing: Standing, was: Standing | None) -> None:
    """Its threshold stays, but the record that the dashboard tells of has grown."""
    with project.write() as tx:
        if store.projects.get(tx).epoch == project.epoch:
            store.opinions.set_standing(tx, replace(standing, threshold=was.threshold if was else None))


def plan(project: Project, evidence: outlook.Evidence, cause: str | None) -> Course:
    targets = {project.scheme.rename(name): target for name, target in project.settings.label_targets.items()}
    floors = {
        label: evidence.outlook_for(label).aiming_for(TargetAccuracy(target)).threshold
        for label, target in targets.items()
        if label
    }
    known = evidence.outlook(
        [a for label, t in floors.items() for a in evidence.arrivals_with(label) if a.confidence <= t]
    )
    point, reason = _expected(project, evidence, known)
    protected = [
        f"{label} needs a threshold of {figures.threshold(t)}."
        if t < math.inf
        else f"No threshold is safe for {label}."
        for label, t in floors.items()
        if t > point.threshold
    ]
    threshold, opinion = opinion_record.plan(project, evidence, known, point)
    threshold = threshold if project.settings.threshold is None else project.automatic_threshold
    no_threshold = evidence.band(point.threshold).no_threshold if project.settings.is_partial else math.inf
    sentences = [cause and f"{cause}.", reason, *protected, opinion.reason if opinion else None]
    return Course(threshold, floors, " ".join(filter(None, sentences)), no_threshold, opinion)


def follow(tx: Transaction, course: Course) -> None:
    def stored(threshold: float) -> float | None:
        return None if math.isinf(threshold) else threshold

    floors = {label: stored(threshold) for label, threshold in course.label_floors.items()}
    store.thresholds.move(tx, stored(course.threshold), floors, course.reason, stored(course.no_threshold))
    if course.opinion:
        store.opinions.set_standing(tx, course.opinion)


def expectation(project: Project) -> str:
    """In a sentence: how much will be queued, and how right the rest will be."""
    if (evidence := outlook.of_live_model(project)) is None:
        return "There is no model yet, so only rules accept documents."
    point, sentence = _expected(project, evidence, evidence.outlook())
    if project.settings.second_opinion:
        sentence += f" {opinion_record.in_words(project)}"
    offer = alternative(project, point)
    if offer and offer.is_worthwhile and not project.settings.is_partial:
        return (
            f"{sentence} Single labels can be trusted, though. If the target counted only the labels given "
            "(target_measure precision), it would give "
            f"{figures.percent(offer.recall)} of the labels that apply, "
            f"{figures.percent(offer.precision)} of them right."
        )
    if offer and not offer.is_worthwhile:
        return (
            f"{sentence} Hardly any single label is that sure, so its use is to suggest labels to reviewers."
        )
    return sentence


def alternative(project: Project, point: Point) -> partial.Expected | None:
    """What a promise for each label would give, where several apply and one for whole sets gives little."""
    settings = project.settings
    if settings.single or not isinstance(settings.aim, TargetAccuracy) or settings.threshold is not None:
        return None
    if (point.accepted >= _HARDLY_ANY and not settings.is_partial) or not (
        known := Provenance.of_live_model(project)
    ):
        return None
    return partial.expected(project, known)


def _expected(project: Project, evidence: outlook.Evidence, known: outlook.Outlook) -> tuple[Point, str]:
    aim, fixed = project.settings.aim, project.settings.threshold
    point = known.aiming_for(aim) if fixed is None else known.at(fixed)
    if project.settings.is_partial and point.threshold < math.inf:
        return point, (
            f"By {known.basis}, labels above a threshold of {figures.threshold(point.threshold)} are given: "
            f"expect {figures.percent(point.right)} of them to be right, to find "
            f"{figures.percent(evidence.recall(point.threshold))} of the labels that apply, and to queue "
            f"{figures.percent(evidence.band(point.threshold).queued)} of documents."
        )
    return point, _describe(aim if fixed is None else None, point, known.basis)


def _describe(aim: Aim | None, point: Point, basis: str) -> str:
    match aim:
        case None:
            goal = "the fixed threshold"
        case ReviewBudget(share):
            goal = f"a review budget of {figures.percent(share)}"
        case LeastCost():
            goal = "the least cost"
        case _:
            goal = f"a target of {figures.percent(aim.target)}"
    if math.isinf(point.threshold):
        return (
            f"By {basis}, no threshold is safe for {goal}: the model accepts nothing, so expect to queue "
            "100% of what rules leave. Label more documents, or ask for less."
        )
    return (
        f"By {basis}, {goal} means a threshold of {figures.threshold(point.threshold)}: expect to queue "
        f"{figures.percent(1 - point.accepted)} of documents, and {figures.percent(point.right)} of the rest "
        "to be exactly right."
    )
