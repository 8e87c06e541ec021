"""A linear SVM by stochastic gradient descent, reading its documents from a temporary file."""

from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn import config_context
from sklearn.linear_model import SGDClassifier
from sklearn.utils.parallel import Parallel, delayed

from doctriage_models.arrays import Integers, Mask
from doctriage_models.dataset import Dataset
from doctriage_models.learners.one_vs_rest import MAX_WEIGHTS, Line, weight_matrix
from doctriage_models.learners.relevance import BALANCE
from doctriage_models.options import TrainingOptions
from doctriage_models.scorers import WeightMatrix

# One step size for each pass over the documents.
STEPS = (1.0, 0.5, 0.25, 0.1)
CHUNK_VALUES = 1_000_000
# Gradient descent leaves a weight on every feature it meets, so without this a model grows with its data.
WEIGHTS_A_LABEL = 10_000

_VALUE = np.dtype([("column", np.int32), ("value", np.float32)])


def fit(data: Dataset, row_sets: Sequence[Mask], options: TrainingOptions) -> list[WeightMatrix]:
    matrices = []
    with TemporaryFile() as file, config_context(assume_finite=True, skip_parameter_validation=True):
        spool = _Spool(file, data)
        for rows in row_sets:
            matrices.append(_fit_rows(data, spool, np.flatnonzero(rows), options))
            data.progress("fitting", len(matrices), len(row_sets))
    return matrices


def _fit_rows(data: Dataset, spool: "_Spool", rows: Integers, options: TrainingOptions) -> WeightMatrix:
    total, positives = data.weights[rows].sum(), data.weights[rows] @ data.truth[rows]
    present = data.truth[rows].getnnz(axis=0)
    svms = {
        int(label): SGDClassifier(
            # Few documents take few steps, which the penalty must not undo.
            alpha=1 / (options.C * max(10 * total, 1000)),
            learning_rate="constant",
            fit_intercept=False,
            shuffle=False,
            class_weight={0: 1, 1: (max(total - positives[label], 1e-9) / positives[label]) ** BALANCE},
            random_state=options.seed,
        )
        for label in np.flatnonzero((present > 0) & (present < len(rows)))
    }
    random = np.random.default_rng(options.seed)
    with Parallel(n_jobs=-1, prefer="threads") as parallel:
        for step in STEPS if svms else ():
            for chunk in spool.chunks(random.permutation(rows)):
                matrix, truth = spool.read(chunk), data.truth[chunk].tocsc()
                parallel(
                    delayed(_learn)(svm, step, matrix, truth[:, label], data.weights[chunk])
                    for label, svm in svms.items()
                )
    most = min(WEIGHTS_A_LABEL, MAX_WEIGHTS // len(present))
    lines = [
        _line(svms.pop(label)).pruned(most) if label in svms else Line.constant(bool(count))
        for label, count in enumerate(present)
    ]
    return weight_matrix(lines, data.width)


def _learn(svm: Any, step: float, matrix: Any, truth: Any, weights: Any) -> None:
    svm.eta0 = step
    svm.partial_fit(matrix, truth.toarray().ravel().astype(int), classes=[0, 1], sample_weight=weights)


def _line(svm: Any) -> Line:
    return Line.dense(svm.coef_[0, :-1], float(svm.coef_[0, -1] * _Spool.CONSTANT))


class _Spool:
    """Every document's features on disk, to be read in any order.

    Each row ends in a constant for the bias, which scikit-learn would learn 100 times slower by itself.
    """

    CONSTANT = 0.3

    def __init__(self, file: IO[bytes], data: Dataset):
        self._file, self._width = file, data.width + 1
        self._sizes = np.zeros(len(data), np.int64)
        for rows, ((starts, columns, values), _, _) in data.batches():
            entries = np.empty(len(values), _VALUE)
            entries["column"], entries["value"] = columns, values
            file.write(
                np.insert(entries, starts[1:], np.array((data.width, self.CONSTANT), _VALUE)).tobytes()
            )
            self._sizes[rows] = np.diff(starts) + 1
        self._offsets = (self._sizes.cumsum() - self._sizes) * _VALUE.itemsize

    def chunks(self, rows: Integers) -> list[Integers]:
        return np.array_split(rows, min(len(rows), 1 + self._sizes[rows].sum() // CHUNK_VALUES))

    def read(self, rows: Integers) -> Any:
        parts = []
        for row in rows:
            self._file.seek(self._offsets[row])
            parts.append(self._file.read(self._sizes[row] * _VALUE.itemsize))
        entries, starts = np.frombuffer(b"".join(parts), _VALUE), np.append(0, self._sizes[rows].cumsum())
        return csr_matrix(
            (entries["value"].copy(), entries["column"].copy(), starts), (len(rows), self._width)
        )
