"""A study's chain of months: those to read, those that are archived, and those without data."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from trackwatch.errors import FileError
from trackwatch.planning.archive import Files, extended, has_gone, sort_latecomers
from trackwatch.planning.history import HISTORY, Manifest, MonthFolder, month_folders
from trackwatch.planning.index import Entry, Index
from trackwatch.planning.reading import Reading
from trackwatch.planning.run import Run
from trackwatch.planning.shards import Timeline, by_month
from trackwatch.recordings.listing import UNDATED

LONGEST_GAP_MONTHS = 24
"""A longer gap comes from a wrong clock, and is not filled with empty months."""

_ARCHIVED = (
    "Archived {study} months: {months}. Their raw files have gone, and their history is kept. "
    "`trackwatch forget CONFIG MONTH` drops it."
)
_AT_ODDS = (
    "{month} is archived, and its history already has this file's name or time. To read it, put "
    "the month's other files back, or drop the history with `trackwatch forget CONFIG {month}`."
)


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
    frozen: tuple[str, ...]
    """The shards that cannot be read again, because their raw files have gone."""
    skipped: dict[str, str]
    """Why each file that no job reads was left out."""
    notes: tuple[str, ...]

    @property
    def live(self) -> str:
        """The constraint on `shard` that keeps the rule that reads raw files off the archives."""
        return "".join(f"(?!{shard})" for shard in self.frozen) + "[0-9a-f]+"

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

    present = Files(index.entries)
    archives = _find_archives(folder, kept, present)
    entries = [*index.entries, *_ghosts(kept, archives, present)]
    timeline = Timeline(entries)
    reading = Reading(folder, settings.timezone, recipe, tuple(products), join, present.paths)
    manifests, skipped = dict(archives), dict(index.skipped)
    for name, own in by_month(entries, settings.timezone).items():
        if name not in archives:
            manifests[name] = reading.plan(name, own, timeline)
            continue
        new, at_odds = sort_latecomers(archives[name], (e for e in own if e.path in present.paths))
        skipped |= {entry.path: _AT_ODDS.format(month=name) for entry in at_odds}
        if new:
            manifests[name] = extended(archives[name], reading.plan(name, new, Timeline(new)))
    for name, manifest in manifests.items():
        MonthFolder(folder / name).plan(manifest, kept.get(name))

    notes = [_ARCHIVED.format(study=study, months=", ".join(archives))] if archives else []
    return Chain(
        folder=folder,
        months=_link(manifests),
        frozen=tuple(shard for archive in archives.values() for shard in archive.shards),
        skipped=skipped,
        notes=(*notes, *index.notes),
    )


def _nothing_usable(index: Index, kept: Collection[str]) -> str:
    lines = ["nothing here is usable." if index.skipped else "holds no recordings."]
    lines[0] += " Check `recordings` in the config, and that its drive is mounted."
    if kept:
        lines[0] += " History and results are kept as they were, as if archived."
    lines += [f"  {path}: {reason}" for path, reason in sorted(index.skipped.items())[:10]]
    return "\n".join(lines)


def _find_archives(
    folder: Path, kept: Mapping[str, Manifest], present: Files
) -> dict[str, Manifest]:
    archives = {}
    for name, manifest in kept.items():
        if name == UNDATED or not has_gone(manifest, present):
            continue
        if missing := MonthFolder(folder / name).missing(manifest):
            raise FileError(
                missing[0].absolute(),
                f"is missing, and so are the raw files of {name}. Restore either, or drop the "
                f"month with `trackwatch forget CONFIG {name}`.",
            )
        archives[name] = manifest.model_copy(update={"archived": True})
    return archives


def _ghosts(
    kept: Mapping[str, Manifest], archives: Mapping[str, Manifest], present: Files
) -> list[Entry]:
    """Files that went with an archived month, but still count in the shards of its neighbours."""
    shared = {entry.path: entry for manifest in kept.values() for entry in manifest.borrowed}
    return [
        entry
        for path, entry in shared.items()
        if path not in present.paths and any(path in each.files for each in archives.values())
    ]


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
