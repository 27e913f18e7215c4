"""Making a table of the named arrays in a MAT, HDF5 or TDMS file."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trackwatch.arrays import Array
from trackwatch.errors import FileError
from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.dates import DateReader, local_to_unix
from trackwatch.recordings.limits import MAX_CHANNELS, check_size
from trackwatch.recordings.names import channel_key, names_time

_RATE = re.compile(r"(fs|sr|rate|sampl(e|ing)[ _]?(rate|freq(uency)?))([ _]?[(\[]?hz[)\]]?)?")
_STEP = re.compile(r"(dt|time[ _]?step|sampl(e|ing)[ _]?(interval|period))([ _]s)?")
_START = re.compile(r"(t0|start([ _]?time)?)([ _](s|utc))?")
_EARLIEST_START_S = 1e8  # Anything smaller is an offset, not a date.
_NAMES_SHOWN = 5
_SPARSEST_GRID = 100
_NO_COMMON_AXIS = "its channels cover very different times. Save each record as a file of its own."


@dataclass(frozen=True)
class Variable:
    """A vector or matrix, which need not be in memory."""

    path: str
    """Its groups and its name, joined by slashes."""
    data: Any
    """Anything that gives an array when sliced."""
    shape: tuple[int, ...]
    rate_hz: float | None = None
    delay_s: float = 0.0


@dataclass(frozen=True)
class Contents:
    """All that a file holds."""

    variables: list[Variable] = field(default_factory=list)
    scalars: dict[str, Any] = field(default_factory=dict)
    """Single numbers and strings, by their own names."""
    labels: list[list[str]] = field(default_factory=list)
    """Lists of strings, one of which may name the columns of a matrix."""

    def add(self, path: str, value: Any, rate_hz: float | None = None) -> None:
        """File away an array that is in memory, by its kind."""
        array = np.squeeze(value)
        if array.dtype.kind in "SUO":
            cells = [c.decode(errors="replace") if isinstance(c, bytes) else c for c in array.flat]
            array = np.array([str(cell).strip() for cell in cells], object).reshape(array.shape)
        if array.size == 1:
            self.scalars[path.rpartition("/")[2]] = array.item()
        elif array.size and array.ndim <= 2 and array.dtype.kind in "fiubO":
            self.variables.append(Variable(path, array, array.shape, rate_hz))
            if array.dtype.kind == "O" and array.ndim == 1:
                self.labels.append(array.tolist())


def stated_rate_hz(scalars: Mapping[str, Any]) -> float | None:
    """The rate that a scalar such as `fs`, `sample_rate` or `dt` gives."""
    for name, value in scalars.items():
        if isinstance(value, int | float) and value > 0:
            if _RATE.fullmatch(channel_key(name)):
                return float(value)
            if _STEP.fullmatch(channel_key(name)):
                return 1 / value
    return None


def tabulate(contents: Contents, request: Request, template: Table) -> Iterator[Table]:
    """Yield the variables that run along one time axis. `template` holds what the format knows."""
    variables = contents.variables
    if not variables:
        raise FileError(request.path, "holds no arrays of numbers, so it is not a recording.")
    check_size(request.path, len(variables), MAX_CHANNELS, "channels")
    clocks = [v for v in variables if len(v.shape) == 1 and names_time(_leaf(v)) and not v.rate_hz]
    n_rows = _length(variables, clocks)
    rate_hz = max((v.rate_hz for v in variables if v.rate_hz), default=None)
    if any(clock.shape == (n_rows,) for clock in clocks):
        kept, rate_hz = [replace(v, rate_hz=None) for v in variables if n_rows in v.shape], None
    elif rate_hz and all(len(v.shape) == 1 for v in variables if v.rate_hz):
        kept = [v for v in variables if v.rate_hz]
        longest = max(v.shape[0] for v in kept)
        n_rows = max(round((v.delay_s + v.shape[0] / (v.rate_hz or 1)) * rate_hz) for v in kept)
        if n_rows > _SPARSEST_GRID * longest:
            raise FileError(request.path, _NO_COMMON_AXIS)
    else:
        kept = [replace(v, rate_hz=None) for v in variables if n_rows in v.shape]
        rate_hz = rate_hz or stated_rate_hz(contents.scalars)
    paths = {v.path for v in kept}
    others = [
        v.path for v in variables if v.path not in paths and max(v.shape) > n_rows // 100 + 64
    ]
    if others:
        note = f"left out arrays of another length: {', '.join(others[:_NAMES_SHOWN])}"
        template = replace(template, notes=(*template.notes, note))
    kept.sort(key=lambda v: len(v.shape))
    names = _names(kept, n_rows, contents.labels)
    if rate_hz and request.keys is not None and any(request.wants(n[0]) for n in names):
        wanted = [i for i, group in enumerate(names) if len(group) > 1 or request.wants(group[0])]
        kept, names = [kept[i] for i in wanted], [names[i] for i in wanted]
    flat_names = [name for group in names for name in group]
    start_s = template.start_s or _stated_start_s(contents.scalars, request)
    template = replace(template, names=flat_names, rate_hz=rate_hz, start_s=start_s)
    for rows, skips_rows in request.row_ranges(n_rows, len(flat_names)):
        blocks = [_read(v, rows, n_rows, rate_hz) for v in kept]
        columns = [column for block in blocks for column in block]
        yield replace(
            template,
            columns=columns,
            matrix=blocks[-1],
            first_row=rows.start,
            skips_rows=skips_rows,
        )


def _leaf(variable: Variable) -> str:
    return variable.path.rpartition("/")[2].strip()


def _length(variables: Sequence[Variable], clocks: Sequence[Variable]) -> int:
    """The number of samples: that of a time vector, or else the one that most values share."""
    timed = {clock.shape[0] for clock in clocks}
    votes: Counter[int] = Counter()
    for variable in variables:
        length = max(timed & set(variable.shape) or variable.shape)
        votes[length] += math.prod(variable.shape)
    return votes.most_common(1)[0][0]


def _names(kept: Sequence[Variable], n_rows: int, labels: Sequence[list[str]]) -> list[list[str]]:
    """The names of each variable's columns. A lone matrix is a table with no header."""
    leaves = Counter(map(_leaf, kept))
    n_matrices = sum(len(variable.shape) == 2 for variable in kept)
    names = []
    for variable in kept:
        name = _leaf(variable) if leaves[_leaf(variable)] == 1 else variable.path
        width = math.prod(variable.shape) // n_rows
        if len(variable.shape) == 1:
            names.append([name])
        elif n_matrices > 1:
            names.append([f"{name} {number + 1}" for number in range(width)])
        else:
            names.append(next((row for row in labels if len(row) == width), [""] * width))
    return names


