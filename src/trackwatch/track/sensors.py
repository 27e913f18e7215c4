"""Telling a failed channel from damaged track."""

import numpy as np

from trackwatch.arrays import Bools, Floats
from trackwatch.signals.robust import lower_third, median
from trackwatch.track.concerns import Concern, onset
from trackwatch.track.line_state import Standing
from trackwatch.track.outcomes import Outcome
from trackwatch.track.stretch import LEAST_FOR_COMPARISON, Stretch
from trackwatch.track.train_types import UNKNOWN

NOISY = np.log(1.8)
"""The rise in noise at which a channel is faulty."""

_FAULTS = {
    Outcome.FLAT: "is dead or stuck: it held one value, or none,",
    Outcome.QUIET: "is dead: it showed no passage",
    Outcome.STUCK: "is stuck: it froze",
    Outcome.CLIPPED: "is clipping: it hit its limit",
    Outcome.NOISY: "is noisy: its noise was about twice the usual or more",
}
_FIRST_PASSAGES = 10  # These set a channel's usual noise.
_SHORTEST_FAULT = 5
_RECOVERED = 12  # A fault is over after this many good passages.
_INTERMITTENT_SHARE = 0.25
_RELIABLE = 0.9  # An area that sees this share of the trains is expected to see them all.
_HABIT = 20  # Trains after which earlier months alone say what an area usually sees.
_NO_CHANCE = 1.1e-5  # Missing five trains in a row is this unlikely for a reliable area.


def rise_in_noise(stretch: Stretch, usual: Floats) -> Floats:
    """The log of each passage's noise over its channel's `usual`, which is filled in when unknown.

    A rise that all channels share, or that comes with as large a rise in gain, does not count.
    """
    working = stretch.outcome <= Outcome.CHANGED_SPEED
    for area in np.flatnonzero(np.isnan(usual[:, 0]) & (working.sum(axis=1) >= _FIRST_PASSAGES)):
        usual[area] = median(stretch.noise[area, working[area]][:_FIRST_PASSAGES])
    rise = np.where(working[..., None], stretch.noise - usual[:, None], np.nan)
    compared = (~np.isnan(rise)).sum(axis=0) >= LEAST_FOR_COMPARISON
    shared = np.where(compared, lower_third(rise), 0)
    shared[:, 0] = shared[:, 0].clip(min=0)
    alone: Floats = (rise - shared).min(axis=2)
    return alone


def check_sensor(stretch: Stretch, area: int, standing: Standing) -> Concern | None:
    """Whether an area's channel has failed, or is no longer recorded."""
    trains = (stretch.train_type != UNKNOWN) | (stretch.outcome[area] < Outcome.QUIET)
    trains &= stretch.clock_s >= standing.restart_s
    outcome, clock_s = stretch.outcome[area, trains], stretch.clock_s[trains]
    this_month = stretch.this_month[trains]
    missed = _missed_against_habit(outcome, this_month, standing)
    counted = (outcome < Outcome.QUIET) | (outcome == Outcome.FLAT)
    counted |= missed & (outcome == Outcome.QUIET)

    if (counted & this_month).any():
        faulty = np.isin(outcome[counted], list(_FAULTS))
        recent = this_month[counted]
        lasting = faulty[onset(faulty.astype(float), 0.5) :].sum() >= _SHORTEST_FAULT
        lasting &= faulty[-_RECOVERED:].any()
        count = np.count_nonzero(faulty & recent)
        if lasting or count >= min(max(3, _INTERMITTENT_SHARE * recent.sum()), recent.sum()):
            # A fault that came and went is dated by its own run, not by the calm since.
            last = np.flatnonzero(faulty)[-1] + 1
            start = onset(faulty[:last].astype(float), _INTERMITTENT_SHARE / 2)
            kinds = outcome[counted][start:][faulty[start:]]
            reason = (
                f"The channel {_FAULTS[Outcome(int(np.bincount(kinds).argmax()))]} under "
                f"{len(kinds)} of the last {len(faulty) - start} trains."
            )
            return Concern("sensor_fault", float(clock_s[counted][start]), reason)

    gone = int(np.cumprod((outcome == Outcome.ABSENT)[::-1] & missed[::-1]).sum())
    if gone >= max(_SHORTEST_FAULT, this_month.sum() // 10):
        reason = f"It was not recorded under the last {gone} trains."
        return Concern("no_data", float(clock_s[-gone]), reason)
    return None


def _missed_against_habit(outcome: np.ndarray, this_month: Bools, standing: Standing) -> Bools:
    """The trains that an area should have seen. At a junction, missing some is usual."""
    seen = np.flatnonzero(outcome < Outcome.CUT_SHORT)
    run_start = seen[-1] + 1 if len(seen) else 0
    offered = standing.n_offered + np.count_nonzero(this_month[:run_start])
    share = (standing.n_seen + np.count_nonzero(this_month[seen])) / offered if offered else 1.0
    if standing.n_offered >= _HABIT:
        share = standing.n_seen / standing.n_offered
    missed: Bools = outcome >= Outcome.QUIET
    if (1 - min(share, _RELIABLE)) ** (len(outcome) - run_start) > _NO_CHANCE:
        missed[run_start:] = False
    if share < _RELIABLE:
        missed[:run_start] = False
    return missed
