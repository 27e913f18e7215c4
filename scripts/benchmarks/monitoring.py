"""Monitor simulated lines for a year each, with default settings, and check every verdict.

Each line has seasons, two train types, wheel flats, braking trains, a sudden crack, a slowly
growing one and two failing sensors. Every other line has traffic in both directions.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from datetime import datetime
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from trackwatch.recordings.listing import Listing
from trackwatch.recordings.periods import month_of
from trackwatch.simulation.line import (
    DAY_S,
    SENSOR_FAULT_KINDS,
    Crack,
    Line,
    SensorFault,
    day_s,
    simulate_line,
    write_run,
)
from trackwatch.simulation.track import DAMAGE_KINDS, Damage
from trackwatch.track.month import monitor_month
from trackwatch.track.settings import TrackSettings

FIRST_SEED = 1000
N_AREAS = 20
# Each crack's severity is drawn between this and twice this.
SEVERITIES = {"ringing": 0.15, "softening": 0.06, "coupling": 0.3}


def draw_line(seed, trains_per_month):
    rng = np.random.default_rng([seed, 1])
    places = (rng.permutation(N_AREAS // 4) * 4).tolist()

    def damage(number):
        kind = DAMAGE_KINDS[number % len(DAMAGE_KINDS)]
        return Damage(kind, SEVERITIES[kind] * rng.uniform(1, 2), tone_hz=rng.uniform(60, 180))

    def some_day(first_month, last_month):
        return rng.uniform(day_s(first_month), day_s(last_month + 1))

    sudden = Crack(places[0], damage(seed), some_day(3, 11))
    slow = Crack(places[1], damage(seed + 1), some_day(3, 5), rng.uniform(120, 200) * DAY_S)
    faults = [
        SensorFault(place, SENSOR_FAULT_KINDS[(2 * seed + place_number) % 4], some_day(3, 11))
        for place_number, place in enumerate(places[2:4])
    ]
    return Line(
        n_areas=N_AREAS,
        trains_per_month=trains_per_month,
        cracks=(sudden, slow),
        sensor_faults=tuple(faults),
        wheel_flat_share=0.04,
        short_trains_since_s=rng.choice([0, some_day(2, 8)]),
        reverse_share=0.5 * (seed // 2 % 2),
    )


def monitor(line, seed, folder):
    """The evidence by month, and every train's truth beside its status."""
    settings = TrackSettings(recordings=folder / "raw")
    evidence, trains, previous = {}, [], None
    for month, runs in groupby(
        simulate_line(line, seed), lambda run: month_of(run.start_s, settings.timezone)
    ):
        truth = []
        for run in runs:
            path = write_run(settings.recordings, line.names, run)
            name = path.relative_to(settings.recordings).as_posix()
            truth.append((name, run.start_s, run.train.flat_axle is not None))
        table = pd.DataFrame(truth, columns=["recording", "start_s", "flat"])
        listing = Listing(month=month, files=tuple(table["recording"]))
        evidence[month] = monitor_month(listing, line.names, settings, folder / month, previous)
        found = pd.read_csv(folder / month / "trains.csv").query("status == 'abnormal'")
        trains.append(table.assign(blamed=table["recording"].isin(found["recording"])))
        shutil.rmtree(settings.recordings)
        previous = folder / month
    return evidence, pd.concat(trains)


def check(line, evidence, trains, tally):
    """Add one line's hits and misses to `tally`."""
    ends_s = {month: day_s(number + 1) for number, month in enumerate(evidence, 1)}
    starts_s = {month: day_s(number) for number, month in enumerate(evidence, 1)}
    unhealthy_s = np.full(line.n_areas, np.inf)

    def statuses(area, months):
        return {evidence[month].areas[area].status for month in months}

    for crack in line.cracks:
        unhealthy_s[crack.area : crack.area + 2] = crack.since_s
        grown_s = crack.since_s + crack.growth_s
        due = [m for m in evidence if (ends_s if crack.growth_s else starts_s)[m] >= grown_s]
        caught = any(statuses(crack.area + side, due) == {"inspect"} for side in (0, 1))
        name = "Slow cracks `inspect` once grown" if crack.growth_s else "Sudden cracks `inspect`"
        tally[f"{name}, and ever after"].append(caught)
        if caught and not crack.growth_s:
            area = line.names[crack.area]
            since = next(
                f.since
                for f in evidence[due[0]].findings
                if {area, line.names[crack.area + 1]} & set(f.areas)
            )
            # A passage starts a few seconds into its recording.
            found_s = datetime.fromisoformat(since).timestamp() - 60
            error = abs(np.diff(np.searchsorted(trains["start_s"], [found_s, crack.since_s]))[0])
            tally["Onsets within 10 passages"].append(error <= 10)
            tally["Onsets exact"].append(error == 0)
    for fault in line.sensor_faults:
        unhealthy_s[fault.area] = fault.since_s
        due = [month for month in evidence if starts_s[month] >= fault.since_s]
        right = statuses(fault.area, due) == {"sensor_fault"}
        tally["Sensor faults `sensor_fault`, and never `inspect`"].append(
            right and "inspect" not in statuses(fault.area, evidence)
        )
    for month, found in evidence.items():
        for area in np.flatnonzero(unhealthy_s >= ends_s[month]):
            if (status := found.areas[area].status) != "learning":
                for wrong in ("inspect", "watch", "sensor_fault"):
                    tally[f"Healthy area-months called `{wrong}`"].append(status == wrong)
    tally["Wheel flats put down to the vehicle"] += trains["blamed"][trains["flat"]].tolist()
    tally["Sound trains blamed"] += trains["blamed"][~trains["flat"]].tolist()


def print_tally(tally):
    print("| Check | Count | Share |\n|---|---|---|")
    for name, hits in sorted(tally.items()):
        print(f"| {name} | {sum(hits):,} of {len(hits):,} | {np.mean(hits):.2%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=24)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--trains", type=int, default=80, help="per month")
    options = parser.parse_args()
    tally = defaultdict(list)
    for seed in range(options.first_seed, options.first_seed + options.lines):
        line = draw_line(seed, options.trains)
        with tempfile.TemporaryDirectory() as folder:
            check(line, *monitor(line, seed, Path(folder)), tally)
    print_tally(tally)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
