"""The report's chapter on the line: where to inspect, since when, and why."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from pathlib import Path

import pandas as pd
from markupsafe import Markup
from pydantic import BaseModel

from trackwatch.recordings.listing import UNDATED
from trackwatch.report import track_charts
from trackwatch.report.markup import Chapter, counted, render
from trackwatch.track.evidence import AreaStatus, Evidence

BY_URGENCY: tuple[AreaStatus, ...] = (
    "inspect",
    "watch",
    "sensor_fault",
    "no_data",
    "learning",
    "ok",
)
MONTHS_SHOWN = 36


class _Status(BaseModel):
    area: str
    status: AreaStatus


class _Month(BaseModel):
    """As much of a month's evidence as the map needs."""

    month: str
    areas: list[_Status]


@dataclass(frozen=True)
class Change:
    """Adjacent areas whose status changed in the same way."""

    areas: str
    before: str | None
    now: AreaStatus
    reason: str


def track_chapter(files: Sequence[Path], passages: Sequence[Path] = ()) -> Chapter:
    """Present the last month of evidence against those before it, then any undated recordings."""
    statuses, paths = {}, {}
    for path in files:
        month = _Month.model_validate_json(path.read_bytes())
        statuses[month.month] = {each.area: each.status for each in month.areas}
        paths[month.month] = path
    dated = sorted(statuses.keys() - {UNDATED})[-MONTHS_SHOWN:]
    periods = [months for months in (dated, [UNDATED] if UNDATED in statuses else []) if months]
    latest = [Evidence.read(paths[months[-1]]) for months in periods]
    tables = {path.parent.name: path for path in passages}
    bodies = [
        _period(evidence, {name: statuses[name] for name in months}, tables.get(evidence.month))
        for evidence, months in zip(latest, periods, strict=True)
    ]
    return Chapter(
        anchor="track",
        title="Track",
        headline=". ".join(map(_headline, latest)),
        body=Markup().join(bodies),
        urgent=any(each.status == "inspect" for one in latest for each in one.findings),
    )


def _headline(evidence: Evidence) -> str:
    """It never says that all is well without saying what could not be judged."""
    places = Counter(finding.status for finding in evidence.findings)
    areas = Counter(area.status for area in evidence.areas)
    parts = [f"{counted(places[s], 'place')} to {s}" for s in ("inspect", "watch") if places[s]]
    if not parts and areas["ok"]:
        parts.append(f"nothing to inspect in {counted(areas['ok'], 'area')}")
    elif not parts:
        parts.append("no verdict on the track")
    if areas["sensor_fault"]:
        parts.append(counted(areas["sensor_fault"], "sensor fault"))
    if areas["no_data"]:
        parts.append(f"{counted(areas['no_data'], 'area')} without data")
    if areas["learning"]:
        parts.append(f"{counted(areas['learning'], 'area')} still learning")
    if abnormal := sum(area.abnormal for area in evidence.areas if area.status == "learning"):
        parts.append(counted(abnormal, "abnormal passage"))
    return f"{_month_name(evidence.month)}: {', '.join(parts)}"


def _period(
    evidence: Evidence, months: Mapping[str, Mapping[str, str]], passages: Path | None
) -> Markup:
    counts = Counter(area.status for area in evidence.areas)
    previous = [None, *months][-2]
    dated = evidence.dated and evidence.last_train
    zone = datetime.fromisoformat(evidence.last_train).tzinfo if dated else UTC
    return render(
        "track.html",
        evidence=evidence,
        counts={status: counts[status] for status in BY_URGENCY if counts[status]},
        verdicts={area.area: area for area in evidence.areas},
        exhibits={exhibit.area: exhibit for exhibit in evidence.exhibits},
        previous=previous,
        changes=_changes(evidence, months[previous]) if previous else [],
        strips=track_charts.line_map(evidence.areas, months) if evidence.areas else [],
        odd=_odd_recordings(passages) if passages else None,
        charts=track_charts,
        score_chart=partial(track_charts.score_chart, zone=zone, dated=evidence.dated),
        month_name=_month_name,
        moment=_moment,
    )


def _changes(evidence: Evidence, before: Mapping[str, str]) -> list[Change]:
    changes = []
    for (old, new), group in groupby(evidence.areas, lambda a: (before.get(a.area), a.status)):
        if old != new:
            areas = list(group)
            worst = max(areas, key=lambda area: area.severity)
            changes.append(
                Change(track_charts.span([a.area for a in areas]), old, new, worst.reason)
            )
    return sorted(changes, key=lambda change: BY_URGENCY.index(change.now))


def _odd_recordings(passages: Path) -> pd.DataFrame:
    """The recordings with the most abnormal or unusable passages, and the worst one's reason."""
    odd = pd.read_parquet(
        passages,
        columns=["recording", "score", "status", "reason"],
        filters=[("status", "in", ["abnormal", "unusable"])],
    )
    abnormal = odd["status"] == "abnormal"
    marked = odd.assign(abnormal=abnormal, unusable=~abnormal, score=odd["score"].where(abnormal))
    table = (
        marked.sort_values("score", ascending=False)
        .groupby("recording", observed=True, as_index=False)
        .agg({"abnormal": "sum", "unusable": "sum", "score": "first", "reason": "first"})
        .sort_values(["abnormal", "unusable", "score"], ascending=False)
    )
    return table.set_axis(["Recording", "Abnormal", "Unusable", "Highest score", "Why"], axis=1)


def _month_name(month: str) -> str:
    return (
        "Undated recordings" if month == UNDATED else f"{datetime.strptime(month, '%Y-%m'):%B %Y}"
    )


def _moment(iso: str) -> str:
    """A time to the minute, as the site's clocks show it."""
    return iso[:16].replace("T", " ") or "\N{EN DASH}"
