"""Choosing the areas that the report shows in detail, and their scores over time."""

import math
from pathlib import Path

import numpy as np

from trackwatch.arrays import Floats
from trackwatch.signals.robust import median
from trackwatch.track.evidence import AreaVerdict, Exhibit, Finding
from trackwatch.track.line_state import LineState
from trackwatch.track.waveforms import BY_AREA, AreaWaveforms

POINTS_PER_MONTH = 12
POINTS_KEPT = 24 * POINTS_PER_MONTH
DETAILED_POINTS = 150
"""The latest month is shown passage by passage, up to this many."""

_FINDINGS_SHOWN = 40
_AT_LEAST_SHOWN = 6


def thin(values: Floats, count: int) -> Floats:
    """Medians over at most `count` equal parts of the last axis."""
    if values.shape[-1] <= count:
        return values
    return np.stack([median(part, axis=-1) for part in np.array_split(values, count, axis=-1)], -1)


def gather_exhibits(
    verdicts: list[AreaVerdict],
    findings: list[Finding],
    before: LineState,
    now: LineState,
    detail: tuple[Floats, Floats],
    gains: list[float],
    waveforms: list[Path],
    threshold: float,
) -> list[Exhibit]:
    """`detail` is this month's thinned times, and its scores by area."""
    places = {verdict.area: place for place, verdict in enumerate(verdicts)}
    flagged = [area for finding in findings for area in finding.areas]
    worst = [finding.worst_area for finding in findings[:_FINDINGS_SHOWN]]
    others = sorted((v for v in verdicts if v.passages), key=lambda verdict: -verdict.abnormal)
    shown = list(dict.fromkeys([*worst, *flagged, *(verdict.area for verdict in others)]))
    shown = shown[: max(_AT_LEAST_SHOWN, min(len(flagged), _FINDINGS_SHOWN))]

    drawn: dict[str, AreaWaveforms] = {}
    for path in waveforms:
        drawn |= {a: w for a, w in BY_AREA.validate_json(path.read_bytes()).items() if a in shown}
    times_s = np.concatenate([before.trace_s, detail[0]])
    earlier = before.memory_of(shown, 0)["trace"]
    exhibits = []
    for area, trace in zip(shown, earlier, strict=True):
        scores = np.concatenate([trace, detail[1][places[area]]]).astype(np.float64)
        waveform, since_s = None, now.ledger.areas[area].since_s
        if area in drawn and area in flagged:
            # Waveforms are scaled to one height, which would hide a change of gain.
            passage = (np.array(drawn[area].recent.passage) * gains[places[area]]).round(3)
            waveform = drawn[area].recent.model_copy(update={"passage": passage.tolist()})
        elif area in drawn:
            waveform = drawn[area].worst
        exhibits.append(
            Exhibit(
                area=area,
                waveform=waveform,
                times_s=times_s[~np.isnan(scores)].tolist(),
                scores=scores[~np.isnan(scores)].round(2).tolist(),
                threshold=threshold,
                onset_s=since_s if area in flagged and math.isfinite(since_s) else None,
            )
        )
    return exhibits
