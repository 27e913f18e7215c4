"""What the planner hands to the report, and what the user is told at the end of a run."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from trackwatch.errors import TrackwatchError
from trackwatch.planning.handover import Handover
from trackwatch.planning.months import Chain
from trackwatch.planning.run import Run

LINES_SHOWN = 10


def stamp_outcome(run: Run, chains: Mapping[str, Chain]) -> Path:
    """The report's stamp. It also holds what the planner left out, and its notes."""
    line = list(chains["track"].months.values()) if "track" in chains else []
    handover = Handover(
        simulated=run.config.simulated,
        marginal=bool(line) and line[-1].marginal,
        months={study: list(chain.months) for study, chain in chains.items()},
        skipped=sorted(item for chain in chains.values() for item in chain.skipped.items()),
        notes=[note for chain in chains.values() for note in chain.notes],
    )
    paper = run.config.paper is not None
    return run.stamp("report", code=run.code("write_report"), paper=paper, **handover.model_dump())


def summarise(run: Run) -> str:
    """What a finished run found and left out. It is an error if a study had nothing to go on."""
    handover = Handover.read(run.stamp_path("report"))
    skipped_csv = run.config.results / "skipped.csv"
    skipped = [f"  {row['file']}: {row['reason']}" for row in _rows(skipped_csv)]
    lines = _first(handover.notes, f"the rest are in {run.stamp_path('report').absolute()}")
    if skipped:
        lines.append(f"Left out, whole or in part ({len(skipped):,}):")
        lines += _first(skipped, f"  the rest are in {skipped_csv}")
    verdicts = []
    for study, months in handover.months.items():
        folders = [run.results / study / month for month in months]
        if not any(_has_usable_record(study, folder) for folder in reversed(folders)):
            record = "train passage" if study == "track" else "flight"
            raise TrackwatchError(
                "\n".join(
                    [
                        f"{run.config.studies[study].recordings}: no usable {record} was found. "
                        "`trackwatch inspect FILE` shows how a file is understood.",
                        *lines,
                    ]
                )
            )
        verdicts.append(_latest_verdicts(study, folders, handover))
    simulated = " (of simulated recordings)" if run.config.simulated else ""
    return "\n".join(
        [*lines, *verdicts, f"Report{simulated}: {run.config.results / 'report.html'}"]
    )


def _latest_verdicts(study: str, folders: Sequence[Path], handover: Handover) -> str:
    table = "flights"
    if study == "track":
        table = "areas"
        folders = handover.worth_showing(folders, [each / "passages.parquet" for each in folders])
    counts = Counter(row["status"] for row in _rows(folders[-1] / f"{table}.csv"))
    tally = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))
    return f"{table.capitalize()} in {folders[-1].name}: {tally or 'none'}."


def _has_usable_record(study: str, folder: Path) -> bool:
    if study == "flights":
        return any(row["status"] != "unusable" for row in _rows(folder / "flights.csv"))

    from pyarrow.parquet import ParquetFile

    batches = ParquetFile(folder / "passages.parquet").iter_batches(columns=["status"])
    return any(set(batch["status"].to_pylist()) - {"unusable"} for batch in batches)


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _first(lines: list[str], rest: str) -> list[str]:
    return lines if len(lines) <= LINES_SHOWN else [*lines[:LINES_SHOWN], rest]
