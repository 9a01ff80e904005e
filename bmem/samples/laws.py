"""Which histories of a sample have the same action law, as far as their counts can tell."""

from __future__ import annotations

from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bmem.arrays import count, members, relabel, representatives
from bmem.episodes import ENDED
from bmem.errors import InputError
from bmem.exact.deadline import Deadline
from bmem.exact.graph import Tree

FALSE_SPLIT = 0.01
"""The chance of parting two equal laws, shared out over all the tests."""
ENOUGH_REPEATS = 20
MAX_COUNTS = 2**26


class TooManyCounts(InputError):
    """A table of counts would not fit in memory."""


class Tested(NamedTuple):
    """Each history's quotient class, whether that is in doubt, and how far its law may be from that."""

    quotient: np.ndarray
    doubtful: np.ndarray
    leeway: np.ndarray


class LawTests:
    """The tests of one sample, a step at a time. `confidence` is that of the leeway."""

    def __init__(self, tree: Tree, confidence: float = 0.95) -> None:
        self.tree, self.confidence = tree, confidence
        self.level = FALSE_SPLIT / sum(len(layer.mass) for layer in tree.layers)

    def _tally(self, t: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each history, action and count that occur together."""
        episodes, nodes = self.tree.episodes, self.tree.nodes[t]
        rows = np.flatnonzero(nodes != ENDED)
        pair = relabel(nodes[rows], episodes.actions[rows, t])
        one = rows[representatives(pair)]
        return (
            nodes[one],
            episodes.actions[one, t],
            np.bincount(pair, episodes.weights[rows]).astype(np.int64),
        )

    @cached_property
    def varies(self) -> bool:
        """Where the expert was never seen to vary, one sighting of a history tells its law."""
        return any(len(self._tally(t)[0]) > len(layer.mass) for t, layer in enumerate(self.tree.layers))

    def at(self, t: int, deadline: Deadline = Deadline()) -> Tested:  # noqa: B008
        layer = self.tree.layers[t]
        doubtful, leeway = np.zeros(len(layer.mass), bool), np.zeros(len(layer.mass))
        if not self.varies:
            return Tested(layer.quotient, doubtful, leeway)
        node, action, times = self._tally(t)
        law = action[representatives(node)].astype(np.int64)
        for group in members(layer.observation[node]):
            (histories, row), column = np.unique(node[group], return_inverse=True), relabel(action[group])
            steady = len(group) == len(histories) and times[group].sum() - len(group) >= ENOUGH_REPEATS
            if not steady and column.any() and len(histories) > 1:
                if deadline.overdue():
                    law[histories], doubtful[histories] = 0, True
                    continue
                if len(histories) * count(column) > MAX_COUNTS:
                    raise TooManyCounts(
                        "there are too many histories and actions to test: use coarser symbols"
                    )
                counts = np.zeros((len(histories), count(column)), np.int64)
                counts[row, column] = times[group]
                law[histories], doubtful[histories] = group_laws(counts, self.level)
                leeway[histories] = _leeway(counts, relabel(law[histories]), self.confidence)
        return Tested(relabel(layer.observation, law), doubtful, leeway)


def _leeway(counts: np.ndarray, law: np.ndarray, confidence: float) -> np.ndarray:
    """How far any probability of each row may lie from its class's, by Wilson's interval, or 0 if alone."""
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    pooled = np.zeros((count(law), counts.shape[1]))
    np.add.at(pooled, law, counts)
    drawn = counts.sum(axis=1, keepdims=True)
    centre = (counts + z**2 / 2) / (drawn + z**2)
    half = z * np.sqrt(counts * (1 - counts / drawn) + z**2 / 4) / (drawn + z**2)
    shares = (pooled / pooled.sum(axis=1, keepdims=True))[law]
    return np.where(np.bincount(law)[law] > 1, (abs(centre - shares) + half).max(axis=1), 0.0)


def acts_on_hidden(tree: Tree, t: int) -> bool:
    """Do a sample's actions at step t go with its hidden values by more than chance, given the history?"""
    from scipy.special import chdtrc

    episodes, rows = tree.episodes, np.flatnonzero(tree.nodes[t] != ENDED)
    node, action, counts = tree.nodes[t][rows], episodes.actions[rows, t], episodes.weights[rows]
    state = relabel(node, *(values[rows, t] for values in episodes.hidden.values()))
    choice, cell = relabel(node, action), relabel(state, action)
    one = representatives(cell)
    expected = (np.bincount(state, counts)[state] * np.bincount(choice, counts)[choice])[one]
    expected /= np.bincount(node, counts)[node[one]]
    pearson = (np.bincount(cell, counts) ** 2 / expected).sum() - counts.sum()
    states, choices = (np.bincount(node[representatives(ids)]) for ids in (state, choice))
    return bool(chdtrc((states - 1) @ (choices - 1), pearson) < FALSE_SPLIT / len(tree.layers))


def deviance(rows: np.ndarray, pooled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The G statistic and its p-value, for one law behind each row of counts and one more."""
    from scipy.special import chdtrc, xlogy

    def surprise(counts: np.ndarray) -> np.ndarray:
        return -xlogy(counts, counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1)

    statistic = (2 * (surprise(rows + pooled) - surprise(rows) - surprise(pooled))).clip(0)
    return statistic, chdtrc(((rows + pooled > 0).sum(axis=-1) - 1).clip(1), statistic)


def group_laws(counts: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """A law's number for each row of counts [history, action], and whether that number is in doubt.

    The largest rows go first. A row founds a new law only if a test at `level` rejects all the earlier ones.

    >>> laws, doubtful = group_laws(np.array([[90, 10], [10, 90], [80, 20], [1, 1]]), 0.001)
    >>> (laws == laws[0]).tolist()[:3], doubtful.tolist()
    ([True, False, True], [False, False, False, True])
    """
    kind = relabel(-counts.sum(axis=1), *counts.T)
    rows, copies = counts[representatives(kind)].astype(float), np.bincount(kind)
    laws = rows[:1] * copies[0]
    for row, times in zip(rows[1:], copies[1:], strict=True):
        fits = deviance(laws, row)[1] > level
        if not fits.any():
            laws = np.vstack([laws, row * times])
        elif fits.sum() == 1:
            laws[fits] += row * times
    statistics, chances = (
        np.array(side) for side in zip(*(deviance(rows, law) for law in laws), strict=True)
    )
    law, doubtful = statistics.argmin(axis=0)[kind], ((chances > level).sum(axis=0) > 1)[kind]
    for number in range(len(laws)):
        if not _one_law(counts[law == number], level):
            doubtful[law == number] = True
    return law, doubtful


def _one_law(counts: np.ndarray, level: float) -> bool:
    """Pearson's test on all rows at once, which can find differences that no single row shows."""
    from scipy.special import chdtrc

    counts = counts[:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return True
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / counts.sum()
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return bool(chdtrc(freedom, ((counts - expected) ** 2 / expected).sum()) > level)
