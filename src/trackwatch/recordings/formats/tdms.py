"""National Instruments' TDMS."""

import logging
from collections.abc import Iterator

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager

from trackwatch.recordings.contract import Request, Table
from trackwatch.recordings.formats import fibre
from trackwatch.recordings.variables import Contents, Variable, tabulate

log_manager.set_level(logging.ERROR)  # A cut-off file becomes a note.

_SILIXA = {"SamplingFrequency[Hz]", "SpatialResolution[m]"}
_NUMBERS_AND_TEXT = "fiubMO"


def read(request: Request) -> Iterator[Table]:
    """Yield the file in pieces, or hand a Silixa file over to DASCore."""
    fits = not request.ends_only and request.path.stat().st_size < 4 * request.piece_values
    # Reading channel by channel goes through an interleaved file once for each.
    with request.path.open("rb") as raw, (TdmsFile.read if fits else TdmsFile.open)(raw) as file:
        if not file.properties.keys() >= _SILIXA:
            for channels in _records(file):
                yield from _tables(file, channels, request)
            return
    yield from fibre.read(request, "TDMS")


def _records(file: TdmsFile) -> list[list[TdmsChannel]]:
    """Groups with the same channels and different starts follow each other. Others run together."""
    groups = [
        [c for c in group.channels() if len(c) and c.dtype.kind in _NUMBERS_AND_TEXT]
        for group in file.groups()
    ]
    groups = [group for group in groups if group]
    by_start = {start_s: group for group in groups if (start_s := _start_s(group[0]))}
    if len(by_start) == len(groups) and len({tuple(c.name for c in g) for g in groups}) == 1:
        return [by_start[start_s] for start_s in sorted(by_start)]
    return [[channel for group in groups for channel in group]]


def _tables(file: TdmsFile, channels: list[TdmsChannel], request: Request) -> Iterator[Table]:
    starts_s = [_start_s(channel) for channel in channels]
    start_s = min((start for start in starts_s if start), default=None)
    cut_off = file.file_status.incomplete_final_segment
    shortest = min(map(len, channels), default=0)
    contents = Contents(scalars=dict(file.properties))
    for channel, own_start_s in zip(channels, starts_s, strict=True):
        step_s = channel.properties.get("wf_increment")
        contents.variables.append(
            Variable(
                f"{channel.group_name}/{channel.name.replace('/', ' ')}",
                channel,
                (shortest if cut_off and not step_s else len(channel),),
                1 / step_s if step_s else None,
                own_start_s - start_s if own_start_s and start_s else 0.0,
            )
        )
    notes = ("the file is cut off; what it holds was read",) if cut_off else ()
    return tabulate(contents, request, Table((), (), utc=True, start_s=start_s, notes=notes))


def _start_s(channel: TdmsChannel) -> float | None:
    """A waveform with no date has LabVIEW's epoch, 1904, for its start."""
    start = channel.properties.get("wf_start_time")
    if not isinstance(start, np.datetime64):
        return None
    start_s = float((start - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return start_s + channel.properties.get("wf_start_offset", 0.0) if start_s > 0 else None
