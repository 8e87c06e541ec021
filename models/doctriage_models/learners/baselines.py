"""k-NN and decision trees. They are there to be compared with, and have no stored form."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.feature_selection import chi2
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.parallel import Parallel, delayed

from doctriage_models.arrays import Floats, Mask, Sparse
from doctriage_models.dataset import Dataset
from doctriage_models.scorers import Margins, product

NEIGHBOURS = 30
TREE_FEATURES = 300


class Neighbours:
    """The nearest documents by cosine vote, each with its squared similarity."""

    def __init__(self, data: Dataset, rows: Mask):
        self._by_feature = Sparse.of(data.matrix.to_scipy(data.width)[rows].T)
        self._truth = data.truth[rows]

    def margins(self, rows: Sparse) -> Floats:
        votes = np.maximum(product(rows, self._by_feature, self._truth.shape[0], False), 0) ** 2
        if votes.shape[1] > NEIGHBOURS:
            votes[votes < np.partition(votes, -NEIGHBOURS, axis=1)[:, [-NEIGHBOURS]]] = 0
        shares = votes @ self._truth / np.maximum(votes.sum(axis=1, keepdims=True), 1e-9)
        return np.ascontiguousarray(2 * shares - 1, np.float32)


class Trees:
    """A tree for each label, over the features that chi-squared finds most telling for it."""

    def __init__(self, data: Dataset, rows: Mask):
        self._width = data.width
        matrix = data.matrix.to_scipy(data.width)[rows].tocsc()
        magnitudes = abs(matrix)
        self._trees = Parallel(n_jobs=-1, prefer="threads")(
            delayed(_grow)(matrix, magnitudes, label.toarray()[0] > 0, data.options.seed)
            for label in data.truth[rows].T.tocsr()
        )

    def margins(self, rows: Sparse) -> Floats:
        matrix = rows.to_scipy(self._width).tocsc()
        shares = [
            tree.predict_proba(matrix[:, chosen].toarray()) @ tree.classes_ for chosen, tree in self._trees
        ]
        return np.ascontiguousarray(2 * np.transpose(shares) - 1, np.float32)


BASELINES: dict[str, Callable[[Dataset, Mask], Margins]] = {"knn": Neighbours, "tree": Trees}


def fit(name: str, data: Dataset, row_sets: Sequence[Mask]) -> list[Margins]:
    return [BASELINES[name](data, rows) for rows in row_sets]


def _grow(matrix: Any, magnitudes: Any, positive: Mask, seed: int) -> tuple[Any, Any]:
    varied = positive.any() and not positive.all()
    telling = np.nan_to_num(chi2(magnitudes, positive)[0]) if varied else np.zeros(1)
    chosen = np.argsort(-telling, kind="stable")[:TREE_FEATURES]
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=3, random_state=seed)
    return chosen, tree.fit(matrix[:, chosen], positive)
