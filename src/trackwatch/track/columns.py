"""Parquet tables that are sorted by area, so that a job reads only the areas that it works on."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trackwatch.arrays import Array, Ints
from trackwatch.recordings.names import channel_key
from trackwatch.storage import atomic

Columns = dict[str, Array]
"""A table in memory. Text is an array of objects, and a vector per row is a matrix."""

_ROW_GROUP = 2048


def write_columns(columns: Mapping[str, Array], path: Path) -> None:
    """Write a table, in the order given."""
    write_rows(len(next(iter(columns.values()))), lambda rows: take(columns, rows), path)


def write_rows(n_rows: int, part: Callable[[slice], Columns], path: Path) -> None:
    """Write a table that `part` makes a few rows at a time, so that it is never held twice."""
    schema = _to_table(part(slice(0))).schema
    texts = [field.name for field in schema if pa.types.is_string(field.type)]
    options = {"use_dictionary": texts, "write_statistics": False, "compression": None}
    with atomic(path) as scratch, pq.ParquetWriter(scratch, schema, **options) as writer:
        for start in range(0, n_rows, _ROW_GROUP):
            writer.write_table(_to_table(part(slice(start, start + _ROW_GROUP))))


def read_columns(path: Path) -> Columns:
    """Read a whole table."""
    with pq.ParquetFile(path) as file:
        return _to_columns(file.read(use_threads=False))


def read_areas(
    paths: Sequence[Path], areas: Sequence[str], names: Sequence[str] | None = None
) -> Columns:
    """Read the rows of some areas, in the order of `areas`, then of the files and their rows.

    The column `area` comes back as positions in `areas`.
    """
    places = {channel_key(area): place for place, area in enumerate(areas)}
    parts = [_read_own_rows(path, places, names) for path in paths]
    order = np.argsort(np.concatenate([part["area"] for part in parts]), kind="stable")
    # Column by column, so that only one is ever held more than once.
    return {name: np.concatenate([part.pop(name) for part in parts])[order] for name in [*parts[0]]}


def _read_own_rows(path: Path, places: dict[str, int], names: Sequence[str] | None) -> Columns:
    with pq.ParquetFile(path, read_dictionary=["area"]) as file:
        column = file.read(["area"], use_threads=False)["area"].combine_chunks()
        known = [places.get(channel_key(area), -1) for area in column.dictionary.to_pylist()]
        owner = np.array(known, dtype=np.int32)[column.indices.to_numpy()]
        groups = np.arange(len(owner)) // _ROW_GROUP
        wanted = np.unique(groups[owner >= 0])
        others = [name for name in names or file.schema_arrow.names if name != "area"]
        table = file.read_row_groups(wanted.tolist(), others, use_threads=False)
    owner = owner[np.isin(groups, wanted)]
    rows = np.flatnonzero(owner >= 0)
    return _to_columns(table, rows) | {"area": owner[rows]}


def take(columns: Mapping[str, Array], rows: Array | slice) -> Columns:
    """Some rows of a table."""
    return {name: values[rows] for name, values in columns.items()}


def concatenate(tables: Sequence[Mapping[str, Array]]) -> Columns:
    """The rows of several tables that have the same columns."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def area_slices(area: Ints, n_areas: int) -> list[slice]:
    """The rows of each area, in a table that `read_areas` gave."""
    bounds = np.searchsorted(area, np.arange(n_areas + 1)).tolist()
    return [slice(bounds[place], bounds[place + 1]) for place in range(n_areas)]


def texts(values: Sequence[str]) -> Array:
    """A column of text."""
    return np.array(values, dtype=object)


def _to_table(columns: Columns) -> pa.Table:
    return pa.table({name: _to_arrow(values) for name, values in columns.items()})


def _to_arrow(values: Array) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values, pa.string() if values.dtype == object else None)
    # As bytes, a vector is copied whole; a Parquet list would be decoded number by number.
    width = values.shape[1] * values.itemsize
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    vectors = pa.FixedSizeBinaryArray.from_buffers(pa.binary(width), len(values), [None, buffer])
    return pa.StructArray.from_arrays([vectors], [values.dtype.name])


def _to_columns(table: pa.Table, rows: Ints | slice = slice(None)) -> Columns:
    columns = {}
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        column = chunks.combine_chunks()
        if pa.types.is_struct(column.type):
            dtype, vectors = np.dtype(column.type.field(0).name), column.field(0)
            width = vectors.type.byte_width // dtype.itemsize
            flat = np.frombuffer(vectors.buffers()[1] or b"", dtype, len(vectors) * width)
            columns[name] = flat.reshape(-1, width)[rows]
        elif pa.types.is_string(column.type):
            coded = column.dictionary_encode()
            columns[name] = texts(coded.dictionary.to_pylist())[coded.indices.to_numpy()[rows]]
        else:
            columns[name] = column.to_numpy(zero_copy_only=False)[rows]
    return columns
