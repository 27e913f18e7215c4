"""The geometry of the charts that templates draw as SVG, which costs no plotting library."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise

Tick = tuple[float, str]
"""A value, and its label."""

_MOST_TICKS = 6


@dataclass(frozen=True)
class Axis:
    """Maps the values from `low` to `high` onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    ticks: Sequence[Tick] = ()

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(self.start + min(max(share, 0), 1) * (self.end - self.start), 1)

    def evenly(self, count: int) -> list[float]:
        """So many values from end to end."""
        return [self.low + (self.high - self.low) * k / max(count - 1, 1) for k in range(count)]


def points(x: Axis, y: Axis, xs: Sequence[float], ys: Sequence[float]) -> list[str]:
    """Each point as SVG writes it."""
    return [f"{x(a):g},{y(b):g}" for a, b in zip(xs, ys, strict=True)]


def round_ticks(low: float, high: float, least_step: float = 0.0) -> list[Tick]:
    """A few multiples of 1, 2 or 5 times a power of ten."""
    rough = max((high - low) / _MOST_TICKS, least_step)
    if rough <= 0:
        return [(low, f"{low:g}")]
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [(k * step, f"{k * step:g}") for k in multiples]


def date_ticks(low_s: float, high_s: float, zone: tzinfo | None) -> list[Tick]:
    """A few starts of months, or of days, or else the two ends."""
    first, last = (datetime.fromtimestamp(time_s, zone) for time_s in (low_s, high_s))
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    days = [midnight + timedelta(days=k + 1) for k in range((last - midnight).days)]
    for moments, style in (([day for day in days if day.day == 1], "%b %Y"), (days, "%d %b %Y")):
        if len(moments) >= 2:
            stride = math.ceil(len(moments) / _MOST_TICKS)
            return [(each.timestamp(), each.strftime(style)) for each in moments[::stride]]
    return [(each.timestamp(), each.strftime("%d %b %H:%M")) for each in sorted({first, last})]


def cells(x: Axis, y: Axis, levels: Sequence[Sequence[int]]) -> dict[int, str]:
    """For each level above zero, one path that covers its cells. The first row is the lowest."""
    paths: dict[int, str] = {}
    for row, (bottom, top) in zip(levels, pairwise(map(y, y.evenly(len(levels) + 1))), strict=True):
        for level, (left, right) in zip(row, pairwise(map(x, x.evenly(len(row) + 1))), strict=True):
            if level > 0:
                paths[level] = (
                    paths.get(level, "") + f"M{left:g},{top:g}H{right:g}V{bottom:g}H{left:g}z"
                )
    return paths
