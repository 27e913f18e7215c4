"""What the line's verdicts carry from one month to the next."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from trackwatch.storage import load_state, nest, save_state, unnest
from trackwatch.track.columns import Columns
from trackwatch.track.evidence import AreaStatus
from trackwatch.track.outcomes import Outcome
from trackwatch.track.profile import N_FEATURES

_STATE = ("trackwatch line", 1)
_BLANKS = {"outcome": Outcome.ABSENT, "anchor_count": 0}


class Standing(BaseModel):
    """An area's last verdict, and the counts behind it. Times are on the trains' clock."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    status: AreaStatus = "no_data"
    since_s: float = math.nan
    reason: str = ""
    severity: float = 0.0
    restart_s: float = -math.inf
    """The repair or false alarm from which everything here counts."""
    n_usable: int = 0
    baseline_s: float = math.inf
    """When the baseline became complete."""
    n_offered: int = 0
    """Trains that ran while the channel worked."""
    n_seen: int = 0
    distrusted_from_s: float = math.inf
    """Passages from this time on must not be learnt as healthy."""


class Ledger(BaseModel, frozen=True):
    """The part of the state that is not arrays."""

    areas: dict[str, Standing] = {}
    first_seen_s: dict[int, float] = {}
    """By train type."""
    changed_types: list[int] = []
    """Train types whose passages changed at all places at once."""


@dataclass(frozen=True)
class LineState:
    """The ledger, the last few trains of each type, and each area's anchors and past scores."""

    ledger: Ledger = field(default_factory=Ledger)
    trains: Columns = field(
        default_factory=lambda: {"clock_s": np.empty(0), "type": np.empty(0, int)}
    )
    trace_s: np.ndarray = field(default_factory=lambda: np.empty(0))
    memory: Columns = field(default_factory=lambda: _no_memory())
    """A row per area, in the ledger's order; see `Stretch`."""

    def memory_of(self, areas: list[str], n_types: int) -> Columns:
        """The rows of `areas`, blank for new ones, with room for the anchors of `n_types`."""
        known = {area: row for row, area in enumerate(self.ledger.areas)}
        rows = np.array([known.get(area, -1) for area in areas], dtype=int)
        memory = {}
        for name, stored in self.memory.items():
            width = max(n_types, stored.shape[1]) if name.startswith("anchor") else stored.shape[1]
            shape = (len(areas), width, *stored.shape[2:])
            memory[name] = np.full(shape, blank(name), dtype=stored.dtype)
            memory[name][rows >= 0, : stored.shape[1]] = stored[rows[rows >= 0]]
        return memory

    def save(self, path: Path) -> None:
        """Store the state."""
        line = {"ledger": np.array(self.ledger.model_dump_json().encode()), "trace_s": self.trace_s}
        save_state(path, *_STATE, nest({"line": line, "trains": self.trains, "areas": self.memory}))

    @classmethod
    def load(cls, path: Path | None) -> "LineState":
        """Read a stored state. Before the first month there is none."""
        if path is None:
            return cls()
        parts = unnest(load_state(path, *_STATE))
        ledger = Ledger.model_validate_json(parts["line"]["ledger"].item())
        return cls(ledger, parts["trains"], parts["line"]["trace_s"], parts["areas"])


def blank(name: str) -> float:
    """What a part of an area's memory holds where nothing is known."""
    return _BLANKS.get(name, np.nan)


def _no_memory() -> Columns:
    return {
        "outcome": np.empty((0, 0), np.int8),
        "score": np.empty((0, 0), np.float32),
        "knock": np.empty((0, 0), np.float32),
        "noise": np.empty((0, 0, 2), np.float32),
        "profile": np.empty((0, 0, N_FEATURES), np.float32),
        "anchor": np.empty((0, 0, N_FEATURES), np.float32),
        "anchor_season": np.empty((0, 0, N_FEATURES), np.float32),
        "anchor_count": np.empty((0, 0), np.int32),
        "usual_noise": np.empty((0, 2), np.float32),
        "drift": np.empty((0, N_FEATURES), np.float32),
        "trace": np.empty((0, 0), np.float32),
    }
