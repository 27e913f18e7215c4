"""Passages picked and drawn beside the healthy ones, as evidence for the report."""

import numpy as np
from pydantic import BaseModel, TypeAdapter

from trackwatch.arrays import Floats
from trackwatch.signals.outline import DB_PER_NAT, N_BANDS, name_band
from trackwatch.signals.robust import median
from trackwatch.track.columns import Columns, take
from trackwatch.track.evidence import Waveform
from trackwatch.track.history import Healthy
from trackwatch.track.outcomes import STATUSES, Outcome
from trackwatch.track.standard import Standard

_RECENT = 15
_HEALTHY_BAND = (0.025, 0.975)


class AreaWaveforms(BaseModel, frozen=True):
    """Two passages of an area's commonest train type."""

    recent: Waveform
    """The most typical of the last few."""
    worst: Waveform


BY_AREA = TypeAdapter(dict[str, AreaWaveforms])


def pick_waveforms(
    aligned: Columns, standard: Standard, healthy: Healthy | None, train_type: str
) -> AreaWaveforms:
    """Draw two passages. Without a healthy history, the band is that of all the passages."""
    others = healthy.passages if healthy else aligned
    low, high = np.quantile(others["waveform"].astype(np.float32), _HEALTHY_BAND, axis=0)
    edges_hz = standard.edges_hz[standard.first_band :]
    scores = np.nan_to_num(aligned["score"])
    last = np.arange(len(scores))[-_RECENT:]

    def draw(row: int) -> Waveform:
        passage = take(aligned, slice(row, row + 1))
        excess_db = []
        if healthy:
            excess = (passage["vibration"][0] - healthy.usual_vibration).reshape(N_BANDS, -1)
            excess_db = [_rounded(row * DB_PER_NAT, 1) for row in excess[standard.first_band :]]
        at_s, band = None, ""
        if healthy and passage["outcome"][0] in (Outcome.ABNORMAL, Outcome.UNFAMILIAR):
            where = healthy.baseline.explain(healthy.signatures(passage))
            at_s = float(where.position[0]) * standard.duration_s
            low_hz, high_hz = (edge[0] / standard.duration_s for edge in (where.low, where.high))
            band = name_band(low_hz, high_hz) if low_hz > 0.99 * edges_hz[0] else "its shape"
        return Waveform(
            train_type=train_type,
            recording=passage["recording"][0],
            status=STATUSES[passage["outcome"][0]],
            duration_s=standard.duration_s,
            passage=_rounded(passage["waveform"][0], 3),
            healthy_low=_rounded(low, 3),
            healthy_high=_rounded(high, 3),
            band_edges_hz=edges_hz.tolist(),
            excess_db=excess_db,
            departs_at_s=at_s,
            departs_in=band,
        )

    oddness = _oddness(aligned["waveform"][last]) + _oddness(aligned["vibration"][last])
    typical = last[oddness.argmin()]
    return AreaWaveforms(recent=draw(int(typical)), worst=draw(int(scores.argmax())))


def _oddness(rows: Floats) -> Floats:
    distances = np.nansum((rows - median(rows)) ** 2, axis=1)
    return np.asarray(distances / (np.median(distances) + 1e-12))


def _rounded(values: Floats, digits: int) -> list[float]:
    rounded: list[float] = np.nan_to_num(values.astype(np.float64)).round(digits).tolist()
    return rounded
