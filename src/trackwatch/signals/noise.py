"""How noisy a channel is between trains, from the curvature and the variance of its blocks."""

import numpy as np

from trackwatch.arrays import Floats
from trackwatch.signals.resampling import block_means

LAG = 8  # Curvature is the second difference over this many blocks.
WINDOW = 16  # Noise is measured over windows of this many blocks.
_SCATTER = 6.0  # The power of quiet windows, of a few values each, differs by up to this factor.
_NO_FLUKE = 200.0  # A window this much quieter than the next is the record's only quiet one.
_NOISY_TURNS = 0.35  # White noise turns at two steps in three, and a smooth signal seldom.


def measure_noise(
    values: Floats, curvature: Floats, variance: Floats, block: int
) -> tuple[Floats, Floats]:
    """Each row's ripple, which is its usual curvature, and its standard deviation."""
    ripple, noise = _noise(curvature, variance, block)
    ties = (np.diff(np.sort(values[:, :: values.shape[1] // 32]), axis=1) == 0).mean(axis=1)
    for row in np.flatnonzero((ripple == 0) | (ties > 0.5)).tolist():
        ripple[row], noise[row] = _noise_of_still(values[row], curvature[row], variance[row], block)
    return ripple, noise


def _quietest(power: Floats, scatter: float) -> Floats:
    """The mean power of each row's quiet windows: a very quiet one, and those that are like it."""
    windows = block_means(power, WINDOW)
    ordered = np.sort(windows, axis=1)
    # In a long record the very quietest window is a fluke.
    rank = np.count_nonzero(~np.isnan(ordered), axis=1) // 48
    quiet: Floats = ordered[np.arange(len(ordered)), rank]
    quiet = np.where(quiet > _NO_FLUKE * ordered[:, 0], ordered[:, 0], quiet)
    for _ in range(2):
        alike = windows <= scatter * quiet[:, None]
        quiet = windows.sum(axis=1, where=alike) / np.maximum(alike.sum(axis=1), 1)
    return quiet


def _noise_of_still(
    signal: Floats, curvature: Floats, variance: Floats, block: int
) -> tuple[float, float]:
    """The ripple and noise of a signal that holds one value at times.

    If it is noisy elsewhere, it was stuck, clipped or padded there, and those times do not count.
    Either way, the noise is no less than the rounding to its smallest step.
    """
    steps = np.diff(signal)
    steps = steps[np.abs(steps) > 0]
    rounding = float(np.abs(steps).min(initial=np.inf)) / 4
    if np.count_nonzero((steps[1:] > 0) != (steps[:-1] > 0)) > _NOISY_TURNS * len(steps):
        still = variance <= (rounding / 100) ** 2 if block >= 4 else np.zeros(len(variance), bool)
        curvature = np.where(still[LAG:-LAG], np.nan, curvature)
        variance = np.where(still, np.nan, variance)
    ripple, noise = _noise(curvature[None], variance[None], block)
    return max(float(ripple[0]), rounding), max(float(noise[0]), rounding)


def noise_between(variance: Floats, places: list[tuple[int, int]], quiet: float) -> float:
    """The noise between trains, spikes included. Unlike a tail, it shows on every side."""
    bounds = [0, *(edge for place in places for edge in place), len(variance)]
    gaps = [variance[start:stop] for start, stop in zip(bounds[::2], bounds[1::2], strict=True)]
    powers = [float(gap.sum()) / len(gap) for gap in gaps if len(gap) >= WINDOW]
    # A gap with missing values has the power NaN, which `max` passes over.
    return max(quiet, min(powers) ** 0.5) if powers and places else quiet


def _noise(curvature: Floats, variance: Floats, block: int) -> tuple[Floats, Floats]:
    ripple = np.sqrt(_quietest(curvature**2, _SCATTER))
    return ripple, np.sqrt(_quietest(variance, 2 + _SCATTER / block))
