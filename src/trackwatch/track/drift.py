"""Lasting change, sudden or slow: how far an area has moved from its anchor, beyond its neighbours.

An anchor is the mean profile of an area's first passages of one train type. It never follows the
area, so damage cannot be learnt however slowly it grows. What the neighbours share under the same
train is taken off first, so the seasons are not damage either.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Bools, Floats, Ints
from trackwatch.signals.outline import DB_PER_NAT, name_band
from trackwatch.signals.robust import lower_third, median, spread
from trackwatch.track.columns import Columns
from trackwatch.track.concerns import WATCH_FROM, Concern, onset, shortest_run
from trackwatch.track.profile import GAIN, IRREGULARITY, N_FEATURES, NOISE, SHAPE, VIBRATION
from trackwatch.track.stretch import LEAST_FOR_COMPARISON, Stretch

# The least change that calls for inspection, however steady the passages are.
_LIMITS = np.full(N_FEATURES, np.inf, dtype=np.float32)
_LIMITS[GAIN] = -np.log(0.8)  # A loss of 20 %; a rise must be twice as large.
_LIMITS[SHAPE] = 0.025  # As a share of the waveform.
_LIMITS[IRREGULARITY] = np.log(2.5)
_LIMITS[VIBRATION] = 2 / DB_PER_NAT
_ALONE = 4.0  # Without neighbours, gain and shape must move this much further to outdo a season.
_EXPOSURE = 0.75  # An area may feel the weather this much more, or less, than its neighbours.
_OVER_NEIGHBOURS = 4.0  # A change must be this many times what the steadier areas show.
_MOST_SEASONAL_GAIN = np.log(2)
_ENOUGH_FOR_SPREAD = 8
_ANCHOR_FROM = 20
_ANCHOR_PASSAGES = 30  # Or a quarter of the first month's, on a busy line.
_LEAST_PASSAGES = 10


@dataclass(frozen=True)
class Drift:
    """How far each area of a stretch has moved."""

    severity: Floats
    """Shape (n_areas, N_FEATURES): the change over its limit."""
    shift: Floats
    """The same shape: the change itself."""
    since_s: Floats
    compared: bool
    """Whether there were neighbours to compare with."""

    def concern(self, area: int, edges_hz: Floats) -> Concern | None:
        """An area's drift in words, if it is large enough to matter."""
        severity, shift = self.severity[area], self.shift[area]
        if (worst := float(severity.max())) < WATCH_FROM:
            return None
        gain, band = float(np.exp(shift[GAIN])), int(severity[VIBRATION].argmax())
        direction, tone = "down" if gain < 1 else "up", name_band(*edges_hz[band : band + 2])
        words = [
            f"the amplitude is {direction} {abs(gain - 1):.0%} (the bed, or the sensor's bonding)",
            f"the waveform has changed shape by {np.linalg.norm(shift[SHAPE]):.0%}",
            "the waveform's fine detail has changed",
            f"vibration at {tone} is up {shift[VIBRATION][band] * DB_PER_NAT:.0f} dB",
        ]
        sizes = np.array([severity[kind].max() for kind in (GAIN, SHAPE, IRREGULARITY, VIBRATION)])
        sizes[2] *= sizes[1] < WATCH_FROM  # A change of shape says it all.
        ranked = np.argsort(-sizes)[:2]
        told = " and ".join(
            words[at] for at in ranked if sizes[at] >= max(sizes.max() / 2, WATCH_FROM)
        )
        against = "its baseline and its neighbours" if self.compared else "its baseline"
        return Concern(
            "inspect" if worst >= 1 else "watch",
            float(self.since_s[area]),
            f"Against {against}, {told}.",
            worst,
            gain if severity[GAIN] >= WATCH_FROM else 1.0,
        )


@dataclass(frozen=True)
class _Contrast:
    """One train type's passages, less the anchors and less what the neighbours share."""

    trains: Ints
    values: Floats
    """Shape (n_areas, n_trains, N_FEATURES)."""
    shared: Floats
    """Shape (n_trains, N_FEATURES)."""
    scatter: Floats
    """Shape (n_areas, N_FEATURES): of `values`, from one train to the next."""


