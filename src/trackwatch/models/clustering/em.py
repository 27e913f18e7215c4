"""Expectation-maximisation, optionally anchored by the moments of earlier records."""

from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Floats
from trackwatch.models.clustering.gaussians import Gaussians
from trackwatch.models.clustering.moments import Moments


@dataclass(frozen=True)
class Fit:
    """Where EM stopped."""

    moments: Moments
    """Of history and the new records together."""
    batch: Moments
    """Of the new records alone."""
    log_likelihood: float
    """Of the new records, before the last step."""
    iterations: int


def run_em(
    X: Floats,
    start: Moments,
    floor: Floats,
    *,
    history: Moments | None = None,
    tol: float = 1e-3,
    max_iter: int = 100,
) -> Fit:
    """Iterate until the log-likelihood of a record changes by less than `tol`.

    History takes part in every M-step, so a component with no new records stays where it is.
    """
    moments, previous, iterations = start, -np.inf, 0
    # History counts among the records, unless a component has none and is still finding its place.
    weight = len(X) + (history.counts.sum() if history and history.counts.all() else 0.0)
    while True:
        batch, log_likelihood = Gaussians(moments, floor).sweep(X)
        moments = batch if history is None else history.pooled(batch)
        iterations += 1
        settled = len(start) == 1 and history is not None
        if settled or abs(log_likelihood - previous) < tol * weight or iterations >= max_iter:
            return Fit(moments, batch, log_likelihood, iterations)
        previous = log_likelihood


def bic(log_likelihood: float, n_parameters: int, n_records: int) -> float:
    """The Bayesian information criterion; less is better."""
    return float(n_parameters * np.log(n_records) - 2 * log_likelihood)
