"""The report's chapter on the track paper's experiments."""

from pathlib import Path

import pandas as pd

from trackwatch.paper.metrics import METRICS
from trackwatch.paper.results import METHODS, N_DAMAGED, Summary
from trackwatch.paper.tables import METRIC_COLUMNS
from trackwatch.report.markup import Chapter, data_uri, render
from trackwatch.report.paper_captions import CAPTIONS, SEVERITY, SEVERITY_CAPTION


def paper_chapter(folder: Path, *, simulated: bool) -> Chapter:
    """Present the tables and figures in the paper's results folder."""
    summary = Summary.model_validate_json((folder / "summary.json").read_bytes())
    metrics = pd.DataFrame(summary.metrics).astype(dict.fromkeys(METRIC_COLUMNS, float))
    f1 = metrics.loc[metrics["metric"] == "damage_f1", list(METHODS)].mean()
    table = metrics.assign(metric=metrics["metric"].map(METRICS)).rename(
        columns={"scenario": "Scenario", "metric": "Metric (%)", **METRIC_COLUMNS}
    )
    captions = CAPTIONS | ({SEVERITY: SEVERITY_CAPTION} if simulated else {})
    figures = {
        name: (data_uri((folder / "figures" / f"{name}.png").read_bytes(), "image/png"), caption)
        for name, caption in captions.items()
    }
    return Chapter(
        anchor="paper",
        title="Track paper",
        headline=f"Mean damage F1: {f1['gsppca']:.0f} % by the published rule, "
        f"{f1['damage_detector']:.0f} % by the damage detector",
        body=render(
            "paper.html",
            summary=summary,
            n_damaged=N_DAMAGED,
            table=table,
            severity=figures.pop(SEVERITY, None),
            figures=figures.values(),
        ),
    )
