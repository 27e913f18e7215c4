import re
import shutil
from pathlib import Path

import pytest

from trackwatch.errors import FileError, TrackwatchError
from trackwatch.planning.tidy import forget_months


@pytest.fixture
def winter(site):
    """Twelve files in January and one in February, all read."""
    for day in range(1, 13):
        site.record(f"jan/{day}.csv", f"2026-01-{day:02}")
    site.record("feb.csv", "2026-02-10")
    site.first = site.complete()
    return site


def history_is_kept(site, chain):
    files = site.first.files("2026-01", "out")
    return chain.files("2026-01", "out") == files and all(Path(file).exists() for file in files)


def test_months_without_data_are_links_and_undated_stands_alone(site):
    site.record("a.csv", "2025-12-31")
    site.record("2026-02/b.csv")
    site.record("c.csv", "2026-02-03")
    site.record("d.csv")
    site.record("wrong-clock.csv", "2011-01-02")
    chain = site.plan()
    assert [
        (name, month.previous, site.listed(chain, name)) for name, month in chain.months.items()
    ] == [
        ("undated", None, ["d.csv"]),
        ("2011-01", None, ["wrong-clock.csv"]),
        ("2025-12", "2011-01", ["a.csv"]),
        ("2026-01", "2025-12", []),
        ("2026-02", "2026-01", ["c.csv", "2026-02/b.csv"]),
    ]


def test_months_are_those_of_the_site_and_none_lingers(site):
    site.record("a.csv", "2026-03-31T22:30")
    site.complete()
    (site.run.results / "track/2026-03").mkdir(parents=True)
    site.configure("track: {recordings: raw, timezone: Europe/Oslo}")
    assert list(site.complete().months) == ["2026-04"]
    assert not list(site.run.results.rglob("2026-03"))


def test_files_at_a_months_end_are_in_both_listings(site):
    site.record("far.csv", "2026-01-31T23:55")
    site.record("before.csv", "2026-01-31T23:59:50")
    site.record("after.csv", "2026-02-01T00:00:00")
    chain = site.complete()
    assert site.listed(chain, "2026-01") == ["far.csv", "before.csv", "after.csv"]
    assert site.listed(chain, "2026-02") == ["before.csv", "after.csv"]
    assert [month.marginal for month in chain.months.values()] == [False, True]

    for name in ("far.csv", "before.csv"):
        (site.raw / name).unlink()
    for _ in range(2):
        archived = site.complete()
        assert archived.months["2026-02"].shards == chain.months["2026-02"].shards
        assert site.listed(archived, "2026-02") == ["after.csv"]


def test_an_archived_month_outlasts_changes_of_code(winter):
    shutil.rmtree(winter.raw / "jan")
    chain = winter.complete("two")
    assert history_is_kept(winter, chain)
    assert [bool(re.fullmatch(chain.live, m.shards[0])) for m in chain.months.values()] == [0, 1]
    assert chain.notes[0].startswith("Archived track months: 2026-01.")
    assert not Path(winter.first.files("2026-02", "out")[0]).exists()


def test_an_unfinished_rereading_does_not_replace_history(winter):
    winter.plan("two")
    shutil.rmtree(winter.raw / "jan")
    assert history_is_kept(winter, winter.complete("two"))


def test_a_file_left_behind_does_not_replace_history(winter):
    for day in range(2, 13):
        (winter.raw / f"jan/{day}.csv").unlink()
    chain = winter.complete()
    assert history_is_kept(winter, chain)
    assert not chain.skipped


def test_a_neighbours_long_file_does_not_replace_history(site):
    site.record("jan.csv", "2026-01-01", seconds=30 * 86400)
    site.record("feb.csv", "2026-01-31T23:00", seconds=27 * 86400)
    site.first = site.complete()
    (site.raw / "jan.csv").unlink()
    chain = site.complete()
    assert history_is_kept(site, chain)
    assert not chain.skipped


def test_late_files_add_to_an_archived_month_but_never_count_twice(winter):
    shutil.rmtree(winter.raw / "jan")
    for day in range(13, 27):
        winter.record(f"late/{day}.csv", f"2026-01-{day}")
    winter.record("converted.csv", "2026-01-05", value=2)
    grown = winter.complete()
    assert grown.months["2026-01"].shards[:1] == winter.first.months["2026-01"].shards
    assert len(winter.listed(grown, "2026-01")) == 12 + 14
    assert list(grown.skipped) == ["converted.csv"]

    assert winter.complete().months == grown.months
    shutil.rmtree(winter.raw / "late")
    assert winter.complete("two").months["2026-01"] == grown.months["2026-01"]


def test_a_month_stays_archived_until_all_its_files_are_back(winter):
    (winter.raw / "jan").rename(winter.folder / "attic")
    for day in range(1, 13):
        chain = winter.complete()
        assert history_is_kept(winter, chain)
        assert not chain.skipped
        (winter.folder / f"attic/{day}.csv").rename(winter.raw / f"restored-{day}.csv")
    chain = winter.complete()
    assert winter.listed(chain, "2026-01") == [f"restored-{day}.csv" for day in range(1, 13)]
    assert not chain.notes


def test_an_empty_folder_is_an_error_that_loses_nothing(winter):
    winter.raw.rename(winter.folder / "unmounted")
    winter.raw.mkdir()
    with pytest.raises(FileError, match=r"holds no recordings.*kept"):
        winter.complete()
    (winter.folder / "unmounted").replace(winter.raw)
    assert winter.plan() == winter.first


def test_a_damaged_archive_is_an_error(winter):
    shutil.rmtree(winter.raw / "jan")
    Path(winter.first.files("2026-01", "out")[0]).unlink()
    with pytest.raises(FileError, match="trackwatch forget CONFIG 2026-01"):
        winter.plan()


def test_forgetting_drops_a_month_or_nothing(winter):
    shutil.rmtree(winter.raw / "jan")
    with pytest.raises(TrackwatchError, match=r"\.\. has no history"):
        forget_months(winter.run, ["2026-01", ".."], None)
    assert history_is_kept(winter, winter.plan())
    forget_months(winter.run, ["2026-01"], None)
    assert {name: month.previous for name, month in winter.plan().months.items()} == {
        "2026-02": None
    }
