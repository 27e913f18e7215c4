"""What the report is told about the models, beside the flights' verdicts."""

from pathlib import Path

from pydantic import BaseModel

from trackwatch.flights.layout import Layout
from trackwatch.storage import atomic


class FirstPeriod(BaseModel, frozen=True):
    """How a group's model began."""

    group: str
    months: tuple[str, ...]
    flights: int
    complete: bool
    """Whether it has enough flights. Until then, later months may change its verdicts."""
    layout: Layout
    axes: int
    clusters: int
    bics: tuple[float, ...]


class Change(BaseModel, frozen=True):
    """A cluster's birth, merger or retirement."""

    group: str
    month: str
    kind: str
    cluster: int
    other: int


class Summary(BaseModel):
    """What happened to the models, in one month or in all."""

    first_periods: list[FirstPeriod] = []
    changes: list[Change] = []
    feedback_used: list[str] = []
    """The subjects of the feedback rows that named a flight."""
    feedback_problems: dict[str, str] = {}
    """By subject: why a row named a flight but could not be applied."""

    @classmethod
    def read(cls, path: Path) -> "Summary":
        """Read a summary from JSON."""
        return cls.model_validate_json(path.read_bytes())

    def write(self, path: Path) -> None:
        """Write the summary as JSON."""
        with atomic(path) as scratch:
            scratch.write_text(self.model_dump_json(), encoding="utf-8")
