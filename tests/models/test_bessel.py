import numpy as np
from numpy.testing import assert_allclose
from scipy.special import gammaln, kve

from trackwatch.models.bessel import bessel_k_ratio, log_bessel_k


def test_agrees_with_scipy_where_that_does_not_overflow():
    grid = np.meshgrid(np.arange(1, 80) / 2, np.geomspace(1e-3, 1e4, 50), indexing="ij")
    order, x = (axis.ravel() for axis in grid)
    assert_allclose(log_bessel_k(order, x), np.log(kve(order, x)) - x, rtol=0, atol=3e-7)
    assert_allclose(bessel_k_ratio(order, x), x * kve(order - 1, x) / kve(order, x), rtol=1.1e-4)


def test_huge_orders_follow_the_limit_for_small_arguments():
    order, x = np.array([500.0, 50_000.0]), np.array([1e-3, 1e-3])
    assert_allclose(log_bessel_k(order, x), gammaln(order) - np.log(2) + order * np.log(2 / x))
