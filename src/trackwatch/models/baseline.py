"""What healthy passages look like, and how far another passage departs from that.

This is `DamageDetector` without scikit-learn or checks of its input: every row must be finite and
not constant. docs/methods/detector.md describes the method.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from trackwatch.arrays import Bools, Floats, Ints
from trackwatch.models.damage.calibration import Scale, rarity
from trackwatch.models.damage.causes import sort_groups
from trackwatch.models.damage.departures import STATISTICS, Departures, Gauge
from trackwatch.models.damage.groups import Lenses, find_groups, least_separation
from trackwatch.models.damage.maps import window_sums, windows
from trackwatch.models.damage.remoteness import Remoteness
from trackwatch.models.damage.screening import typical_rows
from trackwatch.models.damage.views import Normaliser, Views
from trackwatch.signals.signature import Signatures

MIN_PASSAGES = 20
# The model learns from a seeded sample of at most this many rows, which keeps the cost linear.
MAX_LEARNT = 512
# A quarter, and a little for rounding.
MAX_DAMAGED = 0.28
# Rows with more evidence against them, in deviations, stay out of the core.
CORE_LIMIT = 3.5
MAX_ROUNDS = 3
# The core has settled once no more than this share of the rows would change sides.
SETTLED_SHARE = 0.005
# A passage needs about half of a group's mark to be flagged for it, however clear the mark is.
LEAST_BIT_SPREAD = 0.1
CHUNK_ROWS = 128


class Source(Protocol):
    """`Signatures`, or something that makes them for the rows that are asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Ints, /) -> Signatures: ...


@dataclass(frozen=True)
class Explanation:
    """Where each passage departs most from the healthy ones. Every field has shape (n,)."""

    start: Floats
    """The stretch begins at this fraction of the passage."""
    end: Floats
    low: Floats
    """The band's lower edge in cycles per passage; divide by the duration for hertz."""
    high: Floats

    @property
    def position(self) -> Floats:
        """The middle of the stretch."""
        return (self.start + self.end) / 2


@dataclass(frozen=True)
class _Fault:
    """A suspect group, and the form in which it stands apart."""

    members: Bools
    form: int
    scale: Scale


def alarm_threshold(false_alarm_rate: float) -> float:
    """The score that at most this share of healthy passages exceeds."""
    return float(-np.log10(false_alarm_rate))


def fit_baseline(signatures: Source, max_damaged: float = MAX_DAMAGED) -> tuple["Baseline", Floats]:
    """The baseline of at least `MIN_PASSAGES` passages, and each one's score against the others.

    A group of passages that makes up more than the share `max_damaged` counts as healthy.
    """
    n = len(signatures)
    learnt = np.ones(n, bool)
    if n > MAX_LEARNT:
        learnt = np.random.default_rng(0).permutation(n) < MAX_LEARNT
        # The sample may hold more than its share of the damage: allow three deviations.
        max_damaged += 3 * np.sqrt(max_damaged * (1 - max_damaged) * (1 / MAX_LEARNT - 1 / n))
    baseline = Baseline(signatures[np.flatnonzero(learnt)], max_damaged)
    scores = np.empty(n)
    scores[learnt] = baseline.own_scores
    scores[~learnt] = baseline.score(signatures, np.flatnonzero(~learnt))
    return baseline, scores


