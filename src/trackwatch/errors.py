"""Errors that a user can act on. They are shown as one message, with no traceback."""

from pathlib import Path


class TrackwatchError(Exception):
    """Something in the user's input or settings is wrong; the message says what to do."""


class FileError(TrackwatchError):
    """One file cannot be used. `reason` gives the cause and the way out."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"
