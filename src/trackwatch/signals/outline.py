"""A passage boiled down to about 1.4 kB: its smooth waveform, and its vibration along the way.

Vibration is measured before any stretching, in bands that are fixed in hertz, because a crack rings
at the same pitch under a fast train and a slow one.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from trackwatch.arrays import Array, Floats
from trackwatch.signals.bands import band_powers
from trackwatch.signals.resampling import block_means, sample_rows

OUTLINE_POINTS = 512
N_BANDS = 12
N_FRAMES = 32
DB_PER_NAT = 10 / math.log(10)
FULL_SCALE = 32767
"""The stored value of a passage's height."""

_ANCHOR_HZ = 500.0  # Band edges lie whole half-octaves from this, whatever the sample rate.
_OVERSAMPLING = 3
_STEPS_PER_NAT = 10  # Powers are stored in steps of 0.43 dB, down to 110 dB under the height.


@dataclass(frozen=True, slots=True)
class Outline:
    """One passage, relative to its own height."""

    duration_s: float
    height: float
    """The largest departure from the quiet level, in the signal's units."""
    shape: Array
    """int16, shape (OUTLINE_POINTS,): evenly spaced over the passage."""
    top_edge: int
    """The number of the highest band edge; see `band_edges_hz`."""
    vibration: Array
    """uint8, shape (N_BANDS * N_FRAMES,); see `log_powers`."""


def draw_outline(samples: Floats, levels: tuple[float, float], rate_hz: float) -> Outline:
    """Outline a passage whose quiet level runs from `levels[0]` to `levels[1]`."""
    block = max(1, len(samples) // (4 * OUTLINE_POINTS))
    # Up to 2 % of the closing margin goes, to leave a length that the FFT is quick at.
    n_blocks = fft.prev_fast_len(len(samples) // block)
    signal = samples[: n_blocks * block] - samples.dtype.type(levels[0])
    signal = signal.astype(np.float32, copy=False)
    means = block_means(signal, block)
    means -= np.arange(n_blocks, dtype=np.float32) * (
        (levels[1] - levels[0]) * block / len(samples)
    )
    shape = fft.irfft(fft.rfft(means, norm="forward"), OUTLINE_POINTS, norm="forward")
    height = float(np.abs(shape).max()) or 1.0
    signal *= 1 / height
    top_edge, edges = _bands(rate_hz)
    powers = band_powers(signal, edges, N_FRAMES).ravel()
    steps = (np.log(powers + 1e-30) * -_STEPS_PER_NAT + 0.5).clip(0, 255)
    shape = np.rint(shape * (FULL_SCALE / height))
    return Outline(
        len(signal) / rate_hz, height, shape.astype(np.int16), top_edge, steps.astype(np.uint8)
    )


def redraw(shapes: Floats, positions: Floats, stretch: Floats) -> Floats:
    """Outlines at new `positions`, `stretch` points apart, without the detail that would alias.

    Plain interpolation would blur a passage by an amount that depends on where its samples fell,
    and the detector would see that.
    """
    spectra = fft.rfft(shapes, norm="forward")
    cycles = np.arange(spectra.shape[1], dtype=np.float32) / OUTLINE_POINTS
    spectra *= ((0.55 - cycles * stretch.astype(np.float32)[:, None]) * 4).clip(0, 1)
    fine = fft.irfft(spectra, _OVERSAMPLING * OUTLINE_POINTS, norm="forward")
    return sample_rows(fine, positions * _OVERSAMPLING)


def band_edges_hz(top_edge: int) -> Floats:
    """The edges of the bands, ascending."""
    return _ANCHOR_HZ * 2 ** (np.arange(top_edge - N_BANDS, top_edge + 1) / 2)


def name_band(low_hz: float, high_hz: float) -> str:
    """A band in words, such as `88.4-125 Hz`."""
    low, high = (float(f"{edge:.3g}") for edge in (low_hz, high_hz))
    return f"{low:g}-{high:g} Hz"


def log_powers(vibration: Array, top_edges: Array, top_edge: int) -> Floats:
    """Decode outlines' vibration into the bands under `top_edge`: (n, N_BANDS, N_FRAMES).

    Values are natural logarithms of power over height squared. They are NaN in a band that a
    passage recorded at another rate does not have.
    """
    powers = vibration.reshape(-1, N_BANDS, N_FRAMES) * np.float32(-1 / _STEPS_PER_NAT)
    for other in set(top_edges.tolist()) - {top_edge}:
        rows, bands = top_edges == other, np.arange(N_BANDS) + top_edge - other
        moved = powers[rows][:, bands.clip(0, N_BANDS - 1)]
        moved[:, (bands < 0) | (bands >= N_BANDS)] = np.nan
        powers[rows] = moved
    return powers


@lru_cache(maxsize=64)
def _bands(rate_hz: float) -> tuple[int, Floats]:
    # A measured rate may fall a little short of the nominal one.
    top_edge = math.floor(2 * math.log2(1.02 * rate_hz / 2 / _ANCHOR_HZ))
    return top_edge, band_edges_hz(top_edge) / rate_hz
