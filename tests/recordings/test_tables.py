import numpy as np
import pandas as pd
import pytest

from trackwatch.errors import FileError
from trackwatch.recordings.settings import ReadSettings
from trackwatch.recordings.tables import parse_dates, parse_numbers, read_table

REQUIRED = ("area", "date", "chainage_m")


@pytest.fixture
def read(tmp_path):
    def run(text, **settings):
        path = tmp_path / "a.csv"
        path.write_bytes(text.encode("cp1252"))
        table = read_table(path, REQUIRED)
        dates = parse_dates(table, "date", path, ReadSettings(**settings))
        return (
            table["area"].tolist(),
            dates.tolist(),
            parse_numbers(table, "chainage_m", path).tolist(),
        )

    return run


@pytest.mark.parametrize(
    "text",
    [
        "area,date,chainage_m\n007,2026-03-14,1250.5\nSüd,2026-04-02T00:00+02:00,3",
        "Q1; Q2\n\nArea ;DATE;Chainage (m);\n007;14.03.2026;1.250,5;\n;;;\nSüd;2.4.26;3;\n",
        'by,area,date,chainage m\n"a,\nb",007,14/03/2026,"1,250.5"\n# so far\n,Süd,02/04/2026,3\n',
        "area\tdate\tchainage_m\n007\t14 Mar 2026\t1250.5\nSüd\tApril 2, 2026\t3\nTotal\t\t9\n",
    ],
)
def test_a_table_is_read_as_people_keep_it(read, text):
    midnights_s = [1_773_442_800, 1_775_080_800]  # 14 March and 2 April in Oslo.
    assert read(text, timezone="Europe/Oslo") == (["007", "Süd"], midnights_s, [1250.5, 3])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,01/02/2026,1", "day_first"),
        ("A,2026-03-14,1\n\nB,2026-02-30,1", "line 4: '2026-02-30' under date is not a date"),
        ("A,10:30,1", "not a date"),
        ("A,2026-03-14,about 5", "line 2: 'about 5' under chainage_m is not a number"),
        ("A,2026-03-14,1,5", "line 2 has more fields"),
    ],
)
def test_doubt_is_refused_with_its_place(read, rows, message):
    with pytest.raises(FileError, match=message):
        read(f"area,date,chainage_m\n{rows}\n")


def test_a_missing_column_is_named(read):
    with pytest.raises(FileError, match="no column 'date'"):
        read("area,chainage_m\nA,1\n")


@pytest.mark.parametrize("text", ["", "area,date,chainage_m\n"])
def test_a_table_may_have_no_rows_yet(read, text):
    assert read(text) == ([], [], [])


def test_a_workbook_will_do(tmp_path):
    path = tmp_path / "a.xlsx"
    dates = [pd.Timestamp("2026-03-14"), None]
    pd.DataFrame({"Area": [1, 2], "Date": dates}).to_excel(path, index=False, startrow=2)
    table = read_table(path, ["area", "date"])
    assert table["area"].to_dict() == {4: "1", 5: "2"}
    np.testing.assert_array_equal(
        parse_dates(table, "date", path, ReadSettings()), [1_773_446_400, np.nan]
    )
