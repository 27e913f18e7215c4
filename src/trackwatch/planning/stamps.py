"""Small files that say what a job depends on, and are rewritten only when that changes.

As inputs they let Snakemake see changes in code, settings and raw files by modification time
alone, so nothing is forgotten with `.snakemake/`.
"""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from trackwatch.errors import FileError
from trackwatch.settings import Section
from trackwatch.storage import atomic


def write_if_changed(path: Path, text: str) -> None:
    """Write the file, unless it already holds this text."""
    content = text.encode()
    if not path.is_file() or path.read_bytes() != content:
        with atomic(path) as scratch:
            scratch.write_bytes(content)


def digest(facts: object) -> str:
    """A short name for any value that JSON can hold."""
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """A short name for a file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def settings_facts(
    settings: Section, *, only: Collection[str] | None = None, without: Collection[str] = ()
) -> dict[str, Any]:
    """The settings that a stage uses. A file counts by its contents, wherever it lies.

    `recordings` is left out, because listings stand for it.
    """
    names = set(type(settings).model_fields if only is None else only) - {"recordings", *without}
    facts = settings.model_dump(mode="json", include=names)
    for name in names:
        if isinstance(path := getattr(settings, name), Path):
            try:
                facts[name] = file_digest(path)
            except OSError as error:
                raise FileError(path, f"{error.strerror}. Check the setting `{name}`.") from None
    return facts
