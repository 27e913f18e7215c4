"""Plain HDF5: a vector a channel, a matrix, or a table of records."""

from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np

from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.formats import fibre
from trackwatch.recordings.limits import MAX_CHANNELS, check_size, check_unpacked
from trackwatch.recordings.variables import Contents, Variable, stated_rate_hz, tabulate

_PLAIN_TYPES = (h5py.h5t.INTEGER, h5py.h5t.FLOAT, h5py.h5t.STRING)


def read(request: Request) -> Iterator[Table]:
    """Yield the file in pieces, or hand a fibre-optic vendor's file over to DASCore."""
    with h5py.File(request.path, "r", locking=False) as file:
        vendor = fibre.hdf5_vendor(file)
        if not vendor:
            yield from tabulate(_contents(file, request), request, Table((), ()))
            return
    yield from fibre.read(request, vendor)


def datasets(file: h5py.File, request: Request) -> dict[str, h5py.Dataset]:
    """The arrays that are stored in the file itself, by path."""
    found = {}

    def visit(path: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.shape is not None and not node.external:
            found[path] = node

    file.visititems(visit)
    check_unpacked(request.path, sum(dataset.nbytes for dataset in found.values()))
    return found


def _contents(file: h5py.File, request: Request) -> Contents:
    contents = Contents()
    found = datasets(file, request)
    for group in {path.rpartition("/")[0] or "/" for path in found} | {"/"}:
        _add_attributes(contents, file[group])
    for path, dataset in found.items():
        own = Contents(labels=contents.labels)
        _add_attributes(own, dataset)
        contents.scalars.update(own.scalars)
        rate_hz, shape = stated_rate_hz(own.scalars), dataset.shape
        if dataset.dtype.names and len(shape) == 1:
            contents.variables.extend(
                Variable(f"{path}/{name}", dataset.fields(name), shape, rate_hz)
                for name in dataset.dtype.names
                if dataset.dtype[name].kind in "fiub"
            )
        elif h5py.check_string_dtype(dataset.dtype) and dataset.size > MAX_CHANNELS:
            contents.variables.append(Variable(path, dataset.asstr(errors="replace"), shape))
        elif h5py.check_string_dtype(dataset.dtype) or dataset.size == 1:
            contents.add(path, dataset[()])
        elif dataset.dtype.kind in "fiub" and len(shape) <= 2 and dataset.size:
            check_size(
                request.path, min(*shape, dataset.size // max(shape)), MAX_CHANNELS, "channels"
            )
            contents.variables.append(as_variable(path, dataset, rate_hz))
    return contents


def as_variable(path: str, dataset: h5py.Dataset, rate_hz: float | None = None) -> Variable:
    """A matrix of one row or one column is a vector."""
    if dataset.ndim == 2 and 1 in dataset.shape:
        return Variable(path, _Vector(dataset), (dataset.size,), rate_hz)
    return Variable(path, dataset, dataset.shape, rate_hz)


class _Vector:
    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset = dataset

    def __getitem__(self, rows: slice) -> Any:
        return self._dataset[(0, rows) if len(self._dataset) == 1 else (rows, 0)]


def _add_attributes(contents: Contents, node: h5py.HLObject) -> None:
    attributes = Contents(scalars=contents.scalars, labels=contents.labels)
    for name in node.attrs:
        stored = node.attrs.get_id(name)
        if stored.shape is not None and stored.get_type().get_class() in _PLAIN_TYPES:
            attributes.add(name, np.asarray(node.attrs[name]))
