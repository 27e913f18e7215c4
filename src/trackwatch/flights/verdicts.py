"""Each flight's verdict, in the light of the analysts' feedback, with its reason in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trackwatch.arrays import Bools, Floats
from trackwatch.feedback import Feedback, Verdict
from trackwatch.flights.history import Flight
from trackwatch.flights.marks import Mark
from trackwatch.flights.model import Assessment, GroupModel
from trackwatch.storage import atomic

_RARE_SHARE = 0.1
"""Confirming an event in a cluster with a smaller share than this confirms the whole cluster."""
_NEARLY_ODD = 0.8
"""From this score on, being like a confirmed event is enough to be flagged."""
_CURVES_KEPT = 60
"""For the report: this many flights of each cluster, and as many odd ones, in each month."""

_NUMBERS = pa.list_(pa.float32())
SCHEMA = pa.schema(
    dict.fromkeys(("flight", "month", "group", "status", "reason", "parameter"), pa.string())
    | dict.fromkeys(("score", "moment_s", "end_s"), pa.float64())
    | {"cluster": pa.int64(), "position": _NUMBERS, "curves": _NUMBERS}
)


@dataclass(frozen=True)
class FlightVerdict:
    """A row of the results."""

    flight: str
    month: str
    group: str
    end_s: float
    status: str
    reason: str = ""
    cluster: int | None = None
    score: float | None = None
    parameter: str | None = None
    moment_s: float | None = None
    """The parameter and the moment that make an odd flight odd."""
    position: Floats | None = None
    curves: Floats | None = None
    """Flattened. Kept only for the flights that the report may draw."""

    @classmethod
    def of(cls, flight: Flight, status: str, reason: str = "") -> "FlightVerdict":
        """A verdict with no score."""
        return cls(flight.name, flight.month, flight.group, flight.end_s, status, reason)


def write_verdicts(verdicts: Sequence[FlightVerdict], path: Path) -> None:
    """Write a Parquet file with a row for each flight."""
    with atomic(path) as scratch:
        pq.write_table(pa.Table.from_pylist([vars(each) for each in verdicts], SCHEMA), scratch)


def apply_feedback(
    model: GroupModel,
    flights: Sequence[Flight],
    assessed: Assessment,
    feedback: Mapping[int, Feedback],
) -> tuple[GroupModel, list[Mark | None]]:
    """Remember the flights that `feedback` names by index, and find the mark that each is like."""
    shares = dict(zip(model.mixture.ids.tolist(), model.mixture.model.weights, strict=True))
    own = {}
    for index, row in feedback.items():
        confirmed, cluster = row.verdict == Verdict.CONFIRMED, int(assessed.clusters[index])
        settled = confirmed and assessed.scores[index] <= 1 and shares.get(cluster, 1) < _RARE_SHARE
        offsets = assessed.departures.offsets[index]
        own[index] = Mark(
            flights[index].name, confirmed, row.note, offsets, cluster if settled else -1
        )
    model = replace(model, marks=(*model.marks, *own.values()))
    likes: list[Mark | None] = [None] * len(flights)
    # Only flights that stand out at all can be like a mark, and those are few.
    odd = np.flatnonzero(
        (assessed.scores > _NEARLY_ODD)
        | np.isin(assessed.clusters, [mark.cluster for mark in model.marks])
    )
    candidates = assessed[odd]
    # A confirmed event outranks an acceptable kind, and an earlier mark a later one.
    for mark in sorted(model.marks, key=lambda mark: not mark.confirmed) if len(odd) else ():
        for index in odd[mark.matches(candidates.departures, candidates.clusters)]:
            if mark.confirmed or assessed.scores[index] > 1:
                likes[index] = likes[index] or mark
    return model, [own.get(index, like) for index, like in enumerate(likes)]


def worth_learning(likes: Sequence[Mark | None]) -> Bools:
    """All flights but those like a confirmed event, which must never become a usual pattern."""
    return np.array([not (like and like.confirmed and like.cluster < 0) for like in likes], bool)


def judge(
    model: GroupModel,
    flights: Sequence[Flight],
    assessed: Assessment,
    likes: Sequence[Mark | None],
) -> list[FlightVerdict]:
    """The verdicts on flights that were assessed before `model` learnt from them."""
    clusters, later_scores = model.mixture.assess(assessed.positions, 0.01)
    clusters = model.profiles.likest(assessed.layers, clusters, later_scores > 1)
    born = {event.cluster for event in model.mixture.events if event.kind == "born"}
    scores, verdicts = assessed.scores, []
    for index, (flight, like) in enumerate(zip(flights, likes, strict=True)):
        abnormal = like.confirmed if like else scores[index] > 1
        verdict = replace(
            FlightVerdict.of(flight, "abnormal" if abnormal else "normal"),
            cluster=int(clusters[index]),
            score=float(scores[index]),
            position=assessed.positions[index].astype(np.float32),
            curves=flight.curves.astype(np.float32).ravel(),
        )
        reasons = [_likeness(flight, like)] if like else []
        if abnormal and not like and verdict.cluster in born and later_scores[index] <= 1:
            reasons.append(f"one of the first flights of the new cluster {verdict.cluster}")
        if scores[index] > 1 or (like and like.confirmed and like.cluster < 0):
            parameter, moment, words = _oddest(model, flight.curves, assessed, index)
            reasons.append(words)
            verdict = replace(verdict, parameter=parameter, moment_s=moment)
        verdicts.append(replace(verdict, reason="; ".join(reasons)))
    return _keep_few_curves(verdicts)


def _likeness(flight: Flight, mark: Mark) -> str:
    note = f" ({mark.note})" if mark.note else ""
    if mark.flight == flight.name:
        return ("confirmed event" if mark.confirmed else "marked acceptable") + note
    return (
        f"like the {'confirmed event' if mark.confirmed else 'accepted flight'} {mark.flight}{note}"
    )


def _oddest(
    model: GroupModel, curves: Floats, assessed: Assessment, index: int
) -> tuple[str, float, str]:
    """The parameter and the moment at which a flight departs most, and that in words."""
    sizes, layout = np.abs(assessed.departures.deviations[index]), model.layout
    row, moment = divmod(int(np.argmax(sizes)), sizes.shape[1])
    which = int(model.reduction.owners[row])
    name = layout.parameters[which]
    profile = model.reduction.curves(assessed.expected[index, :1].copy())[0, which]
    if name in layout.discrete:  # The model sees it blurred, and so also beside the switch.
        moment = int(np.argmax(sizes[row] * np.abs(curves[which] - profile)))
    value, usual = curves[which, moment], profile[moment]
    if name in layout.angles:
        value, usual = value % 360, usual % 360
    when = f"{layout.moment(moment)}, " if layout.anchor else ""
    digits = _digits(float(value), float(usual))
    words = f"{when}{name} is {_rounded(value, digits)} where {_rounded(usual, digits)} is usual"
    return name, float(layout.grid_s[moment]), words


def _digits(value: float, usual: float) -> int:
    """The decimals that show the difference to two figures."""
    return 1 - int(np.floor(np.log10(abs(value - usual) or 1.0)))


def _rounded(value: float, digits: int) -> str:
    return f"{round(float(value), max(digits, 0)) + 0.0:.10g}"


def _keep_few_curves(verdicts: Sequence[FlightVerdict]) -> list[FlightVerdict]:
    kinds: dict[tuple[str, int | None], list[int]] = {}
    for index, verdict in enumerate(verdicts):
        kinds.setdefault((verdict.month, verdict.cluster), []).append(index)
    kept = {i for each in kinds.values() for i in each[:: -(-len(each) // _CURVES_KEPT)]}
    for month in {verdict.month for verdict in verdicts}:
        odd = [i for i, v in enumerate(verdicts) if (v.month, v.status) == (month, "abnormal")]
        kept.update(sorted(odd, key=lambda i: -(verdicts[i].score or 0))[:_CURVES_KEPT])
    return [v if index in kept else replace(v, curves=None) for index, v in enumerate(verdicts)]
