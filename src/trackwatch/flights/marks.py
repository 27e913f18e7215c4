"""Flights that an analyst has marked, and which other flights are like them.

A flight's kind is the pattern of its deviations: which parameters, which way, and when.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Array, Bools, Floats, Ints
from trackwatch.flights.reduction import blur

_ORDINARY = 2.5
"""Deviations of up to this many standard deviations are no part of a flight's kind."""
_BLUR = 0.08
"""Events this share of the phase apart count as being at about the same moment."""
_ALIKE = 0.75
"""The least cosine between the patterns of two flights of one kind."""
_SAME_PARAMETERS = 0.9
"""A confirmed event is also known at another moment, by its parameters and directions alone."""
_MOST_ACCEPTED = 1.6
"""Accepting a deviation does not accept one that is more than this many times as large."""
_LEAST_CONFIRMED = 0.5
_CLEAR = 5.0
"""A deviation that would need an explanation of its own, in standard deviations."""


@dataclass(frozen=True)
class Mark:
    """One marked flight."""

    flight: str
    confirmed: bool
    """A confirmed event, as opposed to an acceptable flight."""
    note: str
    deviations: Floats
    """Shape (2, rows, samples), in standard deviations, from its cluster when it was scored."""
    cluster: int = -1
    """The small cluster that such events had formed before one of them was confirmed, if any."""

    def matches(self, deviations: Floats, clusters: Ints) -> Bools:
        """Which flights are of this kind. In doubt, a flight stays flagged."""
        own, others = _pattern(self.deviations[None]), _pattern(deviations)
        peak = np.abs(self.deviations).max()
        strength = np.abs(deviations).max(axis=(1, 2, 3)) / max(peak, 1e-9)
        alike = _cosines(others, own) >= _ALIKE
        if self.confirmed:
            alike |= _cosines(others.sum(axis=-1), own.sum(axis=-1)) >= _SAME_PARAMETERS
            clear = peak * strength >= _CLEAR
            alike &= clear & (strength >= _LEAST_CONFIRMED)
            return np.asarray(alike | (clusters == self.cluster))
        # Whatever else is odd about a flight is not excused.
        excused = _MOST_ACCEPTED * _nearby_peak(np.abs(self.deviations))
        unexplained = (np.abs(deviations) - excused).max(axis=(1, 2, 3))
        return np.asarray(alike & (strength <= _MOST_ACCEPTED) & (unexplained < _CLEAR))


def marks_to_arrays(marks: Sequence[Mark]) -> dict[str, Array]:
    """The marks as one array for each field."""
    return {name: np.array([getattr(m, name) for m in marks]) for name in Mark.__annotations__}


def marks_from_arrays(arrays: Mapping[str, Array]) -> tuple[Mark, ...]:
    """Undo `marks_to_arrays`."""
    rows = zip(*(arrays[name] for name in Mark.__annotations__), strict=True)
    return tuple(Mark(str(f), bool(c), str(n), d, int(k)) for f, c, n, d, k in rows)


def _pattern(deviations: Floats) -> Floats:
    """What lies beyond the ordinary, upwards and downwards apart, blurred in time."""
    excess = np.maximum(np.concatenate([deviations, -deviations], axis=1) - _ORDINARY, 0.0)
    return np.asarray(excess @ blur(deviations.shape[-1], _BLUR))


def _nearby_peak(sizes: Floats) -> Floats:
    near = blur(sizes.shape[-1], _BLUR) > 0.3
    return np.asarray((sizes[..., None] * near).max(axis=-2))


def _cosines(patterns: Floats, own: Floats) -> Floats:
    flat = patterns.reshape(len(patterns), -1)
    lengths = np.linalg.norm(flat, axis=1) * np.linalg.norm(own)
    return np.asarray(flat @ own.ravel() / np.maximum(lengths, 1e-12))
