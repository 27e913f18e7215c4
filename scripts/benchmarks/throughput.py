"""Time `trackwatch run` from Parquet to verdicts on simulated lines, beside two peers.

The peers are the exhaustive alignment, and merely reading the files. It needs about 15 GB of
scratch space, and two otherwise idle cores.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
from line_files import Traffic
from plain_alignment import time_exhaustive
from threadpoolctl import threadpool_limits

SEED = 2027
AREAS, TRAINS = 24, 400
# A process inherits its parent's peak memory, so the run is started from a small one.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


@dataclass
class Cost:
    cpu_s: float
    wall_s: float
    peak_mb: float
    """Of the largest process."""


def run(project, cores=1, results="results"):
    config = project / "config.yaml"
    config.write_text(f"results: {results}\ntrack:\n  recordings: raw\n")
    command = [sys.executable, "-m", "trackwatch", "run", str(config), "--cores", str(cores)]
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", METER, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    cpu_s, peak_kb = map(float, done.stdout.split()[-2:])
    return Cost(cpu_s, time.perf_counter() - started, peak_kb / 1024)


def read_only(folder):
    started = time.process_time()
    for path in folder.iterdir():
        pq.ParquetFile(path).read(use_threads=False)
    return time.process_time() - started


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def row(label, passages, cost):
    print(
        f"| {label} | {passages:,} | {cost.cpu_s:.1f} | {cost.wall_s:.1f} | {cost.peak_mb:.0f} |",
        flush=True,
    )
    return cost


def scaling(traffic, scratch):
    """A first month at three sizes, and the largest on two cores too."""
    costs, facts = {}, []
    for label, areas, trains in [
        ("Base", AREAS, TRAINS),
        ("Ten times the areas", 10 * AREAS, TRAINS),
        ("Ten times the trains", AREAS, 10 * TRAINS),
    ]:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            project, count = Path(folder), areas * trains
            traffic.write_month(project / "raw", 1, areas, trains)
            costs[label] = cost = row(f"{label}: {areas} x {trains:,}", count, run(project))
            if label == "Base":
                continue
            two = row("The same on two cores", count, run(project, 2, "again"))
            each_ms = 1e3 * (cost.cpu_s - costs["Base"].cpu_s) / (count - AREAS * TRAINS)
            plain_ms, read_ms = 1e3 * time_exhaustive(), 1e3 * read_only(project / "raw") / count
            cells = [
                label,
                f"{each_ms:.2f}",
                f"1/{plain_ms / each_ms:.0f} of {plain_ms:.0f} ms",
                f"{each_ms / read_ms:.1f} x {read_ms:.2f} ms",
                f"{cost.wall_s / costs['Base'].wall_s:.1f}",
                f"{cost.wall_s / two.wall_s:.2f}",
                f"{megabytes(project / 'results') / count * 1e3:.1f}",
            ]
            facts.append(f"| {' | '.join(cells)} |")
    return facts


def ageing(traffic, scratch):
    """Add a month at a time, and archive the old ones to save space."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        project, costs = Path(folder), {}
        for month in range(1, 25):
            for path in project.glob(f"raw/{month - 2:02}-*"):
                path.unlink()
            traffic.write_month(project / "raw", month, AREAS, TRAINS)
            costs[month] = run(project)
            if month in (2, 24):
                row(f"Base, month {month}", AREAS * TRAINS, costs[month])
        return costs[24].cpu_s / costs[2].cpu_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scratch", help="where to write the recordings")
    parser.add_argument("--only", choices=["scaling", "ageing"])
    options = parser.parse_args()
    traffic = Traffic(SEED)
    print(
        "| Areas x trains | Passages | CPU, s | Wall, s | Largest job, MB |\n|---|---|---|---|---|"
    )
    if options.only != "scaling":
        ratio = ageing(traffic, options.scratch)
    if options.only != "ageing":
        facts = scaling(traffic, options.scratch)
        print(
            "\n| Step from the base | CPU per further passage, ms | Against exhaustive alignment "
            "| Against reading | Time over the base's | Two cores over one | kB kept a passage |",
            "|---|---|---|---|---|---|---|",
            *facts,
            sep="\n",
        )
    if options.only != "scaling":
        print(f"\nMonth 24 takes {ratio:.2f} times the CPU time of month 2.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
