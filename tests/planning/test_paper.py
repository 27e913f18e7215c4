import pytest

from trackwatch.errors import FileError
from trackwatch.paper.sources import Reach
from trackwatch.planning.months import Chain, Month
from trackwatch.planning.paper import plan_paper

SHARDS = {"2026-02": "a", "2026-03": "b", "2026-04": "c"}


def stamp_after(site, shards, *, archived=(), paper="areas: [a, B]"):
    site.configure(f"track: {{recordings: raw}}\npaper: {{damaged_since: 2026-03-15, {paper}}}")
    months = {name: Month(shards=(shard,), channels=("A", "B")) for name, shard in shards.items()}
    line = Chain(folder=site.folder, months=months, frozen=archived, skipped={}, notes=())
    plan_paper(site.run, line, site.folder / "reach.json")
    return site.run.stamp_path("paper/draw_passages").read_text()


@pytest.mark.parametrize(
    ("last_month", "shards", "options", "redone"),
    [
        ("2026-03", SHARDS | {"2026-05": "d"}, {}, False),
        ("2026-03", SHARDS | {"2026-04": "changed"}, {}, False),
        ("2026-03", SHARDS, {"archived": ["a"]}, False),
        ("2026-03", SHARDS, {"paper": "areas: [a, B], n_components: 5"}, False),
        ("2026-03", SHARDS, {"paper": "areas: [a, B], seed: 1"}, True),
        ("2026-03", SHARDS | {"2026-03": "changed"}, {}, True),
        ("2026-03", SHARDS | {"2026-01": "late"}, {}, True),
        ("2026-03", {"2026-03": "b", "2026-04": "c"}, {}, True),
        (None, SHARDS | {"2026-05": "d"}, {}, True),
    ],
)
def test_the_draw_is_redone_only_if_it_could_change(site, last_month, shards, options, redone):
    before = stamp_after(site, SHARDS)
    (site.folder / "reach.json").write_text(Reach(last_month=last_month).model_dump_json())
    assert (stamp_after(site, shards, **options) != before) == redone


def test_a_misspelt_area_is_refused_before_any_job_runs(site):
    with pytest.raises(FileError, match=r"no recording has an area C\. Some are: A, B"):
        stamp_after(site, SHARDS, paper="areas: [A, C]")
