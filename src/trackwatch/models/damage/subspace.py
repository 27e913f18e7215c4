"""Rebuilding each passage from the healthy ones, by ridge regression.

The healthy passages that a model learns from are its *core*. Every model in this package is
called with the mask `core` once, to learn, and without it afterwards. While it learns, it judges
each row of the core as if that row were absent, so that old and new rows get like scores.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from trackwatch.arrays import Bools, Floats

# The prior variance of the mean and of each condition's effect, over the ridge: all but free.
FREEDOM = 100.0


@dataclass(frozen=True)
class Projection:
    """How well the core rebuilds each row."""

    weights: Floats
    """(n, n_core): the share of each row of the core."""
    residuals: Floats
    """(n, d): what is left, shrunk for rows that can only be reached by extrapolation."""
    distances: Floats
    """(n,): the squared Mahalanobis distance, up to a factor."""


class Subspace:
    """A soft principal subspace, with no rank to choose.

    `stiffness` is the ridge, in units of the noise between nearest neighbours. The higher it is,
    the stronger a direction must be to count as ordinary variation.
    """

    def __init__(self, stiffness: float) -> None:
        self.stiffness = stiffness

    def __call__(self, rows: Floats, conditions: Floats, core: Bools | None = None) -> Projection:
        """Project `rows` (n, d), given standardised `conditions` (n, c)."""
        if core is not None:
            inverse = self._learn(rows[core], conditions[core])
        features = self._features(rows, conditions)
        weights = features @ self._solved.T
        if core is not None:
            # Leave-one-out in closed form, from the inverse of the whole kernel.
            weights[core] = np.eye(len(inverse)) - inverse / np.diag(inverse)[:, None]
        left = features - weights @ self._basis
        distances = np.maximum(np.vecdot(left, features) / self._ridge, 1e-12)
        leverage = np.sqrt(1 + np.vecdot(weights, weights))
        return Projection(weights, left[:, : rows.shape[1]] / leverage[:, None], distances)

    def _learn(self, rows: Floats, conditions: Floats) -> Floats:
        self._mean = rows.mean(axis=0)
        centred = rows - self._mean
        kernel = centred @ centred.T
        self._ridge = self.stiffness * _neighbour_noise(kernel)
        self._basis = self._features(rows, conditions)
        free = self._basis[:, rows.shape[1] :]
        kernel += free @ free.T + self._ridge * np.eye(len(rows))
        lower = dpotri(dpotrf(kernel, lower=True)[0], lower=True)[0]
        inverse: Floats = lower + lower.T
        np.fill_diagonal(inverse, np.diag(lower))
        self._solved = inverse @ self._basis
        return inverse

    def _features(self, rows: Floats, conditions: Floats) -> Floats:
        free = np.column_stack([np.ones(len(rows)), conditions])
        return np.hstack([rows - self._mean, np.sqrt(FREEDOM * self._ridge) * free])


def _neighbour_noise(kernel: Floats) -> float:
    """Half the usual squared distance to the nearest row, kept above zero for exact copies."""
    norms = np.diag(kernel)
    distances = norms[:, None] + norms - 2 * kernel
    np.fill_diagonal(distances, np.inf)
    return float(max(np.median(distances.min(axis=1)) / 2, 1e-6 * norms.mean(), 1e-12))


class Mean:
    """The mean of the core's rows."""

    def __init__(self, *, leave_out: bool = False) -> None:
        self.leave_out = leave_out

    def __call__(self, values: Floats, core: Bools | None) -> Floats:
        """The mean, in a shape that broadcasts against `values`."""
        if core is None:
            return self._mean
        own = values[core]
        self._mean: Floats = own.mean(axis=0, keepdims=True)
        if not self.leave_out:
            return self._mean
        means = np.repeat(self._mean, len(values), axis=0)
        means[core] += (self._mean - own) / (len(own) - 1)
        return means
