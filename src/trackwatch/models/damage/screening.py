"""A first, rough choice of healthy passages, by medians, which damaged passages cannot sway."""

import numpy as np

from trackwatch.arrays import Bools, Floats
from trackwatch.models.damage.calibration import median
from trackwatch.models.damage.maps import power_map, window_sums
from trackwatch.models.damage.views import Views

TYPICAL_SHARE = 0.7
# Keeps a steady cell from making much of a small change in log power.
TOLERANCE = 0.03


def typical_rows(views: Views, groups: list[Bools]) -> Bools:
    """The most ordinary rows of each group: `TYPICAL_SHARE` of the batch, if there are enough."""
    share = min(TYPICAL_SHARE / np.any(groups, axis=0).mean(), 0.9)
    typical = np.zeros(len(views), bool)
    for group in groups:
        oddness = _oddness(views[group])
        typical[group] = oddness <= np.quantile(oddness, share)
    return typical


def _oddness(views: Views) -> Floats:
    """Each row's largest surplus of power over the median: in a frame, a stretch or a band."""
    powers = power_map(views.shapes - median(views.shapes), views.powers)
    usual = median(powers)
    levels = np.log1p(powers / (usual + 0.3 * usual.mean(axis=1, keepdims=True) + 1e-12))
    levels -= median(levels)
    levels -= median(levels.mean(axis=2).T)[:, None, None]
    _, n_bands, n_frames = levels.shape
    peaks = []
    for width in (1, min(4, n_frames), n_frames):
        means = levels @ window_sums(n_frames, (width,)) / width**0.5
        spread = median(np.abs(means).swapaxes(1, 2).reshape(-1, n_bands))
        peak = (means.max(axis=2) / (spread + TOLERANCE)).max(axis=1)
        peak -= median(peak)
        peaks.append(peak / (median(np.abs(peak)) + TOLERANCE))
    oddness: Floats = np.max(peaks, axis=0)
    return oddness
