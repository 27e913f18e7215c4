"""An area's standard signal for one type of train, and passages laid onto it."""

from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Floats
from trackwatch.signals.alignment import SCALE_RANGE, choose_standard
from trackwatch.signals.matching import Template, correlate_rows
from trackwatch.signals.outline import (
    FULL_SCALE,
    N_BANDS,
    N_FRAMES,
    OUTLINE_POINTS,
    band_edges_hz,
    log_powers,
    redraw,
)
from trackwatch.signals.resampling import sample_rows
from trackwatch.signals.signature import Signatures
from trackwatch.track.columns import Columns

_FOUNDERS = 40  # The standard signal is the median of this many first passages.
_TICKS = np.arange(OUTLINE_POINTS, dtype=np.float32)
_POINTS_PER_FRAME = OUTLINE_POINTS // N_FRAMES
_FRAME_TICKS = (np.arange(N_FRAMES) + 0.5) * _POINTS_PER_FRAME
_VIBRATION_FROM = 120  # In cycles per passage: about where the aligned waveform's detail ends.
_AT_ONCE = 128  # Passages are resampled in batches that fit the processor's cache.


@dataclass(frozen=True)
class Standard:
    """The time grid, and the waveform, that all passages of one kind are aligned to."""

    shape: Floats
    """Shape (OUTLINE_POINTS,), about 1 high."""
    duration_s: float
    top_edge: int

    @property
    def edges_hz(self) -> Floats:
        """The edges of its vibration bands."""
        return band_edges_hz(self.top_edge)

    @property
    def first_band(self) -> int:
        """The lowest band that holds vibration, and not mostly the waveform itself.

        The waveform's own spectrum slides through the lower bands as the speed changes.
        """
        cycles = self.edges_hz * self.duration_s
        return min(int(np.searchsorted(cycles, _VIBRATION_FROM)), N_BANDS - 2)

    def align(self, passages: Columns) -> Columns:
        """Lay outlines onto the standard.

        `amplitude` is a passage's height in the signal's units. `waveform` and `vibration` (log
        power, by band and then frame) are relative to it, so neither changes with load or gain.
        """
        shapes = _shapes(passages)
        match = Template(self.shape, SCALE_RANGE, bends=True).match(shapes, insist=True)
        positions = match.positions(_TICKS[::2], OUTLINE_POINTS).astype(np.float32)
        frames = match.positions(_FRAME_TICKS, OUTLINE_POINTS) / _POINTS_PER_FRAME - 0.5
        powers = log_powers(passages["vibration"], passages["top_edge"], self.top_edge)
        waveforms = np.empty_like(positions)
        for start in range(0, len(shapes), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            waveforms[rows] = redraw(shapes[rows], positions[rows], 2 * match.scale[rows])
            powers[rows] = powers[rows] @ _interpolation(frames[rows].astype(np.float32))
        standard = redraw(self.shape[None].astype(np.float32), _TICKS[None, ::2], np.array([2]))[0]
        correlation = correlate_rows(waveforms, standard)

        # A faint tail may fall inside one cut and outside the next. What was cut off is unknown.
        kept = (positions >= 0) & (positions <= OUTLINE_POINTS - 1)
        height = (waveforms * kept) @ standard / (kept @ standard**2 + 1e-12)
        waveforms = np.where(kept, waveforms, height[:, None] * standard)
        np.copyto(powers, np.nan, where=((frames < -0.5) | (frames > N_FRAMES - 0.5))[:, None])

        waveforms -= waveforms.mean(axis=1, keepdims=True)
        standard -= standard.mean()
        gain = np.maximum(waveforms @ standard / (standard @ standard), 1e-2)[:, None]
        return {
            "time_scale": match.scale * passages["duration_s"] / self.duration_s,
            "bend": match.bend,
            "correlation": correlation,
            "misfit": match.misfit,
            "amplitude": gain[:, 0] * passages["height"],
            "waveform": waveforms / gain,
            "vibration": powers.reshape(len(shapes), -1) - 2 * np.log(gain),
        }

    def signatures(self, aligned: Columns, usual_vibration: Floats) -> Signatures:
        """What the detector sees. `usual_vibration` stands in for what was not recorded."""
        amplitude = aligned["amplitude"].astype(np.float64)[:, None]
        vibration = aligned["vibration"].astype(np.float32, copy=False)
        powers = np.exp(np.where(np.isnan(vibration), usual_vibration, vibration)) * amplitude**2
        return Signatures(
            aligned["waveform"] * amplitude,
            powers.reshape(-1, N_BANDS, N_FRAMES)[:, self.first_band :],
            self.edges_hz[self.first_band :] * self.duration_s,
            np.log(aligned["time_scale"])[:, None],
        )


def found_standard(passages: Columns, named: str | None) -> Standard:
    """Make a standard from an area's first passages, or take that of the `named` recording."""
    if len(rows := np.flatnonzero(passages["recording"] == named)):
        chosen = int(rows[0])
        shape, duration_s = _shapes(passages)[chosen], passages["duration_s"][chosen]
    else:
        shapes = _shapes(passages)[:_FOUNDERS]
        chosen = choose_standard(list(shapes))
        match = Template(shapes[chosen], SCALE_RANGE, bends=True).match(shapes)
        fits = ~match.misfit | (np.arange(len(shapes)) == chosen)
        # The chosen train may have braked, so take the grid of the median change of speed.
        curve = _TICKS * (_TICKS / (OUTLINE_POINTS - 1) - 1) * np.median(match.bend[fits])
        positions = match.positions(_TICKS - curve, OUTLINE_POINTS)
        shape = np.median(sample_rows(shapes, positions)[fits], axis=0)
        duration_s = np.median((match.scale * passages["duration_s"][:_FOUNDERS])[fits])
    return Standard(shape, float(duration_s), int(passages["top_edge"][chosen]))


def _shapes(passages: Columns) -> Floats:
    shapes: Floats = passages["shape"] * np.float32(1 / FULL_SCALE)
    return shapes


def _interpolation(frames: Floats) -> Floats:
    """Matrices that take each passage's frames to the standard's: (n, N_FRAMES, N_FRAMES)."""
    sources = np.arange(N_FRAMES, dtype=np.float32)[:, None]
    weights: Floats = 1 - np.abs(frames.clip(0, N_FRAMES - 1)[:, None, :] - sources)
    return weights.clip(min=0)
