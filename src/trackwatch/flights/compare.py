"""The published update, ours and a full refit, side by side on the same flights."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from trackwatch.arrays import Floats
from trackwatch.flights.model import mixture_options
from trackwatch.flights.settings import FlightSettings
from trackwatch.models.clustering.first_fit import fit_first
from trackwatch.models.clustering.update import update
from trackwatch.storage import write_parquet

_COLUMNS = ["method", "month", "log_likelihood", "clusters", "flights_read"]


def compare_updates(verdicts: Path, *, settings: FlightSettings, out: Path) -> None:
    """Score each month of the largest group with each method's model of the months before.

    The log-likelihood is the median over the month's flights, so that rare events do not set it.
    """
    table = pd.read_parquet(verdicts, columns=["month", "group", "position"]).dropna()
    table = table[table["group"].isin(table["group"].mode()[:1])]
    months = {
        str(m): np.stack(list(rows["position"])).astype(float) for m, rows in table.groupby("month")
    }
    rows = _follow(months, settings) if len(months) > 1 else []
    write_parquet(pd.DataFrame(rows, columns=_COLUMNS), out)


def _follow(months: dict[str, Floats], settings: FlightSettings) -> list[tuple[object, ...]]:
    ours = mixture_options(settings)
    updates = {"published update": replace(ours, update="paper", tol=1e-6), "trackwatch": ours}
    batches = list(months.values())
    states = dict.fromkeys([*updates, "full refit"], fit_first(batches[0], ours)[0])
    rows: list[tuple[object, ...]] = []
    for number, (month, batch) in enumerate(list(months.items())[1:], start=2):
        for method, state in states.items():
            log_densities = state.model.posterior(state.model.distances(batch))[1]
            read = batch if method in updates else np.concatenate(batches[:number])
            later = (
                update(state, read, updates[method]) if method in updates else fit_first(read, ours)
            )
            states[method] = later[0]
            rows.append((method, month, np.median(log_densities), len(later[0].ids), len(read)))
    return rows
