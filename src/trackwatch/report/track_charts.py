"""The track chapter's charts: the map of the line, and the evidence for one area."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import groupby

from trackwatch.report.charts import Axis, cells, date_ticks, points, round_ticks
from trackwatch.track.evidence import AreaVerdict, Exhibit, Waveform

STRIP_AREAS = 200
"""The map wraps after this many areas, a kilometre, so that a single one stays visible."""
DB_STEP, DB_LEVELS = 3, 6

_MAP_LEFT, _MAP_WIDTH, _WIDEST_AREA = 60, 1000, 100
_CHARACTER_WIDTH, _LONGEST_LABEL = 7, 16
_LEFT, _RIGHT = 48, 495


@dataclass(frozen=True)
class Stretch:
    """Adjacent areas with one status in one month."""

    x: float
    width: float
    status: str
    areas: str


@dataclass(frozen=True)
class Strip:
    """A part of the map."""

    labels: list[tuple[float, str, str]]
    """Position, area and chainage."""
    rows: dict[str, list[Stretch]]
    """By month."""
    row_height: int


def span(areas: Sequence[str]) -> str:
    """`A`, `A, B` or `A to F`, for areas in the order of the line."""
    return ", ".join(areas) if len(areas) < 3 else f"{areas[0]} to {areas[-1]}"


def line_map(line: Sequence[AreaVerdict], months: Mapping[str, Mapping[str, str]]) -> list[Strip]:
    """The status of each area in each month. An area that was not yet known is left blank."""
    per_strip = math.ceil(len(line) / math.ceil(len(line) / STRIP_AREAS))
    width = min(_MAP_WIDTH / per_strip, _WIDEST_AREA)
    strips = []
    for first in range(0, len(line), per_strip):
        areas = line[first : first + per_strip]
        labels = [
            (
                round(_MAP_LEFT + (place + 0.5) * width, 1),
                _shorten(each.area),
                "" if each.chainage_m is None else f"{each.chainage_m:,.0f} m",
            )
            for place, each in enumerate(areas)
        ]
        longest = max(len(text) for _, *texts in labels for text in texts)
        stride = math.ceil((longest + 1) * _CHARACTER_WIDTH / width)
        names = [each.area for each in areas]
        rows = {month: list(_stretches(names, known, width)) for month, known in months.items()}
        strips.append(Strip(labels[::stride], rows, 16 if len(line) <= STRIP_AREAS else 11))
    return strips


def _shorten(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else f"{name[:5]}…{name[6 - _LONGEST_LABEL :]}"


def _stretches(areas: list[str], statuses: Mapping[str, str], width: float) -> Iterator[Stretch]:
    x: float = _MAP_LEFT
    for status, group in groupby(areas, statuses.get):
        names = list(group)
        if status:
            yield Stretch(round(x, 1), round(len(names) * width, 1), status, span(names))
        x += len(names) * width


@dataclass(frozen=True)
class WaveformChart:
    """A passage over the healthy band, and below it the vibration in excess of the healthy."""

    x: Axis
    y: Axis
    bands: Axis
    healthy: list[str]
    passage: list[str]
    excess: dict[int, str]


def waveform_chart(waveform: Waveform) -> WaveformChart:
    """Lay out a waveform."""
    low, high, passage = waveform.healthy_low, waveform.healthy_high, waveform.passage
    least, most = min(low + passage), max(high + passage)
    x = Axis(0, waveform.duration_s, _LEFT, _RIGHT, round_ticks(0, waveform.duration_s))
    y = Axis(least, most, 130 if waveform.excess_db else 225, 22, round_ticks(least, most))
    n_bands = len(waveform.excess_db)
    edges = [(k, f"{float(f'{edge:.2g}'):g}") for k, edge in enumerate(waveform.band_edges_hz)]
    bands = Axis(0, n_bands, 225, 155, edges[:: max(1, math.ceil(n_bands / 4))])
    times_s = x.evenly(len(low))
    levels = [[min(int(db / DB_STEP), DB_LEVELS) for db in row] for row in waveform.excess_db]
    return WaveformChart(
        x,
        y,
        bands,
        healthy=points(x, y, times_s + times_s[::-1], low + high[::-1]),
        passage=points(x, y, x.evenly(len(passage)), passage),
        excess=cells(x, bands, levels),
    )


@dataclass(frozen=True)
class ScoreChart:
    """Scores over time, on an axis of log(1 + score) that keeps the threshold in sight."""

    x: Axis
    y: Axis
    normal: list[str]
    abnormal: list[str]
    threshold: float | None
    onset: float | None
    """In pixels, as is `threshold`."""


def score_chart(exhibit: Exhibit, zone: tzinfo | None, *, dated: bool) -> ScoreChart:
    """Lay out an area's scores. Without dates they are numbered."""
    times = exhibit.times_s if dated else range(1, len(exhibit.scores) + 1)
    first, last = min(times), max(times)
    ticks = date_ticks(first, last, zone) if dated else round_ticks(first, last, least_step=1)
    margin = (last - first) / 50
    x = Axis(first - margin, last + margin, _LEFT, _RIGHT, ticks)
    highest = max(*exhibit.scores, 2 * (exhibit.threshold or 1))
    marks = [0, 1, 3, 10, 30, 100, 300, 1000, 10_000]
    y_ticks = [(math.log1p(mark), f"{mark:,}") for mark in marks if mark <= highest]
    y = Axis(0, math.log1p(highest), 225, 22, y_ticks)
    dots = points(x, y, times, [math.log1p(max(score, 0)) for score in exhibit.scores])
    limit = math.inf if exhibit.threshold is None else exhibit.threshold
    return ScoreChart(
        x,
        y,
        normal=[dot for dot, score in zip(dots, exhibit.scores, strict=True) if score <= limit],
        abnormal=[dot for dot, score in zip(dots, exhibit.scores, strict=True) if score > limit],
        threshold=None if exhibit.threshold is None else y(math.log1p(exhibit.threshold)),
        onset=x(exhibit.onset_s) if dated and exhibit.onset_s is not None else None,
    )
