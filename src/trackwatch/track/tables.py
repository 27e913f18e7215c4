"""The tables that raw files are reduced to. They outlive the files, and must stay readable.

`clock_s` is the Unix time of a start, or of its month where the recording has no date.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trackwatch.signals.outline import N_BANDS, N_FRAMES, OUTLINE_POINTS
from trackwatch.track.columns import Columns, read_areas

Schema = dict[str, Any]
"""Each column's NumPy type."""

SILENCES: Schema = {
    "area": object,
    "recording": object,
    "dated": bool,
    "start_s": float,
    "clock_s": float,
    "duration_s": float,
    "outcome": np.int8,
}
OUTLINES: Schema = SILENCES | {
    "noise": np.float32,
    "height": np.float32,
    "top_edge": np.int8,
    "shape": (np.int16, OUTLINE_POINTS),
    "vibration": (np.uint8, N_BANDS * N_FRAMES),
}
SKIPPED: Schema = {"file": object, "reason": object}


def read_month(
    paths: Sequence[Path], areas: Sequence[str], schema: Schema, names: Sequence[str] | None = None
) -> Columns:
    """Like `read_areas`, also for a month that has no files."""
    if paths:
        return read_areas(paths, areas, names)
    return {name: np.empty(0, schema[name]) for name in names or schema} | {
        "area": np.empty(0, int)
    }