def measure_drift(stretch: Stretch, memory: Columns, sound: Bools, ordinary: Bools) -> Drift:
    """Measure each area over the `ordinary` trains, and update the anchors in `memory`."""
    n_areas = len(stretch.profile)
    severity, shift = np.zeros((2, n_areas, N_FEATURES), dtype=np.float32)
    contrasts: list[_Contrast] = []
    leader = np.zeros(n_areas, dtype=int)
    compared = False
    for number in np.unique(stretch.train_type[stretch.this_month & (stretch.train_type >= 0)]):
        trains = np.flatnonzero((stretch.train_type == number) & ordinary)
        contrast, has_peers = _contrast(stretch, trains, memory, number, sound)
        compared |= has_peers
        for here, moved in _over_last_trains(stretch, contrast, memory, number, has_peers):
            worse = here.max(axis=1) > severity.max(axis=1)
            severity[worse], shift[worse], leader[worse] = here[worse], moved[worse], len(contrasts)
        contrasts.append(contrast)
    since_s = np.full(n_areas, np.nan)
    for area in np.flatnonzero(severity.max(axis=1) >= WATCH_FROM).tolist():
        seed = np.where(severity[area] == severity[area].max(), shift[area], 0)
        since_s[area] = stretch.clock_s[_find_onset(contrasts, leader[area], area, seed)]
    memory["drift"][severity.any(axis=1)] = shift[severity.any(axis=1)]
    return Drift(severity, shift, since_s, compared)


