"""Large amounts of simulated recordings, made quickly, for the throughput benchmark."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trackwatch.simulation.line import Line, day_s, simulate_line

RECORD_SAMPLES = 20_000
DISTINCT_AREAS = 24
DISTINCT_TRAINS = 240


class Traffic:
    """A pool of simulated trains of two types. Each use of one gets its own noise and load."""

    def __init__(self, seed):
        line = Line(DISTINCT_AREAS, 1, DISTINCT_TRAINS, short_trains_since_s=0)
        runs = simulate_line(replace(line, record_s=RECORD_SAMPLES / 1000), seed)
        self.pool = [run.strain[:, :RECORD_SAMPLES].astype(np.float32) for run in runs]
        self.rng = np.random.default_rng(seed)
        self.noise = self.rng.normal(0, 0.4, 2**23).astype(np.float32)

    def write_month(self, folder, month, n_areas, n_trains):
        """A Parquet file of float32 columns per train, with pyarrow's default settings."""
        folder.mkdir(parents=True, exist_ok=True)
        starts_s = np.linspace(day_s(month) + 60, day_s(month + 1) - 600, n_trains)
        for number, start_s in enumerate(starts_s):
            strain = self.pool[self.rng.integers(len(self.pool))] * self.rng.uniform(0.9, 1.1)
            time_ms = round(start_s * 1000) + np.arange(RECORD_SAMPLES)
            columns = {"time": pa.array(time_ms, pa.timestamp("ms", "UTC"))}
            for area, at in enumerate(self.rng.integers(2**23 - RECORD_SAMPLES, size=n_areas)):
                # Spread the pool's areas along the line, so that trains keep their direction.
                signal = strain[area * DISTINCT_AREAS // n_areas]
                columns[f"area {area + 1}"] = signal + self.noise[at : at + RECORD_SAMPLES]
            pq.write_table(pa.table(columns), folder / f"{month:02}-{number:05}.parquet")
