"""The paper study's figures of decisions and metrics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trackwatch.paper.metrics import METRICS, PAPER_METRICS, Confusion, published
from trackwatch.paper.results import IS_DAMAGED, LATENT_DIMENSIONS, METHODS, SCENARIOS, Fits
from trackwatch.report.figures import BLUE, GREEN, GREY, ORANGE, PALETTE, RED

_METHOD_COLOURS = dict(zip(METHODS, (BLUE, ORANGE, GREEN), strict=True))
_BAR_METRICS = (*PAPER_METRICS, "damage_f1")
_KINDS = {"ringing": "Ringing", "softening": "Local softening", "coupling": "Loss of coupling"}


def _confusion(fits: Fits, scenario: str, method: str) -> Confusion:
    flagged = fits.flagged[list(SCENARIOS).index(scenario), list(METHODS).index(method)]
    return Confusion.of(IS_DAMAGED, flagged)


def _legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), fontsize=8)


def confusion_matrices(fits: Fits, method: str, scenarios: Sequence[str], figure: Figure) -> None:
    """Figures 6, 8, 10 and 12. Percentages are of each row."""
    grid = figure.subplots(len(scenarios) // 2, 2)
    for axes, scenario in zip(grid.flat, scenarios, strict=True):
        counts = np.reshape(_confusion(fits, scenario, method), (2, 2))
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.pcolormesh([0, 1], [0, 1], shares, cmap="Blues", vmin=-0.05, vmax=1.1)
        for (row, column), share in np.ndenumerate(shares):
            text = f"{counts[row, column]}\n{100 * share:.1f} %"
            axes.text(column, row, text, ha="center", va="center", c="w" if share > 0.6 else "k")
        axes.set_xticks([0, 1], ["healthy", "damaged"])
        axes.set_yticks([0, 1], ["healthy", "damaged"])
        axes.set(title=f"{METHODS[method]}, {scenario}", xlabel="Identified", ylabel="Actual")
        axes.invert_yaxis()
        axes.set_box_aspect(0.75)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)


def _bars(axes: Axes, series: dict[str, tuple[dict[str, float], dict[str, Any]]]) -> None:
    """A group of bars for each metric. Each series has its percentages and its look."""
    width, places = 0.85 / len(series), np.arange(len(_BAR_METRICS))
    for index, (label, (values, look)) in enumerate(series.items()):
        heights = [values[metric] for metric in _BAR_METRICS]
        offset = (index - (len(series) - 1) / 2) * width
        bars = axes.bar(places + offset, heights, 0.9 * width, label=label, **look)
        axes.bar_label(bars, fmt="%.1f", size=6.5, rotation=90, padding=2)
    axes.set_xticks(places, [METRICS[metric] for metric in _BAR_METRICS])
    axes.set(ylim=(0, 116), yticks=range(0, 101, 25))


def metric_bars(fits: Fits, scenarios: Sequence[str], figure: Figure) -> None:
    """Figures 7 and 11, with every method, the trivial baseline and the published values."""
    trivial = Confusion.of(IS_DAMAGED, np.zeros_like(IS_DAMAGED)).percentages()
    for axes, scenario in zip(figure.subplots(1, 2, sharey=True), scenarios, strict=True):
        series: dict[str, tuple[dict[str, float], dict[str, Any]]] = {
            name: (_confusion(fits, scenario, key).percentages(), {"fc": _METHOD_COLOURS[key]})
            for key, name in METHODS.items()
        }
        series["All healthy"] = trivial, {"fc": GREY}
        hatched = {"fc": "w", "ec": BLUE, "hatch": "/////", "lw": 0.6}
        series["Published (the paper's data)"] = published(scenario), hatched
        _bars(axes, series)
        axes.set_title(f"Scenario {scenario}")
    figure.axes[0].set_ylabel("%")
    _legend(figure)


def latent_dimension(fits: Fits, figure: Figure) -> None:
    """Figure 9: globally sparse PCA at each latent dimension, in the single areas."""
    panels = figure.subplots(1, 2, sharey=True)
    for axes, scenario, calls in zip(panels, SCENARIOS, fits.flagged_by_dimension, strict=False):
        series = {
            f"M = {dimension}": (Confusion.of(IS_DAMAGED, flagged).percentages(), {"fc": colour})
            for dimension, flagged, colour in zip(LATENT_DIMENSIONS, calls, PALETTE, strict=False)
        }
        _bars(axes, series)
        axes.set_title(f"{METHODS['gsppca']}, {scenario}")
    panels[0].set_ylabel("%")
    _legend(figure)


def _scenario_panels(fits: Fits, figure: Figure) -> list[Axes]:
    """A panel for each scenario, with a line after the last passage that is kept."""
    panels = list(figure.subplots(2, 2, sharex=True).flat)
    for axes, scenario, flagged in zip(panels, SCENARIOS, fits.flagged[:, 0], strict=True):
        n_kept = int((~flagged).sum())
        axes.axvline(n_kept + 0.5, c=GREY, ls="--", lw=0.9, label="Kept up to here")
        axes.set_title(f"Scenario {scenario}: {n_kept} of {len(flagged)} kept")
    return panels


def relevance_ranking(fits: Fits, figure: Figure) -> None:
    """The relaxed pattern v, in the order along which the evidence is evaluated."""
    ranks = np.arange(len(IS_DAMAGED)) + 1
    panels = _scenario_panels(fits, figure)
    for axes, relevance, ranking in zip(panels, fits.relevance, fits.ranking, strict=True):
        values, damaged = relevance[ranking], IS_DAMAGED[ranking]
        axes.plot(ranks[~damaged], values[~damaged], ".", c=BLUE, ms=3, label="Healthy")
        axes.plot(ranks[damaged], values[damaged], "x", c=RED, ms=5, label="Damaged")
        axes.ticklabel_format(axis="y", useOffset=False)
    figure.supylabel("Relevance", size="medium")
    for axes in panels[2:]:
        axes.set_xlabel("Rank of the passage")
    _legend(figure)


def evidence_curve(fits: Fits, figure: Figure) -> None:
    """The log evidence for keeping the most relevant passages, below its maximum."""
    panels = _scenario_panels(fits, figure)
    for axes, evidence in zip(panels, fits.path_log_evidence, strict=True):
        axes.plot(fits.path_sizes, (evidence - evidence.max()) / 1e6, c=BLUE)
    figure.supylabel("Log evidence less its maximum (million nats)", size="medium")
    figure.supxlabel("Passages kept", size="medium")


def severity_curves(table: pd.DataFrame, figure: Figure) -> None:
    """For each kind of damage, each method's recall (mean and range) and its false alarms."""
    kinds = table.groupby("kind", sort=False)
    grid = figure.subplots(2, kinds.ngroups, sharex="col", sharey="row", height_ratios=[3, 1])
    for (caught, alarms), (kind, curves) in zip(grid.T, kinds, strict=True):
        for method, marker, size in zip(METHODS, "osD", (7, 4.5, 3), strict=True):
            curve, colour = curves[curves["method"] == method], _METHOD_COLOURS[method]
            look = {"data": curve, "c": colour, "marker": marker, "ms": size}
            caught.plot("severity", "damage_recall", label=METHODS[method], **look)
            caught.fill_between(
                "severity", "lowest_recall", "highest_recall", data=curve, fc=colour, alpha=0.15
            )
            alarms.plot("severity", "false_alarm_rate", **look)
        caught.set_title(_KINDS[str(kind)])
        if kind != "coupling":
            alarms.set_xscale("log")
            alarms.xaxis.set_major_formatter("{x:g}")
        alarms.set_xlabel("Severity")
    grid[0, 0].set(ylabel="Damaged passages found (%)", ylim=(-4, 104))
    most = max(1.0, table["false_alarm_rate"].max())
    grid[1, 0].set(ylabel="False alarms (%)", ylim=(-0.15 * most, 1.15 * most))
    figure.align_ylabels()
    _legend(figure)
