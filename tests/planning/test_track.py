import pytest

from trackwatch.planning.track import extend_blocks, plan_track


@pytest.mark.parametrize(("n_areas", "n_blocks"), [(10, 1), (13, 2), (48, 2), (100, 4), (1000, 32)])
def test_blocks_are_even(n_areas, n_blocks):
    areas = [f"area {number}" for number in range(n_areas)]
    blocks = extend_blocks((), areas)
    assert [area for block in blocks for area in block] == areas
    assert len(blocks) == n_blocks
    assert max(map(len, blocks)) - min(map(len, blocks)) <= 1


def test_a_file_that_spans_years_is_listed_and_opens_no_months(site):
    site.record("good.csv", "2026-01-05")
    site.record("clock.csv", "2012-01-01", seconds=14 * 365 * 86400)
    chain = plan_track(site.run).chain
    assert list(chain.months) == ["2026-01"]
    assert "more than two years" in chain.skipped["clock.csv"]


def test_an_area_keeps_its_block_and_its_first_spelling():
    assert extend_blocks((("A", "B"),), ["c", " b", "C"]) == (("A", "B", "c"),)
    grown = extend_blocks((("A", "B"),), [str(number) for number in range(40)])
    assert (grown[0], [len(block) for block in grown]) == (("A", "B"), [2, 20, 20])
