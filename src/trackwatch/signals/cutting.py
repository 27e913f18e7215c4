"""Finding passages in a recording.

A train is told from a quiet track by curvature and vibration, which neither an offset nor a slow
drift has. Every threshold is relative to the channel's own noise or to the passage's own height.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trackwatch.arrays import Bools, Floats
from trackwatch.signals.noise import LAG, WINDOW, measure_noise, noise_between
from trackwatch.signals.resampling import block_means

PAUSE_S = 2.5
"""Activity with shorter pauses is one passage: the bogies of a slow train are this far apart."""
LONGEST_PAUSE_S = 10.0
"""A long passage may pause for a quarter of its length, but never for longer than this."""

_BLOCK_S = 0.025  # Several blocks fall on one bogie at any line speed.
_BLOCKS_WANTED = 1024  # A short record gets shorter blocks, so that its quiet ends still show.
_CURVATURE_OVER_NOISE = 10.0
_NOISE_CREST = 7.0  # Gaussian noise stays under this many times its mean size.
_VIBRATION_OVER_NOISE = 2.0  # At a passage's edge. To find one takes twice as much.
_EDGE = 0.05  # A passage ends where it has fallen to this share of its height.
_MARGIN = 0.08  # Quiet signal kept at each end, as a share of the passage's length.
_CUT_SHORT = 0.2  # A record that ends at this share of a passage's height has lost part of it.
_SHORTEST = 6  # In blocks. Anything shorter is a glitch.
_FLAT_TOP_S = 60.0  # A step up and a step down within this time are one passage.
_SAMPLES_AT_ONCE = 1 << 18  # Channels are taken in groups that fit the processor's cache.


@dataclass(frozen=True, slots=True)
class Span:
    """Where one passage lies in one channel. `start:stop` includes a quiet margin at each end."""

    channel: int
    start: int
    stop: int
    level: float
    """The channel's value without a train, at `start`."""
    end_level: float
    """The same at `stop`; it differs from `level` where the channel drifts."""
    noise: float
    """The standard deviation of the channel between trains."""
    open_start: bool
    """Whether the record begins in the middle of the passage."""
    open_end: bool
    """Whether it ends there. A passage within `LONGEST_PAUSE_S` of the end may also go on."""


