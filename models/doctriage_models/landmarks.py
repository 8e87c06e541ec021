"""Sentence vectors as features: their nearness to landmarks, which lets a linear learner draw curves.

This is Nyström's map of the RBF kernel. Among sentence vectors a label is a patch, which no plane can cut
from all the other labels.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doctriage_models.arrays import Floats

MAX_LANDMARKS = 1024
# Two documents that are as far apart as is usual have a kernel value of exp(−this).
_USUAL_DISTANCE = 2
_RIDGE = 0.01


@dataclass(frozen=True)
class Landmarks:
    """features = exp(sharpness × (vector · points − 1)) @ projection"""

    points: Floats
    sharpness: float
    projection: Floats

    @classmethod
    def among(cls, vectors: Floats, weight: float, seed: int) -> Self:
        """The vectors themselves or, of many, their clusters' centres. A row of features is `weight` long."""
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        points = np.unique(vectors, axis=0)
        with threadpool_limits(1):
            if len(points) > MAX_LANDMARKS:
                points = (
                    KMeans(MAX_LANDMARKS, init="random", n_init=1, max_iter=10, random_state=seed)
                    .fit(points)
                    .cluster_centers_
                )
            points = _halved(points / np.linalg.norm(points, axis=1, keepdims=True))
            distances = 1 - points.astype(np.float64) @ points.T
            sharpness = _USUAL_DISTANCE / max(float(distances.mean()), 0.05)
            sizes, directions = np.linalg.eigh(np.exp(-sharpness * distances))
        return cls(points, sharpness, _halved(weight * directions / np.sqrt(np.maximum(sizes, 0) + _RIDGE)))

    def __len__(self) -> int:
        return len(self.points)

    def features(self, vectors: Floats) -> Floats:
        features: Floats = np.exp(self.sharpness * (vectors @ self.points.T - 1)) @ self.projection
        return features


def _halved(values: Floats) -> Floats:
    """Rounded to what the model file keeps in half the room."""
    return values.astype(np.float16).astype(np.float32)
