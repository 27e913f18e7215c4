"""Parquet: one column a channel."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trackwatch.arrays import Array
from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.names import channel_key, names_identifier, names_time

_BUFFER_BYTES = 1 << 16
_NUMBERS = {
    pa.from_numpy_dtype(dtype): dtype
    for dtype in map(np.dtype, ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"))
}


def read(request: Request) -> Iterator[Table]:
    """Yield the file in batches of rows. A survey reads only the signals' statistics."""
    with pq.ParquetFile(request.path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
        schema = file.schema_arrow
        types = dict(zip(schema.names, schema.types, strict=True))
        types = {name: kind for name, kind in types.items() if not pa.types.is_nested(kind)}
        signals = _signals(types, request)
        unread = {name for name in signals if not request.wants(name)}
        stand_ins = _stand_ins(file, signals) if request.ends_only else {}
        wanted = [name for name in types if name not in unread and name not in stand_ins]
        utc = any(getattr(kind, "tz", None) for kind in types.values())
        names = [name for name in types if name not in unread]
        first_row = 0
        for batch in file.iter_batches(
            request.piece_rows(len(names)),
            columns=None if len(wanted) == len(schema) else wanted,
            use_threads=False,
        ):
            columns = list(map(_to_numpy, batch.columns))
            if stand_ins:
                found = dict(zip(wanted, columns, strict=True))
                length = batch.num_rows
                columns = [
                    found[name] if name in found else np.broadcast_to(stand_ins[name], length)
                    for name in names
                ]
            labels = names if stand_ins else batch.schema.names
            yield Table([name.strip() for name in labels], columns, first_row, utc=utc)
            first_row += batch.num_rows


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


def _stand_ins(file: pq.ParquetFile, signals: list[str]) -> dict[str, np.float32]:
    """One value for each signal whose statistics show it to be filled in the first row group."""
    if not file.num_row_groups:
        return {}
    group = file.metadata.row_group(0)
    chunks = {chunk.path_in_schema: chunk for chunk in map(group.column, range(group.num_columns))}
    filled = []
    for name in signals:
        statistics = chunks[name].statistics
        # NaN is not counted as null, but a column of little else packs to almost nothing.
        packed = 32 * chunks[name].total_compressed_size < group.num_rows + 6400
        if statistics and statistics.has_min_max and not statistics.null_count and not packed:
            filled.append(name)
    return dict.fromkeys(filled, np.float32(0))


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
