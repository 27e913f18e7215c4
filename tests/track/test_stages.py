from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from trackwatch.errors import FileError, TrackwatchError
from trackwatch.recordings.listing import Listing
from trackwatch.track.columns import read_areas, texts, write_columns
from trackwatch.track.feedback import month_feedback
from trackwatch.track.layout import lay_out
from trackwatch.track.linking import link_passages
from trackwatch.track.month import monitor_month
from trackwatch.track.settings import TrackSettings


def test_time_scale_is_duration_over_that_of_the_named_standard(site):
    site.trains, site.settings = 6, {"standard": "1-004.parquet"}
    site.run(1)
    paces = np.array([np.random.default_rng([1, train]).uniform(0.85, 1.2) for train in range(6)])
    passages = site.table(1, "passages.parquet").query("area == 'C'")
    np.testing.assert_allclose(passages["time_scale"], paces[4] / paces, rtol=2e-3)
    assert set(passages["status"]) == {"unscored"}
    assert passages["score"].isna().all()


def test_a_standard_that_is_not_there_is_named(site):
    site.trains, site.settings = 2, {"standard": "nowhere.csv"}
    with pytest.raises(TrackwatchError, match=r"nowhere\.csv"):
        site.run(1)


def test_months_without_files_are_no_data_and_lose_nothing(site):
    site.areas, site.idle_months = "ABC", (1, 3)
    found = site.run(4)
    assert [month.areas[0].status for month in found] == ["no_data", "learning", "no_data", "ok"]
    assert site.table(3, "passages.parquet").empty


def test_names_stay_text_in_a_spreadsheet(site):
    site.areas, site.trains = ["=1+1", "@b"], 2
    site.run(1)
    assert site.table(1, "areas.csv")["area"].tolist() == ["'=1+1", "'@b"]


def test_state_does_not_grow_with_history(site):
    site.areas = "A"
    site.run(9)
    sizes = [(site.folder / f"2026-0{month}/areas.npz").stat().st_size for month in (7, 9)]
    assert sizes[1] < 1.02 * sizes[0]


def test_a_later_entry_leaves_earlier_months_alone(site):
    def text(rows, month):
        site.write("feedback", "area,verdict,date\n" + rows)
        return month_feedback(TrackSettings(recordings=site.folder, **site.settings), month, "AB")

    first, second = "A,repaired,2026-02-28\n", "B,confirmed,2026-03-01\n"
    assert text(first, "2026-02") == text(first + second, "2026-02") != text("", "2026-02")
    assert text(first, "2026-03") != text(first + second, "2026-03")
    with pytest.raises(FileError, match=r"line 2.*'Q'"):
        text("Q,repaired,2026-02-01\n", "2026-02")
    with pytest.raises(FileError, match="add the date"):
        text("A,repaired,\n", "2026-02")


def test_numbered_areas_lie_in_the_order_of_their_numbers(tmp_path):
    settings = TrackSettings(recordings=tmp_path)
    assert lay_out(["ch10", "ch9", "ch1"], settings).names == ["ch1", "ch9", "ch10"]
    assert lay_out(["west", "middle", "east"], settings).names == ["west", "middle", "east"]


def test_trains_are_followed_along_a_line_longer_than_their_headway():
    rng = np.random.default_rng(0)
    truth = [np.flatnonzero(rng.uniform(size=20) > 0.1) for _ in range(400)]
    truth[0] = np.arange(20)
    middle_s = np.concatenate([90.0 * seen + 0.3 * area for area, seen in enumerate(truth)])
    bounds = np.cumsum([0, *map(len, truth)])
    rows = [slice(start, stop) for start, stop in pairwise(bounds)]
    links = link_passages(middle_s, np.full(len(middle_s), 7.0), rows)
    assert links.train.tolist() == np.concatenate(truth).tolist()
    assert set(links.direction) == {1}


def test_some_areas_are_read_back_from_several_files(tmp_path):
    rng = np.random.default_rng(0)
    tables = [
        {"area": texts(sorted(rng.choice(list("abcd"), n))), "row": rng.normal(size=(n, 3))}
        for n in (9000, 0, 5)
    ]
    paths = [tmp_path / f"{number}.parquet" for number in range(3)]
    for table, path in zip(tables, paths, strict=True):
        write_columns(table, path)
    expected = [table["row"][table["area"] == area] for area in "da" for table in tables]
    np.testing.assert_array_equal(read_areas(paths, ["D", "z", "a"])["row"], np.vstack(expected))


def monitor(folder, areas, results):
    files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.*"))
    listing = Listing(month="undated", files=tuple(files))
    monitor_month(listing, areas, TrackSettings(recordings=folder), results)
    return pd.read_parquet(results / "passages.parquet")


@pytest.mark.realdata
def test_the_one_train_on_the_bridge_is_found_in_each_gauge(real_data, tmp_path):
    passages = monitor(real_data / "bridge-passages/raw", "12345", tmp_path)
    train = passages[passages["recording"] == "1603161045.txt"]
    assert train["area"].tolist() == ["1", "2", "3"]
    assert train["start"].between(14, 15.2).all()
    assert passages.drop(train.index)["status"].tolist() in ([], ["unusable"])


@pytest.mark.realdata
def test_real_trains_align_at_their_known_speeds(real_data, tmp_path):
    areas = ["midspan", "towards_trondheim", "towards_heimdal"]
    passages = monitor(real_data / "bridge-passages/cut", areas, tmp_path)
    midspan = passages[passages["area"] == "midspan"]
    scales = midspan["time_scale"].to_numpy()
    assert scales[1:3] / scales[0] == pytest.approx([0.977, 1.247], rel=0.01)
    assert (midspan["correlation"][:3] >= 0.98).all()
    assert midspan["status"].tolist() == ["unscored"] * 3 + ["unusable"]


@pytest.mark.realdata
def test_drops_that_missed_the_impact_are_not_normal(real_data, tmp_path):
    passages = monitor(real_data / "drop-tests", "12", tmp_path)
    missed = passages["recording"].str.contains(r"_(?:00|27)\.lvm")
    assert "normal" not in set(passages["status"][missed])
    assert passages["recording"][~missed].nunique() == 81
    assert (passages["status"][~missed] == "normal").mean() > 0.85
