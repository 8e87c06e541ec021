"""Rocchio: what a label's centroid has more of than the other documents'."""

from typing import Any

import numpy as np

from doctriage_models.arrays import Floats, Mask
from doctriage_models.learners.one_vs_rest import Problem


def solve(matrix: Any, positive: Mask, importance: Floats, problem: Problem) -> tuple[Floats, float]:
    no, yes = centroids(matrix, positive, importance)
    return as_margin(np.maximum(yes - no, 0), no, yes)


def centroids(matrix: Any, positive: Mask, importance: Floats) -> Floats:
    """The mean of the negative rows, then of the positive ones."""
    sides = np.array([~positive, positive]) * importance
    means: Floats = sides / sides.sum(axis=1, keepdims=True) @ matrix
    return means


def as_margin(weights: Floats, no: Floats, yes: Floats) -> tuple[Floats, float]:
    """Scale a direction so that the two centroids fall at −1 and 1."""
    half = max(float(weights @ (yes - no)) / 2, 1e-3)
    return weights / half, float(-weights @ (yes + no) / 2 / half)
