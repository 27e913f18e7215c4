"""How far a passage lies from its neighbours, which ranks those that no test singles out."""

import numpy as np

from trackwatch.arrays import Bools, Floats
from trackwatch.models.damage.views import Views

# First more neighbours than most groups of damaged passages have, then fewer among the central
# rows, which are mostly healthy.
NEIGHBOUR_SHARES = (0.2, 0.1)
CENTRAL_SHARE = 0.75
# Of the waveform, the map and the spectrum. They offset how much each log distance varies.
WEIGHTS = np.array([1.0, 3.0, 0.5])


class Remoteness:
    """A weighted sum of log distances to the nearest passages: in waveform, map and spectrum.

    The less waveform the passages share, the less a position along them means, and the more the
    weight moves to the bare shape of the spectrum.
    """

    def __init__(self, views: Views) -> None:
        self._forms = _forms(views)
        self._count = round(NEIGHBOUR_SHARES[0] * len(views))
        distances = self._distances(views, np.ones(len(views), bool))
        correlation = max(0.0, 1 - np.median(distances[0]) / 2)
        shared = correlation**2
        self._weights = np.append(WEIGHTS * shared, 1 - shared)
        first = self._weights @ np.log(distances)
        self.central: Bools = first <= np.quantile(first, CENTRAL_SHARE)
        self._forms = [form[self.central] for form in self._forms]
        self._count = max(3, round(NEIGHBOUR_SHARES[1] * len(views)))

    def __call__(self, views: Views, core: Bools | None = None) -> Floats:
        """Pass `central` as `core` for the rows that it learnt from."""
        remoteness: Floats = self._weights @ np.log(self._distances(views, core))
        return remoteness

    def _distances(self, views: Views, core: Bools | None) -> Floats:
        """The mean squared distance to the nearest rows, in each form: (4, n)."""
        means = []
        for rows, known in zip(_forms(views), self._forms, strict=True):
            distances = np.vecdot(known, known) - 2 * (rows @ known.T)
            if core is not None:
                distances[core, np.arange(len(known))] = np.inf
            distances.partition(self._count - 1)
            means.append(distances[:, : self._count].mean(axis=1) + np.vecdot(rows, rows))
        return np.maximum(means, 1e-9)


def _forms(views: Views) -> list[Floats]:
    levels = np.log(views.powers, dtype=np.float64)
    spectra = levels.mean(axis=2)
    bare = spectra - spectra.mean(axis=1, keepdims=True)
    return [views.shapes, levels.reshape(len(views), -1), spectra, bare]
