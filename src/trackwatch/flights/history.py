"""What is kept of each flight, so that a month can be scored again when its raw files have gone."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from itertools import islice, pairwise
from pathlib import Path
from zlib import crc32
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trackwatch.arrays import Floats
from trackwatch.errors import FileError
from trackwatch.flights.traces import Trace
from trackwatch.recordings.names import channel_key
from trackwatch.storage import atomic

_FORMAT = {b"format": b"trackwatch flights 1"}
_NUMBERS = pa.list_(pa.float64())
_TRACES = pa.schema(
    {
        "parameter": pa.string(),
        "step_s": pa.float64(),
        "time_s": _NUMBERS,
        "values": _NUMBERS,
        "gaps_s": _NUMBERS,
    }
)
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Flight:
    """A flight's chosen parameters, with times counted from its anchor."""

    name: str
    month: str
    group: str = ""
    end_s: float = math.nan
    """The Unix time at which its phase ends; NaN without dates."""
    anchor: str = ""
    """In words, such as `the end`. Empty for a row of features."""
    before_s: float = 0.0
    after_s: float = 0.0
    """How much of the flight was recorded on each side of the anchor."""
    problem: str = ""
    """Why it cannot be used; empty if it can."""
    traces: Mapping[str, Trace] = field(default_factory=dict)
    """By the name that the file gives the parameter."""
    curves: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """Not stored: the traces on a model's grid, with a row for each of its parameters."""

    def by_key(self) -> dict[str, Trace]:
        """The traces by a key that is the same however a file spells the name."""
        return {channel_key(name): trace for name, trace in self.traces.items()}


def with_time(name: str, end_s: float, timezone: str) -> str:
    """A name for one of several flights that go by the same one."""
    return f"{name} {datetime.fromtimestamp(end_s, ZoneInfo(timezone)):%Y-%m-%d %H:%M}"


def unique_names(flights: Sequence[Flight], timezone: str) -> list[Flight]:
    """Drop a month's exact copies. Add the time, or else a number, to names that still repeat."""
    flights = list({_contents(flight): flight for flight in flights}.values())
    repeats, seen, named = Counter(flight.name for flight in flights), Counter[str](), []
    for flight in flights:
        name = flight.name
        if repeats[name] > 1 and not math.isnan(flight.end_s):
            name = with_time(name, flight.end_s, timezone)
        seen[name] += 1
        named.append(replace(flight, name=name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return named


def _contents(flight: Flight) -> tuple[object, ...]:
    arrays = [flight.curves, *(trace.values for trace in flight.traces.values())]
    return flight.name, str(flight.end_s), crc32(b"".join(array.tobytes() for array in arrays))


_PLAIN = {
    each.name: pa.float64() if each.name.endswith("_s") else pa.string()
    for each in fields(Flight)
    if each.name not in ("traces", "curves")
}
_SCHEMA = pa.schema(_PLAIN | {"traces": pa.list_(pa.struct(_TRACES))}, _FORMAT)


def write_flights(flights: Iterable[Flight], path: Path) -> None:
    """Write a Parquet file with a row for each flight."""
    with atomic(path) as scratch, pq.ParquetWriter(scratch, _SCHEMA, compression="zstd") as file:
        rows = map(_row, flights)
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            file.write_table(pa.Table.from_pylist(batch, _SCHEMA))


def _row(flight: Flight) -> dict[str, object]:
    traces = [
        vars(trace) | {"parameter": name, "gaps_s": trace.gaps_s.ravel()}
        for name, trace in flight.traces.items()
    ]
    return vars(flight) | {"traces": traces}


def read_flights(path: Path) -> Iterator[Flight]:
    """Read what `write_flights` wrote, a few hundred flights at a time."""
    try:
        file = pq.ParquetFile(path)
    except pa.ArrowInvalid as error:
        raise FileError(path, "this history file is damaged. Restore it, or delete it.") from error
    if file.schema_arrow.metadata != _FORMAT:
        raise FileError(path, "was written by another version of trackwatch. Upgrade trackwatch.")
    for batch in file.iter_batches(_ROWS_AT_ONCE):
        traces = batch["traces"].flatten()
        times, values, gaps = (_pieces(traces.field(n)) for n in ("time_s", "values", "gaps_s"))
        names, steps = (traces.field(n).to_pylist() for n in ("parameter", "step_s"))
        position = 0
        counts = batch["traces"].value_lengths().to_pylist()
        for row, count in zip(batch.select(list(_PLAIN)).to_pylist(), counts, strict=True):
            own = {
                names[k]: Trace(times[k], values[k], steps[k], gaps[k].reshape(-1, 2))
                for k in range(position, position + count)
            }
            position += count
            yield Flight(**row, traces=own)


def _pieces(lists: pa.ListArray) -> list[Floats]:
    flat = lists.values.to_numpy()
    return [flat[start:stop] for start, stop in pairwise(lists.offsets.to_pylist())]
