import numpy as np
import pytest


def statuses(evidence):
    return " ".join(area.status for area in evidence.areas)


def from_train(month, train, areas, **changes):
    def change(passing):
        if passing.at >= (month, train) and passing.area in areas:
            vars(passing).update(changes)

    return change


def test_a_healthy_line_learns_and_is_then_ok(site):
    found = site.run(3)
    assert [statuses(month) for month in found] == [
        "learning learning learning learning learning",
        "ok ok ok ok ok",
        "ok ok ok ok ok",
    ]
    assert (site.table(1, "passages.parquet")["status"] == "normal").mean() > 0.97
    assert site.table(3, "findings.csv").empty


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ({"ringing": 0.15}, "vibration at 44.2-62.5 Hz is up"),
        ({"width_s": 0.12}, "changed shape"),
        ({"gain": 0.6}, "amplitude is down 40%"),
    ],
)
def test_a_crack_is_found_dated_explained_and_never_learnt(site, damage, words):
    found = site.run(5, from_train(3, 20, "BC", **damage))
    for month in found[2:]:
        assert statuses(month) == "ok inspect inspect ok ok"
        (finding,) = month.findings
        assert finding.areas == ["B", "C"]
        assert abs(site.trains_off(finding.since, 3, 20)) <= 1
        assert words in finding.reason
    assert [month.findings[0].trend for month in found[2:4]] == ["new", "steady"]


@pytest.mark.parametrize("areas", ["A", "AB", "ABC"])
@pytest.mark.parametrize("damage", [{"ringing": 0.15}, {"width_s": 0.3}], ids=["mild", "misfit"])
def test_a_crack_is_found_on_the_shortest_lines(site, areas, damage):
    site.areas = areas
    found = site.run(4, from_train(3, 20, "AB", **damage))
    assert statuses(found[-1]) == " ".join(["inspect", "inspect", "ok"][: len(areas)])
    assert abs(site.trains_off(found[-1].findings[0].since, 3, 20)) <= 1


def test_a_crack_in_the_last_days_is_watched_and_then_dated_back(site):
    found = site.run(4, from_train(3, 43, "D", ringing=0.2))
    assert [month.areas[3].status for month in found[2:]] == ["watch", "inspect"]
    assert site.trains_off(found[3].areas[3].since, 3, 43) == 0


def test_slow_growth_is_caught_through_the_seasons(site):
    def change(passing):
        months = passing.month + passing.train / 50
        passing.width_s *= 1 + 0.06 * np.sin(months)
        passing.gain *= 1 + 0.15 * np.sin(months)
        if passing.area == "D":
            passing.ringing = 0.008 * max(0, months - 3)

    found = site.run(9, change)
    assert statuses(found[-1]) == "ok ok ok inspect ok"
    assert "rising" in [finding.trend for month in found for finding in month.findings]
    assert {area.status for month in found[1:] for area in month.areas if area.area != "D"} == {
        "ok"
    }


def test_a_change_at_all_places_is_the_environment(site):
    found = site.run(5, from_train(3, 10, "ABCDE", ringing=0.1))
    assert [statuses(month) for month in found[2:]] == ["ok ok ok ok ok"] * 3
    assert "all places at once" in found[2].environment
    assert len(found[2].vehicles) <= 2
    assert found[4].environment == ""


def test_new_units_on_the_whole_line_neither_alarm_nor_hide(site):
    def change(passing):
        if passing.month >= 3:
            passing.gain, passing.noise = (600 if passing.area == "E" else 1000), 10

    assert statuses(site.run(3, change)[-1]) == "ok ok ok ok inspect"


def test_one_train_at_all_places_is_the_vehicle(site):
    def change(passing):
        passing.ringing = 0.3 * (passing.train % 10 == 3)

    found = site.run(3, change)
    assert statuses(found[-1]) == "ok ok ok ok ok"
    trains = site.table(3, "trains.csv")
    assert trains.index[trains["status"] == "abnormal"].tolist() == [3, 13, 23, 33, 43]


