"""The decision: rules first, then the model's scores against the band, and a person for the rest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from doctriage.decisions import NEVER, Decision, LabelScore, Reason, RuleMatch, Source, Verdict
from doctriage.scheme import Scheme
from doctriage_rules import Rule

# Stands in for "any threshold at all" when every label's threshold is fixed.
_CERTAIN = 1000.0
_REASONS_SHOWN = 5


class Score(NamedTuple):
    score: float
    margin: float
    probability: float


@dataclass(frozen=True)
class Policy:
    single: bool = False
    allow_empty: bool = False
    threshold: float = 0.0
    label_thresholds: Mapping[str, float] = field(default_factory=dict)
    scheme: Scheme = field(default_factory=Scheme)
    model_version: int | None = None
    rules_version: int | None = None

    def threshold_for(self, label: str) -> float:
        return self.label_thresholds.get(label, self.threshold)


def triage(rules: Sequence[Rule], scores: Mapping[str, Score] | None, policy: Policy) -> Decision:
    """Decide one document from the rules that match it and its scores.

    `scores` is None when there is no model, and empty when the model knows no word of the text.
    Labels left out of it count as a clear no.
    """
    scheme, scored = policy.scheme, scores or {}
    ruled = _rule_verdicts(rules, scored, policy)
    settled = policy.single and any(verdict != "no" for verdict in ruled.values())
    by_rule = set(ruled).union(*(scheme.ancestors(label) for label in ruled if ruled[label] == "yes"))
    open_scores = {} if settled else {label: s.score for label, s in scored.items() if label not in by_rule}
    verdicts = {label: _band(score, policy.threshold_for(label)) for label, score in open_scores.items()}
    verdicts |= ruled

    doubts = {label: score for label, score in open_scores.items() if verdicts[label] == "unsure"}
    best_guess = _best_guess(ruled, open_scores, policy)
    obstacles = [*_rule_obstacles(rules, ruled)]
    if not settled:
        obstacles += _model_obstacles(scores, ruled, open_scores, policy)

    yes = [label for label, verdict in verdicts.items() if verdict == "yes"]
    if policy.single and len(scheme.leaves(yes)) > 1:
        verdicts |= dict.fromkeys(yes, "unsure")
        yes = []
    labels = scheme.current(yes)
    verdicts |= dict.fromkeys(labels, "yes")
    undecided = tuple(label for label, verdict in verdicts.items() if verdict == "unsure")
    reasons = (*obstacles, *_uncertainties({n: s for n, s in doubts.items() if n not in labels}, policy))

    return Decision(
        status="review" if reasons else "accepted",
        labels=labels,
        undecided=undecided,
        best_guess=best_guess,
        reasons=reasons,
        rules=tuple(RuleMatch(r.name, r.action, label) for r in rules for label in r.labels or [None]),
        scores=tuple(
            _label_score(label, verdicts.get(label, "no"), label in by_rule or settled, scored, policy)
            for label in {**scored, **verdicts}
        ),
        model_version=policy.model_version,
        rules_version=policy.rules_version,
        source="rule" if labels and by_rule.issuperset(labels) else "model" if scores else None,
        confidence=None if settled or scores is None else _confidence(open_scores, obstacles, policy),
    )


def _band(score: float, threshold: float) -> Verdict:
    return "yes" if score > threshold else "no" if score < -threshold else "unsure"


def _rule_verdicts(rules: Sequence[Rule], scored: Mapping[str, Score], policy: Policy) -> dict[str, Verdict]:
    """Assign against veto, the higher priority wins and a tie is unsure. A veto covers descendants."""
    if not rules:
        return {}
    assigns, vetoes = _priorities(rules, "assign"), _priorities(rules, "veto")
    verdicts: dict[str, Verdict] = {}
    for label in {**assigns, **vetoes, **scored}:
        assign = assigns.get(label, -math.inf)
        veto = max(vetoes.get(name, -math.inf) for name in (label, *policy.scheme.ancestors(label)))
        if max(assign, veto) > -math.inf:
            verdicts[label] = "yes" if assign > veto else "no" if assign < veto else "unsure"
    if policy.single:
        rivals = policy.scheme.leaves(label for label in assigns if verdicts[label] == "yes")
        top = max((assigns[label] for label in rivals), default=0)
        winners = [label for label in rivals if assigns[label] == top]
        verdicts |= dict.fromkeys((label for label in assigns if verdicts[label] == "yes"), "no")
        verdicts |= dict.fromkeys(winners, "yes" if len(winners) == 1 else "unsure")
    return verdicts


def _priorities(rules: Sequence[Rule], action: str) -> dict[str, float]:
    ranked = sorted((rule for rule in rules if rule.action == action), key=lambda rule: rule.priority)
    return {label: rule.priority for rule in ranked for label in rule.labels}


def _rule_obstacles(rules: Sequence[Rule], ruled: Mapping[str, Verdict]) -> Iterator[Reason]:
    for rule in rules:
        if rule.action == "review":
            yield Reason("rule", rule.message or f"The rule {rule.name} asks for a review")
    if tied := [label for label, verdict in ruled.items() if verdict == "unsure"]:
        yield Reason("rule_conflict", f"Rules of equal priority disagree about {', '.join(tied)}")


def _model_obstacles(
    scores: Mapping[str, Score] | None,
    ruled: Mapping[str, Verdict],
    open_scores: Mapping[str, float],
    policy: Policy,
) -> Iterator[Reason]:
    """What sends a document to review however narrow the band is."""
    assigned = any(verdict != "no" for verdict in ruled.values())
    likely = [label for label, score in open_scores.items() if score > 0]
    if scores is None:
        if not assigned:
            yield Reason("no_model", "No rule assigns a label, and there is no model yet")
    elif not scores:
        yield Reason("unknown_text", "The text is empty, or the model knows none of its words")
    elif policy.single and (choice := max(scores, key=lambda label: scores[label].score)) in ruled:
        yield Reason("vetoed", f"The model chose {choice}, which a rule vetoes")
    elif policy.single and len(policy.scheme.leaves(likely)) > 1:
        yield Reason("several_labels", f"Only one label may apply, but {' and '.join(likely)} look likely")
    elif not likely and not assigned and (policy.single or not policy.allow_empty):
        yield Reason("no_label", "No label looks likely, and this project needs one")


def _uncertainties(doubts: Mapping[str, float], policy: Policy) -> Iterator[Reason]:
    if any(math.isinf(policy.threshold_for(label)) for label in doubts):
        yield Reason("no_threshold", "No threshold meets the target yet, so the model accepts nothing")
        return
    for label, score in list(doubts.items())[:_REASONS_SHOWN]:
        yield Reason("uncertain", f"{label} scored {score:.2f}, within ±{policy.threshold_for(label):.2f}")


def _best_guess(
    ruled: Mapping[str, Verdict], open_scores: Mapping[str, float], policy: Policy
) -> tuple[str, ...]:
    ranked = sorted(open_scores, key=lambda label: -open_scores[label])
    guess = [label for label, verdict in ruled.items() if verdict == "yes"]
    guess += [label for label in ranked if open_scores[label] > 0]
    if not guess and (policy.single or not policy.allow_empty):
        guess = ([label for label, verdict in ruled.items() if verdict == "unsure"] + ranked)[:1]
    return policy.scheme.current(guess[:1] if policy.single else guess)


def _confidence(open_scores: Mapping[str, float], obstacles: Sequence[Reason], policy: Policy) -> float:
    fixed = policy.label_thresholds
    # A parent stands or falls with a likely child, whatever its own score.
    implied = {
        name for label, score in open_scores.items() if score > 0 for name in policy.scheme.ancestors(label)
    }
    open_scores = {label: score for label, score in open_scores.items() if label not in implied}
    if obstacles or any(abs(open_scores[label]) <= fixed[label] for label in fixed.keys() & open_scores):
        return NEVER
    return min((abs(score) for label, score in open_scores.items() if label not in fixed), default=_CERTAIN)


def _label_score(
    label: str, verdict: Verdict, by_rule: bool, scored: Mapping[str, Score], policy: Policy
) -> LabelScore:
    source: Source = "rule" if by_rule else "model"
    if label not in scored:
        return LabelScore(label, verdict, source)
    threshold = policy.threshold_for(label)
    return LabelScore(label, verdict, source, *scored[label], None if math.isinf(threshold) else threshold)