def _read(variable: Variable, rows: slice, n_rows: int, rate_hz: float | None) -> Array:
    """Some rows of a variable, with shape (n_columns, n_rows)."""
    data, shape = variable.data, variable.shape
    if len(shape) == 2:
        return np.asarray(data[rows].T if shape[0] == n_rows else data[:, rows])
    if not (rate_hz and variable.rate_hz) or (variable.rate_hz, shape[0]) == (rate_hz, n_rows):
        return np.asarray(data[rows])[None]
    # A slower or later channel has values at some rows of the fastest one's grid.
    every, delay = rate_hz / variable.rate_hz, variable.delay_s * rate_hz
    first, stop = (
        min(max(0, math.ceil((row - 0.5 - delay) / every)), shape[0])
        for row in (rows.start, rows.stop)
    )
    column = np.full(rows.stop - rows.start, np.nan)
    if stop > first:
        places = np.floor(np.arange(first, stop) * every + delay + 0.5).astype(int)
        column[places - rows.start] = data[first:stop]
    return column[None]


def _stated_start_s(scalars: Mapping[str, Any], request: Request) -> float | None:
    for name, value in scalars.items():
        if not _START.fullmatch(channel_key(name)):
            continue
        if isinstance(value, str):
            reader = DateReader(request.path, request.settings.day_first)
            clock_s, offset_s = reader.read(np.array([value], object))
            if np.isnan(offset_s[0]):
                clock_s = local_to_unix(clock_s, request.settings.timezone, request.path)
            value = float(clock_s[0] - np.nan_to_num(offset_s[0]))
        if isinstance(value, int | float) and value > _EARLIEST_START_S:
            while value > 100 * _EARLIEST_START_S:
                value /= 1000
            return float(value)
    return None
