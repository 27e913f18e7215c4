"""The `track` section of the configuration."""

from pydantic import Field

from trackwatch.recordings.settings import ReadSettings
from trackwatch.settings import ConfigPath


class TrackSettings(ReadSettings):
    """Where a line's recordings are, and how to judge them."""

    recordings: ConfigPath
    """The folder of recordings, searched recursively."""
    false_alarm_rate: float = Field(0.005, gt=0, le=0.25)
    """The largest share of healthy passages that may be called abnormal."""
    standard: str | None = None
    """The recording, as a path below `recordings`, whose passage is the standard signal."""
    chainage: ConfigPath | None = None
    """A table with the columns `area` and `chainage_m`."""
    feedback: ConfigPath | None = None
    """What inspections found."""
