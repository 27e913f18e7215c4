import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from trackwatch.simulation.line import Line, write_demo_line

ODD_NAME = "Øst's {line} #2 [線]"


@dataclass
class Project:
    """A folder with a config, which is run as a user would, from somewhere else."""

    folder: Path

    @property
    def results(self):
        return self.folder / "results"

    def command(self, *options, verb="run"):
        return [sys.executable, "-m", "trackwatch", verb, self.folder / "config.yaml", *options]

    def run(self, *options, verb="run", status=0, **environment):
        """Run, and return all that was said."""
        done = subprocess.run(
            self.command(*options, verb=verb),
            cwd=self.folder.parent,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    @contextmanager
    def killed_at(self, log):
        """Run until a job starts its `log`, hold everything still, and then kill it all."""
        run = subprocess.Popen(self.command(), stderr=subprocess.DEVNULL, start_new_session=True)
        try:
            while not any(self.results.glob(f"logs/{log}")):
                assert run.poll() is None
                time.sleep(0.01)
            os.killpg(run.pid, signal.SIGSTOP)
            yield
        finally:
            os.killpg(run.pid, signal.SIGKILL)
            run.wait()

    def pending(self, *options, **environment):
        """The months for which each rule would run."""
        said = self.run("--dry-run", *options, **environment)
        jobs = {}
        for rule, details in re.findall(r"^rule (\w+):\n((?:    .*\n)+)", said, re.MULTILINE):
            jobs.setdefault(rule, set()).update(re.findall(r"wildcards:.* month=([\w-]+)", details))
        jobs.pop("all", None)
        return jobs

    def tables(self):
        """The result tables, as text."""
        return {
            str(path.relative_to(self.results)): (
                path.read_text() if path.suffix == ".csv" else pd.read_parquet(path).to_csv()
            )
            for pattern in ("skipped.csv", "track/*/*", "flights/*/*.csv")
            for path in self.results.glob(pattern)
        }

    def configure(self, text):
        """Add lines to the end of the config."""
        with (self.folder / "config.yaml").open("a") as config:
            config.write(text)

    def copy_to(self, parent, *without):
        ignore = shutil.ignore_patterns(*without)
        return Project(shutil.copytree(self.folder, parent / ODD_NAME, ignore=ignore))


@pytest.fixture(scope="session")
def grow(tmp_path_factory):
    """Run a study on all but its last month and then on all, and keep what the second run said."""

    def grow(config, write, last_month):
        project = Project(tmp_path_factory.mktemp("grown") / ODD_NAME)
        raw, held_back = project.folder / "raw {1}", project.folder / "later"
        raw.mkdir(parents=True)
        write(raw)
        project.configure(config)
        (newest,) = raw.glob(f"*{last_month}*")
        newest.rename(held_back)
        project.run()
        held_back.rename(newest)
        project.said = project.run()
        return project

    return grow


@pytest.fixture(scope="session")
def grown_line(grow):
    def write(folder):
        write_demo_line(folder, 0, Line(n_areas=3, n_months=3, trains_per_month=55))
        (folder / "notes.pdf").write_text("Not a recording.")

    return grow("track:\n  recordings: raw {1}\n", write, "2025-03")


@pytest.fixture
def line(grown_line, tmp_path):
    """A copy of three months of a line, with its results up to date."""
    return grown_line.copy_to(tmp_path)


@pytest.fixture
def project(tmp_path):
    """An empty project."""
    (tmp_path / ODD_NAME).mkdir()
    return Project(tmp_path / ODD_NAME)
