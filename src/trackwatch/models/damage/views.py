"""Signatures with their gain taken out, in the forms that the models compare."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from trackwatch.arrays import Bools, Floats
from trackwatch.models.damage.calibration import robust_spread
from trackwatch.signals.signature import Signatures

# Power under this share of a passage's variance, 70 dB down, counts as silence.
SILENCE = 1e-7
# A passage this many deviations under the usual log amplitude, or this much if more, is faint.
FAINT_DEVIATIONS = 3.5
MIN_FAINTNESS = 0.03


@dataclass(frozen=True)
class Views:
    """Passages at unit variance, a row each."""

    shapes: Floats
    """(n, length): the waveform's cosine transform. Coefficient k makes k / 2 cycles."""
    powers: Floats
    """(n, n_bands, n_frames), above zero."""
    conditions: Floats
    """(n, c), standardised."""
    allowance: Floats
    """(n,): by how much a faint passage's noise may stand out more, as a log ratio of powers."""

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, rows: Bools) -> "Views":
        return Views(
            self.shapes[rows], self.powers[rows], self.conditions[rows], self.allowance[rows]
        )


class Normaliser:
    """Makes `Views`, against the usual amplitude, noise and conditions of a batch."""

    def __init__(self, signatures: Signatures) -> None:
        log_variances = np.log(signatures.waveforms.var(axis=1, dtype=np.float64))
        self._log_variance = np.median(log_variances)
        self._faint = max(FAINT_DEVIATIONS * robust_spread(log_variances), 2 * MIN_FAINTNESS)
        relative = signatures.powers / np.exp(log_variances)[:, None, None] + SILENCE
        self._spectrum = np.median(np.log(relative).mean(axis=2), axis=0)
        conditions = _conditions(signatures)
        self._centre = conditions.mean(axis=0)
        # A condition that never varied says nothing, whatever it does later.
        spread = conditions.std(axis=0)
        self._spread = np.where(spread > 1e-9 * np.abs(self._centre), spread, np.inf)

    def __call__(self, signatures: Signatures) -> Views:
        shapes = dct(signatures.waveforms.astype(np.float64), norm="forward", overwrite_x=True)
        shapes[:, 0] = 0
        variances = 2 * np.vecdot(shapes, shapes)
        shapes *= np.sqrt(2 / variances)[:, None]
        powers = (signatures.powers / variances[:, None, None] + SILENCE).astype(np.float32)
        conditions = (_conditions(signatures) - self._centre) / self._spread
        return Views(shapes, powers, conditions, self._allowance(variances, powers))

    def _allowance(self, variances: Floats, powers: Floats) -> Floats:
        """A light train leaves the sensor's noise as it was; a low gain lowers that too."""
        loss = self._log_variance - np.log(variances)
        faint = loss > self._faint
        rise = (np.log(powers[faint]).mean(axis=2) - self._spectrum).max(axis=1)
        allowance = np.zeros(len(loss), np.float32)
        allowance[faint] = rise.clip(0, loss[faint] - self._faint / 2)
        return allowance


def _conditions(signatures: Signatures) -> Floats:
    if signatures.conditions is None:
        return np.empty((len(signatures), 0))
    return signatures.conditions.astype(np.float64)
