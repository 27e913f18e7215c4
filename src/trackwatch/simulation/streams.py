"""Simulated monthly batches from a known Gaussian mixture, for testing online clustering."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from trackwatch.arrays import Floats, Ints

Change = Literal["none", "absent", "far", "near", "drift"]

_ARRIVAL = 4
"""The month, counted from 0, in which a cluster arrives or goes away."""
_ABSENT_MONTHS = 5
_NEW_SHARE = 0.05
_DRIFT = 0.1
"""How far a mean moves each month in each column, against a spread of about 1."""


@dataclass(frozen=True)
class TrueMixture:
    """Weights (K,), means (K, d) and square roots of the covariances (K, d, d)."""

    weights: Floats
    means: Floats
    roots: Floats

    def draw(
        self, n: int, rng: np.random.Generator, freedom: float | None = None
    ) -> tuple[Floats, Ints]:
        """Records and their clusters. With `freedom`, each cluster is a Student-t."""
        labels = rng.choice(len(self.weights), n, p=self.weights / self.weights.sum())
        noise = rng.standard_normal((n, self.means.shape[1]))
        if freedom:
            noise /= np.sqrt(rng.chisquare(freedom, (n, 1)) / freedom)
        for cluster, root in enumerate(self.roots):
            noise[labels == cluster] = noise[labels == cluster] @ root.T
        return self.means[labels] + noise, labels


def monthly_mixtures(
    change: Change, seed: int, *, months: int = 12, dimensions: int = 20, clusters: int = 8
) -> list[TrueMixture]:
    """Each month's mixture: overlapping clusters with random shapes, in shares of 7 to 1.

    A new cluster is the last one. A `near` one is three standard deviations from the largest
    cluster, and a `far` one twelve.
    """
    rng = np.random.default_rng(seed)
    shape = (clusters + 1, dimensions, dimensions)
    axes = np.linalg.qr(rng.standard_normal(shape))[0]
    roots = axes * rng.uniform(0.7, 1.3, (clusters + 1, 1, dimensions))
    means = rng.standard_normal((clusters + 1, dimensions)) * 3 / np.sqrt(dimensions)
    direction = rng.standard_normal(dimensions)
    step = roots[0] @ direction / np.linalg.norm(direction)
    means[-1] = means[0] + (3 if change == "near" else 12) * step
    weights = np.geomspace(7, 1, clusters)
    first = TrueMixture(weights / weights.sum(), means[:-1], roots[:-1])
    velocity = _DRIFT * rng.standard_normal(first.means.shape)

    def in_month(month: int) -> TrueMixture:
        if change == "drift":
            return replace(first, means=first.means + month * velocity)
        if change == "absent" and _ARRIVAL <= month < _ARRIVAL + _ABSENT_MONTHS:
            return replace(first, weights=first.weights * (np.arange(clusters) != clusters // 2))
        if change in {"far", "near"} and month >= _ARRIVAL:
            shares = np.append(first.weights * (1 - _NEW_SHARE), _NEW_SHARE)
            return TrueMixture(shares, means, roots)
        return first

    return [in_month(month) for month in range(months)]
