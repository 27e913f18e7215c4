"""The plan of the track study: its months, its areas, and their blocks."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from trackwatch.planning.index import Index, index_recordings
from trackwatch.planning.months import Chain, plan_months
from trackwatch.planning.run import Run
from trackwatch.planning.stamps import settings_facts, write_if_changed
from trackwatch.recordings.names import channel_key
from trackwatch.track.feedback import month_feedback

PRODUCTS = ("outlines.parquet", "silences.parquet", "skipped.parquet")

SMALL_BLOCK = 12
"""So few areas are not worth a second job."""
LARGE_BLOCK = 32
"""At 6,000 trains a month, this many areas keep a job's memory well under 2 GB."""
SMALL_MONTH_S = 60.0
"""A month that is read in this time has about 200,000 passages at most."""
LONGEST_FILE_S = 2 * 366 * 86400
"""A file is read once for each month that it spans, so a wrong date in it must not count."""

# What each stage does without. A setting that is not named here redoes the stage.
_UNUSED = {
    "cut_passages": {"standard", "false_alarm_rate", "chainage", "feedback"},
    "identify_trains": {"false_alarm_rate", "feedback"},
    "score_areas": {"chainage", "feedback"},
    "judge_line": {"feedback"},
}

Blocks = tuple[tuple[str, ...], ...]


class TrackPlan(BaseModel, frozen=True):
    """The months of a line, and the areas seen up to each."""

    chain: Chain
    blocks: dict[str, Blocks]
    """By month. Together they hold the areas in order of first appearance."""

    @property
    def is_small(self) -> bool:
        """Whether the steps that see the whole line take seconds, and so are not worth a queue."""
        return all(month.reading_s < SMALL_MONTH_S for month in self.chain.months.values())

    def areas(self, month: str) -> list[str]:
        """All areas seen up to this month."""
        return [area for block in self.blocks[month] for area in block]

    def block_mb(self, month: str) -> float:
        """The size of a block's outlines. Shards are even, so a look at one tells it."""
        files = self.chain.files(month, PRODUCTS[0])
        if not files or not Path(files[0]).exists():
            return 0.0
        return Path(files[0]).stat().st_size / 1e6 * len(files) / len(self.blocks[month])

    def each_block(self, month: str, pattern: str) -> list[str]:
        """A file of each of the month's blocks, from a pattern with `{month}` and `{block}`."""
        numbers = range(len(self.blocks[month]))
        return [str(pattern).format(month=month, block=number) for number in numbers]

    def previous_block(self, month: str, block: int, pattern: Path) -> list[str]:
        """A block's file of the previous month, unless the block is new."""
        previous = self.chain.months[month].previous
        if previous is None or block >= len(self.blocks[previous]):
            return []
        return self.chain.previous(month, pattern)


def plan_track(run: Run) -> TrackPlan:
    """Plan the study, and bring its listings and stamps up to date."""
    settings = run.config.track
    assert settings is not None
    recipes = {
        stage: {"code": run.code(stage), "settings": settings_facts(settings, without=unused)}
        for stage, unused in _UNUSED.items()
    }
    index = _without_wrong_clocks(index_recordings(run, "track"))
    cutting = recipes.pop("cut_passages")
    chain = plan_months(run, "track", index, recipe=cutting, products=PRODUCTS, join=True)
    for stage, recipe in recipes.items():
        run.stamp(f"track/{stage}", **recipe)

    blocks: dict[str, Blocks] = {}
    for name, month in chain.months.items():
        blocks[name] = extend_blocks(blocks.get(month.previous or "", ()), month.channels)
        run.stamp(
            f"track/{name}", previous=month.previous, shards=month.shards, blocks=blocks[name]
        )
    plan = TrackPlan(chain=chain, blocks=blocks)
    areas = list(dict.fromkeys(area for name in blocks for area in plan.areas(name)))
    for name in blocks:
        feedback = month_feedback(settings, name, areas)
        write_if_changed(run.stamp_path(f"track/{name}-feedback"), feedback)
    return plan


def _without_wrong_clocks(index: Index) -> Index:
    reason = "spans more than two years. If a date in it is wrong, mend that; otherwise split it."
    skipped = {
        entry.path: reason
        for entry in index.entries
        if (entry.end_s or 0.0) - (entry.start_s or 0.0) > LONGEST_FILE_S
    }
    entries = [entry for entry in index.entries if entry.path not in skipped]
    return Index(entries, index.skipped | skipped, index.notes)


def extend_blocks(blocks: Blocks, channels: Sequence[str]) -> Blocks:
    """Add the areas that are new. An area keeps its block for good, because its state is there."""
    known = {channel_key(area) for block in blocks for area in block}
    spellings: dict[str, str] = {}
    for channel in channels:
        spellings.setdefault(channel_key(channel), channel)
    new = tuple(area for key, area in spellings.items() if key not in known)
    if not new:
        return blocks
    if len(new) <= SMALL_BLOCK:
        if blocks and len(blocks[-1]) + len(new) <= LARGE_BLOCK:
            return (*blocks[:-1], blocks[-1] + new)
        return (*blocks, new)
    n_blocks = 2 * math.ceil(len(new) / (2 * LARGE_BLOCK))
    edges = [len(new) * k // n_blocks for k in range(n_blocks + 1)]
    return (*blocks, *(new[first:stop] for first, stop in pairwise(edges)))
