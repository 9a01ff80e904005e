"""Symbols for points that come in clumps."""

from __future__ import annotations

import warnings
from numbers import Integral

import numpy as np

from bmem.arrays import relabel
from bmem.errors import InputError


def clustered(points: np.ndarray, clusters: int, seed: int = 0) -> np.ndarray:
    """Each row's cluster by k-means: the best of a few starts, fitted on at most 5,000 rows."""
    from scipy.cluster.vq import kmeans2, vq

    if not isinstance(clusters, Integral) or not 1 <= clusters <= 1024:
        raise InputError(f"the number of clusters must be a whole number from 1 to 1,024, not {clusters!r}")
    random = np.random.default_rng(seed)
    some = points[random.permutation(len(points))[:5000]]
    size = min(clusters, len(np.unique(some, axis=0)))
    with warnings.catch_warnings(action="ignore"):  # An empty cluster does no harm.
        starts = [kmeans2(some, size, iter=20, minit="++", seed=random)[0] for _ in range(3)]
    return relabel(vq(points, min(starts, key=lambda centres: (vq(some, centres)[1] ** 2).sum()))[0])
