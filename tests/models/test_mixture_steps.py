import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from trackwatch.models.clustering.gaussians import Gaussians
from trackwatch.models.clustering.moments import Moments
from trackwatch.models.clustering.published import project

K, D, N = 2, 3, 400
FLOOR = np.full(D, 1e-12)


def start(seed):
    rng = np.random.default_rng(seed)
    roots = np.eye(D) + 0.3 * rng.normal(size=(K, D, D))
    counts = N * rng.dirichlet(np.full(K, 10))
    moments = Moments(counts, counts, rng.normal(size=(K, D)), roots @ roots.mT)
    return Gaussians(moments, FLOOR), 1.5 * rng.normal(size=(N, D))


def gradient(function, point, step=1e-6):
    steps = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + h) - function(point - h)) / (2 * step) for h in steps]
    return np.reshape(slopes, point.shape)


@pytest.mark.parametrize("seed", range(3))
def test_the_projection_step_equals_its_closed_form(seed):
    model, X = start(seed)
    weights, means, covariances = model.weights, model.means, model.covariances

    def joint(w=weights, m=means, c=covariances):
        parts = zip(w, m, (c + c.mT) / 2, strict=True)
        return np.array([np.log(w) + multivariate_normal(m, c).logpdf(X) for w, m, c in parts])

    def slope(name, point):
        return gradient(lambda value: logsumexp(joint(**{name: value}), axis=0).sum(), point)

    counts = np.exp(joint() - logsumexp(joint(), axis=0)).sum(axis=1)
    step, _ = project(model, X)
    # Equations 9 to 11, with the matrices written out and the gradient by finite differences.
    p_weights = (np.diag(weights) - np.outer(weights, weights)) / N
    np.testing.assert_allclose(
        step.masses / N, weights + p_weights @ slope("w", weights), atol=1e-6
    )
    by_mean, by_covariance = slope("m", means), slope("c", covariances)
    for k, covariance in enumerate(covariances):
        p_mean, p_covariance = (
            covariance / counts[k],
            2 * np.kron(covariance, covariance) / counts[k],
        )
        moved = covariance + (p_covariance @ by_covariance[k].ravel()).reshape(D, D)
        np.testing.assert_allclose(step.means[k], means[k] + p_mean @ by_mean[k], atol=1e-6)
        np.testing.assert_allclose(step.covariances[k], moved, atol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_sweep_is_one_iteration_of_scikit_learns_em(seed):
    model, X = start(seed)
    peer = GaussianMixture(
        K,
        max_iter=1,
        reg_covar=0,
        weights_init=model.weights,
        means_init=model.means,
        precisions_init=np.linalg.inv(model.covariances),
    ).fit(X)
    step, log_likelihood = model.sweep(X)
    assert log_likelihood / N == pytest.approx(peer.lower_bound_)
    np.testing.assert_allclose(step.counts / N, peer.weights_)
    np.testing.assert_allclose(step.means, peer.means_)
    np.testing.assert_allclose(step.covariances, peer.covariances_)


@pytest.mark.parametrize("seed", range(3))
def test_the_likelihood_never_falls(seed):
    model, X = start(seed)
    likelihoods = []
    for _ in range(15):
        moments, log_likelihood = model.sweep(X)
        model = Gaussians(moments, FLOOR)
        likelihoods.append(log_likelihood)
    assert np.diff(likelihoods).min() > 0
