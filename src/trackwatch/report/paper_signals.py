"""The paper study's figures of waveforms."""

import numpy as np
from matplotlib.figure import Figure

from trackwatch.arrays import Floats
from trackwatch.paper.results import IS_DAMAGED, SCENARIOS, Draw, Fits
from trackwatch.report.figures import BLUE, GREY, ORANGE, RED

_EXAMPLES = 3


def _time_s(draw: Draw, n_samples: int) -> Floats:
    return np.arange(n_samples) / float(draw.rate_hz)


def examples(draw: Draw, signals: Floats, figure: Figure) -> None:
    """Figures 3 and 4: the first few passages drawn for each area and label, on one scale."""
    time_s = _time_s(draw, signals.shape[1])
    spacing = np.ptp(draw.aligned, axis=1).max()
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for (area, damaged), axes in np.ndenumerate(grid):
        shown = signals[draw.rows(area, damaged=bool(damaged))[:_EXAMPLES]]
        stacked = shown.T / spacing - np.arange(_EXAMPLES)
        axes.plot(time_s, stacked, c=(BLUE, RED)[damaged], lw=0.5)
        axes.set_yticks(-np.arange(_EXAMPLES), np.arange(_EXAMPLES) + 1)
        axes.set_title(f"Area {'AB'[area]}, {'damaged' if damaged else 'healthy'}")
    figure.supxlabel("Time (s)", size="medium")
    figure.supylabel(f"Passage (set {spacing:,.4g} units apart)", size="medium")


def components(draw: Draw, fits: Fits, figure: Figure) -> None:
    """Figure 5: the first principal components in area B, without and with damaged passages."""
    _, n_samples, n_shown = fits.components.shape
    grid = figure.subplots(n_shown, 2, sharex=True, sharey="row", squeeze=False)
    for (component, case), axes in np.ndenumerate(grid):
        scores = fits.components[case, :, component]
        # A component's sign is arbitrary, so the second case takes that of the first.
        sign = -1 if scores @ fits.components[0, :, component] < 0 else 1
        axes.plot(_time_s(draw, n_samples), sign * scores, c=(BLUE, RED)[case], lw=0.5)
        if case == 0:
            axes.set_ylabel(f"PC {component + 1}")
    n_damaged = IS_DAMAGED.sum()
    grid[0, 0].set_title(f"Area B: {len(IS_DAMAGED)} healthy")
    grid[0, 1].set_title(f"{len(IS_DAMAGED) - n_damaged} healthy and {n_damaged} damaged")
    figure.align_ylabels()
    figure.supxlabel("Time (s)", size="medium")


def explanation(draw: Draw, fits: Fits, figure: Figure) -> None:
    """The damaged passage of median score in each area, and where the detector says it departs."""
    time_s = _time_s(draw, draw.aligned.shape[1])
    grid = figure.subplots(2, 2, sharey="row", width_ratios=[5, 2])
    for area, (whole, detail) in enumerate(grid):
        scenario = list(SCENARIOS).index("AB"[area])
        passages = draw.aligned[draw.scenario("AB"[area])]
        passages = passages / passages.std(axis=1, keepdims=True)
        passages /= np.abs(np.median(passages, axis=0)).max()
        low, high = np.percentile(passages[~IS_DAMAGED], [5, 95], axis=0)
        by_score = np.flatnonzero(IS_DAMAGED)[fits.scores[scenario, IS_DAMAGED].argsort()]
        column = by_score[len(by_score) // 2]
        score = fits.scores[scenario, column]
        start_s, end_s, low_hz, high_hz = fits.departures[scenario, column]

        for axes in (whole, detail):
            axes.fill_between(
                time_s, low, high, color=GREY, alpha=0.5, lw=0, label="90 % of healthy passages"
            )
            axes.plot(time_s, passages[column], c=RED, lw=0.5, label="A damaged passage")
        verdict = "abnormal" if score > fits.threshold else "not flagged"
        whole.set_title(f"Area {'AB'[area]}: score {score:.1f}, {verdict}")
        if np.isfinite(start_s):
            whole.axvspan(start_s, end_s, color=ORANGE, alpha=0.15, lw=0, label="Departs most")
            outside = np.maximum(passages[column] - high, low - passages[column])
            outside[(time_s < start_s) | (time_s > end_s)] = -np.inf
            middle_s, reach_s = time_s[outside.argmax()], time_s[-1] / 30
            detail.set_xlim(middle_s - reach_s, middle_s + reach_s)
            detail.set_title(f"Detail: {low_hz:,.0f} to {high_hz:,.0f} Hz")
    for axes in grid[1]:
        axes.set_xlabel("Time (s)")
    figure.supylabel("Signal over its usual height", size="medium")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
