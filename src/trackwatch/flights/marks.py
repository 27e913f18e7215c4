"""Flights that an analyst has marked, and which other flights are like them.

A flight's kind is the pattern of its deviations: which parameters, which way, and when.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Array, Bools, Floats, Ints
from trackwatch.flights.reduction import blur

_ORDINARY, _CLEAR = 2.0, 4.0
"""A deviation starts to count towards a flight's kind, and counts in full, at these sizes."""
_BLUR = 0.08
"""Events this share of the phase apart count as being at about the same moment."""
_ALIKE = 0.7
"""The least cosine between the patterns of two flights of one kind."""
_SAME_PARAMETERS = 0.9
"""A confirmed event is also known at another moment, by its parameters and directions alone."""
_MOST_ACCEPTED = 1.6
"""Accepting a departure does not accept one that is more than this many times as large."""
_LEAST_CONFIRMED = 0.5
_UNEXCUSED = 6.0
"""A deviation of this size needs an explanation of its own."""


@dataclass(frozen=True)
class Departures:
    """How flights differ from their clusters. Both arrays have shape (n, rows, samples)."""

    deviations: Floats
    """In standard deviations."""
    offsets: Floats
    """In the vectors' units, which are the same in every cluster and month. 0 where ordinary."""

    @classmethod
    def of(cls, offsets: Floats, deviations: Floats) -> "Departures":
        """From both layers, of shape (n, 2, rows, samples), take the one that is clearer.

        A large event also bends the reduced part, and so leaves echoes all over the remainder. An
        echo is known by the whole vector being no way off there.
        """
        echo = offsets[:, 0] * offsets[:, 1] < offsets[:, 1] ** 2 / 3
        whole = echo | (np.abs(deviations[:, 0]) >= np.abs(deviations[:, 1]))
        clearer = np.where(whole, deviations[:, 0], deviations[:, 1])
        weights = np.clip((np.abs(clearer) - _ORDINARY) / (_CLEAR - _ORDINARY), 0, 1)
        return cls(clearer, weights * np.where(whole, offsets[:, 0], offsets[:, 1]))


@dataclass(frozen=True)
class Mark:
    """One marked flight."""

    flight: str
    confirmed: bool
    """A confirmed event, as opposed to an acceptable flight."""
    note: str
    offsets: Floats
    """Shape (rows, samples): its departure from its cluster when it was scored."""
    cluster: int = -1
    """The small cluster that such events had formed before one of them was confirmed, if any."""

    def matches(self, flights: Departures, clusters: Ints) -> Bools:
        """Which flights are of this kind. In doubt, a flight stays flagged."""
        own, others = _pattern(self.offsets[None]), _pattern(flights.offsets)
        strength = np.abs(flights.offsets).max(axis=(1, 2)) / max(np.abs(self.offsets).max(), 1e-9)
        alike = _cosines(others, own) >= _ALIKE
        sizes = np.abs(flights.deviations)
        if self.confirmed:
            alike |= _cosines(others.sum(axis=-1), own.sum(axis=-1)) >= _SAME_PARAMETERS
            alike &= (sizes.max(axis=(1, 2)) >= _CLEAR) & (strength >= _LEAST_CONFIRMED)
            return np.asarray(alike | (clusters == self.cluster))
        # Whatever else is odd about a flight is not excused.
        near = blur(sizes.shape[-1], _BLUR) > 0.3
        excused = (_sides(self.offsets[None])[..., None] * near).max(axis=-2)
        beyond = _sides(flights.offsets) > 2 * _MOST_ACCEPTED * excused
        unexcused = (np.tile(sizes, (1, 2, 1)) * beyond).max(axis=(1, 2))
        return np.asarray(alike & (strength <= _MOST_ACCEPTED) & (unexcused < _UNEXCUSED))


def marks_to_arrays(marks: Sequence[Mark]) -> dict[str, Array]:
    """The marks as one array for each field."""
    return {name: np.array([getattr(m, name) for m in marks]) for name in Mark.__annotations__}


def marks_from_arrays(arrays: Mapping[str, Array]) -> tuple[Mark, ...]:
    """Undo `marks_to_arrays`."""
    rows = zip(*(arrays[name] for name in Mark.__annotations__), strict=True)
    return tuple(Mark(str(f), bool(c), str(n), o, int(k)) for f, c, n, o, k in rows)


def _sides(offsets: Floats) -> Floats:
    """The upward departures of each row, and then the downward ones."""
    return np.concatenate([offsets, -offsets], axis=1).clip(min=0.0)


def _pattern(offsets: Floats) -> Floats:
    return np.asarray(_sides(offsets) @ blur(offsets.shape[-1], _BLUR))


def _cosines(patterns: Floats, own: Floats) -> Floats:
    flat = patterns.reshape(len(patterns), -1)
    lengths = np.linalg.norm(flat, axis=1) * np.linalg.norm(own)
    return np.asarray(flat @ own.ravel() / np.maximum(lengths, 1e-12))
