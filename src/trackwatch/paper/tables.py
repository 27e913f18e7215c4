"""The paper's tables, as CSV and LaTeX, and the lists behind its figures."""

from pathlib import Path

import numpy as np
import pandas as pd

from trackwatch.paper.metrics import METRICS, Confusion, published
from trackwatch.paper.results import (
    IS_DAMAGED,
    LATENT_DIMENSIONS,
    METHODS,
    N_COLUMNS,
    SCENARIOS,
    Draw,
    Fits,
    Summary,
)
from trackwatch.storage import atomic, write_csv

METRIC_COLUMNS = {**METHODS, "all_healthy": "All healthy", "published_gsppca": "Published"}

_TABLES = {
    "table2_single_area": ("Damage identification within one area", ["A", "B"]),
    "table3_across_areas": ("Damage identification across areas", ["A-B", "B-A"]),
}


def write_tables(
    draw: Draw, fits: Fits, n_components: int, folder: Path, *, simulated: bool
) -> None:
    """Write `tables/` and `summary.json`."""
    metrics = _metrics(fits)
    tables = {"figure09_latent_dimension": _by_dimension(fits), "passages": _passages(draw, fits)}
    for name, (caption, scenarios) in _TABLES.items():
        tables[name] = metrics[metrics["scenario"].isin(scenarios)]
        with atomic(folder / "tables" / f"{name}.tex") as scratch:
            scratch.write_text(_latex(tables[name], caption, simulated))
    for name, table in tables.items():
        marked = table.assign(data="simulated" if simulated else "recorded")
        write_csv(marked, folder / "tables" / f"{name}.csv")

    summary = Summary(
        areas=draw.area_names.tolist(),
        n_samples=draw.aligned.shape[1],
        rate_hz=float(draw.rate_hz),
        n_components=n_components,
        standard=str(draw.standard),
        notes=draw.notes.tolist(),
        metrics=[dict(zip(metrics.columns, row, strict=True)) for row in metrics.to_numpy()],
    )
    with atomic(folder / "summary.json") as scratch:
        scratch.write_text(summary.model_dump_json(indent=1), encoding="utf-8")


def _metrics(fits: Fits) -> pd.DataFrame:
    rows = []
    for scenario, flagged in zip(SCENARIOS, fits.flagged, strict=True):
        calls = [*flagged, np.zeros(N_COLUMNS, dtype=bool)]
        columns = [Confusion.of(IS_DAMAGED, each).percentages() for each in calls]
        columns.append(published(scenario))
        rows += [[scenario, metric, *(each[metric] for each in columns)] for metric in METRICS]
    return pd.DataFrame(rows, columns=["scenario", "metric", *METRIC_COLUMNS]).round(2)


def _by_dimension(fits: Fits) -> pd.DataFrame:
    return pd.DataFrame(
        {"scenario": scenario, "n_components": dimension}
        | Confusion.of(IS_DAMAGED, flagged).percentages()
        for scenario, calls in zip(SCENARIOS, fits.flagged_by_dimension, strict=True)
        for dimension, flagged in zip(LATENT_DIMENSIONS, calls, strict=True)
    ).round(2)


def _passages(draw: Draw, fits: Fits) -> pd.DataFrame:
    """Every column of every matrix, with each method's call."""

    def describe(matrix: str, rows: np.ndarray) -> pd.DataFrame:
        facts = ("recording", "start", "time_scale", "correlation")
        return pd.DataFrame(
            {"matrix": matrix, "column": np.arange(len(rows)) + 1}
            | {"area": draw.area_names[draw.area[rows]]}
            | {name: getattr(draw, name)[rows] for name in facts}
            | {"label": _words(draw.damaged[rows])}
        )

    matrices = [
        describe(name, draw.scenario(name)).assign(
            **dict(zip(METHODS, _words(fits.flagged[index]), strict=True)),
            relevance=fits.relevance[index],
            score=fits.scores[index],
        )
        for index, name in enumerate(SCENARIOS)
    ]
    return pd.concat([*matrices, describe("all healthy", draw.rows(1, damaged=False))]).round(4)


def _words(damaged: np.ndarray) -> np.ndarray:
    return np.where(damaged, "damaged", "healthy")


def _latex(table: pd.DataFrame, caption: str, simulated: bool) -> str:
    headed = table.assign(metric=table["metric"].map(METRICS)).rename(
        columns={"scenario": "Scenario", "metric": r"Metric (\%)", **METRIC_COLUMNS}
    )
    return headed.to_latex(
        index=False,
        float_format="%.2f",
        na_rep="--",
        caption=f"{caption}{', on simulated data' if simulated else ''}. Precision and F1 take "
        "undamaged as the positive class. Published: globally sparse PCA on the paper's own data.",
    )
