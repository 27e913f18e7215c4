"""The stage that gives a month's verdicts on the whole line, a stretch of areas at a time."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trackwatch.arrays import Array, Bools, Floats
from trackwatch.models.baseline import alarm_threshold
from trackwatch.recordings.listing import UNDATED
from trackwatch.recordings.periods import month_bounds
from trackwatch.track import exhibits
from trackwatch.track.columns import Columns, concatenate, read_areas, read_columns, take, texts
from trackwatch.track.evidence import AreaVerdict, Evidence, Vehicle
from trackwatch.track.feedback import Inspections, read_month_feedback
from trackwatch.track.findings import rank_findings
from trackwatch.track.layout import lay_out
from trackwatch.track.line_state import Ledger, LineState, Standing
from trackwatch.track.outcomes import STATUSES, Outcome
from trackwatch.track.results import Calendar, write_passages, write_trains, write_verdicts
from trackwatch.track.settings import TrackSettings
from trackwatch.track.stretch import BY_TRAIN, tabulate
from trackwatch.track.tables import SILENCES, read_month
from trackwatch.track.train_types import UNKNOWN, type_name
from trackwatch.track.verdicts import Case, Judgement, judge_stretch

_REMEMBERED = 48  # Trains of each type whose passages next month's verdicts can still see.


@dataclass(frozen=True)
class _Month:
    """What every stretch of the line shares."""

    before: LineState
    trains: Columns
    inspections: dict[str, Inspections]
    first_seen_s: dict[int, float]
    remembered: Bools
    threshold: float
    start_s: float


@dataclass(frozen=True)
class _Part:
    """What one stretch adds."""

    judgement: Judgement
    areas: Columns
    memory: Columns


def judge_line(
    scores: list[Path],
    waveforms: list[Path],
    silences: list[Path],
    trains: Path,
    areas: list[str],
    month: str,
    previous: Path | None,
    feedback: Path,
    settings: TrackSettings,
    passages: Path,
    areas_csv: Path,
    findings: Path,
    trains_csv: Path,
    evidence: Path,
    state: Path,
) -> None:
    """Write the month's result tables, the evidence for the report, and the line's next state."""
    layout = lay_out(areas, settings)
    this = _open_month(month, LineState.load(previous), read_columns(trains), feedback, settings)
    dated = this.trains["dated"].any() or (month != UNDATED and not len(this.trains["dated"]))
    calendar = Calendar(settings.timezone, month != UNDATED, bool(dated))
    parts = []
    with write_passages(passages, this.trains, calendar) as writer:
        for names in (layout.names[places] for places in layout.neighbourhoods()):
            scored = read_areas(scores, names)
            part, outcome = _judge_part(this, names, scored, read_month(silences, names, SILENCES))
            writer.write(scored, names, outcome)
            parts.append(part)

    now = _next_state(this, layout.names, parts)
    table = concatenate([part.areas for part in parts])
    verdicts = [
        AreaVerdict(
            area=area,
            status=standing.status,
            since=calendar.write(standing.since_s),
            reason=standing.reason,
            chainage_m=layout.chainage_m[place],
            severity=round(standing.severity, 2),
            **{name: table[name][place] for name in ("passages", "abnormal", "unusable")},
        )
        for place, (area, standing) in enumerate(now.ledger.areas.items())
    ]
    ranked = rank_findings(verdicts, layout, now.ledger, this.before.ledger)
    status, reason = _judge_trains(this.trains, parts)
    detail = exhibits.thin(this.trains["clock_s"], exhibits.DETAILED_POINTS), table["detail"]
    gains = [gain for part in parts for gain in part.judgement.gains]
    found = Evidence(
        month=month,
        dated=calendar.dated,
        last_train=calendar.write(this.trains["clock_s"].max(initial=-np.inf)),
        areas=verdicts,
        findings=ranked,
        exhibits=exhibits.gather_exhibits(
            verdicts, ranked, this.before, now, detail, gains, waveforms, this.threshold
        ),
        train_types={
            type_name(n): count for n, count in Counter(this.trains["type"].tolist()).most_common()
        },
        vehicles=[
            Vehicle(
                start=calendar.write_start(this.trains, train),
                train_type=type_name(this.trains["type"][train]),
                recording=this.trains["recording"][train],
                reason=reason[train],
            )
            for train in np.flatnonzero(status == "abnormal").tolist()
        ],
        environment=_describe_environment(now.ledger.changed_types),
    )
    write_trains(trains_csv, this.trains, status, reason, calendar)
    write_verdicts(found, areas_csv, findings, evidence)
    now.save(state)


def _open_month(
    month: str, before: LineState, trains: Columns, feedback: Path, settings: TrackSettings
) -> _Month:
    numbers, firsts = np.unique(trains["type"], return_index=True)
    first_seen_s = dict(zip(numbers.tolist(), trains["clock_s"][firsts].tolist(), strict=True))
    types = np.concatenate([before.trains["type"], trains["type"]])
    remembered = np.zeros(len(types), dtype=bool)
    for number in np.unique(types):
        remembered[np.flatnonzero(types == number)[-_REMEMBERED:]] = True
    return _Month(
        before,
        trains,
        read_month_feedback(feedback),
        first_seen_s | before.ledger.first_seen_s,
        remembered,
        alarm_threshold(settings.false_alarm_rate),
        0.0 if month == UNDATED else month_bounds(month, settings.timezone)[0],
    )


def _judge_part(
    this: _Month, names: list[str], passages: Columns, silences: Columns
) -> tuple[_Part, Array]:
    """Judge one stretch, and give each of its passages' final outcome."""
    memory = this.before.memory_of(names, max(this.first_seen_s, default=0) + 1)
    stretch = tabulate(memory, this.before.trains, this.trains, passages, silences)
    top_edge, flat_s = np.zeros(len(names), dtype=int), np.full(len(names), np.nan)
    top_edge[passages["area"]] = passages["top_edge"]
    flat = take(silences, silences["outcome"] == Outcome.FLAT)
    np.fmin.at(flat_s, flat["area"], flat["clock_s"])
    cases = [
        Case(
            this.before.ledger.areas.get(name, Standing()),
            this.inspections.get(name, Inspections()),
            *rest,
        )
        for name, *rest in zip(names, top_edge.tolist(), flat_s.tolist(), strict=True)
    ]
    scores = stretch.score[:, stretch.n_earlier :].copy()
    judgement = judge_stretch(
        stretch, memory, cases, this.first_seen_s, this.threshold, this.start_s
    )

    # Noise voids an alarm, and all that a faulty channel shows; a passage that is normal stays so.
    now = stretch.outcome[passages["area"], stretch.n_earlier + passages["train"]]
    faulty = np.array([standing.status == "sensor_fault" for standing in judgement.standings])
    void = faulty[passages["area"]] | (passages["outcome"] != Outcome.NORMAL)
    outcome = np.where(void & (now == Outcome.NOISY), now, passages["outcome"])
    areas: Columns = {
        name: np.bincount(passages["area"][rows], minlength=len(names))
        for name, rows in {
            "passages": slice(None),
            "abnormal": (STATUSES == "abnormal")[outcome],
            "unusable": (STATUSES == "unusable")[outcome],
        }.items()
    }
    memory |= {name: getattr(stretch, name)[:, this.remembered] for name in BY_TRAIN}
    memory["trace"] = _extend_trace(memory["trace"], scores)
    areas["detail"] = exhibits.thin(scores, exhibits.DETAILED_POINTS)
    return _Part(judgement, areas, memory), outcome


