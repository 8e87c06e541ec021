"""The default learner: a linear SVM for each label."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC

from doctriage_models.arrays import Floats, Integers, Mask, Sparse, compiled
from doctriage_models.learners.one_vs_rest import Line, Problem
from doctriage_models.learners.relevance import fit_line, fit_lines, stretched

MIN_NEGATIVES = 500
# Sentence vectors bring more negatives near the boundary than words do.
MIN_NEGATIVES_WITH_ENCODER = 1_500
NEGATIVES_PER_POSITIVE = 2
# A violator is a negative that was left out and lies over halfway through the margin. A few do no harm.
VIOLATION, VIOLATORS_PER_POSITIVE = -0.5, 0.1
MAX_ROUNDS = 6
# Up to this many rounds' worth of negatives, one fit on all of them is quicker.
WORTH_MINING = 5
TOLERANCE = 0.1


def solve(matrix: Any, positive: Mask, importance: Floats, problem: Problem) -> tuple[Floats, float]:
    svm = LinearSVC(C=problem.C, dual=True, tol=TOLERANCE, max_iter=200, random_state=problem.seed)
    svm.fit(matrix, positive, importance)
    return svm.coef_[0], svm.intercept_[0]


def fit_label(problem: Problem, positive: Mask) -> list[Line]:
    """Hard negative mining. Only the negatives inside its margin shape an SVM, so the rest are left out.

    Each set of rows mines its own, or a fold would be told where the documents that test it lie.
    """
    least = MIN_NEGATIVES_WITH_ENCODER if problem.width > problem.text_width else MIN_NEGATIVES
    room = least + NEGATIVES_PER_POSITIVE * int(positive.sum())
    if np.count_nonzero(problem.row_sets[0] & ~positive) <= WORTH_MINING * room:
        return fit_lines(solve, problem, positive)
    lines = [_centroid(problem, positive, number) for number in range(len(problem.row_sets))]
    working = {
        number: positive | _hardest(nearness, problem.row_sets[number] & ~positive, room // 2)
        for number, nearness in enumerate(_margins(problem, lines))
    }
    for round_ in range(MAX_ROUNDS):
        for number, rows in working.items():
            lines[number] = fit_line(solve, problem, positive, number, rows)
        unfinished = _margins(problem, [lines[number] for number in working])
        for number, margins in zip(list(working), unfinished, strict=True):
            among = problem.row_sets[number]
            inside = among & ~working[number] & (margins > -1)
            violators = np.count_nonzero(inside & (margins > VIOLATION))
            if not inside.any() or (round_ and violators <= VIOLATORS_PER_POSITIVE * positive[among].sum()):
                del working[number]
            else:
                working[number] |= _hardest(margins, inside, room)
        if not working:
            break
    return lines


def _hardest(nearness: Floats, among: Mask, count: int) -> Mask:
    negatives = np.flatnonzero(among)
    chosen = np.zeros(len(nearness), bool)
    chosen[negatives[np.argpartition(-nearness[negatives], min(count, len(negatives) - 1))[:count]]] = True
    return chosen


def _centroid(problem: Problem, positive: Mask, row_set: int) -> Line:
    rows = np.flatnonzero(positive & problem.row_sets[row_set])
    part, features, stretch = stretched(problem, rows, positive, row_set)
    return Line(features, np.bincount(part.columns, part.values) * stretch, stretch**2 - 1, 0.0)


def _margins(problem: Problem, lines: Sequence[Line]) -> Floats:
    """Lines by documents, in one pass over the matrix."""
    used = np.zeros(problem.width, bool)
    for line in lines:
        used[line.features] = True
    # Row 0 stands for all the features that no line has.
    places = (used.cumsum() * used).astype(np.uint32)
    table = np.zeros((np.count_nonzero(used) + 1, len(lines), 2), np.float32)
    for number, line in enumerate(lines):
        table[places[line.features], number] = np.column_stack([line.weights, line.boosts])
    return _apply(problem.matrix, places, table) + np.array([[line.bias] for line in lines], np.float32)


@compiled
def _apply(matrix: Sparse, places: Integers, table: Floats) -> Floats:
    margins = np.empty((table.shape[1], len(matrix.starts) - 1), np.float32)
    found, values = np.empty(len(places), np.uint32), np.empty(len(places), np.float32)
    for row in range(margins.shape[1]):
        # The features that count are gathered once for all lines, with no branch to mispredict.
        count = np.uint64(0)
        for i in range(np.uint64(matrix.starts[row]), np.uint64(matrix.starts[row + 1])):
            found[count], values[count] = places[np.uint32(matrix.columns[i])], matrix.values[i]
            count += np.uint64(found[count] > 0)
        for line in range(len(margins)):
            total, square = np.float32(0), np.float32(0)
            for i in range(count):
                total += table[found[i], line, 0] * values[i]
                square += table[found[i], line, 1] * values[i] * values[i]
            margins[line, row] = total / np.sqrt(1 + square)
    return margins
