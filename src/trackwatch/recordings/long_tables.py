"""Recognising tables with a row for each sensor, which would otherwise pass for one area."""

from collections.abc import Iterable

import numpy as np

from trackwatch.arrays import Array
from trackwatch.recordings.names import names_record, names_sensor
from trackwatch.recordings.recording import Recording

_FEWEST_ROWS = 64
_STEADY_ROWS = 16  # A label holds for so many rows at least.
_MOST_CHANNELS = 8  # A wider table has its sensors side by side.


def interleaves_sensors(piece: Recording) -> bool:
    """Whether rows at one time take turns between sensors, as a label or a number shows."""
    time_s = piece.time_s
    if time_s is None or len(time_s) < _FEWEST_ROWS or time_s[0] != time_s[1]:
        return False
    period = int(np.argmax(time_s != time_s[0]))
    heads = (column[: _STEADY_ROWS * period].tolist() for column in _columns(piece).values())
    return any(len(set(head)) == period > 1 and head[period:] == head[:-period] for head in heads)


def may_stack_sensors(first: Recording) -> bool:
    """Whether a file that begins with this piece is worth a pass of `stacking_label`."""
    return len(first.channels) <= _MOST_CHANNELS and any(
        _is_steady(column[:_STEADY_ROWS]) for column in _columns(first).values()
    )


def stacking_label(pieces: Iterable[Recording]) -> str | None:
    """The column that names another sensor where the time starts again, if there is one."""
    time_s, first_s = np.empty(0), None
    columns: dict[str, Array] = {}
    for piece in pieces:
        assert piece.time_s is not None
        first_s = piece.time_s[0] if first_s is None else first_s
        carried = slice(-2 * _STEADY_ROWS, None)
        time_s = np.append(time_s[carried], piece.time_s)
        columns = {
            name: np.append(columns.get(name, column[:0])[carried], column)
            for name, column in _columns(piece).items()
        }
        again = (time_s[1:] < time_s[:-1]) & (time_s[1:] < (first_s + time_s[:-1]) / 2)
        for row in (np.flatnonzero(again) + 1).tolist():
            if _STEADY_ROWS <= row <= len(time_s) - _STEADY_ROWS:
                changed = [name for name, column in columns.items() if _changes(column, row)]
                if label := _sensor_label(changed, piece):
                    return label
    return None


def _sensor_label(changed: list[str], piece: Recording) -> str | None:
    """Beside several signals, a number such as the speed may change with each record too."""
    labels = [name for name in changed if names_sensor(name)]
    if not any(map(names_record, changed)):
        one_signal = len(set(piece.channels) - set(changed)) == 1
        labels += [name for name in changed if one_signal or name in piece.texts]
    return labels[0] if labels else None


def _columns(piece: Recording) -> dict[str, Array]:
    return {**piece.texts, **dict(zip(piece.channels, piece.values, strict=True))}


def _changes(column: Array, row: int) -> bool:
    before, after = column[row - _STEADY_ROWS : row], column[row : row + _STEADY_ROWS]
    return _is_steady(before) and _is_steady(after) and bool(before[0] != after[0])


def _is_steady(cells: Array) -> bool:
    return bool((cells == cells[0]).all())
