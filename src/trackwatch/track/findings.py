"""Ranking the places to inspect."""

from trackwatch.track.evidence import AreaVerdict, Finding, Trend
from trackwatch.track.layout import Layout
from trackwatch.track.line_state import Ledger, Standing

_CHANGE = 1.1  # Severity must move by this factor in a month to count as rising or falling.


def rank_findings(
    verdicts: list[AreaVerdict], layout: Layout, now: Ledger, before: Ledger
) -> list[Finding]:
    """Join neighbouring areas into findings, the most urgent first."""
    groups: list[list[int]] = []
    for place, verdict in enumerate(verdicts):
        if verdict.status in ("watch", "inspect"):
            if groups and layout.adjacent(groups[-1][-1], place):
                groups[-1].append(place)
            else:
                groups.append([place])
    found = [_describe([verdicts[place] for place in group], now, before) for group in groups]
    found.sort(key=lambda finding: (finding.status != "inspect", -finding.severity))
    return [finding.model_copy(update={"rank": rank}) for rank, finding in enumerate(found, 1)]


def _describe(areas: list[AreaVerdict], now: Ledger, before: Ledger) -> Finding:
    worst = max(areas, key=lambda area: (area.status == "inspect", area.severity))
    alike = [area for area in areas if area.status == worst.status]
    earlier = [before.areas.get(area.area, Standing()) for area in areas]
    return Finding(
        rank=0,
        areas=[area.area for area in areas],
        worst_area=worst.area,
        status="inspect" if worst.status == "inspect" else "watch",
        chainage_m=worst.chainage_m,
        since=min(alike, key=lambda area: now.areas[area.area].since_s).since,
        severity=worst.severity,
        trend=_trend(worst, earlier),
        reason=worst.reason,
    )


def _trend(worst: AreaVerdict, earlier: list[Standing]) -> Trend:
    if not any(standing.status in (worst.status, "inspect") for standing in earlier):
        return "new"
    ratio = worst.severity / max(standing.severity for standing in earlier)
    return "rising" if ratio > _CHANGE else "falling" if ratio < 1 / _CHANGE else "steady"