def _contrast(
    stretch: Stretch, trains: Ints, memory: Columns, number: int, sound: Bools
) -> tuple[_Contrast, bool]:
    profile = stretch.profile[:, trains]
    anchor, season, count = (
        memory[key][:, number] for key in ("anchor", "anchor_season", "anchor_count")
    )
    valid = ~np.isnan(profile[:, :, GAIN])
    shared, has_peers = _shared(profile, anchor - season, sound)
    if len(new := np.flatnonzero((count == 0) & (valid.sum(axis=1) >= _ANCHOR_FROM))):
        for area in new:
            rows = np.flatnonzero(valid[area])
            rows = rows[: max(_ANCHOR_PASSAGES, len(rows) // 4)]
            # A new type of train inherits what the area has drifted under the others.
            inherited = np.nan_to_num(memory["drift"][area])
            inherited[SHAPE.start : IRREGULARITY.stop] = 0
            anchor[area] = _tempered_mean(profile[area, rows]) - inherited
            season[area], count[area] = np.nan_to_num(_tempered_mean(shared[rows])), len(rows)
        shared, has_peers = _shared(profile, anchor - season, sound)
    profile -= (anchor - season)[:, None]
    profile -= shared
    steps = np.diff(profile[:, -200:], axis=1).swapaxes(0, 1)
    return _Contrast(trains, profile, shared, spread(steps) / np.sqrt(2)), has_peers


def _shared(profile: Floats, origin: Floats, sound: Bools) -> tuple[Floats, bool]:
    """Each train's median departure over the areas that have moved least."""
    lately = median(profile[:, -30:], axis=1) - origin
    peers = np.flatnonzero(sound & ~np.isnan(lately[:, GAIN]))
    if len(peers) < LEAST_FOR_COMPARISON:
        return np.zeros(profile.shape[1:], dtype=np.float32), False
    moved = np.nansum((lately[peers] / _LIMITS) ** 2, axis=1)
    peers = peers[np.argsort(moved, kind="stable")[: len(peers) - max(2, len(peers) // 4)]]
    return median(profile[peers] - origin[peers, None]), True


def _tempered_mean(rows: Floats) -> Floats:
    """A mean, so that what two areas share cancels exactly, but proof against a wild train."""
    centre, reach = median(rows), 3 * spread(rows)
    mean: Floats = np.where(np.isnan(rows), centre, rows.clip(centre - reach, centre + reach)).mean(
        axis=0
    )
    return mean


def _over_last_trains(
    stretch: Stretch, contrast: _Contrast, memory: Columns, number: int, has_peers: bool
) -> Iterator[tuple[Floats, Floats]]:
    """Severity and shift over the last few trains, then over twice as many, up to the month's."""
    this_month = stretch.this_month[contrast.trains]
    valid = ~np.isnan(contrast.values[:, :, GAIN])
    present = valid[:, this_month].any(axis=1, keepdims=True)
    limits = _LIMITS.copy()
    if not has_peers:
        limits[GAIN] *= _ALONE / 2
        limits[SHAPE.start : IRREGULARITY.stop] *= _ALONE
    n_anchor = np.maximum(memory["anchor_count"][:, number], 1)[:, None]
    length = 2 * shortest_run(int(this_month.sum()))  # A median moves once half have changed.
    while True:
        count = valid[:, -length:].sum(axis=1, keepdims=True)
        shift = np.nan_to_num(median(contrast.values[:, -length:], axis=1))
        season = median(contrast.shared[-length:]) - memory["anchor_season"][:, number]
        doubt = contrast.scatter**2 * (1 + 25 / np.maximum(count, 1) + 16 / n_anchor)
        measured = present & (count >= _LEAST_PASSAGES) & (memory["anchor_count"][:, [number]] > 0)
        weather = _weather(season)
        if has_peers and measured.any():
            usual = lower_third(_largest_of_kind(np.abs(shift[measured[:, 0]])))
            doubt = np.maximum(doubt, (_OVER_NEIGHBOURS * usual) ** 2)
            # Much of a shared change in amplitude is load, which all feel alike. Where there are
            # enough areas, their own spread says how unequally they feel the rest.
            weather[:, GAIN] *= 0.5 * (measured.sum() < _ENOUGH_FOR_SPREAD)
        else:
            doubt *= 2  # The trains' own scatter stays in, and comes in spells.
        size = (_unexplained(shift) - weather).clip(min=0)
        severity = np.nan_to_num(size / np.sqrt(limits**2 + doubt))
        yield severity * measured, shift
        if length >= this_month.sum():
            return
        length *= 2


def _weather(season: Floats) -> Floats:
    """How far an area may stray from its neighbours, when they have all moved by `season`."""
    sizes = np.abs(season)
    # A new instrument, or other units, move every amplitude exactly alike.
    relative = np.abs(season[:, VIBRATION] - 2 * season[:, [GAIN]])
    sizes[:, VIBRATION] = np.minimum(sizes[:, VIBRATION], relative)
    sizes[:, GAIN] *= sizes[:, GAIN] < _MOST_SEASONAL_GAIN
    return _EXPOSURE * _largest_of_kind(np.nan_to_num(sizes))


def _unexplained(shift: Floats) -> Floats:
    """The size of each change, less what a change in noise or gain accounts for."""
    size = np.abs(shift)
    size[:, GAIN] /= np.where(shift[:, GAIN] > 0, 2, 1)
    noise, gain = shift[:, [NOISE]], shift[:, [GAIN]]
    size[:, IRREGULARITY] = shift[:, IRREGULARITY] - 2 * (noise - gain).clip(min=0)
    size[:, VIBRATION] = shift[:, VIBRATION] - 2 * np.maximum(noise, gain).clip(min=0)
    return size


def _largest_of_kind(sizes: Floats) -> Floats:
    """Give each band the largest size of its kind: areas feel one cause in different bands."""
    largest = sizes.copy()
    for kind in (SHAPE, IRREGULARITY, VIBRATION):
        largest[:, kind] = sizes[:, kind].max(axis=1, keepdims=True)
    return largest


def _find_onset(contrasts: list[_Contrast], leader: int, area: int, seed: Floats) -> int:
    """The first train of the change: roughly from one feature and type, then from them all."""
    trains, evidence = _project(contrasts[leader], area, seed)
    first = int(trains[onset(evidence, 0.5)])
    parts = {leader: (trains, evidence)}
    for place, contrast in enumerate(contrasts):
        after = contrast.values[area, contrast.trains >= first]
        change = np.nan_to_num(median(after))
        change[np.abs(change) < contrast.scatter[area]] = 0
        if change.any() and len(after) >= 3:
            parts[place] = _project(contrast, area, change)
    trains, evidence = (np.concatenate(columns) for columns in zip(*parts.values(), strict=True))
    order = np.argsort(trains)
    return int(trains[order][onset(evidence[order], 0.5)])


def _project(contrast: _Contrast, area: int, change: Floats) -> tuple[Ints, Floats]:
    """Each passage's share of a change: about 0 before it, and 1 after."""
    weights = np.nan_to_num(change / (contrast.scatter[area] ** 2 + (0.1 * _LIMITS) ** 2))
    valid = ~np.isnan(contrast.values[area, :, GAIN])
    share = np.nan_to_num(contrast.values[area, valid]) @ weights / max(change @ weights, 1e-12)
    return contrast.trains[valid], share.clip(-0.5, 1.5)
