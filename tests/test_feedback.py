import pytest

from trackwatch.errors import FileError
from trackwatch.feedback import Verdict, read_feedback
from trackwatch.recordings.settings import ReadSettings


def read(tmp_path, text, about="flight", **settings):
    path = tmp_path / "feedback.csv"
    path.write_text(text, encoding="utf-8")
    return read_feedback(path, ReadSettings(**settings), about)


@pytest.mark.parametrize(
    ("spelling", "verdict"),
    [
        ("acceptable", Verdict.ACCEPTABLE),
        (" False  Alarm ", Verdict.ACCEPTABLE),
        ("false_alarm", Verdict.ACCEPTABLE),
        ("CONFIRMED", Verdict.CONFIRMED),
        ("Repaired", Verdict.REPAIRED),
    ],
)
def test_verdicts_may_be_spelled_freely(tmp_path, spelling, verdict):
    (row,) = read(tmp_path, f"Subject;Verdict\n007;{spelling}\n")
    assert (row.subject, row.verdict, row.date_s, row.note) == ("007", verdict, None, "")


def test_a_date_is_the_start_of_that_day_at_the_site(tmp_path):
    text = "area,verdict,date,note\nB,repaired,2026-01-01,new rail\n"
    (row,) = read(tmp_path, text, "area", timezone="Europe/Oslo")
    assert (row.date_s, row.note, row.line) == (1_767_225_600 - 3600, "new rail", 2)


def test_one_file_serves_both_studies(tmp_path):
    text = "flight,area,verdict\nF1,,confirmed\n,B,repaired\n"
    assert [row.subject for row in read(tmp_path, text, "flight")] == ["F1"]
    assert [row.subject for row in read(tmp_path, text, "area")] == ["B"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("flight,verdict\nF1,confirmed\nF2,maybe\n", "line 3: the verdict 'maybe'"),
        ("flight,verdict\n,confirmed\n", "line 2 names no flight or area"),
        ("name,verdict\nF1,confirmed\n", "Name one `flight` or `area`"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, text)
