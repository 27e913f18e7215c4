import re
from datetime import datetime
from pathlib import Path

import pytest

from trackwatch.config import load_config, setting_names
from trackwatch.errors import FileError

ROOT = Path(__file__).parents[1]
TRACK = "track:\n  recordings: data\n"


def load(folder, text, encoding="utf-8", **overrides):
    (folder / "config.yaml").write_bytes(text.encode(encoding))
    return load_config(folder / "config.yaml", overrides)


def test_paths_are_relative_to_the_config(tmp_path):
    config = load(tmp_path, TRACK)
    assert config.track.recordings == tmp_path / "data"
    assert config.results == tmp_path / "results"
    assert not config.simulated


def test_feedback_beside_the_config_is_the_default(tmp_path):
    assert load(tmp_path, TRACK).track.feedback is None
    (tmp_path / "feedback.csv").touch()
    assert load(tmp_path, TRACK).track.feedback == tmp_path / "feedback.csv"
    assert load(tmp_path, TRACK + "  feedback: other.csv").track.feedback == tmp_path / "other.csv"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_as_windows_saves_it(tmp_path, encoding, newline):
    text = "track:\n  recordings: Målinger\n".replace("\n", newline)
    assert load(tmp_path, text, encoding).track.recordings == tmp_path / "Målinger"


@pytest.mark.parametrize("areas", [("010", "1.10"), ("NO", "ON"), ("12:30", "1_000")])
def test_names_stay_as_they_are_written(tmp_path, areas):
    paper = f"paper:\n  areas: [{areas[0]}, {areas[1]}]\n  damaged_since: 2026-03-15\n"
    config = load(tmp_path, TRACK + "  false_alarm_rate: 1e-3\n" + paper)
    assert config.paper.areas == areas
    assert config.paper.damaged_since == datetime(2026, 3, 15)
    assert config.track.false_alarm_rate == 0.001


def test_an_empty_value_means_the_default(tmp_path):
    assert load(tmp_path, TRACK + "  timezone:\nresults:\n") == load(tmp_path, TRACK)


def test_an_override_changes_one_setting(tmp_path):
    config = load(tmp_path, TRACK, track={"timezone": "Europe/Oslo"})
    assert (config.track.recordings, config.track.timezone) == (tmp_path / "data", "Europe/Oslo")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "nothing to do"),
        ("just words", "no `name: value` lines"),
        ("track:", "track.recordings is missing"),
        ("track: data", "track is a section"),
        (TRACK + "  timezon: UTC", "track.timezon is not a setting. Did you mean track.timezone?"),
        (TRACK + "timezone: UTC", "Did you mean track.timezone or flights.timezone?"),
        (TRACK + "  false_alarm_rate: 0,01", "track.false_alarm_rate: should be a valid number"),
        (TRACK + "  recordings: other", "line 3: recordings is set twice"),
        ("track:\n\trecordings: data", "line 2: .* use plain spaces"),
        (TRACK + "results: data", "Give results its own folder"),
        ("results: .\ntrack:\n  recordings: track", "Give results its own folder"),
        (TRACK + "demo:", "would be marked as simulated"),
        (TRACK + "paper: {areas: [A, B], damaged_since: 2026}", "damaged_since: write a date"),
        ("flights: {recordings: a}\npaper: {areas: [A, B], labels: b}", "needs track.recordings"),
        ("#" * 1_000_001, "over 1 MB"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_gets_one_short_line(tmp_path, text, cause):
    with pytest.raises(FileError, match=cause) as raised:
        load(tmp_path, text)
    assert "\n" not in raised.value.reason
    assert len(raised.value.reason) < 250


def test_the_root_config_is_the_demo():
    config = load_config(ROOT / "config.yaml")
    assert config.simulated
    assert config.track and config.flights and config.paper


def test_the_manual_lists_every_setting_and_no_other():
    page = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    listed = set()
    for names in re.findall(r"^\| (`[^|]+`) \|", page.partition("## Results")[2], re.MULTILINE):
        for name in re.findall("`(.+?)`", names):
            listed |= {name.replace("*", study) for study in ("track", "flights")}
    assert listed == set(setting_names()) - {"track", "flights", "paper", "demo"}
