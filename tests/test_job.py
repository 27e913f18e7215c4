import subprocess
import sys

import pytest

from trackwatch.errors import FileError
from trackwatch.job import raw_files_needed
from trackwatch.recordings.listing import Listing

SCRIPT = """
from types import SimpleNamespace
from trackwatch.errors import TrackwatchError
from trackwatch.job import job

with job(SimpleNamespace(rule="example", threads=1, log=["job.log"])):
    import numpy, pyarrow, threadpoolctl

    pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    print("threads:", max(pyarrow.cpu_count(), pyarrow.io_thread_count(), *pools))
    raise TrackwatchError("Mend this.")
"""


def test_a_job_keeps_to_its_threads_and_shows_a_users_error_plainly(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    (tmp_path / ".snakemake").mkdir()
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"Error: Mend this.\n")
    assert "threads: 1\n" in (tmp_path / "job.log").read_text()


def test_a_job_fails_if_its_raw_files_go_while_it_runs(tmp_path):
    listing = tmp_path / "listing.json"
    listing.write_text(Listing(month="2026-01", files=("a.csv",)).model_dump_json())
    (tmp_path / "a.csv").touch()
    with pytest.raises(FileError, match=r"a\.csv: went away"), raw_files_needed(listing, tmp_path):
        (tmp_path / "a.csv").unlink()
