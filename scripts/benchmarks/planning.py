"""How long `trackwatch run` takes to plan a whole line, and to find that nothing is to do.

    python scripts/benchmarks/planning.py [--areas 1000] [--months 24] [--trains 6000]

The recordings are stand-ins: sparse files of the real size, one for each train, whose index is
filled in from their names. The results are empty files with Snakemake's own records. All that is
timed is the real command. Preparing takes three minutes, most of it the pauses of `--touch`.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from trackwatch.config import load_config
from trackwatch.planning.index import index_recordings
from trackwatch.planning.run import Run
from trackwatch.recordings.periods import month_bounds
from trackwatch.recordings.recording import Survey

PASSAGE_BYTES = 80_000  # 20 s at 1 kHz in float32.


def add_month(folder: Path, number: int, n_areas: int, n_trains: int) -> str:
    month = f"{2024 + number // 12}-{number % 12 + 1:02}"
    start_s, end_s = month_bounds(month, "UTC")
    (folder / "raw" / month).mkdir(parents=True)
    for train in range(n_trains):
        name = f"{start_s + 60 + train * (end_s - start_s - 120) / n_trains:.0f}.parquet"
        with (folder / "raw" / month / name).open("wb") as file:
            file.truncate(n_areas * PASSAGE_BYTES)
    return month


def warm_index(folder: Path, n_areas: int) -> None:
    areas = tuple(f"area {number}" for number in range(n_areas))

    def survey(path: Path, _: object) -> Survey:
        return Survey(areas, int(path.stem), int(path.stem) + 20, True, 1000.0, ())

    with chdir(folder), patch("trackwatch.recordings.read.survey", survey):
        config = folder / "config.yaml"
        index_recordings(Run(load_config(config), config), "track")


def run(folder: Path, *options: str) -> tuple[str, str]:
    """What the command said, and the table's cells for its cost."""
    command = [sys.executable, "-m", "trackwatch", "run", folder / "config.yaml", *options]
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - began
        output.seek(0)
        said = output.read()
    if status:
        sys.exit(said[-3000:])
    n_jobs = len(re.findall(r"^rule ", said, re.MULTILINE))
    cpu_s = usage.ru_utime + usage.ru_stime
    return said, f"{n_jobs:,} | {wall_s:.1f} | {cpu_s:.1f} | {usage.ru_maxrss / 1024:.0f}"


def pretend_to_run(folder: Path, dry_run: str) -> None:
    for outputs in re.findall(r"^    output: (.*)", dry_run, re.MULTILINE):
        for path in (folder / name for name in outputs.split(", ")):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            if path.name == "passages.parquet":
                pd.DataFrame({"status": ["normal"]}).to_parquet(path)
    run(folder, "--touch", "--forceall")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--areas", type=int, default=1000)
    parser.add_argument("--months", type=int, default=24)
    parser.add_argument("--trains", type=int, default=6000, help="in each month")
    size = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "config.yaml").write_text("track:\n  recordings: raw\n")
        for number in range(size.months):
            add_month(folder, number, size.areas, size.trains)
        warm_index(folder, size.areas)
        print(f"{size.areas:,} areas, {size.months} months, {size.months * size.trains:,} files\n")
        print("| Case | Jobs | Wall s | CPU s | Peak MB |\n|---|--:|--:|--:|--:|")
        everything, cost = run(folder, "--dry-run")
        print(f"| Planning every month | {cost} |", flush=True)
        pretend_to_run(folder, everything)
        said, cost = run(folder)
        assert "Nothing to be done" in said
        print(f"| Rerun with nothing to do | {cost} |", flush=True)
        add_month(folder, size.months, size.areas, size.trains)
        warm_index(folder, size.areas)
        print(f"| Planning one further month | {run(folder, '--dry-run')[1]} |")


if __name__ == "__main__":
    main()
