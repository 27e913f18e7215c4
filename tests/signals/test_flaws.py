import numpy as np
import pytest

from trackwatch.signals.flaws import Flaw, find_flaw, find_flaws

WAVE = np.sin(np.linspace(0, 20, 2000))
NOISE = np.random.default_rng(0).normal(0, 0.02, 2000)
SOUND = WAVE + NOISE


def held(signal, start, stop, value):
    signal = signal.copy()
    signal[start:stop] = value
    return signal


CASES = {
    "sound": (SOUND, Flaw.NONE),
    "constant": (np.full(100, 3.0), Flaw.DEAD),
    "not a number": (held(SOUND, 7, 8, np.nan), Flaw.MISSING),
    "infinite": (held(SOUND, 7, 8, -np.inf), Flaw.MISSING),
    "clipped above": (SOUND.clip(None, 0.9), Flaw.CLIPPED),
    "clipped below": (SOUND.clip(-0.9), Flaw.CLIPPED),
    "clipped counts": (np.round(SOUND * 100).clip(-90, 90), Flaw.CLIPPED),
    "clipped and padded": (np.pad(SOUND.clip(None, 0.9), 100, "edge"), Flaw.CLIPPED),
    "second half missing": (held(SOUND, 1000, None, 0), Flaw.GAP),
    "dropout": (held(SOUND, 500, 800, 0), Flaw.GAP),
    "a little padding": (np.pad(SOUND, 100, "edge"), Flaw.NONE),
    "noisy flat top": (WAVE.clip(None, 0.5) + NOISE, Flaw.NONE),
    "trapezoid": (WAVE.clip(-0.5, 0.5), Flaw.NONE),
    "coarse steps": (np.round(SOUND * 4), Flaw.NONE),
    "rounded flat top": (np.round((WAVE.clip(-0.5, 0.5) + NOISE / 10) * 20), Flaw.NONE),
}


@pytest.mark.parametrize("name", CASES)
def test_each_flaw_is_named_and_sound_signals_have_none(name):
    signal, flaw = CASES[name]
    assert find_flaw(signal) == flaw
    assert find_flaw((1e-6 * signal).astype(np.float32)) == flaw


def test_no_step_of_rounding_makes_a_sound_signal_flawed():
    rounded = np.round(SOUND / np.geomspace(1e-3, 1, 60)[:, None])
    assert not find_flaws(rounded).any()


@pytest.mark.realdata
def test_the_flat_tops_of_wafer_are_not_clipping(real_data):
    assert not find_flaws(np.loadtxt(real_data / "ucr" / "Wafer_TRAIN.tsv")[:, 1:]).any()
