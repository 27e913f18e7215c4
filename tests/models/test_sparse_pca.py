from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import minimize_scalar
from scipy.special import gammaln, kve
from scipy.stats import norm
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from trackwatch.models import gsppca_em
from trackwatch.models.gsppca import GloballySparsePCA
from trackwatch.models.gsppca_evidence import evidence_path
from trackwatch.models.scatter import Scatter
from trackwatch.models.spike_slab import SpikeSlabPCA

CLEAN = ["n50_p30", "n100_p200", "n400_p60"]
ORACLES = [*CLEAN, "n40_p80_noisy"]
both = pytest.mark.parametrize("estimator", [GloballySparsePCA, SpikeSlabPCA])


def load(name):
    with np.load(Path(__file__).parent / "oracles" / f"{name}.npz") as stored:
        oracle = dict(stored)
    return (
        oracle,
        Scatter.of((oracle["X"] - oracle["X"].mean(axis=0)).T),
        int(oracle["n_components"]),
    )


def sparse_data(seed, n_rows, n_columns, n_components, n_relevant, noise=1.0):
    rng = np.random.default_rng(seed)
    X = noise * rng.normal(size=(n_rows, n_columns))
    loadings = rng.normal(size=(n_components, n_relevant))
    X[:, :n_relevant] += rng.normal(size=(n_rows, n_components)) @ loadings
    return X, np.arange(n_columns) < n_relevant


def same_signs(axes, like):
    return axes * np.sign((axes * like).sum(axis=0))


@pytest.mark.parametrize("name", ORACLES)
def test_noise_estimates_match_the_reference(name):
    oracle, scatter, d = load(name)
    variances, _ = scatter.principal_axes(d)
    for ours, theirs in [("bias_corrected", "BC"), ("maximum_likelihood", "ML"), ("median", "JL")]:
        assert_allclose(
            scatter.noise_variance(variances, ours), oracle[f"sigma_{theirs}"] ** 2, 1e-9
        )


@pytest.mark.parametrize("name", ORACLES)
def test_start_and_first_iteration_match_the_reference(name):
    oracle, scatter, d = load(name)
    variances, axes = scatter.principal_axes(d)
    axes = same_signs(axes, oracle["start_M"])
    start = gsppca_em.start(scatter, variances, axes, oracle["start_sigma"] ** 2)
    first = gsppca_em.iterate(scatter, start)
    turn = orthogonal_procrustes(first.means.T, oracle["first_M"])[0]  # Of the latent space.
    for stage, ours, loadings in [
        ("start", start, start.means.T),
        ("first", first, first.means.T @ turn),
    ]:
        assert_allclose(loadings, oracle[f"{stage}_M"], 1e-9, 1e-12)
        assert_allclose(ours.precision, oracle[f"{stage}_alpha"] ** 2, 1e-9)
        assert_allclose(ours.noise_variance, oracle[f"{stage}_sigma"] ** 2, 1e-9)
    assert_allclose(first.relevance, oracle["first_u"], 1e-9)
    covariances = (turn.T * first.spread.T[:10, None]) @ turn
    assert_allclose(covariances, oracle["first_S"], 1e-9, 1e-14)


@pytest.mark.parametrize("name", ORACLES)
def test_evidence_curve_matches_the_reference(name):
    oracle, scatter, d = load(name)
    path = evidence_path(scatter.columns, oracle["ranking"], d, oracle["sigma_BC"] ** 2)
    tried = slice(len(oracle["path_k"]))
    assert_array_equal(path.sizes[tried], oracle["path_k"])
    assert_allclose(
        path.log_evidence[tried], oracle["path_log_evidence"], 0, 1e-5 * len(oracle["X"])
    )
    assert_allclose(path.alpha[tried], oracle["path_alpha"], 1e-5)


@pytest.mark.parametrize("name", ORACLES)
def test_support_and_loadings_match_the_reference(name):
    oracle, _, d = load(name)
    model = GloballySparsePCA(d).fit(oracle["X"])
    assert_array_equal(np.flatnonzero(model.support_), np.sort(oracle["support"]))
    assert_allclose(
        same_signs(model.components_.T, oracle["loadings"]), oracle["loadings"], 0, 1e-9
    )


@pytest.mark.parametrize("name", CLEAN)
def test_spike_and_slab_support_matches_the_reference(name):
    oracle, _, d = load(name)
    support = SpikeSlabPCA(d).fit(oracle["X"]).support_
    assert_array_equal(np.flatnonzero(support), np.sort(oracle["spike_slab_support"]))


def test_binned_evidence_equals_the_sum_over_rows_of_very_unequal_size():
    rng = np.random.default_rng(0)
    n, d = 3000, 4
    X = sparse_data(0, n, 40, d, 30)[0] * rng.lognormal(sigma=1.5, size=(n, 1))
    path = evidence_path(X.T.copy(), np.arange(40), d, 2.0)
    for k in (5, 6, 23, 24, 40):
        radius, order = np.linalg.norm(X[:, :k], axis=1), (k - d) / 2

        def loss(log_alpha, k=k, radius=radius, order=order):
            x = np.exp(log_alpha) * radius
            rows = np.log(kve(order, x)) - x - order * np.log(radius)
            scale = (k + d) / 2 * (log_alpha - np.log(2)) + np.log(2)
            return -np.sum(rows + scale - gammaln(d / 2) - k / 2 * np.log(np.pi))

        rest = norm.logpdf(X[:, k:], scale=np.sqrt(2)).sum()
        exact = rest - minimize_scalar(loss, bounds=(-5, 5)).fun
        assert path.log_evidence[k - d - 1] == pytest.approx(exact, abs=1e-5 * n, rel=0)


