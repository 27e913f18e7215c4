"""What healthy passages look like, and how far another passage departs from that."""

from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Floats
from trackwatch.signals.signature import Signatures

MIN_PASSAGES = 20


@dataclass(frozen=True)
class Explanation:
    """Where each passage departs most from the healthy ones. Every field has shape (n,)."""

    start: Floats
    """The stretch begins at this fraction of the passage."""
    end: Floats
    low: Floats
    """The band's lower edge in cycles per passage; divide by the duration for hertz."""
    high: Floats

    @property
    def position(self) -> Floats:
        """The middle of the stretch."""
        return (self.start + self.end) / 2


def alarm_threshold(false_alarm_rate: float) -> float:
    """The score that at most this share of healthy passages exceeds."""
    return float(-np.log10(false_alarm_rate))


def _levels(signatures: Signatures) -> Floats:
    powers = signatures.powers / signatures.waveforms.var(axis=1)[:, None, None]
    return np.log(powers + 1e-12)


@dataclass(frozen=True)
class Baseline:
    """A model of the healthy passages."""

    centre: Floats
    spread: Floats

    def score(self, signatures: Signatures) -> Floats:
        """Higher is more abnormal."""
        return self._excess(signatures).max(axis=(1, 2)) / 2.5

    def explain(self, signatures: Signatures) -> Explanation:
        """The cell of greatest excess."""
        excess = self._excess(signatures)
        n_frames = excess.shape[2]
        band, frame = np.divmod(excess.reshape(len(excess), -1).argmax(axis=1), n_frames)
        edges = signatures.edges
        return Explanation(frame / n_frames, (frame + 1) / n_frames, edges[band], edges[band + 1])

    def _excess(self, signatures: Signatures) -> Floats:
        return (_levels(signatures) - self.centre) / self.spread


def fit_baseline(signatures: Signatures) -> tuple[Baseline, Floats]:
    """The baseline of at least `MIN_PASSAGES` usable passages, and their own scores."""
    levels = _levels(signatures)
    centre = np.median(levels, axis=0)
    baseline = Baseline(centre, 1.48 * np.median(abs(levels - centre), axis=0) + 1e-3)
    return baseline, baseline.score(signatures)
