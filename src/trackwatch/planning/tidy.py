"""Removing what belongs to months that no longer exist."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence

from trackwatch.errors import TrackwatchError
from trackwatch.planning.history import month_folders
from trackwatch.planning.months import Chain
from trackwatch.planning.run import Run
from trackwatch.recordings.listing import UNDATED

MONTH = rf"\d\d\d\d-\d\d|{UNDATED}"


def remove_vanished_months(run: Run, chains: Mapping[str, Chain]) -> None:
    """Drop the results of months that are neither recorded nor archived."""
    for study, chain in chains.items():
        _remove_results(run, study, chain.months.__contains__)
        for name, folder in month_folders(run.results, study).items():
            if name not in chain.months or not chain.months[name].shards:
                folder.remove()


def settle_history(run: Run) -> None:
    """Let each month's new reading take the place of its old one."""
    for study in run.config.studies:
        for folder in month_folders(run.results, study).values():
            folder.settle()


def forget_months(run: Run, months: Sequence[str], study: str | None) -> None:
    """Drop the history and the results of these months. Nothing goes unless all can."""
    histories = {
        name: month_folders(run.results, name)
        for name in ([study] if study else run.config.studies)
    }
    owners = {}
    for month in months:
        having = [name for name, folders in histories.items() if month in folders]
        if not having:
            known = sorted({name for folders in histories.values() for name in folders})
            raise TrackwatchError(
                f"{month} has no history. These have: {', '.join(known) or 'none'}."
            )
        if len(having) > 1:
            raise TrackwatchError(f"Both studies have {month}. Say which with --study.")
        owners[month] = having[0]
    for month, owner in owners.items():
        _remove_results(run, owner, month.__ne__)
        histories[owner][month].remove()


def _remove_results(run: Run, study: str, keep: Callable[[str], bool]) -> None:
    for folder in [*(run.results / study).glob("*"), *(run.work / study).glob("*")]:
        if re.fullmatch(MONTH, folder.name) and not keep(folder.name):
            shutil.rmtree(folder)
