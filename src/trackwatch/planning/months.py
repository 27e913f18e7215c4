"""A study's chain of months: those to read, those that are archived, and those without data."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from trackwatch.errors import FileError
from trackwatch.planning.history import HISTORY, Manifest, MonthFolder, month_folders
from trackwatch.planning.index import Entry, Index
from trackwatch.planning.run import Run
from trackwatch.planning.shards import (
    REACH_S,
    Shard,
    Timeline,
    by_month,
    reading_time_s,
    split_month,
)
from trackwatch.planning.stamps import digest, write_if_changed
from trackwatch.recordings.listing import UNDATED, Listing
from trackwatch.recordings.periods import month_bounds

LEFTOVER_SHARE = 0.1
"""A month with less than this share of its files has been archived, and a few were left behind."""
LONGEST_GAP_MONTHS = 24
"""A longer gap comes from a wrong clock, and is not filled with empty months."""


class Month(BaseModel, frozen=True):
    """One link of the chain."""

    previous: str | None = None
    """The month whose state this one takes. `undated` stands alone."""
    shards: tuple[str, ...] = ()
    """Empty in a month without data."""
    channels: tuple[str, ...] = ()
    """As the files spell them, in order of first appearance."""
    marginal: bool = False
    """Whether the files hold no more than the month's first minutes."""
    reading_s: float = 0.0
    """Roughly how long one core takes to read the files."""
    archived: bool = False

    @property
    def shard_s(self) -> float:
        """Roughly how long the job of one shard takes."""
        return self.reading_s / len(self.shards)


class Chain(BaseModel, frozen=True):
    """A study's months, oldest first, after `undated` if there is one."""

    folder: Path
    months: dict[str, Month]
    skipped: dict[str, str]
    """Why each file that no job reads was left out."""
    notes: tuple[str, ...]

    @property
    def live(self) -> str:
        """The wildcard constraint of the rule that reads raw files, so that it spares archives."""
        return "|".join(name for name, month in self.months.items() if not month.archived) or "$^"

    def pattern(self, product: str) -> Path:
        """An output of the rule that reads raw files. Its input is the product `listing.json`."""
        return self.folder / "{month}" / f"{{shard}}.{product}"

    def files(self, month: str, product: str) -> list[str]:
        """A product of each of the month's shards."""
        return [f"{self.folder}/{month}/{shard}.{product}" for shard in self.months[month].shards]

    def previous(self, month: str, pattern: Path | str) -> list[str]:
        """The previous month's file, from a pattern with `{month}`; none for the first month."""
        previous = self.months[month].previous
        return [str(pattern).replace("{month}", previous)] if previous else []


def plan_months(
    run: Run, study: str, index: Index, *, recipe: object, products: Sequence[str], join: bool
) -> Chain:
    """Write the listings of the jobs that read raw files, and link the months.

    `recipe` is all else that those jobs depend on (code and settings), and `products` are the
    endings of the files that each writes. With `join`, listings include adjoining files.
    """
    settings = run.config.studies[study]
    folder = run.results / HISTORY / study
    settled = {name: each.settle() for name, each in month_folders(run.results, study).items()}
    kept = {name: manifest for name, manifest in settled.items() if manifest}
    if not index.entries:
        raise FileError(settings.recordings, _nothing_usable(index, kept))

    present = {entry.path for entry in index.entries}
    timeline, live = Timeline(index.entries), by_month(index.entries, settings.timezone)
    manifests = {
        name: manifest.model_copy(update={"archived": True})
        for name, manifest in kept.items()
        if name != UNDATED and _has_gone(manifest, live.get(name, []), present, timeline)
    }
    skipped = index.skipped | _too_late(manifests, live)
    # A shard stays as it is when a file that it shares with another month is archived with that.
    shared = {entry.path: entry for manifest in kept.values() for entry in manifest.borrowed}
    ghosts = [
        entry
        for path, entry in shared.items()
        if path not in present and any(path in archive.files for archive in manifests.values())
    ]
    if ghosts:
        entries = [*index.entries, *ghosts]
        timeline, live = Timeline(entries), by_month(entries, settings.timezone)

    for name in live.keys() - manifests.keys():
        bounds_s = None if name == UNDATED else month_bounds(name, settings.timezone)
        shards = {
            _write_listing(folder / name, shard, recipe, present): shard
            for shard in split_month(live[name], bounds_s, timeline, join)
        }
        manifests[name] = _describe(live[name], bounds_s, shards, products)
    for name, manifest in manifests.items():
        month = MonthFolder(folder / name)
        if manifest.archived and (missing := month.missing(manifest)):
            raise FileError(
                missing[0],
                f"is missing, and so are the raw files of {name}. Restore either, or drop the "
                f"month with `trackwatch forget CONFIG {name}`.",
            )
        month.plan(manifest, kept.get(name))

    notes = list(index.notes)
    if archived := sorted(name for name, manifest in manifests.items() if manifest.archived):
        notes.insert(
            0,
            f"Archived {study} months: {', '.join(archived)}. Their raw files have gone, and their "
            "history is kept. `trackwatch forget CONFIG MONTH` drops it.",
        )
    return Chain(folder=folder, months=_link(manifests), skipped=skipped, notes=tuple(notes))


