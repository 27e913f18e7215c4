"""One month of monitoring in one process, for notebooks and experiments.

The workflow runs the same four stages, spread over jobs, and knows when to redo them.
"""

from collections.abc import Sequence
from pathlib import Path

from trackwatch.recordings.listing import Listing
from trackwatch.track.cut import cut_passages
from trackwatch.track.evidence import Evidence
from trackwatch.track.feedback import month_feedback
from trackwatch.track.judge import judge_line
from trackwatch.track.score import score_areas
from trackwatch.track.settings import TrackSettings
from trackwatch.track.trains import identify_trains


def monitor_month(
    listing: Listing,
    areas: Sequence[str],
    settings: TrackSettings,
    folder: Path,
    previous: Path | None = None,
) -> Evidence:
    """Judge the listed files, write all results to `folder`, and return the evidence.

    `previous` is the folder of the month before.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "listing.json").write_text(listing.model_dump_json(), encoding="utf-8")
    products = (folder / f"{name}.parquet" for name in ("outlines", "silences", "skipped"))
    if listing.files:
        cut_passages(folder / "listing.json", settings, *products)
    return rescore_month(listing.month, list(areas), settings, folder, previous)


def rescore_month(
    month: str,
    areas: list[str],
    settings: TrackSettings,
    folder: Path,
    previous: Path | None = None,
) -> Evidence:
    """Judge a month again from the outlines in `folder`, with no need of its recordings."""

    def earlier(name: str) -> Path | None:
        return previous / name if previous else None

    outlines = list(folder.glob("outlines.parquet"))
    links, trains, scores = (folder / f"{name}.parquet" for name in ("links", "trains", "scores"))
    feedback, waveforms = folder / "feedback.json", folder / "waveforms.json"
    feedback.write_text(month_feedback(settings, month, areas), encoding="utf-8")
    identify_trains(
        outlines, areas, earlier("trains.npz"), settings, links, trains, folder / "trains.npz"
    )
    score_areas(
        outlines,
        links,
        areas,
        previous=earlier("areas.npz"),
        previous_line=earlier("line.npz"),
        feedback=feedback,
        settings=settings,
        scores=scores,
        waveforms=waveforms,
        state=folder / "areas.npz",
    )
    judge_line(
        [scores],
        [waveforms],
        list(folder.glob("silences.parquet")),
        trains,
        areas,
        month,
        previous=earlier("line.npz"),
        feedback=feedback,
        settings=settings,
        passages=folder / "passages.parquet",
        areas_csv=folder / "areas.csv",
        findings=folder / "findings.csv",
        trains_csv=folder / "trains.csv",
        evidence=folder / "evidence.json",
        state=folder / "line.npz",
    )
    return Evidence.read(folder / "evidence.json")
