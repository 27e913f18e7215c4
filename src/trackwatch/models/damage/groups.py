"""Groups of passages that share something which the rest lack.

A fault leaves the same mark on every passage. That hides it from a model that has learnt from
some of them, but it also allows a far sharper test than any single passage does. A group is a
binary pattern over the passages, and it is real if each passage's bit can be predicted from its
signal and the bits of the others.
"""

import numpy as np

from trackwatch.arrays import Bools, Floats, Ints
from trackwatch.models.damage.calibration import median
from trackwatch.models.damage.maps import power_map
from trackwatch.models.damage.subspace import Subspace
from trackwatch.models.damage.views import SILENCE, Views

STIFFNESS = 1.0
# A group has at least a tenth of the rows, within these limits, and always MIN_SHARE of them.
MIN_SIZES = (3, 5)
MIN_SHARE = 0.04
# The gap between two groups' predicted bits, over the sum of their deviations. Cutting one smooth
# population in two reaches about 2.
SMOOTH_SEPARATION = 2.2
CHANCE_SEPARATION = 4.0
# This many groups suggest a drift, whose stretches cut a fault into pieces too small to count.
# They show in the waveform, so patterns then rank by separation less this share of the waveform's.
DRIFT_GROUPS = 4
DRIFT_DISCOUNT = 0.5
SEARCH_STEPS = 8
MAX_STARTS = 80


class Lenses:
    """Three forms of a passage in which a group may show: waveform, spectrum and rhythm."""

    def __init__(self, views: Views) -> None:
        self._shape = median(views.shapes)
        cells = self._map(views)
        # Added before the logarithm, so that the chance depth of a quiet cell means nothing.
        usual = median(cells)
        self._quiet = usual.mean(axis=1, keepdims=True) + 1e-12
        own = slice(-views.powers.shape[1], None)
        self._quiet[own] = 0.1 * median(usual[own].T)[:, None]
        self._spectrum_spread = np.hypot(np.log(views.powers.mean(axis=2)).std(axis=0), 0.05)
        rhythms = self._rhythms(cells)
        self._rhythm_spread = np.sqrt(rhythms.var(axis=0).mean(axis=1, keepdims=True)) + 0.02
        self._subspaces = [Subspace(STIFFNESS, SILENCE), Subspace(STIFFNESS), Subspace(STIFFNESS)]
        self.forms = self._forms(views, cells)
        everyone = np.ones(len(views), bool)
        self.hats = [
            subspace(form, views.conditions, everyone).weights
            for subspace, form in zip(self._subspaces, self.forms, strict=True)
        ]
        """For each form, the matrix (n, n) that predicts each row's bit from the others'."""

    def _forms(self, views: Views, cells: Floats) -> list[Floats]:
        spectra = np.log(views.powers.mean(axis=2)) / self._spectrum_spread
        rhythms = self._rhythms(cells) / self._rhythm_spread
        return [views.shapes, spectra, rhythms.reshape(len(views), -1)]

    def separations(self, members: Bools) -> Floats:
        """How clearly a group stands apart in each form."""
        bits = np.column_stack([hat @ members for hat in self.hats])
        return _separations(bits, members[:, None])

    def predict(self, views: Views, form: int, members: Bools) -> Floats:
        """The bits of new passages: near 1 for those like the members, near 0 for the rest."""
        rows = self._forms(views, self._map(views))[form]
        return self._subspaces[form](rows, views.conditions).weights @ members

    def _rhythms(self, cells: Floats) -> Floats:
        levels = np.log(cells + self._quiet)
        rhythms: Floats = levels - levels.mean(axis=2, keepdims=True)
        return rhythms

    def _map(self, views: Views) -> Floats:
        return power_map(views.shapes - self._shape, views.powers)


