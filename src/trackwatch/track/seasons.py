"""Taking the weather out of passages before the detector sees them.

The detector can see a change of a fraction of a percent, and a month's weather does more than that.
Weather changes the track's response smoothly, alike at every axle and for every train. So a small
change of that form, which the trains before and after share, is discounted. It is not lost: each
area is also compared with its anchor and its neighbours, on the passages as they were.
"""

import numpy as np
from scipy import fft

from trackwatch.arrays import Floats
from trackwatch.signals.outline import N_BANDS, N_FRAMES
from trackwatch.signals.resampling import block_means
from trackwatch.signals.robust import median, running_median
from trackwatch.track.columns import Columns

_KNOTS = np.array([0, 6, 12, 20, 32, 50, 80, 128])  # Of the response, in cycles per passage.
_MOST_SHAPE = 0.04  # As a share of the waveform.
_MOST_VIBRATION = 0.2  # In log power: about 1 dB.
_TRAINS_AROUND = 7
_LATELY = 30


def discount_weather(aligned: Columns, healthy: Columns) -> Columns:
    """Move a run of passages back towards the latest `healthy` ones, by a bounded amount."""
    usual = median(healthy["waveform"][-_LATELY:].astype(np.float32))
    basis = _responses(usual)
    change = running_median((aligned["waveform"] - usual) @ basis, _TRAINS_AROUND)
    size = np.linalg.norm(change, axis=1, keepdims=True) / np.linalg.norm(usual)
    change *= _MOST_SHAPE / np.maximum(size, _MOST_SHAPE)

    levels = median(block_means(healthy["vibration"][-_LATELY:].astype(np.float32), N_FRAMES))
    rise = running_median(block_means(aligned["vibration"], N_FRAMES) - levels, _TRAINS_AROUND)
    rise = np.nan_to_num(rise).clip(-_MOST_VIBRATION, _MOST_VIBRATION)
    vibration = aligned["vibration"].reshape(-1, N_BANDS, N_FRAMES) - rise[:, :, None]
    return aligned | {
        "waveform": aligned["waveform"] - change @ basis.T,
        "vibration": vibration.reshape(len(rise), -1),
    }


def _responses(waveform: Floats) -> Floats:
    """An orthonormal basis of what smooth filters make of a waveform: (n_points, n_filters)."""
    spectrum = fft.rfft(waveform)
    hats = [np.interp(np.arange(len(spectrum)), _KNOTS, knot) for knot in np.eye(len(_KNOTS))]
    filtered = fft.irfft(np.concatenate([hats * spectrum, hats * spectrum * 1j]), len(waveform))
    basis: Floats = np.linalg.qr(filtered.T)[0].astype(np.float32)
    return basis
