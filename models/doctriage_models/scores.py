"""A model's scores for some documents, and the record of how they fared."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from doctriage_models.arrays import Floats, Integers, Mask
from doctriage_models.options import Mode


@dataclass(frozen=True, eq=False)
class Record:
    """How best guesses fared. The model settles a document when its confidence is above t."""

    confidence: Floats
    tp: Integers
    fp: Integers
    fn: Integers
    weight: Floats

    def __len__(self) -> int:
        return len(self.confidence)

    @property
    def right(self) -> Mask:
        right: Mask = (self.fp == 0) & (self.fn == 0)
        return right

    def take(self, indexes: ArrayLike) -> Self:
        """The rows at some indexes, or under a mask."""
        chosen = np.asarray(indexes)
        chosen = chosen if chosen.dtype == bool else chosen.astype(np.int64)
        return type(self)(*(getattr(self, column.name)[chosen] for column in fields(self)))


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each document and a column for each label. `scores` are signed log-odds.

    `known` counts a document's distinct words that the model knows. At 0 the model does not label it.
    """

    labels: tuple[str, ...]
    mode: Mode
    margins: Floats
    scores: Floats
    known: Integers
    words: Integers

    def __len__(self) -> int:
        return len(self.known)

    def best_guess(self, calibrated: bool = True, allow_empty: bool = False) -> Mask:
        """The labels at t = 0, with the top one where a label is needed."""
        values = self.scores if calibrated else self.margins
        guess = values > 0 if self.mode == "multi" else np.zeros(values.shape, bool)
        if self.mode == "single" or not allow_empty:
            guess[np.arange(len(values)), values.argmax(axis=1)] = True
        guess[self.known == 0] = False
        return guess

    def record(
        self,
        truth: Sequence[Collection[str]],
        weights: ArrayLike | None = None,
        *,
        calibrated: bool = True,
        allow_empty: bool = False,
    ) -> Record:
        """True labels that the model lacks count as misses."""
        guess = self.best_guess(calibrated, allow_empty)
        tp = (guess & label_matrix(truth, self.labels)).sum(axis=1)
        return Record(
            confidence=self._confidence(calibrated, allow_empty),
            tp=tp,
            fp=guess.sum(axis=1) - tp,
            fn=np.array([len(set(labels)) for labels in truth], np.int64) - tp,
            weight=np.ones(len(self)) if weights is None else np.asarray(weights, np.float64),
        )

    def _confidence(self, calibrated: bool, allow_empty: bool) -> Floats:
        values = self.scores if calibrated else self.margins
        positives = (values > 0).sum(axis=1)
        answers = positives == 1 if self.mode == "single" else (positives > 0) | allow_empty
        return np.where(answers & (self.known > 0), np.abs(values).min(axis=1), -np.inf).astype(np.float64)


def label_matrix(label_sets: Sequence[Collection[str]], labels: Sequence[str]) -> Mask:
    columns = {label: column for column, label in enumerate(labels)}
    matrix = np.zeros((len(label_sets), len(labels)), bool)
    for row, names in enumerate(label_sets):
        for name in names:
            if name in columns:
                matrix[row, columns[name]] = True
    return matrix
