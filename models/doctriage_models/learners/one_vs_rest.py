"""Runs a linear learner once for each label, on all cores, and gathers sparse weight matrices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from joblib import Parallel, cpu_count, delayed
from scipy import sparse
from threadpoolctl import threadpool_limits

from doctriage_models.arrays import Floats, Integers, Mask, Sparse
from doctriage_models.dataset import Dataset
from doctriage_models.options import TrainingOptions
from doctriage_models.scorers import WEIGHT_STEP, WeightMatrix

# Starting worker processes takes about as long as this many feature values times labels.
PARALLEL_WORK = 100_000_000
# The share of a label's squared weight that may be dropped to keep the matrix sparse.
PRUNED_SHARE = 0.002
# Shared out among the labels, so it binds only where there are hundreds.
MAX_WEIGHTS = 8_000_000


@dataclass(frozen=True)
class Problem:
    """What every label's fit shares. Columns from `text_width` on are the encoder's."""

    matrix: Sparse
    width: int
    text_width: int
    labels: int
    weights: Floats
    row_sets: Sequence[Mask]
    frequencies: Sequence[Integers]
    C: float
    seed: int


class Line(NamedTuple):
    """One label's column of a weight matrix."""

    features: Integers
    weights: Floats
    boosts: Floats
    bias: float

    @classmethod
    def constant(cls, positive: bool) -> "Line":
        """For a label that all of the documents have, or none."""
        return cls(np.empty(0, np.int32), np.empty(0), np.empty(0), 1.0 if positive else -1.0)

    @classmethod
    def dense(cls, weights: Floats, bias: float) -> "Line":
        return cls(np.arange(len(weights)), weights, np.zeros(len(weights)), bias)

    def pruned(self, most: int) -> "Line":
        squares = np.sort(self.weights**2)
        dropped = int(np.searchsorted(squares.cumsum(), PRUNED_SHARE * squares.sum()))
        dropped = max(dropped, len(squares) - most)
        floor = squares[dropped] if len(squares) else 0
        # Rounding is lost among weights of the usual size, but would erase those of a very small C.
        usual = len(squares) and squares[-1] > (32 * WEIGHT_STEP) ** 2
        rounded = np.rint(self.weights / WEIGHT_STEP) * WEIGHT_STEP if usual else self.weights
        kept = ((self.weights**2 >= floor) & (rounded != 0)) | (self.boosts > 0)
        weights, boosts = rounded[kept].astype(np.float16), self.boosts[kept].astype(np.float16)
        return Line(self.features[kept].astype(np.int32), weights, boosts, self.bias)


FitLabel = Callable[[Problem, Mask], list[Line]]
"""Given which documents have the label, a line for each set of rows."""


def one_vs_rest(
    fit_label: FitLabel, data: Dataset, row_sets: Sequence[Mask], options: TrainingOptions
) -> list[WeightMatrix]:
    matrix = data.matrix
    sizes = np.diff(matrix.starts)
    frequencies = [np.bincount(matrix.columns[rows.repeat(sizes)], minlength=data.width) for rows in row_sets]
    text_width = len(data.vocabulary.keys)
    problem = Problem(
        matrix,
        data.width,
        text_width,
        len(data.labels),
        data.weights,
        row_sets,
        frequencies,
        options.C,
        options.seed,
    )
    positives = data.truth.T.tolil().rows
    # Processes, since liblinear's threads would share one random generator and no run would repeat.
    workers = cpu_count() if len(matrix.values) * len(positives) > PARALLEL_WORK else 1
    chunks = np.array_split(np.arange(len(positives)), min(len(positives), 16 * workers))
    jobs = (delayed(_fit_labels)(fit_label, problem, positives[chunk].tolist()) for chunk in chunks)
    lines: list[list[Line]] = []
    for part in Parallel(workers, return_as="generator", mmap_mode="c", max_nbytes="100K", batch_size=1)(
        jobs
    ):
        lines += part
        data.progress("fitting", len(lines), len(positives))
    return [weight_matrix(each, data.width) for each in zip(*lines, strict=True)]


def weight_matrix(lines: Sequence[Line], width: int) -> WeightMatrix:
    features, weights, boosts, bias = zip(*lines, strict=True)
    starts = np.cumsum([0, *map(len, features)])
    places = sparse.csc_matrix(
        (np.arange(starts[-1]), np.concatenate(features), starts), (width, len(lines))
    ).tocsr()
    values, stretch = (np.concatenate(part)[places.data].astype(np.float32) for part in (weights, boosts))
    by_feature = Sparse(places.indptr.astype(np.int64), places.indices.astype(np.int32), values)
    return WeightMatrix(by_feature, stretch, np.array(bias, np.float32))


def _fit_labels(fit_label: FitLabel, problem: Problem, labels: list[list[int]]) -> list[list[Line]]:
    lines = []
    with threadpool_limits(1):
        for rows in labels:
            positive = np.zeros(len(problem.weights), bool)
            positive[rows] = True
            lines.append(
                [line.pruned(MAX_WEIGHTS // problem.labels) for line in fit_label(problem, positive)]
            )
    return lines