def find_passages(values: Floats, rate_hz: float) -> list[Span]:
    """Find the passages in each row of `values`, in order of channel and time.

    NaN counts as no activity. The noise is measured on the record itself, so at least 3 % of it
    must be quiet.
    """
    n_samples = values.shape[1]
    block = max(1, min(round(_BLOCK_S * rate_hz), n_samples // _BLOCKS_WANTED))
    group = max(1, _SAMPLES_AT_ONCE // max(1, n_samples))
    spans = []
    for first in range(0, len(values), group):
        channels = np.arange(first, min(first + group, len(values)))
        found = _search(values[first : first + group], channels.tolist(), block, rate_hz)
        # A slow, smooth passage has too little curvature to show at the first scale.
        if silent := sorted(set(channels.tolist()) - {span.channel for span in found}):
            found += _search(values[silent], silent, block * 6, rate_hz)
        spans += sorted(found, key=lambda span: span.channel)
    return spans


def _search(values: Floats, channels: list[int], block: int, rate_hz: float) -> list[Span]:
    if values.shape[1] // block < 3 * WINDOW:
        return []
    offsets = np.fmax.reduce(values[:, :: values.shape[1] // 32], axis=1)
    centred = values - offsets[:, None]
    means = block_means(centred, block)
    steps = np.diff(centred, axis=1, append=centred[:, -1:]) if block < 4 else None
    if steps is None:
        within = centred[:, : means.shape[1] * block].reshape(len(values), -1, block)
        within -= means[:, :, None]
        np.square(centred, out=centred)
    else:  # So short a block has no variance of its own to speak of.
        centred = steps**2 / 2
    variance = block_means(centred, block)
    means, vibration = _median_of_three(means), np.sqrt(_median_of_three(variance))

    curvature = np.abs(means[:, : -2 * LAG] + means[:, 2 * LAG :] - 2 * means[:, LAG:-LAG])
    ripple, noise = measure_noise(values, curvature, variance, block)
    hum = _VIBRATION_OVER_NOISE * (1 + 2 / block) * noise  # Short blocks scatter more.
    active = vibration > 2 * hum[:, None]
    active[:, LAG:-LAG] |= _curved(curvature, ripple)

    spans = []
    for row, channel in enumerate(channels):
        trace = _Trace(means[row], vibration[row], float(hum[row]), float(ripple[row]))
        runs = _join_flat_tops(_runs(active[row], rate_hz / block), trace, rate_hz / block)
        places = _neighbourhoods(runs, means.shape[1])
        between = noise_between(variance[row], places, float(noise[row]))
        for low, high in places:
            for start, stop, levels, opens in trace.passages(low, high, rate_hz / block):
                first, last = (float(offsets[row]) + level for level in levels)
                spans.append(
                    Span(channel, start * block, stop * block, first, last, between, *opens)
                )
    return spans


def _curved(curvature: Floats, ripple: Floats) -> Bools:
    """Where curvature stands out, in the rows that are more than noise with a lucky quiet spell."""
    bar = _CURVATURE_OVER_NOISE * ripple
    like_noise = np.fmin(1.6 * bar, _NOISE_CREST * curvature.mean(axis=1))
    bar[np.fmax.reduce(curvature, axis=1) < like_noise] = np.inf
    return curvature > bar[:, None]


def _median_of_three(rows: Floats) -> Floats:
    """Remove spikes that last one block."""
    before, here, after = rows[:, :-2], rows[:, 1:-1], rows[:, 2:]
    result = rows.copy()
    result[:, 1:-1] = np.maximum(
        np.minimum(before, here), np.minimum(np.maximum(before, here), after)
    )
    return result


def _runs(active: Bools, blocks_per_s: float) -> list[tuple[int, int]]:
    """Group active blocks into stretches, across the pauses that one train can have."""
    index = active.nonzero()[0]
    if not len(index):
        return []
    breaks = (index[1:] - index[:-1] > PAUSE_S * blocks_per_s).nonzero()[0].tolist()
    runs: list[tuple[int, int]] = []
    for before, last in pairwise([-1, *breaks, len(index) - 1]):
        start, stop = int(index[before + 1]), int(index[last]) + 1
        while runs:
            longer = max(stop - start, runs[-1][1] - runs[-1][0])
            if start - runs[-1][1] > min(longer / 4, LONGEST_PAUSE_S * blocks_per_s):
                break
            start = runs.pop()[0]
        runs.append((start, stop))
    return [(start, stop) for start, stop in runs if stop - start >= _SHORTEST]


def _join_flat_tops(
    runs: list[tuple[int, int]], trace: "_Trace", blocks_per_s: float
) -> list[tuple[int, int]]:
    joined = runs[:1]
    for start, stop in runs[1:]:
        near = start - joined[-1][1] < _FLAT_TOP_S * blocks_per_s
        if near and trace.step(*joined[-1]) * trace.step(start, stop) < 0:
            start = joined.pop()[0]
        joined.append((start, stop))
    return joined


def _neighbourhoods(runs: list[tuple[int, int]], n_blocks: int) -> list[tuple[int, int]]:
    """Widen each run into the quiet around it, at most halfway to the next."""
    limits = [0, *((left[1] + right[0]) // 2 for left, right in pairwise(runs)), n_blocks]
    reaches = [(stop - start) // 4 + WINDOW for start, stop in runs]
    return [
        (max(low, start - reach), min(high, stop + reach))
        for (start, stop), reach, (low, high) in zip(runs, reaches, pairwise(limits), strict=False)
    ]


@dataclass(frozen=True, slots=True)
class _Trace:
    """One channel, block by block."""

    means: Floats
    vibration: Floats
    hum: float
    """The most vibration that noise causes."""
    ripple: float
    """The curvature that noise usually causes."""

    def step(self, start: int, stop: int) -> int:
        """The direction in which a run leaves the level changed, or 0 if it returns."""
        run = self.means[start:stop]
        change = run[-1] - run[0]
        return int(np.sign(change)) if abs(change) > np.ptp(run) / 2 else 0

    def passages(
        self, low: int, high: int, blocks_per_s: float
    ) -> list[tuple[int, int, tuple[float, float], tuple[bool, bool]]]:
        """Trim a neighbourhood to its passages: start, stop, levels at the ends, open ends."""
        means, vibration = self.means[low:high], self.vibration[low:high]
        if np.isnan(means.sum()):
            known = np.flatnonzero(~np.isnan(means))
            means = np.interp(np.arange(len(means)), known, means[known])
            vibration = np.nan_to_num(vibration)
        before, after = self._levels(means)
        slope = (after - before) / len(means)
        deviation = np.abs(means - (before + slope * np.arange(len(means), dtype=means.dtype)))
        height = max(float(deviation.max()), float(vibration.max()))
        loud = deviation > max(_EDGE * height, 2.5 * self.ripple)
        loud |= vibration > max(_EDGE * height, self.hum)

        def is_open(at: int) -> bool:
            return bool(max(deviation[at], vibration[at] - self.hum) > _CUT_SHORT * height)

        found = []
        for first, last in _runs(loud, blocks_per_s):
            margin = round(_MARGIN * (last - first)) + 1
            start, stop = max(0, first - margin), min(len(means), last + margin)
            opens = (
                low + first == 0 and is_open(0),
                low + last == len(self.means) and is_open(-1),
            )
            levels = (before + slope * start, before + slope * stop)
            found.append((low + start, low + stop, levels, opens))
        return found

    def _levels(self, means: Floats) -> tuple[float, float]:
        """The quiet level at each end. An end that lies within the passage takes the other's."""
        head, tail = means[:WINDOW].tolist(), means[-WINDOW:].tolist()
        before, after = sum(head) / len(head), sum(tail) / len(tail)
        head_range, tail_range = max(head) - min(head), max(tail) - min(tail)
        busy = 5 * self.ripple
        if head_range > max(busy, 4 * tail_range):
            return after, after
        if tail_range > max(busy, 4 * head_range):
            return before, before
        return before, after
