"""The plan of the flight study: its months, and the feedback that each of them needs."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from time import time_ns

from trackwatch.errors import FileError
from trackwatch.feedback import Verdict, read_feedback
from trackwatch.flights.naming import subject_key, subject_keys
from trackwatch.flights.settings import FlightSettings
from trackwatch.planning.index import Index, index_recordings
from trackwatch.planning.months import Chain, plan_months
from trackwatch.planning.run import Run
from trackwatch.planning.shards import by_month
from trackwatch.planning.stamps import settings_facts
from trackwatch.recordings.names import channel_key
from trackwatch.recordings.settings import ReadSettings

PRODUCTS = ("phases.parquet", "skipped.parquet")

_READING = ("parameters", "phase", "flight_id", "month_column", "group_by")
"""With the readers' own, the settings that the history depends on."""
_MANY_FLIGHTS_S = 20 * 3600
"""A file that spans more than this is a long table, whose flights may go on in the next one."""


def plan_flights(run: Run) -> Chain:
    """Plan the study, and bring its listings and stamps up to date."""
    settings = run.config.flights
    assert settings is not None
    index = index_recordings(run, "flights", "trackwatch.flights.sources", _READING)
    _check_parameters(index, settings, run.config_file)
    # A span is open at its end, but a flight belongs to the very moment at which it ends.
    entries = [e if e.end_s is None else e._replace(end_s=e.end_s + 1e-3) for e in index.entries]
    index = replace(index, entries=entries)
    facts = settings_facts(settings, only=[*ReadSettings.model_fields, *_READING])
    recipe = {"code": run.code("extract_flights"), "settings": facts}
    join = any((e.end_s or 0.0) - (e.start_s or 0.0) > _MANY_FLIGHTS_S for e in entries)
    chain = plan_months(run, "flights", index, recipe=recipe, products=PRODUCTS, join=join)

    scoring = settings_facts(settings, without=["feedback"])
    run.stamp("flights/score_flights", code=run.code("score_flights"), settings=scoring)
    for name, month in chain.months.items():
        run.stamp(f"flights/{name}", previous=month.previous, shards=month.shards)
    _stamp_feedback(run, chain, index, settings)
    run.stamp(
        "flights/publish_flights",
        code=run.code("publish_flights"),
        settings=settings_facts(settings),
        months=list(chain.months),
    )
    # Snakemake does not know the months' tables, so it would not miss one.
    tables = [run.results / "flights" / name / "flights.csv" for name in chain.months]
    if not all(path.is_file() for path in [*tables, run.stamp_path("flights/tables")]):
        run.stamp("flights/tables", missed_ns=time_ns())
    return chain


def _check_parameters(index: Index, settings: FlightSettings, config_file: Path) -> None:
    lists = {id(entry.channels): entry.channels for entry in index.entries}.values()
    known = {channel_key(name): name for names in lists for name in names}
    anchor = settings.phase.anchor
    named = {
        "parameters": settings.parameters,
        "angles": settings.angles,
        "discrete": settings.discrete,
        "phase.anchor": None if isinstance(anchor, str) else [anchor.parameter],
    }
    for setting, names in named.items():
        for name in names if names and known else ():
            if channel_key(name) not in known:
                close = get_close_matches(channel_key(name), known, 3)
                choices = ", ".join(known[key] for key in close or list(known)[:30])
                raise FileError(
                    config_file,
                    f"flights.{setting}: no file has a column of numbers named {name!r}. "
                    + (f"Did you mean {choices}?" if close else f"They have: {choices}."),
                )


def _stamp_feedback(run: Run, chain: Chain, index: Index, settings: FlightSettings) -> None:
    """Give each month the rows that may bear on it, so that new feedback spares earlier months."""
    found = read_feedback(settings.feedback, settings, "flight") if settings.feedback else []
    rows = [row for row in found if row.verdict != Verdict.REPAIRED]
    first_months: dict[str, str] = {}
    for month, entries in sorted(
        by_month(index.entries, settings.timezone).items() if rows else ()
    ):
        for key in (key for entry in entries for key in subject_keys(entry.path, month)):
            first_months.setdefault(key, month)
    for name in chain.months:
        due = [row for row in rows if first_months.get(subject_key(row.subject), "") <= name]
        run.stamp(f"flights/{name}-feedback", rows=[(r.subject, r.verdict, r.note) for r in due])
