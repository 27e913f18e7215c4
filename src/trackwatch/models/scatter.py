"""The scatter matrix X'X of centred data, which is all that probabilistic PCA sees of X."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.linalg import eigh

from trackwatch.arrays import Bools, Floats

NoiseEstimator = Literal["bias_corrected", "maximum_likelihood", "median"]

# As a share of the mean variance. Below it, a noise variance is only rounding error.
_NOISE_FLOOR = 1e-10


@dataclass(frozen=True)
class Scatter:
    """X'X, formed only if X is tall: for wide data it would be larger than X itself."""

    columns: Floats
    """X', shape (n_columns, n_rows), each with mean zero."""
    matrix: Floats | None
    energy: Floats
    """The diagonal: each column's sum of squares."""

    @classmethod
    def of(cls, columns: Floats) -> Self:
        """From centred columns, shape (n_columns, n_rows)."""
        if len(columns) > columns.shape[1]:
            return cls(columns, None, np.vecdot(columns, columns))
        matrix = columns @ columns.T
        return cls(columns, matrix, matrix.diagonal())

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of X."""
        return self.columns.shape[1], len(self.columns)

    @cached_property
    def total(self) -> float:
        """The sum of all squares."""
        return float(self.energy.sum())

    @property
    def noise_floor(self) -> float:
        """The least noise variance that can be told from zero."""
        return _NOISE_FLOOR * self.total / self.columns.size

    def __matmul__(self, other: Floats) -> Floats:
        if self.matrix is None:
            return self.columns @ (self.columns.T @ other)
        return self.matrix @ other

    def principal_axes(self, count: int, among: Bools | None = None) -> tuple[Floats, Floats]:
        """The leading variances (divisor n) and unit axes, shape (n_columns, count).

        With `among`, the other columns are left out, and their rows of the axes are zero.
        """
        n_rows, n_columns = self.shape
        chosen = slice(None) if among is None else among
        axes = np.zeros((n_columns, count))
        if self.matrix is not None:
            squares, axes[chosen] = _leading(self.matrix[chosen][:, chosen], count)
        elif len(columns := self.columns[chosen]) <= n_rows:
            squares, axes[chosen] = _leading(columns @ columns.T, count)
        else:
            squares, row_axes = _leading(columns.T @ columns, count)
            axes[chosen] = np.linalg.qr(columns @ row_axes).Q
        return squares / n_rows, axes

    def noise_variance(self, variances: Floats, estimator: NoiseEstimator) -> float:
        """Estimate the noise that is left beside the leading `variances`."""
        n_rows, n_columns = self.shape
        if estimator == "median":
            return max(float(np.median(self.energy)) / n_rows, self.noise_floor)
        n_rest = n_columns - len(variances)
        noise = max(float(self.total / n_rows - variances.sum()) / n_rest, self.noise_floor)
        if estimator == "maximum_likelihood":
            return noise
        # Passemier, Li and Yao. Their formula divides by zero when a component is only noise,
        # so no spike is put below half the limit of detection, which is sqrt(aspect).
        aspect = n_columns / n_rows
        gap = np.maximum(variances / noise - 1 - aspect, np.sqrt(aspect))
        spikes = (gap + np.sqrt(np.maximum(gap**2 - 4 * aspect, 0))) / 2
        return noise * (1 + aspect * float(np.sum(1 + 1 / spikes)) / n_rest)


def _leading(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    size = len(matrix)
    values, vectors = eigh(matrix, subset_by_index=(size - count, size - 1), check_finite=False)
    return np.maximum(values[::-1], 0), vectors[:, ::-1]