def find_groups(lenses: Lenses) -> list[Bools]:
    """Split the rows into groups, largest first. Most healthy batches are one group."""
    n = len(lenses.hats[0])
    least = max(int(np.clip(n // 10, *MIN_SIZES)), int(MIN_SHARE * n))
    found = [candidate for hat in lenses.hats for candidate in _search(hat, least)]
    found.sort(key=lambda each: -each[0])
    groups = _partition(found, n, least)
    if len(groups) >= DRIFT_GROUPS:
        found.sort(key=lambda each: -_beyond_drift(lenses.separations(each[1])))
        groups = _partition(found, n, least)
    return sorted(groups, key=lambda group: -group.sum())


def least_separation(size: int | Ints) -> Floats:
    """The separation that makes a group of this size real. Chance flatters small groups."""
    return np.asarray(SMOOTH_SEPARATION + CHANCE_SEPARATION / size)


def _beyond_drift(separations: Floats) -> float:
    return float(separations.max() - DRIFT_DISCOUNT * separations[0])


def _partition(found: list[tuple[float, Bools, Floats]], n: int, least: int) -> list[Bools]:
    groups = [np.ones(n, bool)]
    for _, pattern, bits in found:
        groups = [part for group in groups for part in _split(group, pattern, bits, least)]
    return groups


def _split(group: Bools, pattern: Bools, bits: Floats, least: int) -> list[Bools]:
    """Cut a group along a pattern, if its own rows bear the pattern out."""
    parts = [group & pattern, group & ~pattern]
    size = min(part.sum() for part in parts)
    if size < least:
        return [group]
    separation = _separations(bits[group, None], pattern[group, None])[0]
    return parts if separation > least_separation(size) else [group]


def _search(hat: Floats, least: int) -> list[tuple[float, Bools, Floats]]:
    """Start from the rows most like each row, and let each pattern settle on its own prediction."""
    n = len(hat)
    hat = hat.astype(np.float32)
    stride = -(-n // MAX_STARTS)
    starts = [_most_alike(hat, np.arange(i, n, stride), n // (20, 5)[i]) for i in (0, 1)]
    patterns = np.hstack(starts)
    for _ in range(SEARCH_STEPS):
        bits = hat @ patterns.astype(np.float32)
        inside, outside = _means(bits, patterns)
        patterns = bits > (inside + outside) / 2
        sizes = patterns.sum(axis=0)
        patterns = _distinct(patterns[:, (sizes > 1) & (sizes < n - 1)])
    sizes = patterns.sum(axis=0)
    patterns = patterns[:, (sizes >= least) & (sizes <= n - least)]
    bits = hat @ patterns.astype(np.float32)
    separations = _separations(bits, patterns)
    real = np.flatnonzero(separations > SMOOTH_SEPARATION)
    return [(separations[i], patterns[:, i], bits[:, i]) for i in real]


def _most_alike(hat: Floats, seeds: Ints, size: int) -> Bools:
    """For each seed, a column that marks it and the rows that draw on it most."""
    likeness = hat[:, seeds]
    likeness[seeds, np.arange(len(seeds))] = np.inf
    patterns: Bools = likeness >= np.sort(likeness, axis=0)[-max(3, size)]
    return patterns


def _distinct(patterns: Bools) -> Bools:
    places = {pattern.tobytes(): i for i, pattern in enumerate(patterns.T.copy())}
    return patterns[:, list(places.values())]


def _means(values: Floats, patterns: Bools) -> tuple[Floats, Floats]:
    """Each column's mean inside its pattern and outside."""
    sizes = patterns.sum(axis=0, dtype=values.dtype)
    inside = (values * patterns).sum(axis=0)
    outside = values.sum(axis=0) - inside
    return inside / sizes, outside / np.maximum(len(values) - sizes, 1)


def _separations(bits: Floats, patterns: Bools) -> Floats:
    inside, outside = _means(bits, patterns)
    within, without = np.sqrt(_means((bits - np.where(patterns, inside, outside)) ** 2, patterns))
    # A few rows may agree by chance, so the smaller side counts as no tighter than the larger.
    larger = np.where(2 * patterns.sum(axis=0) > len(patterns), within, without)
    separations: Floats = (inside - outside) / (np.maximum(within, without) + larger + 0.01)
    return separations
