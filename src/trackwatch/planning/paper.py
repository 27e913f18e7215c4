"""The plan of the paper's experiments. A new month redoes them only if they lack passages."""

import json
from pathlib import Path

from trackwatch.errors import FileError
from trackwatch.paper.sources import PaperPlan, Reach, Source
from trackwatch.planning.months import Chain
from trackwatch.planning.run import Run
from trackwatch.planning.stamps import settings_facts
from trackwatch.recordings.listing import UNDATED
from trackwatch.recordings.names import channel_key
from trackwatch.recordings.settings import ReadSettings


def plan_paper(run: Run, line: Chain, reach: Path) -> PaperPlan:
    """List the line's recordings, and bring the stamps up to date. `reach` is the last draw's."""
    paper, track, demo = run.config.paper, run.config.track, run.config.demo
    assert paper is not None and track is not None
    _check_areas(run, paper.areas, line)
    fitting = {"n_components": paper.n_components, "false_alarm_rate": track.false_alarm_rate}
    simulated = demo is not None
    run.stamp("paper/run_scenarios", code=run.code("run_scenarios"), simulated=simulated, **fitting)
    run.stamp("paper/draw_paper_figures", code=run.code("draw_paper_figures"))
    if demo:
        code = run.code("measure_severity")
        run.stamp("paper/measure_severity", code=code, seed=demo.seed, **fitting)

    standard = track.recordings / track.standard if track.standard else None
    recipe = {
        "code": run.code("draw_passages"),
        "paper": settings_facts(paper, without={"n_components"}),
        "track": settings_facts(track, only={"standard", *ReadSettings.model_fields}),
        "standard": standard.stat().st_mtime_ns if standard and standard.is_file() else None,
    }
    shards = {name: list(month.shards) for name, month in line.months.items()}
    if not _still_holds(run.stamp_path("paper/draw_passages"), reach, recipe, shards):
        run.stamp("paper/draw_passages", recipe=recipe, shards=shards)
    return PaperPlan(
        sources=tuple(
            Source(month=name, name=shard, listing=Path(listing), archived=shard in line.frozen)
            for name, month in line.months.items()
            for shard, listing in zip(month.shards, line.files(name, "listing.json"), strict=True)
        )
    )


def _check_areas(run: Run, areas: tuple[str, str], line: Chain) -> None:
    known = {channel_key(name): name for month in line.months.values() for name in month.channels}
    for area in areas:
        if channel_key(area) not in known:
            some = ", ".join(list(known.values())[:10])
            raise FileError(
                run.config_file, f"paper.areas: no recording has an area {area}. Some are: {some}."
            )


def _still_holds(stamp: Path, reach: Path, recipe: object, shards: dict[str, list[str]]) -> bool:
    """Whether all that has changed lies in months that the last draw had no need of."""
    if not (stamp.is_file() and reach.is_file()):
        return False
    last_month = Reach.model_validate_json(reach.read_bytes()).last_month
    old = json.loads(stamp.read_bytes())
    return (
        last_month is not None
        and old["recipe"] == recipe
        and all(
            old["shards"].get(month) == shards.get(month)
            for month in shards.keys() | old["shards"].keys()
            if month <= last_month or month == UNDATED
        )
    )
