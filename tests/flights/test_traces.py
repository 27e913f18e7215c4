import numpy as np
import pytest

from trackwatch.flights.settings import Event
from trackwatch.flights.traces import Trace


def trace(values, step_s=1.0):
    return Trace.of(step_s * np.arange(len(values)), np.array(values, float))


def test_an_angle_turns_the_short_way_round():
    values = trace([350, 10]).at(np.array([0, 0.25, 0.5, 1]), angle=True, discrete=False)
    np.testing.assert_allclose(values % 360, [350, 355, 0, 10], atol=1e-9)


def test_a_discrete_value_is_held_until_the_next_sample():
    values = trace([0, 0, 30, 30], step_s=10).at(np.arange(0, 31, 2.0), angle=False, discrete=True)
    np.testing.assert_allclose(values, [0] * 10 + [15] + [30] * 5)


def test_repeated_times_missing_values_and_spikes_are_dropped():
    time_s = np.r_[0, np.arange(40.0)]
    values = 100 - time_s
    values[[1, 10, 20]] = 55, np.nan, 9000
    clean = Trace.of(time_s, values)
    np.testing.assert_array_equal(clean.time_s, np.delete(np.arange(40), [9, 19]))
    np.testing.assert_array_equal(clean.values, 100 - clean.time_s)


def test_a_short_pulse_of_a_switch_is_kept():
    assert trace([0] * 20 + [1] + [0] * 20).values.sum() == 1


@pytest.mark.parametrize("step_s", [0.125, 60.0])
def test_a_gap_is_judged_against_the_files_own_step(step_s):
    values = np.arange(200.0)
    values[20:25] = values[100:129] = np.nan
    gappy = trace(values, step_s)
    assert gappy.longest_gap_s(0, 90 * step_s) == 0
    assert gappy.longest_gap_s(0, 199 * step_s) == 30 * step_s


@pytest.mark.parametrize(
    ("event", "expected_s"),
    [
        ({"falls_below": 5}, 3.75),
        ({"falls_below": 5, "occurrence": "first"}, 0.5),
        ({"rises_above": 15}, 2.5),
        ({"rises_above": 50}, None),
    ],
)
def test_an_event_is_placed_between_samples(event, expected_s):
    assert trace([10, 0, 10, 20, 0]).crossing_s(Event(parameter="alt", **event)) == expected_s


@pytest.mark.parametrize("window_s", [20, 600, 7000])
def test_the_history_serves_a_window_of_any_length(window_s):
    time_s = np.arange(0, 7200, 0.125)

    def signal(offset_s):
        return np.sin(6 * offset_s / window_s)

    kept = Trace.of(time_s, signal(time_s - time_s[-1])).thinned(time_s[-1], -np.inf, 0.0)
    grid_s = np.linspace(-window_s, 0, 32)
    assert len(kept.values) < 500
    np.testing.assert_allclose(
        kept.at(grid_s, angle=False, discrete=False), signal(grid_s), atol=0.01
    )
