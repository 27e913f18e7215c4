"""How far from its cluster an ordinary record may lie, learnt from the records themselves."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.special import chdtri, fdtri

from trackwatch.arrays import Floats

_LOG_EDGES = np.linspace(np.log(1 / 32), np.log(2048), 257)
"""Bins of squared distance per dimension."""
_FREEDOMS = np.geomspace(1e4, 2.5, 24)
"""The Student-t tails that are considered, from Gaussian to very heavy."""
_MARGIN = 0.5
"""The limit aims at this share of the false-alarm rate, since the rate is an upper bound."""
_LEAST_ABOVE = 10
"""A quantile is trusted once this many records lie above it."""
_GATE = 1.5
"""Records up to this multiple of the limit are still learnt: they are the cluster's own tail."""


@dataclass(frozen=True)
class Calibration:
    """A histogram of ordinary records' squared distances, which are chi-square if Gaussian."""

    dimensions: int
    counts: Floats = field(default_factory=lambda: np.zeros(len(_LOG_EDGES) - 1))

    def including(self, distances: Floats, keep: float = 1.0) -> "Calibration":
        """Add records, after scaling the weight of the earlier ones by `keep`."""
        logs = np.log(np.maximum(distances / self.dimensions, 1e-9))
        bins = ((logs - _LOG_EDGES[0]) / (_LOG_EDGES[1] - _LOG_EDGES[0])).astype(np.intp)
        added = np.bincount(bins.clip(0, len(self.counts) - 1), minlength=len(self.counts))
        return Calibration(self.dimensions, keep * self.counts + added)

    def limit(self, false_alarm_rate: float) -> float:
        """The squared distance that at most this share of ordinary records exceed.

        A Student-t tail is put through the median and an upper quantile, and followed outwards.
        The last few records are left out of that, so that true outliers cannot raise the limit.
        """
        tail = _MARGIN * false_alarm_rate
        gaussian = float(chdtri(self.dimensions, tail))
        total = self.counts.sum()
        if total < _LEAST_ABOVE:
            return gaussian
        upper = round(1 - min(max(_LEAST_ABOVE / total, 4 * tail), 0.2), 3)
        shares = np.concatenate([[0.0], self.counts.cumsum() / total])
        log_median, log_upper = np.interp([0.5, upper], shares, _LOG_EDGES)
        medians, uppers, limits = (
            _log_quantiles(self.dimensions, p) for p in (0.5, upper, 1 - tail)
        )
        reach = np.interp(log_upper - log_median, uppers - medians, limits - uppers)
        # Few records cannot pin a tail down, so the limit starts wide and closes in.
        caution = 1 + _LEAST_ABOVE / float(total)
        return caution * max(gaussian, self.dimensions * float(np.exp(log_upper + reach)))

    def gate(self, n_records: float) -> float:
        """The squared distance past which a record is not learnt.

        Of `n_records` Gaussian records, most likely none lies beyond it.
        """
        return max(float(chdtri(self.dimensions, 1e-3 / n_records)), _GATE * self.limit(0.01))


@lru_cache(maxsize=1024)
def _log_quantiles(dimensions: int, probability: float) -> Floats:
    return np.asarray(np.log(fdtri(dimensions, _FREEDOMS, probability)))
