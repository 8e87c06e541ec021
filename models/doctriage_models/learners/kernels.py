"""Polynomial and RBF kernel SVMs. All labels and folds share one matrix of similarities."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.svm import SVC
from sklearn.utils.parallel import Parallel, delayed

from doctriage_models.arrays import Floats, Mask, Sparse
from doctriage_models.dataset import Dataset
from doctriage_models.learners.relevance import BALANCE
from doctriage_models.options import TrainingOptions
from doctriage_models.scorers import Kernel, SupportVectors, product, similarity, squared_lengths

_BLOCK = 256


def fit(
    kernel: Kernel, data: Dataset, row_sets: Sequence[Mask], options: TrainingOptions
) -> list[SupportVectors]:
    machines = []
    matrix = data.matrix.to_scipy(data.width)
    for machine in fit_matrix(kernel, matrix, data.truth, data.weights, row_sets, options.C):
        machines.append(machine)
        data.progress("fitting", len(machines), len(row_sets))
    return machines


def fit_matrix(
    kernel: Kernel, matrix: Any, truth: Any, weights: Floats, row_sets: Sequence[Mask], penalty: float
) -> Iterator[SupportVectors]:
    """From SciPy matrices of features and of labels."""
    squares = squared_lengths(Sparse.of(matrix))
    gram = _gram(kernel, matrix, squares)
    for chosen in row_sets:
        rows = np.flatnonzero(chosen)
        own, labels = gram if chosen.all() else gram[np.ix_(rows, rows)], truth[rows].T.tocsr()
        with config_context(assume_finite=True):
            fits = Parallel(n_jobs=-1, prefer="threads")(
                delayed(_fit_label)(own, label.toarray()[0] > 0, weights[rows], penalty) for label in labels
            )
        del own
        columns, biases = zip(*fits, strict=True)
        coefficients = sparse.vstack(columns).T.tocsr()
        used = coefficients.getnnz(axis=1) > 0
        vectors = Sparse.of(matrix[rows[used]].T)
        yield SupportVectors(
            kernel, vectors, squares[rows[used]], Sparse.of(coefficients[used]), np.array(biases, np.float32)
        )


def _gram(kernel: Kernel, matrix: Any, squares: Floats) -> Floats:
    gram, by_feature = np.empty((len(squares), len(squares))), Sparse.of(matrix.T)

    def fill(block: slice) -> None:
        dots = product(Sparse.of(matrix[block]), by_feature, len(squares), False)
        gram[block] = similarity(kernel, dots, squares[block, None], squares)

    blocks = (slice(start, start + _BLOCK) for start in range(0, len(squares), _BLOCK))
    Parallel(n_jobs=-1, require="sharedmem")(map(delayed(fill), blocks))
    return gram


def _fit_label(gram: Floats, positive: Mask, weights: Floats, penalty: float) -> tuple[Any, float]:
    coefficients = np.zeros(len(positive))
    if positive.all() or not positive.any():
        return sparse.csr_matrix(coefficients[None]), 1.0 if positive.any() else -1.0
    balance = (weights[~positive].sum() / weights[positive].sum()) ** BALANCE
    svm = SVC(kernel="precomputed", C=penalty).fit(gram, positive, weights * np.where(positive, balance, 1))
    coefficients[svm.support_] = svm.dual_coef_[0]
    return sparse.csr_matrix(coefficients[None]), svm.intercept_[0]
