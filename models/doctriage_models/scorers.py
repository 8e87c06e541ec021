"""The two stored forms of a learner: a weight matrix, and support vectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np

from doctriage_models.arrays import Floats, Integers, Sparse, compiled

Kernel = Literal["polynomial", "rbf"]

# Weights that are whole numbers of this step, and below 1, are scored from single bytes.
WEIGHT_STEP = 1 / 128
# One cache line of them.
_BOOSTED_LABELS = 16


class Margins(Protocol):
    def margins(self, rows: Sparse) -> Floats:
        """Documents by labels, on an SVM's scale: about 1 for a clear yes and −1 for a clear no."""
        ...


class _Layout(NamedTuple):
    """A weight matrix arranged for speed, which here is a matter of touching little memory.

    Features that weigh on many labels get a row of `steps`, for their weights, and one of `boosts`, for the
    few labels in `boosted`, which have most of them. `entries` holds all else, as label, weight, boost.
    `directory` gives each feature's row, or -1, and its first entry.
    """

    directory: Integers
    steps: Integers
    boosts: Floats
    boosted: Integers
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
        sizes, width = np.diff(starts), len(self.bias)
        crowded = sizes >= max(6, width // 12)
        places = np.where(crowded, crowded.cumsum() - 1, -1)
        rows, units = places.repeat(sizes), weights / WEIGHT_STEP

        in_steps = (rows >= 0) & (np.abs(units) < 128) & (units == np.rint(units))
        # Whole vector registers, so that no row ends in a slow loop over its last few labels.
        steps = np.zeros((crowded.sum(), -(-width // 32) * 32), np.int8)
        steps[rows[in_steps], labels[in_steps]] = units[in_steps]

        wanted = (rows >= 0) & (self.boosts != 0)
        boosted = np.sort(np.bincount(labels[wanted], minlength=width).argsort()[-_BOOSTED_LABELS:])
        in_boosts = wanted & np.isin(labels, boosted)
        boosts = np.zeros((crowded.sum(), _BOOSTED_LABELS), np.float32)
        boosts[rows[in_boosts], boosted.searchsorted(labels[in_boosts])] = self.boosts[in_boosts]

        entries = np.stack([labels, weights * ~in_steps, self.boosts * ~in_boosts], 1, dtype=np.float32)
        kept = np.flatnonzero((entries[:, 1] != 0) | (entries[:, 2] != 0))
        directory = np.stack([np.append(places, -1), kept.searchsorted(starts)], 1, dtype=np.int32)
        return _Layout(directory, steps, boosts, boosted, entries[kept])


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
    directory, steps, boosts, boosted, entries = layout
    margins = np.empty((len(rows.starts) - 1, len(bias)), np.float32)
    for row in range(len(margins)):
        own = slice(rows.starts[row], rows.starts[row + 1])
        features, values = rows.columns[own], rows.values[own]
        # Looking everything up first lets the cache misses overlap.
        found = np.empty((len(features), 3), np.int32)
        for i, feature in enumerate(features):
            found[i, 0], found[i, 1] = directory[feature, 0], directory[feature, 1]
            found[i, 2] = directory[feature + 1, 1]
        sums = _sum_of_rows(steps, found[:, 0], values * np.float32(WEIGHT_STEP))
        squares, most = np.ones(len(bias), np.float32), _sum_of_rows(boosts, found[:, 0], values * values)
        for i, label in enumerate(boosted):
            squares[label] += most[i]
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
def _sum_of_rows(dense: Integers | Floats, places: Integers, values: Floats) -> Floats:
    """The rows at the places that are not -1, each times its value. Four at a time saves stores."""
    rows, scales = np.zeros(len(places) + 3, np.uint32), np.zeros(len(places) + 3, np.float32)
    count = 0
    for i, place in enumerate(places):
        if place >= 0:
            rows[count], scales[count] = place, values[i]
            count += 1
    sums = np.zeros(dense.shape[1], np.float32)
    for i in range(0, count, 4):
        a, b, c, d = dense[rows[i]], dense[rows[i + 1]], dense[rows[i + 2]], dense[rows[i + 3]]
        w, x, y, z = scales[i], scales[i + 1], scales[i + 2], scales[i + 3]
        for label in range(len(sums)):
            sums[label] += (w * a[label] + x * b[label]) + (y * c[label] + z * d[label])
    return sums


@compiled
def _column(matrix: Sparse, values: Floats, row: Sparse, label: int) -> Floats:
    found = np.zeros(len(row.columns))
    for i, feature in enumerate(row.columns):
        for j in range(matrix.starts[feature], matrix.starts[feature + 1]):
            if matrix.columns[j] == label:
                found[i] = values[j]
    return found
