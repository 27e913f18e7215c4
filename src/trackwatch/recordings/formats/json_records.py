"""JSON: a list of records, a record a line, or a list for each column."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from trackwatch.errors import FileError
from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.frames import column_arrays
from trackwatch.recordings.limits import MAX_CHANNELS, MAX_DOCUMENT_BYTES, check_size
from trackwatch.recordings.textfile import open_bytes


def read(request: Request) -> Iterator[Table]:
    """Yield the file as one table. Nested fields get names such as `position.lat`."""
    path = request.path
    with open_bytes(path) as file:
        raw = b"".join(_chunks(file, request))
    notes: tuple[str, ...] = ()
    try:
        document = json.loads(raw)
    except json.JSONDecodeError as error:
        if not error.msg.startswith("Extra data"):
            raise
        *lines, last = error.doc.strip().replace("\r", "\n").split("\n")
        if last.endswith("}"):
            lines.append(last)
        else:
            notes = ("left out the last line, which is cut off",)
        document = json.loads(f"[{','.join(filter(str.strip, lines))}]")
    frame = _frame(document, request)
    yield Table([str(name).strip() for name in frame], column_arrays(frame), notes=notes)


def _chunks(file: Any, request: Request) -> Iterator[bytes]:
    while chunk := file.read(1 << 24):
        check_size(request.path, file.tell(), MAX_DOCUMENT_BYTES, "bytes when unpacked")
        yield chunk


def _frame(document: Any, request: Request) -> pd.DataFrame:
    if isinstance(document, dict) and set(map(type, document.values())) == {dict}:
        document = {name: list(cells.values()) for name, cells in document.items() if "0" in cells}
    if isinstance(document, dict):
        lists = {name: rows for name, rows in document.items() if rows and isinstance(rows, list)}
        longest = max(lists.values(), key=len, default=[])
        if longest and not isinstance(longest[0], dict | list):
            return pd.DataFrame(
                {name: rows for name, rows in lists.items() if len(rows) == len(longest)}
            )
        document = longest
    if not (isinstance(document, list) and set(map(type, document)) == {dict}):
        raise FileError(request.path, "holds no list of records, so it is not a recording.")
    check_size(request.path, len(set().union(*document)), MAX_CHANNELS, "channels")
    nested = any(isinstance(value, dict) for value in document[0].values())
    return pd.json_normalize(document) if nested else pd.DataFrame(document)