class Baseline:
    """A model of the healthy passages among `signatures`. `fit_baseline` makes one."""

    def __init__(self, signatures: Signatures, max_damaged: float) -> None:
        self._normalise = Normaliser(signatures)
        self._edges = signatures.edges
        everyone = self._normalise(signatures)
        clear = _worth_learning(everyone)
        views = everyone[clear]

        self._lenses = Lenses(views)
        groups, suspects = sort_groups(find_groups(self._lenses), self._lenses, max_damaged)
        healthy = np.any(groups, axis=0)
        evidence = self._settle(views, groups)
        # One fault may have been split, by the trains' speeds for example.
        clarity = [self._lenses.separations(rows).max() for rows in suspects]
        if len(suspects) > 1 and self._lenses.separations(~healthy).max() > max(clarity):
            suspects.append(~healthy)
        self._faults = [f for members in suspects if (f := self._fault(members, healthy))]
        for fault in self._faults:
            bits = self._lenses.hats[fault.form] @ fault.members
            evidence = np.maximum(evidence, fault.scale(bits))

        self._remoteness = Remoteness(views)
        remoteness = self._remoteness(views, self._remoteness.central)
        self._remote_scale = Scale.of(remoteness, 1e-3)
        self._n_healthy = int(healthy.sum())
        self.own_scores = np.empty(len(clear))
        self.own_scores[clear] = rarity(evidence, self._remote_scale(remoteness), self._n_healthy)
        self.own_scores[~clear] = self.score(signatures, np.flatnonzero(~clear))

    def score(self, signatures: Source, rows: Ints | None = None) -> Floats:
        """Score new passages, or some `rows` of them, on the scale of `alarm_threshold`."""
        return np.concatenate([[], *map(self._score, self._chunks(signatures, rows))])

    def explain(self, signatures: Source) -> Explanation:
        """The stretch and the band in which each passage has the clearest surplus of power."""
        found = [self._locate(views) for views in self._chunks(signatures)]
        return Explanation(*np.hstack([np.empty((4, 0)), *found]))

    def _fault(self, members: Bools, healthy: Bools) -> _Fault | None:
        separations = self._lenses.separations(members)
        if separations.max() < least_separation(members.sum()):
            return None
        form = int(separations.argmax())
        bits = self._lenses.hats[form][healthy] @ members
        return _Fault(members, form, Scale(bits.mean(), max(bits.std(), LEAST_BIT_SPREAD)))

    def _settle(self, views: Views, groups: list[Bools]) -> Floats:
        """Learn from the most typical rows of each healthy group, then from all rows that fit."""
        healthy = np.any(groups, axis=0)
        core = typical_rows(views, groups)
        for _ in range(MAX_ROUNDS):
            evidence = self._learn(views, core, healthy)
            fitting = healthy & (evidence <= np.maximum(CORE_LIMIT, np.median(evidence[healthy])))
            if np.mean(fitting != core) <= SETTLED_SHARE:
                break
            core = fitting
        return evidence

    def _learn(self, views: Views, core: Bools, healthy: Bools) -> Floats:
        self._gauge = Gauge(views.shapes.shape[1], views.powers.shape[2], self._edges)
        departures = self._gauge(views, core)
        pairs = zip(departures.statistics, STATISTICS.values(), strict=True)
        self._scales = [Scale.of(values[healthy], *limits) for values, limits in pairs]
        return self._strongest(departures, core)

    def _strongest(self, departures: Departures, core: Bools | None = None) -> Floats:
        pairs = zip(self._scales, departures.statistics, strict=True)
        deviations = np.array([scale(values) for scale, values in pairs])
        if core is not None:
            self._core_deviations = deviations[:, core]
        # Where the healthy passages most like this one stand out too, it means less.
        deviations -= np.maximum(self._core_deviations @ departures.likeness.T, 0)
        strongest: Floats = deviations.max(axis=0)
        return strongest

    def _chunks(self, signatures: Source, rows: Ints | None = None) -> Iterator[Views]:
        rows = np.arange(len(signatures)) if rows is None else rows
        for start in range(0, len(rows), CHUNK_ROWS):
            yield self._normalise(signatures[rows[start : start + CHUNK_ROWS]])

    def _score(self, views: Views) -> Floats:
        evidence = self._strongest(self._gauge(views))
        for fault in self._faults:
            bits = self._lenses.predict(views, fault.form, fault.members)
            evidence = np.maximum(evidence, fault.scale(bits) * (views.allowance == 0))
        return rarity(evidence, self._remote_scale(self._remoteness(views)), self._n_healthy)

    def _locate(self, views: Views) -> Floats:
        surplus = self._gauge(views).surplus
        n_frames = surplus.shape[2]
        widths = (*(2**k for k in range((n_frames - 1).bit_length())), n_frames)
        patches = surplus @ window_sums(n_frames, widths)
        band, window = np.divmod(patches.reshape(len(views), -1).argmax(axis=1), patches.shape[2])
        stretch = windows(n_frames, widths)[:, window] / n_frames
        return np.vstack([stretch, self._gauge.bands[band].T])


def _worth_learning(views: Views) -> Bools:
    """Leave out faint passages and second copies, whose shared noise would pass for a mark."""
    places = {
        shape.tobytes() + powers.tobytes(): place
        for place, (shape, powers) in enumerate(zip(views.shapes, views.powers, strict=True))
    }
    distinct = np.isin(np.arange(len(views)), list(places.values()))
    for rows in (distinct & (views.allowance == 0), distinct):
        if rows.sum() >= min(MIN_PASSAGES, 0.7 * len(views)):
            return rows
    return np.ones(len(views), bool)
