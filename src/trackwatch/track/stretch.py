"""Neighbouring areas under the same trains: the table that every verdict is read from."""

from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Array, Bools, Floats, Ints
from trackwatch.track.columns import Columns
from trackwatch.track.line_state import blank
from trackwatch.track.outcomes import Outcome

LEAST_FOR_COMPARISON = 3
"""One crack can lie under two areas, so it takes a third to say what the weather did."""

BY_TRAIN = ("outcome", "score", "knock", "noise", "profile")
"""The fields of a stretch, and of an area's memory, whose second axis is the trains."""


@dataclass(frozen=True)
class Stretch:
    """Areas by trains. The trains are the last few of earlier months, and then this month's."""

    clock_s: Floats
    train_type: Ints
    n_earlier: int
    outcome: Array
    """Shape (n_areas, n_trains), as are the first two axes of what follows."""
    score: Floats
    knock: Floats
    noise: Floats
    """The log of the channel's noise: in its own units, and over the passage's height."""
    profile: Floats

    @property
    def this_month(self) -> Bools:
        """Per train."""
        return np.arange(len(self.clock_s)) >= self.n_earlier

    def forget(self, area: int, trains: Bools) -> None:
        """Treat an area as not recorded under some trains."""
        for name in BY_TRAIN:
            getattr(self, name)[area, trains] = blank(name)


def tabulate(
    memory: Columns, earlier: Columns, trains: Columns, passages: Columns, silences: Columns
) -> Stretch:
    """Put a month's passages and silences beside what the areas remember."""
    n_earlier, tables = len(earlier["clock_s"]), {}
    noise = np.log([passages["noise"], passages["noise"] / passages["height"]]).T
    for name in BY_TRAIN:
        old = memory[name]
        shape = (len(old), n_earlier + len(trains["clock_s"]), *old.shape[2:])
        tables[name] = np.full(shape, blank(name), dtype=old.dtype)
        tables[name][:, :n_earlier] = old
    _mark_silences(tables["outcome"][:, n_earlier:], trains, silences)
    for name, table in tables.items():
        values = noise if name == "noise" else passages[name]
        table[passages["area"], n_earlier + passages["train"]] = values
    clock_s, types = (np.concatenate([earlier[name], trains[name]]) for name in ("clock_s", "type"))
    return Stretch(clock_s, types, n_earlier, **tables)


def _mark_silences(outcome: Array, trains: Columns, silences: Columns) -> None:
    """Mark the trains that ran while an area was recorded and showed nothing."""
    dated = np.flatnonzero(trains["dated"])
    starts_s = np.maximum.accumulate(trains["start_s"][dated])
    ends_s = np.maximum.accumulate(trains["end_s"][dated])
    firsts = np.searchsorted(ends_s, silences["start_s"])
    lasts = np.searchsorted(starts_s, silences["start_s"] + silences["duration_s"])
    by_recording: dict[str, list[int]] = {}
    for train in np.flatnonzero(~trains["dated"]).tolist():
        by_recording.setdefault(trains["recording"][train], []).append(train)
    for row in np.argsort(silences["outcome"] == Outcome.FLAT, kind="stable").tolist():
        during = (
            dated[firsts[row] : lasts[row]]
            if silences["dated"][row]
            else by_recording.get(silences["recording"][row], [])
        )
        outcome[silences["area"][row], during] = silences["outcome"][row]
