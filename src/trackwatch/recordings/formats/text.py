"""Delimited text, with or without a header, plain or gzipped."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

from trackwatch.errors import FileError
from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.delimited import COMMENTS, Layout, parse_lines
from trackwatch.recordings.formats import labview, peak_log
from trackwatch.recordings.header import HEAD_ROWS, cell_of, find_header
from trackwatch.recordings.limits import MAX_CHANNELS, check_size
from trackwatch.recordings.names import names_identifier, names_time
from trackwatch.recordings.numerals import SET_DECIMAL, decimal_mark, is_number
from trackwatch.recordings.textfile import TextFile, find_delimiter, open_text, split_line

_TOO_FEW_NAMES = (
    "its header has fewer names than its rows have fields. Name every column. If its numbers hold "
    "commas, save it with semicolons or tabs between the fields."
)
_HEAD_CHARS = 1 << 16
_BLOCK_CHARS = 3 << 20
_BLOCK_LINES = 2000
_LARGEST_BLOCK_CHARS = 1 << 25


def read(request: Request) -> Iterator[Table]:
    """Yield the file in blocks of lines."""
    with open_text(request.path, request.settings.encoding) as file:
        head = file.block(_HEAD_CHARS)
        while head.count("\n") < HEAD_ROWS and len(head) < _LARGEST_BLOCK_CHARS // 8:
            if not (more := file.block(len(head))):
                break
            head += more
        lines = head.split("\n", HEAD_ROWS)[:HEAD_ROWS]
        if log := peak_log.recognise(lines):
            yield from _read_peaks(file, head.split("\n", log.first_line)[-1], log, request)
            return
        preamble = labview.read_preamble(lines, request)
        layout = _find_layout(lines, preamble.n_lines, request)
        body = "".join(head.split("\n", layout.first_line)[layout.first_line :])
        # Without a time column, the length is known only by counting the rows.
        if request.ends_only and not (request.settings.sample_rate_hz or preamble.rate_hz):
            tail = file.tail(len(head))
            table = parse_lines(body + tail, layout)
            yield preamble.apply(replace(table, skips_rows=bool(tail)))
            return
        first_row = 0
        for text in _blocks(file, body):
            table = preamble.apply(parse_lines(text, layout))
            yield replace(table, first_row=first_row)
            first_row += len(table.columns[0])


def _read_peaks(
    file: TextFile, body: str, log: peak_log.PeakLog, request: Request
) -> Iterator[Table]:
    def parse(text: str, width: int) -> Table:
        check_size(request.path, width, peak_log.MAX_FIELDS, "peaks in a row")
        return parse_lines(text, Layout([""] * width, log.delimiter, log.decimal))

    # Counting fields takes half as long as parsing them, so a block is first tried at the width
    # of those before. One freak row does not widen them all.
    width = _widest(body, log.delimiter)
    widest_kept = min(2 * width, peak_log.MAX_FIELDS)
    for text in _blocks(file, body):
        table = parse(text, min(width, widest_kept))
        if table.notes:
            width = _widest(text, log.delimiter)
            table = parse(text, width)
        yield log.strains(table)


def _widest(text: str, delimiter: str) -> int:
    return max(map(str.count, text.split("\n"), repeat(delimiter))) + 1


def _blocks(file: TextFile, head: str) -> Iterator[str]:
    """Runs of whole lines, short enough to stay in the processor's cache unless lines are long."""
    line_chars = len(head) // (head.count("\n") + 1)
    n_chars = min(max(_BLOCK_CHARS, _BLOCK_LINES * line_chars), _LARGEST_BLOCK_CHARS)
    text = head + file.block(n_chars)
    while text:
        following = file.block(n_chars)
        if len(following) < _HEAD_CHARS:  # A last line is judged by those before it.
            text, following = text + following, file.block(n_chars)
        yield text
        text = following


def _find_layout(lines: Sequence[str], skipped: int, request: Request) -> Layout:
    path, settings = request.path, request.settings
    content = [
        line if index >= skipped and not line.lstrip().startswith(COMMENTS) else ""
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
    data = [row for row in rows[header.first_row :] if any(row)]
    names, above = header.names, header.first_row - 1
    if header.names_row is None:
        if delimiter == "," and above >= 0 and _splits_numbers(rows[above], data):
            raise FileError(path, _TOO_FEW_NAMES)
        names = _commented_names(lines[above] if above >= 0 else "", delimiter, len(names)) or names
    elif delimiter == " " and data and len(rows[header.names_row]) != len(data[0]):
        names = _names_with_blanks(lines[header.names_row], data[0])
    elif len(rows[header.names_row]) < len(names):
        raise FileError(path, _TOO_FEW_NAMES)
    decimal = settings.decimal or decimal_mark(chain.from_iterable(data), path, SET_DECIMAL)
    text_columns = [
        index
        for index, name in enumerate(names)
        if (names_identifier(name) and not any(decimal in cell_of(row, index) for row in data))
    ]
    return Layout(names, delimiter, decimal, header.units, header.first_row, text_columns)


def _splits_numbers(above: Sequence[str], data: Sequence[Sequence[str]]) -> bool:
    """Whether a short row of names stands above numbers that their decimal commas have split."""
    names = [cell for cell in above if cell]
    whole = not any("." in cell for row in data for cell in row)
    return whole and 2 * len(names) == len(data[0]) and not any(map(is_number, names))


def _names_with_blanks(line: str, row: Sequence[str]) -> list[str]:
    """The names in a header that blanks do not split as they do its rows. Else it is a title."""
    for names in (re.split(r"\s{2,}", line.strip()), line.split()):
        if len(names) == len(row) - 1 and ":" in row[1]:  # A blank between date and time.
            return ["date", *names]
        if len(names) == len(row):
            return names
    return [""] * len(row)


def _commented_names(line: str, delimiter: str, width: int) -> list[str] | None:
    """The names in a last comment such as `# time,A,B`, which is how NumPy writes a header."""
    if not line.startswith(COMMENTS):
        return None
    names = split_line(line.lstrip("#%/ "), delimiter)
    distinct = {name for name in names if any(map(str.isalnum, name))}
    # Any sentence splits at its blanks, and a single word may be a title.
    telling = (delimiter != " " and width > 1) or any(map(names_time, names[:1]))
    return names if len(names) == len(distinct) == width and telling else None
