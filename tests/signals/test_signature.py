import numpy as np
import pytest

from trackwatch.signals.signature import summarise


@pytest.mark.parametrize("n_samples", [400, 5000, 20_000])
def test_the_waveform_keeps_the_slow_part_and_the_bands_hold_the_fast_one(n_samples):
    place = (np.arange(n_samples) + 0.5) / n_samples
    cycles = 0.3 * n_samples
    passage = 7 + np.cos(4 * np.pi * place) + 0.2 * np.sin(2 * np.pi * cycles * place)
    found = summarise(passage[None])

    length = found.waveforms.shape[1]
    slow = np.cos(4 * np.pi * (np.arange(length) + 0.5) / length)
    assert 2 * found.waveforms[0] @ slow / length == pytest.approx(1, abs=1e-3)
    band = np.searchsorted(found.edges, cycles) - 1
    np.testing.assert_allclose(found.powers[0, band], 0.2**2 / 2, rtol=0.2)


def test_indexing_picks_the_same_rows_of_every_field():
    rows = np.random.default_rng(0).normal(size=(5, 100))
    picked = summarise(rows, conditions=np.arange(5.0)[:, None])[[3, 1]]
    assert len(picked) == 2
    assert picked.conditions.ravel().tolist() == [3, 1]
    np.testing.assert_allclose(picked.powers, summarise(rows[[3, 1]]).powers)
