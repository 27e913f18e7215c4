"""Sorting a file's columns into its time, its channels and its texts."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from trackwatch.arrays import Array, Floats
from trackwatch.errors import FileError
from trackwatch.recordings.clock import Clock
from trackwatch.recordings.contract import SAMPLE_ROWS, Request, Table
from trackwatch.recordings.limits import MAX_CHANNELS, check_size
from trackwatch.recordings.names import channel_key, names_identifier, names_time
from trackwatch.recordings.numerals import is_missing, is_number, to_numbers
from trackwatch.recordings.recording import Recording

_EXACT_IN_FLOAT32 = frozenset(map(np.dtype, ("?", "i1", "u1", "i2", "u2", "f2", "f4")))


class Columns:
    """The role of each column, settled on a file's first piece and kept for the others."""

    def __init__(self, first: Table, request: Request) -> None:
        check_size(request.path, len(first.names), MAX_CHANNELS, "channels")
        self._request = request
        self._clock = Clock(first, request)
        self._channels: dict[int, str] = {}
        self._texts: dict[int, str] = {}
        headerless = not any(n for i, n in enumerate(first.names) if i not in self._clock.columns)
        timed = any(self._clock.columns)
        for index, name in enumerate(first.names):
            column = first.columns[index]
            if index in self._clock.columns:
                continue
            if _is_text(name, column) or (
                index == 0 and (timed or not name) and _counts_rows(column)
            ):
                self._texts[index] = name or f"column {index + 1}"
            elif self._clock.columns and names_time(name) and _rises(column):
                self._texts[index] = name  # A second clock.
            elif (
                name
                or headerless
                or (column != "" if column.dtype == object else column == column).any()
            ):
                self._channels[index] = name or str(len(self._channels) + 1)
        self._refuse_twins()
        self._channels = {i: name for i, name in self._channels.items() if request.wants(name)}

    def recording(self, table: Table) -> Recording:
        """Make a recording of one piece."""
        notes = list(table.notes)
        values = self._values(table, notes)
        texts = {name: _as_text(table.columns[index]) for index, name in self._texts.items()}
        time_s = self._clock.times(table)
        if time_s is not None and not np.isfinite(time_s.sum()):
            timed = np.isfinite(time_s)
            if lost := int(np.isfinite(values[:, ~timed]).any(axis=0).sum()):
                notes.append(f"left out {lost} row(s) with no readable time")
            time_s, values = time_s[timed], values[:, timed]
            texts = {name: column[timed] for name, column in texts.items()}
        channels = tuple(self._channels.values())
        path, dated = self._request.path, self._clock.dated
        return Recording(path, channels, values, time_s, dated, texts, tuple(notes))

    def _values(self, table: Table, notes: list[str]) -> Floats:
        indices = list(self._channels)
        matrix = table.matrix
        before = len(table.columns) - (0 if matrix is None else len(matrix))
        if matrix is not None and matrix.dtype.kind != "O" and indices and indices[0] >= before:
            block = matrix[as_slice([index - before for index in indices])]
            return block.astype(_float_type([block]), copy=False)
        columns = [table.columns[index] for index in indices]
        values = np.empty((len(columns), len(table.columns[0])), _float_type(columns))
        for row, (name, column) in enumerate(zip(self._channels.values(), columns, strict=True)):
            if column.dtype.kind == "O":
                column, strange = to_numbers(column, table.decimal)
                if strange:
                    notes.append(
                        f"column {name}: {len(strange)} value(s) such as {strange[0][:40]!r} are "
                        "not plain numbers, and count as missing"
                    )
            values[row] = column
        return values

    def _refuse_twins(self) -> None:
        keys = Counter(map(channel_key, self._channels.values()))
        twins = [key for key, count in keys.items() if count > 1 and self._request.wants(key)]
        if twins:
            raise FileError(
                self._request.path,
                f"has more than one column named {twins[0]!r}. Give each column its own name.",
            )


def as_slice(rows: list[int]) -> slice | list[int]:
    """An index for these ascending rows, which needs no copy if they are adjacent."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows


def _float_type(columns: Sequence[Array]) -> type[np.float32] | type[np.float64]:
    return np.float32 if {column.dtype for column in columns} <= _EXACT_IN_FLOAT32 else np.float64


def _is_text(name: str, column: Array) -> bool:
    if column.dtype.kind == "M":
        return True
    if column.dtype.kind != "O":
        return names_identifier(name) and not (column[:SAMPLE_ROWS] % 1 > 0).any()
    filled = column[column != ""]
    cells = [cell for cell in filled[:: len(filled) // 64 + 1] if not is_missing(cell)]
    if names_identifier(name) and not any("." in cell or "," in cell for cell in cells):
        return True
    return 2 * sum(map(is_number, cells)) < len(cells)


def _counts_rows(column: Array) -> bool:
    head = column[:SAMPLE_ROWS]
    return len(head) > 2 and head[0] in (0, 1) and bool((np.diff(head) == 1).all())


def _rises(column: Array) -> bool:
    head = column[:SAMPLE_ROWS]
    return column.dtype.kind != "O" and len(head) > 16 and bool((head[1:] > head[:-1]).all())


def _as_text(column: Array) -> Array:
    distinct: dict[object, str] = {}
    if column.dtype.kind == "M":
        column = np.where(np.isnat(column), "", np.datetime_as_string(column, "auto"))
    cells = column.tolist()
    for cell in set(cells):
        if isinstance(cell, str):
            distinct[cell] = unicodedata.normalize("NFC", cell.strip())
        elif cell == cell:
            distinct[cell] = str(cell).removesuffix(".0")
    return np.array([distinct.get(cell, "") for cell in cells], dtype=object)
