"""Verdicts from month to month."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from trackwatch.flights.compare import compare_updates
from trackwatch.flights.settings import FlightSettings
from trackwatch.report.flights import flights_chapter
from trackwatch.report.flights_comparison import write_comparison
from trackwatch.simulation.fleet import NEW_PROCEDURE, Fleet, write_demo_fleet


def bump(rows, column="alt", size=150, middle=50):
    """An event that lasts about 20 s, by default 100 s before the end."""
    rows[column] += size * np.exp(-0.5 * ((rows.index - middle) / 4) ** 2)


def test_the_first_period_is_the_earliest_months_with_enough_flights_and_is_scored(study):
    months = [study.month(number, count) for number, count in enumerate([10, 30, 70, 20], 1)]
    bump(months[0]["M1-4"])
    study.write_long(months[0], "1")
    assert set(study.run()["status"]) == {"unscored"}
    study.write_long(months[1], "2")
    assert study.run()["score"].notna().all()
    assert not study.summary.first_periods[0].complete
    study.write_long(months[2] | months[3], "rest")
    results = study.run()
    (first,) = study.summary.first_periods
    assert (first.months, first.flights) == (("2025-01", "2025-02", "2025-03"), 110)
    odd = results.loc["M1-4"]
    assert (odd["status"], odd["parameter"]) == ("abnormal", "alt")
    assert abs(odd["moment_s"] + 100) < 7
    assert (results["status"] == "abnormal").sum() <= 2


def test_each_group_has_its_own_model(study):
    flights = study.month(1, 100)
    for index, rows in enumerate(flights.values()):
        rows["type"] = ["A320", "B777"][index % 2]
    flights["M1-0"]["type"], flights["M1-2"]["type"], flights["M1-4"]["type"] = "B777", "C172", ""
    study.write_long(flights, "all")
    results = study.run("group_by: Type, min_flights: 40")
    assert sorted(first.group for first in study.summary.first_periods) == ["A320", "B777"]
    statuses = results.loc[["M1-0", "M1-1", "M1-2", "M1-4"], "status"].tolist()
    assert statuses == ["abnormal", "normal", "unscored", "unusable"]


def test_feedback_carries_over_to_later_flights_of_the_same_kind_only(study):
    first, second = study.month(1, 120), study.month(2, 60)
    for flights, name in [(first, "M1-0"), (second, "M2-1"), (second, "M2-2")]:
        bump(flights[name])
    bump(second["M2-2"], "speed", 25, middle=15)
    bump(second["M2-3"], size=600)
    bump(second["M2-4"], size=-150)
    # So many would found a cluster, and become normal, if the event had not been confirmed.
    alike = [f"M2-{index}" for index in range(20, 60)]
    for rows in [first["M1-1"], *(second[name] for name in alike)]:
        bump(rows, "speed", -30, middle=80)
    study.write_long(first, "1")
    study.write_long(second, "2")
    (study.folder / "feedback.csv").write_text(
        "flight,verdict,note\nM1-0,acceptable,noise abatement\nm1-1,confirmed,wind shear\n"
        "M9-9,confirmed,\n"
    )
    results = study.run()
    assert results.loc[["M1-0", "M2-1"], "status"].tolist() == ["normal", "normal"]
    assert results.loc["M2-1", "reason"].startswith("like the accepted flight M1-0")
    assert set(results.loc[["M2-2", "M2-3", "M2-4", *alike], "status"]) == {"abnormal"}
    assert (
        results.loc[alike, "reason"]
        .str.contains("confirmed event M1-1 (wind shear)", regex=False)
        .all()
    )
    assert study.summary.changes == []
    assert study.unused_feedback == [
        "line 4, M9-9: no scored flight has that name. Copy it from flights.csv."
    ]


def test_a_late_replaced_or_removed_file_changes_its_month_and_no_earlier_one(study):
    study.write_long(study.month(1, 40), "1")
    february = study.month(2, 3)
    study.write_long(february, "2")
    study.run("min_flights: 40")
    january = study.folder / "results/flights/2025-01/flights.csv"
    written_ns = january.stat().st_mtime_ns
    late = february["M2-0"].copy()
    late.to_csv(study.raw / "late.csv", index=False)
    assert study.run("min_flights: 40").loc["late.csv", "status"] == "normal"
    bump(late, size=400)
    late.to_csv(study.raw / "late.csv", index=False)
    assert study.run("min_flights: 40").loc["late.csv", "status"] == "abnormal"
    (study.raw / "late.csv").unlink()
    assert "late.csv" not in study.run("min_flights: 40").index
    assert january.stat().st_mtime_ns == written_ns


def test_a_deleted_table_makes_the_planner_ask_for_it_again(study):
    study.write_long(study.month(1, 5), "1")
    study.run()
    stamp = study.folder / "results/work/stamps/flights/tables.json"
    planned = stamp.read_text()
    (study.folder / "results/flights/2025-01/flights.csv").unlink()
    study.run()
    assert stamp.read_text() != planned


def test_an_archived_month_is_scored_again_but_never_against_another_anchor(study):
    study.write_long(study.month(1, 40), "1")
    study.write_long(study.month(2, 40), "2")
    expected = study.run("phase: {before_s: 150}, samples: 16")
    study.run("phase: {before_s: 150}")
    (study.raw / "1.parquet").unlink()
    pd.testing.assert_frame_equal(study.run("phase: {before_s: 150}, samples: 16"), expected)
    moved = study.run("phase: {anchor: start}").query("month == '2025-01'")
    assert set(moved["reason"]) == {"was archived with its phase anchored elsewhere (the end)"}


def test_the_simulated_fleets_procedures_and_events_are_found_and_reported(study):
    truth = write_demo_fleet(study.raw, 5, Fleet(n_months=8, flights_per_month=130))
    results = study.run("phase: {anchor: {parameter: height_ft, falls_below: 5}, before_s: 240}")
    flights = truth.join(results[["status", "cluster"]], on="flight")
    abnormal, event = flights["status"] == "abnormal", flights["event"] != ""
    new = (flights["procedure"] == NEW_PROCEDURE) & (flights["month"] == "2025-07")
    assert abnormal[event].mean() > 0.9
    assert abnormal[~event & ~new].mean() <= 0.01
    assert [(change.month, change.kind) for change in study.summary.changes] == [
        ("2025-07", "born")
    ]
    assert adjusted_rand_score(flights["procedure"][~event], flights["cluster"][~event]) > 0.95

    months, png = study.folder / "comparison.parquet", study.folder / "comparison.png"
    compare_updates(study.gathered[0], settings=FlightSettings(recordings=study.raw), out=months)
    write_comparison(months, table=study.folder / "comparison.csv", png=png)
    table = pd.read_csv(study.folder / "comparison.csv", index_col="method")
    assert table.loc[["published update", "trackwatch"], "clusters at the end"].tolist() == [3, 4]
    chapter = flights_chapter([*study.gathered, months, png], simulated=True)
    assert chapter.headline == f"2025-08: {abnormal[-130:].sum()} of 130 flights abnormal"
    assert "cluster 3 was born" in chapter.body


def test_names_stay_text_in_the_report_and_in_spreadsheets(study):
    flights = study.month(1, 40)
    flights["=<b>$x^$"] = flights.pop("M1-0")
    bump(flights["=<b>$x^$"], size=500)
    study.write_long(flights, "all")
    assert study.run().index[0] == "'=<b>$x^$"
    body = flights_chapter(study.gathered, simulated=False).body
    assert "=&lt;b&gt;$x^$" in body
    assert "<b>" not in body


def test_a_month_without_scores_is_never_reported_as_clear(study):
    study.write_long(study.month(1, 5), "all")
    study.run()
    chapter = flights_chapter(study.gathered, simulated=False)
    assert (chapter.headline, chapter.urgent) == (
        "2025-01: none of 5 flights could be scored",
        True,
    )


@pytest.mark.parametrize(
    "settings", ["parameters: speed", "samples: 2", "min_flights: 20, forgetting: 0.9"]
)
def test_tiny_months_empty_months_and_undated_flights_are_scored_and_drawn(study, settings):
    for number, count in {1: 101, 2: 1, 4: 3}.items():
        study.write_long(study.month(number, count), number)
    study.write_long({f"U{k}": study.approach(0.0) for k in range(31)}, "undated")
    results = study.run(settings)
    assert results["score"].notna().sum() == 136
    assert (results["status"] == "abnormal").sum() <= 2
    assert flights_chapter(study.gathered, simulated=False).headline.startswith("2025-04: ")


def test_among_identical_flights_any_departure_is_abnormal(study):
    rows = study.approach().assign(warning=0.0)
    flights = {f"F{k}": rows.assign(time=rows["time"] + 300 * k) for k in range(40)}
    flights["F3"].loc[40:60, "warning"] = 1.0
    study.write_long(flights, "all")
    results = study.run()
    assert results.loc[results["status"] != "normal", "parameter"].to_dict() == {"F3": "warning"}
    assert "1 of 40" in flights_chapter(study.gathered, simulated=False).headline
