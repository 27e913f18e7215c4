"""The stage that groups a month's passages into trains, and gives each train its type."""

from pathlib import Path

import numpy as np

from trackwatch.arrays import Array, Bools, Floats, Ints
from trackwatch.errors import TrackwatchError
from trackwatch.signals.outline import OUTLINE_POINTS
from trackwatch.storage import load_state, save_state
from trackwatch.track.columns import Columns, area_slices, texts, write_columns
from trackwatch.track.layout import lay_out, natural_order
from trackwatch.track.linking import link_passages
from trackwatch.track.outcomes import Outcome
from trackwatch.track.settings import TrackSettings
from trackwatch.track.tables import OUTLINES, read_month
from trackwatch.track.train_types import Sightings, TrainType, choose_witnesses, sort_trains

_STATE = ("trackwatch train types", 1)
_TIMES = ["recording", "dated", "start_s", "clock_s", "duration_s", "outcome"]
_UNDATED_APART_S = 1e6  # Recordings without dates are laid this far apart, so none are linked.
_TICK_S = 1e-3  # And their trains get times this far apart, to keep their order.


def identify_trains(
    outlines: list[Path],
    areas: list[str],
    previous: Path | None,
    settings: TrackSettings,
    links: Path,
    trains: Path,
    state: Path,
) -> None:
    """Write a row per train to `trains`, and a row per passage, with its train, to `links`."""
    names = lay_out(areas, settings).names
    passages = read_month(outlines, names, OUTLINES, _TIMES)
    rows = area_slices(passages["area"], len(names))
    middle_s = _timeline(passages) + passages["duration_s"] / 2
    linked = link_passages(middle_s, passages["duration_s"], rows)
    train, n_trains = linked.train, len(linked.direction)

    by_time = np.lexsort((middle_s, train))
    firsts = by_time[np.searchsorted(train[by_time], np.arange(n_trains))]
    table = {name: passages[name][firsts] for name in ("recording", "dated", "start_s", "clock_s")}
    table["clock_s"] = table["clock_s"] + _TICK_S * np.arange(n_trains) * ~table["dated"]
    table["end_s"] = np.full(n_trains, -np.inf)
    np.maximum.at(table["end_s"], train, passages["start_s"] + passages["duration_s"])

    whole = passages["outcome"] == Outcome.UNSCORED
    seen = np.zeros((len(names), n_trains), dtype=bool)
    seen[passages["area"][whole], train[whole]] = True
    known, earlier = _load(previous)
    chosen = choose_witnesses(seen, [names.index(area) for area in earlier if area in names])
    witnesses = [names[place] for place in chosen]
    shapes = _witnessed(outlines, witnesses, [train[rows[place]] for place in chosen], n_trains)
    sightings = Sightings(witnesses, shapes, seen[chosen], linked.direction)

    first = None
    if settings.standard and not known and seen.any():
        named = whole & (passages["recording"] == settings.standard)
        first = _named_train(settings.standard, train[named], sightings.seen)
    table["type"], types = sort_trains(sightings, known, first)

    write_columns(table, trains)
    write_columns(
        {
            "area": texts(names)[passages["area"]],
            "train": train,
            "type": table["type"].astype(np.int8)[train],
            "clock_s": table["clock_s"][train],
        },
        links,
    )
    _save(state, types, witnesses or earlier)


def _timeline(passages: Columns) -> Floats:
    """Start times on one axis: Unix time, and below zero for recordings that have no date."""
    times_s: Floats = passages["start_s"].copy()
    if (undated := ~passages["dated"]).any():
        recordings = passages["recording"][undated].tolist()
        names = sorted(set(recordings))
        rank = {names[at]: place - len(names) for place, at in enumerate(natural_order(names))}
        times_s[undated] += np.array([rank[name] for name in recordings]) * _UNDATED_APART_S
    return times_s


def _witnessed(outlines: list[Path], areas: list[str], trains: list[Ints], n_trains: int) -> Array:
    table = read_month(outlines, areas, OUTLINES, ["shape"])
    shapes = np.zeros((len(areas), n_trains, OUTLINE_POINTS), dtype=np.int16)
    for place, rows in enumerate(area_slices(table["area"], len(areas))):
        shapes[place, trains[place]] = table["shape"][rows]
    return shapes


def _named_train(standard: str, trains: Ints, seen: Bools) -> int:
    if not len(trains := trains[seen[:, trains].any(axis=0)]):
        raise TrackwatchError(
            f"track.standard: {standard!r} holds no whole passage of the first month. Name a "
            "recording of that month by its path below track.recordings, or remove the setting."
        )
    return int(trains.min())


def _save(path: Path, types: list[TrainType], witnesses: list[str]) -> None:
    examples = [(n, *pair) for n, kind in enumerate(types) for pair in kind.example.items()]
    arrays = {
        "witnesses": np.array(witnesses, dtype=str),
        "directions": np.array([kind.direction for kind in types], dtype=int),
        "example_types": np.array([number for number, _, _ in examples], dtype=int),
        "example_areas": np.array([area for _, area, _ in examples], dtype=str),
        "example_shapes": np.array([shape for _, _, shape in examples]),
    }
    save_state(path, *_STATE, arrays)


def _load(path: Path | None) -> tuple[list[TrainType], list[str]]:
    if path is None:
        return [], []
    stored = load_state(path, *_STATE)
    types = []
    for number, direction in enumerate(stored["directions"].tolist()):
        rows = stored["example_types"] == number
        areas, shapes = stored["example_areas"][rows].tolist(), stored["example_shapes"][rows]
        types.append(TrainType(direction, dict(zip(areas, shapes, strict=True))))
    return types, stored["witnesses"].tolist()
