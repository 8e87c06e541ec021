"""The mean of the SVM's, logistic regression's and Naive Bayes's margins."""

from typing import Any

import numpy as np

from doctriage_models.arrays import Floats, Mask
from doctriage_models.learners import logistic, naive_bayes, svm
from doctriage_models.learners.one_vs_rest import Problem


def solve(matrix: Any, positive: Mask, importance: Floats, problem: Problem) -> tuple[Floats, float]:
    fits = [
        each(matrix, positive, importance, problem) for each in (svm.solve, logistic.solve, naive_bayes.solve)
    ]
    weights, biases = zip(*fits, strict=True)
    return np.mean(weights, axis=0), float(np.mean(biases))
