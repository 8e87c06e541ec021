"""The two stored forms of a learner: a weight matrix, and support vectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np

from doctriage_models.arrays import Floats, Integers, Sparse, compiled

Kernel = Literal["polynomial", "rbf"]

# Weights that are whole numbers of this step, and below 1, are scored from single bytes.
WEIGHT_STEP = 1 / 128


class Margins(Protocol):
    def margins(self, rows: Sparse) -> Floats:
        """Documents by labels, on an SVM's scale: about 1 for a clear yes and −1 for a clear no."""
        ...


class _Layout(NamedTuple):
    """A weight matrix arranged for speed, which here is a matter of touching little memory.

    Features that weigh on many labels get a row of `dense`, in steps. `entries` holds the other weights
    and all boosts, as label, weight, boost. `directory` gives each feature's dense row, or -1, and its
    first entry.
    """

    directory: Integers
    dense: Integers
    entries: Floats


@dataclass(frozen=True)
class WeightMatrix:
    """margin = w·x / sqrt(1 + boosts·x²) + bias.

    `weights` has a row for each feature, and `boosts` lines up with its values. The divisor brings a
    document back to unit length after a label has stretched the features that mark it.
    """

    weights: Sparse
    boosts: Floats
    bias: Floats

    def margins(self, rows: Sparse) -> Floats:
        return _margins(rows, self._layout, self.bias)

    def shares(self, row: Sparse, label: int) -> Floats:
        """What each of one document's features adds to a label's margin."""
        weights = _column(self.weights, self.weights.values, row, label)
        boosts = _column(self.weights, self.boosts, row, label)
        shares: Floats = weights * row.values / np.sqrt(1 + boosts @ row.values**2)
        return shares

    @cached_property
    def _layout(self) -> _Layout:
        starts, labels, weights = self.weights
        sizes = np.diff(starts)
        crowded = sizes >= max(6, len(self.bias) // 12)
        places, steps = np.where(crowded, crowded.cumsum() - 1, -1).astype(np.int32), weights / WEIGHT_STEP
        moved = crowded.repeat(sizes) & (np.abs(steps) < 128) & (steps == np.rint(steps))
        # Whole vector registers, so that no row ends in a slow loop over its last few labels.
        dense = np.zeros((crowded.sum(), -(-len(self.bias) // 32) * 32), np.int8)
        dense[places.repeat(sizes)[moved], labels[moved]] = steps[moved]
        kept = np.flatnonzero(~moved | (self.boosts != 0))
        entries = np.stack([labels[kept], (weights * ~moved)[kept], self.boosts[kept]], 1, dtype=np.float32)
        index = np.stack([np.append(places, -1), np.searchsorted(kept, starts)], 1, dtype=np.int32)
        return _Layout(index, dense, entries)


@dataclass(frozen=True)
class SupportVectors:
    """margin = Σ coefficient · K(vector, x) + bias, where K is (v·x + 1)² or exp(−|v − x|² / 2).

    `vectors` has a row for each feature, `squares` holds their squared lengths, and `coefficients`
    has a row for each vector.
    """

    kernel: Kernel
    vectors: Sparse
    squares: Floats
    coefficients: Sparse
    bias: Floats

    def margins(self, rows: Sparse) -> Floats:
        margins: Floats = self._similarities(rows) @ self.coefficients.to_scipy(len(self.bias)) + self.bias
        return margins.astype(np.float32)

    def shares(self, row: Sparse, label: int) -> Floats:
        """Each vector's pull beyond its pull on unrelated text, split by the features they share."""
        dots = product(row, self.vectors, len(self.squares), False)[0].astype(np.float64)
        own = row.values @ row.values
        gain = similarity(self.kernel, dots, own, self.squares) - similarity(
            self.kernel, np.zeros_like(dots), own, self.squares
        )
        pull = self.coefficients.to_scipy(len(self.bias))[:, label].toarray().ravel() * gain
        per_dot = np.divide(pull, dots, out=np.zeros_like(dots), where=dots != 0)
        shares: Floats = row.values * (self.vectors.to_scipy(len(self.squares))[row.columns] @ per_dot)
        return shares

    def _similarities(self, rows: Sparse) -> Floats:
        dots = product(rows, self.vectors, len(self.squares), False).astype(np.float64)
        return similarity(self.kernel, dots, squared_lengths(rows)[:, None], self.squares)


Scorer = WeightMatrix | SupportVectors


def similarity(kernel: Kernel, dots: Floats, left: Floats, right: Floats) -> Floats:
    """The kernel, from dot products and the squared lengths of both sides."""
    return (dots + 1) ** 2 if kernel == "polynomial" else np.exp(dots - left / 2 - right / 2)


@compiled
def squared_lengths(rows: Sparse) -> Floats:
    squares = np.zeros(len(rows.starts) - 1, np.float32)
    for row in range(len(squares)):
        squares[row] = np.sum(rows.values[rows.starts[row] : rows.starts[row + 1]] ** 2)
    return squares


@compiled
def product(rows: Sparse, matrix: Sparse, width: int, presence: bool) -> Floats:
    """rows @ matrix, dense. With `presence`, every value in `rows` counts as 1."""
    result = np.zeros((len(rows.starts) - 1, width), np.float32)
    for row in range(len(result)):
        for i in range(rows.starts[row], rows.starts[row + 1]):
            feature, value = rows.columns[i], np.float32(1) if presence else rows.values[i]
            for j in range(np.uint64(matrix.starts[feature]), np.uint64(matrix.starts[feature + 1])):
                result[row, np.uint32(matrix.columns[j])] += value * matrix.values[j]
    return result


@compiled
def _margins(rows: Sparse, layout: _Layout, bias: Floats) -> Floats:
    index, dense, entries = layout
    margins = np.empty((len(rows.starts) - 1, len(bias)), np.float32)
    for row in range(len(margins)):
        own = slice(rows.starts[row], rows.starts[row + 1])
        features, values = rows.columns[own], rows.values[own]
        sums, squares = np.zeros(dense.shape[1], np.float32), np.ones(len(bias), np.float32)
        # Looking everything up first lets the cache misses overlap.
        found = np.empty((len(features), 3), np.int32)
        for i, feature in enumerate(features):
            found[i, 0], found[i, 1], found[i, 2] = (
                index[feature, 0],
                index[feature, 1],
                index[feature + 1, 1],
            )
        for i, value in enumerate(values):
            if found[i, 0] >= 0:
                steps, each = dense[found[i, 0]], value * np.float32(WEIGHT_STEP)
                for label in range(len(steps)):
                    sums[label] += each * np.float32(steps[label])
        for i, value in enumerate(values):
            # Unsigned indexes spare Numba its check for negative ones.
            for j in range(np.uint64(found[i, 1]), np.uint64(found[i, 2])):
                column = np.uint32(entries[j, 0])
                sums[column] += value * entries[j, 1]
                squares[column] += value * value * entries[j, 2]
        for label in range(len(bias)):
            margins[row, label] = sums[label] / np.sqrt(squares[label]) + bias[label]
    return margins


@compiled
def _column(matrix: Sparse, values: Floats, row: Sparse, label: int) -> Floats:
    found = np.zeros(len(row.columns))
    for i, feature in enumerate(row.columns):
        for j in range(matrix.starts[feature], matrix.starts[feature + 1]):
            if matrix.columns[j] == label:
                found[i] = values[j]
    return found
