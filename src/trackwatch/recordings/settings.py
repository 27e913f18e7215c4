"""Settings for reading a folder of recordings, shared by track and flights."""

from pydantic import PositiveFloat

from trackwatch.settings import Section


class ReadSettings(Section):
    """How to read files, where they do not say so themselves."""

    timezone: str = "UTC"
    """The site's time zone: for times without an offset, for months, and for display."""
    sample_rate_hz: PositiveFloat | None = None
    """For files without a time column."""
