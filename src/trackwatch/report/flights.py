"""The flights chapter: the odd flights of the latest month, and the clusters over all months."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from trackwatch.flights.layout import duration
from trackwatch.flights.summary import Change, FirstPeriod, Summary
from trackwatch.recordings.listing import UNDATED
from trackwatch.report import flights_figures as figures
from trackwatch.report.flights_comparison import comparison_table
from trackwatch.report.markup import Chapter, counted, data_uri, render

STATUSES = ["normal", "abnormal", "unusable", "unscored"]
_RECENT_MONTHS = 3
"""A cluster's profile is drawn from its last months with flights, since it may drift."""
_LEAST_DRAWN = 30
_LEAST_ODD_DRAWN = 6
"""If the latest month has fewer odd flights than this, those before it are drawn too."""
_GROUPS_DRAWN = 12
_MOST_UNJUDGED = 0.2
"""A month in which more than this share of flights have no score needs attention."""


def flights_chapter(files: Sequence[Path], *, simulated: bool) -> Chapter:
    """Present the study, from its verdicts, its summary and, in the demo, the comparison."""
    verdicts, summary_file, *comparison = files
    flights, summary = pd.read_parquet(verdicts), Summary.read(summary_file)
    month = max(flights["month"], key=lambda name: (name != UNDATED, name), default="")
    latest = flights[flights["month"] == month]
    counts = latest["status"].value_counts().reindex(STATUSES, fill_value=0)
    unjudged = counts["unusable"] + counts["unscored"]
    born = sum(change.kind == "born" and change.month == month for change in summary.changes)
    headline = f"{month}: {counts['abnormal']:,} of {counted(len(latest), 'flight')} abnormal"
    if unjudged == len(latest):
        headline = f"{month}: none of {counted(len(latest), 'flight')} could be scored".lstrip(": ")
    elif unjudged:
        headline += f", {unjudged:,} not scored"
    if born:
        headline += f", {counted(born, 'new cluster')}"

    by_size = sorted(summary.first_periods, key=lambda p: -(flights["group"] == p.group).sum())
    abnormal = flights[flights["status"] == "abnormal"]
    earlier = abnormal[abnormal["month"] != month].sort_values(
        "month", ascending=False, kind="stable"
    )
    body = render(
        "flights.html",
        month=month,
        odd=_listed(abnormal[abnormal["month"] == month]).drop(columns="month"),
        earlier=_listed(earlier),
        unjudged=latest.loc[latest["score"].isna(), ["flight", "status", "reason"]],
        months=_by_month(flights),
        models=[
            _model(first, flights, month, summary.changes, simulated=simulated)
            for first in by_size[:_GROUPS_DRAWN]
        ],
        not_drawn=[first.group for first in by_size[_GROUPS_DRAWN:]],
        comparison=_comparison(*comparison) if comparison else None,
    )
    urgent = counts["abnormal"] > 0 or born > 0 or unjudged > _MOST_UNJUDGED * len(latest)
    return Chapter("flights", "Flights", headline, body, bool(urgent))


def _listed(flights: pd.DataFrame) -> pd.DataFrame:
    groups = ["group"] if (flights["group"] != "").any() else []
    return flights[["month", "flight", *groups, "cluster", "score", "reason"]].astype(
        {"cluster": str}
    )


def _by_month(flights: pd.DataFrame) -> pd.DataFrame:
    counts = pd.crosstab(flights["month"], flights["status"])
    return counts.reindex(columns=STATUSES, fill_value=0).iloc[::-1].reset_index()


def _model(
    first: FirstPeriod,
    flights: pd.DataFrame,
    month: str,
    changes: Sequence[Change],
    *,
    simulated: bool,
) -> dict[str, object]:
    """What the template shows of one group's model. Undated flights have a model of their own."""
    dated = first.months[0] != UNDATED
    own = (flights["group"] == first.group) & ((flights["month"] != UNDATED) == dated)
    flights = flights[own & flights["score"].notna()].astype({"cluster": int})
    drawable = flights[flights["curves"].notna()]
    usual = _recent(drawable[drawable["status"] == "normal"])
    founders = drawable[~drawable["cluster"].isin(usual["cluster"])]
    usual = pd.concat([usual, _recent(founders)])
    odd = drawable[(drawable["status"] == "abnormal") & drawable["parameter"].notna()]
    odd = odd.sort_values(["month", "score"], ascending=False)
    odd = odd.iloc[: max(_LEAST_ODD_DRAWN, (odd["month"] == month).sum())]
    changes = [c for c in changes if c.group == first.group and dated]
    layout = first.layout
    return {
        "first": first,
        "phase": _phase(first),
        "odd": figures.odd_flights(odd, usual, layout, simulated=simulated) if len(odd) else None,
        "map": figures.ground_tracks(usual, layout, simulated=simulated),
        "profiles": figures.profiles(usual, layout, simulated=simulated),
        "months": figures.over_the_months(flights, first, simulated=simulated),
        "clusters": _clusters(flights, changes),
        "changes": [(change.month, _in_words(change)) for change in reversed(changes)],
    }


def _recent(flights: pd.DataFrame) -> pd.DataFrame:
    clusters = flights.groupby("cluster")["month"]
    recent = clusters.rank(method="dense", ascending=False) <= _RECENT_MONTHS
    return flights[recent | (clusters.cumcount(ascending=False) < _LEAST_DRAWN)]


def _phase(first: FirstPeriod) -> str:
    layout = first.layout
    if not layout.anchor:
        return "ready-made features"
    length = duration(layout.end_s - layout.start_s)
    return f"{layout.samples} moments over {length}, the first {layout.moment(0)}"


def _clusters(flights: pd.DataFrame, changes: Sequence[Change]) -> pd.DataFrame:
    latest = flights.loc[flights["month"] == flights["month"].max(), "cluster"]
    born = {change.cluster: change.month for change in changes if change.kind == "born"}
    ended = {c.cluster: f"{c.kind} in {c.month}" for c in changes if c.kind != "born"}
    rows = []
    for cluster in sorted(set(flights["cluster"])):
        own = flights[flights["cluster"] == cluster]
        moved = figures.drift(own[own["status"] == "normal"])
        rows.append(
            {
                "cluster": str(cluster),
                "since": born.get(cluster, "the first period"),
                "state": ended.get(cluster, "active"),
                "flights": len(own),
                "share, %": 100 * len(own) / len(flights),
                "latest share, %": 100 * float((latest == cluster).mean()),
                "drift": moved.iloc[-1] if len(moved) else None,
                "most typical flight": own.loc[own["score"].idxmin(), "flight"],
            }
        )
    return pd.DataFrame(rows)


def _in_words(change: Change) -> str:
    if change.kind == "merged":
        return f"cluster {change.cluster} merged into cluster {change.other}"
    if change.kind == "retired":
        return f"cluster {change.cluster} retired, after a year with next to no flights"
    origin = f"out of cluster {change.other}" if change.other >= 0 else "from flights that were odd"
    return f"cluster {change.cluster} was born {origin}; its flights count as normal from then on"


def _comparison(months: Path, png: Path) -> dict[str, object]:
    table = comparison_table(pd.read_parquet(months))
    return {"table": table, "figure": data_uri(png.read_bytes(), "image/png")}
