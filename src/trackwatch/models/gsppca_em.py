"""Variational EM for the relaxed model x = diag(relevance) W z + noise.

Equation numbers are the track paper's; docs/methods/sparse-pca.md lists their misprints. Every
step is an exact coordinate ascent, so the bound never falls.
"""

from functools import cache
from math import log, pi
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv, dsyev

from trackwatch.arrays import Floats
from trackwatch.models.scatter import Scatter

# A relevance of zero could never recover, and a much smaller one would underflow when squared.
_LEAST_RELEVANCE = 1e-60

_identity = cache(np.eye)


class Posterior(NamedTuple):
    """The variational distribution of the loadings W, and the model's parameters.

    The latent space is turned so that the covariances of all rows of W are diagonal, which
    changes nothing else in the model.
    """

    means: Floats
    spread: Floats
    """The means and variances of W', each of shape (n_components, n_columns)."""
    relevance: Floats
    """The paper's v (eq. 20), shape (n_columns,)."""
    free_relevance: Floats
    """The best relevance if it had no limits. It orders the columns that are tied at a limit."""
    precision: float
    """Of the prior on W: the paper's alpha, squared."""
    noise_variance: float
    bound: float = -np.inf
    """The lower bound on the log evidence."""


def start(scatter: Scatter, variances: Floats, axes: Floats, noise_variance: float) -> Posterior:
    """Probabilistic PCA, with every column fully relevant."""
    n_columns, n_components = axes.shape
    precision = n_components * (scatter.columns.size - 1) / scatter.total
    return Posterior(
        means=(axes * np.sqrt(np.maximum(variances - noise_variance, 0))).T,
        spread=np.full((n_components, n_columns), 1 / precision),
        relevance=np.ones(n_columns),
        free_relevance=np.ones(n_columns),
        precision=precision,
        noise_variance=noise_variance,
    )


def iterate(scatter: Scatter, old: Posterior) -> Posterior:
    """One E-step and one M-step. The latent means are X @ projection.T, and are never formed.

    On matrices this small a call costs as much as its work. Hence LAPACK without NumPy's checks,
    and `dot`, which starts faster than `@`.
    """
    n_rows, n_columns = scatter.shape
    n_components = len(old.means)
    gain = old.relevance / old.noise_variance
    weight = old.relevance * gain

    # The latent variables (eq. 17a, 17c).
    latent_precision = (weight * old.means).dot(old.means.T)
    latent_precision.ravel()[:: n_components + 1] += 1 + old.spread.dot(weight)
    cholesky, latent_covariance, _ = dposv(latent_precision, _identity(n_components))
    projection = latent_covariance.dot(gain * old.means)
    cross = scatter @ projection.T

    # The loadings (eq. 17b, 17d), after the turn that makes the latent moments diagonal.
    moments, turn, _ = dsyev(n_rows * latent_covariance + projection.dot(cross))
    cross = turn.T.dot(cross.T)
    spread = 1 / (old.precision + moments[:, None].dot(weight[None]))
    means = gain * spread * cross

    # The parameters (eq. 18, 19, 20).
    squares = spread + means * means
    fit, energy = np.add.reduce(means * cross), moments.dot(squares)
    residual = scatter.total - 2 * old.relevance.dot(fit) + old.noise_variance * weight.dot(energy)
    noise_variance = max(residual / (n_rows * n_columns), scatter.noise_floor)
    precision = squares.size / squares.sum()
    free_relevance = fit / energy
    relevance = np.minimum(np.maximum(free_relevance, _LEAST_RELEVANCE), 1.0)

    residual = scatter.total - 2 * relevance.dot(fit) + relevance.dot(relevance * energy)
    twice_bound = (
        -n_rows * n_columns * log(2 * pi * noise_variance)
        - residual / noise_variance
        + n_rows * (n_components - 2 * sum(map(log, cholesky.diagonal().tolist())))
        - sum(moments.tolist())
        + spread.size * log(precision)
        + np.log(spread).sum()
    )
    return Posterior(
        means, spread, relevance, free_relevance, precision, noise_variance, twice_bound / 2
    )
