"""Logistic regression."""

from typing import Any

from sklearn.linear_model import LogisticRegression

from doctriage_models.arrays import Floats, Mask
from doctriage_models.learners.one_vs_rest import Problem

# These put C and the margins on the scale of an SVM's.
_C_SCALE = 20
_ODDS_PER_MARGIN = 5


def solve(matrix: Any, positive: Mask, importance: Floats, problem: Problem) -> tuple[Floats, float]:
    regression = LogisticRegression(
        C=_C_SCALE * problem.C, solver="liblinear", dual=True, tol=0.5, random_state=problem.seed
    ).fit(matrix, positive, importance)
    return regression.coef_[0] / _ODDS_PER_MARGIN, regression.intercept_[0] / _ODDS_PER_MARGIN
