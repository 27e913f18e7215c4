"""MAT files, v5 and v7.3: plain arrays, or a struct for each parameter as in NASA's DASHlink."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.io.matlab import loadmat, matfile_version, whosmat

from trackwatch.arrays import Floats
from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.limits import MAX_VALUES_AT_ONCE, check_size
from trackwatch.recordings.variables import Contents, Variable, tabulate

# What DASHlink's recorders write when an accelerometer drops out: the bottom of its range.
_DROPOUTS = {"VRTG": -3.375, "LATG": -1.0833, "LONG": -1.0833}
_CALENDAR = {
    "DATE_YEAR": (1990, 2060),
    "DATE_MONTH": (1, 12),
    "DATE_DAY": (1, 31),
    "GMT_HOUR": (0, 23),
    "GMT_MINUTE": (0, 59),
    "GMT_SEC": (0, 59),
}


def read(request: Request) -> Iterator[Table]:
    """Yield the file in pieces. Only v7.3 can be read from disk a piece at a time."""
    contents = Contents()
    if matfile_version(str(request.path), appendmat=False)[0] < 2:
        n_values = sum(math.prod(shape) for _, shape, _ in whosmat(str(request.path)))
        check_size(request.path, n_values, MAX_VALUES_AT_ONCE, "values to hold at once")
        _add_struct(contents, "", loadmat(request.path, simplify_cells=True))
        yield from _tabulate(contents, request)
        return

    import h5py

    from trackwatch.recordings.formats.hdf5 import as_variable, datasets

    with h5py.File(request.path, "r", locking=False) as file:
        found = {k: v for k, v in datasets(file, request).items() if not k.startswith("#")}
        for path, dataset in found.items():
            struct, _, name = path.rpartition("/")
            kind = dataset.attrs.get("MATLAB_class")
            if kind == b"char":
                contents.add(path, _characters(dataset))
            elif kind == b"cell":
                contents.add(path, [_characters(file[cell])[0] for cell in dataset[()].flat])
            elif dataset.size == 1:
                contents.add(path, dataset[()])
            elif name == "data" and f"{struct}/Rate" in found:
                contents.add(struct, dataset[()], float(found[f"{struct}/Rate"][()].item()))
            elif dataset.dtype.kind in "fiub" and dataset.ndim == 2:
                contents.variables.append(as_variable(path, dataset))
        yield from _tabulate(contents, request)


def _characters(dataset: Any) -> list[str]:
    """The rows of a character matrix, which HDF5 holds transposed."""
    if dataset.attrs.get("MATLAB_class") != b"char" or "MATLAB_empty" in dataset.attrs:
        return [""]
    return [row.astype("<u2").tobytes().decode("utf-16-le") for row in dataset[()].T]


def _add_struct(contents: Contents, prefix: str, fields: Mapping[str, Any]) -> None:
    for name, value in fields.items():
        if name.startswith("__"):
            continue
        if not isinstance(value, dict):
            if not isinstance(value, list):  # A list is an array of structs.
                contents.add(prefix + name, value)
        elif {"data", "Rate"} <= value.keys():
            contents.add(prefix + name, value["data"], float(value["Rate"]))
        else:
            _add_struct(contents, f"{prefix}{name}/", value)


def _tabulate(contents: Contents, request: Request) -> Iterator[Table]:
    parameters = {variable.path: variable for variable in contents.variables if variable.rate_hz}
    for name in _DROPOUTS.keys() & parameters.keys():
        data = parameters[name].data
        data = np.where(np.abs(data - _DROPOUTS[name]) < 1e-3, np.nan, data)
        contents.variables[:] = [
            replace(variable, data=data) if variable.path == name else variable
            for variable in contents.variables
        ]
    start_s = _start_s(parameters) if _CALENDAR.keys() <= parameters.keys() else None
    return tabulate(contents, request, Table((), (), start_s=start_s))


def _start_s(parameters: Mapping[str, Variable]) -> float | None:
    """Date the first sample by the recorded clock, which is wrong in places and ticks slowly."""
    seconds = parameters["GMT_SEC"]
    ticks_s: Floats = (np.flatnonzero(np.diff(seconds.data)) + 1) / (seconds.rate_hz or 1)
    parts = np.array(
        [
            variable.data.take((ticks_s * (variable.rate_hz or 1)).astype(int), mode="clip")
            for variable in map(parameters.__getitem__, _CALENDAR)
        ],
        dtype=np.int64,
    )
    low, high = np.array(list(_CALENDAR.values())).T[:, :, None]
    valid = ((low <= parts) & (parts <= high)).all(axis=0)
    if not valid.any():
        return None
    year, month, day, hour, minute, second = parts[:, valid]
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]").astype(np.int64) + day - 1
    clock_s = ((days * 24 + hour) * 60 + minute) * 60 + second
    return float(np.quantile(clock_s - ticks_s[valid], 0.5, method="lower"))
