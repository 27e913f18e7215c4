"""What an area remembers of one type of train, and how new passages are scored against it."""

from dataclasses import dataclass, replace

import numpy as np

from trackwatch.arrays import Array, Bools, Floats
from trackwatch.models.baseline import MAX_DAMAGED, MIN_PASSAGES, Baseline, fit_baseline
from trackwatch.signals.robust import median, running_median, spread
from trackwatch.signals.signature import Signatures
from trackwatch.track.columns import Columns, concatenate, take
from trackwatch.track.standard import Standard
from trackwatch.track.train_types import spread_evenly

_KEPT = {
    "clock_s": np.float64,
    "score": np.float32,
    "time_scale": np.float32,
    "bend": np.float32,
    "amplitude": np.float32,
    "waveform": np.float16,
    "vibration": np.float16,
}
_FIRST = 40  # The earliest passages stay for good, so that slow damage cannot replace them all.
_LATEST = 110  # The rest follow the seasons. The cost of a fit grows as the cube of their number.
_NEW_PER_MONTH = 70
_SELF_SUFFICIENT = 30  # A shorter history is topped up from the passages that it is to score.
_TOPPED_UP_TO = 135  # Damage that starts after the first 100 is still a minority among these.
_VETTED = 0.08  # The share of a history, which verdicts have vetted, that may still be abnormal.
_LEAST_BEND = 0.01  # A smaller change of speed than this is no excuse for an abnormal passage.


@dataclass(frozen=True)
class History:
    """A standard signal, and healthy passages on it. The last month's still await their verdict."""

    standard: Standard
    passages: Columns
    n_settled: int = 0
    usual: Floats | None = None
    """The median waveform of the first passages, once there are enough. It never changes."""

    def __len__(self) -> int:
        return len(self.passages.get("clock_s", ()))

    def settle(self, distrusted_from_s: float, highest_score: float) -> "History":
        """Forget what last month's verdict put in doubt, and what has grown old."""
        if not len(self):
            return self
        pending = np.arange(len(self)) >= self.n_settled
        doubtful = pending & (self.passages["score"] > highest_score)
        late = self.passages["clock_s"] >= distrusted_from_s
        late[: min(self.n_settled, _SELF_SUFFICIENT)] = False
        rows = np.flatnonzero(~(doubtful | late))
        rows = np.concatenate([rows[:_FIRST], rows[_FIRST:][-_LATEST:]])
        return replace(self, passages=take(self.passages, rows), n_settled=len(rows))

    def extend(self, aligned: Columns) -> "History":
        """Add an even sample of a month's scored passages."""
        room = max(_NEW_PER_MONTH, _FIRST + _LATEST - len(self))
        passages = self.joined_by(take(aligned, spread_evenly(len(aligned["clock_s"]), room)))
        usual = self.usual
        if usual is None and len(passages["clock_s"]) >= MIN_PASSAGES:
            usual = median(passages["waveform"][:_FIRST].astype(np.float32))
        return replace(self, passages=passages, usual=usual)

    def joined_by(self, aligned: Columns) -> Columns:
        """Its passages followed by others, in the precision that is stored."""
        new = {name: aligned[name].astype(dtype) for name, dtype in _KEPT.items()}
        return concatenate([self.passages, new]) if len(self) else new

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to store."""
        return self.passages | {
            "standard": self.standard.shape,
            "standard_duration_s": np.array(self.standard.duration_s),
            "top_edge": np.array(self.standard.top_edge),
            "n_settled": np.array(self.n_settled),
            "usual": np.empty(0) if self.usual is None else self.usual,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "History":
        """The inverse of `to_arrays`."""
        duration_s, top_edge = float(arrays["standard_duration_s"]), int(arrays["top_edge"])
        return cls(
            Standard(arrays["standard"], duration_s, top_edge),
            {name: arrays[name] for name in _KEPT if name in arrays},
            int(arrays["n_settled"]),
            arrays["usual"] if len(arrays["usual"]) else None,
        )


@dataclass(frozen=True)
class Healthy:
    """The passages that a month is scored against, and the detector's model of them."""

    standard: Standard
    passages: Columns
    usual_vibration: Floats
    baseline: Baseline

    def signatures(self, aligned: Columns) -> Signatures:
        """What the detector sees of aligned passages."""
        return self.standard.signatures(aligned, self.usual_vibration)

    def at_usual_pace(self, bend: Floats) -> Bools:
        """Whether each train changed speed as the healthy ones did, or as those around it do.

        What all trains have begun to do is no excuse, since damage can look like it.
        """
        known = self.passages["bend"]
        unusual = np.minimum(abs(bend - np.median(known)), abs(bend - running_median(bend, 7)))
        return np.asarray(unusual <= max(4 * spread(known), _LEAST_BEND))


def usual_vibration(passages: Columns) -> Floats:
    """The median log power in each band and frame."""
    return np.nan_to_num(median(passages["vibration"].astype(np.float32)))


def score_passages(
    history: History, aligned: Columns, *, sound: bool
) -> tuple[Healthy | None, Floats]:
    """Score a month against the history, or its first passages against each other.

    Only an area that is `sound` may do the second. With too few passages, every score is NaN.
    """
    count = len(aligned["clock_s"])
    own = np.empty(0, dtype=int)
    if sound and len(history) < _SELF_SUFFICIENT:
        # A busy line's first passages span only hours, so they are drawn from its first week.
        own = spread_evenly(
            min(count, max(_TOPPED_UP_TO - len(history), count // 4)), _FIRST + _LATEST
        )
    if len(history) + len(own) < MIN_PASSAGES:
        return None, np.full(count, np.nan)
    passages = history.joined_by(take(aligned | {"score": np.zeros(count)}, own))
    vibration = usual_vibration(passages)
    signatures = history.standard.signatures(passages, vibration)
    baseline, own_scores = fit_baseline(
        signatures, max_damaged=MAX_DAMAGED if len(own) else _VETTED
    )
    healthy = Healthy(history.standard, passages, vibration, baseline)
    scores = baseline.score(healthy.signatures(aligned))
    scores[own] = own_scores[len(history) :]
    return healthy, scores
