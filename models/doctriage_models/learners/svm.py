"""The default learner: a linear SVM for each label."""

from typing import Any

import numpy as np
from sklearn.svm import LinearSVC

from doctriage_models.arrays import Floats, Mask, Sparse, compiled
from doctriage_models.learners.one_vs_rest import Line, Problem
from doctriage_models.learners.relevance import fit_line, fit_lines, stretched

MIN_NEGATIVES = 500
# Sentence vectors bring more negatives near the boundary than words do.
MIN_NEGATIVES_WITH_ENCODER = 1_500
NEGATIVES_PER_POSITIVE = 2
TOLERANCE = 0.1


def solve(matrix: Any, positive: Mask, importance: Floats, problem: Problem) -> tuple[Floats, float]:
    svm = LinearSVC(C=problem.C, dual=True, tol=TOLERANCE, max_iter=200, random_state=problem.seed)
    svm.fit(matrix, positive, importance)
    return svm.coef_[0], svm.intercept_[0]


def fit_label(problem: Problem, positive: Mask) -> list[Line]:
    """Only the negatives nearest the boundary shape an SVM, so the rest are left out."""
    everything = problem.row_sets[0]
    least = MIN_NEGATIVES_WITH_ENCODER if problem.width > problem.text_width else MIN_NEGATIVES
    room = least + NEGATIVES_PER_POSITIVE * int(positive.sum())
    if np.count_nonzero(everything & ~positive) <= 2.5 * room:
        return fit_lines(solve, problem, positive)
    working = positive | _hardest(
        _margins(problem, _centroid(problem, positive)), everything & ~positive, room
    )
    draft = fit_line(solve, problem, positive, 0, working)
    # The draft's negatives stay: they look easy only because it learnt from them.
    working |= _hardest(_margins(problem, draft), everything & ~working, room)
    return fit_lines(solve, problem, positive, working)


def _hardest(nearness: Floats, among: Mask, count: int) -> Mask:
    negatives = np.flatnonzero(among)
    chosen = np.zeros(len(nearness), bool)
    chosen[negatives[np.argpartition(nearness[negatives], -count)[-count:]]] = True
    return chosen


def _centroid(problem: Problem, positive: Mask) -> Line:
    part, features, stretch = stretched(problem, np.flatnonzero(positive & problem.row_sets[0]), positive, 0)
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
