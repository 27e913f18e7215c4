"""Each cluster's typical flight at every parameter and moment, and how far flights stray from it.

The mixture sees a few coordinates. A short event in one parameter hardly moves them, but it stands
out here.
"""

from dataclasses import dataclass, replace

import numpy as np

from trackwatch.arrays import Bools, Floats, Ints
from trackwatch.models.clustering.moments import Moments

PEAK_DIMENSIONS = 10
"""The largest of a few hundred squared deviations has about the tail of chi-square(10)."""

_PRIOR_FLIGHTS = 8
"""A cluster's spread starts from that of all clusters, with the weight of this many flights."""
_CURVATURE = 0.15
"""The share of a flight's departure along the axes that may show in its remainder."""
_SMALL_SHARE = 0.05
_SHARE_MEMORY = 0.25
"""Whether a cluster is small is judged mostly by the last month, so that a new one is not."""
_LEAST_SPREAD = 0.02
"""In units of a parameter's usual departure from the median flight."""


@dataclass(frozen=True)
class Profiles:
    """The mean and variance, in each cluster, of flights of shape (2, rows, samples).

    The first layer of a flight is its whole vector, and the second is its remainder.
    """

    ids: Ints
    moments: Moments

    @classmethod
    def of(cls, layers: Floats, clusters: Ints) -> "Profiles":
        """Summarise the flights of each cluster that has any."""
        flat = layers.reshape(len(layers), -1)
        return cls(np.unique(clusters), Moments.of(flat, clusters, diagonal=True))

    def including(self, other: "Profiles") -> "Profiles":
        """Pool the flights of both, cluster by cluster."""
        ids = np.union1d(self.ids, other.ids)
        return Profiles(ids, self._for(ids).pooled(other._for(ids)))

    def only(self, ids: Ints) -> "Profiles":
        """Drop the other clusters."""
        kept = np.isin(self.ids, ids)
        return Profiles(self.ids[kept], self.moments[kept])

    def renamed(self, old: int, new: int) -> "Profiles":
        """Count one cluster's flights as another's."""
        moved = self.only(np.array([old]))
        rest = self.only(self.ids[self.ids != old])
        return rest.including(replace(moved, ids=np.array([new]))) if len(moved.ids) else self

    def aged(self, counts: Floats) -> "Profiles":
        """Begin a month: each cluster's flights so far weigh no more than this many."""
        counts = np.minimum(self.moments.counts, counts)
        masses = self.moments.masses * _SHARE_MEMORY
        return Profiles(self.ids, replace(self.moments, counts=counts, masses=masses))

    def _for(self, ids: Ints) -> Moments:
        """The moments of these clusters, empty for those that are not known."""
        known = np.isin(ids, self.ids)
        index = np.where(known, np.searchsorted(self.ids, ids), len(self.ids))
        return self.moments.joined(self.moments[[0]].scaled(0.0))[index]

    def likest(self, layers: Floats, clusters: Ints, doubtful: Bools) -> Ints:
        """The clusters, with the doubtful ones replaced by those that the flights most resemble.

        Far out, the most probable cluster is merely the widest. Here a flight that matches a
        profile in all but one respect belongs to it, however large that one departure is.
        """
        doubtful = doubtful | ~np.isin(clusters, self.ids)
        shape = (-1, *layers.shape[1:])
        means, variances = self.moments.means.reshape(shape), self._variances(shape)
        common = np.average(variances[:, 0], axis=0, weights=self.moments.counts)
        costs = [
            np.log1p((layers[doubtful, 0] - m) ** 2 / common).sum(axis=(1, 2)) for m in means[:, 0]
        ]
        clusters = clusters.copy()
        clusters[doubtful] = self.ids[np.argmin(costs, axis=0)]
        return clusters

    def expect(self, layers: Floats, clusters: Ints) -> tuple[Floats, Floats]:
        """The mean and the standard deviation that apply to each flight, in the flights' shape."""
        shape = (-1, *layers.shape[1:])
        means, variances = self.moments.means.reshape(shape), self._variances(shape)
        index = np.searchsorted(self.ids, clusters)
        offsets, variances = layers - means[index], variances[index]
        # Straight axes follow a curved pattern only so far: the further out, the more they miss.
        explained = np.abs(offsets[:, 0] - offsets[:, 1]).max(axis=-1, keepdims=True)
        variances[:, 1] += (_CURVATURE * explained) ** 2
        return means[index], np.sqrt(variances)

    def _variances(self, shape: tuple[int, ...]) -> Floats:
        own = self.moments.covariances.reshape(shape)
        counts = self.moments.counts.reshape(-1, 1, 1, 1)
        shares = self.moments.masses / self.moments.masses.sum()
        large = shares >= min(_SMALL_SHARE, shares.max())
        common = np.average(own[large], axis=0, weights=shares[large])
        variances = (counts * own + _PRIOR_FLIGHTS * common) / (counts + _PRIOR_FLIGHTS)
        # Odd flights of unrelated kinds may gather in a small cluster, and must not hide there.
        variances[~large] = np.minimum(variances[~large], 2 * common.max(axis=2, keepdims=True))
        # What is usual at one moment is usual at the next, and nowhere is a parameter far surer
        # than it is on average.
        padded = np.pad(variances, [(0, 0), (0, 0), (0, 0), (1, 1)], mode="edge")
        variances = np.maximum(variances, np.maximum(padded[..., 2:], padded[..., :-2]))
        least = variances.mean(axis=3, keepdims=True) / 4 + _LEAST_SPREAD**2
        return np.asarray(np.maximum(variances, least) * (1 + 3 / counts))
