"""Peak logs of grating interrogators: a time, a count for each port, then that many wavelengths."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from trackwatch.arrays import Floats
from trackwatch.recordings.contract import Table

STRAIN_SENSITIVITY = 0.78
"""The relative shift of a silica grating's wavelength for unit strain."""

_ROW = re.compile(r"([^\t;]+)[\t;]((?:\d{1,3}[\t;])+)((?:1[2-6]\d\d[.,]\d+[\t;]?)+)\s*")
_SEPARATOR = re.compile(r"[\t;]")
_REACH_NM = 1.0  # About 800 microstrain. Gratings on one fibre lie further apart than twice this.
_STEADY_NM = 0.1
_ROWS_JUDGED = 2000


def is_peak_log(lines: Sequence[str]) -> bool:
    """Whether most of the last of these lines have as many wavelengths as their counts say."""
    last = [line for line in lines if line][-9:]
    return 2 * sum(_read_row(line) is not None for line in last) > len(last)


def read_blocks(blocks: Iterable[tuple[str, bool]]) -> Iterator[Table]:
    """Yield the strain of each grating, in microstrain from its median in the first block."""
    gratings: list[Floats] | None = None
    for text, _ in blocks:
        lines = text.split("\n")
        rows = [row for row in map(_read_row, lines) if row]
        if rows and len(lines[-1].rpartition(".")[2]) < len(lines[-2].rpartition(".")[2]):
            rows = rows[: len(rows) - (_read_row(lines[-1]) is not None)]  # It is cut off.
        n_ports = len(rows[0][1])
        rows = [row for row in rows if len(row[1]) == n_ports]
        counts = np.array([row[1] for row in rows])
        peaks_nm = np.array([peak for row in rows for peak in row[2]], dtype=float)
        row_of, port_of = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), n_ports)
        ports = [(row_of[port_of == port], peaks_nm[port_of == port]) for port in range(n_ports)]
        if gratings is None:
            gratings = [_find_gratings(*port, len(rows)) for port in ports]
        names, columns = ["time"], [np.array([row[0] for row in rows], dtype=object)]
        for port, centres_nm in enumerate(gratings):
            for number, centre_nm in enumerate(centres_nm):
                reach_nm = np.abs(np.delete(centres_nm, number) - centre_nm).min(initial=np.inf) / 2
                nearest_nm = _follow(*ports[port], len(rows), centre_nm, reach_nm)
                names.append(f"{port + 1}.{number + 1}")
                columns.append((nearest_nm / centre_nm - 1) / STRAIN_SENSITIVITY * 1e6)
        spurious = len(peaks_nm) - sum(np.isfinite(column).sum() for column in columns[1:])
        notes = (f"left out {spurious} peak(s) that belong to no grating",) if spurious else ()
        yield Table(names, columns, notes=notes)


def _read_row(line: str) -> tuple[str, list[int], list[str]] | None:
    if not (match := _ROW.fullmatch(line)):
        return None
    counts = [int(count) for count in _SEPARATOR.split(match[2])[:-1]]
    peaks = _SEPARATOR.split(match[3].replace(",", ".").rstrip("\t;"))
    return (match[1].replace(",", "."), counts, peaks) if sum(counts) == len(peaks) else None


def _find_gratings(rows: Floats, peaks_nm: Floats, n_rows: int) -> Floats:
    """A grating shows at nearly one wavelength in most rows; spurious peaks wander."""
    stride = n_rows // _ROWS_JUDGED + 1
    left_nm = np.sort(peaks_nm[rows % stride == 0])
    centres_nm = []
    while len(left_nm):
        ends = np.searchsorted(left_nm, left_nm + 2 * _STEADY_NM)
        start = int(np.argmax(ends - np.arange(len(left_nm))))
        if 2 * (ends[start] - start) * stride <= n_rows:
            break
        centres_nm.append(np.median(left_nm[start : ends[start]]))
        left_nm = left_nm[np.abs(left_nm - centres_nm[-1]) > 2 * _STEADY_NM]
    return np.sort(centres_nm)


def _follow(
    rows: Floats, peaks_nm: Floats, n_rows: int, centre_nm: float, reach_nm: float
) -> Floats:
    """The peak of each row that is nearest to a grating, or NaN if none is within reach."""
    distance_nm = np.abs(peaks_nm - centre_nm)
    near = np.flatnonzero(distance_nm < min(reach_nm, _REACH_NM))
    near = near[np.argsort(distance_nm[near], kind="stable")]
    found, first = np.unique(rows[near], return_index=True)
    nearest_nm = np.full(n_rows, np.nan)
    nearest_nm[found] = peaks_nm[near[first]]
    return nearest_nm
