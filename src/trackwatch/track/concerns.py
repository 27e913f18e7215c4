"""A reason to look at an area, and when it began."""

from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Floats
from trackwatch.track.evidence import AreaStatus

WATCH_FROM = 0.6
"""The severity that puts an area on watch. At 1 it needs inspection."""


@dataclass(frozen=True)
class Concern:
    """What one line of evidence says of one area."""

    status: AreaStatus
    since_s: float
    reason: str
    severity: float = 0.0
    gain: float = 1.0
    """The area's amplitude against its neighbours', where that is the concern."""


def onset(evidence: Floats, bar: float) -> int:
    """Where the last run begins, in evidence that is near 0 before it and near 1 within it.

    It is the start from which the evidence sums highest over `bar`: the most likely change point.
    """
    return int(np.cumsum(evidence[::-1] - bar)[::-1].argmax())


def shortest_run(n_this_month: int) -> int:
    """The passages that a change must last to call for inspection: on a busy line, about a day."""
    return max(12, n_this_month // 33)
