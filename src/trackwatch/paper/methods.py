"""The three methods that are compared, as rules that call passages damaged."""

from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Bools, Floats
from trackwatch.models.detector import DamageDetector
from trackwatch.models.gsppca import GloballySparsePCA
from trackwatch.models.spike_slab import SpikeSlabPCA


@dataclass(frozen=True)
class Comparison:
    """Each method, fitted to the same passages."""

    gsppca: GloballySparsePCA
    spike_and_slab: SpikeSlabPCA
    damage_detector: DamageDetector

    @property
    def flagged(self) -> Bools:
        """Shape (methods, passages). The published rule calls a column damaged if it is dropped."""
        alarms = self.damage_detector.labels_ == 1
        return np.stack([~self.gsppca.support_, ~self.spike_and_slab.support_, alarms])


def compare_methods(passages: Floats, n_components: int, false_alarm_rate: float) -> Comparison:
    """Fit all three to aligned passages, shape (passages, samples). None of them sees a label."""
    return Comparison(
        GloballySparsePCA(n_components).fit(passages.T),
        SpikeSlabPCA(n_components).fit(passages.T),
        DamageDetector(false_alarm_rate).fit(passages),
    )
