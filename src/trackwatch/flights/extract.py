"""The stage that reads raw files: a share of one month's flights goes into the lasting history."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from trackwatch.errors import FileError
from trackwatch.flights.features import feature_flights
from trackwatch.flights.history import Flight, with_time, write_flights
from trackwatch.flights.phases import Rows, cut_phase, phase_end_s
from trackwatch.flights.settings import FlightSettings
from trackwatch.flights.sources import read_contents, separate
from trackwatch.recordings.listing import Listing
from trackwatch.storage import write_parquet


def extract_flights(
    listing: Path, *, settings: FlightSettings, phases: Path, skipped: Path
) -> None:
    """Write the phase of each flight that the listing owns, and the files that cannot be used."""
    left_out: list[tuple[str, str]] = []
    write_flights(_flights(Listing.read(listing), settings, left_out), phases)
    write_parquet(pd.DataFrame(left_out, columns=["file", "reason"], dtype="string"), skipped)


def _flights(
    listing: Listing, settings: FlightSettings, left_out: list[tuple[str, str]]
) -> Iterator[Flight]:
    start_s = -math.inf if listing.start_s is None else listing.start_s
    end_s = math.inf if listing.end_s is None else listing.end_s

    def cut(rows: Rows, name: str, *, recurs: bool = False) -> Iterator[Flight]:
        if rows.dated:
            moment_s = phase_end_s(rows, settings.phase)
            if not start_s <= moment_s < end_s:
                return
            if recurs:
                name = with_time(name, moment_s, settings.timezone)
        yield cut_phase(rows, name, listing.month, settings)

    # A dated flight in a long table may go on in the next file.
    open_flights: dict[tuple[str, bool], list[Rows]] = defaultdict(list)
    for name in listing.files:
        try:
            contents = read_contents(settings.recordings / name, settings, start_s, end_s)
            for piece in contents.features:
                yield from feature_flights(piece, name, listing.month, settings)
        except FileError as error:
            left_out.append((name, error.reason))
            continue
        left_out += [(name, note) for note in contents.notes]
        if contents.single:
            yield from cut(contents.single, name)
        for key, parts in contents.keyed.items():
            if parts[0].dated:
                open_flights[key, contents.recurs] += parts
            else:
                yield from cut(Rows.joined(parts), key)
    for (key, recurs), parts in open_flights.items():
        for rows in separate(parts):
            yield from cut(rows, key, recurs=recurs)
