"""The model of one group of flights: how it is first fitted, how it scores, and how it learns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from trackwatch.arrays import Array, Bools, Floats, Ints
from trackwatch.flights.layout import Layout
from trackwatch.flights.marks import Departures, Mark, marks_from_arrays, marks_to_arrays
from trackwatch.flights.profiles import PEAK_DIMENSIONS, Profiles
from trackwatch.flights.reduction import Reduction
from trackwatch.flights.settings import FlightSettings
from trackwatch.models.clustering.calibration import Calibration
from trackwatch.models.clustering.first_fit import fit_first
from trackwatch.models.clustering.moments import Moments
from trackwatch.models.clustering.state import MixtureState, Options
from trackwatch.models.clustering.update import update

_KEPT_FLIGHTS = 200
"""Forgetting leaves a profile this many flights."""
_HANDFUL, _OWN_VARIETY = 7, 0.2
"""When more than a handful, and more than this share, of a cluster's flights are far from its
profile, it is the profile that is wrong."""
_AFTER_A_SPLIT = 8
"""A cluster that has lost part of its flights to a new one keeps little of its old profile."""


@dataclass(frozen=True)
class Assessment:
    """What the model makes of some flights. Every array has a row for each."""

    positions: Floats
    layers: Floats
    """Shape (n, 2, rows, samples): the whole vector, and its remainder."""
    clusters: Ints
    expected: Floats
    deviations: Floats
    """From `expected`, in standard deviations. Both have the shape of `layers`."""
    position_scores: Floats
    peaks: Floats
    """The largest squared deviation of the remainder."""
    peak_scores: Floats

    @property
    def scores(self) -> Floats:
        """The worse of the two scores. Above 1 is abnormal."""
        return np.maximum(self.position_scores, self.peak_scores)

    @cached_property
    def departures(self) -> Departures:
        """Where each flight stands out."""
        return Departures.of(self.layers - self.expected, self.deviations)

    def __getitem__(self, which: Bools | Ints) -> "Assessment":
        return Assessment(*(getattr(self, each.name)[which] for each in fields(self)))


@dataclass(frozen=True)
class GroupModel:
    """All that is carried from month to month for one group."""

    layout: Layout
    reduction: Reduction
    mixture: MixtureState
    profiles: Profiles
    peaks: Calibration
    marks: tuple[Mark, ...] = ()

    @classmethod
    def fit(
        cls, curves: Floats, layout: Layout, settings: FlightSettings
    ) -> tuple["GroupModel", Assessment]:
        """Fit the first period, and score each of its flights as if it had been left out."""
        reduction = Reduction.fit(
            curves, layout.among(layout.angles), layout.among(layout.discrete)
        )
        positions, layers = _describe(reduction, curves)
        mixture, scores = fit_first(positions, mixture_options(settings))
        clusters, _ = mixture.assess(positions, settings.false_alarm_rate)
        # Outliers hide in a profile that holds them, so it starts without the worst and works out.
        usual = scores <= max(1.0, float(np.median(scores)))
        sizes = np.abs(layers[:, 1]).max(axis=(1, 2))
        inside = usual & (sizes <= np.quantile(sizes, 0.9))
        # The axes were fitted to these flights, which makes their remainders too small.
        optimism = (len(curves) / (len(curves) - len(reduction.axes))) ** 2
        for _ in range(4):
            profiles = Profiles.of(layers[inside], clusters[inside])
            model = cls(layout, reduction, mixture, profiles, Calibration(PEAK_DIMENSIONS))
            peaks = model.assess(curves, settings).peaks
            support = np.bincount(clusters[inside], minlength=clusters.max() + 1)[clusters] + 8
            peaks = peaks / np.where(inside, np.maximum(1 - peaks / support, 0.1), 1.0)
            calibration = model.peaks.including(optimism * peaks[inside])
            inside = usual & (peaks <= calibration.gate(len(curves)))
        model = replace(model, peaks=calibration)
        peak_scores = model.peak_scores(peaks, settings)
        assessed = model.assess(curves, settings)
        return model, replace(assessed, position_scores=scores, peak_scores=peak_scores)

    def assess(self, curves: Floats, settings: FlightSettings) -> Assessment:
        """Score flights, without learning from them."""
        positions, layers = _describe(self.reduction, curves)
        rate = mixture_options(settings).false_alarm_rate
        clusters, scores = self.mixture.assess(positions, rate)
        clusters = self.profiles.likest(layers, clusters, scores > 1)
        expected, spreads = self.profiles.expect(layers, clusters)
        deviations = (layers - expected) / spreads
        peaks = (deviations[:, 1] ** 2).max(axis=(1, 2))
        peak_scores = self.peak_scores(peaks, settings)
        return Assessment(
            positions, layers, clusters, expected, deviations, scores, peaks, peak_scores
        )

    def peak_scores(self, peaks: Floats, settings: FlightSettings) -> Floats:
        """Turn squared deviations into multiples of the one at which a flight is abnormal."""
        return np.asarray(np.sqrt(peaks / self.peaks.limit(settings.false_alarm_rate / 2)))

    def learn(self, flights: Assessment, settings: FlightSettings) -> "GroupModel":
        """Take in a month's flights."""
        if not len(flights.positions):
            return replace(self, mixture=replace(self.mixture, events=()))
        options = mixture_options(settings)
        mixture, _ = update(self.mixture, flights.positions, options)
        clusters, scores = mixture.assess(flights.positions, options.false_alarm_rate)
        born = [event for event in mixture.events if event.kind == "born"]
        founders = np.isin(clusters, [event.cluster for event in born])
        ordinary = ~founders & (flights.peaks <= self.peaks.gate(mixture.n_seen))
        learnt = (scores <= 1) & (founders | ordinary)
        for cluster in np.unique(clusters):
            members = (clusters == cluster) & (scores <= 1)
            if (members & ~learnt).sum() > max(_HANDFUL, _OWN_VARIETY * members.sum()):
                learnt |= members

        counts = self.profiles.moments.counts
        kept = np.maximum(counts * (1 - settings.forgetting), _KEPT_FLIGHTS)
        kept[np.isin(self.profiles.ids, [event.other for event in born])] = _AFTER_A_SPLIT
        profiles = self.profiles.aged(kept)
        for event in mixture.events:
            if event.kind == "merged":
                profiles = profiles.renamed(event.cluster, event.other)
        if learnt.any():
            profiles = profiles.including(Profiles.of(flights.layers[learnt], clusters[learnt]))
        if np.isin(profiles.ids, mixture.ids).any():
            profiles = profiles.only(mixture.ids)
        peaks = self.peaks.including(flights.peaks[learnt & ordinary], 1 - settings.forgetting / 2)
        return replace(self, mixture=mixture, profiles=profiles, peaks=peaks)

    def to_arrays(self) -> dict[str, Array]:
        """The model as named arrays of numbers or text."""
        parts = {
            "model": {
                "layout": np.array(self.layout.model_dump_json()),
                "peaks": self.peaks.counts,
            },
            "reduction": vars(self.reduction),
            "mixture": self.mixture.to_arrays(),
            "profiles": vars(self.profiles.moments) | {"ids": self.profiles.ids},
            "marks": marks_to_arrays(self.marks),
        }
        return {f"{part}.{name}": array for part in parts for name, array in parts[part].items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "GroupModel":
        """Undo `to_arrays`."""
        moments = Moments(*(arrays[f"profiles.{each.name}"] for each in fields(Moments)))
        return cls(
            Layout.model_validate_json(str(arrays["model.layout"])),
            Reduction(**below(arrays, "reduction")),
            MixtureState.from_arrays(below(arrays, "mixture")),
            Profiles(arrays["profiles.ids"], moments),
            Calibration(PEAK_DIMENSIONS, arrays["model.peaks"]),
            marks_from_arrays(below(arrays, "marks")),
        )


def mixture_options(settings: FlightSettings) -> Options:
    """The mixture's settings. It has half of the false alarms, and the peaks have the rest."""
    return Options(false_alarm_rate=settings.false_alarm_rate / 2, forgetting=settings.forgetting)


def below(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    """The arrays named `<prefix>.<name>`, by name."""
    start = f"{prefix}."
    return {
        key.removeprefix(start): array for key, array in arrays.items() if key.startswith(start)
    }


def _describe(reduction: Reduction, curves: Floats) -> tuple[Floats, Floats]:
    vectors = reduction.vectors(curves)
    positions, remainders = reduction.split(vectors)
    return positions, np.stack([vectors, remainders], axis=1)
