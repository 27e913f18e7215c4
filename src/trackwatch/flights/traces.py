"""One parameter of one flight: cleaned, thinned for the history, and sampled on a grid."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trackwatch.arrays import Bools, Floats
from trackwatch.flights.settings import Event

LONG_GAP_STEPS = 8
"""A gap of more than this many of the parameter's own steps is long."""

_SPIKE_STEPS = 12
"""One or two samples that leap this many ordinary changes out and back are a recording fault."""
_KEPT_IN_WINDOW = 256
"""Samples kept across a phase of known length: twice the most that a model may use."""
_KEPT_PER_E_FOLD = 64
"""Else the kept samples lie 1/64 of their distance from the anchor apart, to suit any length."""
_FINEST_S = 0.25


@dataclass(frozen=True)
class Trace:
    """Finite values at strictly rising times."""

    time_s: Floats
    values: Floats
    step_s: float
    """The usual time between samples in the file."""
    gaps_s: Floats
    """Shape (n, 2): where each long gap begins and ends."""

    @classmethod
    def of(cls, time_s: Floats, values: Floats) -> "Trace | None":
        """Clean a column whose times are sorted. None if it has fewer than two values."""
        known = np.isfinite(values)
        time_s, values = time_s[known], values[known].astype(float)
        first = np.diff(time_s, prepend=-np.inf) > 0
        time_s, values = time_s[first], values[first]
        if len(values) < 2:
            return None
        sound = ~_spikes(values)
        time_s, values = time_s[sound], values[sound]
        steps = np.diff(time_s)
        # Position reports come faster near the ground, so the median would be too short.
        step_s = _order_statistic(steps, 0.8)
        before = np.flatnonzero(steps > LONG_GAP_STEPS * step_s)
        return cls(time_s, values, step_s, np.stack([time_s[before], time_s[before + 1]], axis=1))

    def crossing_s(self, event: Event) -> float | None:
        """When the event happens, if it does."""
        if event.falls_below is not None:
            excess = event.falls_below - self.values
        else:
            excess = self.values - (event.rises_above or 0.0)
        crossings = np.flatnonzero((excess[:-1] <= 0) & (excess[1:] > 0))
        if not len(crossings):
            return None
        index = crossings[0 if event.occurrence == "first" else -1]
        return float(np.interp(0.0, excess[index : index + 2], self.time_s[index : index + 2]))

    def thinned(self, anchor_s: float, start_s: float, end_s: float) -> "Trace":
        """Count time from the anchor, and keep enough samples from `start_s` to `end_s`."""
        time_s, gaps_s = self.time_s - anchor_s, self.gaps_s - anchor_s
        if np.isfinite(end_s - start_s):
            position = (time_s - start_s) * _KEPT_IN_WINDOW / (end_s - start_s)
        else:
            position = _KEPT_PER_E_FOLD * np.arcsinh(time_s / (_KEPT_PER_E_FOLD * _FINEST_S))
        kept = np.diff(np.floor(position), prepend=-np.inf) > 0
        kept[np.searchsorted(time_s, gaps_s[:, 0])] = True
        first = max(int(np.searchsorted(time_s, start_s, side="right")) - 1, 0)
        last = min(int(np.searchsorted(time_s, end_s)), len(time_s) - 1)
        kept[:first], kept[last:], kept[[first, last]] = False, False, True
        within = (gaps_s[:, 1] > start_s) & (gaps_s[:, 0] < end_s)
        return Trace(time_s[kept], self.values[kept], self.step_s, gaps_s[within])

    def longest_gap_s(self, start_s: float, end_s: float) -> float:
        """The longest part of this span that lies in a long gap, or long outside the samples."""
        outside_s = max(self.time_s[0] - start_s, end_s - self.time_s[-1])
        longest_s = outside_s if outside_s > LONG_GAP_STEPS * self.step_s else 0.0
        for gap_start_s, gap_end_s in self.gaps_s.tolist():
            longest_s = max(longest_s, min(gap_end_s, end_s) - max(gap_start_s, start_s))
        return float(min(longest_s, end_s - start_s))

    def at(self, grid_s: Floats, *, angle: bool, discrete: bool) -> Floats:
        """The values at evenly spaced times. Angles turn the short way round.

        A discrete value is held until the next sample, and averaged over each step of the grid,
        so that the moment of a switch is not rounded to the grid.
        """
        values = np.unwrap(self.values, period=360) if angle else self.values
        if not discrete:
            return np.asarray(np.interp(grid_s, self.time_s, values))
        edges_s = np.concatenate([grid_s[:1], (grid_s[:-1] + grid_s[1:]) / 2, grid_s[-1:]])
        held = np.maximum(np.searchsorted(self.time_s, edges_s, side="right") - 1, 0)
        areas = np.concatenate([[0.0], np.cumsum(values[:-1] * np.diff(self.time_s))])[held]
        areas += values[held] * (edges_s - self.time_s[held])
        return np.where(held[1:] == held[:-1], values[held[1:]], np.diff(areas) / np.diff(edges_s))


def _spikes(values: Floats) -> Bools:
    spikes = np.zeros(len(values), dtype=bool)
    changes = np.abs(np.diff(values))
    limit = _SPIKE_STEPS * _order_statistic(changes, 0.9)
    # A parameter that hardly ever changes is a switch, whose short pulses are real.
    if len(values) >= 5 and 0 < limit < changes.max():
        medians = np.median(sliding_window_view(values, 5), axis=1)
        spikes[2:-2] = np.abs(values[2:-2] - medians) > limit
    return spikes


def _order_statistic(values: Floats, share: float) -> float:
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])
