"""From a flight's raw rows to its phase."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackwatch.arrays import Floats, Ints
from trackwatch.flights.history import Flight
from trackwatch.flights.settings import FlightSettings, Phase
from trackwatch.flights.traces import Trace
from trackwatch.recordings.names import channel_key


@dataclass(frozen=True)
class Rows:
    """A flight's samples, or some of them, in order of time."""

    time_s: Floats
    columns: Mapping[str, Floats]
    event: Floats | None
    """The parameter that marks the anchor, if that is an event and the file has it."""
    group: str
    dated: bool

    def __getitem__(self, rows: slice | Ints) -> "Rows":
        return replace(
            self,
            time_s=self.time_s[rows],
            columns={name: values[rows] for name, values in self.columns.items()},
            event=None if self.event is None else self.event[rows],
        )

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """Put together the parts of a flight that several files or pieces hold."""
        if len(parts) == 1:
            return parts[0]
        keyed = [{channel_key(name): v for name, v in part.columns.items()} for part in parts]
        names = {channel_key(name): name for part in reversed(parts) for name in part.columns}

        def column(pieces: Sequence[Floats | None]) -> Floats:
            pairs = zip(parts, pieces, strict=True)
            return np.concatenate([p.time_s * np.nan if v is None else v for p, v in pairs])

        whole = cls(
            column([part.time_s for part in parts]),
            {name: column([part.get(key) for part in keyed]) for key, name in names.items()},
            column([part.event for part in parts]),
            max(part.group for part in parts),
            parts[0].dated,
        )
        return whole[np.argsort(whole.time_s, kind="stable")]


def window_s(phase: Phase) -> tuple[float, float]:
    """Where the phase begins and ends, from the anchor. Infinite where the data is to decide."""
    if phase.before_s is None and phase.after_s is None:
        return (0.0, math.inf) if phase.anchor == "start" else (-math.inf, 0.0)
    return -(phase.before_s or 0.0), phase.after_s or 0.0


def find_anchor(rows: Rows, phase: Phase) -> tuple[float, str]:
    """The time of the anchor and an empty text, or the flight's end and why it has no anchor."""
    if isinstance(phase.anchor, str):
        return float(rows.time_s[0 if phase.anchor == "start" else -1]), ""
    event = phase.anchor
    trace = None if rows.event is None else Trace.of(rows.time_s, rows.event)
    if trace is None:
        return float(rows.time_s[-1]), f"has no values of {event.parameter}, which marks the phase"
    if (crossing_s := trace.crossing_s(event)) is None:
        never = "rises above" if event.falls_below is None else "falls below"
        level = event.rises_above if event.falls_below is None else event.falls_below
        return float(rows.time_s[-1]), f"{event.parameter} never {never} {level:g}"
    if any(start_s < crossing_s < end_s for start_s, end_s in trace.gaps_s):
        return crossing_s, f"{event.parameter} has a long gap where it marks the phase"
    return crossing_s, ""


def phase_end_s(rows: Rows, phase: Phase) -> float:
    """The time that decides a flight's month. A phase of open length ends with the flight."""
    return min(find_anchor(rows, phase)[0] + window_s(phase)[1], float(rows.time_s[-1]))


def cut_phase(rows: Rows, name: str, month: str, settings: FlightSettings) -> Flight:
    """Keep what the study needs of one flight."""
    anchor_s, problem = find_anchor(rows, settings.phase)
    start_s, end_s = window_s(settings.phase)
    traces = {}
    for parameter, values in () if problem else rows.columns.items():
        if trace := Trace.of(rows.time_s, values):
            traces[parameter] = trace.thinned(anchor_s, start_s, end_s)
    first_s, last_s = float(rows.time_s[0]), float(rows.time_s[-1])
    return Flight(
        name=name,
        month=month,
        group=rows.group,
        end_s=min(anchor_s + end_s, last_s) if rows.dated else math.nan,
        anchor=settings.phase.anchor_words,
        before_s=anchor_s - first_s,
        after_s=last_s - anchor_s,
        problem=problem or ("has only one sample" if first_s == last_s else ""),
        traces=traces,
    )
