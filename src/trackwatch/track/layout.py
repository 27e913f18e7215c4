"""Where the areas lie along the line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trackwatch.arrays import Ints
from trackwatch.errors import FileError
from trackwatch.recordings.names import channel_key
from trackwatch.track.settings import TrackSettings

_NEIGHBOURHOOD = 32  # Areas this close together share their weather and their trains' speed.
_ADJACENT_M = 15.0  # With chainage, areas further apart than this are separate places.


@dataclass(frozen=True)
class Layout:
    """The areas in the order of the line."""

    names: list[str]
    chainage_m: list[float | None]

    def neighbourhoods(self) -> list[slice]:
        """Stretches of the line within which areas are compared with each other."""
        count = max(1, round(len(self.names) / _NEIGHBOURHOOD))
        bounds = np.linspace(0, len(self.names), count + 1).round().astype(int).tolist()
        return [slice(start, stop) for start, stop in pairwise(bounds)]

    def adjacent(self, first: int, second: int) -> bool:
        """Whether one defect can lie under both areas."""
        here, there = self.chainage_m[first], self.chainage_m[second]
        return second - first == 1 and (
            here is None or there is None or there - here <= _ADJACENT_M
        )


def lay_out(areas: Sequence[str], settings: TrackSettings) -> Layout:
    """Order areas by chainage, else by the numbers that tell their names apart, else as given."""
    chainage = _read_chainage(areas, settings)
    names = list(areas)
    if len({re.sub(r"\d+", "0", name) for name in names}) == 1:
        names = [names[place] for place in natural_order(names)]
    names.sort(key=lambda name: chainage.get(channel_key(name), np.inf))
    return Layout(names, [chainage.get(channel_key(name)) for name in names])


def natural_order(names: Sequence[str]) -> Ints:
    """The order in which `run 9` comes before `run 10`."""
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(24), name) for name in names]
    return np.argsort(np.array(padded, dtype=str), kind="stable")


def _read_chainage(areas: Sequence[str], settings: TrackSettings) -> dict[str, float]:
    if (path := settings.chainage) is None:
        return {}
    from trackwatch.recordings.tables import parse_numbers, read_table  # It loads pandas.

    table = read_table(path, required=("area", "chainage_m"))
    chainage: dict[str, float] = {}
    metres = parse_numbers(table, "chainage_m", path).tolist()
    for line, area, place_m in zip(table.index, table["area"], metres, strict=True):
        if not np.isnan(place_m) and chainage.setdefault(channel_key(area), place_m) != place_m:
            raise FileError(path, f"line {line} gives {area!r} a second chainage. Keep one.")
    if areas and not any(channel_key(area) in chainage for area in areas):
        raise FileError(
            path,
            f"names none of the recorded areas. Spell them as the recordings do: {areas[0]!r}.",
        )
    return chainage
