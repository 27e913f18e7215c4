"""Impulsive sensor noise: isolated samples far off a signal's course."""

import numpy as np

from trackwatch.arrays import Floats

# In shorter signals a sample or two may be a whole feature of the waveform.
MIN_SAMPLES = 256
BLOCK = 16
# Both in local standard deviations. Gaussian noise next to never reaches the first.
SPIKE_HEIGHT = 6.0
CLIPPED_HEIGHT = 3.5
# More than could be damaged, so the spikes belong to the sensor.
MIN_SPIKY_SHARE = 0.35


def are_spiky(signals: Floats) -> bool:
    """Whether spikes are usual in these rows, as they are in heavy-tailed noise."""
    if signals.shape[1] < MIN_SAMPLES or not len(signals):
        return False
    offsets, spread = _offsets(signals)
    spiky = (np.abs(offsets) > SPIKE_HEIGHT * spread).any(axis=1)
    return bool(spiky.mean() >= MIN_SPIKY_SHARE)


def clip_spikes(signals: Floats) -> Floats:
    """Cut spikes of one or two samples down to the noise around them. Bursts and steps stay."""
    offsets, spread = _offsets(signals)
    limit = CLIPPED_HEIGHT * spread
    clipped: Floats = signals - offsets + np.clip(offsets, -limit, limit)
    return clipped


def _offsets(signals: Floats) -> tuple[Floats, Floats]:
    """Each sample's offset from the median of the five around it, and the local noise level."""
    n, n_samples = signals.shape
    padded = np.pad(signals, ((0, 0), (2, 2 + -n_samples % BLOCK)), "reflect")
    a, b, c, d, e = (padded[:, i : padded.shape[1] - 4 + i] for i in range(5))
    # The middle two of the four neighbours bound the median of all five.
    one = np.maximum(np.minimum(a, b), np.minimum(d, e))
    other = np.minimum(np.maximum(a, b), np.maximum(d, e))
    offsets = c - np.clip(c, np.minimum(one, other), np.maximum(one, other))
    # The median size of a difference of two Gaussian samples is close to their deviation.
    steps = np.sort(np.abs(d - b).reshape(n, -1, BLOCK))[:, :, BLOCK // 2]
    around = np.pad(steps, ((0, 0), (1, 1)), "edge")
    spread = np.maximum(steps, (around[:, :-2] + steps + around[:, 2:]) / 3)
    return offsets[:, :n_samples], np.repeat(spread, BLOCK, axis=1)[:, :n_samples]
