"""A short metro line over months: its traffic, its weather and its faults, as recordings."""

import string
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trackwatch.arrays import Floats
from trackwatch.simulation import track
from trackwatch.simulation.track import AREA_LENGTH_M, RATE_HZ, Area, Damage, Train

SensorFaultKind = Literal["dead", "stuck", "clipping", "noisy"]
SENSOR_FAULT_KINDS: tuple[SensorFaultKind, ...] = get_args(SensorFaultKind)

DAY_S = 86_400.0
_COUNTS_PER_MICROSTRAIN = 100  # Recordings hold an interrogator's 16-bit counts.
_YEAR = 2025


def day_s(month: int, day: float = 1) -> float:
    """Unix time of a day of the simulation. Month 1 is January of its first year."""
    years, index = divmod(month - 1, 12)
    return datetime(_YEAR + years, index + 1, 1, tzinfo=UTC).timestamp() + (day - 1) * DAY_S


@dataclass(frozen=True)
class Crack:
    """Damage at the joint between area number `area` and the next, which both feel."""

    area: int
    damage: Damage
    since_s: float
    growth_s: float = 0.0
    """The time that it takes to reach its full severity."""

    def felt_in(self, area: int, time_s: float, direction: int) -> Damage | None:
        """The damage as a train meets it in one area."""
        if time_s < self.since_s or area - self.area not in (0, 1):
            return None
        grown = min(1.0, (time_s - self.since_s) / self.growth_s) if self.growth_s else 1.0
        position_m = direction * (self.damage.position_m - (area - self.area) * AREA_LENGTH_M)
        return replace(self.damage, severity=self.damage.severity * grown, position_m=position_m)


@dataclass(frozen=True)
class SensorFault:
    """A channel that stops working properly."""

    area: int
    kind: SensorFaultKind
    since_s: float


@dataclass(frozen=True)
class Line:
    """What to simulate."""

    n_areas: int = 10
    n_months: int = 12
    trains_per_month: int = 80
    cracks: tuple[Crack, ...] = ()
    sensor_faults: tuple[SensorFault, ...] = ()
    wheel_flat_share: float = 0.02
    braking_share: float = 0.03
    short_trains_since_s: float = np.inf
    """From this time a third of the trains have four cars, not six."""
    reverse_share: float = 0.0
    record_s: float = 0.0
    """The least length of a recording. Each is long enough for its train to clear the line."""

    @property
    def names(self) -> list[str]:
        """The areas' names: letters on a short line, and numbers on a long one."""
        if self.n_areas <= len(string.ascii_uppercase):
            return list(string.ascii_uppercase[: self.n_areas])
        return [f"area {number}" for number in range(1, self.n_areas + 1)]


@dataclass(frozen=True)
class Run:
    """One train's recording, and the truth behind it."""

    start_s: float
    train: Train
    strain: Floats = field(repr=False)
    """Shape (n_areas, n_samples), in microstrain."""


DEMO_LINE = Line(
    cracks=(
        Crack(0, Damage("ringing", 0.3), since_s=day_s(9, 15)),
        Crack(5, Damage("softening", 0.15), since_s=day_s(5), growth_s=210 * DAY_S),
    ),
    sensor_faults=(SensorFault(8, "dead", day_s(11, 10)),),
    short_trains_since_s=day_s(6, 10),
)


def simulate_line(line: Line, seed: int) -> Iterator[Run]:
    """Run the trains, in order of time."""
    rng = np.random.default_rng(seed)
    areas = [track.draw_area(rng) for _ in range(line.n_areas)]
    exposures = rng.uniform(0.6, 1.4, line.n_areas)  # No two areas feel the weather alike.
    for month in range(1, line.n_months + 1):
        slots = np.arange(line.trains_per_month) + rng.uniform(0.1, 0.6, line.trains_per_month)
        headway_s = (day_s(month + 1) - day_s(month)) / line.trains_per_month
        for start_s in np.round(day_s(month) + slots * headway_s).tolist():
            season = -np.cos(2 * np.pi * (start_s - day_s(1, 20)) / (365.25 * DAY_S))
            warmth = season + rng.normal(0, 0.2)
            today = [_in_weather(*pair) for pair in zip(areas, warmth * exposures, strict=True)]
            train = _draw_train(line, start_s, 1 - 0.05 * season, rng)
            yield Run(start_s, train, _record(line, train, today, start_s, rng))


