from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trackwatch.config import load_config
from trackwatch.flights.extract import extract_flights
from trackwatch.flights.publish import publish_flights
from trackwatch.flights.score import score_flights
from trackwatch.flights.summary import Summary
from trackwatch.planning.flights import plan_flights
from trackwatch.planning.run import Run
from trackwatch.planning.tidy import settle_history

JANUARY_S = 1_735_689_600


class Study:
    """The flight study's stages, called in the workflow's order without Snakemake."""

    def __init__(self, folder):
        self.folder, self.raw = folder, folder / "raw"
        self.raw.mkdir()
        self.rng = np.random.default_rng(0)
        self.gathered = [folder / "verdicts.parquet", folder / "summary.json"]

    def approach(self, start_s=JANUARY_S, length_s=200, step_s=2.0, kind=0):
        """A descent of one of two kinds, which ends on the ground."""
        time_s = np.arange(0, length_s + step_s / 2, step_s)
        left = (length_s - time_s) / 200
        noise = self.rng.normal(size=(2, len(time_s)))
        alt = 1000 * left ** (1 + kind) * self.rng.normal(1, 0.02) + 3 * noise[0]
        speed = self.rng.normal(140 + 30 * kind, 2) + 20 * left + noise[1]
        return pd.DataFrame({"time": start_s + time_s, "alt": alt, "speed": speed})

    def month(self, number, count):
        """Flights of both kinds, by name."""
        start_s = JANUARY_S + (number - 1) * 31 * 86400 + 3600
        return {
            f"M{number}-{index}": self.approach(start_s + 300 * index, kind=index % 2)
            for index in range(count)
        }

    def write_long(self, flights, name):
        table = pd.concat(rows.assign(flight=key) for key, rows in flights.items())
        table.to_parquet(self.raw / f"{name}.parquet", index=False)

    def run(self, settings=""):
        """Run every stage, and return all months' flights.csv by flight."""
        config_file = self.folder / "config.yaml"
        config_file.write_text(f"flights: {{recordings: raw, {settings}}}", encoding="utf-8")
        run = Run(load_config(config_file), config_file)
        chain, section = plan_flights(run), run.config.flights
        for name, month in chain.months.items():
            listings, phases, skipped = (
                list(map(Path, chain.files(name, product)))
                for product in ("listing.json", "phases.parquet", "skipped.parquet")
            )
            for listing, kept, left_out in zip(listings, phases, skipped, strict=True):
                if not kept.exists():
                    extract_flights(listing, settings=section, phases=kept, skipped=left_out)
            earlier = month.previous and run.work / month.previous
            score_flights(
                phases,
                month=name,
                previous=earlier and earlier / "state",
                previous_waiting=earlier and earlier / "waiting",
                feedback=run.stamp_path(f"flights/{name}-feedback"),
                settings=section,
                **{
                    out: run.work / name / out
                    for out in ("verdicts", "summary", "state", "waiting")
                },
            )
        publish_flights(
            [run.work / name / "verdicts" for name in chain.months],
            summaries=[run.work / name / "summary" for name in chain.months],
            months=list(chain.months),
            settings=section,
            folder=run.results / "flights",
            all_verdicts=self.gathered[0],
            summary=self.gathered[1],
            skipped=self.folder / "unused.parquet",
        )
        settle_history(run)
        self.chain, self.summary = chain, Summary.read(self.gathered[1])
        self.unused_feedback = pd.read_parquet(self.folder / "unused.parquet")["reason"].tolist()
        tables = (
            pd.read_csv(
                run.results / f"flights/{name}/flights.csv", dtype={"flight": str, "reason": str}
            ).assign(month=name)
            for name in chain.months
        )
        return pd.concat(filter(len, tables)).fillna({"reason": ""}).set_index("flight")


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)
