"""Starting Snakemake on the workflow that ships with the package."""

import gc
import io
import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import chdir, redirect_stderr
from importlib.util import find_spec
from pathlib import Path

from snakemake.cli import args_to_api, parse_args, parse_cores
from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.exceptions import CliException, WorkflowError
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from trackwatch.config import load_config
from trackwatch.errors import TrackwatchError
from trackwatch.planning.outcome import summarise
from trackwatch.planning.run import CONFIG_VARIABLE, PIPELINE, Run

PROFILES = PIPELINE / "workflow/profiles"


def launch(config_file: Path, options: Sequence[str]) -> bool:
    """Run the workflow in the config's folder, and say whether it succeeded."""
    if not config_file.is_file():
        load_config(config_file)  # Says why not, before Snakemake creates the folder.
    gc.set_threshold(100_000)  # Planning makes a million lasting objects, and little garbage.
    os.environ[CONFIG_VARIABLE] = config_file.name
    parser, arguments = _parse(config_file.parent, options)
    if (arguments.cores, arguments.jobs) == (None, None):
        arguments.cores = parse_cores("all")
    if arguments.report:
        arguments.report = Path(arguments.report).absolute()
    progress = _Progress()
    if not (arguments.dryrun or arguments.verbose):
        logger.addFilter(progress)
    try:
        succeeded: bool = args_to_api(arguments, parser)
    except (CliException, WorkflowError) as error:
        raise TrackwatchError(str(error)) from None
    if (
        succeeded
        and progress.idle
        and not (arguments.targets or arguments.until or arguments.config)
    ):
        with chdir(config_file.parent):
            print(summarise(Run(load_config(config_file), config_file)), file=sys.stderr)
    return succeeded


def _parse(folder: Path, options: Sequence[str]) -> tuple[ArgumentParser, Namespace]:
    argv = [
        f"--snakefile={PIPELINE / 'Snakefile'}",
        f"--directory={folder}",
        f"--workflow-profile={PROFILES / 'default'}",
        *(part for option in options for part in _split_profile(option)),
    ]
    for position, option in enumerate(argv[:-1]):
        if option == "--profile" and argv[position + 1] == "slurm":
            if find_spec("snakemake_executor_plugin_slurm") is None:
                raise TrackwatchError(
                    "Slurm needs its plugin: pip install snakemake-executor-plugin-slurm"
                )
            argv[position + 1] = str(PROFILES / "slurm")
    # Snakemake announces each profile, which says nothing to someone who did not name it.
    said = io.StringIO()
    try:
        with redirect_stderr(said):
            parsed: tuple[ArgumentParser, Namespace] = parse_args(argv)
    except SystemExit:
        print(*said.getvalue().splitlines()[-1:], file=sys.stderr)
        raise
    return parsed


def _split_profile(option: str) -> list[str]:
    return option.split("=", 1) if option.startswith("--profile=") else [option]


class _Progress(logging.Filter):
    """Cuts Snakemake's output down to one line for each job, and its warnings and errors."""

    def __init__(self) -> None:
        super().__init__()
        self.idle = False
        self._started = False
        self._jobs: dict[int, str] = {}
        self._finished = ""

    def filter(self, record: logging.LogRecord) -> bool:
        """Whether to show the record, which may have been reworded."""
        facts = vars(record)
        match facts.get("event"):
            case LogEvent.WORKFLOW_STARTED:
                self._started = True
            case _ if not self._started:  # Such as --lint or --list-rules, which run no job.
                return not str(record.msg).startswith("Assuming unrestricted shared filesystem")
            case LogEvent.RUN_INFO if "stats" in facts:
                return _reword(record, f"{facts['stats']['total']:,} jobs to run.")
            case LogEvent.JOB_INFO:
                self._jobs[facts["jobid"]] = " ".join(
                    [facts["rule_name"], *map(str, facts["wildcards"].values())]
                )
            case LogEvent.JOB_FINISHED:
                self._finished = self._jobs.get(facts["job_id"], "")
            case LogEvent.PROGRESS:
                return _reword(record, f"[{facts['done']}/{facts['total']}] {self._finished}")
            case LogEvent.JOB_ERROR:
                name = self._jobs.pop(facts["jobid"], None)  # Snakemake reports each failure twice.
                logs = ", ".join(str(Path(log).resolve()) for log in facts["log"])
                return bool(name) and _reword(record, f"{name} failed. Its log: {logs}")
            case LogEvent.ERROR if "CalledProcessError" in str(record.msg):
                return False  # The job has said why itself.
        if record.msg == NOTHING_TO_BE_DONE_MSG:
            self.idle = True
            return True
        return record.levelno >= logging.WARNING or str(record.msg).startswith("Trying to restart")


def _reword(record: logging.LogRecord, message: str) -> bool:
    record.msg, record.args = message, ()
    del vars(record)["event"]
    return True
