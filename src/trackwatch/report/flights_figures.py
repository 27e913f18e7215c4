"""The figures of the flights chapter. Each returns the `src` of an image."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from trackwatch.arrays import Floats
from trackwatch.flights.layout import Layout
from trackwatch.flights.summary import FirstPeriod
from trackwatch.report.figures import GREY, PALETTE, RED, embed_figure, new_figure

_COLOURS = (*PALETTE, "#7d4fa8", "#8c564b", "#7fc97f", "#f781bf", "#17495b", "#a6761d")
_MOST_PANELS = 9
_MOST_TRACKS = 600
_LEAST_FOR_DRIFT = 5
"""The mean of fewer flights than this moves by chance alone."""
_BAND = (0.1, 0.5, 0.9)


def colour(cluster: int) -> str:
    """A cluster's colour, which stays with it."""
    return _COLOURS[cluster % len(_COLOURS)]


def profiles(flights: pd.DataFrame, layout: Layout, *, simulated: bool) -> str:
    """Each cluster's median and spread, for the parameters in which the clusters differ most."""
    bands = {
        int(rows["cluster"].iloc[0]): _band(_curves(rows, layout), layout)
        for _, rows in flights.groupby("cluster")
    }
    stacked = np.array(list(bands.values()))
    widths = (stacked[:, 2] - stacked[:, 0]).mean(axis=(0, 2))
    contrast = stacked[:, 1].std(axis=0).mean(axis=1) / np.maximum(widths, 1e-12)
    shown = np.sort(np.argsort(-contrast, kind="stable")[:_MOST_PANELS])
    with new_figure(10.5, 0.5 + 2.3 * -(-len(shown) // 3), simulated=simulated) as figure:
        for axes, row in zip(_panels(figure, len(shown)), shown, strict=True):
            axes.set_title(layout.parameters[row])
            for position, (cluster, band) in enumerate(bands.items()):
                _draw_band(axes, layout, band[:, row], colour(cluster), position)
            _label_angles(axes, layout, row)
            if not layout.anchor:
                axes.set_xticks(range(len(bands)), map(str, bands))
                axes.set_xlabel("cluster")
        _legend(figure, list(bands))
        return embed_figure(figure)


def ground_tracks(flights: pd.DataFrame, layout: Layout, *, simulated: bool) -> str | None:
    """A map of the flights by cluster, if latitude and longitude are among the parameters."""
    rows = [
        next((k for k, name in enumerate(layout.parameters) if re.match(form, name, re.I)), None)
        for form in (r"(lon|long|lng|longitude|lonp)($|[\W_])", r"(lat|latitude|latp)($|[\W_])")
    ]
    if None in rows or not layout.anchor:
        return None
    flights = flights.sample(min(len(flights), _MOST_TRACKS), random_state=0)
    tracks = _curves(flights, layout)[:, [row or 0 for row in rows]].mT
    colours = [colour(cluster) for cluster in flights["cluster"]]
    with new_figure(8, 6, simulated=simulated) as figure:
        axes = figure.subplots()
        axes.add_collection(
            LineCollection(list(tracks), colors=colours, lw=0.6, alpha=0.55, rasterized=True)
        )
        axes.autoscale()
        axes.set_aspect(1 / max(0.1, np.cos(np.radians(np.median(tracks[..., 1])))), "datalim")
        axes.set(xlabel="longitude", ylabel="latitude")
        _legend(figure, sorted(set(flights["cluster"])))
        return embed_figure(figure)


def over_the_months(flights: pd.DataFrame, first: FirstPeriod, *, simulated: bool) -> str:
    """The clusters' shares and drift by month, and the first period's BIC."""
    counts = pd.crosstab(flights["month"], flights["cluster"])
    shares = 100 * counts.div(counts.sum(axis=1), axis=0)
    months = list(shares.index)
    with new_figure(10.5, 3.3, simulated=simulated) as figure:
        share_axes, drift_axes, bic_axes = figure.subplots(1, 3, width_ratios=(3, 3, 2))
        below = np.zeros(len(months))
        for cluster in shares.columns.astype(int):
            share_axes.bar(range(len(months)), shares[cluster], bottom=below, color=colour(cluster))
            below += shares[cluster].to_numpy()
            moved = drift(
                flights[(flights["cluster"] == cluster) & (flights["status"] == "normal")]
            )
            places = [months.index(month) for month in moved.index]
            drift_axes.plot(places, moved, "o-", color=colour(cluster), markersize=3)
        share_axes.set_title("Share of flights, %")
        drift_axes.set_title("Drift, in spreads of the cluster")
        drift_axes.set_ylim(0, max(1.0, drift_axes.get_ylim()[1]))
        step = -(-len(months) // 12)
        for axes in (share_axes, drift_axes):
            axes.set_xticks(range(0, len(months), step), months[::step], rotation=90)
            axes.set_xlim(-0.6, len(months) - 0.4)
        bic_axes.plot(range(1, len(first.bics) + 1), first.bics, "o-", color=GREY, markersize=3)
        bic_axes.axvline(first.clusters, color=RED, linestyle=":")
        bic_axes.set(title="BIC of the first period", xlabel="clusters")
        bic_axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        _legend(figure, list(shares.columns))
        return embed_figure(figure)


def drift(flights: pd.DataFrame) -> "pd.Series[float]":
    """By month, how far one cluster's centre lies from its first, less what chance would give.

    The unit is the distance of a typical flight from its month's centre.
    """
    months = {
        month: np.stack(list(rows["position"]))
        for month, rows in flights.groupby("month")
        if len(rows) >= _LEAST_FOR_DRIFT
    }
    if not months:
        return pd.Series(dtype=float)
    spread = np.mean([positions.var(axis=0, ddof=1).sum() for positions in months.values()]) or 1.0
    first = next(iter(months.values()))
    squares = [
        ((later.mean(axis=0) - first.mean(axis=0)) ** 2).sum() / spread
        - 1 / len(later)
        - 1 / len(first)
        for later in months.values()
    ]
    return pd.Series(np.sqrt(np.maximum(squares, 0.0)), index=list(months))


def odd_flights(odd: pd.DataFrame, usual: pd.DataFrame, layout: Layout, *, simulated: bool) -> str:
    """The parameter that makes each flight odd, against the band of its cluster."""
    odd = odd.iloc[:_MOST_PANELS]
    with new_figure(10.5, 0.3 + 2.4 * -(-len(odd) // 3), simulated=simulated) as figure:
        panels = _panels(figure, len(odd))
        for axes, flight, curves in zip(
            panels, odd.to_dict("records"), _curves(odd, layout), strict=True
        ):
            row = layout.parameters.index(flight["parameter"])
            peers = usual[usual["cluster"] == flight["cluster"]]
            band = _band(_curves(peers if len(peers) else usual, layout), layout)[:, row]
            own = curves[row]
            if flight["parameter"] in layout.angles:
                own = _beside(own, band[1])
            _draw_band(axes, layout, band, GREY, 0)
            _label_angles(axes, layout, row)
            axes.set_title(f"{flight['flight'][-40:]}\n{flight['parameter']}, {flight['month']}")
            if layout.anchor:
                axes.plot(_minutes(layout), own, color=RED)
                axes.axvline(flight["moment_s"] / 60, color=RED, linestyle=":", linewidth=0.8)
            else:
                axes.plot(1, own, "o", color=RED)
                axes.set_xticks([0, 1], ["its cluster", "this flight"])
                axes.set_xlim(-0.6, 1.6)
        return embed_figure(figure)


def _curves(flights: pd.DataFrame, layout: Layout) -> Floats:
    return np.stack(list(flights["curves"])).reshape(len(flights), -1, layout.samples).astype(float)


def _band(curves: Floats, layout: Layout) -> Floats:
    """The lower edge, the median and the upper edge, of shape (3, parameters, samples)."""
    angles = layout.among(layout.angles)
    turns = np.exp(1j * np.radians(curves[:, angles])).mean(axis=0)
    centre = np.unwrap(np.degrees(np.angle(turns)), period=360)
    # A heading of north is drawn near 360 whether it is reached from the east or the west.
    centre -= 360 * np.floor((np.median(centre, axis=1, keepdims=True) - 20) / 360)
    curves[:, angles] = _beside(curves[:, angles], centre)
    return np.asarray(np.quantile(curves, _BAND, axis=0))


def _beside(angles: Floats, centre: Floats) -> Floats:
    return np.asarray(centre + (angles - centre + 180) % 360 - 180)


def _minutes(layout: Layout) -> Floats:
    return layout.grid_s / 60


def _draw_band(axes: Axes, layout: Layout, band: Floats, shade: str, position: int) -> None:
    low, median, high = band
    if layout.anchor:
        axes.fill_between(_minutes(layout), low, high, color=shade, alpha=0.18, linewidth=0)
        axes.plot(_minutes(layout), median, color=shade)
        axes.set_xlabel(f"minutes (0: {layout.anchor})")
    else:
        axes.errorbar(position, median, [median - low, high - median], fmt="o", color=shade)


def _label_angles(axes: Axes, layout: Layout, row: int) -> None:
    if layout.parameters[row] in layout.angles:
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1.5, 3, 4.5, 9]))
        axes.yaxis.set_major_formatter(lambda degrees, _: f"{round(degrees, 3) % 360:g}°")


def _panels(figure: Figure, count: int) -> list[Axes]:
    columns = 2 if count in (2, 4) else 3
    return [figure.add_subplot(-(-count // columns), columns, k + 1) for k in range(count)]


def _legend(figure: Figure, clusters: Sequence[int | str]) -> None:
    lines = [Line2D([], [], color=colour(int(c)), lw=4, label=f"cluster {c}") for c in clusters]
    figure.legend(
        handles=lines,
        loc="outside lower center",
        ncols=min(len(lines), int(0.8 * figure.get_figwidth())),
    )