@pytest.mark.parametrize("shape", [(30, 90), (200, 25), (40, 40)])
def test_the_bound_never_falls(shape):
    for seed in range(3):
        bounds = GloballySparsePCA(3).fit(sparse_data(seed, *shape, 3, 10)[0]).lower_bounds_
        assert np.diff(bounds).min() > -1e-8


def test_gsppca_recovers_the_support_exactly_on_80_of_100_seeds():
    problems = (sparse_data(seed, 50, 500, 10, 20) for seed in range(100))
    assert (
        sum((GloballySparsePCA(10).fit(X).support_ == truth).all() for X, truth in problems) >= 80
    )


def test_spike_and_slab_recovers_the_support_with_a_mean_f1_of_99_percent():
    scores = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = np.sqrt(0.1) * rng.normal(size=(200, 1000))
        directions = np.linalg.qr(rng.normal(size=(20, 2))).Q
        X[:, :20] += (rng.normal(size=(200, 2)) * np.sqrt([20, 10])) @ directions.T
        scores.append(f1_score(np.arange(1000) < 20, SpikeSlabPCA(2).fit(X).support_))
    assert np.mean(scores) >= 0.99


@both
@pytest.mark.parametrize("name", ORACLES)
def test_support_does_not_depend_on_units_offset_or_column_order(estimator, name):
    oracle, _, d = load(name)
    X = oracle["X"]
    support = estimator(d).fit(X).support_
    for changed in (X * 1e-6, X * 1e6, X * 1e12, X + 1e4):
        assert_array_equal(estimator(d).fit(changed).support_, support)
    order = np.random.default_rng(0).permutation(X.shape[1])
    assert_array_equal(estimator(d).fit(X[:, order]).support_, support[order])


def test_columns_tied_at_full_relevance_are_ranked_by_the_data():
    X, _ = sparse_data(0, 500, 30, 3, 30, noise=0.1)
    model = GloballySparsePCA(3).fit(X)
    assert (model.relevance_ == 1).sum() > 1
    assert_array_equal(29 - GloballySparsePCA(3).fit(X[:, ::-1]).ranking_, model.ranking_)


@both
def test_every_column_can_be_kept(estimator):
    assert estimator(3).fit(sparse_data(0, 300, 20, 3, 20, noise=0.05)[0]).support_.all()


@pytest.mark.parametrize(
    ("shape", "n_relevant"), [((200, 30), 12), ((30, 200), 12), ((30, 200), 90)]
)
def test_scores_are_plain_pca_of_the_kept_columns(shape, n_relevant):
    X, _ = sparse_data(1, *shape, 3, n_relevant, noise=0.2)
    model = GloballySparsePCA(3).fit(X)
    kept = X[:, model.support_]
    plain = PCA(3, svd_solver="full").fit(kept)
    assert_allclose(model.transform(X), plain.transform(kept), atol=1e-9)
    assert_allclose(model.explained_variance_, plain.explained_variance_)
    rebuilt = model.inverse_transform(model.transform(X))[:, model.support_]
    assert_allclose(rebuilt, plain.inverse_transform(plain.transform(kept)), atol=1e-9)


@both
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_components", [3, 8, 29])
def test_noiseless_data_with_constant_columns_is_fitted(estimator, n_components):
    X, truth = sparse_data(0, 60, 30, 3, 10, noise=0)
    model = estimator(n_components).fit(X + 0.1)
    assert np.isfinite(model.transform(X)).all()
    assert model.support_[truth].all()
    assert model.support_.sum() <= max(10, n_components + 1)


@both
def test_rows_that_equal_the_mean_change_nothing(estimator):
    X, truth = sparse_data(0, 100, 30, 3, 10, noise=0.2)
    padded = np.vstack([X, np.tile(X.mean(axis=0), (10, 1))])
    assert_array_equal(estimator(3).fit(padded).support_, truth)


def test_spike_and_slab_keeps_nothing_of_pure_noise():
    X = np.random.default_rng(0).normal(size=(100, 200))
    model = SpikeSlabPCA(2).fit(X)
    assert not model.support_.any()
    assert not model.transform(X).any()


@both
def test_impossible_input_is_refused_by_name(estimator):
    with pytest.raises(ValueError, match="n_components == 6, must be <= 5"):
        estimator(6).fit(sparse_data(0, 20, 5, 2, 3)[0])
    with pytest.raises(ValueError, match="constant"):
        estimator(2).fit(np.full((20, 5), 0.1))


@parametrize_with_checks([GloballySparsePCA(), SpikeSlabPCA()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
