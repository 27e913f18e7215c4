"""Delimited text, with or without a header, plain or gzipped."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from trackwatch.arrays import Array
from trackwatch.errors import FileError
from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.formats import labview, peak_log
from trackwatch.recordings.frames import column_arrays
from trackwatch.recordings.header import HEAD_ROWS, find_header, is_total
from trackwatch.recordings.limits import MAX_CHANNELS, check_size
from trackwatch.recordings.names import names_identifier, names_time
from trackwatch.recordings.numerals import SET_DECIMAL, decimal_mark
from trackwatch.recordings.textfile import TextFile, find_delimiter, open_text, split_line

_HEAD_CHARS = 1 << 16
_LARGEST_BLOCK_CHARS = 1 << 25
_COMMENTS = ("#", "%", "//", "```")
_COMMENT_LINES = re.compile(r"^[ \t]*(#(?![A-Z/]+[!?0A])|%|//|```).*\n?", re.MULTILINE)


@dataclass(frozen=True)
class _Layout:
    names: list[str]
    units: list[str]
    delimiter: str
    decimal: str
    first_line: int
    text_columns: list[int]


def read(request: Request) -> Iterator[Table]:
    """Yield the file in blocks of lines."""
    with open_text(request.path, request.settings.encoding) as file:
        head = file.block(_HEAD_CHARS)
        while head.count("\n") < HEAD_ROWS and len(head) < _LARGEST_BLOCK_CHARS // 8:
            if not (more := file.block(len(head))):
                break
            head += more
        lines = head.split("\n", HEAD_ROWS)[:HEAD_ROWS]
        if peak_log.is_peak_log(lines):
            yield from peak_log.read_blocks(_blocks(file, head, replace(request, ends_only=False)))
            return
        preamble = labview.read_preamble(lines, request)
        layout = _find_layout(lines, preamble.n_lines, request)
        body = "".join(head.split("\n", layout.first_line)[layout.first_line :])
        first_row = 0
        for text, skips_rows in _blocks(file, body, request):
            table = _parse(text, layout)
            table = replace(table, first_row=first_row, skips_rows=skips_rows)
            yield preamble.apply(table)
            first_row += len(table.columns[0])


def _blocks(file: TextFile, head: str, request: Request) -> Iterator[tuple[str, bool]]:
    """Yield runs of whole lines, and whether lines were passed over before each."""
    # Without a time column, the length is known only by counting the rows.
    if request.ends_only and not request.settings.sample_rate_hz and file.skip_to_tail(len(head)):
        yield head + file.block(2 * len(head) + _HEAD_CHARS), True
        return
    n_chars = min(request.piece_values, _LARGEST_BLOCK_CHARS)
    text = head + file.block(n_chars)
    while text:
        following = file.block(n_chars)
        if len(following) < _HEAD_CHARS:  # A last line is judged by those before it.
            text, following = text + following, file.block(n_chars)
        yield text, False
        text = following


def _find_layout(lines: Sequence[str], skipped: int, request: Request) -> _Layout:
    path, settings = request.path, request.settings
    content = [
        line if index >= skipped and not line.lstrip().startswith(_COMMENTS) else ""
        for index, line in enumerate(lines)
    ]
    filled = [line for line in content if line.strip()]
    if not filled:
        raise FileError(path, "has no rows of data.")
    delimiter = settings.delimiter or find_delimiter(filled[len(filled) // 2 :][-9:])
    check_size(path, len(filled[-1].split(delimiter.strip(" ") or None)), MAX_CHANNELS, "channels")
    if delimiter == " ":  # Keep "Time (s)" together.
        content = [re.sub(r'(?<!\S)([^\s"]+ [(\[]\S*[)\]])', r'"\1"', line) for line in content]
    rows = [split_line(line, delimiter) for line in content]
    header = find_header(rows, path)
    names = header.names
    if not any(names) and header.first_row:
        names = _commented_names(lines[header.first_row - 1], delimiter, len(names)) or names
    data = rows[header.first_row :]
    decimal = settings.decimal or decimal_mark(chain.from_iterable(data), path, SET_DECIMAL)
    text_columns = [
        index
        for index, name in enumerate(names)
        if names_identifier(name) and not any(decimal in "".join(r[index:][:1]) for r in data)
    ]
    return _Layout(names, header.units, delimiter, decimal, header.first_row, text_columns)


def _commented_names(line: str, delimiter: str, width: int) -> list[str] | None:
    """The names in a last comment such as `# time,A,B`, which is how NumPy writes a header."""
    if not line.startswith(_COMMENTS):
        return None
    names = split_line(line.lstrip("#%/ "), delimiter)
    distinct = {name for name in names if any(map(str.isalnum, name))}
    # Any sentence splits at its blanks, and a single word may be a title.
    telling = (delimiter != " " and width > 1) or any(map(names_time, names[:1]))
    return names if len(names) == len(distinct) == width and telling else None


def _parse(text: str, layout: _Layout) -> Table:
    width = len(layout.names)
    if any(mark[0] in text for mark in _COMMENTS):
        text = _COMMENT_LINES.sub("", text)
    text, notes = _without_bad_end(text, layout)
    delimiter = r"\s+" if layout.delimiter == " " else layout.delimiter
    # Two spare columns show a row with too many fields, whose values may have shifted. pandas
    # takes the width from the first row, so that row is one of our own.
    ruler = layout.delimiter.join(map(str, range(width + 2)))
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always", pd.errors.ParserWarning)
        frame = pd.read_csv(
            io.BytesIO(f"{ruler}\n{layout.delimiter.join(['nan'] * (width + 2))}\n{text}".encode()),
            sep=delimiter,
            decimal=layout.decimal,
            dtype={str(index): object for index in layout.text_columns} or None,
            skipinitialspace=True,
            on_bad_lines="warn",
            low_memory=False,
        )
    *columns, spare, second_spare = (column[1:] for column in column_arrays(frame))
    too_wide = ~(_is_empty(spare) & _is_empty(second_spare))
    dropped = sum(str(complaint.message).count("Skipping line") for complaint in complaints)
    if n_wide := dropped + int(too_wide.sum()):
        notes.append(f"left out {n_wide} row(s) with more fields than the table has columns")
    keep = ~too_wide
    if _is_empty(columns[0]).any():
        keep &= ~np.logical_and.reduce([_is_empty(column) for column in columns])
    if not keep.all():
        columns = [column[keep] for column in columns]
    return Table(
        layout.names, columns, units=layout.units, decimal=layout.decimal, notes=tuple(notes)
    )


def _is_empty(column: Array) -> Array:
    empty: Array = column == "" if column.dtype.kind == "O" else np.isnan(column)
    return empty


def _without_bad_end(text: str, layout: _Layout) -> tuple[str, list[str]]:
    """Remove a last line that holds totals or was cut off."""
    end = len(text)
    rows: list[list[str]] = []
    start_of_last = 0
    while end > 0 and len(rows) < 20:
        start = text.rfind("\n", 0, end) + 1
        if any(row := split_line(text[start:end], layout.delimiter)):
            start_of_last = start_of_last if rows else start
            rows.append(row)
        end = start - 1
    if len(rows) > 1 and is_total(rows[0]) and not is_total(rows[1]):
        return text[:start_of_last], ["left out the row of totals"]
    if len(rows) > 1 and "\n" not in text[start_of_last:] and _is_cut_off(rows[0], rows[1:]):
        return text[:start_of_last], ["left out the last line, which is cut off"]
    return text, []


def _is_cut_off(last: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    if len(last) < min(map(len, others)):
        return True
    cell, cells = last[-1].lower(), [row[-1].lower() for row in others]
    if not all(re.fullmatch(r"[-+.,e\d]+", other) for other in cells):
        return False
    # A number that lost its end has less after its mark than all the numbers above it.
    for mark in "e.,":
        if all(mark in other for other in cells):
            lengths = {len(other.partition(mark)[2]) for other in cells}
            slack = 0 if len(lengths) == 1 else 2
            return len(cell.partition(mark)[2]) < min(lengths) - slack
    return len(cell.lstrip("-")) < min(len(other.lstrip("-")) for other in cells) - 1