def _in_weather(area: Area, warmth: float) -> Area:
    """A warm bed is softer. `warmth` runs from about -1 in winter to 1 in summer."""
    return replace(
        area,
        decay_per_m=area.decay_per_m * (1 - 0.03 * warmth),
        resonance_hz=area.resonance_hz * (1 - 0.04 * warmth),
        gain=area.gain * (1 + 0.04 * warmth),
    )


def _draw_train(line: Line, time_s: float, crowding: float, rng: np.random.Generator) -> Train:
    short = time_s >= line.short_trains_since_s and rng.uniform() < 1 / 3
    train = track.draw_train(rng, track.FOUR_CARS if short else track.SIX_CARS)
    train = replace(train, loads=train.loads * crowding)
    if rng.uniform() < line.braking_share:
        train = replace(train, acceleration_m_s2=rng.choice([-1, 1]) * rng.uniform(0.2, 0.7))
    if rng.uniform() < line.wheel_flat_share:
        train = replace(train, flat_axle=int(rng.integers(len(train.loads))))
    return train


def _record(
    line: Line, train: Train, areas: list[Area], start_s: float, rng: np.random.Generator
) -> Floats:
    direction = -1 if rng.uniform() < line.reverse_share else 1
    lead_m = rng.uniform(30, 45)
    distance_m = lead_m + line.n_areas * AREA_LENGTH_M + train.stock.axles_m[-1] + 30
    travelled_m = train.travelled_m(np.arange(0, 2 * distance_m / train.speed_m_s, 1 / RATE_HZ))
    n_samples = max(int(np.searchsorted(travelled_m, distance_m)), round(line.record_s * RATE_HZ))
    front_m = train.travelled_m(np.arange(n_samples) / RATE_HZ) - lead_m

    strain = np.empty((line.n_areas, n_samples))
    for place, index in enumerate(range(line.n_areas)[::direction]):
        damages = (crack.felt_in(index, start_s, direction) for crack in line.cracks)
        here_m = front_m - place * AREA_LENGTH_M
        damage = next(filter(None, damages), None)
        strain[index] = track.strain(train, areas[index], here_m, rng, damage)
        strain[index] += track.sensor_noise(areas[index], n_samples, rng)
    for fault in line.sensor_faults:
        if start_s >= fault.since_s:
            _break_sensor(strain[fault.area], fault.kind, areas[fault.area], rng)
    return strain


def _break_sensor(
    signal: Floats, kind: SensorFaultKind, area: Area, rng: np.random.Generator
) -> None:
    if kind == "dead":
        signal[:] = track.sensor_noise(area, len(signal), rng)
    elif kind == "stuck":
        frozen_at = rng.integers(len(signal) // 2)
        signal[frozen_at:] = signal[frozen_at]
    elif kind == "clipping":
        signal.clip(-18, 18, out=signal)
    else:
        signal += 4 * track.sensor_noise(area, len(signal), rng)


def write_run(folder: Path, names: list[str], run: Run) -> Path:
    """Write one train's recording as Parquet, in its month's folder."""
    start = datetime.fromtimestamp(run.start_s, UTC)
    path = folder / f"{start:%Y-%m}" / f"{start:%Y%m%d-%H%M%S}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    counts = np.rint(run.strain * _COUNTS_PER_MICROSTRAIN).clip(-32768, 32767).astype(np.int16)
    time_ms = np.rint((run.start_s + np.arange(counts.shape[1]) / RATE_HZ) * 1000).astype(np.int64)
    columns = {"time": pa.array(time_ms, pa.timestamp("ms", "UTC"))}
    columns |= dict(zip(names, counts, strict=True))
    pq.write_table(pa.table(columns), path, use_dictionary=False)
    return path


def write_demo_line(folder: Path, seed: int, line: Line = DEMO_LINE) -> None:
    """Write a simulated line's recordings, a file per train."""
    for run in simulate_line(line, seed):
        write_run(folder, line.names, run)
