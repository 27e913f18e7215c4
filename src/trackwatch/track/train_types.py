"""Telling types of train apart, for the whole line at once.

A train is looked at in a few witness areas, far apart. It is of a known type if it looks like it at
any of them, so damage at one place cannot pass for a new type of train.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Array, Bools, Floats, Ints
from trackwatch.signals.alignment import SCALE_RANGE
from trackwatch.signals.matching import Template

UNKNOWN = -1
WITNESSES = 3
MAX_TYPES = 32

_TRIALS = 6  # Trains tried at a time as the first of a new type.
_JURY = 60  # Trains that each is tried on.
_BRAKING_SHARE = 0.1
# Trains that fit a type, but only this loosely, form their own if enough of them agree far better.
_LOOSE = 0.015
_FAR_BETTER = 4.0
_ENOUGH_TO_SPLIT = 10


@dataclass(frozen=True)
class TrainType:
    """A kind of train, travelling one way."""

    direction: int
    example: Mapping[str, Floats]
    """The outlines of one recent train, by area."""


@dataclass(frozen=True)
class Sightings:
    """A month's trains as the witnesses saw them."""

    areas: list[str]
    shapes: Array
    """Shape (n_areas, n_trains, n_points)."""
    seen: Bools
    """Shape (n_areas, n_trains)."""
    direction: Ints

    def as_type(self, train: int, direction: int) -> TrainType:
        """The type of which one train is the example."""
        places = np.flatnonzero(self.seen[:, train])
        return TrainType(
            direction, {self.areas[at]: self.shapes[at, train].astype(np.float32) for at in places}
        )

    def distances(self, kind: TrainType, trains: Ints, *, insist: bool = False) -> Floats:
        """One minus each train's best similarity to the type, or infinity if it fits nowhere."""
        distances = np.full(len(trains), np.inf)
        possible = self.direction[trains] * kind.direction >= 0
        for place, area in enumerate(self.areas):
            # A close fit at one witness settles the matter.
            asked = np.flatnonzero(possible & self.seen[place, trains] & (distances > _LOOSE))
            if area in kind.example and len(asked):
                template = Template(kind.example[area], SCALE_RANGE, bends=True)
                shapes = self.shapes[place, trains[asked]].astype(np.float32)
                match = template.match(shapes, insist=insist)
                here = np.where(match.misfit, np.inf, 1 - match.similarity)
                distances[asked] = np.minimum(distances[asked], here)
        return distances


def choose_witnesses(seen: Bools, earlier: list[int]) -> list[int]:
    """Pick areas until each train has its witnesses. `seen` has shape (n_areas, n_trains)."""
    lacking = np.minimum(seen.sum(axis=0), WITNESSES)
    chosen = [area for area in earlier if seen[area].any()]
    lacking = lacking - seen[chosen].sum(axis=0)
    places = np.arange(len(seen))
    while (gains := seen[:, lacking > 0].sum(axis=1) * ~np.isin(places, chosen)).any():
        # A stray event in one area is not worth a witness of its own.
        if len(chosen) >= WITNESSES and gains.max() < max(2, 0.02 * seen.shape[1]):
            break
        apart = np.abs(places[:, None] - np.array(chosen or [-1])).min(axis=1)
        chosen.append(int(np.argmax(np.where(gains >= 0.9 * gains.max(), apart, 0))))
        lacking = lacking - seen[chosen[-1]]
    return chosen


def sort_trains(
    sightings: Sightings, known: list[TrainType], first: int | None = None
) -> tuple[Ints, list[TrainType]]:
    """Give each train its type's number, and return the types with fresh examples.

    `first` is a train to found the first type with.
    """
    trains = np.flatnonzero(sightings.seen.any(axis=0))
    types = list(known)
    if first is not None:
        types.append(sightings.as_type(first, int(sightings.direction[first])))
    labels, distance = np.full(len(trains), UNKNOWN), np.full(len(trains), np.inf)

    def offer(number: int, rows: Ints, *, insist: bool = False) -> None:
        distances = sightings.distances(types[number], trains[rows], insist=insist)
        better = distances < distance[rows]
        labels[rows[better]], distance[rows[better]] = number, distances[better]

    def insist() -> None:
        for number in range(len(types)):
            offer(number, np.flatnonzero(labels == UNKNOWN), insist=True)

    for number in range(len(types)):
        offer(number, np.flatnonzero(distance > _LOOSE / _FAR_BETTER))
    while len(types) < MAX_TYPES:
        # A few strangers may only be braking. Many are a new type, which is quicker to find.
        if np.count_nonzero(labels == UNKNOWN) <= max(_JURY / 2, _BRAKING_SHARE * len(trains)):
            insist()
        new = _found(sightings, trains[labels == UNKNOWN], np.inf, 2 if types else 1)
        if new is None and len(sightings.areas) >= WITNESSES:
            loose = (labels != UNKNOWN) & (distance > _LOOSE)
            new = _found(sightings, trains[loose], distance[loose] / _FAR_BETTER, _ENOUGH_TO_SPLIT)
        if new is None:
            break
        types.append(new)
        offer(len(types) - 1, np.flatnonzero(distance > _LOOSE / _FAR_BETTER))
    insist()

    for number in np.unique(labels[labels != UNKNOWN]).tolist():
        members = np.flatnonzero(labels == number)
        views = sightings.seen[:, trains[members]].sum(axis=0)
        members = members[views == views.max()]
        typical = members[np.argsort(distance[members], kind="stable")[len(members) // 4]]
        fresh = sightings.as_type(trains[typical], types[number].direction)
        types[number] = TrainType(fresh.direction, {**types[number].example, **fresh.example})
    numbers = np.full(sightings.seen.shape[1], UNKNOWN)
    numbers[trains] = labels
    return numbers, types


def _found(
    sightings: Sightings, trains: Ints, limits: Floats | float, least: int
) -> TrainType | None:
    """The type that most of `trains` would join within their limits, if `least` of them would."""
    if len(trains) < least:
        return None
    jury = spread_evenly(len(trains), _JURY)
    bars = np.broadcast_to(limits, len(trains))[jury]
    best, most = None, least - 1.0
    for train in trains[jury[spread_evenly(len(jury), _TRIALS)]].tolist():
        kind = sightings.as_type(train, int(sightings.direction[train]))
        distances = sightings.distances(kind, trains[jury])
        if (support := float((1 - distances[distances < bars]).sum())) > most:
            best, most = kind, support
    return best


def spread_evenly(total: int, count: int) -> Ints:
    """At most `count` of the numbers below `total`, from the first to the last."""
    return np.linspace(0, total - 1, min(total, count)).round().astype(int)


def type_name(number: int) -> str:
    """What the results call a type."""
    return "unknown" if number == UNKNOWN else f"type {number + 1}"
