"""Parquet: one column a channel."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trackwatch.arrays import Array
from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.names import channel_key, names_identifier, names_time

_BUFFER_BYTES = 1 << 16
# pyarrow holds a page and a dictionary, some megabytes, for each column that it is decoding.
_DECODED_BYTES = 200_000_000
_COLUMNS_AT_ONCE = 96
_NUMBERS = {
    pa.from_numpy_dtype(dtype): dtype
    for dtype in map(np.dtype, ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"))
}


def read(request: Request) -> Iterator[Table]:
    """Yield the file in batches of rows. A survey reads only the signals' statistics."""
    with pq.ParquetFile(
        request.path, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
    ) as file:
        schema = file.schema_arrow
        types = _flat_types(schema)
        signals = _signals(types, request)
        unread = {name for name in signals if not request.wants(name)}
        vouched = _filled(file, signals) if request.ends_only else set()
        wanted = [name for name in types if name not in unread and name not in vouched]
        utc = any(getattr(kind, "tz", None) for kind in types.values())
        names = [name for name in types if name not in unread]
        selection = None if len(wanted) == len(schema) else wanted
        labels = [name.strip() for name in (names if selection else schema.names)]
        for groups, first_row, skips_rows in _row_groups(file, request, bool(vouched)):
            n_rows = request.piece_rows(len(names))
            for batch in file.iter_batches(n_rows, groups, selection, use_threads=False):
                columns = list(map(_to_numpy, batch.columns))
                table = Table(labels, columns, first_row, utc=utc, skips_rows=skips_rows)
                yield from _stand_in(table, names, wanted, request) if vouched else [table]
                first_row += batch.num_rows


def channel_groups(request: Request) -> list[list[str]]:
    """Groups of columns to read in turn, if there are too many to decode side by side."""
    with pq.ParquetFile(request.path) as file:
        types, metadata = _flat_types(file.schema_arrow), file.metadata
    largest = max(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
    if largest < _DECODED_BYTES:
        return []
    names = [name for name in _signals(types, request) if request.wants(name)]
    groups = [names[at : at + _COLUMNS_AT_ONCE] for at in range(0, len(names), _COLUMNS_AT_ONCE)]
    if groups:  # A name such as "sample" may still turn out to be a channel's.
        groups[0] += [name for name in types if name not in names and request.wants(name)]
    return groups


def _flat_types(schema: pa.Schema) -> dict[str, pa.DataType]:
    fields = zip(schema.names, schema.types, strict=True)
    return {name: kind for name, kind in fields if not pa.types.is_nested(kind)}


def _stand_in(table: Table, names: list[str], read: list[str], request: Request) -> Iterator[Table]:
    """Put zeros for the signals that were not read. If only the time was, its ends will do."""
    n_rows = len(table.columns[0])
    ranges = request.row_ranges(n_rows, len(names)) if len(read) == 1 else [(slice(n_rows), False)]
    for rows, skips_rows in ranges:
        found = {name: column[rows] for name, column in zip(read, table.columns, strict=True)}
        zeros = np.zeros(len(found[read[0]]), np.float32)
        columns = [found.get(name, zeros) for name in names]
        first_row = table.first_row + (rows.start or 0)
        skips_rows |= table.skips_rows
        yield replace(table, columns=columns, first_row=first_row, skips_rows=skips_rows)


def _row_groups(
    file: pq.ParquetFile, request: Request, ends_only: bool
) -> list[tuple[list[int], int, bool]]:
    """The runs of row groups to read, each with its first row and its `skips_rows`."""
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    starts = [0, *accumulate(sizes)]
    if ends_only and len(sizes) > 2:
        return [([0], 0, False), ([len(sizes) - 1], starts[-2], True)]
    first = bisect_right(starts, request.rows_unwanted(starts[-1])) - 1
    return [(list(range(first, len(sizes))), starts[first], False)] if starts[-1] else []


def _signals(types: dict[str, pa.DataType], request: Request) -> list[str]:
    """The columns that are known by their type and name to be neither time nor text."""
    chosen = channel_key(request.settings.time_column or "")
    signals = [
        name
        for name, kind in types.items()
        if kind in _NUMBERS
        and not (names_time(name) or names_identifier(name) or channel_key(name) == chosen)
    ]
    timed = any(names_time(name) or pa.types.is_timestamp(kind) for name, kind in types.items())
    return signals if timed else []


def _filled(file: pq.ParquetFile, signals: list[str]) -> set[str]:
    """The signals whose statistics show them to have values throughout the first row group."""
    if not file.num_row_groups:
        return set()
    group = file.metadata.row_group(0)
    filled = set()
    for chunk in map(group.column, range(group.num_columns)):
        statistics = chunk.statistics
        # NaN is not counted as null, but a column of little else packs to almost nothing.
        packed = chunk.physical_type[0] != "I" and 2 * chunk.total_compressed_size < group.num_rows
        if statistics and statistics.has_min_max and not statistics.null_count and not packed:
            filled.add(chunk.path_in_schema)
    return filled.intersection(signals)


def _to_numpy(column: pa.Array) -> Array:
    """View the column's memory. pyarrow's own conversion would import pandas."""
    kind = column.type
    dtype = _NUMBERS.get(kind)
    if dtype is None and pa.types.is_timestamp(kind):
        dtype = np.dtype(f"datetime64[{kind.unit}]")
    if dtype is None:
        if pa.types.is_duration(kind):
            return _to_numpy(column.cast(pa.duration("ns")).cast(pa.int64())) / 1e9
        if pa.types.is_boolean(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
            return _to_numpy(column.cast(pa.float64()))
        return np.array([cell or "" for cell in column.cast(pa.string()).to_pylist()], dtype=object)
    validity, data = column.buffers()
    rows = slice(column.offset, column.offset + len(column))
    values: Array = np.frombuffer(data, dtype, rows.stop)[rows]
    if column.null_count:
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows]
        blank = np.datetime64("NaT") if dtype.kind == "M" else np.float32("nan")
        values = np.where(valid, values, blank)
    return values
