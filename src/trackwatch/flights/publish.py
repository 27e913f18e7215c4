"""The last stage: each month's `flights.csv`, and one table of all flights for the report."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from trackwatch.feedback import Verdict, read_feedback
from trackwatch.flights.naming import subject_key
from trackwatch.flights.settings import FlightSettings
from trackwatch.flights.summary import Summary
from trackwatch.recordings.listing import UNDATED
from trackwatch.storage import atomic, write_csv, write_parquet


def publish_flights(
    verdicts: Sequence[Path],
    *,
    summaries: Sequence[Path],
    months: Sequence[str],
    settings: FlightSettings,
    folder: Path,
    all_verdicts: Path,
    summary: Path,
    skipped: Path,
) -> None:
    """Write `folder/<month>/flights.csv` wherever it would change, and leave the others alone.

    A month's table cannot be an output of its own job, because the month that completes a first
    period gives the verdicts on the months before it.
    """
    table = pd.concat(map(pd.read_parquet, verdicts), ignore_index=True)
    table = table.drop_duplicates(["month", "flight"], keep="last").astype({"cluster": "Int64"})
    table = table.sort_values(["month", "score", "flight"], ascending=[True, False, True])
    shown = _for_people(table, settings)
    by_month = dict(list(shown.groupby(table["month"])))
    for month in months:
        _update_csv(by_month.get(month, shown.iloc[:0]), folder / month / "flights.csv")

    whole = Summary()
    for part in map(Summary.read, summaries):
        begun = {(first.group, first.months[0] == UNDATED) for first in part.first_periods}
        whole.first_periods = part.first_periods + [
            first
            for first in whole.first_periods
            if (first.group, first.months[0] == UNDATED) not in begun
        ]
        whole.changes += part.changes
        whole.feedback_used += part.feedback_used
        whole.feedback_problems |= part.feedback_problems
    whole.write(summary)
    write_parquet(_unused_feedback(whole, settings), skipped)
    write_parquet(table, all_verdicts)


def _for_people(table: pd.DataFrame, settings: FlightSettings) -> pd.DataFrame:
    end = pd.to_datetime(table["end_s"].round(), unit="s", utc=True).dt.tz_convert(
        settings.timezone
    )
    shown = table.assign(
        score=table["score"].round(3),
        moment_s=table["moment_s"].round(1),
        end=[None if pd.isna(moment) else moment.isoformat() for moment in end],
    )
    columns = ["flight", "cluster", "score", "status", "reason", "parameter", "moment_s", "end"]
    return shown[columns + ["group"] * bool(settings.group_by)]


def _update_csv(table: pd.DataFrame, path: Path) -> None:
    with TemporaryDirectory() as folder:
        write_csv(table, Path(folder, path.name))
        content = Path(folder, path.name).read_bytes()
    if not path.is_file() or path.read_bytes() != content:
        with atomic(path) as scratch:
            scratch.write_bytes(content)


def _unused_feedback(summary: Summary, settings: FlightSettings) -> pd.DataFrame:
    rows = []
    if settings.feedback:
        for row in read_feedback(settings.feedback, settings, "flight"):
            key = subject_key(row.subject)
            problem = summary.feedback_problems.get(key)
            if row.verdict == Verdict.REPAIRED:
                problem = "only track is repaired. Mark a flight as acceptable or confirmed"
            elif not problem and key not in summary.feedback_used:
                problem = "no scored flight has that name. Copy it from flights.csv"
            if problem:
                rows.append((settings.feedback.name, f"line {row.line}, {row.subject}: {problem}."))
    return pd.DataFrame(rows, columns=["file", "reason"], dtype="string")
