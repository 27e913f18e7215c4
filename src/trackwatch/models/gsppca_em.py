"""Variational EM for the relaxed model x = diag(relevance) W z + noise.

Equation numbers are the track paper's; docs/methods/sparse-pca.md lists their misprints. Every
step is an exact coordinate ascent, so the bound never falls.
"""

from dataclasses import dataclass
from math import log, pi

import numpy as np
from scipy.linalg.lapack import dposv, dsyev

from trackwatch.arrays import Floats
from trackwatch.models.scatter import Scatter

# A relevance of zero could never recover, and a much smaller one would underflow when squared.
_LEAST_RELEVANCE = 1e-60


@dataclass(frozen=True)
class Posterior:
    """The variational distribution of the loadings W, and the model's parameters."""

    loadings: Floats
    """Their means, shape (n_columns, n_components)."""
    basis: Floats
    """The eigenvectors that the covariances of all rows of W share."""
    spread: Floats
    """The eigenvalues of each row's covariance, shape (n_columns, n_components)."""
    free_relevance: Floats
    """The best relevance if it had no limits. It orders the columns that are tied at a limit."""
    precision: float
    """Of the prior on W: the paper's alpha, squared."""
    noise_variance: float
    bound: float = -np.inf
    """The lower bound on the log evidence."""

    @property
    def relevance(self) -> Floats:
        """The paper's v (eq. 20), shape (n_columns,)."""
        return np.minimum(np.maximum(self.free_relevance, _LEAST_RELEVANCE), 1.0)


def start(scatter: Scatter, variances: Floats, axes: Floats, noise_variance: float) -> Posterior:
    """Probabilistic PCA, with every column fully relevant."""
    n_columns, n_components = axes.shape
    precision = n_components * (scatter.columns.size - 1) / scatter.total
    return Posterior(
        loadings=axes * np.sqrt(np.maximum(variances - noise_variance, 0)),
        basis=np.eye(n_components),
        spread=np.full(axes.shape, 1 / precision),
        free_relevance=np.ones(n_columns),
        precision=precision,
        noise_variance=noise_variance,
    )


def iterate(scatter: Scatter, old: Posterior) -> Posterior:
    """One E-step and one M-step. The latent means are X @ projection, and are never formed."""
    n_rows, n_columns = scatter.shape
    n_components = len(old.basis)
    relevance = old.relevance
    gain = relevance / old.noise_variance
    weight = relevance * gain

    # The latent variables (eq. 17a, 17c). LAPACK is called directly: on matrices this small,
    # NumPy's checks take as long as the work.
    identity = np.eye(n_components)
    weighted = gain[:, None] * old.loadings
    latent_precision = (
        identity
        + (weighted.T * relevance) @ old.loadings
        + (old.basis * (weight @ old.spread)) @ old.basis.T
    )
    cholesky, latent_covariance, _ = dposv(latent_precision, identity)
    projection = weighted @ latent_covariance
    cross = scatter @ projection

    # The loadings (eq. 17b, 17d), in the basis where every row's covariance is diagonal.
    moments, basis, _ = dsyev(n_rows * latent_covariance + projection.T @ cross)
    cross = cross @ basis
    spread = 1 / (old.precision + weight[:, None] * moments)
    means = gain[:, None] * spread * cross

    # The parameters (eq. 18, 19, 20).
    squares = spread + means**2
    fit, energy = np.vecdot(means, cross), squares @ moments
    residual = scatter.total - relevance @ (2 * fit - relevance * energy)
    noise_variance = max(residual / (n_rows * n_columns), scatter.noise_floor)
    precision = squares.size / squares.sum()
    free_relevance = fit / energy

    relevance = np.minimum(free_relevance, 1.0)
    residual = scatter.total - relevance @ (2 * fit - relevance * energy)
    twice_bound = (
        -n_rows * n_columns * log(2 * pi * noise_variance)
        - residual / noise_variance
        + n_rows * (n_components - 2 * np.log(cholesky.diagonal()).sum())
        - moments.sum()
        + np.log(precision * spread).sum()
    )
    return Posterior(
        means @ basis.T, basis, spread, free_relevance, precision, noise_variance, twice_bound / 2
    )
