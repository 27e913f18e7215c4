"""Telling stray records from small clusters."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from trackwatch.arrays import Bools, Floats, Ints
from trackwatch.models.clustering.calibration import Calibration
from trackwatch.models.clustering.gaussians import Gaussians
from trackwatch.models.clustering.moments import Moments

_CORE = 0.75
"""The share of each cluster that is trusted at first."""
_MOST_STEPS = 10
_MOST_NEIGHBOURS = 1_000
"""Company is counted among a sample of this size."""


def find_far(X: Floats, labels: Ints, floor: Floats, *, diagonal: bool) -> tuple[Bools, Gaussians]:
    """Mark the records that lie far from every cluster, and give the model of the others.

    Outliers that are alike hide each other in a fit to all the records. So the fit starts from each
    cluster's core and works outwards.
    """
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]

    def measure(inside: Bools) -> tuple[Floats, Gaussians]:
        model = Gaussians(Moments.of(X[inside], labels[inside], diagonal=diagonal), floor)
        return model.remoteness(model.distances(X), inside), model

    def cores(distances: Floats) -> Bools:
        inside = np.zeros(len(X), dtype=bool)
        for members in clusters:
            nearest = np.argsort(distances[members])[: int(np.ceil(_CORE * len(members)))]
            inside[members[nearest]] = True
        return inside

    distances: Floats = np.empty(len(X))
    for members in clusters:
        offsets = (X[members] - np.median(X[members], axis=0)) ** 2
        spreads = np.maximum(np.quantile(offsets, _CORE, axis=0), floor)
        distances[members] = (offsets / spreads).sum(axis=1)
    for _ in range(2):
        distances, model = measure(cores(distances))

    blank = Calibration(X.shape[1])
    widening = max(1.0, float(np.median(distances) / chdtri(X.shape[1], 0.5)))
    inside = cores(distances) | (distances <= widening * blank.gate(len(X)))
    for _ in range(_MOST_STEPS):
        distances, model = measure(inside)
        joining = ~inside & (distances <= blank.including(distances[inside]).gate(len(X)))
        if not joining.any():
            break
        inside |= joining
    return ~inside, model


def have_company(X: Floats, model: Gaussians, least: float) -> Bools:
    """Mark those of the far records X that lie in a group of at least `least`.

    Two records are neighbours if they are as close as two of one cluster, or much closer to each
    other than to any cluster.
    """
    if len(X) < least:
        return np.zeros(len(X), dtype=bool)
    typical = np.tensordot(model.weights, model.covariances, axes=1)[None]
    first = replace(model.moments[[0]], counts=np.array([1e9]), masses=np.ones(1))
    units = Gaussians(replace(first, covariances=typical), model.floor)
    points, means = (units.whiten((rows - units.means).T)[0].T for rows in (X, model.means))
    reach = np.maximum(2 * chdtri(X.shape[1], 0.2), _squared_gaps(points, means).min(axis=1) / 4)
    sample = np.random.default_rng(0).permutation(len(X))[:_MOST_NEIGHBOURS]
    near = np.concatenate(
        [
            _squared_gaps(points[rows], points[sample]) <= reach[rows, None]
            for rows in np.array_split(np.arange(len(X)), 1 + len(X) // _MOST_NEIGHBOURS)
        ]
    )
    central = near.sum(axis=1) * len(X) >= least * len(sample)
    return np.asarray(near[:, central[sample]].any(axis=1))


def _squared_gaps(first: Floats, second: Floats) -> Floats:
    lengths = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1)
    return np.asarray(lengths - 2 * first @ second.T)
