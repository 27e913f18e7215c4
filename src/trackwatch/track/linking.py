"""Following each train along the line, from one area's passage to the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Floats, Ints

_REACH_S = 30.0  # A train is expected at the next area within this time, or its own duration.
# A delay between neighbours that is shorter than either of these may be the cut's own jitter.
_LEAST_DELAY_S = 0.04
_LEAST_DELAY_SHARE = 0.005


@dataclass(frozen=True)
class Links:
    """Passages grouped into trains, which are numbered in order of time."""

    train: Ints
    """Per passage."""
    direction: Ints
    """Per train: 1 along the order of the areas, -1 against it, and 0 if that does not show."""


def link_passages(middle_s: Floats, duration_s: Floats, areas: Sequence[slice]) -> Links:
    """Link passages, given the rows of each area in the order of the line."""
    train = np.empty(len(middle_s), dtype=np.int32)
    first_s: Floats = np.empty(0)
    last_s: Floats = np.empty(0)
    votes = np.empty((0, 2), dtype=int)  # Signs of the delays, and how many there were.
    for rows in areas:
        times_s, durations_s = middle_s[rows], duration_s[rows]
        found = _pair(times_s, last_s, np.maximum(durations_s, _REACH_S))
        old = found >= 0
        delay_s = times_s[old] - last_s[found[old]]
        clear = np.abs(delay_s) > np.maximum(_LEAST_DELAY_S, _LEAST_DELAY_SHARE * durations_s[old])
        votes[found[old], 0] += np.sign(delay_s).astype(int) * clear
        votes[found[old], 1] += 1
        last_s[found[old]] = times_s[old]

        found[~old] = len(last_s) + np.arange(np.count_nonzero(~old))
        first_s, last_s = (np.concatenate([known, times_s[~old]]) for known in (first_s, last_s))
        votes = np.concatenate([votes, np.zeros((len(last_s) - len(votes), 2), dtype=int)])
        train[rows] = found

    order = np.argsort(first_s, kind="stable")
    total, count = votes[order].T
    direction = np.sign(total) * ((count >= 2) & (np.abs(total) > count / 2))
    return Links(np.argsort(order).astype(np.int32)[train], direction)


def _pair(times_s: Floats, others_s: Floats, reach_s: Floats) -> Ints:
    """For each time, the other that it is nearest to and that is nearest to it, or -1."""
    if not len(times_s) or not len(others_s):
        return np.full(len(times_s), -1)
    found = _nearest(times_s, others_s)
    mutual = _nearest(others_s, times_s)[found] == np.arange(len(times_s))
    return np.where(mutual & (np.abs(others_s[found] - times_s) <= reach_s), found, -1)


def _nearest(times_s: Floats, others_s: Floats) -> Ints:
    order = np.argsort(others_s, kind="stable")
    ordered = others_s[order]
    return order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, times_s)]
