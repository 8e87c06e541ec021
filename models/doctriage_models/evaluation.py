"""Precision, recall, F1 and break-even, for each label and averaged."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from doctriage_models.arrays import Floats, Mask
from doctriage_models.errors import ModelError
from doctriage_models.scores import Scores, label_matrix

MAX_CONFUSIONS = 20


@dataclass(frozen=True)
class Figures:
    precision: float
    recall: float
    f1: float
    break_even: float


@dataclass(frozen=True)
class LabelFigures:
    label: str
    support: int
    precision: float
    recall: float
    f1: float
    break_even: float


@dataclass(frozen=True)
class Confusion:
    """A label missed and one given in its place. None stands for no label."""

    truth: str | None
    guess: str | None
    count: int


@dataclass(frozen=True)
class Evaluation:
    """`accuracy` is the share of label sets exactly right. `labels` runs from the commonest down."""

    documents: int
    accuracy: float
    micro: Figures
    macro: Figures
    labels: tuple[LabelFigures, ...]
    confusions: tuple[Confusion, ...]


def evaluate(
    scores: Scores, truth: Sequence[Collection[str]], guesses: Sequence[Collection[str]] | None = None
) -> Evaluation:
    """Figures over the labels that are true of, or guessed for, some document.

    Break-even comes from the model's scores alone, so `guesses` does not move it.
    """
    if not len(truth):
        raise ModelError("There are no documents to evaluate. Give at least one labelled document.")
    if guesses is None:
        guesses = [[scores.labels[column] for column in np.flatnonzero(row)] for row in scores.best_guess()]
    labels = sorted(set().union(*truth, *guesses))
    true, guessed = label_matrix(truth, labels), label_matrix(guesses, labels)
    columns = {label: column for column, label in enumerate(scores.labels)}
    even = [
        _hits_at_break_even(scores.scores[:, columns[label]], true[:, i]) if label in columns else 0.0
        for i, label in enumerate(labels)
    ]
    support = true.sum(axis=0)
    counts = np.array([(true & guessed).sum(axis=0), guessed.sum(axis=0), support, even], np.float64)
    each = _figures(counts)
    macro = each.sum(axis=1) / max(1, len(labels))
    macro[3] = each[3].sum() / max(1, np.count_nonzero(support))
    return Evaluation(
        documents=len(truth),
        accuracy=float((true == guessed).all(axis=1).mean()),
        micro=Figures(*_figures(counts.sum(axis=1)).tolist()),
        macro=Figures(*macro.tolist()),
        labels=tuple(
            LabelFigures(labels[i], int(support[i]), *each[:, i].tolist())
            for i in np.argsort(-support, kind="stable")
        ),
        confusions=_confusions(truth, guesses),
    )


def _figures(counts: Floats) -> Floats:
    hits, guessed, support, even = counts
    parts = np.array([hits, hits, 2 * hits, even])
    figures: Floats = parts / np.maximum([guessed, support, guessed + support, support], 1)
    return figures


def _hits_at_break_even(scores: Floats, true: Mask) -> float:
    """Precision equals recall where the ranking is cut at the support. Ties share the last places."""
    support = int(true.sum())
    if not support:
        return 0.0
    cut = np.partition(scores, -support)[-support]
    above = scores > cut
    return float(true[above].sum() + (support - above.sum()) * true[scores == cut].mean())


def _confusions(
    truth: Sequence[Collection[str]], guesses: Sequence[Collection[str]]
) -> tuple[Confusion, ...]:
    pairs: Counter[tuple[str | None, str | None]] = Counter()
    for true, guess in zip(truth, guesses, strict=True):
        missed, added = sorted(set(true) - set(guess)), sorted(set(guess) - set(true))
        if missed or added:
            pairs.update(product(missed or (None,), added or (None,)))
    return tuple(Confusion(*pair, count) for pair, count in pairs.most_common(MAX_CONFUSIONS))
