"""The `flights` section of the configuration."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, model_validator

from trackwatch.recordings.settings import ReadSettings
from trackwatch.settings import ConfigPath, Section

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]
"""A list of column names, or one name by itself."""


class Event(Section):
    """The moment at which a parameter crosses a level, such as touchdown."""

    parameter: str
    falls_below: float | None = None
    rises_above: float | None = None
    occurrence: Literal["first", "last"] = "last"
    """Which crossing counts, when a flight has several."""

    @model_validator(mode="after")
    def _has_one_level(self) -> Self:
        if (self.falls_below is None) == (self.rises_above is None):
            raise ValueError("give either falls_below or rises_above")
        return self


class Phase(Section):
    """The part of each flight that is compared: a window around an anchor.

    With neither length given, the window is the longest that 95 % of the first period's flights
    have: after the start, or before any other anchor.
    """

    anchor: Literal["start", "end"] | Event = "end"
    """`start`, `end`, or an event such as `{parameter: height, falls_below: 5}`."""
    before_s: NonNegativeFloat | None = None
    """How long before the anchor the window begins."""
    after_s: NonNegativeFloat | None = None
    """How long after the anchor the window ends."""

    @property
    def anchor_words(self) -> str:
        """The anchor, as a sentence would name it."""
        event = self.anchor
        if isinstance(event, str):
            return f"the {event}"
        which = "first " if event.occurrence == "first" else ""
        if event.falls_below is None:
            return f"{event.parameter} {which}rises above {event.rises_above:g}"
        return f"{event.parameter} {which}falls below {event.falls_below:g}"

    @model_validator(mode="after")
    def _lies_within_the_flight(self) -> Self:
        if self.anchor == "start" and self.before_s:
            raise ValueError("nothing lies before the start; use after_s")
        if self.anchor == "end" and self.after_s:
            raise ValueError("nothing lies after the end; use before_s, or set anchor: start")
        if (self.before_s, self.after_s) != (None, None) and not (self.before_s or self.after_s):
            raise ValueError("the window is empty; make before_s or after_s positive")
        return self


class FlightSettings(ReadSettings):
    """Where the flights are, which part of them to compare, and how."""

    recordings: ConfigPath
    """A folder, searched recursively, of flight files, long tables or tables of features."""
    parameters: Names | None = Field(None, min_length=1)
    """The columns to compare. By default, every numeric one that 95 % of flights have."""
    phase: Phase = Phase()
    """The part of each flight to compare. By default, the last stretch that 95 % of them have."""
    flight_id: Names | None = None
    """The columns that together name a flight in a table of many. Usual names are recognised."""
    month_column: str = "month"
    """The column that gives each row's month in a table of ready-made features."""
    group_by: str | None = None
    """A column, such as the aircraft type or the airport, whose values each get their own model."""
    angles: Names | None = None
    """The parameters that wrap round at 360 degrees. By default, those that are seen to."""
    discrete: Names | None = None
    """The parameters that are held between samples. By default, those with only a few values."""
    samples: int = Field(32, ge=2, le=128)
    """The number of evenly spaced moments at which the phase is sampled."""
    min_flights: int = Field(100, ge=20)
    """The first period is the earliest months that together hold this many usable flights."""
    false_alarm_rate: float = Field(0.01, gt=0, le=0.25)
    """The largest share of ordinary flights that may be called abnormal."""
    forgetting: float = Field(0.2, ge=0, lt=1)
    """The share of history's weight that is dropped each month, so that clusters follow drift."""
    feedback: ConfigPath | None = None
    """What analysts found. By default, `feedback.csv` beside the config, if it is there."""
