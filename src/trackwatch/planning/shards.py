"""Sorting files into months, and a month's files into even shares of work."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from trackwatch.planning.index import Entry
from trackwatch.recordings.listing import UNDATED
from trackwatch.recordings.periods import month_bounds, month_in_path, month_of

ADJOINING_S = 15.0
"""Files this close may hold parts of one passage: it is more than the longest pause within one."""
REACH_S = 600.0
"""No passage reaches further than this beyond the span that owns it."""

# What reading costs on one core, roughly. Only the number of shards depends on it.
_FILE_S, _CHANNEL_S, _BYTE_S = 2e-3, 1e-4, 2e-9
_SPLIT_FROM_S = 3.0
_LONGEST_SHARD_S = 64.0  # About 250,000 passages, whose outlines a job holds until it ends.


class Shard(NamedTuple):
    """The files of one job, and the span of time whose records are its own."""

    entries: list[Entry]
    start_s: float | None = None
    end_s: float | None = None


def by_month(entries: Iterable[Entry], timezone: str) -> dict[str, list[Entry]]:
    """Each month's files, in order of time. A file is in every month that it overlaps."""
    months: dict[str, list[Entry]] = defaultdict(list)
    month, month_end_s = "", -math.inf
    for entry in in_order(entries):
        if entry.start_s is None or entry.end_s is None:
            months[entry.month or month_in_path(entry.path) or UNDATED].append(entry)
            continue
        if entry.start_s >= month_end_s:
            month = month_of(entry.start_s, timezone)
            month_end_s = month_bounds(month, timezone)[1]
        months[month].append(entry)
        covered_s = month_end_s
        while entry.end_s > covered_s:
            later = month_of(covered_s, timezone)
            months[later].append(entry)
            covered_s = month_bounds(later, timezone)[1]
    return dict(months)


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Dated files by time, then the others by path."""
    return sorted(entries, key=lambda e: (math.inf if e.start_s is None else e.start_s, e.path))


class Timeline:
    """Dated files, which can be looked up by time."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = in_order(entry for entry in entries if entry.start_s is not None)
        self._starts_s = [entry.start_s or 0.0 for entry in self.entries]
        self._covered_s = list(accumulate((entry.end_s or 0.0 for entry in self.entries), max))

    def overlapping(self, start_s: float, end_s: float) -> list[Entry]:
        """The files with a sample in [start_s, end_s)."""
        first, stop = bisect_left(self._covered_s, start_s), bisect_left(self._starts_s, end_s)
        return [entry for entry in self.entries[first:stop] if (entry.end_s or 0.0) >= start_s]

    def adjoining(self, start_s: float, end_s: float) -> list[Entry]:
        """The overlapping files, and those into which their passages may reach."""
        first, stop = bisect_left(self._covered_s, start_s), bisect_left(self._starts_s, end_s)
        if first >= stop:
            return []
        earliest = bisect_right(self._covered_s, start_s - REACH_S)
        latest = bisect_left(self._starts_s, end_s + REACH_S)
        while first > earliest and self._follows_on(first):
            first -= 1
        while stop < latest and self._follows_on(stop):
            stop += 1
        return [e for e in self.entries[first:stop] if (e.end_s or 0.0) > start_s - REACH_S]

    def _follows_on(self, position: int) -> bool:
        return self._starts_s[position] - self._covered_s[position - 1] <= ADJOINING_S


def split_month(
    entries: Sequence[Entry], bounds_s: tuple[float, float], timeline: Timeline, join: bool
) -> list[Shard]:
    """Share out a month's files, given in order. With `join`, a shard also lists its neighbours."""
    work_s = list(accumulate(map(reading_time_s, entries)))
    n_shards = _count_shards(work_s[-1])
    cuts = {bisect_right(work_s, work_s[-1] * (k / n_shards + 1e-9)) for k in range(n_shards)}
    parts = [entries[a:b] for a, b in pairwise(sorted({0, *cuts, len(entries)}))]

    first_s, last_s = bounds_s
    starts_s = [last_s if p[0].start_s is None else max(p[0].start_s, first_s) for p in parts[1:]]
    shards = []
    for part, span_s in zip(parts, pairwise([first_s, *starts_s, last_s]), strict=True):
        undated = [entry for entry in part if entry.start_s is None]
        if part[0].start_s is None:
            shards.append(Shard(undated))
        elif span_s[0] < span_s[1] or undated:
            dated = timeline.adjoining(*span_s) if join else timeline.overlapping(*span_s)
            shards.append(Shard(dated + undated, *span_s))
    return shards


def _count_shards(work_s: float) -> int:
    """A power of two. It grows with the root of the work, so that start-ups stay a small part."""
    if work_s < _SPLIT_FROM_S:
        return 1
    for_speed = max(1, math.floor(math.log2(work_s / 2) / 2))
    for_memory = math.ceil(math.log2(work_s / _LONGEST_SHARD_S))
    return 1 << max(for_speed, for_memory)


def reading_time_s(entry: Entry) -> float:
    """Roughly how long one core takes to read a file and find its passages."""
    return _FILE_S + _CHANNEL_S * len(entry.channels) + _BYTE_S * entry.size
