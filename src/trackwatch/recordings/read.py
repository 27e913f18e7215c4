"""Reading a file of any format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from trackwatch.errors import FileError
from trackwatch.recordings.columns import Columns
from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.limits import MAX_VALUES_AT_ONCE, check_size
from trackwatch.recordings.names import channel_key
from trackwatch.recordings.recording import Recording, Survey
from trackwatch.recordings.sampling import find_cadence, rounded_rate_hz
from trackwatch.recordings.settings import ReadSettings

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
NEARLY_EMPTY = 0.01
"""A column with values in a smaller share of the rows is not a channel."""

_LARGE_FILE_BYTES = 100_000_000
# Any other suffix is taken for text, since loggers make up their own.
_FORMATS = {
    "parquet": ".parquet .pq .parq",
    "excel": " ".join(WORKBOOKS),
    "json_records": ".json .jsonl .ndjson",
    "matlab": ".mat",
    "hdf5": ".h5 .hdf5 .hdf .he5",
    "tdms": ".tdms",
    "fibre": ".sgy .segy .das .raw",
}
_NOT_RECORDINGS = (
    ".md .rst .pdf .doc .docx .pptx .html .xml .yaml .yml .toml .ini .cfg .py .m .r .sh .ipynb "
    ".png .jpg .jpeg .svg .zip .7z .tar .db .tdms_index .tmp .bak .part .crdownload"
)


def read_pieces(
    path: Path,
    settings: ReadSettings,
    channels: Iterable[str] | None = None,
    last_rows: int | None = None,
) -> Iterator[Recording]:
    """Read a file in pieces of bounded size. Of `channels`, those that the file has are read.

    With `last_rows`, earlier rows are passed over where the format allows it.
    """
    return _recordings(Request(path, settings, _keys(channels), last_rows=last_rows))


def channel_groups(
    path: Path, settings: ReadSettings, channels: Sequence[str] | None = None
) -> Sequence[Sequence[str] | None]:
    """Selections to pass to `read_pieces` in turn, so that a wide file fits in memory too."""
    with _reporting_damage(path):
        large = path.stat().st_size > _LARGE_FILE_BYTES
        split = getattr(_format(path), "channel_groups", None) if large else None
        return (split and split(Request(path, settings, _keys(channels)))) or [channels]


def read_recording(
    path: Path, settings: ReadSettings, channels: Iterable[str] | None = None
) -> Recording:
    """Read a whole file. Of `channels`, those that the file has are read."""
    pieces, size = [], 0
    for piece in _recordings(Request(path, settings, _keys(channels), MAX_VALUES_AT_ONCE // 4)):
        size += piece.values.size
        check_size(path, size, MAX_VALUES_AT_ONCE, "values to hold at once")
        pieces.append(piece)
    first = pieces[0]
    if len(pieces) == 1:
        return first
    times = [piece.time_s for piece in pieces if piece.time_s is not None]
    return replace(
        first,
        values=np.concatenate([piece.values for piece in pieces], axis=1),
        time_s=np.concatenate(times) if times else None,
        texts={name: np.concatenate([p.texts[name] for p in pieces]) for name in first.texts},
        notes=tuple(dict.fromkeys(note for piece in pieces for note in piece.notes)),
    )


def survey(path: Path, settings: ReadSettings) -> Survey:
    """Say what a file holds, from its first and last rows where those are enough."""
    request = Request(path, settings, ends_only=True)
    found = _survey(request) or _survey(replace(request, ends_only=False))
    assert found
    return found


def rows_since(found: Survey, time_s: float) -> int | None:
    """A `last_rows` that reaches back to a Unix time. None if the file does not tell."""
    if not (found.dated and found.end_s and found.rate_hz):
        return None
    return round(max(0, found.end_s - time_s) * found.rate_hz * 1.01) + 2


def _survey(request: Request) -> Survey | None:
    """None if rows were passed over that could change the answer."""
    times: list[float] = []
    notes: list[str] = []
    filled, n_rows, rate_hz = np.zeros(1, int), 0, None
    labels: set[tuple[str, ...]] = set()
    partial, ordered = False, True
    for table, piece in _pieces(request):
        partial |= table.skips_rows
        filled = filled + np.count_nonzero(~np.isnan(piece.values), axis=1)
        n_rows += piece.values.shape[1]
        notes += piece.notes
        if piece.time_s is not None:
            ordered &= bool((np.diff(piece.time_s, prepend=times[-1:] or -np.inf) >= 0).all())
            labels |= {tuple(text[end] for text in piece.texts.values()) for end in (0, -1)}
            times += [float(piece.time_s.min()), float(piece.time_s.max())]
            if rate_hz is None and (cadence := find_cadence(piece.time_s)):
                rate_hz = rounded_rate_hz(cadence.step_s)
    # Texts that differ may tell the records of a long table apart, each with its own times.
    if partial and not (ordered and len(labels) == 1 and (filled >= NEARLY_EMPTY * n_rows).all()):
        return None
    # Each column of an instrument's matrix is a sensor, even a dead one.
    sensors = table.matrix is not None and len(table.matrix) > 1
    enough = ((filled >= NEARLY_EMPTY * n_rows) | sensors).tolist()
    channels = tuple(name for name, kept in zip(piece.channels, enough, strict=False) if kept)
    notes += [
        f"column {name} is nearly empty, so it is left out"
        for name, kept in zip(piece.channels, enough, strict=False)
        if not kept
    ]
    if not channels:
        raise FileError(request.path, "has no column of numbers, so it is not a recording.")
    start_s, end_s = min(times, default=None), max(times, default=None)
    return Survey(channels, start_s, end_s, piece.dated, rate_hz, tuple(dict.fromkeys(notes)))


def _keys(channels: Iterable[str] | None) -> frozenset[str] | None:
    return None if channels is None else frozenset(map(channel_key, channels))


def _recordings(request: Request) -> Iterator[Recording]:
    return (piece for _, piece in _pieces(request))


def _pieces(request: Request) -> Iterator[tuple[Table, Recording]]:
    """Yield at least one piece, each with at least one row, or raise a `FileError`."""
    path, columns, any_rows = request.path, None, False
    with _reporting_damage(path):
        if not path.stat().st_size:
            raise FileError(path, "the file is empty.")
        for table in _format(path).read(request):
            if len(table.columns) and len(table.columns[0]):
                columns = columns or Columns(table, request)
                piece = columns.recording(table)
                if piece.values.shape[1]:
                    any_rows = True
                    yield table, piece
    if not any_rows:
        raise FileError(path, "has no rows of data.")


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileError, MemoryError, ImportError):
        raise
    except Exception as error:  # On damaged bytes, the libraries raise errors of every type.
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        cause = " ".join(cause.split())[:200]
        raise FileError(
            path, f"cannot be read ({cause}). If it is damaged or cut off, copy it again."
        ) from error


def _format(path: Path) -> ModuleType:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _NOT_RECORDINGS.split() or path.name.startswith(("~$", ".")):
        raise FileError(path, "is not a recording, to judge by its name.")
    name = next((name for name, known in _FORMATS.items() if suffix in known.split()), "text")
    return import_module(f"trackwatch.recordings.formats.{name}")
