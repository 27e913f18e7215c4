from datetime import UTC, datetime

import numpy as np
import pytest

from trackwatch.report.charts import Axis, cells, date_ticks, round_ticks


def test_round_ticks_are_few_and_lie_within_any_range():
    rng = np.random.default_rng(0)
    for low, width in zip(rng.normal(0, 3, 200), rng.uniform(0.1, 9, 200), strict=True):
        unit = 10.0 ** rng.integers(-6, 6)
        values = [value for value, _ in round_ticks(low * unit, (low + width) * unit)]
        assert 2 <= len(values) <= 7
        assert low * unit <= values[0] < values[-1] <= (low + width) * unit


@pytest.mark.parametrize(
    ("last", "labels"),
    [
        ("2026-04-02", ["Feb 2026", "Mar 2026", "Apr 2026"]),
        ("2026-01-22", ["21 Jan 2026", "22 Jan 2026"]),
        ("2026-01-20T09:30", ["20 Jan 08:00", "20 Jan 09:30"]),
    ],
)
def test_date_ticks_suit_the_span(last, labels):
    ends = [datetime.fromisoformat(text).replace(tzinfo=UTC) for text in ("2026-01-20T08", last)]
    assert [label for _, label in date_ticks(*(end.timestamp() for end in ends), UTC)] == labels


def test_the_first_row_of_cells_is_drawn_lowest():
    paths = cells(Axis(0, 1, 0, 20), Axis(0, 2, 10, 0), [[1, 0], [-1, 2]])
    assert paths == {1: "M0,5H10V10H0z", 2: "M10,0H20V5H10z"}
