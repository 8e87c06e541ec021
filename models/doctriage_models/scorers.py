"""The two stored forms of a learner: a weight matrix, and support vectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np

from doctriage_models.arrays import Floats, Integers, Sparse, compiled

Kernel = Literal["polynomial", "rbf"]


class Margins(Protocol):
    def margins(self, rows: Sparse) -> Floats:
        """Documents by labels, on an SVM's scale: about 1 for a clear yes and −1 for a clear no."""
        ...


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
        return _margins(rows, self.weights, self.boosts, self.bias, *self._crowded)

    def shares(self, row: Sparse, label: int) -> Floats:
        """What each of one document's features adds to a label's margin."""
        weights = _column(self.weights, self.weights.values, row, label)
        boosts = _column(self.weights, self.boosts, row, label)
        shares: Floats = weights * row.values / np.sqrt(1 + boosts @ row.values**2)
        return shares

    @cached_property
    def _crowded(self) -> tuple[Integers, Floats]:
        """Dense copies of the fuller rows, which vector instructions add up faster, and each row's place."""
        labels, sizes = len(self.bias), np.diff(self.weights.starts)
        crowded = sizes >= max(8, labels // 4)
        places = np.where(crowded, crowded.cumsum() - 1, -1).astype(np.int32)
        table, entries = np.zeros((crowded.sum(), 2, labels), np.float32), crowded.repeat(sizes)
        rows, columns = places[crowded].repeat(sizes[crowded]), self.weights.columns[entries]
        table[rows, 0, columns], table[rows, 1, columns] = self.weights.values[entries], self.boosts[entries]
        return places, table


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
def _margins(
    rows: Sparse, weights: Sparse, boosts: Floats, bias: Floats, places: Integers, table: Floats
) -> Floats:
    margins = np.empty((len(rows.starts) - 1, len(bias)), np.float32)
    for row in range(len(margins)):
        sums, squares = np.zeros(len(bias), np.float32), np.ones(len(bias), np.float32)
        for i in range(rows.starts[row], rows.starts[row + 1]):
            feature, value = rows.columns[i], rows.values[i]
            place = places[feature]
            if place >= 0:
                for label in range(len(bias)):
                    sums[label] += value * table[place, 0, label]
                    squares[label] += value * value * table[place, 1, label]
                continue
            # Unsigned indexes spare Numba its check for negative ones.
            for j in range(np.uint64(weights.starts[feature]), np.uint64(weights.starts[feature + 1])):
                column = np.uint32(weights.columns[j])
                sums[column] += value * weights.values[j]
                squares[column] += value * value * boosts[j]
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
