"""A line of its own for the tests: Gaussian bogie bumps, unlike the package's simulator."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from trackwatch.recordings.listing import Listing
from trackwatch.track.month import monitor_month
from trackwatch.track.settings import TrackSettings

RATE_HZ = 250
TIME_S = np.arange(0, 10, 1 / RATE_HZ)


@dataclass
class Passing:
    """One train at one area. A test's `change` function edits it before it is drawn."""

    month: int
    train: int
    area: str
    cars: int = 3
    reverse: bool = False
    braking: float = 0.0
    width_s: float = 0.1
    gain: float = 1.0
    ringing: float = 0.0
    noise: float = 0.01
    limit: float = np.inf
    recorded: bool = True

    @property
    def at(self):
        return self.month, self.train


@dataclass
class Site:
    folder: object
    areas: str = "ABCDE"
    trains: int = 50
    idle_months: tuple = ()
    settings: dict = field(default_factory=dict)

    def start(self, month, train):
        return pd.Timestamp(datetime(2026, month, 1, 1, tzinfo=UTC)) + train * pd.Timedelta("12h")

    def draw(self, passing, place, pace, load, rng):
        delay_s = 0.2 * (len(self.areas) - 1 - place if passing.reverse else place)
        pitch = np.arange(passing.cars)[:, None] + [0, 0.65]
        pitch = pitch.ravel() * (1 + passing.braking * pitch.ravel() / passing.cars)
        since_s = TIME_S[:, None] - (1.5 + delay_s + pitch / pace)
        bumps = np.exp(-0.5 * (since_s * pace / passing.width_s) ** 2)
        signal = bumps @ load[: len(pitch)]
        signal *= 1 + 0.02 * rng.normal(size=len(TIME_S))
        signal += passing.ringing * (bumps * np.sin(2 * np.pi * 50 * since_s)).sum(axis=1)
        signal = passing.gain * signal + rng.normal(0, passing.noise, len(TIME_S))
        return signal.clip(max=passing.limit)

    def record(self, month, change):
        for train in range(0 if month in self.idle_months else self.trains):
            rng = np.random.default_rng([month, train])
            pace, load = rng.uniform(0.85, 1.2), rng.uniform(0.8, 1.2) * rng.normal(1, 0.02, 12)
            start_ms = self.start(month, train).value // 10**6
            columns = {"time": pa.array(start_ms + np.arange(2500) * 4, pa.timestamp("ms", "UTC"))}
            for place, area in enumerate(self.areas):
                change(passing := Passing(month, train, area))
                if passing.recorded:
                    columns[area] = self.draw(passing, place, pace, load, rng)
            name = f"{month}-{train:03}.parquet"
            pq.write_table(pa.table(columns), self.folder / name, use_dictionary=False)
            yield name

    def run(self, months, change=lambda passing: None):
        """Each month's evidence, from the first."""
        settings = TrackSettings(recordings=self.folder, **self.settings)
        found, previous = [], None
        for month in range(1, months + 1):
            listing = Listing(month=f"2026-{month:02}", files=tuple(self.record(month, change)))
            folder = self.folder / listing.month
            found.append(monitor_month(listing, self.areas, settings, folder, previous))
            previous = folder
        return found

    def table(self, month, name):
        path = self.folder / f"2026-{month:02}" / name
        return pd.read_csv(path) if name.endswith("csv") else pd.read_parquet(path)

    def trains_off(self, since, month, train):
        """How many trains lie between a reported time and a train."""
        return round((pd.Timestamp(since) - self.start(month, train)) / pd.Timedelta("12h"))

    def write(self, setting, text):
        self.settings[setting] = self.folder / f"{setting}.csv"
        self.settings[setting].write_text(text)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)
