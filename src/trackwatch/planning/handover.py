"""What only the planner knows, and the report has to show."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from trackwatch.storage import write_parquet


class Handover(BaseModel, frozen=True):
    """The facts in the report's stamp."""

    simulated: bool
    months: dict[str, list[str]]
    """By study."""
    marginal: bool
    """Whether the line's last month has no more than its first minutes on record."""
    skipped: list[tuple[str, str]]
    """The files that no job read, and why."""
    notes: list[str]

    @classmethod
    def read(cls, stamp: Path) -> "Handover":
        """Read the report's stamp."""
        return cls.model_validate_json(stamp.read_bytes())

    def write_skipped(self, path: Path) -> None:
        """Write `skipped` as the jobs write theirs."""
        import pandas as pd

        write_parquet(pd.DataFrame(self.skipped, columns=["file", "reason"], dtype="string"), path)

    def worth_showing(self, monthly: Sequence[Path], passages: Sequence[Path]) -> Sequence[Path]:
        """The line's monthly files, less the last if it has only the tail of an earlier passage."""
        from pyarrow.parquet import read_metadata

        if self.marginal and len(monthly) > 1 and read_metadata(passages[-1]).num_rows == 0:
            return monthly[:-1]
        return monthly