def _nothing_usable(index: Index, kept: Collection[str]) -> str:
    lines = ["nothing here is usable." if index.skipped else "holds no recordings."]
    lines[0] += " Check `recordings` in the config, and that its drive is mounted."
    if kept:
        lines[0] += " History and results are kept as they were, as if archived."
    lines += [f"  {path}: {reason}" for path, reason in sorted(index.skipped.items())[:10]]
    return "\n".join(lines)


def _is_here(path: str, middle_s: float | None, present: Collection[str], now: Timeline) -> bool:
    """Whether a file is still there, if only renamed or converted."""
    return path in present or (
        middle_s is not None and bool(now.overlapping(middle_s, middle_s + 1))
    )


def _has_gone(
    kept: Manifest, entries: Sequence[Entry], present: Collection[str], timeline: Timeline
) -> bool:
    """Whether reading the month again would put a remnant in the place of its history."""
    n_here = sum(_is_here(*file, present, timeline) for file in kept.files.items())
    if kept.archived:
        return n_here < len(kept.files)
    return n_here < LEFTOVER_SHARE * len(kept.files) and len(entries) < len(kept.files)


def _too_late(
    archives: Mapping[str, Manifest], live: Mapping[str, Sequence[Entry]]
) -> dict[str, str]:
    return {
        entry.path: f"{name} is archived, and its history lacks this file. Put the month's other "
        f"files back, or drop its history with `trackwatch forget CONFIG {name}`."
        for name, archive in archives.items()
        for entry in live.get(name, [])
        if entry.path not in archive.files
    }


def _write_listing(folder: Path, shard: Shard, recipe: object, present: Collection[str]) -> str:
    """Write the listing of a shard, and return the shard's name."""
    name = digest([recipe, shard.start_s, shard.end_s, [entry[:2] for entry in shard.entries]])
    files = tuple(entry.path for entry in shard.entries if entry.path in present)
    listing = Listing(month=folder.name, files=files, start_s=shard.start_s, end_s=shard.end_s)
    write_if_changed(folder / f"{name}.listing.json", listing.model_dump_json())
    return name


def _describe(
    entries: Sequence[Entry],
    bounds_s: tuple[float, float] | None,
    shards: Mapping[str, Shard],
    products: Sequence[str],
) -> Manifest:
    start_s, end_s = bounds_s or (0.0, 0.0)
    channel_lists = {id(entry.channels): entry.channels for entry in entries}.values()
    borrowed = {
        entry.path: entry
        for shard in shards.values()
        for entry in shard.entries
        if entry.start_s is not None
        and entry.end_s is not None
        and (entry.start_s < start_s or entry.end_s >= end_s)
    }
    return Manifest(
        shards=tuple(shards),
        products=tuple(products),
        files={
            e.path: None if e.start_s is None or e.end_s is None else (e.start_s + e.end_s) / 2
            for e in entries
        },
        borrowed=tuple(borrowed.values()),
        channels=tuple(dict.fromkeys(name for names in channel_lists for name in names)),
        marginal=all(e.end_s is not None and e.end_s < start_s + REACH_S for e in entries),
        reading_s=sum(map(reading_time_s, entries)),
    )


def _link(manifests: Mapping[str, Manifest]) -> dict[str, Month]:
    """Put the months in order, with empty ones in the gaps."""
    numbers = sorted(
        12 * int(name[:-3]) + int(name[-2:]) - 1 for name in manifests.keys() - {UNDATED}
    )
    for earlier, later in pairwise(list(numbers)):
        if later - earlier <= LONGEST_GAP_MONTHS + 1:
            numbers += range(earlier + 1, later)
    names = [f"{number // 12:04}-{number % 12 + 1:02}" for number in sorted(numbers)]
    previous = {later: earlier for earlier, later in pairwise(names)}
    shared = Month.model_fields.keys() - {"previous"}
    return {
        name: Month(
            previous=previous.get(name),
            **(manifests[name].model_dump(include=shared) if name in manifests else {}),
        )
        for name in ([UNDATED] if UNDATED in manifests else []) + names
    }
