"""The forms in which flights arrive."""

import shutil

import numpy as np
import pandas as pd
import pytest

from trackwatch.errors import FileError

FEBRUARY_S = 1_738_368_000


def test_files_a_long_table_and_shuffled_rows_give_the_same_scores(study):
    flights = study.month(1, 32)
    study.write_long(flights, "all")
    from_table = study.run()
    (study.raw / "all.parquet").unlink()
    shutil.rmtree(study.folder / "results")
    for name, rows in flights.items():
        untidy = pd.concat([rows, rows.iloc[5:9]]).sample(frac=1, random_state=0)
        untidy.rename(columns=str.upper).to_csv(study.raw / f"{name}.csv", index=False)
    from_files = study.run()
    assert from_files["score"].notna().all()
    assert (
        from_files["score"].rename(lambda path: path[:-4]).to_dict()
        == from_table["score"].to_dict()
    )


@pytest.mark.parametrize(
    ("phase", "month"),
    [
        ("{}", "2025-02"),
        ("{anchor: start, after_s: 60}", "2025-01"),
        ("{anchor: start, after_s: 100}", "2025-02"),
    ],
)
def test_a_flight_belongs_to_the_month_in_which_its_phase_ends(study, phase, month):
    study.approach(FEBRUARY_S - 100).to_csv(study.raw / "midnight.csv", index=False)
    assert study.run(f"phase: {phase}")["month"].to_dict() == {"midnight.csv": month}
    assert list(study.chain.months) == [month]


def test_a_flight_that_goes_on_in_the_next_table_is_joined(study):
    flights = study.month(1, 35) | {"split": study.approach(FEBRUARY_S - 100)} | study.month(2, 5)
    study.write_long({k: f[f["time"] < FEBRUARY_S] for k, f in flights.items()}, "january")
    study.write_long({k: f[f["time"] >= FEBRUARY_S] for k, f in flights.items()}, "february")
    results = study.run()
    assert results.loc[["split"], ["month", "status"]].to_numpy().tolist() == [
        ["2025-02", "normal"]
    ]


def test_a_call_sign_that_comes_again_is_another_flight(study):
    days = [
        study.approach(FEBRUARY_S + day * 86400).assign(callsign=name)
        for day in (0, 1)
        for name in "ABC"
    ]
    pd.concat(days).to_csv(study.raw / "adsb.csv", index=False)
    expected = {f"{name} 2025-02-0{day} 00:03" for day in (1, 2) for name in "ABC"}
    assert set(study.run().index) == expected


def test_short_gaps_are_bridged_and_long_gaps_and_short_flights_are_unusable(study):
    flights = study.month(1, 60)
    flights["M1-0"] = flights["M1-0"].drop(range(40, 44))
    flights["M1-1"].loc[30:59, "speed"] = np.nan
    flights["M1-2"] = flights["M1-2"].iloc[50:]
    flights["M1-3"]["alt"] = np.nan
    flights["slow"] = study.approach(step_s=20)
    study.write_long(flights, "all")
    results = study.run("parameters: [alt, speed]")
    assert results.loc[results["status"] == "unusable", "reason"].to_dict() == {
        "M1-1": "speed has a gap of 62 s, where the usual step is 2 s",
        "M1-2": "too short: it has 100 s before the end, and the phase needs 3.3 min",
        "M1-3": "has no values of alt",
    }


def test_an_event_anchors_flights_whatever_follows_it(study):
    flights = study.month(1, 40)
    for index, (name, rows) in enumerate(flights.items()):
        taxi_s = rows["time"].iloc[-1] + 2 * np.arange(1, 2 * index + 2)
        flights[name] = pd.concat([rows, pd.DataFrame({"time": taxi_s, "alt": 0.0, "speed": 10.0})])
    flights["M1-7"]["alt"] += 500
    study.write_long(flights, "all")
    results = study.run("phase: {anchor: {parameter: alt, falls_below: 100}, before_s: 100}")
    assert results.loc["M1-7", "reason"] == "alt never falls below 100"
    kinds = [int(name[3:]) % 2 for name in results.index]
    assert pd.crosstab(kinds, results["cluster"].to_numpy()).to_numpy().tolist() == [
        [20, 0],
        [0, 19],
    ]


