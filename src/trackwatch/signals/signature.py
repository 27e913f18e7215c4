"""What the damage detector sees of a passage: a smooth waveform, and band powers along it."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct

from trackwatch.arrays import Array, Floats
from trackwatch.signals.bands import band_powers, lowest_frequency

WAVEFORM_LENGTH = 2048
MAX_FRAMES = 32
MIN_FRAME_SAMPLES = 12
BANDS_PER_OCTAVE = 2
MIN_SAMPLES = 16
# Rows are summarised this many samples at a time, which stays in the processor's cache.
CHUNK_SAMPLES = 2**17


@dataclass(frozen=True)
class Signatures:
    """Summaries of aligned passages, a row each. Indexing with a slice, mask or list picks rows."""

    waveforms: Floats
    """(n, length): the passage, smoothed and sampled coarsely, in the signal's units."""
    powers: Floats
    """(n, n_bands, n_frames): mean squares in those units, over equal frames of the same span."""
    edges: Floats
    """(n_bands + 1,): the bands' edges, ascending, in cycles per passage."""
    conditions: Floats | None = None
    """(n, n_conditions): harmless causes of change, such as the logarithm of the time scale."""

    def __len__(self) -> int:
        return len(self.waveforms)

    def __getitem__(self, rows: slice | Array | list[int]) -> "Signatures":
        conditions = None if self.conditions is None else self.conditions[rows]
        return Signatures(self.waveforms[rows], self.powers[rows], self.edges, conditions)


def summarise(passages: Floats, conditions: Floats | None = None) -> Signatures:
    """The signatures of aligned passages (n, n_samples), as fine as suits their length."""
    n, n_samples = passages.shape
    length = min(n_samples, WAVEFORM_LENGTH)
    n_frames = int(np.clip(n_samples // MIN_FRAME_SAMPLES, 1, MAX_FRAMES))
    edges = _band_edges(lowest_frequency(n_samples, n_frames))
    waveforms = np.empty((n, length))
    powers = np.empty((n, len(edges) - 1, n_frames))
    step = max(1, CHUNK_SAMPLES // n_samples)
    for start in range(0, n, step):
        rows = slice(start, start + step)
        chunk = passages[rows].astype(np.float64)
        with np.errstate(invalid="ignore"):
            chunk -= chunk.mean(axis=1, keepdims=True)
            waveforms[rows] = chunk if length == n_samples else _smooth(chunk, length)
            powers[rows] = band_powers(chunk, edges, n_frames)
    return Signatures(waveforms, powers, edges * n_samples, conditions)


def _smooth(passages: Floats, length: int) -> Floats:
    smooth: Floats = idct(dct(passages, norm="forward")[:, :length], norm="forward")
    return smooth


def _band_edges(lowest: float) -> Floats:
    n_bands = max(1, int(BANDS_PER_OCTAVE * np.log2(0.5 / lowest)))
    return np.geomspace(lowest, 0.5, n_bands + 1)