@pytest.mark.parametrize(
    ("fault", "word"),
    [
        ({"gain": 0}, "dead"),
        ({"gain": 0, "noise": 0}, "stuck"),
        ({"limit": 0.5}, "clipping"),
        ({"noise": 0.05}, "noisy"),
    ],
)
def test_a_failed_channel_is_not_damage(site, fault, word):
    for month in site.run(4, from_train(3, 20, "B", **fault))[2:]:
        assert statuses(month) == "ok sensor_fault ok ok ok"
        assert word in month.areas[1].reason
        assert site.trains_off(month.areas[1].since, 3, 20) == 0


def test_a_channel_that_works_again_is_judged_again(site):
    def change(passing):
        if passing.area == "B" and (3, 0) <= passing.at < (4, 5):
            passing.noise = 0.05

    assert [month.areas[1].status for month in site.run(4, change)[2:]] == ["sensor_fault", "ok"]


def test_an_area_that_is_no_longer_recorded_is_never_ok(site):
    for month in site.run(4, from_train(3, 20, "E", recorded=False))[2:]:
        assert statuses(month) == "ok ok ok ok no_data"


def test_inspect_outlasts_the_signs_and_the_sensor(site):
    def change(passing):
        if passing.area == "B":
            passing.ringing = 0.2 * (passing.month == 3)
            passing.recorded = passing.month != 5

    assert [month.areas[1].status for month in site.run(5, change)[2:]] == ["inspect"] * 3


def test_a_new_train_type_is_learnt_and_does_not_hide_a_crack(site):
    def change(passing):
        if passing.month >= 3 and passing.train % 2:
            passing.cars = 5
        if passing.month >= 5 and passing.area == "A":
            passing.ringing = 0.15

    found = site.run(5, change)
    assert found[2].train_types == {"type 1": 25, "type 2": 25}
    assert [statuses(month) for month in found[2:]] == ["ok ok ok ok ok"] * 2 + [
        "inspect ok ok ok ok"
    ]


def test_a_type_that_arrives_over_a_crack_is_not_called_normal(site):
    def change(passing):
        passing.cars = 5 if passing.month >= 4 else 3
        passing.ringing = 0.15 * (passing.month >= 3 and passing.area == "A")

    assert site.run(5, change)[-1].areas[0].status == "inspect"
    assert set(site.table(5, "passages.parquet").query("area == 'A'")["status"]) == {"unscored"}


def test_directions_are_types_of_their_own(site):
    def change(passing):
        passing.reverse = passing.train % 2 == 1

    site.run(1, change)
    types = site.table(1, "trains.csv")["train_type"]
    assert types[::2].nunique() == types[1::2].nunique() == 1
    assert types[0] != types[1]


def test_braking_trains_are_never_abnormal(site):
    def change(passing):
        if passing.month == 3 and passing.train % 4 == 0:
            passing.braking = 0.006 * passing.train

    found = site.run(3, change)
    passages = site.table(3, "passages.parquet")
    braking = passages["recording"].str[2:5].astype(int).isin(range(8, 50, 4))
    assert set(passages["status"][braking]) <= {"normal", "unusable"}
    assert statuses(found[-1]) == "ok ok ok ok ok"


def test_a_repair_starts_a_new_baseline(site):
    def change(passing):
        if passing.area == "B":
            passing.ringing = 0.2 * ((3, 0) <= passing.at < (4, 20))
            passing.gain = 1.6 if passing.at >= (4, 20) else 1

    site.write("feedback", "area,verdict,date\nb,repaired,2026-04-10\n")
    found = site.run(6, change)
    assert [m.areas[1].status for m in found[2:]] == ["inspect", "learning", "learning", "ok"]


def test_feedback_confirms_and_clears(site):
    site.write("feedback", "area,verdict,date\nA,confirmed,2026-03-05\nD,false alarm,2026-04-02\n")
    found = site.run(4, from_train(3, 0, "D", ringing=0.2))
    assert [statuses(month) for month in found[2:]] == [
        "inspect ok ok inspect ok",
        "inspect ok ok learning ok",
    ]


def test_chainage_orders_the_line_and_splits_findings(site):
    site.write("chainage", "area,chainage_m\nA,100\nB,105\nC,400\nD,405\nE,95\n")
    found = site.run(3, from_train(3, 0, "BC", ringing=0.2))
    assert [area.area for area in found[-1].areas] == list("EABCD")
    assert sorted(site.table(3, "findings.csv")["chainage_m"]) == [105, 400]
