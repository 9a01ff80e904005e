"""Grouping and entropy on integer arrays. Grouping is exact: nothing here hashes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


def relabel(*columns: np.ndarray) -> np.ndarray:
    """Number the distinct rows of these integer columns from 0, in lexicographic order.

    >>> relabel(np.array([7, 3, 7, 7]), np.array([1, 5, 0, 1])).tolist()
    [2, 0, 1, 2]
    """
    key, bound = np.zeros(len(columns[0]), np.int64), 1
    if len(key) < 2:
        return key
    for column in columns:
        # On short arrays, argmin and argmax cost a fraction of what min and max do.
        least = int(column[column.argmin()])
        size = int(column[column.argmax()]) - least + 1
        if size == 1:
            continue
        if size > 2**31:
            column, least, size = np.unique(column, return_inverse=True)[1], 0, len(key)
        if bound * size > 2**62:
            key, bound = _rank(key, bound), len(key)
        key = key * size + column if bound > 1 else column.astype(np.int64)
        if least:
            key -= least
        bound *= size
    return _rank(key, bound) if bound > 2 else key


def _rank(key: np.ndarray, bound: int) -> np.ndarray:
    if bound > 8 * len(key) + 1024:
        return np.unique(key, return_inverse=True)[1].astype(np.int64, copy=False)
    seen = np.zeros(bound, bool)  # Counting beats sorting while the keys are this dense.
    seen[key] = True
    present = seen.nonzero()[0]
    if len(present) == bound:
        return key
    rank = np.empty(bound, np.int64)
    rank[present] = np.arange(len(present))
    return rank[key]


def count(ids: np.ndarray) -> int:
    """How many groups a numbering from 0 has."""
    return int(ids[ids.argmax()]) + 1 if len(ids) else 0


def representatives(ids: np.ndarray) -> np.ndarray:
    """The position of one member of each group."""
    positions = np.empty(count(ids), np.int64)
    positions[ids] = np.arange(len(ids))
    return positions


def members(ids: np.ndarray) -> list[np.ndarray]:
    """The positions of each distinct value, in order of value."""
    order = np.argsort(ids, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(ids[order])) + 1) if len(ids) else []


def relabel_lists(owner: np.ndarray, item: np.ndarray, owners: int) -> np.ndarray:
    """Give two owners the same number exactly when they have the same list of items.

    `owner` is sorted and items are not negative. Neighbouring items are fused in pairs, round after
    round, so the longest list costs only its logarithm in rounds.

    >>> relabel_lists(np.array([0, 0, 1, 3, 3]), np.array([4, 5, 4, 4, 5]), 4).tolist()
    [2, 1, 0, 2]
    """
    while np.count_nonzero(followed := owner[1:] == owner[:-1]):
        lengths = np.bincount(owner)
        position = np.arange(len(owner)) - (lengths.cumsum() - lengths)[owner]
        left = np.flatnonzero(position % 2 == 0)
        right = np.append(np.where(followed, item[1:], -1), -1)
        owner, item = owner[left], relabel(item[left], right[left])
    fused = np.full(owners, -1)
    fused[owner] = item
    return relabel(fused)


def connected(size: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Number the connected components of the graph on `size` vertices with edges left[i]-right[i]."""
    root = np.arange(size)
    while (root[left] != root[right]).any():
        np.minimum.at(root, np.maximum(root[left], root[right]), np.minimum(root[left], root[right]))
        while (root != root[root]).any():
            root = root[root]
    return relabel(root)


def bits(masses: np.ndarray) -> float:
    """The sum of -m log2 m. It is the entropy when the masses sum to 1."""
    positive = masses[masses > 0]
    return -float(positive @ np.log2(positive))


def entropy(labels: ArrayLike, weights: ArrayLike, given: ArrayLike | None = None) -> float:
    """H(labels | given) in bits, where row i has weight weights[i].

    >>> entropy([0, 1, 2, 3], [1, 1, 1, 1], given=[0, 0, 1, 1])
    1.0
    """
    masses = np.asarray(weights, float)
    condition = np.zeros(len(masses), int) if given is None else relabel(np.asarray(given))
    joint = relabel(condition, np.asarray(labels))
    return conditional_bits(np.bincount(joint, masses), condition[representatives(joint)])


def conditional_bits(masses: np.ndarray, condition: np.ndarray) -> float:
    """H(cell | condition), for cells with these masses that each lie within one condition."""
    whole = np.bincount(condition, masses)[condition]
    live = masses > 0
    return max(0.0, -float(masses[live] @ np.log2(masses[live] / whole[live])) / float(masses.sum()))
