import numpy as np
import pytest

from trackwatch.signals.bands import band_powers, lowest_frequency

EDGES = np.array([0.02, 0.05, 0.1, 0.2, 0.5])


@pytest.mark.parametrize("n_samples", [4000, 4099, 10_037])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_tone_has_half_its_squared_height_in_its_own_band(n_samples, dtype):
    tone = 3 * np.sin(2 * np.pi * 0.14 * np.arange(n_samples)).astype(dtype)
    powers = band_powers(tone, EDGES, 16)
    assert powers.shape == (4, 16)
    np.testing.assert_allclose(powers[2], 4.5, rtol=1e-3)
    assert powers[[0, 1, 3]].max() < 1e-4


def test_white_noise_is_shared_by_the_width_of_each_band():
    noise = np.random.default_rng(0).normal(size=(2, 50, 3000))
    powers = band_powers(noise, EDGES, 8)
    np.testing.assert_allclose(powers.mean(axis=(0, 1, 3)), 2 * np.diff(EDGES), rtol=0.03)


@pytest.mark.parametrize("frame", [0, 3, 9])
def test_a_burst_is_strongest_in_its_own_frame(frame):
    signal = np.zeros(2000)
    signal[200 * frame + 80 : 200 * frame + 120] = np.resize([1, -1], 40)
    assert band_powers(signal, EDGES, 10)[-1].argmax() == frame


def test_an_offset_and_bands_out_of_reach_add_nothing():
    signal = np.random.default_rng(0).normal(size=1000)
    lowest = lowest_frequency(1000, 10)
    edges = np.array([0, lowest, 0.5, 0.8])
    powers = band_powers(signal, edges, 10)
    np.testing.assert_allclose(band_powers(signal + 100, edges, 10), powers, atol=1e-4)
    assert powers[[0, 2]].max() < 1e-12


def test_the_signal_is_left_as_it_was():
    signal = np.ones(64, np.float32)
    band_powers(signal, EDGES, 1)
    assert (signal == 1).all()
