"""How far a passage lies from its neighbours. It ranks passages that no sharper test singles out."""

import numpy as np

from trackwatch.arrays import Bools, Floats
from trackwatch.models.damage.views import Views

# More neighbours than a group of damaged passages has left among the central ones.
NEIGHBOUR_SHARE = 0.2
CENTRAL_SHARE = 0.8
# Log distances between power maps vary about a third as much as those between waveforms.
MAP_WEIGHT = 3.0


class Remoteness:
    """A weighted sum of log distances to the nearest passages: in waveform, map and spectrum.

    The less waveform the passages share, the less a position along them means, and the more the
    weight moves to the spectrum.
    """

    def __init__(self, views: Views) -> None:
        self._forms = _forms(views)
        self._count = max(2, round(NEIGHBOUR_SHARE * len(views)))
        distances = self._distances(views, np.ones(len(views), bool))
        correlation = max(0.0, 1 - np.median(distances[0]) / 2)
        shared = correlation**2
        self._weights = np.array([shared, MAP_WEIGHT * shared, 1 - shared])
        first = self._weights @ np.log(distances)
        self.central: Bools = first <= np.quantile(first, CENTRAL_SHARE)
        self._forms = [form[self.central] for form in self._forms]

    def __call__(self, views: Views, core: Bools | None = None) -> Floats:
        """Pass `central` as `core` for the rows that it learnt from."""
        remoteness: Floats = self._weights @ np.log(self._distances(views, core))
        return remoteness

    def _distances(self, views: Views, core: Bools | None) -> Floats:
        """The mean squared distance to the nearest rows, in each form: (3, n)."""
        means = []
        for rows, known in zip(_forms(views), self._forms, strict=True):
            distances = np.vecdot(known, known) - 2 * (rows @ known.T)
            if core is not None:
                distances[core, np.arange(len(known))] = np.inf
            distances.partition(self._count - 1)
            means.append(distances[:, : self._count].mean(axis=1) + np.vecdot(rows, rows))
        return np.maximum(means, 1e-9)


def _forms(views: Views) -> list[Floats]:
    levels = np.log(views.powers)
    spectra = levels.mean(axis=2)
    spectra -= spectra.mean(axis=1, keepdims=True)
    return [views.shapes, levels.reshape(len(views), -1), spectra]
