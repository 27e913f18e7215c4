# Reads the config, takes hold of the results folder, and names what the other rule files share.

import os
import sys
from pathlib import Path

from trackwatch.config import Config, load_config
from trackwatch.planning.demo import simulate_demo
from trackwatch.planning.outcome import stamp_outcome, summarise
from trackwatch.planning.resources import (
    KEEP_FREED_MEMORY,
    megabytes_for,
    memory_mb,
    minutes_for,
    runtime_min,
)
from trackwatch.planning.run import CONFIG_VARIABLE, PIPELINE, Run, shown_plainly
from trackwatch.planning.tidy import MONTH, remove_vanished_months, settle_history

CONFIG_FILE = Path(
    [os.environ.get(CONFIG_VARIABLE, "config.yaml"), *workflow.overwrite_configfiles][-1]
)

with shown_plainly():
    CONFIG = load_config(CONFIG_FILE, overrides=workflow.config_settings.config)
    RUN = Run(
        CONFIG,
        CONFIG_FILE,
        planning=workflow.is_main_process,
        cores=workflow.resource_settings.local_cores or workflow.resource_settings.cores or 1,
    )
    if RUN.planning:
        RUN.lock()
        simulate_demo(CONFIG)

# Cluster jobs use the settings as they were planned, even if the file is edited meanwhile.
CONFIG = RUN.plan("config", Config, lambda run: run.config)
RESULTS, WORK, LOGS = RUN.results, RUN.work, RUN.logs
ENVIRONMENT = str(PIPELINE / "environment.yml")
FIRST = 1000  # The priority of a job that is long, or that a long chain of jobs waits for.

# Jobs inherit this.
os.environ.setdefault("GLIBC_TUNABLES", KEEP_FREED_MEMORY)

# Each study's rule file fills in its own.
CHAINS = {}
TRACK_RESULTS, TRACK_SKIPPED = [], []
FLIGHT_RESULTS, FLIGHT_SKIPPED = [], []
PAPER_RESULTS = []


wildcard_constraints:
    month=MONTH,
    shard="[0-9a-f]+",
    block="[0-9]+",


onstart:
    if RUN.planning:
        remove_vanished_months(RUN, CHAINS)


onsuccess:
    if RUN.planning:
        settle_history(RUN)
        if any(job.name == "write_report" for job in workflow.dag.finished_jobs):
            with shown_plainly():
                print(summarise(RUN), file=sys.stderr)
