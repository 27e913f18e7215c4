import numpy as np
import pytest
from scipy.signal import lfilter

from trackwatch.signals.cutting import find_passages

BOGIES_S = (np.arange(6)[:, None] * 1.1 + [0, 0.7]).ravel()


def recording(starts_s, duration_s, rate_hz=1000.0, noise=0.02, pace=1.0, seed=0):
    """Trains whose first and last bumps peak at a start and `6.2 / pace` seconds later."""
    time_s = np.arange(0, duration_s, 1 / rate_hz)
    signal = np.random.default_rng(seed).normal(0, noise, len(time_s))
    for centre_s in np.add.outer(starts_s, BOGIES_S / pace).ravel():
        near = slice(*np.searchsorted(time_s, [centre_s - 1 / pace, centre_s + 1 / pace]))
        signal[near] += np.exp(-0.5 * ((time_s[near] - centre_s) * pace / 0.09) ** 2)
    return signal


def assert_found(signal, starts_s, rate_hz=1000.0, pace=1.0):
    spans = find_passages(signal[None], rate_hz)
    assert len(spans) == len(starts_s)
    for span, start_s in zip(spans, starts_s, strict=True):
        assert 0.1 < (start_s - span.start / rate_hz) * pace < 1.2
        assert 0.1 < (span.stop / rate_hz - start_s) * pace - 6.2 < 1.2
        assert not span.open_start
        assert not span.open_end
    return spans


@pytest.mark.parametrize("rate_hz", [50, 200, 1000, 10_000])
@pytest.mark.parametrize("pace", [0.35, 1, 2])
def test_finds_every_train_at_any_rate_and_speed(rate_hz, pace):
    starts_s = [10, 45, 80]
    assert_found(recording(starts_s, 110, rate_hz, pace=pace), starts_s, rate_hz, pace)


@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (-1e6, 0), (1e-4, -1.5e-3), (1, 1e7)])
def test_units_sign_and_offset_do_not_matter(gain, offset):
    (span,) = assert_found(recording([8], 25) * gain + offset, [8])
    assert (span.level - offset) / gain == pytest.approx(0, abs=0.01)
    assert span.noise / abs(gain) == pytest.approx(0.02, rel=0.2)


@pytest.mark.parametrize("noise", [0, 0.001, 0.2])
def test_noise_from_none_to_a_fifth_of_the_height(noise):
    assert_found(recording([8, 30], 45, noise=noise), [8, 30])


def test_a_record_that_is_little_more_than_its_passage():
    assert_found(recording([0.55], 7.3), [0.55])


def test_drift_larger_than_the_trains_is_followed():
    drift = 3 * np.sin(np.arange(300_000) / 80_000)
    spans = assert_found(recording([40, 150, 260], 300) + drift, [40, 150, 260])
    for span in spans:
        assert (span.level, span.end_level) == pytest.approx(
            drift[[span.start, span.stop]], abs=0.02
        )


def test_a_light_train_is_found_beside_a_heavy_one():
    assert_found(recording([8], 60, noise=0.002) + 30 * recording([40], 60, noise=0), [8, 40])


def test_spikes_neither_count_nor_stretch_a_passage():
    signal = recording([8], 30)
    signal[[6000, 15_800, 25_000]] = 50
    assert_found(signal, [8])


def test_a_spiky_channel_counts_as_noisy():
    signal = recording([8], 30)
    signal[::250] += 1
    (span,) = assert_found(signal, [8])
    assert span.noise == pytest.approx(np.hypot(0.02, 250**-0.5), rel=0.1)


def test_padding_is_not_taken_for_the_quiet_level_of_noise():
    signal = np.r_[recording([8], 20, noise=0.05), np.zeros(3000)]
    (span,) = assert_found(signal, [8])
    assert span.noise == pytest.approx(0.05, rel=0.2)
    assert find_passages(np.r_[recording([], 20), np.zeros(3000)][None], 1000) == []


def test_vibration_alone_is_a_passage():
    rng = np.random.default_rng(1)
    signal = rng.normal(size=30_000)
    signal[10_000:17_000] *= 20
    (span,) = find_passages(signal[None], 1000)
    assert 9000 < span.start < 10_000 < 17_000 < span.stop < 18_000


@pytest.mark.parametrize("shape", ["flat top", "one slow hump"])
def test_a_passage_without_bogies_stays_whole(shape):
    time_s = np.arange(0, 40, 0.001)
    if shape == "flat top":
        signal = np.interp(time_s, [12, 12.5, 23.5, 24], [0, 1, 1, 0])
    else:
        signal = np.exp(-0.5 * ((time_s - 18) / 2.2) ** 2)
    signal += np.random.default_rng(0).normal(0, 0.02, len(time_s))
    (span,) = find_passages(signal[None], 1000)
    assert 9000 < span.start < 13_000
    assert 23_000 < span.stop < 27_000


def test_a_passage_at_the_end_of_the_record_is_open():
    (span,) = find_passages(recording([10], 13.3)[None], 1000)
    assert (span.open_start, span.open_end) == (False, True)


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda noise: noise, id="white"),
        pytest.param(lambda noise: noise / np.sqrt(noise[::-1] ** 2 / 3 + 0.05), id="heavy tails"),
        pytest.param(lambda noise: noise.cumsum(axis=1), id="random walk"),
        pytest.param(lambda noise: lfilter([1], [1, -0.995], noise), id="red"),
        pytest.param(lambda noise: noise + 20 * np.sin(np.arange(20_000) / 4000), id="drift"),
        pytest.param(lambda noise: noise + 9 * np.sin(np.arange(20_000) * np.pi / 10), id="hum"),
        pytest.param(lambda noise: np.round(noise / 5 + np.linspace(0, 2, 20_000)), id="counts"),
        pytest.param(lambda noise: noise * 0, id="constant"),
        pytest.param(lambda noise: noise * np.nan, id="missing"),
        pytest.param(lambda noise: noise[:, :3], id="three samples"),
        pytest.param(lambda noise: noise[:, :0], id="empty"),
    ],
)
def test_no_train_no_passage(draw):
    assert find_passages(draw(np.random.default_rng(2).normal(size=(20, 20_000))), 1000) == []


def test_channels_are_cut_independently():
    values = np.array([recording([5], 30), recording([], 30), recording([15], 30)])
    spans = find_passages(values.astype(np.float32), 1000)
    assert [(span.channel, span.start // 1000) for span in spans] == [(0, 4), (2, 14)]
