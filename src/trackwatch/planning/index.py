"""When each recording was made and which channels it has, remembered from run to run."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from trackwatch.errors import FileError
from trackwatch.planning.code import code_digest, module_file
from trackwatch.planning.run import Run
from trackwatch.planning.scan import Status, scan_folder
from trackwatch.planning.stamps import digest, file_digest, settings_facts
from trackwatch.recordings.settings import ReadSettings
from trackwatch.storage import atomic

HASHED_BYTES = 1_000_000
"""A file up to this size is known by its contents. A larger one is not read twice for that."""

_INDEX_FORMAT = 1
_TRIAL_S = 0.4  # Long enough to tell how long the rest will take.
_SERIAL_S = 1.5  # Workers take over half a second to start, so a few new files do without them.
_SAVE_EVERY_S = 60.0


class Entry(NamedTuple):
    """One readable file."""

    path: str
    """Below the recordings folder."""
    fingerprint: str
    size: int
    channels: tuple[str, ...]
    start_s: float | None
    end_s: float | None
    """Unix times of the first and last sample; None in a file without dates."""
    month: str | None = None
    """For a file without dates: its month, if its path is not what tells it."""


@dataclass(frozen=True)
class Index:
    """A study's recordings folder."""

    entries: list[Entry]
    skipped: dict[str, str]
    """Why each other file cannot be used."""
    notes: list[str]
    """What the readers want the user to hear."""


class _Surveyed(NamedTuple):
    fingerprint: str
    start_s: float | None
    end_s: float | None
    channels: tuple[str, ...]
    notes: tuple[str, ...]
    months: tuple[str, ...]


class _Cache:
    """Surveys by path, each valid while its file's status stays the same."""

    def __init__(self, path: Path, recipe: str) -> None:
        self.path, self.recipe = path, recipe
        stored = json.loads(path.read_bytes()) if path.is_file() else {}
        if stored.get("recipe") != recipe:
            stored = {"lists": [], "files": {}}
        # Thousands of files share a thousand channel names, so each list is stored once.
        self.lists = {tuple(texts): number for number, texts in enumerate(stored["lists"])}
        self.files: dict[str, list[Any]] = stored["files"]

    def add(self, name: str, status: Status, found: _Surveyed) -> None:
        numbers = [self.lists.setdefault(texts, len(self.lists)) for texts in found[3:]]
        self.files[name] = [*status, *found[:3], *numbers]

    def save(self) -> None:
        stored = {"recipe": self.recipe, "lists": list(self.lists), "files": self.files}
        with atomic(self.path) as scratch:
            scratch.write_text(json.dumps(stored))


def index_recordings(
    run: Run, study: str, reader: str = "trackwatch.recordings.read", uses: Collection[str] = ()
) -> Index:
    """Survey the new and changed files of `track` or `flights`, and remember the rest.

    `reader` names the module whose `survey(path, settings)` is called, and `uses` the settings it
    needs beyond those for reading. A survey that has `months` gives an undated entry for each.
    """
    settings = run.config.studies[study]
    scan = scan_folder(settings.recordings, _not_recordings(run, study))
    facts = settings_facts(settings, only=[*ReadSettings.model_fields, *uses])
    recipe = digest([_INDEX_FORMAT, code_digest(module_file(reader)), facts])
    cache = _Cache(run.work / f"index/{study}.json", recipe)
    n_remembered = len(cache.files)
    cache.files = {
        name: row for name, row in cache.files.items() if scan.files.get(name) == tuple(row[:3])
    }
    unsaved, saved_at = len(cache.files) != n_remembered, time.monotonic()
    # A failure is never remembered: its cause may be a permission, or an extra not yet installed.
    new = [name for name in scan.files if name not in cache.files]
    surveys = _survey_all([settings.recordings / name for name in new], reader, settings, run.cores)
    for name, found in zip(new, surveys, strict=True):
        if isinstance(found, str):
            scan.skipped[name] = found
            continue
        cache.add(name, scan.files[name], found)
        unsaved = True
        if time.monotonic() - saved_at > _SAVE_EVERY_S:
            cache.save()
            saved_at = time.monotonic()
    if unsaved:
        cache.save()

    lists = list(cache.lists)
    entries, noted = [], dict[str, list[str]]()
    for name, row in sorted(cache.files.items()):
        size, _, _, fingerprint, start_s, end_s, channels, notes, months = row
        for month in lists[months] or (None,):
            entries.append(Entry(name, fingerprint, size, lists[channels], start_s, end_s, month))
        for note in lists[notes]:
            noted.setdefault(note, []).append(name)
    return Index(entries, scan.skipped, [_note(*item) for item in noted.items()])


def _note(note: str, names: Sequence[str]) -> str:
    others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return f"{names[0]}{others}: {note}"


def _not_recordings(run: Run, study: str) -> list[Path]:
    """The config, and all else that it names, unless that is this study's folder itself."""
    sections = [*run.config.studies.values(), run.config.paper or ()]
    named = [value for section in sections for _, value in section if isinstance(value, Path)]
    own = run.config.studies[study].recordings
    return [run.config_file, run.config.results, *(path for path in named if path != own)]


def _survey_all(
    paths: Sequence[Path], reader: str, settings: ReadSettings, cores: int
) -> Iterator[_Surveyed | str]:
    began = time.monotonic()
    for n_done, path in enumerate(paths):
        spent_s = time.monotonic() - began
        if spent_s > _TRIAL_S and spent_s * (len(paths) - n_done) > _SERIAL_S * max(n_done, 20):
            break
        yield _survey(path, reader, settings)
    else:
        return

    from joblib import Parallel, delayed
    from tqdm import tqdm

    tasks = (delayed(_survey)(path, reader, settings) for path in paths[n_done:])
    surveys = Parallel(n_jobs=cores, return_as="generator")(tasks)
    yield from tqdm(surveys, "Indexing", len(paths), initial=n_done, unit=" files", mininterval=1)


def _survey(path: Path, reader: str, settings: ReadSettings) -> _Surveyed | str:
    """What the file holds, or why it cannot be used."""
    try:
        status = path.stat()
        found = import_module(reader).survey(path, settings)
        if status.st_size <= HASHED_BYTES:
            fingerprint = file_digest(path)
        else:
            fingerprint = digest([status.st_size, status.st_mtime_ns, status.st_ctime_ns])
    except FileError as error:
        return error.reason
    except OSError as error:
        return f"{error.strerror}."
    months = tuple(getattr(found, "months", ()))
    start_s, end_s = (found.start_s, found.end_s) if found.dated and not months else (None, None)
    return _Surveyed(fingerprint, start_s, end_s, tuple(found.channels), tuple(found.notes), months)
