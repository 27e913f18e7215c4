"""Peak logs of grating interrogators: a time, a count for each port, then that many wavelengths."""

import re
from collections.abc import Sequence

import numpy as np

from trackwatch.arrays import Array, Floats, Ints
from trackwatch.recordings.contract import Table
from trackwatch.recordings.numerals import to_numbers

MAX_FIELDS = 2000
STRAIN_SENSITIVITY = 0.78
"""The relative shift of a silica grating's wavelength for unit strain."""

_ROW = re.compile(r"[^\t;]+?([\t;,])((?:\d{1,3}\1)+)((?:1[2-6]\d\d([.,])\d+\1?)+)\s*")
_REACH_NM = 2.0  # About 1,700 microstrain. A peak further from every grating is spurious.
_STEADY_NM = 0.1
_ROWS_JUDGED = 2000


class PeakLog:
    """Turns wavelengths into strain, for gratings that it finds in the file's first rows."""

    def __init__(self, first_line: int, row: re.Match[str]) -> None:
        self.first_line, self.delimiter, self.decimal = first_line, row[1], row[4]
        self._n_ports = row[2].count(row[1])
        self._gratings_nm: list[Floats] = []

    def strains(self, raw: Table) -> Table:
        """One column for each grating, `port.number`, in microstrain from its usual wavelength."""
        time, *rest = raw.columns
        numbers = np.array([self._numbers(column) for column in rest])
        counts, peaks_nm = numbers[: self._n_ports], numbers[self._n_ports :]
        present = ~np.isnan(peaks_nm)
        whole = counts.sum(axis=0) == present.sum(axis=0)
        notes = list(raw.notes)
        if not whole.all():
            notes.append(f"left out {np.sum(~whole)} row(s) whose peaks and counts disagree")
        ends = np.cumsum(counts, axis=0)
        place = np.arange(len(peaks_nm))[:, None]
        names, strains = ["time"], []
        for port, (count, end) in enumerate(zip(counts, ends, strict=True)):
            found = np.flatnonzero(
                (end - count <= place) & (place < end) & whole if count.any() else []
            )
            rows, port_nm = found % len(time), peaks_nm.ravel()[found]
            if port == len(self._gratings_nm):
                self._gratings_nm.append(_find_gratings(rows, port_nm, len(time)))
            if len(gratings_nm := self._gratings_nm[port]):
                names += [f"{port + 1}.{number + 1}" for number in range(len(gratings_nm))]
                shifts_nm = _nearest_shifts(rows, port_nm, len(time), gratings_nm)
                shifts_nm *= 1e6 / STRAIN_SENSITIVITY / gratings_nm[:, None]
                strains += list(shifts_nm)
        if np.count_nonzero(present) > sum(np.count_nonzero(~np.isnan(row)) for row in strains):
            notes.append("left out peaks that belong to no grating")
        return Table(names, [time, *strains], decimal=self.decimal, notes=tuple(notes))

    def _numbers(self, column: Array) -> Array:
        return to_numbers(column, self.decimal)[0] if column.dtype == object else column


def recognise(lines: Sequence[str]) -> PeakLog | None:
    """A reader, if most of the last lines have as many wavelengths as their counts say."""
    last = [line for line in lines if line][-9:]
    if 2 * sum(_match(line) is not None for line in last) <= len(last):
        return None
    return next(PeakLog(index, row) for index, row in enumerate(map(_match, lines)) if row)


def _match(line: str) -> re.Match[str] | None:
    if line.count(",") + line.count(";") + line.count("\t") > 2 * MAX_FIELDS:
        return None
    if not (row := _ROW.fullmatch(line)):
        return None
    n_peaks = len(row[3].rstrip(row[1]).split(row[1]))
    return row if sum(map(int, row[2].split(row[1])[:-1])) == n_peaks else None


def _find_gratings(rows: Ints, peaks_nm: Floats, n_rows: int) -> Floats:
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


def _nearest_shifts(rows: Ints, peaks_nm: Floats, n_rows: int, gratings_nm: Floats) -> Floats:
    """For each grating and row, how far off the nearest peak is. NaN if none is within reach."""
    grating = np.searchsorted((gratings_nm[1:] + gratings_nm[:-1]) / 2, peaks_nm)
    shift_nm = peaks_nm - gratings_nm[grating]
    distance_nm, cell = np.abs(shift_nm), grating * n_rows + rows
    least_nm = np.full(len(gratings_nm) * n_rows, _REACH_NM)
    np.minimum.at(least_nm, cell, distance_nm)
    nearest = distance_nm == least_nm[cell]
    shifts_nm = np.full(len(least_nm), np.nan)
    shifts_nm[cell[nearest]] = shift_nm[nearest]
    return shifts_nm.reshape(-1, n_rows)
