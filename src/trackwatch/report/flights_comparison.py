"""The figure and the table that compare the ways of updating the flight clusters."""

from pathlib import Path

import pandas as pd
from matplotlib.ticker import MaxNLocator

from trackwatch.report.figures import new_figure, save_figure
from trackwatch.storage import write_csv


def comparison_table(months: pd.DataFrame) -> pd.DataFrame:
    """A row for each method."""
    methods = months.groupby("method", sort=False)
    table = {
        "mean log-likelihood": methods["log_likelihood"].mean().round(2),
        "log-likelihood in the last month": methods["log_likelihood"].last().round(2),
        "clusters at the end": methods["clusters"].last(),
        "flights read by all updates": methods["flights_read"].sum(),
    }
    return pd.DataFrame(table).reset_index()


def write_comparison(months: Path, *, table: Path, png: Path) -> None:
    """Write the table, and the figure as PNG and PDF. The flights are the demo's."""
    results = pd.read_parquet(months)
    write_csv(comparison_table(results).assign(data="simulated"), table)
    panels = {
        "log_likelihood": "Median log-likelihood, before the month is learnt",
        "clusters": "Clusters after the update",
        "flights_read": "Flights read by the update",
    }
    with new_figure(10.5, 3.2, simulated=True) as figure:
        for axes, (column, title) in zip(figure.subplots(1, 3), panels.items(), strict=True):
            methods = results.groupby("method", sort=False)
            for (method, rows), style in zip(methods, ("s-", "o--", "^:"), strict=False):
                axes.plot(rows["month"].to_numpy(), rows[column], style, label=method, markersize=4)
            axes.set_title(title)
            axes.tick_params("x", labelrotation=90)
            axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
        if len(results):
            axes.legend()
        save_figure(figure, png.with_suffix(""))
