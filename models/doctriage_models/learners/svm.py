"""The default learner: a linear SVM for each label, on features stretched by their relevance to it."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from doctriage_models.arrays import Floats, Integers, Mask, Sparse, compiled
from doctriage_models.dataset import Dataset
from doctriage_models.learners.one_vs_rest import Line, Problem, one_vs_rest
from doctriage_models.scorers import WeightMatrix

BALANCE = 0.3
MIN_RELEVANCE = 0.05
MIN_NEGATIVES = 1000
NEGATIVES_PER_POSITIVE = 4
TOLERANCE = 0.1


def fit(data: Dataset, row_sets: Sequence[Mask]) -> list[WeightMatrix]:
    return one_vs_rest(fit_label, data, row_sets)


def fit_label(problem: Problem, positive: Mask) -> list[Line]:
    """Only the negatives nearest the boundary shape an SVM, so the rest are left out."""
    solver = LinearSVC(C=problem.C, dual=True, tol=TOLERANCE, max_iter=200, random_state=problem.seed)
    everything = problem.row_sets[0]
    negatives = np.flatnonzero(everything & ~positive)
    room = MIN_NEGATIVES + NEGATIVES_PER_POSITIVE * int(positive.sum())
    working = everything
    if len(negatives) > 1.5 * room:
        nearness = _margins(problem, _centroid(problem, positive))
        working = positive | _hardest(nearness, negatives, room // 2)
        nearness = _margins(problem, fit_line(solver, problem, positive, 0, working))
        working = positive | _hardest(nearness, negatives, room)
    return [fit_line(solver, problem, positive, number, working) for number in range(len(problem.row_sets))]


def fit_line(solver: Any, problem: Problem, positive: Mask, row_set: int, working: Mask) -> Line:
    """Fit one of liblinear's solvers on those rows of a set that are in `working`."""
    among = problem.row_sets[row_set]
    rows = np.flatnonzero(among & working)
    if positive[rows].all() or not positive[rows].any():
        return Line.constant(bool(positive[rows].any()))
    part, features, stretch = _stretched(
        problem.matrix, rows, positive, problem.frequencies[row_set], problem.text_width, MIN_RELEVANCE
    )
    balance = (problem.weights[among & ~positive].sum() / problem.weights[among & positive].sum()) ** BALANCE
    weights = problem.weights[rows] * np.where(positive[rows], balance, 1)
    matrix = csr_matrix((part.values, part.columns, part.starts), (len(rows), max(1, len(features))))
    with warnings.catch_warnings(), config_context(assume_finite=True, skip_parameter_validation=True):
        # A fit stopped at its last iteration is still a good one, and the user could do nothing about it.
        warnings.simplefilter("ignore", ConvergenceWarning)
        solver.fit(matrix, positive[rows], weights)
    return Line(
        features, solver.coef_[0, : len(features)] * stretch, stretch**2 - 1, float(solver.intercept_[0])
    )


def _hardest(nearness: Floats, negatives: Integers, count: int) -> Mask:
    chosen = np.zeros(len(nearness), bool)
    chosen[negatives[np.argpartition(nearness[negatives], -count)[-count:]]] = True
    return chosen


def _centroid(problem: Problem, positive: Mask) -> Line:
    part, features, stretch = _stretched(
        problem.matrix,
        np.flatnonzero(positive & problem.row_sets[0]),
        positive,
        problem.frequencies[0],
        problem.text_width,
        MIN_RELEVANCE,
    )
    return Line(features, np.bincount(part.columns, part.values) * stretch, stretch**2 - 1, 0.0)


def _margins(problem: Problem, line: Line) -> Floats:
    table = np.zeros((problem.width, 2), np.float32)
    table[line.features, 0], table[line.features, 1] = line.weights, line.boosts
    return _apply(problem.matrix, table) + line.bias


@compiled
def _apply(matrix: Sparse, table: Floats) -> Floats:
    margins = np.empty(len(matrix.starts) - 1, np.float32)
    for row in range(len(margins)):
        total, square = np.float32(0), np.float32(1)
        for i in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
            feature, value = np.uint32(matrix.columns[i]), matrix.values[i]
            total += table[feature, 0] * value
            square += table[feature, 1] * value * value
        margins[row] = total / np.sqrt(square)
    return margins


@compiled
def _stretched(
    matrix: Sparse, rows: Integers, positive: Mask, frequencies: Integers, text_width: int, least: float
) -> tuple[Sparse, Integers, Floats]:
    """Some rows, over just the features they have, each stretched by log2(2 + positives / negatives)."""
    starts = np.zeros(len(rows) + 1, np.int32)
    starts[1:] = (matrix.starts[rows + 1] - matrix.starts[rows]).cumsum()
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float64)
    places = np.full(len(frequencies), -1, np.int32)
    room = min(len(columns), len(places)) + 1
    features, positives = np.empty(room, np.int32), np.zeros(room, np.int32)
    count, used = 0, np.uint64(0)
    for row in rows:
        for i in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
            feature = np.uint32(matrix.columns[i])
            if places[feature] < 0:
                places[feature], features[count] = count, feature
                count += 1
            columns[used], values[used] = places[feature], matrix.values[i]
            positives[np.uint32(columns[used])] += positive[row]
            used += np.uint64(1)
    stretch = np.ones(count)
    for place in range(count):
        if positives[place] and features[place] < text_width:
            relevance = positives[place] / max(1, frequencies[features[place]] - positives[place])
            if relevance >= least:
                stretch[place] = np.log2(2 + relevance)
    for row in range(len(rows)):
        square = 1.0
        for i in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            square -= values[i] ** 2
            values[i] *= stretch[np.uint32(columns[i])]
            square += values[i] ** 2
        values[starts[row] : starts[row + 1]] *= 1 / np.sqrt(square)
    return Sparse(starts, columns, values), features[:count], stretch
