"""From statistics of any size to one score whose meaning is the same in every batch."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from trackwatch.arrays import Floats

# Values beyond this many deviations do not count towards the deviation.
TRIM = 3.5
# The strongest of a passage's statistics is taken to have a tail under that of MULTIPLICITY
# Student variables. Their degrees of freedom rise to MAX_FREEDOM as the batch grows, by one for
# each ROWS_PER_FREEDOM rows at first: a small batch knows its own spread poorly.
MULTIPLICITY = 100
MAX_FREEDOM = 30
ROWS_PER_FREEDOM = 2.0
# Remoteness alone orders the passages, and claims no rarity beyond this.
REMOTE_RATE = 0.25
# Evidence worth less than this score fades out, since remoteness orders such passages better.
FADE = 2.0


def median(values: Floats) -> Floats:
    """The median along the first axis. Sorting is several times faster than `np.median`."""
    ordered = np.sort(values, axis=0)
    middle: Floats = (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
    return middle


def robust_spread(values: Floats) -> float:
    """The median absolute deviation, scaled to a Gaussian's standard deviation."""
    return float(1.4826 * median(np.abs(values - median(values))))


@dataclass(frozen=True)
class Scale:
    """The centre of a statistic among healthy passages, and its spread on the high side."""

    centre: float
    spread: float

    @classmethod
    def of(cls, values: Floats, least_spread: float, widening: float = 1.0) -> "Scale":
        """Estimate both from values of which some may be far too high."""
        ordered = np.sort(values)
        centre, spread = median(ordered), max(robust_spread(ordered), least_spread)
        for _ in range(3):
            kept = ordered[: np.searchsorted(ordered, centre + TRIM * spread, "right")]
            centre = median(kept)
            above = kept[len(kept) // 2 :] - centre
            spread = max(float(np.sqrt(2 * above @ above / len(kept))), least_spread)
        return cls(float(centre), float(spread * widening))

    def __call__(self, values: Floats) -> Floats:
        return (values - self.centre) / self.spread


def rarity(evidence: Floats, remoteness: Floats, n_healthy: int) -> Floats:
    """Minus the decimal logarithm of a bound on the share of healthy passages that score as high.

    Both arguments are in deviations above the healthy centre.
    """
    freedom = 1 / (1 / MAX_FREEDOM + ROWS_PER_FREEDOM / n_healthy)
    # The cap keeps the tail clear of underflow, far beyond any real departure.
    tail = MULTIPLICITY * stdtr(freedom, -np.minimum(evidence, 1e9))
    order = 0.5 + np.arctan(remoteness) / np.pi
    sharp = -np.log10(np.minimum(tail, 1))
    score: Floats = sharp * np.minimum(sharp / FADE, 1) ** 3 - order * np.log10(REMOTE_RATE)
    return score
