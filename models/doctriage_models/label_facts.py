"""What calibration knows of each label: how common it is, its companions, and its name."""

from typing import Any

import numpy as np
from scipy import sparse

from doctriage_models.arrays import Floats, Mask, Sparse
from doctriage_models.calibration import LabelFacts
from doctriage_models.dataset import Dataset
from doctriage_models.examples import Example
from doctriage_models.features import bags_of
from doctriage_models.scorers import product
from doctriage_models.tokens import PREFIXES, WORDS, ZONE_BITS

# A rare label's name is taken to be as telling as the average name, with the weight of this many documents.
_SMOOTHING = 2.0


def name_matrix(data: Dataset) -> Sparse:
    """Features by labels. A document that has all of a label's features sums to 1."""
    bags = bags_of([Example("", label, frozenset()) for label in data.labels], data.options)
    chosen = bags.keys & ZONE_BITS == (PREFIXES if data.options.zones["prefixes"] else WORDS)
    labels = np.repeat(np.arange(len(data.labels)), np.diff(bags.starts))[chosen]
    shares, features = 1 / np.bincount(labels)[labels], data.vocabulary.columns(bags.keys[chosen])
    seen = features >= 0
    shape = (data.width, len(data.labels))
    return Sparse.of(sparse.coo_matrix((shares[seen], (features[seen], labels[seen])), shape))


def mentions(data: Dataset, names: Sparse) -> Any:
    """Documents by labels: 1 where the label's name occurs."""
    found = (product(part.rows, names, len(data.labels), True) > 0.999 for _, part in data.batches())
    return sparse.vstack([sparse.csr_matrix(each, dtype=np.float32) for each in found], "csr")


def label_facts(data: Dataset, named: Any, rows: Mask) -> LabelFacts:
    truth, named = data.truth[rows], named[rows]
    counts, occurs, both = _totals(truth), _totals(named), _totals(truth.multiply(named))
    together = truth.T @ truth - sparse.diags(counts)
    together.eliminate_zeros()
    # From all documents: within one fold, a label is rarer exactly when it is being tested.
    frequency = np.log(_totals(data.truth))
    return LabelFacts(
        counts=counts,
        together=Sparse.of(together),
        companions=_totals(together) / (counts + 1),
        frequency=(frequency - frequency.mean()) / 2,
        name_precision=_smoothed(both, occurs),
        name_recall=_smoothed(both, counts),
    )


def _totals(matrix: Any) -> Floats:
    return np.asarray(matrix.sum(axis=0), np.float32).ravel()


def _smoothed(hits: Floats, tries: Floats) -> Floats:
    usual = float(np.mean(hits[tries > 0] / tries[tries > 0])) if tries.any() else 0.0
    return ((hits + _SMOOTHING * usual) / (tries + _SMOOTHING)).astype(np.float32)
