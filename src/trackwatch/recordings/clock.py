"""Finding the time among a table's columns, by its content, and turning it into seconds."""

import re
from collections.abc import Sequence

import numpy as np

from trackwatch.arrays import Array, Floats
from trackwatch.errors import FileError
from trackwatch.recordings.contract import SAMPLE_ROWS, Request, Table
from trackwatch.recordings.dates import DAY_S, DateReader, local_to_unix, read_stamp
from trackwatch.recordings.names import channel_key, names_identifier, names_place, names_time
from trackwatch.recordings.numerals import to_numbers
from trackwatch.recordings.periods import month_in_path

_LABVIEW_EPOCH_S = -2_082_844_800
_UNITS_S = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
_TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_UNIT = re.compile(r"(?:^|[ _(\[/])(?:(m|u|μ|n|milli|micro|nano)s(?:ec(?:ond)?s?)?|(min))[)\]]?$")
_PREFIXES = {"milli": "m", "micro": "u", "μ": "u", "nano": "n"}
_LONGEST_STEP_S = 600
_YEAR_S = 365 * DAY_S
_LAST_DATE_S = 200 * _YEAR_S
_UNIX_S = (7.9e8, 2.9e9)  # 1995 to 2061.
_LABVIEW_S = (2.9e9, 4.4e9)  # Counted from 1904, these are 1995 to 2043.
# Days as spreadsheets and MATLAB count them: their range from 1995 to 2061, and 1 January 1970.
_SERIAL_DAYS = ((34_700, 59_000, 25_569), (728_660, 753_000, 719_529))


class Clock:
    """Gives the times of one file's rows, a piece at a time."""

    def __init__(self, first: Table, request: Request) -> None:
        self._request = request
        settings = request.settings
        self._dates = DateReader(request.path, settings.day_first, month_in_path(request.path))
        self._last_s: float | None = None
        self._scale, self._origin_s, self._local = 1.0, first.start_s, False
        self._written = False
        self.columns: tuple[int, ...] = ()
        """The columns that the time takes up: none, one, or a date and a time of day."""
        self.dated = first.start_s is not None
        if first.rate_hz is None:
            self._choose(first)

    def times(self, table: Table) -> Floats | None:
        """Seconds for each row, NaN where its time is unreadable."""
        settings = self._request.settings
        if not self.columns:
            rate_hz = table.rate_hz or settings.sample_rate_hz
            if rate_hz is None:
                return None
            rows = np.arange(table.first_row, table.first_row + len(table.columns[0]), dtype=float)
            return rows / rate_hz + (table.start_s or 0.0)
        seconds, offset_s = self._read(table.columns[self.columns[0]], table)
        if len(self.columns) == 2:
            dates = table.columns[self.columns[1]]
            seconds = seconds % DAY_S + self._read(dates, table)[0]
        elif self._local and not self.dated:
            seconds = self._past_midnight(seconds)
        if self._local and self.dated:
            stated = ~np.isnan(offset_s)
            local_s = np.where(stated, np.nan, seconds) if stated.any() else seconds
            unix_s = local_to_unix(local_s, settings.timezone, self._request.path, self._last_s)
            seconds = np.where(stated, seconds - offset_s, unix_s) if stated.any() else unix_s
        if self.dated:
            seconds = _without_wild_dates(seconds)
        if len(seconds) and np.isfinite(seconds[-1]):
            self._last_s = float(seconds[-1])
        return seconds

    def _read(self, column: Array, table: Table) -> tuple[Floats, Floats]:
        """Seconds as written, and the offset from UTC where the file states it."""
        if column.dtype.kind == "M":
            seconds = column.view(np.int64) / _TICKS_A_SECOND[np.datetime_data(column.dtype)[0]]
            seconds[np.isnat(column)] = np.nan
            return seconds, np.array(0.0 if table.utc else np.nan)
        if column.dtype.kind == "O" and self._written:
            return self._dates.read(column)
        if self._written:  # A piece whose cells are all empty, or dates such as 20260301.
            return self._dates.read(np.char.mod("%.0f", column).astype(object))
        seconds = _numbers(column, table).astype(np.float64, copy=False)
        if self._scale != 1:
            seconds = seconds * self._scale
        return seconds + self._origin_s if self._origin_s else seconds, np.array(np.nan)

    def _past_midnight(self, seconds: Floats) -> Floats:
        known = ~np.isnan(seconds)
        before = [] if self._last_s is None else [self._last_s]
        seconds[known] = np.unwrap(np.r_[before, seconds[known]], period=DAY_S)[len(before) :]
        return seconds

    def _choose(self, table: Table) -> None:
        candidates: Sequence[int] = sorted(
            range(len(table.names)), key=lambda index: not names_time(table.names[index])
        )
        named = channel_key(self._request.settings.time_column or "")
        chosen = [i for i in candidates if named in (channel_key(table.names[i]), str(i + 1))]
        chosen = chosen[:1] if named else []
        kinds = {index: _kind_of_stamps(table, index) for index in candidates}
        by_kind = {kinds[index]: index for index in reversed(chosen or candidates)}
        day = next((index for index in candidates if kinds[index] == "date"), None)
        self._written = True
        if "moment" in by_kind:
            self.columns, self.dated, self._local = (by_kind["moment"],), True, True
        elif "clock" in by_kind and day is not None:
            self.columns, self.dated, self._local = (by_kind["clock"], day), True, True
        else:
            self._choose_numbers(table, chosen or candidates, forced=bool(chosen))
            if "clock" in by_kind and not self.dated:
                self.columns, self._local, self._written = (by_kind["clock"],), True, True
                self._scale = 1.0
        if chosen and not self.columns:
            raise FileError(
                self._request.path, f"the time_column {table.names[chosen[0]]!r} holds no times."
            )

    def _choose_numbers(self, table: Table, candidates: Sequence[int], forced: bool) -> None:
        self._written = False
        settings = self._request.settings
        # In a table with a row for each record and its month, nothing else that rises is a time.
        by_month = any(channel_key(name) == "month" for name in table.names)
        stopgap = False  # A column that counts in ones is the time only if no other is.
        for index in candidates:
            name, column = table.names[index], table.columns[index][:SAMPLE_ROWS]
            named = forced or (names_time(name) and not by_month)
            if column.dtype.kind == "M" or (
                not named and (by_month or names_identifier(name) or names_place(name))
            ):
                continue
            if not named and column.dtype.kind != "O" and _falls_often(column):
                continue
            sample = _numbers(column, table).astype(float)
            sample = sample[np.isfinite(sample)]
            if 2 * len(sample) <= len(column):
                continue
            if self._adopt_epoch(sample, name, named):
                self.columns, self.dated = (index,), True
                return
            counts = not named and bool((np.diff(sample) == 1).all())
            if (self.columns and not stopgap) or (counts and (not name or settings.sample_rate_hz)):
                continue
            if forced or _runs_like_time(sample, named, first=index == 0):
                unit = _stated_unit(table.units[index] if table.units else "") or _stated_unit(name)
                self.columns, self._scale = (index,), _UNITS_S[unit or settings.time_unit or "s"]
                stopgap = counts

    def _adopt_epoch(self, sample: Floats, name: str, named: bool) -> bool:
        """Take up the unit and origin under which these numbers are dates of our times, if any."""
        middle, step = np.median(sample), np.median(np.diff(sample)) if len(sample) > 1 else 0.0
        for scale in (1.0, 1e-3, 1e-6, 1e-9):
            advances = 0 <= step * scale <= _LONGEST_STEP_S and sample[-1] > sample[0]
            if _UNIX_S[0] < middle * scale < _UNIX_S[1] and (named or advances):
                self._scale, self._origin_s = scale, None
                return True
        if named and _LABVIEW_S[0] < middle < _LABVIEW_S[1]:
            self._scale, self._origin_s = 1.0, _LABVIEW_EPOCH_S
            return True
        for low, high, epoch in _SERIAL_DAYS:
            # Read as seconds, these steps would be a rate above 20 kHz.
            if named and low < middle < high and (0 < step < 5e-5 or "date" in name.lower()):
                self._scale, self._origin_s, self._local = DAY_S, -epoch * DAY_S, True
                return True
        return False


