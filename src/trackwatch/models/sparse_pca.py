"""What the two sparse PCAs share: their input, and projecting on the columns that they keep."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from trackwatch.arrays import Bools, Floats
from trackwatch.models.scatter import Scatter

DEFAULT_COMPONENTS = 10


class SparsePCABase(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A PCA whose components all use the same few columns."""

    n_components: int | None
    max_iter: int
    tol: float
    support_: Bools
    components_: Floats

    def transform(self, X: ArrayLike) -> Floats:
        """The scores of each row, shape (n_rows, n_components)."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        scores: Floats = (rows - self.mean_) @ self.components_.T
        return scores

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The rows that have the scores `X`. A column that was left out gets its mean."""
        check_is_fitted(self)
        rows: Floats = check_array(X) @ self.components_ + self.mean_
        return rows

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _centre(self, X: Any) -> tuple[Scatter, int]:
        """Check the input and settings. Returns the scatter and the latent dimension."""
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        check_scalar(self.tol, "tol", (int, float), min_val=0)
        X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2, ensure_min_features=2)
        n_rows, n_columns = X.shape
        if self.n_components is None:
            self.n_components_ = max(1, min(DEFAULT_COMPONENTS, min(X.shape) // 2))
        else:
            self.n_components_ = check_scalar(
                self.n_components, "n_components", Integral, min_val=1, max_val=min(X.shape)
            )
        # Taking the first row away first makes a constant column exactly zero.
        columns = np.subtract(X.T, X[0][:, None], out=np.empty((n_columns, n_rows)))
        offset = columns.mean(axis=1)
        columns -= offset[:, None]
        self.mean_ = X[0] + offset
        scatter = Scatter.of(columns)
        if scatter.total == 0:
            raise ValueError("Every column of X is constant, so it has no principal components.")
        # One dimension at least must be left for the noise.
        return scatter, min(self.n_components_, n_columns - 1)

    def _keep(self, support: Bools, axes: Floats) -> None:
        """Store the pattern and the axes, each with its largest loading positive."""
        largest = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
        self.support_ = support
        self.components_ = (axes * np.sign(largest)).T
