"""The first batch: a mixture chosen by BIC, which its outliers have not bent."""

import numpy as np

from trackwatch.arrays import Bools, Floats, Ints
from trackwatch.models.clustering.calibration import Calibration
from trackwatch.models.clustering.em import run_em
from trackwatch.models.clustering.gaussians import Gaussians, variance_floor
from trackwatch.models.clustering.growth import Growth, grow
from trackwatch.models.clustering.lifecycle import MOST_STRAYS, least_cluster, remember_young
from trackwatch.models.clustering.screening import find_far, have_company
from trackwatch.models.clustering.state import MixtureState, Options

_MOST_STRAY_SHARE = 0.15
"""If more records than this lie far out, they are a wide cluster and not outliers."""
_YOUNG_RECORDS, _YOUNG_VALUES = 500, 20_000
"""Room for the records of clusters that are too small to be sure of."""
_WIDE = 100
"""Past this many columns, full covariances need 30 records a column to be worth their cost."""


def fit_first(X: Floats, options: Options) -> tuple[MixtureState, Floats]:
    """Fit the mixture, and give each record the outlier score that it would get if left out."""
    n, d = X.shape
    diagonal = options.covariance_type == "diag" or (
        options.covariance_type == "auto" and n <= (30 * d if d > _WIDE else d)
    )
    floor = variance_floor(X)
    least = options.min_cluster_size or min(least_cluster(n), max(8, n // 10))

    def find_strays(labels: Ints) -> Bools:
        far, model = find_far(X, labels, floor, diagonal=diagonal)
        far[far] = ~have_company(X[far], model, least)
        return far if far.mean() <= _MOST_STRAY_SHARE else np.zeros_like(far)

    def grow_on(records: Floats) -> Growth:
        size, most = options.n_components, options.max_components
        return grow(records, floor, diagonal=diagonal, least=least, size=size, most=most)

    strays = find_strays(np.zeros(n, dtype=np.intp))
    growth = grow_on(X[~strays])
    if len(growth.moments) > 1:
        # Outliers that lie between clusters show only once the clusters are known.
        model = Gaussians(growth.moments, floor)
        earlier, strays = strays, find_strays(model.labels(model.distances(X)))
        if (strays & ~earlier).any():
            growth = grow_on(X[~strays])

    fit = run_em(X[~strays], growth.moments, floor, tol=options.tol / 10, max_iter=options.max_iter)
    model = Gaussians(fit.moments[np.argsort(-fit.moments.counts, kind="stable")], floor)
    remoteness = model.remoteness(model.distances(X), ~strays)
    kept = X[strays][-MOST_STRAYS:]
    state = MixtureState(
        moments=model.moments,
        calibration=Calibration(d).including(remoteness[~strays]),
        floor=floor,
        ids=np.arange(len(model)),
        idle=np.zeros(len(model)),
        strays=kept,
        stray_ages=np.zeros(len(kept)),
        young=np.full((min(_YOUNG_RECORDS, _YOUNG_VALUES // d + 1), d), np.nan),
        bics=growth.bics,
        next_id=len(model),
        n_seen=n,
        iterations=fit.iterations,
    )
    return remember_young(state, X[~strays]), state.scores(remoteness, options.false_alarm_rate)
