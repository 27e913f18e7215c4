"""Signals that a fault of the recording makes unusable: dead, incomplete or clipped ones."""

import math
from enum import IntEnum

import numpy as np

from trackwatch.arrays import Floats, Ints

# Fewer equal samples in a row than this happen by chance at a peak.
MIN_CLIPPED_RUN = 5
# Rounding alone holds a smooth peak up to 2.4 times as long as the level next to it.
RUN_RATIO = 4
# A value held for this share of a passage is a dropout or padding.
MIN_GAP_SHARE = 0.125
# White noise turns at two samples in three. A signal that seldom turns has no noise to lose.
MIN_TURNING_SHARE = 0.05
# Rounding makes a signal repeat itself. Its noise must then be plain to see, all the more in a
# short signal, before a still stretch can be said to lack it.
TURNS_PER_REPEAT = 10
AMPLE_TURNS = 100


class Flaw(IntEnum):
    """Why a signal cannot be judged."""

    NONE = 0
    DEAD = 1
    """It never changes."""
    MISSING = 2
    """Some samples are NaN or infinite."""
    GAP = 3
    """It holds one value for a long stretch, and is noisy elsewhere."""
    CLIPPED = 4
    """It holds its highest or lowest value, and is noisy elsewhere."""


def find_flaw(signal: Floats) -> Flaw:
    """Test one signal, best before any resampling.

    A live sensor is never still, so the mark of clipping and of a dropout is that the noise stops.
    A signal with noise on its flat top, or one rounded so coarsely that it is still at other
    levels too, has no flaw.
    """
    top, bottom = signal.argmax(), signal.argmin()
    high, low = signal[top], signal[bottom]
    if not (math.isfinite(high) and math.isfinite(low)):
        return Flaw.MISSING
    if high == low:
        return Flaw.DEAD
    # Each long gap covers three of these probes.
    probes = signal[:: max(1, int(len(signal) * MIN_GAP_SHARE / 3))]
    if (
        np.count_nonzero(signal == high) < MIN_CLIPPED_RUN
        and np.count_nonzero(signal == low) < MIN_CLIPPED_RUN
        and np.count_nonzero(probes[1:] == probes[:-1]) < 2
    ):
        return Flaw.NONE
    return _judge_runs(signal)


def find_flaws(signals: Floats) -> Ints:
    """The `Flaw` of each row."""
    return np.fromiter(map(find_flaw, signals), np.int8, len(signals))


def _judge_runs(signal: Floats) -> Flaw:
    """Compare the longest runs of equal samples with those in the rest of the signal."""
    starts = np.flatnonzero(np.r_[True, signal[1:] != signal[:-1]])
    levels, lengths = signal[starts], np.diff(starts, append=len(signal))
    at_limit = (levels == levels.max()) | (levels == levels.min())
    in_gap = lengths >= max(MIN_GAP_SHARE * len(signal), MIN_CLIPPED_RUN)
    live = ~(at_limit | in_gap)
    # Resampling pads a signal with its end values, which may happen to be its extremes.
    live[[0, -1]] = at_limit[[0, -1]] = False
    rising = levels[1:] > levels[:-1]
    turns = np.count_nonzero((rising[1:] != rising[:-1]) & live[1:-1])
    repeats = (lengths[live] - 1).sum()
    is_rounded = turns < max(repeats, min(TURNS_PER_REPEAT * repeats, AMPLE_TURNS))
    if is_rounded or turns <= MIN_TURNING_SHARE * lengths[live].sum():
        return Flaw.NONE
    held = lengths >= max(MIN_CLIPPED_RUN, RUN_RATIO * lengths[live].max())
    if (held & at_limit).any():
        return Flaw.CLIPPED
    return Flaw.GAP if (held & in_gap).any() else Flaw.NONE
