"""The monthly update as the flight paper gives it, kept for reproduction."""

from dataclasses import replace

import numpy as np

from trackwatch.arrays import Floats
from trackwatch.models.clustering.gaussians import Gaussians
from trackwatch.models.clustering.moments import Moments
from trackwatch.models.clustering.state import Options


def project(model: Gaussians, X: Floats) -> tuple[Moments, float]:
    """The projected gradient step (eqs. 9-11) in closed form, and the log-likelihood before it.

    It is an EM step, except that each covariance is taken about the old mean.
    """
    step, log_likelihood = model.sweep(X)
    covariances = step.covariances + step.outer(step.means - model.means)
    return replace(step, covariances=covariances), log_likelihood


def published_update(start: Gaussians, X: Floats, options: Options) -> tuple[Moments, int]:
    """Table 1: damped projections on the new records alone (eq. 6), then the blend (eq. 7).

    The paper does not say what becomes of a component with too few new records for a covariance.
    It keeps its mean and covariance here. Returns the mixture and the number of steps.
    """
    initial = current = start.moments
    needed = 2 if initial.diagonal else X.shape[1] + 1
    previous = -np.inf
    for step in range(1, options.max_iter + 1):
        target, log_likelihood = project(Gaussians(current, start.floor), X)
        size = step**-options.step_exponent
        current = _blend(current, target, size, size * (target.counts > needed))
        if abs(log_likelihood - previous) < options.tol * len(X):
            break
        previous = log_likelihood
    total = initial.masses.sum() + len(X)
    weight = len(X) / total if options.blend_weight is None else options.blend_weight
    blended = _blend(initial, current, weight, np.full(len(initial), weight))
    masses = blended.masses * total / blended.masses.sum()
    return replace(blended, counts=np.maximum(masses, initial.counts), masses=masses), step


def _blend(old: Moments, new: Moments, weight: float, shape_weights: Floats) -> Moments:
    """Move the weights by one share of the way, and each mean and covariance by its own."""
    masses = (1 - weight) * old.masses + weight * new.masses * old.masses.sum() / new.masses.sum()
    means = old.means + shape_weights[:, None] * (new.means - old.means)
    change = old.per_covariance(shape_weights) * (new.covariances - old.covariances)
    return Moments(old.counts, masses, means, old.covariances + change)
