"""The formats of distributed fibre-optic interrogators, through DASCore."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trackwatch.errors import FileError
from trackwatch.recordings.contract import Request, Table

# DASCore is always told the format. Left to guess, it would also try to unpickle the file.
_BY_SUFFIX = {".sgy": "segy", ".segy": "segy", ".das": "sentek", ".raw": "Sintela_Binary"}
_BY_HDF5_MEMBERS = {
    "PRODML": ("Acquisition/Raw[0]",),
    "Uptech_H5": ("Acquisition/StrainRate", "Acquisition/Time"),
    "GDR_DAS": ("DasMetadata", "DasRawData"),
    "OptoDAS": ("acqSpec", "cableSpec"),
    "APSensing": ("DAQ", "Interrogator", "ProcessingServer"),
    "NeubrexRFS": ("data", "depth", "stamps"),
    "DASHDF5": ("channel", "trace", "das"),
}
_BY_HDF5_ATTRIBUTE = {
    "TERRA15": ("/", "acoustic_bandwidth_end"),
    "DASDAE": ("/", "__DASDAE_version__"),
    "NeubrexDAS": ("Acoustic", "NEUBRESCOPE.DAS.Model"),
    "Silixa_H5": ("Acoustic", "SamplingFrequency[Hz]"),
}


def hdf5_vendor(file: Any) -> str | None:
    """DASCore's name for the format of an open HDF5 file. This needs no DASCore."""
    for name, members in _BY_HDF5_MEMBERS.items():
        if all(member in file for member in members):
            return name
    for name, (member, attribute) in _BY_HDF5_ATTRIBUTE.items():
        if member in file and attribute in file[member].attrs:
            return name
    first = next(iter(file), None)
    source = file.get(f"{first}/Source1")
    return "febus" if source is not None and "AmpliPower" in source.attrs else None


def read(request: Request, vendor: str | None = None) -> Iterator[Table]:
    """Yield the file in pieces. Each channel is named by its distance along the fibre."""
    path = request.path
    try:
        import dascore
    except ImportError:
        raise FileError(
            path, "is a fibre-optic recording. To read it, run: pip install 'trackwatch[das]'"
        ) from None
    form = dascore.get_format(path, vendor or _BY_SUFFIX[path.suffix.lower()])
    last_s = -np.inf
    summaries = dascore.scan(path, *form, progress=None)
    for summary in sorted(summaries, key=lambda summary: summary.coords["time"].min):
        time = summary.coords["time"]
        (across,) = (summary.coords[name] for name in summary.dim_tuple if name != "time")
        n_rows, n_channels = (round((c.max - c.min) / c.step) + 1 for c in (time, across))
        for rows, skips_rows in request.row_ranges(n_rows, n_channels):
            first, last = (time.min + (row - 0.5) * time.step for row in (rows.start, rows.stop))
            for patch in dascore.read(path, *form, time=(first, last)):
                table = _table(patch, last_s, skips_rows)
                if len(table.columns[0]):
                    last_s = table.columns[0][-1]
                    yield table


def _table(patch: Any, after_s: float, skips_rows: bool) -> Table:
    (across,) = (name for name in patch.dims if name != "time")
    time = patch.coords.get_array("time")
    if time.dtype.kind in "mM":
        time = time.astype(f"{time.dtype.char}8[ns]").astype(np.int64) / 1e9
    new = slice(int(np.searchsorted(time, after_s, side="right")), None)
    matrix = (patch.data.T if patch.dims[0] == "time" else patch.data)[:, new]
    unit = getattr(patch.get_coord(across).units, "units", "")
    names = [
        f"{round(place, 2):.10g} {unit and format(unit, '~')}".strip()
        for place in patch.coords.get_array(across).tolist()
    ]
    return Table(["time", *names], [time[new], *matrix], matrix=matrix, skips_rows=skips_rows)
