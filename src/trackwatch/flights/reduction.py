"""Normalising flights and reducing them to a few coordinates, as fixed by the first period."""

from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Bools, Floats, Ints

_EXPLAINED = 0.95
_ABOVE_NOISE = 2.5
"""In white noise, no singular value is this many times the median one."""
_FLIGHTS_PER_AXIS = 16
_FEWEST_AXES, _MOST_AXES = 3, 10
_TYPICAL = 0.9
"""Scales and axes are set by this share of flights, so that a few wild ones cannot set them."""
_FEATURE_KNEE = 3.0
"""Ready-made features, such as a kurtosis, have long tails. Past this they go on a log scale."""
_SWITCH_BLUR = 0.08
"""Discrete parameters are blurred over this share of the phase, so that a switch that comes a
little late is a small departure, and one that comes very late a large one."""
_SWITCH_SPREAD = 0.1
"""The least scale of a discrete parameter, as a share of its range."""
_WILDEST = 1e6
"""Larger deviations are all alike, and would only cost precision."""


@dataclass(frozen=True)
class Reduction:
    """Curves of shape (n, parameters, samples) become vectors of shape (n, rows, samples).

    An angle has two rows, its cosine and its sine, so that 359 and 1 degrees lie side by side.
    """

    is_angle: Bools
    is_discrete: Bools
    centre: Floats
    """Shape (rows, samples): the median flight."""
    scales: Floats
    """Shape (rows, 1): one for each parameter, as in the paper."""
    axes: Floats
    """Shape (k, rows * samples): the principal axes."""

    @classmethod
    def fit(cls, curves: Floats, is_angle: Bools, is_discrete: Bools) -> "Reduction":
        """Fix the normalisation and the axes."""
        rows = _rows(curves, is_angle, is_discrete)
        centre = np.median(rows, axis=0)
        owner = _owners(is_angle)
        squares = ((rows - centre) ** 2).mean(axis=2)
        pooled = np.array([squares[:, owner == k].sum(axis=1) for k in range(len(is_angle))])
        typical = np.quantile(pooled, _TYPICAL, axis=1)
        # Where nearly all flights agree exactly, the others set the scale. If there are no
        # others, any departure is large.
        caps = np.where(typical > 1e-12 * pooled.mean(axis=1), 4 * typical, np.inf)
        spreads = np.sqrt(np.minimum(pooled, caps[:, None]).mean(axis=1))
        spreads = np.maximum(spreads, _SWITCH_SPREAD * is_discrete * np.ptp(curves, axis=(0, 2)))
        spreads = spreads[owner]
        still = 1e-3 * np.abs(centre).max(axis=1)
        scales = np.where(spreads > 1e-9 * still, spreads, np.where(still > 0, still, 1e-3))
        scales = scales[:, None]

        scaled = cls(is_angle, is_discrete, centre, scales, axes=np.empty(0))
        flat = scaled.vectors(curves).reshape(len(curves), -1)
        lengths = np.linalg.norm(flat, axis=1)
        flat *= np.minimum(1, np.quantile(lengths, _TYPICAL) / np.maximum(lengths, 1e-12))[:, None]
        _, singular, axes = np.linalg.svd(flat, full_matrices=False)
        explained = np.cumsum(singular**2)
        needed = int(np.searchsorted(explained, _EXPLAINED * explained[-1])) + 1
        above_noise = int(np.count_nonzero(singular > _ABOVE_NOISE * np.median(singular)))
        if len(singular) > _MOST_AXES:
            needed = min(needed, above_noise)
        count = max(min(needed, len(curves) // _FLIGHTS_PER_AXIS, _MOST_AXES), _FEWEST_AXES)
        return cls(is_angle, is_discrete, centre, scales, axes[:count])

    @property
    def owners(self) -> Ints:
        """The parameter that each row stands for."""
        return _owners(self.is_angle)

    def vectors(self, curves: Floats) -> Floats:
        """Each flight's departure from the median flight, in units of the usual departure."""
        vectors = (_rows(curves, self.is_angle, self.is_discrete) - self.centre) / self.scales
        if vectors.shape[2] == 1:
            vectors = _FEATURE_KNEE * np.arcsinh(vectors / _FEATURE_KNEE)
        return np.asarray(vectors.clip(-_WILDEST, _WILDEST))

    def curves(self, vectors: Floats) -> Floats:
        """Undo `vectors`. Angles come back between -180 and 180 degrees."""
        if vectors.shape[2] == 1:
            vectors = _FEATURE_KNEE * np.sinh(vectors / _FEATURE_KNEE)
        rows = vectors * self.scales + self.centre
        curves, sines = np.split(rows, [len(self.is_angle)], axis=1)
        curves[:, self.is_angle] = np.degrees(np.arctan2(sines, curves[:, self.is_angle]))
        return np.asarray(curves)

    def split(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Each flight's position, and its remainder: the part of its vector that the axes miss.

        A position holds the coordinates along the axes, and then the remainder's length, so that
        a new kind of flight shows even in a direction that the first period never saw.
        """
        flat = vectors.reshape(len(vectors), -1)
        coordinates = flat @ self.axes.T
        if len(self.axes) == flat.shape[1]:
            return coordinates, np.zeros_like(vectors)
        remainders = flat - coordinates @ self.axes
        lengths = np.sqrt((remainders**2).sum(axis=1) + 1e-4 * flat.shape[1])
        return np.column_stack([coordinates, lengths]), remainders.reshape(vectors.shape)


def blur(samples: int, width: float) -> Floats:
    """Gaussian weights between the moments of a phase. `width` is a share of its length."""
    moments = np.linspace(0, 1, samples)
    return np.asarray(np.exp(-0.5 * ((moments[:, None] - moments) / width) ** 2))


def _rows(curves: Floats, is_angle: Bools, is_discrete: Bools) -> Floats:
    radians = np.radians(curves[:, is_angle])
    rows = np.concatenate([curves, np.sin(radians)], axis=1)
    rows[:, np.flatnonzero(is_angle)] = np.cos(radians)
    weights = blur(rows.shape[2], _SWITCH_BLUR)
    switches = np.flatnonzero(is_discrete)
    rows[:, switches] = rows[:, switches] @ (weights / weights.sum(axis=0))
    return rows


def _owners(is_angle: Bools) -> Ints:
    return np.concatenate([np.arange(len(is_angle)), np.flatnonzero(is_angle)])
