"""What a format module is asked for, and what it gives back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from trackwatch.arrays import Array
from trackwatch.recordings.limits import MAX_CHANNELS, PIECE_VALUES, check_size
from trackwatch.recordings.names import channel_key
from trackwatch.recordings.settings import ReadSettings

SAMPLE_ROWS = 512
"""So many rows show what a column holds."""


@dataclass(frozen=True)
class Table:
    """Consecutive rows of a file, before anything is made of its columns."""

    names: Sequence[str]
    """Empty strings where the file has no name for a column."""
    columns: Sequence[Array]
    """Each holds numbers, `datetime64` or `str` objects."""
    first_row: int = 0
    matrix: Array | None = None
    """The last columns again, as the rows of one array, which then need not be copied."""
    units: Sequence[str] = ()
    decimal: str = "."
    """The decimal mark of numbers that are still text."""
    utc: bool = False
    """Whether `datetime64` columns are in UTC, as opposed to the site's time."""
    rate_hz: float | None = None
    """Set if the file states its rate in place of a time column."""
    start_s: float | None = None
    """The Unix time that the file's own time counts from, if it states one."""
    skips_rows: bool = False
    """Whether rows before this table were passed over, as `Request.ends_only` allows."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    """Which file to read, and how much of it."""

    path: Path
    settings: ReadSettings
    keys: frozenset[str] | None = None
    """The `channel_key`s of the channels wanted. A format is free to give the others too."""
    piece_values: int = PIECE_VALUES
    ends_only: bool = False
    """Whether the first and last rows will do. A format is free to give all."""
    last_rows: int | None = None
    """If set, so many rows at the end will do. A format is free to give all."""

    def wants(self, name: str) -> bool:
        """Whether this channel was asked for."""
        return self.keys is None or channel_key(name) in self.keys

    def piece_rows(self, n_columns: int) -> int:
        """How many rows make a piece."""
        check_size(self.path, n_columns, MAX_CHANNELS, "channels")
        return max(SAMPLE_ROWS, self.piece_values // max(1, n_columns))

    def rows_unwanted(self, n_rows: int) -> int:
        """How many rows at the start may be passed over."""
        return max(0, n_rows - (self.last_rows or n_rows))

    def row_ranges(self, n_rows: int, n_columns: int) -> Iterator[tuple[slice, bool]]:
        """The rows of each piece, and its `skips_rows`, for formats that can read any rows."""
        step = self.piece_rows(n_columns)
        if self.ends_only and n_rows > 4 * SAMPLE_ROWS:
            yield slice(0, SAMPLE_ROWS), False
            yield slice(n_rows - SAMPLE_ROWS, n_rows), True
        else:
            for start in range(self.rows_unwanted(n_rows), n_rows, step):
                yield slice(start, min(start + step, n_rows)), False
