"""The raw files that one job reads."""

from pathlib import Path

from pydantic import BaseModel

UNDATED = "undated"


class Listing(BaseModel, frozen=True):
    """A share of one month's recordings."""

    month: str
    """`YYYY-MM`, or `undated`."""
    files: tuple[str, ...]
    """Paths below the recordings folder, in order of time, with neighbours that adjoin the span."""
    start_s: float | None = None
    end_s: float | None = None
    """The job owns the dated records that start in [start_s, end_s), in Unix time. None is open."""

    @classmethod
    def read(cls, path: Path) -> "Listing":
        """Read a listing from JSON. Other keys, such as the files' fingerprints, are ignored."""
        return cls.model_validate_json(path.read_bytes())
