"""The stage that scores a month's passages over a block of areas, each against its own past."""

from pathlib import Path

import numpy as np

from trackwatch.models.baseline import alarm_threshold
from trackwatch.storage import atomic, load_state, nest, save_state, unnest
from trackwatch.track.area import AreaState
from trackwatch.track.columns import (
    area_slices,
    concatenate,
    read_areas,
    take,
    texts,
    write_columns,
)
from trackwatch.track.feedback import Inspections, read_month_feedback
from trackwatch.track.line_state import Ledger, LineState
from trackwatch.track.settings import TrackSettings
from trackwatch.track.tables import OUTLINES, read_month
from trackwatch.track.waveforms import BY_AREA

_STATE = ("trackwatch areas", 1)
_CARRIED = ("train", "recording", "dated", "start_s", "duration_s", "height")
_PLAINLY_ABNORMAL = 2.0  # Times the threshold. Below this a passage may be the healthy ones' tail.


def score_areas(
    outlines: list[Path],
    links: Path,
    areas: list[str],
    previous: Path | None,
    previous_line: Path | None,
    feedback: Path,
    settings: TrackSettings,
    scores: Path,
    waveforms: Path,
    state: Path,
) -> None:
    """Write a row per passage to `scores`, and a few passages for the report to `waveforms`."""
    states = _load(previous)
    ledger = LineState.load(previous_line).ledger
    inspections = read_month_feedback(feedback)
    table = read_month(outlines, areas, OUTLINES) | read_areas([links], areas)
    results, drawn = [], {}
    for area, rows in zip(areas, area_slices(table["area"], len(areas)), strict=True):
        current = states.get(area, AreaState())
        _settle(current, area, ledger, settings)
        order = rows.start + np.argsort(table["train"][rows], kind="stable")
        epochs = [(current, order)]
        restart_s = inspections.get(area, Inspections()).restart_s
        if restart_s is not None and restart_s > current.started_s:
            after = table["clock_s"][order] >= restart_s
            epochs = [(current, order[~after]), (AreaState(started_s=restart_s), order[after])]
        states[area] = epochs[-1][0]
        for epoch, own in epochs:
            passages = take(table, own)
            found, picked = epoch.observe(passages, settings)
            found |= {name: passages[name] for name in _CARRIED}
            results.append(found | {"area": texts([area] * len(own))})
            if picked:
                drawn[area] = picked

    write_columns(concatenate(results), scores)
    with atomic(waveforms) as scratch:
        scratch.write_bytes(BY_AREA.dump_json(drawn))
    arrays = nest({str(place): states[area].to_arrays() for place, area in enumerate(areas)})
    save_state(state, *_STATE, arrays | {"areas": np.array(areas, dtype=str)})


def _settle(state: AreaState, area: str, ledger: Ledger, settings: TrackSettings) -> None:
    """Keep of last month's passages only those that the line's verdict lets pass as healthy."""
    standing = ledger.areas.get(area)
    from_s = np.inf if standing is None else standing.distrusted_from_s
    highest = _PLAINLY_ABNORMAL * alarm_threshold(settings.false_alarm_rate)
    state.sound = from_s == np.inf
    state.histories = {
        number: history.settle(from_s, np.inf if number in ledger.changed_types else highest)
        for number, history in state.histories.items()
    }


def _load(path: Path | None) -> dict[str, AreaState]:
    if path is None:
        return {}
    arrays = load_state(path, *_STATE)
    areas = arrays.pop("areas").tolist()
    return {areas[int(at)]: AreaState.from_arrays(part) for at, part in unnest(arrays).items()}
