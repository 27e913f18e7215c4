import numpy as np
import pytest

from trackwatch.planning.index import Entry
from trackwatch.planning.shards import Timeline, by_month, split_month

JANUARY = 1767225600.0, 1769904000.0


def file(number, start_s, seconds, size=4_000_000):
    return Entry(f"{number}.parquet", "", size, ("A",) * 48, start_s, start_s + seconds)


def january(entries):
    return split_month(by_month(entries, "UTC")["2026-01"], JANUARY, Timeline(entries), join=True)


@pytest.mark.parametrize(("n_trains", "n_shards"), [(1, 1), (80, 1), (600, 2), (3000, 4)])
def test_shards_are_few_and_even(n_trains, n_shards):
    shards = january([file(k, JANUARY[0] + 800 * k, 20) for k in range(n_trains)])
    assert [len(shard.entries) for shard in shards] == [n_trains // n_shards] * n_shards


def test_a_shard_of_a_whole_line_fits_in_memory():
    train = file(0, 0, 20, size=80_000_000)._replace(channels=("A",) * 1000)
    starts_s = JANUARY[0] + 400 * np.arange(6000)
    shards = january([train._replace(start_s=start_s, end_s=start_s + 20) for start_s in starts_s])
    assert max(len(shard.entries) for shard in shards) * 1000 <= 250_000


@pytest.mark.parametrize("seed", range(20))
def test_each_recorded_moment_has_one_owner_which_lists_all_that_holds_it(seed):
    random = np.random.default_rng(seed)
    starts_s = random.choice(np.linspace(JANUARY[0] - 3e5, JANUARY[1] + 3e5, 30), 40)
    entries = [
        file(k, start_s, 10 ** random.uniform(1, 6), int(10 ** random.uniform(7, 10.5)))
        for k, start_s in enumerate(starts_s)
    ]
    shards = january(entries)
    assert len(shards) > 1
    for entry in entries:
        for moment_s in np.linspace(entry.start_s, entry.end_s, 7):
            owners = [shard for shard in shards if shard.start_s <= moment_s < shard.end_s]
            assert len(owners) == (JANUARY[0] <= moment_s < JANUARY[1])
            assert all(entry in owner.entries for owner in owners)


def test_a_continuous_record_lends_ten_minutes_across_a_border():
    first, second = january([file(k, JANUARY[0] + 60 * k, 59.999) for k in range(600)])
    assert first.end_s == second.start_s == JANUARY[0] + 60 * 300
    assert (first.entries[-1].path, second.entries[0].path) == ("309.parquet", "290.parquet")
