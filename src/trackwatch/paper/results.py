"""What the paper's experiments are, and the form in which their stages hand on results."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from trackwatch.arrays import Array, Bools, Floats, Ints
from trackwatch.storage import load_state, save_state

METHODS = {
    "gsppca": "Globally sparse PCA",
    "spike_and_slab": "Spike-and-slab PCA",
    "damage_detector": "Damage detector",
}
SCENARIOS = {"A": (0, 0), "B": (1, 1), "A-B": (0, 1), "B-A": (1, 0)}
"""The area of a matrix's first 100 healthy passages, and that of 15 more and the 15 damaged."""
N_MAIN, N_OTHER, N_DAMAGED = 100, 15, 15
N_COLUMNS = N_MAIN + N_OTHER + N_DAMAGED
IS_DAMAGED = np.arange(N_COLUMNS) >= N_MAIN + N_OTHER
"""For the columns of every scenario's matrix."""
LATENT_DIMENSIONS = (10, 15, 20, 25)


@dataclass(frozen=True)
class _Stored:
    """Named arrays in an `.npz` file."""

    def save(self, path: Path) -> None:
        """Write the file."""
        save_state(path, f"paper {type(self).__name__.lower()}", 1, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file."""
        arrays = load_state(path, f"paper {cls.__name__.lower()}", 1)
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})


@dataclass(frozen=True)
class Draw(_Stored):
    """The passages of the experiments. Each array but the last four has a row for each."""

    area: Ints
    """0 for A, 1 for B."""
    damaged: Bools
    recording: Array
    start: Array
    """ISO 8601, or seconds into the recording if it has no date."""
    time_scale: Floats
    correlation: Floats
    aligned: Floats
    raw: Floats
    """Before alignment, padded with NaN."""
    rate_hz: Floats
    area_names: Array
    standard: Array
    """The recording that holds the standard signal."""
    notes: Array

    def rows(self, area: int, *, damaged: bool) -> Ints:
        """The passages of one area and label, in the order in which they were drawn."""
        return np.flatnonzero((self.area == area) & (self.damaged == damaged))

    def scenario(self, name: str) -> Ints:
        """The passages that are the columns of a scenario's matrix."""
        main, other = SCENARIOS[name]
        first = self.rows(main, damaged=False)[:N_MAIN]
        more = self.rows(other, damaged=False)[N_MAIN : N_MAIN + N_OTHER]
        return np.concatenate([first, more, self.rows(other, damaged=True)])


@dataclass(frozen=True)
class Fits(_Stored):
    """What the methods made of a draw. The first axis is the scenario, unless stated."""

    flagged: Bools
    """Shape (scenarios, methods, columns): whether the passage was called damaged."""
    flagged_by_dimension: Bools
    """Shape (scenarios, latent dimensions, columns), by globally sparse PCA."""
    relevance: Floats
    ranking: Ints
    path_sizes: Ints
    """Shape (sizes,)."""
    path_log_evidence: Floats
    components: Floats
    """Shape (2, samples, components): the scores in area B, all healthy and then with damage."""
    scores: Floats
    """The damage detector's."""
    threshold: Floats
    """A scalar."""
    departures: Floats
    """Shape (scenarios, columns, 4): from and to in seconds, and from and to in hertz."""


class Summary(BaseModel, frozen=True):
    """What the report says beside the figures: the file `summary.json`."""

    areas: list[str]
    n_samples: int
    rate_hz: float
    n_components: int
    standard: str
    notes: list[str]
    metrics: list[dict[str, str | float | None]]
    """The rows of Tables 2 and 3."""