def test_angles_and_switches_are_recognised_and_north_is_not_odd(study):
    flights = study.month(1, 60)
    for rows in flights.values():
        rows["psi"] = (study.rng.normal(0, 2) + study.rng.normal(0, 1, len(rows))) % 360
        rows["gear"] = 1.0 * (rows.index > study.rng.normal(50, 3))
        rows["version"] = 3.5
    flights["M1-5"]["psi"] = (flights["M1-5"]["psi"] - 40) % 360
    study.write_long(flights, "all")
    results = study.run()
    layout = study.summary.first_periods[0].layout
    assert (layout.angles, layout.discrete, layout.left_out) == (("psi",), ("gear",), ("version",))
    assert (results.index[0], results["parameter"].iloc[0]) == ("M1-5", "psi")
    assert (results["parameter"] == "psi").sum() == 1


@pytest.mark.parametrize("form", ["%Y-%m", "%Y%m", "%m/%Y", "%B %Y", "%Y-%m-%d"])
def test_a_table_of_features_is_split_by_its_month_column(study, form):
    months = pd.to_datetime(["2024-12-01", "2025-02-01"]).strftime(form).repeat(30)
    table = pd.DataFrame(study.rng.normal(size=(60, 3)), columns=["a", "b", "c"])
    table.loc[40, "b"], table.loc[41, "c"] = 30, np.nan
    table.assign(flight=range(60), period=months).to_csv(study.raw / "features.csv", index=False)
    results = study.run("month_column: period")
    assert results["month"].value_counts().to_dict() == {"2024-12": 30, "2025-02": 30}
    assert results.loc["40", "reason"].startswith("b is 30 where")
    assert results.loc["41", "reason"] == "has no values of c"


def test_a_table_of_features_under_a_new_name_is_not_counted_twice(study):
    table = pd.DataFrame({"flight": range(40), "month": "2025-01", "a": study.rng.normal(size=40)})
    table.to_csv(study.raw / "january.csv", index=False)
    expected = study.run()
    (study.raw / "january.csv").unlink()
    table.iloc[::-1].to_csv(study.raw / "so far.csv", index=False)
    pd.testing.assert_frame_equal(study.run(), expected)


def test_an_ambiguous_month_is_refused(study):
    (study.raw / "features.csv").write_text("flight,month,a\nA,Jan-01,1.5\nB,Feb-01,2.5\n")
    with pytest.raises(FileError, match="holds 'Jan-01', which does not say a year and a month"):
        study.run()


def test_a_misspelt_parameter_is_refused_with_a_suggestion(study):
    study.write_long(study.month(1, 2), "all")
    with pytest.raises(FileError, match=r"named 'sped'. Did you mean speed\?"):
        study.run("parameters: [alt, sped]")


def test_a_table_of_many_flights_is_not_taken_for_one(study):
    flights = study.month(1, 2) | study.month(2, 2)
    pd.concat(f.assign(leg=k) for k, f in flights.items()).to_csv(
        study.raw / "all.csv", index=False
    )
    with pytest.raises(FileError, match=r"flights\.flight_id"):
        study.run()
    assert set(study.run("flight_id: leg").index) == set(flights)


@pytest.mark.realdata
def test_the_dashlink_recorder_file_goes_through_the_study(study, real_data):
    (study.raw / "flight.mat").symlink_to(real_data / "flights-dashlink/666200402020631.mat")
    results = study.run(
        "parameters: [RALT, CAS, FLAP, TH], "
        "phase: {anchor: {parameter: RALT, falls_below: 5}, before_s: 180}"
    )
    assert results[["month", "status"]].to_numpy().tolist() == [["2004-02", "unscored"]]
