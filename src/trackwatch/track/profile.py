"""A passage in a few numbers that mean the same at every area.

The detector compares a passage with its area's recent past. Profiles serve to compare an area with
its neighbours under the very same train, which takes load, speed, wheels and weather out.
"""

import numpy as np
from scipy import fft

from trackwatch.arrays import Floats
from trackwatch.signals.outline import N_BANDS, N_FRAMES
from trackwatch.signals.resampling import block_means
from trackwatch.track.columns import Columns
from trackwatch.track.standard import Standard

_CYCLES = np.array([1, 4, 8, 13, 20, 32, 50, 80])  # Where each band of the waveform starts.
_N_SHAPE = len(_CYCLES)
_LEAST_IRREGULARITY = 0.005  # As a share of the waveform. Changes below this do not matter.

GAIN = 0
"""Log amplitude."""
NOISE = 1
"""Log noise of the channel between trains."""
SHAPE = slice(2, 2 + 2 * _N_SHAPE)
"""By band, the change that is the same at every axle, in phase and then out of phase."""
IRREGULARITY = slice(SHAPE.stop, SHAPE.stop + _N_SHAPE)
"""By band, the log power of the rest of the change."""
VIBRATION = slice(IRREGULARITY.stop, IRREGULARITY.stop + N_BANDS)
"""By band, log power in the signal's units."""
N_FEATURES = VIBRATION.stop


def knocks(aligned: Columns, usual_vibration: Floats, standard: Standard) -> Floats:
    """The log of the most that any moment's vibration stands out, from the usual and from the rest.

    A wheel flat knocks as its bogie passes, whereas rough wheels rumble all along the train.
    """
    excess = (aligned["vibration"] - usual_vibration).reshape(-1, N_BANDS, N_FRAMES)
    excess = np.sort(np.nan_to_num(excess[:, standard.first_band :]))
    knock: Floats = (excess[:, :, -1] - excess[:, :, N_FRAMES // 2].clip(min=0)).max(axis=1)
    return knock


def profiles(aligned: Columns, noise: Floats, usual: Floats, standard: Standard) -> Floats:
    """Profile aligned passages against the `usual` waveform: (n, N_FEATURES)."""
    reference = fft.rfft(usual.astype(np.float32))
    total = np.linalg.norm(reference)
    reference /= total
    change = fft.rfft(aligned["waveform"]) / total - reference

    def by_band(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, _CYCLES, axis=-1)

    coherent = by_band(change * reference.conj()) / np.sqrt(by_band(abs(reference) ** 2) + 1e-12)
    rest = by_band(change.real**2 + change.imag**2) - abs(coherent) ** 2
    cells = np.fmax(np.exp(aligned["vibration"]), 0)
    with np.errstate(invalid="ignore"):  # A band that was not recorded stays NaN.
        powers = block_means(cells, N_FRAMES) / block_means(np.sign(cells), N_FRAMES)

    profile = np.empty((len(change), N_FEATURES), dtype=np.float32)
    profile[:, GAIN] = np.log(aligned["amplitude"])
    profile[:, NOISE] = np.log(noise)
    profile[:, SHAPE] = np.hstack([coherent.real, coherent.imag])
    profile[:, IRREGULARITY] = np.log(np.maximum(rest, 0) + _LEAST_IRREGULARITY**2)
    profile[:, VIBRATION] = np.log(powers) + 2 * profile[:, [GAIN]]
    profile[:, VIBRATION][:, : standard.first_band] = np.nan
    return profile
