"""Weighing the evidence on a stretch of line into a verdict for each area."""

import math
from dataclasses import dataclass, replace

import numpy as np

from trackwatch.arrays import Bools, Ints
from trackwatch.signals.outline import band_edges_hz
from trackwatch.track.alarms import Traffic, check_alarms, check_strangers, read_traffic
from trackwatch.track.columns import Columns
from trackwatch.track.concerns import Concern
from trackwatch.track.drift import measure_drift
from trackwatch.track.feedback import Inspections
from trackwatch.track.line_state import Standing, blank
from trackwatch.track.outcomes import Outcome
from trackwatch.track.sensors import NOISY, check_sensor, rise_in_noise
from trackwatch.track.stretch import BY_TRAIN, LEAST_FOR_COMPARISON, Stretch

BASELINE_PASSAGES = 90
"""An area is `learning` until it has had this many usable passages."""

_NOISIER = np.log(1.15)  # Noise up by this much can alarm the detector by itself.
_LEAP = 3.0  # Severity that grows this many times in a month is a new event, with its own onset.


@dataclass(frozen=True)
class Case:
    """What is known of one area besides its passages."""

    standing: Standing
    inspections: Inspections
    top_edge: int
    flat_since_s: float
    """When its channel first held one value this month, or NaN."""


@dataclass(frozen=True)
class Judgement:
    """The verdicts on a stretch."""

    standings: list[Standing]
    gains: list[float]
    traffic: Traffic


def judge_stretch(
    stretch: Stretch,
    memory: Columns,
    cases: list[Case],
    first_seen_s: dict[int, float],
    threshold: float,
    month_s: float,
) -> Judgement:
    """Judge each area. This marks noisy passages in `stretch`, and updates `memory`."""
    before = [_after_restart(stretch, memory, area, case) for area, case in enumerate(cases)]
    rise = rise_in_noise(stretch, memory["usual_noise"])
    stretch.outcome[rise > NOISY] = Outcome.NOISY
    sensors = [check_sensor(stretch, area, standing) for area, standing in enumerate(before)]

    # Whatever a channel shows once it has failed says nothing of the track.
    spoilt = stretch.outcome == Outcome.NOISY
    for area, fault in enumerate(sensors):
        spoilt[area] |= fault is not None and stretch.clock_s >= fault.since_s
    stretch.score[spoilt] = stretch.knock[spoilt] = stretch.profile[spoilt] = np.nan

    sound = np.array([standing.status != "inspect" for standing in before])
    traffic = read_traffic(stretch, sound, threshold)
    drift = measure_drift(stretch, memory, sound, ~traffic.vehicle)
    alone = (
        np.count_nonzero((stretch.outcome < Outcome.CUT_SHORT).any(axis=1)) < LEAST_FOR_COMPARISON
    )

    standings, gains = [], []
    for area, case in enumerate(cases):
        standing = _count(stretch, area, before[area], failed=sensors[area] is not None)
        track = _merge(
            check_strangers(stretch, area, standing, first_seen_s) if alone else None,
            check_alarms(stretch, area, traffic, spoilt[area] | (rise[area] > _NOISIER), threshold),
            drift.concern(area, band_edges_hz(case.top_edge)),
        )
        coverage = _coverage(stretch, area, standing, case, memory["anchor_count"][area], month_s)
        verdict = _decide(standing, case.inspections, track, sensors[area] or coverage, month_s)
        severity = max(verdict.severity, float(drift.severity[area].max()))
        distrusted = verdict.status in ("inspect", "sensor_fault")
        changes = {
            "status": verdict.status,
            "since_s": verdict.since_s,
            "reason": verdict.reason,
            "severity": severity,
            "distrusted_from_s": verdict.since_s if distrusted else math.inf,
        }
        standings.append(standing.model_copy(update=changes))
        gains.append(verdict.gain)
    return Judgement(standings, gains, traffic)


def _after_restart(stretch: Stretch, memory: Columns, area: int, case: Case) -> Standing:
    """An area's standing, wiped if it has since been repaired or cleared."""
    restart_s = case.inspections.restart_s
    if restart_s is None or restart_s <= case.standing.restart_s:
        return case.standing
    stretch.forget(area, stretch.clock_s < restart_s)
    for name in memory.keys() - {"trace", *BY_TRAIN}:
        memory[name][area] = blank(name)
    return Standing(status="learning", since_s=restart_s, restart_s=restart_s)


