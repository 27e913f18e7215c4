"""Telling whether a month's raw files have gone, and which files its history lacks."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from trackwatch.planning.history import Manifest, Trace
from trackwatch.planning.index import Entry
from trackwatch.planning.shards import Timeline

LEFTOVER_SHARE = 0.1
"""A month with less than this share of its files has been archived, and a few were left behind."""

_ROUNDING_S = 0.5  # Another format may store the same times less exactly.


class Files:
    """A set of files, in which one can be found though it was renamed, converted or merged."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self.paths = {entry.path for entry in entries}

    @cached_property
    def fingerprints(self) -> set[str]:
        """What the files hold."""
        return {entry.fingerprint for entry in self._entries}

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self._entries)

    def holds(self, path: str, trace: Trace) -> bool:
        """Whether one of them has this path or these contents, or spans all of its time."""
        fingerprint, start_s, end_s = trace
        if path in self.paths or fingerprint in self.fingerprints:
            return True
        if start_s is None or end_s is None:
            return False
        around = self._timeline.overlapping(start_s, start_s + _ROUNDING_S)
        return any((entry.end_s or 0.0) >= end_s - _ROUNDING_S for entry in around)


def has_gone(kept: Manifest, present: Files) -> bool:
    """Whether reading the month again would put a remnant in the place of its history."""
    n_here = sum(present.holds(path, trace) for path, trace in kept.files.items())
    return n_here < len(kept.files) * (1.0 if kept.archived else LEFTOVER_SHARE)


def sort_latecomers(archive: Manifest, entries: Iterable[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Of an archived month's files: those that add to its history, and those at odds with it."""
    own = [Entry(path, trace[0], 0, (), *trace[1:]) for path, trace in archive.files.items()]
    read = Files([*own, *archive.borrowed])
    new: list[Entry] = []
    at_odds: list[Entry] = []
    for entry in entries:
        if entry.fingerprint not in read.fingerprints:
            held = read.holds(entry.path, (entry.fingerprint, entry.start_s, entry.end_s))
            (at_odds if held else new).append(entry)
    return new, at_odds


def extended(archive: Manifest, late: Manifest) -> Manifest:
    """An archive with the reading of its latecomers added."""
    return Manifest(
        shards=archive.shards + late.shards,
        products=archive.products,
        files=archive.files | late.files,
        borrowed=archive.borrowed + late.borrowed,
        channels=tuple(dict.fromkeys(archive.channels + late.channels)),
        marginal=archive.marginal and late.marginal,
        reading_s=archive.reading_s + late.reading_s,
        archived=True,
    )
