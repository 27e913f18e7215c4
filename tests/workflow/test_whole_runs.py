import fcntl
import subprocess

import numpy as np
import pandas as pd

from trackwatch.job import JOBS_LOCK
from trackwatch.simulation.line import Line, write_demo_line


def test_a_run_with_no_readable_file_fails_and_says_why(project):
    project.configure("track: {recordings: .}")
    (project.folder / "empty.csv").touch()
    said = project.run(status=1)
    assert "nothing here is usable" in said
    assert "empty.csv: the file is empty" in said
    assert "config.yaml" not in said


def test_a_run_with_no_passage_fails_each_time_and_says_why(project):
    project.configure("track: {recordings: .}")
    noise = np.random.default_rng(0).normal(size=5000)
    table = pd.DataFrame({"time": np.arange(5000) / 1000, "A": noise})
    table.to_csv(project.folder / "quiet.csv", index=False)
    for _ in range(2):
        said = project.run(status=1)
        assert "no usable train passage" in said
        assert "quiet.csv" in said


def test_a_train_at_midnight_counts_once_and_opens_no_new_month_in_the_report(project, tmp_path):
    write_demo_line(tmp_path / "one", 0, Line(n_areas=2, n_months=1, trains_per_month=1))
    train = pd.read_parquet(next((tmp_path / "one").rglob("*.parquet")))
    middle = len(train) // 2
    train["time"] += pd.Timestamp("2025-02-01", tz="UTC") - train["time"][middle]
    train[:middle].to_parquet(project.folder / "before.parquet")
    train[middle:].to_parquet(project.folder / "after.parquet")
    project.configure("track: {recordings: .}")
    assert "Areas in 2025-01: 2 learning." in project.run()
    counts = [len(pd.read_parquet(path)) for path in sorted(project.results.glob("track/*/p*"))]
    assert counts == [2, 0]
    assert "2025-02" not in (project.results / "report.html").read_text()


def test_a_run_waits_for_the_jobs_of_a_killed_one(project):
    project.configure("track: {recordings: .}")
    (project.folder / JOBS_LOCK).parent.mkdir()
    with (project.folder / JOBS_LOCK).open("a+") as orphan:
        fcntl.lockf(orphan, fcntl.LOCK_SH)
        run = subprocess.Popen(project.command(), stderr=subprocess.PIPE, text=True)
        assert "Waiting for the jobs of an earlier run" in run.stderr.readline()
    assert "holds no recordings" in run.communicate()[1]
