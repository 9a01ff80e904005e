"""The four functions of scipy.special that samples need, for the browser, which has no scipy."""

from __future__ import annotations

import math
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

ndtri = NormalDist().inv_cdf


def xlogy(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x * np.log(np.where(x == 0, 1.0, y))


def _tail(freedom: int, statistic: ArrayLike) -> np.ndarray:
    """For whole degrees of freedom, the tail of χ² is a finite sum of Poisson terms."""
    half, odd = np.maximum(statistic, 1e-300).reshape(-1, 1) / 2, int(freedom) % 2
    powers = np.arange(int(freedom) // 2) + odd / 2
    log_factorials = math.lgamma(1 + odd / 2) + np.log(np.maximum(powers, 1)).cumsum()
    tail = np.exp(powers * np.log(half) - half - log_factorials).sum(axis=1)
    if odd:
        tail += list(map(math.erfc, np.sqrt(half[:, 0]).tolist()))
    return np.minimum(tail, 1)


def chdtrc(freedom: ArrayLike, statistic: ArrayLike) -> np.ndarray:
    freedoms, statistics = np.broadcast_arrays(freedom, statistic)
    tails = np.empty(statistics.shape)
    for each in set(freedoms.ravel().tolist()):
        tails[freedoms == each] = _tail(each, statistics[freedoms == each])
    return tails[()]


@cache
def chdtri(freedom: int, tail: float) -> float:
    low, high = 0.0, 4.0 * freedom + 200
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _tail(freedom, middle)[0] > tail else (low, middle)
    return high
