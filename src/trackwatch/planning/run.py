"""One run of the workflow: its configuration, its folders, and its hold on them."""

import fcntl
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from trackwatch.config import Config
from trackwatch.errors import FileError, TrackwatchError
from trackwatch.job import JOBS_LOCK
from trackwatch.planning.code import PACKAGE, code_digest
from trackwatch.planning.stamps import write_if_changed

RESULTS_LOCK = ".trackwatch"
"""A live run locks this file in the results folder. It also marks the folder as not recordings."""

_INSTALLED = PACKAGE / "pipeline"
PIPELINE = _INSTALLED if _INSTALLED.is_dir() else PACKAGE.parents[1]
"""The folder that holds the Snakefile and `workflow/`: inside a wheel, or else the checkout."""

CONFIG_VARIABLE = "TRACKWATCH_CONFIG"
"""How `trackwatch run` names the config, which Snakemake's own loader may not be able to read."""

Plan = TypeVar("Plan", bound=BaseModel)


@dataclass(frozen=True)
class Run:
    """What the rule files need to know."""

    config: Config
    config_file: Path
    planning: bool = True
    """False in a cluster job, which parses the Snakefile again and must change nothing."""
    cores: int = 1
    results: Path = field(init=False)
    """Relative to the working directory, whose own name Snakemake then never has to parse."""

    def __post_init__(self) -> None:
        results = Path(os.path.relpath(self.config.results.resolve()))
        if set(str(results)) & set("{}"):
            raise FileError(
                self.config_file,
                f"results: Snakemake takes the braces in {results} for a wildcard. "
                "Choose a name without braces.",
            )
        object.__setattr__(self, "results", results)

    @property
    def work(self) -> Path:
        """The folder for all that can be computed again from the history."""
        return self.results / "work"

    @property
    def logs(self) -> Path:
        """The folder for the jobs' logs."""
        return self.results / "logs"

    def lock(self) -> None:
        """Keep other runs out until this process ends, however it ends."""
        try:
            self.results.mkdir(parents=True, exist_ok=True)
            held = os.open(self.results / RESULTS_LOCK, os.O_RDWR | os.O_CREAT, 0o666)
            JOBS_LOCK.parent.mkdir(exist_ok=True)
        except OSError as error:
            raise FileError(
                Path(error.filename).absolute(), f"{error.strerror}. A run has to write here."
            ) from None
        if not _try_lock(held):
            raise FileError(
                self.config.results, "another run is using this folder. Let it finish first."
            )
        with JOBS_LOCK.open("a+") as jobs:
            if not _try_lock(jobs.fileno()):
                print("Waiting for the jobs of an earlier run to end.", file=sys.stderr)
                fcntl.lockf(jobs, fcntl.LOCK_EX)

    def plan(self, name: str, kind: type[Plan], make: Callable[["Run"], Plan]) -> Plan:
        """Make a study's plan and store it, or, in a cluster job, read the stored one."""
        path = self.work / "plans" / f"{name}.json"
        if not self.planning:
            return kind.model_validate_json(path.read_bytes())
        with shown_plainly():
            plan = make(self)
        write_if_changed(path, plan.model_dump_json())
        return plan

    def stamp(self, name: str, **facts: object) -> Path:
        """A file, for use as an input, that changes whenever these facts do."""
        if self.planning:
            write_if_changed(self.stamp_path(name), json.dumps(facts, indent=1))
        return self.stamp_path(name)

    def stamp_path(self, name: str) -> Path:
        """Where a stamp is. The name may hold wildcards."""
        return self.work / "stamps" / f"{name}.json"

    def code(self, script: str) -> str:
        """A fact for a stamp: the code that `workflow/scripts/<script>.py` runs."""
        return code_digest(PIPELINE / "workflow/scripts" / f"{script}.py") if self.planning else ""


@contextmanager
def shown_plainly() -> Iterator[None]:
    """End the process with the message of a user's error, and no traceback."""
    try:
        yield
    except TrackwatchError as error:
        sys.exit(f"Error: {error}")


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
