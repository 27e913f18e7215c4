"""What one month of monitoring found, in the form that the report draws. It is stored as JSON."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

AreaStatus = Literal["ok", "watch", "inspect", "sensor_fault", "learning", "no_data"]
Trend = Literal["new", "rising", "steady", "falling"]


class AreaVerdict(BaseModel, frozen=True):
    """One row of areas.csv."""

    area: str
    status: AreaStatus
    since: str
    """ISO 8601 in the site's time zone; empty where recordings carry no date."""
    reason: str
    chainage_m: float | None
    severity: float
    """How far the area is from its baseline. It calls for inspection from 1."""
    passages: int
    abnormal: int
    unusable: int


class Finding(BaseModel, frozen=True):
    """Neighbouring areas that need watching or inspection: one row of findings.csv."""

    rank: int
    areas: list[str]
    """In the order of the line."""
    worst_area: str
    status: Literal["watch", "inspect"]
    chainage_m: float | None
    since: str
    severity: float
    trend: Trend
    """`new` if last month had no finding here, or only `watch` where this is `inspect`."""
    reason: str


class Waveform(BaseModel, frozen=True):
    """One passage beside the healthy ones of its train type, all scaled to one height."""

    train_type: str
    recording: str
    status: str
    """The passage's own status."""
    duration_s: float
    """The curves are evenly spaced over this time."""
    passage: list[float]
    healthy_low: list[float]
    healthy_high: list[float]
    band_edges_hz: list[float]
    excess_db: list[list[float]]
    """Vibration over the healthy median, by band (rows, lowest first) and along the passage."""
    departs_at_s: float | None
    """Where the detector sees the passage depart most, if it is abnormal."""
    departs_in: str
    """In what: "its shape", or a band such as "88-125 Hz". Empty unless it is abnormal."""


class Exhibit(BaseModel, frozen=True):
    """The evidence for one area."""

    area: str
    waveform: Waveform | None
    times_s: list[float]
    """Unix time of each score, over up to two years. Where `dated` is false, only their order."""
    scores: list[float]
    """Scores of single passages, or medians of a few."""
    threshold: float | None
    """Passages that score above this are abnormal."""
    onset_s: float | None


class Vehicle(BaseModel, frozen=True):
    """A train that is abnormal all along the line."""

    start: str
    train_type: str
    recording: str
    reason: str


class Evidence(BaseModel, frozen=True):
    """Everything that the report shows of one month."""

    month: str
    dated: bool
    last_train: str
    """When the data ends, as `since` is written."""
    areas: list[AreaVerdict]
    """In the order of the line."""
    findings: list[Finding]
    exhibits: list[Exhibit]
    """For the areas of the first findings, then for areas with abnormal passages, then others."""
    train_types: dict[str, int]
    """The number of trains of each type."""
    vehicles: list[Vehicle]
    environment: str
    """What changed at all places at once, if anything did."""

    @classmethod
    def read(cls, path: Path) -> "Evidence":
        """Read a month's evidence."""
        return cls.model_validate_json(path.read_bytes())
