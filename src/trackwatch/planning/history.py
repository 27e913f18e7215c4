"""What was read from each month's raw files, kept for when they have gone.

A shard's files are named after a digest of its raw files, settings and code. So a change never
overwrites them: the new shards are made beside the old, which go only once the new are complete.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from trackwatch.errors import FileError
from trackwatch.planning.index import Entry
from trackwatch.planning.stamps import write_if_changed

HISTORY = "history"

Trace = tuple[str, float | None, float | None]
"""A file's fingerprint, and the Unix times of its first and last sample."""


class Manifest(BaseModel, frozen=True):
    """One complete reading of a month."""

    format_version: Literal[1] = 1
    shards: tuple[str, ...]
    products: tuple[str, ...]
    """Each shard has a file `<shard>.<product>` for each of these."""
    files: dict[str, Trace]
    """The raw files that lie mostly in this month, or all of them if none does."""
    borrowed: tuple[Entry, ...]
    """The files that the shards share with other months."""
    channels: tuple[str, ...]
    marginal: bool
    """Whether the files hold no more than the month's first minutes."""
    reading_s: float
    """Roughly how long one core takes to read the files."""
    archived: bool = False


@dataclass(frozen=True)
class MonthFolder:
    """The folder `history/<study>/<month>`."""

    path: Path

    def settle(self) -> Manifest | None:
        """The last complete reading. If the planned one has been completed, it takes over."""
        planned, kept = self.path / "planned.json", self.path / "kept.json"
        if (manifest := _read(planned)) and not self.missing(manifest):
            planned.replace(kept)
            for file in self.path.iterdir():
                if file != kept and file.name.partition(".")[0] not in manifest.shards:
                    file.unlink()
        return _read(kept)

    def missing(self, manifest: Manifest) -> list[Path]:
        """The products that are not there."""
        files = (self.path / f"{s}.{p}" for s in manifest.shards for p in manifest.products)
        return [file for file in files if not file.is_file()]

    def plan(self, manifest: Manifest, kept: Manifest | None) -> None:
        """Say which reading is to take over once it is complete."""
        if manifest == kept:
            (self.path / "planned.json").unlink(missing_ok=True)
        else:
            write_if_changed(self.path / "planned.json", manifest.model_dump_json())

    def remove(self) -> None:
        """Forget the month. The manifests go first, so that a kill leaves no half of a history."""
        for name in ("planned.json", "kept.json"):
            (self.path / name).unlink(missing_ok=True)
        shutil.rmtree(self.path)


def month_folders(results: Path, study: str) -> dict[str, MonthFolder]:
    """The months of a study that have a history."""
    folders = sorted((results / HISTORY / study).glob("[!.]*"))
    return {folder.name: MonthFolder(folder) for folder in folders if folder.is_dir()}


def _read(path: Path) -> Manifest | None:
    if not path.is_file():
        return None
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except ValidationError:
        raise FileError(
            path,
            "is damaged, or from a later trackwatch. Restore it from a backup, upgrade, or drop "
            f"the month's history with `trackwatch forget CONFIG {path.parent.name}`.",
        ) from None
