import pytest

from trackwatch.errors import FileError
from trackwatch.job import raw_files_needed
from trackwatch.recordings.listing import Listing


def test_a_job_fails_if_its_raw_files_go_while_it_runs(tmp_path):
    listing = tmp_path / "listing.json"
    listing.write_text(Listing(month="2026-01", files=("a.csv",)).model_dump_json())
    (tmp_path / "a.csv").touch()
    with pytest.raises(FileError, match=r"a\.csv: went away"), raw_files_needed(listing, tmp_path):
        (tmp_path / "a.csv").unlink()
