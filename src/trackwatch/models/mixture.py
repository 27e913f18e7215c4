"""A Gaussian mixture that is updated batch by batch, without rereading history."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from trackwatch.arrays import Array, Bools, Floats, Ints
from trackwatch.models.clustering.em import bic
from trackwatch.models.clustering.first_fit import fit_first
from trackwatch.models.clustering.state import MixtureState, Options
from trackwatch.models.clustering.update import update as update_state
from trackwatch.storage import load_state, save_state

_FORMAT = "online-gaussian-mixture", 1
_LARGEST = 1e100
"""Squares of squares must not overflow."""


class OnlineGaussianMixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters that are fitted once and then followed from batch to batch.

    Parameters
    ----------
    n_components : int, optional
        The number of clusters in the first fit. By default it is chosen by BIC.
    max_components : int
        The most clusters that BIC may choose, or that births may lead to.
    covariance_type : {"auto", "full", "diag"}
        "auto" is full, unless the first batch has too few records for its columns.
    false_alarm_rate : float
        The largest share of ordinary records that may get an outlier score above 1.
    forgetting : float
        The share of history's weight that is dropped at each batch. At 0 all records count alike.
    adapt_clusters : bool
        Whether clusters may be born, merge and retire.
    min_cluster_size : int, optional
        The fewest records that make a cluster. By default 25, or 0.5 % of the batch if that is
        more; down to 8 in a small first batch.
    retire_after : int
        A cluster retires after this many batches in a row with next to no records.
    update : {"exact", "paper"}
        "exact" pools sufficient statistics. "paper" is the published update, in which the
        clusters are fixed and outliers are learnt like any record.
    step_exponent : float
        With "paper", step j has the size `j ** -step_exponent`.
    blend_weight : float, optional
        With "paper", the weight w of the new batch. By default, its share of all records so far.
    tol : float
        EM stops when the log-likelihood of a record changes by less than this.
    max_iter : int
        The most iterations of EM for one batch.
    random_state : optional
        Has no effect, since the fit is deterministic. Accepted as scikit-learn's mixture does.

    Attributes
    ----------
    n_components_ : int
    weights_ : ndarray of shape (n_components_,)
    means_ : ndarray of shape (n_components_, n_features)
    covariances_ : ndarray of shape (n_components_, n_features, n_features)
        Of shape (n_components_, n_features) if diagonal.
    cluster_ids_ : ndarray of shape (n_components_,)
        The permanent id of each row of the arrays above. `predict` returns these.
    outlier_scores_ : ndarray of shape (n_records,)
        Of the last batch, from before it was learnt. In the first batch, each record's score is
        the one that it would get if it were left out.
    events_ : tuple of ClusterEvent
        The births, merges and retirements of the last batch.
    bic_curve_ : ndarray
        The first fit's BIC with 1, 2, ... clusters.
    n_samples_seen_, n_iter_ : int
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        max_components: int = Options.max_components,
        covariance_type: Literal["auto", "full", "diag"] = "auto",
        false_alarm_rate: float = Options.false_alarm_rate,
        forgetting: float = Options.forgetting,
        adapt_clusters: bool = True,
        min_cluster_size: int | None = None,
        retire_after: int = Options.retire_after,
        update: Literal["exact", "paper"] = "exact",
        step_exponent: float = Options.step_exponent,
        blend_weight: float | None = None,
        tol: float = Options.tol,
        max_iter: int = Options.max_iter,
        random_state: object = None,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.covariance_type = covariance_type
        self.false_alarm_rate = false_alarm_rate
        self.forgetting = forgetting
        self.adapt_clusters = adapt_clusters
        self.min_cluster_size = min_cluster_size
        self.retire_after = retire_after
        self.update = update
        self.step_exponent = step_exponent
        self.blend_weight = blend_weight
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Start afresh from one batch, with a row for each record."""
        options = self._options()
        records = self._records(X, reset=True)
        needed = max(2, options.n_components or 0)
        if len(records) < needed:
            raise ValueError(
                f"The first batch needs {needed} records or more, but n_samples = {len(records)}."
            )
        return self._adopt(*fit_first(records, options))

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Score a batch, then learn from it. The first batch is fitted as by `fit`."""
        if not hasattr(self, "state_"):
            return self.fit(X)
        records = self._records(X, allow_empty=True)
        if not len(records):
            return self._adopt(replace(self.state_, events=()), np.empty(0))
        return self._adopt(*update_state(self.state_, records, self._options()))

    def predict(self, X: ArrayLike) -> Ints:
        """The permanent id of each record's most probable cluster."""
        records = self._records(X)
        return self.state_.assess(records, self.false_alarm_rate)[0]

    def fit_predict(self, X: ArrayLike, y: object = None) -> Ints:
        """Fit, and return each record's cluster id."""
        return self.fit(X).predict(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each record's probability of each cluster, in the order of `cluster_ids_`."""
        return self._posterior(X)[0].T

    def score_samples(self, X: ArrayLike) -> Floats:
        """Each record's log density."""
        return self._posterior(X)[1]

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log density of the records."""
        return float(self.score_samples(X).mean())

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion on these records; less is better."""
        log_densities = self.score_samples(X)
        n_parameters = self.n_components_ * self.state_.moments.parameters_each - 1
        return bic(float(log_densities.sum()), n_parameters, len(log_densities))

    def outlier_score(self, X: ArrayLike) -> Floats:
        """Each record's distance from its nearest cluster, in units of the calibrated limit."""
        records = self._records(X)
        return self.state_.assess(records, self.false_alarm_rate)[1]

    def is_outlier(self, X: ArrayLike) -> Bools:
        """Whether each record's outlier score is above 1."""
        return self.outlier_score(X) > 1

    def to_arrays(self) -> dict[str, Array]:
        """The settings and the fitted state as named arrays of numbers or text."""
        check_is_fitted(self)
        settings = json.dumps(vars(self._options()), default=lambda number: number.item())
        names = np.array(getattr(self, "feature_names_in_", []), dtype=str)
        return self.state_.to_arrays() | {"settings": np.array(settings), "feature_names": names}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Undo `to_arrays`."""
        mixture = cls(**json.loads(str(arrays["settings"])))
        mixture.n_features_in_ = len(arrays["floor"])
        if len(arrays["feature_names"]):
            mixture.feature_names_in_ = arrays["feature_names"].astype(object)
        return mixture._adopt(MixtureState.from_arrays(arrays), np.empty(0))

    def save(self, path: str | Path) -> None:
        """Write the mixture as a versioned `.npz` file, which holds no pickle."""
        save_state(Path(path), *_FORMAT, self.to_arrays())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` wrote. The mixture goes on exactly as the saved one would."""
        return cls.from_arrays(load_state(Path(path), *_FORMAT))

    def _adopt(self, state: MixtureState, scores: Floats) -> Self:
        self.state_, self.outlier_scores_ = state, scores
        self.n_components_, self.cluster_ids_ = len(state.ids), state.ids
        self.weights_, self.means_ = state.model.weights, state.model.means
        self.covariances_ = state.model.covariances
        self.events_, self.bic_curve_ = state.events, state.bics
        self.n_samples_seen_, self.n_iter_ = int(state.n_seen), int(state.iterations)
        return self

    def _posterior(self, X: ArrayLike) -> tuple[Floats, Floats]:
        records = self._records(X)
        return self.state_.model.posterior(self.state_.model.distances(records))

    def _options(self) -> Options:
        settings = self.get_params()
        del settings["random_state"]
        return Options(**settings)

    def _records(self, X: ArrayLike, *, reset: bool = False, allow_empty: bool = False) -> Floats:
        if not reset:
            check_is_fitted(self)
        records: Floats = validate_data(
            self,
            X,
            reset=reset,
            dtype=np.float64,
            ensure_all_finite=False,
            ensure_min_samples=0 if allow_empty else 1,
        )
        if not (usable := np.abs(records) < _LARGEST).all():
            row, column = np.argwhere(~usable)[0].tolist()
            value = records[row, column]
            name = getattr(self, "feature_names_in_", range(records.shape[1]))[column]
            what = "a missing value (NaN)" if np.isnan(value) else f"too large a value ({value})"
            raise ValueError(
                f"X has {what} in row {row}, column {name!r}; {np.count_nonzero(~usable)} in all "
                "cannot be used. Fill them in, or leave those rows out."
            )
        return records
