"""A month's results, as users read them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from trackwatch.arrays import Array
from trackwatch.storage import atomic, write_csv
from trackwatch.track.columns import Columns, texts
from trackwatch.track.evidence import AreaVerdict, Evidence, Finding
from trackwatch.track.outcomes import REASONS, STATUSES
from trackwatch.track.train_types import MAX_TYPES, UNKNOWN, type_name

_TYPE_NAMES = texts([type_name(number) for number in [*range(MAX_TYPES), UNKNOWN]])


@dataclass(frozen=True)
class Calendar:
    """How times are written."""

    timezone: str
    has_month: bool
    dated: bool
    """Whether the recordings carry their own dates, and not only a month's folder."""

    def write(self, clock_s: float) -> str:
        """ISO 8601 at the site: to the second, or the date alone, or nothing, as far as known."""
        if not (self.has_month and math.isfinite(clock_s)):
            return ""
        moment = datetime.fromtimestamp(clock_s, ZoneInfo(self.timezone))
        return moment.isoformat(timespec="seconds") if self.dated else moment.date().isoformat()

    def write_start(self, trains: Columns, train: int) -> str:
        """When a train came: its time, or else its seconds into the recording."""
        start_s = float(trains["start_s"][train])
        return self.write(start_s) if trains["dated"][train] else f"{start_s:.3f}"


class PassageWriter:
    """Writes passages.parquet a stretch of line at a time."""

    def __init__(self, writer: pq.ParquetWriter, trains: Columns) -> None:
        self._writer, self._types = writer, trains["type"]

    def write(self, passages: Columns, areas: list[str], outcome: Array) -> None:
        """Add the passages of `areas`, with their final outcomes."""
        start = passages["start_s"]
        if pa.types.is_timestamp(self._writer.schema.field("start").type):
            start = pa.array(np.rint(start * 1e6).astype(np.int64), mask=~passages["dated"])
        status = STATUSES[outcome]
        columns = passages | {
            "area": pa.array(areas, pa.string()).take(passages["area"]),
            "start": start,
            "score": pa.array(
                passages["score"], mask=(status != "normal") & (status != "abnormal")
            ),
            "status": status,
            "reason": REASONS[outcome],
            "train_type": _TYPE_NAMES[self._types[passages["train"]]],
        }
        schema = self._writer.schema
        self._writer.write_table(pa.table([columns[name] for name in schema.names], schema=schema))


@contextmanager
def write_passages(path: Path, trains: Columns, calendar: Calendar) -> Iterator[PassageWriter]:
    """Open passages.parquet. `start` is UTC, or seconds into the recording if none has a date."""
    text, number = pa.string(), pa.float64()
    fields = {"recording": text, "area": text}
    fields["start"] = pa.timestamp("us", "UTC") if calendar.dated else number
    fields |= dict.fromkeys(("duration_s", "time_scale", "correlation", "score"), number)
    fields |= {"status": text, "reason": text, "train_type": text, "pattern": pa.int32()}
    with atomic(path) as scratch, pq.ParquetWriter(scratch, pa.schema(fields)) as writer:
        yield PassageWriter(writer, trains)


def write_trains(
    path: Path, trains: Columns, status: Array, reason: Array, calendar: Calendar
) -> None:
    """Write trains.csv."""
    starts = [calendar.write_start(trains, train) for train in range(len(status))]
    table = {
        "start": starts if calendar.dated else trains["start_s"].round(3),
        "train_type": _TYPE_NAMES[trains["type"]],
        "status": status,
        "reason": reason,
        "recording": trains["recording"],
    }
    write_csv(pd.DataFrame(table), path)


def write_verdicts(evidence: Evidence, areas_csv: Path, findings_csv: Path, json: Path) -> None:
    """Write areas.csv, findings.csv, and the evidence for the report."""
    areas = [verdict.model_dump() for verdict in evidence.areas]
    write_csv(_table(areas, list(AreaVerdict.model_fields)), areas_csv)
    findings = [
        found.model_dump() | {"areas": "; ".join(found.areas)} for found in evidence.findings
    ]
    first = ["rank", "areas", "chainage_m", "since", "severity", "reason"]
    write_csv(_table(findings, list(dict.fromkeys([*first, *Finding.model_fields]))), findings_csv)
    with atomic(json) as scratch:
        scratch.write_text(evidence.model_dump_json(), encoding="utf-8")


def _table(rows: list[dict[str, object]], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns).astype({"chainage_m": float})
