"""Running the methods on the four scenario matrices."""

from pathlib import Path

import numpy as np

from trackwatch.arrays import Floats
from trackwatch.errors import TrackwatchError
from trackwatch.models.detector import DamageDetector
from trackwatch.models.gsppca import GloballySparsePCA
from trackwatch.paper.methods import compare_methods
from trackwatch.paper.results import LATENT_DIMENSIONS, N_COLUMNS, SCENARIOS, Draw, Fits
from trackwatch.paper.tables import write_tables

_COMPONENTS_SHOWN = 6


def run_scenarios(
    draw: Path,
    *,
    n_components: int,
    false_alarm_rate: float,
    simulated: bool,
    fits: Path,
    folder: Path,
) -> None:
    """Write the `Fits`, and the tables and the summary into the paper's results `folder`."""
    passages = Draw.load(draw)
    if (n_samples := passages.aligned.shape[1]) < N_COLUMNS:
        raise TrackwatchError(
            f"The paper's experiments need passages of at least {N_COLUMNS} samples, but the "
            f"standard signal, from {passages.standard}, has {n_samples}. Use recordings of a "
            "higher rate, or take the paper section out of the config."
        )
    found = fit_scenarios(passages, n_components, false_alarm_rate)
    found.save(fits)
    write_tables(passages, found, n_components, folder, simulated=simulated)


def fit_scenarios(draw: Draw, n_components: int, false_alarm_rate: float) -> Fits:
    """Fit every method to every scenario, and globally sparse PCA at each latent dimension."""
    matrices = {name: draw.aligned[draw.scenario(name)] for name in SCENARIOS}
    compared = {
        name: compare_methods(passages, n_components, false_alarm_rate)
        for name, passages in matrices.items()
    }
    sparse = [each.gsppca for each in compared.values()]
    detectors = [each.damage_detector for each in compared.values()]
    all_healthy = draw.aligned[draw.rows(1, damaged=False)].T
    components = [
        GloballySparsePCA(n_components).fit_transform(all_healthy),
        compared["B"].gsppca.transform(matrices["B"].T),
    ]
    by_dimension = [
        [~GloballySparsePCA(dimension).fit(passages.T).support_ for dimension in LATENT_DIMENSIONS]
        for passages in matrices.values()
    ]
    departures = [
        _departures(detector, passages, float(draw.rate_hz))
        for detector, passages in zip(detectors, matrices.values(), strict=True)
    ]
    return Fits(
        flagged=np.array([each.flagged for each in compared.values()]),
        flagged_by_dimension=np.array(by_dimension),
        relevance=np.array([model.relevance_ for model in sparse]),
        ranking=np.array([model.ranking_ for model in sparse]),
        path_sizes=sparse[0].path_sizes_,
        path_log_evidence=np.array([model.path_log_evidence_ for model in sparse]),
        components=np.array(components)[..., :_COMPONENTS_SHOWN],
        scores=np.array([detector.decision_scores_ for detector in detectors]),
        threshold=np.array(detectors[0].threshold_),
        departures=np.array(departures),
    )


def _departures(detector: DamageDetector, passages: Floats, rate_hz: float) -> Floats:
    found, duration_s = detector.explain(passages), passages.shape[1] / rate_hz
    times_s = np.array([found.start, found.end]) * duration_s
    return np.concatenate([times_s, np.array([found.low, found.high]) / duration_s]).T
