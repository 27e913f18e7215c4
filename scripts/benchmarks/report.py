"""Time building and opening the report of a long line, from made-up evidence."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

from trackwatch.report.page import write_report
from trackwatch.track.evidence import AreaVerdict, Evidence, Exhibit, Finding, Waveform

# Areas, months, and the share of areas that are not `ok` in a month, each at a random place.
CASES = [(10, 12, 0.2), (1000, 24, 0.02), (1000, 24, 0.5)]
EXHIBITS, POINTS, SCORES = 40, 512, 600
TROUBLES = ["inspect", "watch", "sensor_fault", "no_data"]


def made_up_exhibit(area, rng):
    wave = np.sin(np.linspace(0, 40, POINTS))
    waveform = Waveform(
        train_type="type 1",
        recording="2026-12/train.parquet",
        status="abnormal",
        duration_s=8,
        passage=(wave + rng.normal(0, 0.1, POINTS)).round(3).tolist(),
        healthy_low=(wave - 0.1).round(3).tolist(),
        healthy_high=(wave + 0.1).round(3).tolist(),
        band_edges_hz=np.geomspace(10, 500, 11).tolist(),
        excess_db=rng.normal(3, 5, (10, 24)).round(1).tolist(),
        departs_at_s=3,
        departs_in="88-125 Hz",
    )
    times_s = np.linspace(1.735e9, 1.798e9, SCORES).tolist()
    scores = rng.exponential(1, SCORES).round(2).tolist()
    return Exhibit(
        area=area, waveform=waveform, times_s=times_s, scores=scores, threshold=2.3, onset_s=1.79e9
    )


def made_up_month(month, n_areas, trouble, rng):
    statuses = np.where(rng.uniform(size=n_areas) < trouble, rng.choice(TROUBLES, n_areas), "ok")
    facts = {"since": f"{month}-15T08:00:00+00:00", "reason": "Made up. " * 10, "severity": 1.5}
    counts = {"passages": 6000, "abnormal": 20, "unusable": 3}
    areas = [
        AreaVerdict(area=f"area {k}", status=status, chainage_m=5 * k, **facts, **counts)
        for k, status in enumerate(statuses.tolist())
    ]
    findings = [
        Finding(
            rank=rank, areas=[each.area], worst_area=each.area, trend="new", **each.model_dump()
        )
        for rank, each in enumerate((a for a in areas if a.status in ("inspect", "watch")), 1)
    ]
    shown = dict.fromkeys([each.worst_area for each in findings] + [each.area for each in areas])
    return Evidence(
        month=month,
        dated=True,
        last_train=facts["since"],
        areas=areas,
        findings=findings,
        exhibits=[made_up_exhibit(area, rng) for area in list(shown)[:EXHIBITS]],
        train_types={"type 1": 6000},
        vehicles=[],
        environment="",
    )


def opening_s(page):
    """The least wall time that Chromium takes to start, load the page and draw its first screen."""
    command = [
        shutil.which("chromium"),
        *["--headless", "--disable-gpu", "--disable-background-networking"],
        *["--disable-component-update", f"--user-data-dir={page.parent / 'profile'}"],
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *[f"--screenshot={page.with_suffix('.png')}", "--window-size=1280,2400", page.as_uri()],
    ]
    times_s = []
    for _ in range(3):
        start = perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times_s.append(perf_counter() - start)
    return min(times_s)


def main(folder):
    rng = np.random.default_rng(0)
    page, blank = folder / "report.html", folder / "blank.html"
    blank.write_text("<p>Blank")
    print("| Areas | Months | Not ok | Build, CPU s | Size, MB | Open, s | Open a blank page, s |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for n_areas, n_months, trouble in CASES:
        months = [f"{2025 + k // 12}-{k % 12 + 1:02}" for k in range(n_months)]
        files = [folder / f"{month}.json" for month in months]
        for month, file in zip(months, files, strict=True):
            file.write_text(made_up_month(month, n_areas, trouble, rng).model_dump_json())
        start = process_time()
        write_report(page, skipped_csv=folder / "skipped.csv", track=files, simulated=True)
        print(
            f"| {n_areas:,} | {n_months} | {trouble:.0%} | {process_time() - start:.2f} "
            f"| {page.stat().st_size / 1e6:.1f} | {opening_s(page):.1f} | {opening_s(blank):.1f} |"
        )


if __name__ == "__main__":
    if not shutil.which("chromium"):
        raise SystemExit("This benchmark needs chromium on the PATH.")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
