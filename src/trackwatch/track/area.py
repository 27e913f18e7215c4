"""One area's state, and how a month of passages moves it on."""

from dataclasses import dataclass, field

import numpy as np

from trackwatch.arrays import Array, Bools, Ints
from trackwatch.models.baseline import alarm_threshold
from trackwatch.models.clustering.first_fit import fit_first
from trackwatch.models.clustering.state import MixtureState, Options
from trackwatch.models.clustering.update import update
from trackwatch.storage import nest, unnest
from trackwatch.track.columns import Columns, take
from trackwatch.track.history import History, score_passages, usual_vibration
from trackwatch.track.outcomes import Outcome
from trackwatch.track.profile import N_FEATURES, knocks, profiles
from trackwatch.track.settings import TrackSettings
from trackwatch.track.standard import found_standard
from trackwatch.track.train_types import UNKNOWN, type_name
from trackwatch.track.waveforms import AreaWaveforms, pick_waveforms

_TENTATIVE = 5  # A standard signal that rests on fewer passages is made anew.
_ENOUGH_FOR_PATTERNS = 40
_PATTERNS = Options(max_components=8, forgetting=0.2)
_LEAST_NOISE = 1e-4  # As a share of a passage's height, for channels that show none.


@dataclass
class AreaState:
    """What an area keeps from month to month."""

    histories: dict[int, History] = field(default_factory=dict)
    """By train type."""
    patterns: MixtureState | None = None
    """The speeds and loads that its trains run at."""
    started_s: float = -np.inf
    """The time of the repair or false alarm that this state follows."""
    sound: bool = True
    """Whether last month's verdict found no fault. If it did, no new baseline can be trusted."""

    def observe(
        self, passages: Columns, settings: TrackSettings
    ) -> tuple[Columns, AreaWaveforms | None]:
        """Score passages, which are in order of time, and learn from them."""
        results = _blank_results(passages)
        whole = passages["outcome"] == Outcome.UNSCORED
        results["outcome"][whole & (passages["type"] == UNKNOWN)] = Outcome.UNKNOWN_TRAIN
        usable = whole & (passages["type"] != UNKNOWN)
        results["pattern"][usable], unfamiliar = self._follow_patterns(take(passages, usable))

        numbers, counts = np.unique(passages["type"][usable], return_counts=True)
        waveforms = None
        for number in numbers[np.argsort(-counts, kind="stable")].tolist():
            rows = np.flatnonzero(usable & (passages["type"] == number))
            drawn = self._observe_type(number, passages, rows, results, settings, waveforms is None)
            waveforms = waveforms or drawn
        excused = np.flatnonzero(usable)[unfamiliar]
        excused = excused[results["outcome"][excused] == Outcome.ABNORMAL]
        results["outcome"][excused] = Outcome.UNFAMILIAR

        # The others get their best fit to the commonest type, to show how poor it is.
        if self.histories and not usable.all():
            commonest = max(self.histories.values(), key=len)
            aligned = commonest.standard.align(take(passages, ~usable))
            for name in ("time_scale", "correlation"):
                results[name][~usable] = aligned[name]
        return results, waveforms

    def _observe_type(
        self,
        number: int,
        passages: Columns,
        rows: Ints,
        results: Columns,
        settings: TrackSettings,
        draw: bool,
    ) -> AreaWaveforms | None:
        """Fill in the `results` of one type's `rows`."""
        own = take(passages, rows)
        history = self.histories.get(number)
        if history is None or len(history) < _TENTATIVE:
            history = History(found_standard(own, settings.standard), {})
        standard = history.standard
        aligned = standard.align(own) | {name: own[name] for name in ("clock_s", "recording")}
        for name in ("time_scale", "correlation"):
            results[name][rows] = aligned[name]
        results["top_edge"][rows] = standard.top_edge
        results["outcome"][rows[aligned["misfit"]]] = Outcome.MISFIT
        if aligned["misfit"].all():
            return None
        rows, aligned = rows[~aligned["misfit"]], take(aligned, ~aligned["misfit"])

        healthy, scores = score_passages(history, aligned, sound=self.sound)
        outcome = np.full(len(rows), Outcome.NORMAL if healthy else Outcome.UNSCORED)
        if healthy:
            abnormal = scores > alarm_threshold(settings.false_alarm_rate)
            steady = healthy.at_usual_pace(aligned["bend"])
            outcome[abnormal] = np.where(steady[abnormal], Outcome.ABNORMAL, Outcome.CHANGED_SPEED)
            scores[abnormal & ~steady] = np.nan
        aligned |= {"score": scores, "outcome": outcome}
        results["score"][rows], results["outcome"][rows] = scores, outcome

        history = history.extend(take(aligned, outcome != Outcome.CHANGED_SPEED))
        self.histories[number] = history
        if len(history) >= _TENTATIVE:
            usual = healthy.usual_vibration if healthy else usual_vibration(history.passages)
            results["knock"][rows] = knocks(aligned, usual, standard)
        if history.usual is not None:
            noise = results["noise"][rows]
            results["profile"][rows] = profiles(aligned, noise, history.usual, standard)
        return pick_waveforms(aligned, standard, healthy, type_name(number)) if draw else None

    def _follow_patterns(self, passages: Columns) -> tuple[Ints, Bools]:
        """Each passage's operating pattern (-1 for none), and whether it is new to the area."""
        features = np.log([passages["duration_s"], passages["height"]]).T
        unfamiliar = np.zeros(len(features), dtype=bool)
        if self.patterns is None and len(features) >= _ENOUGH_FOR_PATTERNS:
            self.patterns, _ = fit_first(features, _PATTERNS)
        elif self.patterns is not None and len(features):
            self.patterns, scores = update(self.patterns, features, _PATTERNS)
            unfamiliar = scores > 1
        else:
            return np.full(len(features), -1), unfamiliar
        return self.patterns.assess(features, _PATTERNS.false_alarm_rate)[0], unfamiliar

    def to_arrays(self) -> dict[str, Array]:
        """The arrays to store."""
        parts = {f"type{number}": history.to_arrays() for number, history in self.histories.items()}
        if self.patterns is not None:
            parts["patterns"] = self.patterns.to_arrays()
        return nest(parts | {"area": {"started_s": np.array(self.started_s)}})

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "AreaState":
        """The inverse of `to_arrays`."""
        parts = unnest(arrays)
        started_s, patterns = float(parts.pop("area")["started_s"]), parts.pop("patterns", None)
        histories = {
            int(key.removeprefix("type")): History.from_arrays(part) for key, part in parts.items()
        }
        return cls(histories, MixtureState.from_arrays(patterns) if patterns else None, started_s)


def _blank_results(passages: Columns) -> Columns:
    count = len(passages["outcome"])
    results = {
        name: np.full(count, np.nan) for name in ("time_scale", "correlation", "score", "knock")
    }
    return results | {
        "outcome": passages["outcome"].copy(),
        "noise": np.maximum(passages["noise"], _LEAST_NOISE * passages["height"]),
        "pattern": np.full(count, -1, dtype=np.int32),
        "top_edge": passages["top_edge"].copy(),
        "profile": np.full((count, N_FEATURES), np.nan, dtype=np.float32),
    }
