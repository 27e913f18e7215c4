"""Sparse PCA with a spike-and-slab prior on whole rows of the loadings: the paper's baseline."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from trackwatch.arrays import Floats
from trackwatch.models.sparse_pca import SparsePCABase

# Ning's priors, for data of unit noise: the slab's precision, and the inverse gamma on the noise.
_SLAB_PRECISION = 1.0
_NOISE_SHAPE, _NOISE_SCALE = 1.0, 2.0
_STARTING_SPREAD = 1e-3


class SpikeSlabPCA(SparsePCABase):
    """PCA on the columns whose loadings are more likely than not to differ from zero.

    It is fitted by Ning's parameter-expanded coordinate ascent, with a normal slab, on centred
    data. The priors are relative to the noise, so the result does not depend on the units of X.

    Parameters
    ----------
    n_components : The latent dimension. By default 10, or half the shorter side of X if less.
    max_iter : The most iterations.
    tol : Stop once the inclusion probabilities (summed) and the variances (relative) move less.

    Attributes
    ----------
    support_ : Whether each column is kept, shape (n_columns,). It may be none.
    inclusion_probability_, log_odds_ : Of each column's loadings not being zero.
    components_ : Unit loadings, shape (n_components, n_columns), zero outside the support. With
        fewer columns kept than components, the last components are zero.
    noise_variance_, mean_, n_components_, n_iter_ : As in scikit-learn.
    """

    def __init__(
        self, n_components: int | None = None, *, max_iter: int = 100, tol: float = 1e-3
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Choose the columns of `X`, shape (n_rows, n_columns), and find their components."""
        scatter, n_latent = self._centre(X)
        n_rows, n_columns = scatter.shape
        variances, axes = scatter.principal_axes(n_latent)
        noise = scatter.noise_variance(variances, "bias_corrected")
        prior_squares = 2 * _NOISE_SCALE * noise
        identity = np.eye(n_latent)
        loadings, spread = axes * np.sqrt(variances), _STARTING_SPREAD * identity
        probability, support = np.ones(n_columns), np.ones(n_columns, dtype=bool)

        self.n_iter_, change = 0, np.inf
        while self.n_iter_ < self.max_iter and change >= self.tol:
            self.n_iter_ += 1
            kept = loadings * support[:, None]
            covariance = np.linalg.inv(identity + kept.T @ kept / noise + support.sum() * spread)
            projection = kept @ covariance / noise
            cross = scatter @ projection
            moments = n_rows * covariance + projection.T @ cross

            slab = np.linalg.inv(moments + _SLAB_PRECISION * identity)
            means = cross @ slab
            explained = np.vecdot(means, cross)
            occam = np.linalg.slogdet(_SLAB_PRECISION * slab).logabsdet
            self.log_odds_ = (explained / noise + occam) / 2 - np.log(n_columns + 1)
            support = self.log_odds_ >= 0
            squares = max(scatter.total - explained[support].sum(), 0) + prior_squares
            noise = max(squares / (n_rows * n_columns + 2 * _NOISE_SHAPE + 2), scatter.noise_floor)

            # Parameter expansion: move the latent variables' fitted covariance into the loadings.
            factor = np.linalg.cholesky(moments / n_rows)
            loadings, spread = means @ factor, factor.T @ slab @ factor

            previous_probability, probability = probability, expit(self.log_odds_)
            previous_variances = variances
            variances = np.linalg.eigvalsh(loadings.T @ loadings)[::-1] + noise
            change = max(
                np.abs(probability - previous_probability).sum(),
                np.abs(previous_variances / variances - 1).max(),
            )

        self.inclusion_probability_, self.noise_variance_ = probability, float(noise)
        components: Floats = np.zeros((n_columns, self.n_components_))
        axes = np.linalg.svd(loadings[support], full_matrices=False).U
        components[support, : axes.shape[1]] = axes
        self._keep(support, components)
        return self
