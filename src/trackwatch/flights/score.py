"""The monthly stage: take the previous state, score the month's flights, and write the next."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from trackwatch.feedback import Feedback
from trackwatch.flights.history import Flight, read_flights, unique_names, write_flights
from trackwatch.flights.layout import Layout, choose_layout
from trackwatch.flights.model import GroupModel, below
from trackwatch.flights.naming import read_feedback_stamp, subject_keys
from trackwatch.flights.settings import FlightSettings
from trackwatch.flights.summary import Change, FirstPeriod, Summary
from trackwatch.flights.verdicts import (
    FlightVerdict,
    apply_feedback,
    judge,
    worth_learning,
    write_verdicts,
)
from trackwatch.storage import load_state, save_state

_STATE = "flights", 1
_FEWEST_SCORED = 30
_USABLE_SHARE = 0.8
"""Of `min_flights`, this share must be left once the shortest and the gappy flights are out."""


@dataclass
class _Month:
    """One month's work, as it goes from group to group."""

    name: str
    settings: FlightSettings
    feedback: Mapping[str, Feedback]
    models: dict[str, GroupModel] = field(default_factory=dict)
    marked: list[str] = field(default_factory=list)
    """The keys of the feedback rows that have found their flight, in this month or before."""
    waiting: list[Flight] = field(default_factory=list)
    verdicts: list[FlightVerdict] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)


def score_flights(
    phases: Sequence[Path],
    *,
    month: str,
    previous: Path | None,
    previous_waiting: Path | None,
    feedback: Path,
    settings: FlightSettings,
    verdicts: Path,
    summary: Path,
    state: Path,
    waiting: Path,
) -> None:
    """Score and learn one month.

    Until a group's first period is complete, its flights wait: each month scores all of them
    against each other again, and the latest verdict stands.
    """
    work = _Month(month, settings, read_feedback_stamp(feedback))
    if previous:
        arrays = load_state(previous, *_STATE)
        work.marked = arrays["marked"].tolist()
        for number, group in enumerate(arrays["groups"].tolist()):
            work.models[group] = GroupModel.from_arrays(below(arrays, str(number)))
    earlier = [
        _prepare(work, f) for f in (read_flights(previous_waiting) if previous_waiting else ())
    ]
    current = [_prepare(work, flight) for path in phases for flight in read_flights(path)]
    current.sort(key=lambda flight: flight.name)
    groups = defaultdict(list)
    for flight in earlier + unique_names(current, settings.timezone):
        if flight.problem:
            _refuse(work, flight)
        else:
            groups[flight.group].append(flight)
    for group in sorted(groups):
        (_advance if group in work.models else _begin)(work, group, groups[group])

    arrays = {"groups": np.array(list(work.models), str), "marked": np.array(work.marked, str)}
    for number, model in enumerate(work.models.values()):
        arrays |= {f"{number}.{name}": array for name, array in model.to_arrays().items()}
    save_state(state, *_STATE, arrays)
    write_flights(work.waiting, waiting)
    write_verdicts(work.verdicts, verdicts)
    work.summary.write(summary)


def _prepare(work: _Month, flight: Flight) -> Flight:
    """Find what is wrong with a flight. If its model exists, swap its traces for its curves."""
    settings = work.settings
    if not settings.group_by:
        flight = replace(flight, group="")
    if flight.anchor not in ("", settings.phase.anchor_words):
        problem = f"was archived with its phase anchored elsewhere ({flight.anchor})"
    else:
        problem = f"has no value of {settings.group_by}" * bool(
            settings.group_by and not flight.group
        )
    if problem := flight.problem or problem:
        return replace(flight, problem=problem, traces={})
    model = work.models.get(flight.group)
    return _sampled(model.layout, flight) if model else flight


def _sampled(layout: Layout, flight: Flight) -> Flight:
    curves = layout.sample(flight)
    if isinstance(curves, str):
        return replace(flight, problem=curves, traces={})
    return replace(flight, curves=curves, traces={})


def _begin(work: _Month, group: str, flights: Sequence[Flight]) -> None:
    needed = work.settings.min_flights
    layout = choose_layout(flights, work.settings)
    usable = []
    for flight in (_sampled(layout, flight) for flight in flights):
        if flight.problem:
            _refuse(work, flight)
        else:
            usable.append(flight)
    complete = len(flights) >= needed and len(usable) >= _USABLE_SHARE * needed
    if not complete:
        work.waiting += flights
    if not complete and len(usable) < _FEWEST_SCORED:
        of_group = f" of {group}" if group else ""
        fewest = min(needed, _FEWEST_SCORED)
        reason = f"too few usable flights{of_group} so far to compare; {fewest} are needed"
        work.verdicts += [FlightVerdict.of(flight, "unscored", reason) for flight in usable]
        return
    marked = list(work.marked)
    model, assessed = GroupModel.fit(
        np.array([flight.curves for flight in usable]), layout, work.settings
    )
    model, likes = apply_feedback(model, usable, assessed, _feedback_on(work, usable))
    work.verdicts += judge(model, usable, assessed, likes)
    if complete:
        work.models[group] = model
    else:
        work.marked = marked
    work.summary.first_periods.append(
        FirstPeriod(
            group=group,
            months=tuple(sorted({flight.month for flight in usable})),
            flights=len(usable),
            complete=complete,
            layout=layout,
            axes=len(model.reduction.axes),
            clusters=len(model.mixture.ids),
            bics=tuple(model.mixture.bics.tolist()),
        )
    )


def _advance(work: _Month, group: str, flights: Sequence[Flight]) -> None:
    model = work.models[group]
    assessed = model.assess(np.array([flight.curves for flight in flights]), work.settings)
    model, likes = apply_feedback(model, flights, assessed, _feedback_on(work, flights))
    work.models[group] = model = model.learn(assessed[worth_learning(likes)], work.settings)
    work.verdicts += judge(model, flights, assessed, likes)
    for event in model.mixture.events:
        work.summary.changes.append(Change(group=group, month=work.name, **event._asdict()))


def _refuse(work: _Month, flight: Flight) -> None:
    reason = flight.problem
    work.verdicts.append(FlightVerdict.of(flight, "unusable", reason))
    for key in work.feedback.keys() & subject_keys(flight.name, flight.month):
        work.summary.feedback_problems[key] = (
            f"that flight is unusable ({reason}), so it has no effect"
        )


def _feedback_on(work: _Month, flights: Sequence[Flight]) -> dict[int, Feedback]:
    """The feedback rows that name these flights, by the flight's index."""
    found = {}
    for index, flight in enumerate(flights if work.feedback else ()):
        for key in sorted(work.feedback.keys() & subject_keys(flight.name, flight.month)):
            if key not in work.marked:
                found[index] = work.feedback[key]
                work.marked.append(key)
                work.summary.feedback_used.append(key)
            else:
                work.summary.feedback_problems[key] = (
                    "several flights have that name, and only the first was marked. For a later "
                    f"one, add its month: {flight.name} {flight.month}"
                )
    return found
