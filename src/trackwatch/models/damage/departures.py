"""How one passage departs from the healthy ones, whatever the other passages do.

The core rebuilds the passage's waveform. The power of what is left, by band and frame, is stacked
on the passage's own band powers to make one map, which is split into each band's total and the
contrast along the band. Both are rebuilt from the core in turn, so that whatever healthy passages
do together, such as rumbling more under rough wheels, drops out.
"""

from dataclasses import dataclass

import numpy as np

from trackwatch.arrays import Bools, Floats
from trackwatch.models.damage.calibration import median
from trackwatch.models.damage.maps import map_bands, power_along, power_map, window_sums
from trackwatch.models.damage.subspace import Mean, Subspace
from trackwatch.models.damage.views import SILENCE, Views

# For each statistic: the spread that sampling noise alone gives it, and a factor on its spread
# that allows for a tail heavier than a Gaussian's.
STATISTICS = {
    "shape": (0.1, 1.0),
    "spectrum": (0.15, 1.1),
    "band": (0.4, 1.3),
    "rhythm": (0.4, 1.4),
    "spot": (0.08, 1.15),
}

# Changes of log power under these mean nothing, however steady the healthy passages are.
TOTAL_TOLERANCE = 0.05
CONTRAST_TOLERANCE = 0.1
RHYTHM_TOLERANCE = 0.2
# Interpolation takes away a varying part of the power, which grows as the frequency squared.
RESAMPLING_TOLERANCE = 0.3
# A passage noisier all over than this many deviations gets wider tolerances, up to a limit.
USUAL_ROUGHNESS = 1.3
MAX_ROUGHNESS = 8.0
# With this many rows, a cell's own variance counts as much as its band's.
POOLING_ROWS = 40
SPOT_BANDS = (1, 2, 4, 8)
SPOT_FRAMES = (1, 2, 4)


@dataclass(frozen=True)
class Departures:
    """What `Gauge` measures."""

    statistics: Floats
    """(len(STATISTICS), n): higher is more abnormal."""
    likeness: Floats
    """(n, n_core): how much each row of the core has to say about each row; the shares sum to 1."""
    surplus: Floats
    """(n, n_bands, n_frames): the power over that expected, in deviations."""


