"""Finding the flight that a feedback row names."""

import json
import re
from pathlib import Path

from trackwatch.feedback import Feedback, Verdict
from trackwatch.recordings.names import channel_key


def subject_key(subject: str) -> str:
    """The same for all spellings of a flight's name."""
    return channel_key(subject).replace("\\", "/")


def subject_keys(name: str, month: str) -> list[str]:
    """What feedback may call this flight: its name, less a file's ending, or plus its month."""
    key = subject_key(name)
    return [key, re.sub(r"\.[a-z]\w{1,6}(\.gz)?$", "", key), f"{key} {month}"]


def read_feedback_stamp(path: Path) -> dict[str, Feedback]:
    """The planner's copy of the feedback, by subject key. A later row overrules an earlier one."""
    rows = json.loads(path.read_bytes())["rows"]
    return {
        subject_key(subject): Feedback(subject, Verdict(verdict), None, note, line=0)
        for subject, verdict, note in rows
    }
