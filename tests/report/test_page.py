import os
import shutil
import subprocess
from html.parser import HTMLParser

import pandas as pd
import pytest

from trackwatch.report.page import write_report
from trackwatch.track.evidence import AreaVerdict, Evidence, Exhibit, Finding, Vehicle, Waveform

HOSTILE = "\"'></title></svg><script>document.title='ran'</script><img src=x>{{ 7*7 }} $µ 轨道"
SINCE = "2026-03-15T08:30:00+01:00"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Page(HTMLParser):
    """A page's elements and its visible text."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.text += f" {data}"

    def all(self, tag):
        return [attrs for name, attrs in self.elements if name == tag]


def exhibit(area, text="made up", **changes):
    waveform = Waveform(
        train_type=text,
        recording=text,
        status="abnormal",
        duration_s=8,
        passage=[0, 1.5, 0],
        healthy_low=[0, 0.9, 0],
        healthy_high=[0, 1.1, 0],
        band_edges_hz=[10, 20, 40],
        excess_db=[[0, 1], [30, 7]],
        departs_at_s=4,
        departs_in=text,
    )
    scores = {"times_s": [1.77e9, 1.771e9, 1.78e9], "scores": [0.1, 0.5, 9], "threshold": 2.3}
    return Exhibit(**{"area": area, "waveform": waveform, "onset_s": 1.78e9, **scores, **changes})


def month(name, statuses, text="made up", **changes):
    facts = {"since": SINCE, "reason": text, "chainage_m": None, "severity": 2}
    areas = [
        AreaVerdict(area=area, status=status, passages=80, abnormal=1, unusable=0, **facts)
        for area, status in statuses.items()
    ]
    alarms = [(area, status) for area, status in statuses.items() if status in ("inspect", "watch")]
    findings = [
        Finding(rank=rank, areas=[area], worst_area=area, status=status, trend="new", **facts)
        for rank, (area, status) in enumerate(alarms, 1)
    ]
    return Evidence(
        month=name,
        dated=name != "undated",
        last_train="" if name == "undated" else SINCE,
        areas=areas,
        findings=findings,
        exhibits=[exhibit(area, text) for area in list(statuses)[:3]],
        train_types={text: 80},
        vehicles=[Vehicle(start=SINCE, train_type=text, recording=text, reason=text)],
        environment=text,
    ).model_copy(update=changes)


@pytest.fixture
def build(tmp_path):
    def build(*months, skipped=(), **options):
        track = [tmp_path / f"{evidence.month}.json" for evidence in months]
        for path, evidence in zip(track, months, strict=True):
            path.write_text(evidence.model_dump_json(), encoding="utf-8")
        lists = [tmp_path / f"skipped{number}.parquet" for number in range(len(skipped))]
        for path, rows in zip(lists, skipped, strict=True):
            pd.DataFrame(rows, columns=["file", "reason"]).to_parquet(path)
        report, csv = tmp_path / "report.html", tmp_path / "skipped.csv"
        write_report(report, skipped_csv=csv, track=track, skipped=lists, **options)
        return Page(report.read_text(encoding="utf-8"))

    return build


def test_findings_come_first_then_what_is_new(build):
    before = month("2026-02", {"A": "watch", "B": "ok", "C": "ok"})
    page = build(before, month("2026-03", {"A": "inspect", "B": "ok", "C": "no_data", "D": "ok"}))
    order = [
        "March 2026: 1 place to inspect, 1 area without data",
        "1 A inspect 2026-03-15 08:30 2.0 new",
        "New since February 2026",
        "A watch inspect made up C ok no data made up D not recorded ok",
        *["The line, by month", "Evidence", "Vehicles", "Sensors and missing data"],
    ]
    places = [page.text.index(words) for words in order]
    assert places == sorted(places)


@pytest.mark.parametrize("status", ["learning", "no_data", "sensor_fault"])
def test_a_line_that_could_not_be_judged_is_not_called_sound(build, status):
    assert "no verdict on the track" in (text := build(month("2026-03", {"A": status})).text)
    assert "nothing to inspect" not in text
    assert "1 area could not be judged" in build(month("2026-03", {"A": status, "B": "ok"})).text


def test_undated_recordings_do_not_hide_the_last_month(build):
    text = build(month("undated", {"1": "learning"}), month("2026-03", {"A": "inspect"})).text
    assert text.index("March 2026: 1 place to inspect") < text.index(
        "Undated recordings: no verdict"
    )


def test_a_first_look_names_the_odd_recordings(build, tmp_path):
    passages = tmp_path / "undated" / "passages.parquet"
    passages.parent.mkdir()
    rows = [("a.csv", 0.1, "normal"), ("b.csv", None, "unusable"), ("c.csv", 7.0, "abnormal")]
    table = pd.DataFrame(rows, columns=["recording", "score", "status"])
    table.assign(reason=["", "clipped", "rings"]).to_parquet(passages)
    text = build(month("undated", {"1": "learning"}), passages=[passages]).text
    assert "c.csv 1 0 7.0 rings b.csv 0 1 \N{EN DASH} clipped" in text
    assert "a.csv" not in text


def test_one_area_in_a_thousand_is_visible_on_the_map(build):
    statuses = {f"area {k}": "inspect" if k == 777 else "ok" for k in range(1000)}
    rectangles = build(month("2026-03", statuses)).all("rect")
    (alarm,) = [each for each in rectangles if each["class"] == "inspect"]
    assert float(alarm["width"]) >= 4
    assert sum(each["class"] == "ok" for each in rectangles) < 10


def test_scores_above_the_threshold_are_drawn_above_its_line(build):
    paths = {
        each["class"]: each["d"] for each in build(month("2026-03", {"A": "inspect"})).all("path")
    }

    def heights(name, end):
        return [float(point.split(",")[1].split(end)[0]) for point in paths[name].split("M")[1:]]

    assert (len(heights("dots usual", "h")), len(heights("dots odd", "h"))) == (2, 1)
    assert heights("dots odd", "h")[0] < heights("mark", "H")[0] < min(heights("dots usual", "h"))


@pytest.mark.parametrize("count", [0, 1])
def test_an_area_with_next_to_no_evidence_is_shown(build, count):
    bare = exhibit("A", waveform=None, times_s=[1.77e9] * count, scores=[0] * count, threshold=None)
    text = build(month("2026-03", {"A": "learning"}, exhibits=[bare])).text
    assert ("No passage has a score" in text) == (count == 0)


def test_skip_lists_are_merged_and_stay_text_in_a_spreadsheet(build, tmp_path):
    page = build(
        skipped=[[("b", "empty"), ("=a", "cut off")], [], [("b", "empty")]], notes=["Hello"]
    )
    assert (tmp_path / "skipped.csv").read_text() == "file,reason\n'=a,cut off\nb,empty\n"
    assert "2 files left out" in page.text
    assert "Hello" in page.text


def test_a_remark_on_every_file_does_not_bury_a_corrupt_one(build):
    rows = [(f"{k:03}.csv", "column 3 is empty") for k in range(500)] + [("z.csv", "is corrupt")]
    text = build(skipped=[rows]).text
    assert text.index("z.csv is corrupt") < text.index("and 490 more column 3 is empty")


def test_only_simulated_data_is_marked(build):
    assert "Simulated" in build(simulated=True).text
    assert "imulated" not in build(month("2026-03", {"A": "ok"})).text


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")
def test_in_a_browser_hostile_names_stay_text_and_nothing_is_fetched(build, tmp_path):
    statuses = {HOSTILE: "inspect", f"2{HOSTILE}": "sensor_fault"}
    months = month("2026-02", {HOSTILE: "ok"}), month("2026-03", statuses, HOSTILE)
    build(*months, skipped=[[(HOSTILE, HOSTILE)]], notes=[HOSTILE])
    command = [
        *[CHROMIUM, "--headless", "--disable-gpu", "--disable-background-networking"],
        *["--disable-component-update", f"--user-data-dir={tmp_path / 'profile'}"],
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *["--dump-dom", (tmp_path / "report.html").as_uri()],
    ]
    page = Page(
        subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    )
    assert page.text.startswith("trackwatch report")
    assert f"1 {HOSTILE} inspect" in page.text
    assert not page.all("script") + page.all("img") + page.all("link")
    anchors = {f"#{attrs['id']}" for _, attrs in page.elements if "id" in attrs}
    assert {link["href"] for link in page.all("a")} <= anchors
