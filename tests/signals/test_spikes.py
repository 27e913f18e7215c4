import numpy as np

from trackwatch.signals.spikes import are_spiky, clip_spikes

WAVE = np.sin(np.linspace(0, 20, 3001))


def test_only_heavy_tailed_noise_is_spiky():
    rng = np.random.default_rng(0)
    gaussian = WAVE + rng.normal(0, 0.05, (40, len(WAVE)))
    assert not are_spiky(gaussian)
    assert are_spiky(WAVE + 0.05 * rng.standard_t(3, gaussian.shape))
    gaussian[:10, 1000] += 5
    assert not are_spiky(gaussian)


def test_spikes_are_cut_down_but_bursts_and_steps_stay():
    rng = np.random.default_rng(0)
    signal = WAVE + rng.normal(0, 0.01, len(WAVE))
    signal[2000:] += 3
    signal[1000:1200] += rng.normal(0, 1, 200)
    spiky = signal.copy()
    spiky[[300, 600, 601, -1]] += 10
    change = clip_spikes(spiky[None])[0] - signal
    assert abs(np.delete(change, np.s_[1000:1200])).max() < 0.15
    assert change[1000:1200].std() < 0.15
