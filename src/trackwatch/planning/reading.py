"""Planning the jobs that read one month's raw files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from trackwatch.planning.history import Manifest
from trackwatch.planning.index import Entry
from trackwatch.planning.shards import REACH_S, Shard, Timeline, reading_time_s, split_month
from trackwatch.planning.stamps import digest, write_if_changed
from trackwatch.recordings.listing import UNDATED, Listing
from trackwatch.recordings.periods import month_bounds


@dataclass(frozen=True)
class Reading:
    """How a study reads its files. See `plan_months` for the fields."""

    folder: Path
    timezone: str
    recipe: object
    products: tuple[str, ...]
    join: bool
    present: Collection[str]

    def plan(self, month: str, entries: Sequence[Entry], timeline: Timeline) -> Manifest:
        """Write a listing for each shard of these files, and say what they will amount to."""
        start_s, end_s = (0.0, 0.0) if month == UNDATED else month_bounds(month, self.timezone)
        shards = split_month(entries, (start_s, end_s), timeline, self.join)
        borrowed = {
            entry.path: entry
            for shard in shards
            for entry in shard.entries
            if entry.start_s is not None
            and (entry.start_s < start_s or (entry.end_s or 0.0) >= end_s)
        }
        own = [
            entry
            for entry in entries
            if entry.path not in borrowed
            or start_s <= ((entry.start_s or 0.0) + (entry.end_s or 0.0)) / 2 < end_s
        ]
        channel_lists = {id(entry.channels): entry.channels for entry in entries}.values()
        return Manifest(
            shards=tuple(self._write_listing(month, shard) for shard in shards),
            products=self.products,
            files={e.path: (e.fingerprint, e.start_s, e.end_s) for e in own or entries},
            borrowed=tuple(borrowed.values()),
            channels=tuple(dict.fromkeys(name for names in channel_lists for name in names)),
            marginal=all(e.end_s is not None and e.end_s < start_s + REACH_S for e in entries),
            reading_s=sum(map(reading_time_s, entries)),
        )

    def _write_listing(self, month: str, shard: Shard) -> str:
        """Write the listing of a shard, and return the shard's name."""
        contents = [(entry.path, entry.fingerprint) for entry in shard.entries]
        name = digest([self.recipe, month, shard.start_s, shard.end_s, contents])
        files = tuple(entry.path for entry in shard.entries if entry.path in self.present)
        listing = Listing(month=month, files=files, start_s=shard.start_s, end_s=shard.end_s)
        write_if_changed(self.folder / month / f"{name}.listing.json", listing.model_dump_json())
        return name
