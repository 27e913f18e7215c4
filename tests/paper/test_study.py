"""The experiments from recordings to the report, on a simulated line whose fibre comes loose."""

import shutil
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from trackwatch.errors import TrackwatchError
from trackwatch.paper import pool, severity
from trackwatch.paper.draw import draw_passages
from trackwatch.paper.results import Draw
from trackwatch.paper.scenarios import run_scenarios
from trackwatch.paper.settings import PaperSettings
from trackwatch.paper.sources import PaperPlan, Source
from trackwatch.recordings.listing import Listing
from trackwatch.recordings.settings import ReadSettings
from trackwatch.report.page import write_report
from trackwatch.report.paper_captions import CAPTIONS
from trackwatch.report.paper_figures import draw_figures, draw_severity
from trackwatch.simulation.line import Crack, Line, day_s, simulate_line, write_run
from trackwatch.simulation.track import SIX_CARS, Damage

AREAS = ("west $x^$ <b>", "=east")
LINE = Line(
    n_areas=2,
    n_months=4,
    trains_per_month=100,
    cracks=(Crack(0, Damage("coupling", 0.95), since_s=day_s(3, 20)),),
    short_trains_since_s=0,
    wheel_flat_share=0,
    braking_share=0,
)
MONTHS = ["2025-01", "2025-02", "2025-03", "2025-04"]


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """The recordings' folder, and the stock of the train in each."""
    root = tmp_path_factory.mktemp("line")
    stock = {
        write_run(root, list(AREAS), run).relative_to(root).as_posix(): run.train.stock
        for run in simulate_line(LINE, seed=0)
    }
    return root, stock


def plan(line, folder, archived=()):
    sources = []
    for month in MONTHS:
        files = tuple(name for name in line[1] if name.startswith(month))
        listing = folder / f"{month}.json"
        listing.write_text(Listing(month=month, files=files).model_dump_json())
        sources.append(Source(month=month, name="0", listing=listing, archived=month in archived))
    return PaperPlan(sources=sources)


def draw(line, folder, *, archived=(), root=None, standard=None, **settings):
    draw_passages(
        plan(line, folder, archived),
        root=root or line[0],
        reading=ReadSettings(),
        standard=standard,
        settings=PaperSettings(**{"areas": AREAS, "damaged_since": "2025-03-20", **settings}),
        kept=folder / "kept",
        draw=folder / "draw.npz",
        reach=folder / "reach.json",
    )
    return Draw.load(folder / "draw.npz")