def _count(stretch: Stretch, area: int, standing: Standing, *, failed: bool) -> Standing:
    trains = stretch.this_month & (stretch.clock_s >= standing.restart_s)
    outcome = stretch.outcome[area]
    usable_s = stretch.clock_s[trains & (outcome <= Outcome.UNSCORED)]
    changes: dict[str, float] = {"n_usable": standing.n_usable + len(usable_s)}
    if 0 < (lacking := BASELINE_PASSAGES - standing.n_usable) <= len(usable_s):
        changes["baseline_s"] = float(usable_s[lacking - 1])
    if not failed and len(usable_s):
        trains &= stretch.train_type >= 0
        changes["n_offered"] = standing.n_offered + int(trains.sum())
        changes["n_seen"] = standing.n_seen + int((outcome[trains] < Outcome.CUT_SHORT).sum())
    return standing.model_copy(update=changes)


def _merge(*concerns: Concern | None) -> Concern | None:
    """One concern from several. Of those with the highest status, the earliest gives the onset."""
    found = [concern for concern in concerns if concern]
    if not found:
        return None
    first = min(found, key=lambda concern: (concern.status != "inspect", concern.since_s))
    return Concern(
        first.status,
        first.since_s,
        " ".join(concern.reason for concern in reversed(found)),
        max(concern.severity for concern in found),
        found[-1].gain,
    )


def _coverage(
    stretch: Stretch, area: int, standing: Standing, case: Case, anchors: Ints, month_s: float
) -> Concern:
    """The verdict on an area where nothing was found: `ok` only if something could have been."""
    outcome = stretch.outcome[area]
    passed: Bools = stretch.this_month & (outcome < Outcome.QUIET)
    usable = passed & (outcome <= Outcome.UNSCORED)
    restarted = standing.restart_s >= month_s
    if not passed.any() and not math.isnan(case.flat_since_s) and not restarted:
        reason = "The channel is dead or stuck: it held one value, or none."
        return Concern("sensor_fault", case.flat_since_s, reason)
    if not passed.any() and not restarted:
        return Concern("no_data", month_s, "No passage was recorded this month.")
    if usable.sum() < passed.sum() / 2:
        reason = f"Only {usable.sum()} of {passed.sum()} passages could be used."
        return Concern("no_data", month_s, reason)
    if standing.n_usable < BASELINE_PASSAGES:
        reason = (
            f"It has {standing.n_usable} of the {BASELINE_PASSAGES} passages that a baseline needs."
        )
        if math.isfinite(standing.restart_s):
            cause = "repair" if case.inspections.repaired else "false alarm"
            reason += f" It started anew after a {cause}."
        first_s = float(stretch.clock_s[usable][0]) if usable.any() else month_s
        return Concern("learning", first_s, reason)
    if np.mean(anchors[stretch.train_type[usable]] > 0) < 0.5:
        return Concern("learning", month_s, "Most trains are of a type that has no baseline yet.")
    abnormal = np.isin(outcome[usable], (Outcome.ABNORMAL, Outcome.UNFAMILIAR)).sum()
    reason = f"No lasting change; {abnormal} of {usable.sum()} passages were abnormal."
    return Concern("ok", standing.baseline_s, reason)


def _decide(
    before: Standing,
    inspections: Inspections,
    track: Concern | None,
    other: Concern,
    month_s: float,
) -> Concern:
    """This month's verdict. `inspect` ends only with feedback."""
    if track and before.status in ("watch", "inspect"):
        leapt = (
            before.status == "watch"
            and track.since_s >= month_s
            and track.severity > _LEAP * before.severity
        )
        if before.status == "inspect":
            track = replace(track, since_s=before.since_s)
        elif not leapt:
            track = replace(track, since_s=min(before.since_s, track.since_s))

    confirmed_s = inspections.confirmed_s
    if before.status == "inspect" or confirmed_s is not None:
        since_s = (
            track.since_s if track else before.since_s if before.status == "inspect" else math.inf
        )
        reasons = [track.reason] if track else ["It has not been marked as repaired."]
        reasons += [other.reason] * (other.status in ("sensor_fault", "no_data"))
        reasons += ["An inspection confirmed damage."] * (confirmed_s is not None)
        severity = max(1.0, track.severity if track else before.severity)
        since_s = since_s if math.isfinite(since_s) else confirmed_s or month_s
        return Concern(
            "inspect", since_s, " ".join(reasons), severity, track.gain if track else 1.0
        )

    if track and (track.status == "inspect" or other.status != "sensor_fault"):
        return track
    if other.status == before.status and not math.isnan(before.since_s):
        return replace(other, since_s=min(other.since_s, before.since_s))
    if other.status == "ok" and before.status != "learning":
        return replace(other, since_s=max(other.since_s, month_s))
    return other
