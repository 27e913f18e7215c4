"""How much damage each method needs before it notices, on simulated passages."""

from itertools import product
from pathlib import Path

import pandas as pd

from trackwatch.paper.methods import compare_methods
from trackwatch.paper.metrics import Confusion
from trackwatch.paper.results import METHODS, N_COLUMNS, N_DAMAGED
from trackwatch.simulation.track import DamageKind, passage_batch
from trackwatch.storage import write_csv

# Each runs from damage that no method sees to about the worst that the simulator has.
SEVERITIES: dict[DamageKind, tuple[float, ...]] = {
    "ringing": (0.01, 0.03, 0.06, 0.1, 0.3, 1.0),
    "softening": (0.001, 0.003, 0.01, 0.03, 0.1, 1.0),
    "coupling": (0.1, 0.3, 0.5, 0.7, 0.9, 0.97),
}
N_SEEDS = 4


def measure_severity(
    seed: int, *, n_components: int, false_alarm_rate: float, table: Path
) -> pd.DataFrame:
    """Tabulate each method's detection of each kind and severity of damage, over several areas."""
    rows = []
    for kind, severities in SEVERITIES.items():
        for severity, area_seed in product(severities, range(seed, seed + N_SEEDS)):
            batch = passage_batch(N_COLUMNS - N_DAMAGED, N_DAMAGED, kind, severity, area_seed)
            flagged = compare_methods(batch.passages, n_components, false_alarm_rate).flagged
            rows += [
                {"kind": kind, "severity": severity, "method": method}
                | Confusion.of(batch.damaged, calls).percentages()
                for method, calls in zip(METHODS, flagged, strict=True)
            ]
    curves = (
        pd.DataFrame(rows)
        .groupby(["kind", "severity", "method"], sort=False)
        .agg(
            damage_f1=("damage_f1", "mean"),
            damage_recall=("damage_recall", "mean"),
            lowest_recall=("damage_recall", "min"),
            highest_recall=("damage_recall", "max"),
            false_alarm_rate=("false_alarm_rate", "mean"),
        )
        .round(2)
        .reset_index()
        .assign(seeds=N_SEEDS, data="simulated")
    )
    write_csv(curves, table)
    return curves
