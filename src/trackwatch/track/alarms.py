"""Sudden change in the detector's scores: one place under all trains, or one train everywhere."""

from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Bools, Floats, Ints
from trackwatch.signals.robust import lower_third, running_median, spread
from trackwatch.track.concerns import WATCH_FROM, Concern, onset, shortest_run
from trackwatch.track.line_state import Standing
from trackwatch.track.outcomes import Outcome
from trackwatch.track.stretch import LEAST_FOR_COMPARISON, Stretch
from trackwatch.track.train_types import UNKNOWN, type_name

_TRAINS_AROUND = 10  # On each side, for what is usual at the time.
_OVER_THE_REST = 1.5  # A score must top the threshold by this many times what others share.
_ENVIRONMENT_SHARE = 0.25
_LEAST_KNOCK = np.log(3)  # In power, over that of the trains around.
_KNOCK_OVER_SCATTER = 6.0
_INSPECT_SHARE = 0.7
_INSPECT_SCORE = 1.5  # Times the threshold. A season creeps over it; a crack leaps.
_WATCH_RUN = 5
_WATCH_SHARE, _WATCH_COUNT = 0.25, 8


@dataclass(frozen=True)
class Traffic:
    """What each train did at most places of a stretch."""

    shared_score: Floats
    """The score that over two thirds of the areas reach, or 0 where too few areas tell."""
    judged: Bools
    vehicle: Bools
    """Abnormal everywhere, unlike the trains before and after it."""
    changed_types: list[int]
    """The train types of which many were abnormal everywhere this month."""


def read_traffic(stretch: Stretch, sound: Bools, threshold: float) -> Traffic:
    """Compare trains over the `sound` areas, those with no known fault."""
    areas = sound if sound.sum() >= LEAST_FOR_COMPARISON else slice(None)
    shared, count = _over_most_areas(stretch.score[areas])
    knock, n_knocks = _over_most_areas(stretch.knock[areas])
    vehicle, changed = np.zeros(len(shared), dtype=bool), []
    for number in np.unique(stretch.train_type[count >= 2]).tolist():
        rows = np.flatnonzero((stretch.train_type == number) & (count >= 2))
        usual = running_median(shared[rows], _TRAINS_AROUND)
        vehicle[rows] = shared[rows] > threshold + _OVER_THE_REST * usual.clip(min=0)
        compared = stretch.this_month & ~vehicle & (count >= LEAST_FOR_COMPARISON)
        if (
            len(rest := rows[compared[rows]])
            and np.mean(shared[rest] > threshold) >= _ENVIRONMENT_SHARE
        ):
            changed.append(number)

    # Heard at many places, a knock is plain even where no one passage is abnormal.
    if len(rows := np.flatnonzero(n_knocks >= 2)):
        louder = knock[rows] - running_median(knock[rows], _TRAINS_AROUND)
        vehicle[rows] |= louder > max(_LEAST_KNOCK, _KNOCK_OVER_SCATTER * spread(louder))
    judged = (count >= 2) | vehicle
    return Traffic(np.where(count >= LEAST_FOR_COMPARISON, shared, 0), judged, vehicle, changed)


def _over_most_areas(values: Floats) -> tuple[Floats, Ints]:
    """For each train, the value that over two thirds of the areas reach, and how many have one."""
    return lower_third(values), (~np.isnan(values)).sum(axis=0)


def check_alarms(
    stretch: Stretch, area: int, traffic: Traffic, excused: Bools, threshold: float
) -> Concern | None:
    """Whether an area's passages have become abnormal where its neighbours' have not."""
    outcome = stretch.outcome[area]
    counted = np.isin(outcome, (Outcome.NORMAL, Outcome.ABNORMAL, Outcome.MISFIT))
    counted &= ~traffic.vehicle & ~excused
    scores = np.where(outcome == Outcome.MISFIT, np.inf, stretch.score[area])
    alarm = scores > threshold + _OVER_THE_REST * traffic.shared_score
    # A defect may show under one kind of train only.
    kinds = np.unique(stretch.train_type[counted & alarm])
    concern = None
    groups = {"passages": counted}
    groups |= {f"passages of {type_name(k)}": counted & (stretch.train_type == k) for k in kinds}
    for name, trains in groups.items():
        found = _judge_run(stretch, trains, name, alarm[trains], scores[trains] / threshold)
        if found and (concern is None or (found.status, concern.status) == ("inspect", "watch")):
            concern = found
    return concern


def _judge_run(
    stretch: Stretch, trains: Bools, name: str, alarm: Bools, strength: Floats
) -> Concern | None:
    this_month = stretch.this_month[trains]
    if not (alarm & this_month).any():
        return None
    start = onset(alarm.astype(float), 0.45)
    lasting = alarm[start:].mean() >= _INSPECT_SHARE and alarm[start:].sum() >= _WATCH_RUN
    if not lasting:
        if (alarm & this_month).sum() < max(_WATCH_COUNT, _WATCH_SHARE * this_month.sum()):
            return None
        start = int((alarm & this_month).argmax())
    inspect = (
        lasting
        and len(alarm) - start >= shortest_run(int(this_month.sum()))
        and np.quantile(strength[start:], 0.5, method="lower") >= _INSPECT_SCORE
    )
    what = (
        "no longer fit their standard signal"
        if np.isinf(strength[start:]).mean() > 0.5
        else "were abnormal"
    )
    return Concern(
        "inspect" if inspect else "watch",
        float(stretch.clock_s[trains][start]),
        f"{alarm[start:].sum()} of the last {len(alarm) - start} {name} {what}.",
        1.0 if inspect else WATCH_FROM,
    )


def check_strangers(
    stretch: Stretch, area: int, standing: Standing, first_seen_s: dict[int, float]
) -> Concern | None:
    """Whether every train has looked new since some day.

    On a line too short to compare areas, that is how severe damage shows.
    """
    trains = stretch.outcome[area] <= Outcome.CHANGED_SPEED
    clock_s, types = stretch.clock_s[trains], stretch.train_type[trains]
    known_from_s = np.array([first_seen_s.get(number, 0.0) for number in types.tolist()])
    known_from_s[types == UNKNOWN] = clock_s[types == UNKNOWN]
    all_new = np.minimum.accumulate(known_from_s[::-1])[::-1] >= clock_s
    starts = np.flatnonzero(all_new & (clock_s > standing.baseline_s))
    if not len(starts) or (count := len(clock_s) - starts[0]) < _WATCH_RUN:
        return None
    inspect = count >= shortest_run(int(stretch.this_month[trains].sum()))
    return Concern(
        "inspect" if inspect else "watch",
        float(clock_s[starts[0]]),
        f"None of the last {count} passages looks like an earlier train.",
        1.0 if inspect else WATCH_FROM,
    )
