import shutil

import pytest

from trackwatch.simulation.fleet import Fleet, write_demo_fleet

JAN, FEB = "2025-01", "2025-02"


@pytest.fixture(scope="module")
def grown_fleet(grow):
    def write(folder):
        write_demo_fleet(folder, 0, Fleet(n_months=2, flights_per_month=60))

    return grow("flights:\n  recordings: raw {1}\n  min_flights: 50\n", write, FEB)


def test_a_new_month_runs_only_its_own_jobs_and_equals_a_resumed_run(grown_fleet, tmp_path):
    assert f"score_flights {FEB}" in grown_fleet.said
    assert f"_flights {JAN}" not in grown_fleet.said
    scratch = grown_fleet.copy_to(tmp_path, "results", ".snakemake")
    with scratch.killed_at(f"score_flights/{FEB}*"):
        assert not (scratch.results / "report.html").exists()
    scratch.run()
    assert len(scratch.tables()) == 3
    assert scratch.tables() == grown_fleet.tables()


def test_an_archived_month_is_scored_from_history_with_new_settings(grown_fleet, tmp_path):
    fleet = grown_fleet.copy_to(tmp_path)
    (fleet.folder / f"raw {{1}}/{JAN}.parquet").unlink()
    shutil.rmtree(fleet.folder / ".snakemake")
    fleet.configure("  forgetting: 0.1\n")
    jobs = fleet.pending()
    assert "extract_flights" not in jobs
    assert jobs["score_flights"] == {JAN, FEB}
    assert fleet.pending("--forceall")["extract_flights"] == {FEB}