def _extend_trace(trace: Floats, values: Floats) -> Floats:
    points = exhibits.thin(values, exhibits.POINTS_PER_MONTH)
    return np.concatenate([trace, points], axis=-1)[..., -exhibits.POINTS_KEPT :]


def _next_state(this: _Month, names: list[str], parts: list[_Part]) -> LineState:
    standings = [standing for part in parts for standing in part.judgement.standings]
    changed = {number for part in parts for number in part.judgement.traffic.changed_types}
    ledger = Ledger(
        areas=dict(zip(names, standings, strict=True)),
        first_seen_s=this.first_seen_s,
        changed_types=sorted(changed),
    )
    return LineState(
        ledger,
        take(concatenate([this.before.trains, this.trains]), this.remembered),
        _extend_trace(this.before.trace_s, this.trains["clock_s"]),
        concatenate([part.memory for part in parts]),
    )


def _judge_trains(trains: Columns, parts: list[_Part]) -> tuple[Array, Array]:
    """Each train's status and reason. It is abnormal if it was so on half the stretches or more."""
    recent = slice(len(parts[0].judgement.traffic.vehicle) - len(trains["type"]), None)
    votes = sum(part.judgement.traffic.vehicle[recent].astype(int) for part in parts)
    voters = sum(part.judgement.traffic.judged[recent].astype(int) for part in parts)
    kind = np.select([trains["type"] == UNKNOWN, voters == 0, 2 * votes >= voters], [0, 1, 2], 3)
    reasons = [
        "It fits no known train type.",
        "It was scored at fewer than two areas.",
        "It is abnormal all along the line, unlike the trains around it: check its wheels.",
        "",
    ]
    return texts(["unusable", "unscored", "abnormal", "normal"])[kind], texts(reasons)[kind]


def _describe_environment(changed_types: list[int]) -> str:
    if not changed_types:
        return ""
    kinds = " and ".join(type_name(number) for number in changed_types)
    return (
        f"Passages of {kinds} changed at all places at once. That is put down to the weather, "
        "the traffic or the instrument, not to the track."
    )
