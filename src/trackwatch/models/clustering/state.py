"""All that the online mixture carries from one batch to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from trackwatch.arrays import Array, Floats, Ints
from trackwatch.models.clustering.calibration import Calibration
from trackwatch.models.clustering.gaussians import Gaussians
from trackwatch.models.clustering.moments import Moments


@dataclass(frozen=True)
class Options:
    """The settings of the fit and the updates. `OnlineGaussianMixture` explains each."""

    n_components: int | None = None
    max_components: int = 30
    covariance_type: Literal["auto", "full", "diag"] = "auto"
    false_alarm_rate: float = 0.01
    forgetting: float = 0.0
    adapt_clusters: bool = True
    min_cluster_size: int | None = None
    retire_after: int = 12
    update: Literal["exact", "paper"] = "exact"
    step_exponent: float = 0.0
    blend_weight: float | None = None
    tol: float = 1e-3
    max_iter: int = 200

    def __post_init__(self) -> None:
        def counts(value: object) -> bool:
            return isinstance(value, Integral) and int(value) >= 1

        whole = "a whole number from 1 up"
        rules = {
            "n_components": (self.n_components is None or counts(self.n_components), whole),
            "max_components": (counts(self.max_components), whole),
            "covariance_type": (
                self.covariance_type in {"auto", "full", "diag"},
                "auto, full or diag",
            ),
            "false_alarm_rate": (0 < self.false_alarm_rate <= 0.25, "above 0 and at most 0.25"),
            "forgetting": (0 <= self.forgetting < 1, "at least 0 and below 1"),
            "min_cluster_size": (
                self.min_cluster_size is None or counts(self.min_cluster_size),
                whole,
            ),
            "retire_after": (counts(self.retire_after), whole),
            "update": (self.update in {"exact", "paper"}, "exact or paper"),
            "step_exponent": (0 <= self.step_exponent <= 1, "from 0 to 1"),
            "blend_weight": (0 <= (self.blend_weight or 0) <= 1, "from 0 to 1"),
            "tol": (self.tol >= 0, "at least 0"),
            "max_iter": (counts(self.max_iter), whole),
        }
        for name, (holds, expected) in rules.items():
            if not holds:
                raise ValueError(f"{name} must be {expected}, not {getattr(self, name)!r}.")


class ClusterEvent(NamedTuple):
    """A change in the set of clusters."""

    kind: Literal["born", "merged", "retired"]
    cluster: int
    other: int = -1
    """The cluster that it was merged into, or was born from; -1 if none."""


@dataclass(frozen=True)
class MixtureState:
    """A fitted mixture. Its size depends on the clusters and columns, not on history."""

    moments: Moments
    calibration: Calibration
    floor: Floats
    """Shape (d,): the least variance of each column."""
    ids: Ints
    """Shape (K,): each cluster's permanent id."""
    idle: Floats
    """Shape (K,): for how many batches each cluster has had next to no records."""
    strays: Floats
    """Shape (m, d): recent records that were too far out to learn, and may yet found a cluster."""
    stray_ages: Floats
    """Shape (m,), in batches."""
    young: Floats
    """A fixed number of rows, NaN while unused: the latest records of the smallest clusters."""
    bics: Floats
    """The first fit's BIC with 1, 2, ... clusters."""
    next_id: int
    n_seen: int
    iterations: int
    """How many passes the last run of EM took."""
    events: tuple[ClusterEvent, ...] = ()
    """What happened in the last batch."""

    @cached_property
    def model(self) -> Gaussians:
        """The mixture, ready to be evaluated."""
        return Gaussians(self.moments, self.floor)

    def assess(self, X: Floats, false_alarm_rate: float) -> tuple[Ints, Floats]:
        """Each record's cluster id and its outlier score, which is abnormal above 1."""
        distances = self.model.distances(X)
        scores = self.scores(self.model.remoteness(distances), false_alarm_rate)
        return self.ids[self.model.labels(distances)], scores

    def scores(self, remoteness: Floats, false_alarm_rate: float) -> Floats:
        """Turn squared distances into multiples of the distance at which records are abnormal."""
        return np.asarray(np.sqrt(remoteness / self.calibration.limit(false_alarm_rate)))

    def to_arrays(self) -> dict[str, Array]:
        """The state as named arrays of numbers or text."""
        plain = {name: np.asarray(getattr(self, name)) for name in _PLAIN}
        events = np.array(self.events, dtype=str).reshape(-1, 3)
        return vars(self.moments) | plain | {"histogram": self.calibration.counts, "events": events}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "MixtureState":
        """Undo `to_arrays`."""
        plain: dict[str, Any] = {name: arrays[name][()] for name in _PLAIN}
        return cls(
            moments=Moments(*(arrays[field.name] for field in fields(Moments))),
            calibration=Calibration(len(arrays["floor"]), arrays["histogram"]),
            events=tuple(ClusterEvent(k, int(c), int(o)) for k, c, o in arrays["events"].tolist()),
            **plain,
        )


_PLAIN = [
    f.name for f in fields(MixtureState) if f.name not in {"moments", "calibration", "events"}
]