@pytest.fixture(scope="module")
def study(line, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    drawn = draw(line, folder)
    options = {"n_components": 10, "false_alarm_rate": 0.005, "simulated": False}
    run_scenarios(folder / "draw.npz", fits=folder / "fits.npz", folder=folder, **options)
    return folder, drawn


@pytest.fixture
def archive(study, tmp_path):
    """Options for a draw from the study's copies, with every raw file gone."""
    shutil.copytree(study[0] / "kept", tmp_path / "kept")
    return {"folder": tmp_path, "archived": MONTHS, "root": tmp_path / "gone"}


def test_matrices_are_composed_as_in_the_paper(study):
    drawn = study[1]
    expected = {"A": (0, 0), "B": (1, 1), "A-B": (0, 1), "B-A": (1, 0)}
    for name, (main, other) in expected.items():
        rows = drawn.scenario(name)
        assert len(set(rows)) == 130
        assert drawn.area[rows].tolist() == [main] * 100 + [other] * 30
        assert drawn.damaged[rows].tolist() == [False] * 115 + [True] * 15
    assert len(drawn.rows(1, damaged=False)) == 130


def test_passages_are_of_one_train_type_and_labelled_by_the_date(line, study):
    drawn = study[1]
    assert {line[1][name] for name in drawn.recording} == {SIX_CARS}
    since = datetime(2025, 3, 20, tzinfo=UTC)
    assert drawn.damaged.tolist() == [datetime.fromisoformat(s) >= since for s in drawn.start]
    assert drawn.correlation[~drawn.damaged].min() > 0.9


def test_the_published_rule_finds_passages_that_have_lost_their_signal(study):
    table = pd.read_csv(study[0] / "tables/table2_single_area.csv").set_index(
        ["scenario", "metric"]
    )
    assert table.loc[("A", "damage_recall"), "gsppca"] == 100
    assert table.loc[("A", "false_alarm_rate"), "gsppca"] == 0
    assert table.loc[("B", "f1"), "all_healthy"] == 93.88
    assert table.loc[("B", "f1"), "published_gsppca"] == 93.51
    assert r"Metric (\%)" in (study[0] / "tables/table3_across_areas.tex").read_text()


def test_every_column_of_every_matrix_is_listed(study):
    listed = pd.read_csv(study[0] / "tables/passages.csv")
    assert listed["matrix"].value_counts().tolist() == [130] * 5
    assert set(listed["area"]) == {AREAS[0], "'=east"}


def test_figures_and_report_are_made_whatever_the_areas_are_called(study):
    folder = study[0]
    figures = folder / "figures"
    draw_figures(folder / "draw.npz", fits=folder / "fits.npz", simulated=False, folder=figures)
    expected = {f"{name}.{kind}" for name in CAPTIONS for kind in ("png", "pdf")}
    assert {path.name for path in figures.iterdir()} == expected
    write_report(folder / "report.html", skipped_csv=folder / "skipped.csv", paper=folder)
    page = (folder / "report.html").read_text()
    assert page.count('src="data:image/png') == len(CAPTIONS)
    assert "west $x^$ &lt;b&gt;" in page


def test_archiving_the_raw_files_leaves_the_draw_as_it_was(line, study, archive):
    np.testing.assert_array_equal(draw(line, **archive).aligned, study[1].aligned)


def test_the_seed_decides_the_draw(line, study, archive):
    assert set(draw(line, **archive, seed=1).recording) != set(study[1].recording)


def test_too_few_passages_is_an_error_that_counts_them(line, archive):
    with pytest.raises(TrackwatchError, match=r"need 115 healthy .* but 100 whole ones"):
        draw(line, **archive, damaged_since="2025-02-01")


def test_months_archived_before_the_study_are_named_in_the_error(line, tmp_path):
    with pytest.raises(TrackwatchError, match="raw files of 2025-01, 2025-02 were archived"):
        draw(line, tmp_path, archived=MONTHS[:2])


def test_a_named_standard_decides_the_train_type(line, archive):
    short = next(name for name, stock in line[1].items() if stock != SIX_CARS)
    with pytest.raises(TrackwatchError, match=f"fit the standard signal, from {short}"):
        draw(line, **archive | {"root": line[0]}, standard=short)
    with pytest.raises(TrackwatchError, match="Name another recording"):
        draw(line, **archive, standard="nowhere.csv")


def test_a_full_pool_reads_only_the_months_nearest_the_damage(line, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "POOL_SIZE", {"healthy": 70, "damaged": 10})
    settings = PaperSettings(areas=AREAS, damaged_since="2025-03-20")
    kept = tmp_path / "kept"
    found = pool.gather_pool(plan(line, tmp_path), line[0], ReadSettings(), settings, kept)
    assert [len(group) for group in found.groups.values()] == [70, 10, 70, 10]
    assert sorted(path.name for path in kept.iterdir()) == ["2025-02", "2025-03"]
    assert found.last_month == "2025-03"


def test_severity_curves_rise_with_the_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(severity, "SEVERITIES", {"ringing": (1e-4, 1.0), "coupling": (0.97,)})
    monkeypatch.setattr(severity, "N_SEEDS", 1)
    table = tmp_path / "curves.csv"
    curves = severity.measure_severity(0, n_components=10, false_alarm_rate=0.005, table=table)
    recall = curves.set_index(["kind", "severity", "method"])["damage_recall"]
    assert recall["ringing", 1e-4, "damage_detector"] < 20 < recall["ringing", 1, "damage_detector"]
    assert recall["coupling", 0.97, "gsppca"] == 100
    assert set(pd.read_csv(table)["data"]) == {"simulated"}
    draw_severity(curves, stem=tmp_path / "curves")
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