class Gauge:
    """Measures `Departures` from a core, for views of one size and set of band `edges`."""

    def __init__(self, length: int, n_frames: int, edges: Floats) -> None:
        bands = map_bands(length, edges)
        highs = bands[:, 1]
        self._n_merged = int(np.argmax(highs >= min(0.75 * n_frames, length / 2))) + 1
        self.bands = np.vstack([(bands[0, 0], highs[self._n_merged - 1]), bands[self._n_merged :]])
        """(n_bands, 2): the limits of each band of the surplus, in cycles per passage."""
        self._resampling = (RESAMPLING_TOLERANCE * (highs / highs.max()) ** 2).astype(np.float32)
        self._shape = Subspace(0.5, SILENCE)
        self._spectrum = Subspace(0.5)
        # Stiffer, so that a surplus stays in its own band and frame.
        self._band = Subspace(10.0)
        self._contrast = Subspace(2.0)
        self._means: dict[str, Mean] = {}

    def __call__(self, views: Views, core: Bools | None = None) -> Departures:
        if core is not None:
            self._trust = float(core.sum() / (core.sum() + POOLING_ROWS))
        shape = self._shape(views.shapes, views.conditions, core)
        ratios = self._ratios(shape.residuals, views.powers, core)
        means = ratios.mean(axis=2, keepdims=True)

        totals = np.log(means[:, :, 0])
        totals = _shrink(totals - self._mean("total", totals, core), views.allowance[:, None])
        tolerance = TOTAL_TOLERANCE**2 + self._resampling**2
        spread = np.sqrt(self._mean("total spread", totals**2, core) + tolerance)
        level, roughness = self._roughness(ratios, spread, core)
        calm = USUAL_ROUGHNESS / roughness.clip(USUAL_ROUGHNESS, MAX_ROUGHNESS)
        conditions = np.column_stack([views.conditions, roughness.clip(-3, 3)])
        # Great roughness also takes over bands that are steady in milder passages.
        overrun = ((1 - calm) * level.clip(0))[:, None]
        scaled = totals / np.hypot(spread, overrun)
        spectrum = self._spectrum(scaled, views.conditions, core)
        excess = self._band(totals / spread, conditions, core).residuals * spread
        variance = self._mean("band spread", excess**2, core, leave_out=True)
        band = excess / np.sqrt(variance + tolerance + overrun**2 / 3)

        contrast = self._contrasts(np.log1p(2 * ratios / means), conditions, core)
        contrast = _shrink(contrast, views.allowance[:, None, None]) * np.sqrt(calm)[:, None, None]
        variance = self._variance("cell spread", contrast, core)
        deviation = np.sqrt(variance + (CONTRAST_TOLERANCE**2 + self._resampling**2)[:, None])
        cells = contrast / deviation
        statistics = [
            np.log(shape.distances) - views.allowance,
            np.log(spectrum.distances),
            band.max(axis=1),
            self._rhythm(cells, core),
            self._spot(cells, core),
        ]
        deviation = np.hypot(deviation, spread[:, :, None])
        surplus = self._surplus(ratios, shape.residuals, deviation, core)
        likeness = shape.weights**2
        likeness /= likeness.sum(axis=1, keepdims=True)
        return Departures(np.array(statistics), likeness, surplus)

    def _ratios(self, residuals: Floats, powers: Floats, core: Bools | None) -> Floats:
        """The map: the power in each cell over the healthy one, with quiet cells damped."""
        cells = power_map(residuals, powers)
        left = cells[:, : -powers.shape[1]]
        usual = self._mean("residual", left, core, leave_out=True)
        left /= usual + 0.1 * usual.mean(axis=2, keepdims=True) + 1e-12
        usual = np.exp(self._mean("power", np.log(powers), core))
        cells[:, -powers.shape[1] :] /= usual + 0.1 * np.median(usual, axis=2, keepdims=True)
        return cells + 1e-3

    def _roughness(
        self, ratios: Floats, spread: Floats, core: Bools | None
    ) -> tuple[Floats, Floats]:
        """How much noisier a passage is in most cells: in log power, and in deviations."""
        levels = np.log(np.sort(ratios)[:, :, ratios.shape[2] // 2])
        levels -= self._mean("level", levels, core)
        level = median(levels.T)
        levels = median((levels / spread).T)
        levels -= self._mean("roughness", levels, core)
        roughness: Floats = levels / np.sqrt(self._mean("roughness spread", levels**2, core) + 0.01)
        return level, roughness

    def _contrasts(self, contrast: Floats, conditions: Floats, core: Bools | None) -> Floats:
        """The part of the contrast that the core cannot rebuild."""
        contrast -= self._mean("contrast", contrast, core)
        variance = self._mean("contrast spread", (contrast**2).mean(axis=2, keepdims=True), core)
        spread = np.sqrt(variance + (CONTRAST_TOLERANCE**2 + self._resampling**2)[:, None])
        rebuilt = self._contrast((contrast / spread).reshape(len(contrast), -1), conditions, core)
        left: Floats = rebuilt.residuals.reshape(contrast.shape) * spread
        return left

    def _surplus(
        self, ratios: Floats, residuals: Floats, deviation: Floats, core: Bools | None
    ) -> Floats:
        """Each cell's power over the healthy one, beyond what the passage has in most bands."""
        noisier = median(ratios.mean(axis=2).T).clip(1)[:, None, None]
        surplus = ((ratios / noisier - 1) / deviation)[:, self._n_merged :]
        # The lowest bands are too narrow to tell the frames apart, but together they can.
        low = power_along(residuals[:, : round(2 * self.bands[0, 1])], ratios.shape[2])[:, None]
        low /= self._mean("low", low.mean(axis=2, keepdims=True), core) + 1e-12
        return np.concatenate([low / noisier - 1, surplus], axis=1)

    def _rhythm(self, cells: Floats, core: Bools | None) -> Floats:
        """The most uneven band: small surpluses at many places, such as every axle."""
        # Noise alone gives the rises a mean square of one half.
        rises = np.maximum(cells, 0)
        uneven = np.log(np.maximum(2 * np.vecdot(rises, rises) / cells.shape[2], 1))
        variance = self._mean("rhythm spread", uneven**2, core, leave_out=True)
        rhythm: Floats = (uneven / np.sqrt(variance + RHYTHM_TOLERANCE**2)).max(axis=1)
        return rhythm

    def _spot(self, cells: Floats, core: Bools | None) -> Floats:
        """The strongest patch of neighbouring cells."""
        _, n_bands, n_frames = cells.shape
        patches = window_sums(n_bands, SPOT_BANDS).T @ (cells @ window_sums(n_frames, SPOT_FRAMES))
        patches /= np.sqrt(self._variance("spot spread", patches, core) + 0.5)
        spot: Floats = np.log1p(patches.max(axis=(1, 2)).clip(0))
        return spot

    def _variance(self, name: str, values: Floats, core: Bools | None) -> Floats:
        """Each cell's mean square, drawn towards its band's when the core is small."""
        own = self._mean(name, values**2, core, leave_out=True)
        n_frames = own.shape[2]
        pooling = self._trust * np.eye(n_frames) + (1 - self._trust) / n_frames
        pooled: Floats = (own.reshape(-1, n_frames) @ pooling.astype(own.dtype)).reshape(own.shape)
        return pooled

    def _mean(
        self, name: str, values: Floats, core: Bools | None, *, leave_out: bool = False
    ) -> Floats:
        return self._means.setdefault(name, Mean(leave_out=leave_out))(values, core)


def _shrink(values: Floats, allowance: Floats) -> Floats:
    return values - values.clip(-allowance, allowance) if allowance.any() else values
