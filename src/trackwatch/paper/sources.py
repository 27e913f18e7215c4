"""Where the paper's experiments may look for passages. The planner imports this, so it is light."""

from pathlib import Path

from pydantic import BaseModel


class Source(BaseModel, frozen=True):
    """One share of a month's recordings."""

    month: str
    name: str
    """Changes whenever the files do."""
    listing: Path
    archived: bool


class PaperPlan(BaseModel, frozen=True):
    """All of the line's recordings, oldest first."""

    sources: tuple[Source, ...]


class Reach(BaseModel, frozen=True):
    """How far into the history a draw had to read."""

    last_month: str | None
    """No later month can change the draw. None if one could."""
