"""The modified Bessel function K, at the orders 1/2, 1, 3/2, ..., where it would overflow.

Low orders climb the recurrence K[v+1] = K[v-1] + (2v/x) K[v], which is stable upwards. High orders
use Debye's uniform expansion (DLMF 10.41). Arguments are flat arrays, sorted by order.
"""

import numpy as np
from scipy.special import k0e, k1e

from trackwatch.arrays import Floats

# From this order on, four terms of the expansion give log K to 2e-7.
_HIGH_ORDER = 10

# Debye's U_j(t) / t**j, as polynomials in t**2 with the highest power first.
_DEBYE = (
    np.array([-5, 3]) / 24,
    np.array([385, -462, 81]) / 1152,
    np.array([-425425, 765765, -369603, 30375]) / 414720,
    np.array([185910725, -446185740, 349922430, -94121676, 4465125]) / 39813120,
)


def log_bessel_k(order: Floats, x: Floats) -> Floats:
    """log K[order](x)."""
    low = np.searchsorted(order, _HIGH_ORDER)
    v, z = order[low:], x[low:]
    radius = np.sqrt(v**2 + z**2)
    t_squared = (v / radius) ** 2
    series = np.zeros_like(z)
    for polynomial in reversed(_DEBYE):
        term = polynomial[0] * t_squared  # Horner's rule, in place unlike `np.polyval`.
        for coefficient in polynomial[1:-1]:
            term += coefficient
            term *= t_squared
        series = (-polynomial[-1] - term - series) / radius
    high = (
        v * np.log((v + radius) / z) - radius + np.log((1 + series) * np.sqrt(np.pi / 2 / radius))
    )
    return np.concatenate([_climb(order[:low], x[:low])[0], high])


def bessel_k_ratio(order: Floats, x: Floats) -> Floats:
    """x K[order - 1](x) / K[order](x), to a relative 1e-4 or better."""
    low = np.searchsorted(order, _HIGH_ORDER)
    v, z_squared = order[low:], x[low:] ** 2
    radius_squared = v**2 + z_squared
    radius, q = np.sqrt(radius_squared), z_squared / radius_squared
    # The expansion of the logarithmic derivative, in powers of 1 / radius.
    correction = (4 - 5 * q + (4 + q * (15 * q - 18)) / radius) / (8 * radius)
    high = z_squared / (radius + v) + q * (0.5 + correction)
    return np.concatenate([_climb(order[:low], x[:low])[1], high])


def _climb(order: Floats, x: Floats) -> tuple[Floats, Floats]:
    """log K and the ratio, from order 0 or 1/2 upwards."""
    base = order % 1
    whole = base == 0
    scaled, ratio = np.sqrt(np.pi / 2 / x), x.copy()
    scaled[whole] = k0e(x[whole])
    ratio[whole] *= k1e(x[whole]) / scaled[whole]
    for step, first in enumerate(np.searchsorted(order, np.arange(1, _HIGH_ORDER))):
        rising = slice(first, None)
        growth = (ratio[rising] + 2 * (base[rising] + step)) / x[rising]
        scaled[rising] *= growth
        ratio[rising] = x[rising] / growth
    return np.log(scaled) - x, ratio