def _without_wild_dates(unix_s: Floats) -> Floats:
    """Forget dates that are impossible, or that a few rows have from a clock not yet set."""
    first_s, last_s = np.fmin.reduce(unix_s), np.fmax.reduce(unix_s)
    if not (last_s - first_s > _YEAR_S or max(-first_s, last_s) > _LAST_DATE_S):
        return unix_s
    distance_s = np.abs(unix_s - np.nanmedian(unix_s))
    wild = np.abs(unix_s) > _LAST_DATE_S
    if np.mean(distance_s < DAY_S) > 0.9:
        wild |= distance_s > _YEAR_S
    return np.where(wild, np.nan, unix_s)


def _numbers(column: Array, table: Table) -> Array:
    return to_numbers(column, table.decimal)[0] if column.dtype.kind == "O" else column


def _stated_unit(text: str) -> str | None:
    match = _UNIT.search(channel_key(text))
    return match and (match[2] or _PREFIXES.get(match[1], match[1]) + "s")


def _kind_of_stamps(table: Table, index: int) -> str | None:
    """Whether a column holds each row's "date", its "clock" time, or both: a "moment"."""
    column = table.columns[index]
    if column.dtype.kind == "M":
        sample = column[:SAMPLE_ROWS]
        return "date" if (sample == sample.astype("datetime64[D]")).all() else "moment"
    if column.dtype.kind != "O" and channel_key(table.names[index]) != "date":
        return None
    cells = [str(cell).removesuffix(".0") for cell in column[:SAMPLE_ROWS] if cell][:5]
    stamps = [stamp for stamp in map(read_stamp, cells) if stamp]
    if 2 * len(stamps) <= len(cells):
        return None
    if all(stamp.clock_s is None for stamp in stamps):
        return "date"
    return "moment" if any(stamp.day_first or stamp.month_first for stamp in stamps) else "clock"


def _falls_often(column: Array) -> bool:
    """A quick way to pass over the many columns that are signals."""
    head = column[:64]
    return bool(np.count_nonzero(head[1:] < head[:-1]) > len(head) // 8)


def _runs_like_time(sample: Floats, named: bool, first: bool) -> bool:
    steps = np.diff(sample)
    if named:
        # A temperature called T mostly stands still, and otherwise goes both ways.
        rising = np.count_nonzero(steps > 0) > 3 * np.count_nonzero(steps < 0)
        return bool(rising or (steps < 0).all())
    if len(steps) < 3 or np.mean(steps >= 0) < 0.98 or sample[-1] <= sample[0]:
        return False
    # A slow, smooth signal may rise too, but not in a straight line.
    step = np.median(steps[steps > 0])
    even = np.mean(np.abs(steps - step) < 0.01 * step) > 0.9
    line = np.linspace(sample[0], sample[-1], len(sample))
    straight = np.abs(sample - line).max() < 1.01 * step and len(sample) > 16
    from_zero = sample[0] == 0 and np.mean(steps > 0) > 0.9
    return bool(even or (straight and (first or (steps > 0).all())) or (first and from_zero))
