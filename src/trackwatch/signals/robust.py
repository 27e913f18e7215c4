"""Order statistics that skip NaN, quietly and fast."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trackwatch.arrays import Floats


def median(values: Floats, axis: int = 0) -> Floats:
    """The median along an axis, and NaN where there is no value."""
    return _ranked(values, axis, 0.5, between=True)


def running_median(values: Floats, reach: int) -> Floats:
    """The median of each row with the `reach` rows on each side, mirrored at the ends."""
    rows = np.pad(np.arange(len(values)), reach, mode="symmetric")
    return median(sliding_window_view(values[rows], 2 * reach + 1, axis=0), axis=-1)


def lower_third(values: Floats, axis: int = 0) -> Floats:
    """The largest value that over two thirds of the values along an axis reach."""
    return _ranked(values, axis, 1 / 3, between=False)


def spread(values: Floats) -> Floats:
    """The standard deviation along the first axis, from the median absolute deviation."""
    return 1.4826 * median(np.abs(values - median(values)))


def _ranked(values: Floats, axis: int, share: float, *, between: bool) -> Floats:
    ordered = np.moveaxis(values, axis, -1).copy()
    if not ordered.shape[-1]:
        return np.full(ordered.shape[:-1], np.nan, dtype=values.dtype)
    ordered.sort()
    rank = np.maximum((ordered == ordered).sum(axis=-1, keepdims=True) - 1, 0) * share
    low = np.take_along_axis(ordered, rank.astype(np.intp), axis=-1)[..., 0]
    if not between:
        return low
    high = np.take_along_axis(ordered, np.ceil(rank).astype(np.intp), axis=-1)[..., 0]
    return (low + high) / 2
