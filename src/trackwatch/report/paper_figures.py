"""The counterparts of the track paper's figures, and a few that it lacks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from trackwatch.paper.results import Draw, Fits
from trackwatch.report import paper_scores as scores
from trackwatch.report import paper_signals as signals
from trackwatch.report.figures import new_figure, save_figure

_WIDTH_IN = 8.5


def draw_figures(draw: Path, *, fits: Path, simulated: bool, folder: Path) -> None:
    """Write the figures of the four scenarios into `folder`."""
    passages, found = Draw.load(draw), Fits.load(fits)
    single, across = ("A", "B"), ("A-B", "B-A")
    confusion = partial(scores.confusion_matrices, found)
    figures: dict[str, tuple[float, Callable[[Figure], None]]] = {
        "figure03_raw_signals": (5.0, partial(signals.examples, passages, passages.raw)),
        "figure04_aligned_signals": (5.0, partial(signals.examples, passages, passages.aligned)),
        "figure05_principal_components": (6.5, partial(signals.components, passages, found)),
        "figure06_gsppca_single_area": (3.0, partial(confusion, "gsppca", single)),
        "figure07_metrics_single_area": (3.4, partial(scores.metric_bars, found, single)),
        "figure08_spike_slab_single_area": (3.0, partial(confusion, "spike_and_slab", single)),
        "figure09_latent_dimension": (3.4, partial(scores.latent_dimension, found)),
        "figure10_gsppca_across_areas": (3.0, partial(confusion, "gsppca", across)),
        "figure11_metrics_across_areas": (3.4, partial(scores.metric_bars, found, across)),
        "figure12_spike_slab_across_areas": (3.0, partial(confusion, "spike_and_slab", across)),
        "relevance_ranking": (4.4, partial(scores.relevance_ranking, found)),
        "evidence_curve": (4.4, partial(scores.evidence_curve, found)),
        "detector_confusion": (5.4, partial(confusion, "damage_detector", single + across)),
        "detector_explanation": (4.8, partial(signals.explanation, passages, found)),
    }
    for name, (height_in, paint) in figures.items():
        with new_figure(_WIDTH_IN, height_in, simulated=simulated) as figure:
            paint(figure)
            save_figure(figure, folder / name)


def draw_severity(curves: pd.DataFrame, *, stem: Path) -> None:
    """Write the figure of detection against severity, which is always of simulated data."""
    with new_figure(_WIDTH_IN, 4.6, simulated=True) as figure:
        scores.severity_curves(curves, figure)
        save_figure(figure, stem)
