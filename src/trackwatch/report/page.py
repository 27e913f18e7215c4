"""The one page to open first: a chapter for each study, and the data that was left out."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from trackwatch.report.markup import Chapter, counted, render
from trackwatch.storage import atomic, write_csv

REASONS_SHOWN, FILES_SHOWN = 200, 10


def write_report(
    report: Path,
    *,
    skipped_csv: Path,
    track: Sequence[Path] = (),
    passages: Sequence[Path] = (),
    flights: Sequence[Path] = (),
    paper: Path | None = None,
    skipped: Sequence[Path] = (),
    notes: Sequence[str] = (),
    simulated: bool = False,
) -> None:
    """Write the report, and merge the `skipped` lists of all jobs into `skipped_csv`.

    `track` and `flights` hold each study's monthly files, oldest first, and `passages` the line's
    passages.parquet files. `paper` is the folder of the paper's figures and tables. A study
    without input gets no chapter, and costs no import. `notes` are remarks on the data.
    """
    chapters = []
    if track:
        from trackwatch.report.track import track_chapter

        chapters.append(track_chapter(track, passages))
    if flights:
        from trackwatch.report.flights import flights_chapter

        chapters.append(flights_chapter(flights, simulated=simulated))
    if paper:
        from trackwatch.report.paper import paper_chapter

        chapters.append(paper_chapter(paper, simulated=simulated))
    left_out = _merge_skipped(skipped)
    write_csv(left_out, skipped_csv)
    chapters.append(_skipped_chapter(left_out, notes))

    page = render(
        "page.html", chapters=chapters, simulated=simulated, version=version("trackwatch")
    )
    with atomic(report) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _merge_skipped(lists: Sequence[Path]) -> pd.DataFrame:
    """Each file and reason once: jobs that share a file at their border both list it."""
    columns = ["file", "reason"]
    tables = [pd.read_parquet(path, columns=columns) for path in lists]
    rows = {row for table in tables for row in table.itertuples(index=False, name=None)}
    return pd.DataFrame(sorted(rows), columns=columns)


def _skipped_chapter(skipped: pd.DataFrame, notes: Sequence[str]) -> Chapter:
    files = skipped["file"].nunique()
    by_reason: dict[str, list[str]] = {}
    for file, reason in zip(skipped["file"], skipped["reason"], strict=True):
        by_reason.setdefault(reason, []).append(file)
    # Rare reasons come first, so that a remark on every file does not bury a corrupt one.
    reasons = sorted(by_reason.items(), key=lambda item: len(item[1]))
    return Chapter(
        anchor="skipped",
        title="Skipped data",
        headline=f"{counted(files, 'file')} left out, whole or in part"
        if files
        else "No file was left out",
        body=render(
            "skipped.html", reasons=reasons, notes=notes, shown=REASONS_SHOWN, named=FILES_SHOWN
        ),
    )
