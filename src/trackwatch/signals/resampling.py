"""Changing a signal's time grid."""

import numpy as np

from trackwatch.arrays import Floats


def block_means(values: Floats, size: int) -> Floats:
    """Average each run of `size` samples along the last axis, dropping a last partial run."""
    n_blocks = values.shape[-1] // size
    blocks = values[..., : n_blocks * size].reshape(*values.shape[:-1], n_blocks, size)
    # A product is several times faster than `mean` over so short an axis.
    return blocks @ np.full(size, 1 / size, dtype=values.dtype)


def resample(signal: Floats, length: int) -> Floats:
    """Average a signal over `length` equal parts of its duration."""
    size = max(1, len(signal) // (2 * length))
    means = block_means(signal, size)
    area = np.zeros(len(means) + 2)
    np.cumsum(means, out=area[1:-1])
    area[-1] = area[-2] + means[-1]
    step = len(signal) / (size * length)
    below: Floats = np.interp(np.arange(length + 1) * step, np.arange(len(area)), area)
    return (below[1:] - below[:-1]) / step


def sample_rows(rows: Floats, positions: Floats) -> Floats:
    """Interpolate each row linearly at its own positions, holding the values at its ends.

    `rows` has shape (n, length) with length > 1, and `positions` has shape (n, n_positions).
    """
    length = rows.shape[1]
    fraction = np.clip(positions, 0, length - 1)
    whole = np.minimum(np.floor(fraction), length - 2)
    fraction -= whole
    index = whole.astype(np.intp)
    index += np.arange(len(rows))[:, None] * length
    flat = rows.reshape(-1)
    left = flat.take(index)
    values: Floats = flat[1:].take(index)
    values -= left
    values *= fraction
    values += left
    return values
