"""The preamble of a LabVIEW measurement file (.lvm). Its rows are ordinary delimited text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.dates import DateReader, local_to_unix

_END = "***End_of_Header***"
_ENTRY = re.compile(r"(\w+)[\t,]([^\t]*)")


@dataclass(frozen=True)
class Preamble:
    """What the lines above the column names say. Other text files have an empty one."""

    n_lines: int = 0
    start_s: float | None = None
    rate_hz: float | None = None

    def apply(self, table: Table) -> Table:
        """Date the rows, and leave out the comments and all but the first time column."""
        if not self.n_lines:
            return table
        first = 1 if self.rate_hz else 0
        kept = [
            index
            for index, name in enumerate(table.names)
            if index == first or name not in ("X_Value", "Comment")
        ]
        # The headers of later segments have a word where the rows have a number or nothing.
        x_values = table.columns[0]
        rows = x_values == "" if self.rate_hz and x_values.dtype == object else slice(None)
        return replace(
            table,
            names=[table.names[index] for index in kept],
            columns=[table.columns[index][rows] for index in kept],
            units=(),
            start_s=self.start_s,
            rate_hz=self.rate_hz,
        )


def read_preamble(lines: Sequence[str], request: Request) -> Preamble:
    """Read the file's header and that of its first segment, which overrides it."""
    ends = [index for index, line in enumerate(lines) if line.startswith(_END)][:2]
    if not ends or not lines[0].startswith("LabVIEW Measurement"):
        return Preamble()
    commas = lines[ends[0]].startswith(f"{_END},") or "Separator,Comma" in lines[: ends[0]]
    entries = {
        match[1]: (match[2].split(",")[0] if commas else match[2].replace(",", ".")).strip()
        for match in map(_ENTRY.match, lines[: ends[-1]])
        if match
    }
    untimed = entries.get("X_Columns") == "No"
    rate_hz = 1 / float(entries["Delta_X"]) if untimed else None
    stamp = np.array([f"{entries.get('Date')} {entries.get('Time')}"], dtype=object)
    settings = request.settings
    local_s = DateReader(request.path, settings.day_first).read(stamp)[0]
    start_s = float(local_to_unix(local_s, settings.timezone, request.path)[0])
    if not untimed:  # The date is that of the first row, whose X value need not be zero.
        start_s -= float(entries.get("X0") or 0)
    return Preamble(ends[-1] + 1, start_s if start_s > 0 else None, rate_hz)
