"""What every script of the workflow does around its one call.

    from trackwatch.job import job

    with job(snakemake):
        from trackwatch.track.trains import identify_trains

        identify_trains(...)

The stage is imported inside the block, because BLAS and Arrow size their thread pools on import.
"""

import fcntl
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from trackwatch.errors import FileError, TrackwatchError
from trackwatch.recordings.listing import Listing

JOBS_LOCK = Path(".snakemake/trackwatch-jobs.lock")
"""Each job shares this lock, so that a run can wait for those that outlived a killed one."""

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",  # also Arrow's
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "ARROW_IO_THREADS",
)


@contextmanager
def job(snakemake: Any) -> Iterator[None]:
    """Keep to the job's threads, log to its log file, and show a user's error as one message."""
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, str(snakemake.threads)))
    with (
        JOBS_LOCK.open("a+") as lock,
        Path(snakemake.log[0]).open("w", encoding="utf-8", buffering=1) as log,
        redirect_stdout(log),
    ):
        fcntl.lockf(lock, fcntl.LOCK_SH)
        logging.basicConfig(stream=log, format="%(asctime)s %(levelname)s %(message)s")
        logging.captureWarnings(True)
        logger = logging.getLogger("trackwatch")
        logger.setLevel(logging.INFO)
        logger.info("%s started", snakemake.rule)
        try:
            yield
        except TrackwatchError as error:
            logger.error("%s", error)
            sys.exit(f"Error: {error}")
        except Exception:
            logger.exception("%s failed", snakemake.rule)
            raise
        logger.info("%s finished", snakemake.rule)


@contextmanager
def raw_files_needed(listing: Path, recordings: Path) -> Iterator[None]:
    """Fail if a listed file has gone, or a drive that drops out would leave a hole in history."""
    try:
        yield
    finally:
        for name in Listing.read(listing).files:
            if not os.access(recordings / name, os.R_OK):
                raise FileError(recordings / name, "went away during the run. Run again.")


def paths(names: str | Iterable[str]) -> list[Path]:
    """A named input or output as a list of paths, however many it holds."""
    return [Path(names)] if isinstance(names, str) else [Path(name) for name in names]


def optional_path(names: str | Iterable[str]) -> Path | None:
    """A named input that may be empty, such as the state before the first month."""
    return next(iter(paths(names)), None)
