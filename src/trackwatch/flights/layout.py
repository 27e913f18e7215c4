"""Which parameters are compared, and at which moments. The first period fixes this for good."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from trackwatch.arrays import Bools, Floats
from trackwatch.flights.history import Flight
from trackwatch.flights.phases import window_s
from trackwatch.flights.settings import FlightSettings
from trackwatch.flights.traces import Trace
from trackwatch.recordings.names import channel_key

COMMON = 0.95
"""A parameter or a stretch of time is used by default if this share of flights have it."""

_FEW_LEVELS = 12
_ANGLE_NAME = re.compile(r"heading|hdg|track|course|bearing|azimuth|hangle|yaw|^[tm]h$|^trk|^wd$")
_NOT_ANGLE_NAME = re.compile(r"rate|speed|error|dist|dev|cross|along|rad\b")


class Layout(BaseModel, frozen=True):
    """How a flight becomes a block of numbers, with a row for each parameter."""

    parameters: tuple[str, ...]
    angles: tuple[str, ...] = ()
    discrete: tuple[str, ...] = ()
    anchor: str = ""
    """In words, such as `the end`. Empty for ready-made features, which have one moment."""
    start_s: float = 0.0
    end_s: float = 0.0
    samples: int = 1
    left_out: tuple[str, ...] = ()
    """The columns that were not chosen by default, because they are constant or often missing."""

    @cached_property
    def grid_s(self) -> Floats:
        """The moments, from the anchor."""
        return np.linspace(self.start_s, self.end_s, self.samples)

    def among(self, names: Sequence[str]) -> Bools:
        """For each parameter, whether it is one of these."""
        return np.isin(self.parameters, names)

    def moment(self, index: int) -> str:
        """A moment of the grid in words."""
        offset_s = float(self.grid_s[index])
        if abs(offset_s) < 1e-6:
            return f"{'at' if self.anchor in ('the start', 'the end') else 'when'} {self.anchor}"
        return f"{duration(abs(offset_s))} {'before' if offset_s < 0 else 'after'} {self.anchor}"

    def sample(self, flight: Flight) -> Floats | str:
        """The flight's curves, of shape (parameters, samples), or why it has none."""
        if not self.parameters:
            return "has no values"
        if self.anchor != flight.anchor:
            kinds = "a row of features", "a recording"
            return (
                f"is {kinds[not self.anchor]}, but each other flight is {kinds[bool(self.anchor)]}"
            )
        own = flight.by_key()
        if missing := [name for name in self.parameters if channel_key(name) not in own]:
            return f"has no values of {', '.join(missing[:5])}"
        traces = [own[channel_key(name)] for name in self.parameters]
        if not self.anchor:
            return np.array([trace.values for trace in traces])
        spacing_s = (self.end_s - self.start_s) / (self.samples - 1)
        slack_s = max(spacing_s / 2, min(trace.step_s for trace in traces))
        for side, has_s, needs_s in (
            ("before", flight.before_s, -self.start_s),
            ("after", flight.after_s, self.end_s),
        ):
            if has_s < needs_s - slack_s:
                has, needs = duration(has_s), duration(needs_s)
                return f"too short: it has {has} {side} {self.anchor}, and the phase needs {needs}"
        curves = np.empty((len(traces), self.samples))
        for row, (name, trace) in enumerate(zip(self.parameters, traces, strict=True)):
            # A gap that the grid would step over anyway does no harm.
            if (gap_s := trace.longest_gap_s(self.start_s, self.end_s)) > spacing_s:
                step = duration(trace.step_s)
                return f"{name} has a gap of {duration(gap_s)}, where the usual step is {step}"
            curves[row] = trace.at(
                self.grid_s, angle=name in self.angles, discrete=name in self.discrete
            )
        return curves


def choose_layout(flights: Sequence[Flight], settings: FlightSettings) -> Layout:
    """Settle what the config leaves open, from flights that have no problem."""
    recorded = [flight for flight in flights if flight.anchor]
    timed = 2 * len(recorded) >= len(flights)
    alike = recorded if timed else [f for f in flights if not f.anchor]
    columns: dict[str, list[Trace]] = {}
    for flight in alike:
        for key, trace in flight.by_key().items():
            columns.setdefault(key, []).append(trace)
    names = Counter(name for flight in alike for name in flight.traces)
    spellings = {channel_key(name): name for name, _ in reversed(names.most_common())}

    def is_informative(traces: Sequence[Trace]) -> bool:
        varies = any((trace.values != traces[0].values[0]).any() for trace in traces)
        return varies and len(traces) >= COMMON * len(alike)

    found = {spellings[key]: is_informative(traces) for key, traces in columns.items()}
    parameters = settings.parameters or [name for name in found if found[name]] or list(found)
    parameters = tuple({channel_key(name): name for name in parameters}.values())
    left_out = (
        () if settings.parameters else tuple(name for name in found if name not in parameters)
    )

    def named(
        names: Sequence[str] | None, seems: Callable[[str, Sequence[Trace]], bool]
    ) -> tuple[str, ...]:
        keys = {name: channel_key(name) for name in parameters}
        if names is not None:
            return tuple(name for name, key in keys.items() if key in map(channel_key, names))
        return tuple(
            n for n, key in keys.items() if timed and key in columns and seems(key, columns[key])
        )

    angles = named(settings.angles, _seems_angle)
    if not timed:
        return Layout(parameters=parameters, angles=angles, left_out=left_out)
    start_s, end_s = window_s(settings.phase)
    if np.isinf(start_s):
        start_s = -_common_length_s([flight.before_s for flight in alike])
    if np.isinf(end_s):
        end_s = _common_length_s([flight.after_s for flight in alike])
    return Layout(
        parameters=parameters,
        angles=angles,
        discrete=named(settings.discrete, _seems_discrete),
        anchor=settings.phase.anchor_words,
        start_s=start_s,
        end_s=end_s,
        samples=settings.samples,
        left_out=left_out,
    )


def duration(seconds: float) -> str:
    """`0.25 s`, `45 s`, `12.5 min`."""
    return f"{seconds:.3g} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def _common_length_s(lengths_s: Sequence[float]) -> float:
    return sorted(lengths_s)[int((1 - COMMON) * len(lengths_s))]


def _seems_angle(key: str, traces: Sequence[Trace]) -> bool:
    """Whether it stays within one turn, and either has an angle's name or is seen to wrap."""
    values = np.concatenate([trace.values for trace in traces])
    low, high = np.quantile(values, [0.001, 0.999])
    if not (0 <= low <= high <= 360 or -180 <= low <= high <= 180):
        return False
    if _ANGLE_NAME.search(key) and not _NOT_ANGLE_NAME.search(key):
        return bool(max(-low, high) > 2 * np.pi)
    jumps = np.concatenate([np.abs(np.diff(trace.values)) for trace in traces])
    wraps = int(np.count_nonzero(jumps > 330))
    return wraps > max(1, int(np.count_nonzero(jumps > 180)) - wraps)


def _seems_discrete(_: str, traces: Sequence[Trace]) -> bool:
    return len(np.unique(np.concatenate([trace.values for trace in traces]))) <= _FEW_LEVELS
