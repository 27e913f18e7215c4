"""Finding the flights in a file: one flight, a long table of many, or a table of features."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from trackwatch.arrays import Array
from trackwatch.errors import FileError
from trackwatch.flights.features import holds_features, row_months
from trackwatch.flights.identity import Identity, column_text, compared_channels, wanted_channels
from trackwatch.flights.phases import Rows, phase_end_s
from trackwatch.flights.settings import FlightSettings
from trackwatch.recordings import read
from trackwatch.recordings.names import channel_key
from trackwatch.recordings.periods import month_of
from trackwatch.recordings.recording import Recording, Survey

LONGEST_FLIGHT_S = 30 * 3600
_LAYOVER_S = 2 * 3600
"""In a long table, rows with one key that lie further apart than this are different flights."""


@dataclass
class Contents:
    """What one file holds."""

    features: list[Recording] = field(default_factory=list)
    """The pieces of a table of features."""
    single: Rows | None = None
    keyed: dict[str, list[Rows]] = field(default_factory=lambda: defaultdict(list))
    """A long table's rows, by the key of their flight."""
    recurs: bool = False
    """Whether those keys need a time to make them names."""
    notes: list[str] = field(default_factory=list)


def read_contents(
    path: Path, settings: FlightSettings, start_s: float = -math.inf, end_s: float = math.inf
) -> Contents:
    """Read a file. Of dated rows, only those that flights ending in this span may need are kept."""
    pieces = read.read_pieces(path, settings, wanted_channels(settings))
    first = next(pieces)
    if holds_features(first, settings):
        return Contents(features=[first, *pieces])
    if first.time_s is None:
        raise FileError(
            path,
            "no time column, so the sample rate is unknown. Set flights.sample_rate_hz; or, if "
            "each row is a flight, name the column of months in flights.month_column.",
        )
    identity = Identity.of(first, settings)
    contents, keys_seen = Contents(recurs=identity.recurs), set[str]()
    for piece in chain([first], pieces):
        assert piece.time_s is not None
        keys = identity.keys(piece)
        keys_seen.update(keys)
        near = np.abs(piece.time_s - np.clip(piece.time_s, start_s, end_s)) <= LONGEST_FLIGHT_S
        for key, rows in _rows_by_key(piece, keys, near | (not piece.dated), settings):
            contents.keyed[key].append(rows)
    if len(keys_seen - {""}) >= identity.least_keys:
        if nameless := sum(len(rows.time_s) for rows in contents.keyed.pop("", [])):
            columns = ", ".join(identity.columns)
            contents.notes.append(
                f"{nameless:,} row(s) lack a value of {columns}, so name no flight."
            )
    elif contents.keyed:
        single = Rows.joined([rows for parts in contents.keyed.values() for rows in parts])
        if single.time_s[-1] - single.time_s[0] > LONGEST_FLIGHT_S:
            raise FileError(
                path,
                "spans more than 30 hours, so it is not one flight. If it holds many, name the "
                "columns that tell them apart in flights.flight_id.",
            )
        return Contents(single=single)
    return contents


def _rows_by_key(
    piece: Recording, keys: Array, wanted: Array, settings: FlightSettings
) -> Iterator[tuple[str, Rows]]:
    assert piece.time_s is not None
    anchor = settings.phase.anchor
    marker = None if isinstance(anchor, str) else channel_key(anchor.parameter)
    events = [row for row, name in enumerate(piece.channels) if channel_key(name) == marker]
    columns = {name: piece.values[row] for name, row in compared_channels(piece, settings).items()}
    whole = Rows(
        piece.time_s, columns, piece.values[events[0]] if events else None, "", piece.dated
    )
    groups = column_text(piece, settings.group_by) if settings.group_by else None

    indices = np.flatnonzero(wanted)
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys[indices]))}
    codes = np.fromiter(map(numbers.__getitem__, keys[indices]), np.intp, len(indices))
    order = np.lexsort((piece.time_s[indices], codes))
    edges = np.searchsorted(codes[order], np.arange(len(numbers) + 1))
    for key, (start, stop) in zip(numbers, pairwise(edges), strict=True):
        own = indices[order[start:stop]]
        named = Counter([] if groups is None else filter(None, groups[own])).most_common(1)
        yield key, replace(whole[own], group=named[0][0] if named else "")


def separate(parts: Sequence[Rows]) -> list[Rows]:
    """The flights that share one key."""
    rows = Rows.joined(parts)
    breaks = np.flatnonzero(np.diff(rows.time_s) > _LAYOVER_S) + 1
    return [rows[start:stop] for start, stop in pairwise([0, *breaks.tolist(), len(rows.time_s)])]


@dataclass(frozen=True)
class FeatureSurvey(Survey):
    """A table of features, whose months come from a column."""

    months: tuple[str, ...] = ()


def survey(path: Path, settings: FlightSettings) -> Survey:
    """Say which months a file's flights belong to. Only the few unclear files are read whole."""
    found = read.survey(path, settings)
    if found.dated and found.start_s is not None and found.end_s is not None:
        if month_of(found.start_s, settings.timezone) == month_of(found.end_s, settings.timezone):
            return found
    elif (
        found.start_s is not None
        and not settings.sample_rate_hz
        and settings.month_column == "month"
    ):
        return found
    contents = read_contents(path, settings)
    if contents.features:
        months = [month for piece in contents.features for month in row_months(piece, settings)]
        notes = found.notes
        if missing := months.count(""):
            notes += (f"{missing:,} row(s) have no month, so they are left out",)
        known = tuple(sorted(set(months) - {""}))
        return FeatureSurvey(found.channels, None, None, False, None, notes, known)
    if not found.dated:
        return found
    flights = [contents.single] if contents.single else []
    flights += [rows for parts in contents.keyed.values() for rows in separate(parts)]
    ends_s = [phase_end_s(rows, settings.phase) for rows in flights]
    return replace(found, start_s=min(ends_s), end_s=max(ends_s)) if ends_s else found
