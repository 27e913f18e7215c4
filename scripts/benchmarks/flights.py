"""The flight study's accuracy on simulated fleets, through `trackwatch run` with its defaults."""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from trackwatch.simulation.fleet import NEW_PROCEDURE, Fleet, write_demo_fleet

CONFIG = """
flights:
  recordings: fleet
  phase: {anchor: {parameter: height_ft, falls_below: 5}, before_s: 240}
"""
FLIGHTS_PER_MONTH = (40, 150, 1000)
COLUMNS = (
    "Flights a month",
    "Events flagged",
    "False alarms, %",
    "Months in which the new procedure is flagged",
    "Clusters, for 4 procedures",
    "Flights in a cluster of their own procedure, %",
)


def run_study(flights_per_month, seed):
    """The truth and the verdict of each flight of a year."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fleet").mkdir()
        truth = write_demo_fleet(folder / "fleet", seed, Fleet(12, flights_per_month))
        (folder / "config.yaml").write_text(CONFIG)
        command = [Path(sys.executable).with_name("trackwatch"), "run", folder / "config.yaml"]
        subprocess.run(command, check=True, capture_output=True)
        verdicts = pd.concat(map(pd.read_csv, folder.glob("results/flights/*/flights.csv")))
    return truth.merge(verdicts, on="flight")


def row(flights):
    abnormal, event = flights["status"] == "abnormal", flights["event"] != ""
    new = flights["procedure"] == NEW_PROCEDURE
    flagged = abnormal[new & ~event].groupby(flights["month"]).mean()
    last = flights[~event & (flights["month"] >= "2025-11")]
    return [
        f"{abnormal[event].sum()} of {event.sum()}",
        f"{100 * abnormal[~event & ~new].mean():.2f}",
        str((flagged > 0.5).sum()),
        str(last["cluster"].nunique()),
        f"{100 * pd.crosstab(last['procedure'], last['cluster']).max().sum() / len(last):.1f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=101)
    seed = parser.parse_args().seed
    print(f"| {' | '.join(COLUMNS)} |\n|{'--:|' * len(COLUMNS)}")
    for size in FLIGHTS_PER_MONTH:
        print(f"| {size:,} | {' | '.join(row(run_study(size, seed)))} |", flush=True)
