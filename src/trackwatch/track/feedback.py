"""What inspections found, as far as it bears on one month."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import BaseModel, TypeAdapter

from trackwatch.errors import FileError
from trackwatch.recordings.listing import UNDATED
from trackwatch.recordings.names import channel_key
from trackwatch.recordings.periods import month_bounds
from trackwatch.track.settings import TrackSettings


class Inspections(BaseModel, frozen=True):
    """The feedback in force for one area. Times are Unix time."""

    restart_s: float | None = None
    """When its baseline starts anew: after the last repair or false alarm."""
    repaired: bool = False
    confirmed_s: float | None = None
    """When damage was first confirmed since."""


_BY_AREA = TypeAdapter(dict[str, Inspections])


def month_feedback(settings: TrackSettings, month: str, areas: Sequence[str]) -> str:
    """The feedback up to a month's end, as JSON. Later entries leave the text unchanged."""
    by_area: dict[str, Inspections] = {}
    if settings.feedback is not None and month != UNDATED:
        end_s = month_bounds(month, settings.timezone)[1]
        for date_s, area, verdict in _entries(settings.feedback, settings, areas):
            if date_s >= end_s:
                break
            known = by_area.get(area, Inspections())
            if verdict != "confirmed":
                restart_s = _end_of_day(date_s, settings.timezone)
                by_area[area] = Inspections(restart_s=restart_s, repaired=verdict == "repaired")
            elif known.confirmed_s is None:
                by_area[area] = known.model_copy(update={"confirmed_s": date_s})
    return _BY_AREA.dump_json(by_area).decode()


def read_month_feedback(path: Path) -> dict[str, Inspections]:
    """Read what `month_feedback` gave, by area."""
    return _BY_AREA.validate_json(path.read_bytes())


def _entries(
    path: Path, settings: TrackSettings, areas: Sequence[str]
) -> list[tuple[float, str, str]]:
    from trackwatch.feedback import read_feedback  # It loads pandas.

    names = {channel_key(area): area for area in areas}
    for_flights_too = {entry.line for entry in read_feedback(path, settings, "flight")}
    entries = []
    for entry in read_feedback(path, settings, "area"):
        area = names.get(channel_key(entry.subject))
        if area is None and entry.line in for_flights_too:
            continue
        if area is None:
            raise FileError(
                path,
                f"line {entry.line}: no recording has the area {entry.subject!r}. "
                "Give one area a row, spelt as in areas.csv.",
            )
        if entry.date_s is None:
            raise FileError(path, f"line {entry.line}: add the date of the inspection or repair.")
        entries.append((entry.date_s, area, entry.verdict.value))
    return sorted(entries, key=lambda entry: entry[0])


def _end_of_day(date_s: float, timezone: str) -> float:
    """A date without a time stands for the whole day: trains may have run before the work."""
    moment = datetime.fromtimestamp(date_s, ZoneInfo(timezone))
    if moment.time() != time.min:
        return date_s
    return (moment + timedelta(days=1)).timestamp() - 1
