"""What a log shows of its task: all of it, or too little to say what some steps need."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from bmem.arrays import count, relabel, representatives
from bmem.episodes import ENDED, Episodes
from bmem.exact.certificate import Certificate
from bmem.exact.graph import Tree
from bmem.exact.result import SAME_BITS, Coverage
from bmem.samples.laws import LawTests, TooManyCounts

THIN = 0.05
FEW = 8
MANY = 30
"""So many episodes are not balanced by chance. With an observation of its own each, they are recordings."""
NEAR_CEILING = 0.25


def seen_once(tree: Tree) -> np.ndarray:
    """Which episodes are the only one of their kind. The weights must be counts."""
    episodes, rows = tree.episodes, np.flatnonzero(tree.probabilities)
    last = episodes.lengths[rows] - 1
    leaf = np.full(len(episodes), ENDED)
    for nodes in tree.nodes:
        leaf = np.where(nodes == ENDED, leaf, nodes)
    kind = relabel(last, leaf[rows], episodes.actions[rows, last])
    alone = np.zeros(len(episodes), bool)
    alone[rows] = np.bincount(kind, episodes.weights[rows])[kind] == 1
    return alone


def unseen_share(tree: Tree) -> float:
    """Good and Turing's estimate of the chance that one more episode is a new one."""
    return float(seen_once(tree).sum() / tree.episodes.weights.sum())


def is_stated(episodes: Episodes) -> bool:
    """Has somebody said that these episodes are all there is, or given them weights that no sample has?"""
    weights = episodes.weights
    return episodes.is_listed or bool((weights % 1).any() or episodes.whole is None and weights.max() > 1)


def lists_cases(episodes: Episodes) -> bool:
    """Is this a listing that somebody made, with each case as often as its siblings and little else varying?

    Chance splits a sample unevenly, and goes on varying it after every episode stands alone.
    """
    size = len(episodes)
    if size < 2 or episodes.whole is False or (episodes.weights != 1).any():
        return False
    history, even, balanced, bits = np.zeros(size, np.int64), True, size >= MANY, math.log2(size)
    branching, following = [0, 0], [0, 0]  # Columns of observations, and of actions, that vary.
    for side, column, is_news in _columns(episodes):
        branch, shares = relabel(history, column), np.bincount(column)
        parent, sizes = history[representatives(branch)], np.bincount(branch)
        even &= bool((sizes * np.bincount(parent)[parent] == np.bincount(history)[parent]).all())
        balanced &= bool(sizes.max() <= 2 * sizes.min() and shares.min() >= FEW / 2)
        if is_news:
            (following if count(branch) == count(history) else branching)[side] += 1
            if count(history) == size > FEW and not balanced:  # Only a design keeps such a column even.
                even &= int(np.ptp(shares)) <= 1
        is_tag = not side and len(shares) == size >= MANY
        if is_tag or following[1] > 1 + bits or size > FEW and not (even or balanced):
            return False
        history = branch
    each_once, columns = count(history) == size, sum(branching + following)
    if balanced and each_once:
        return following[0] <= 2 or even and sum(branching) > 2
    if following[0] > min(2, bits) or branching[1] > 1 or columns > 1 + 2 * bits:
        return False
    return even or each_once and size <= FEW and columns <= 3


def _columns(episodes: Episodes) -> Iterator[tuple[int, np.ndarray, bool]]:
    """Each column that is not constant, observations (side 0) and actions in turn, and whether it is news.

    It is none if it repeats the last step's, answers what is in view, or echoes the last action.
    """
    cause = np.zeros(len(episodes), np.int64)
    for t in range(episodes.steps):
        for side, table in enumerate((episodes.observations, episodes.actions)):
            column = relabel(table[:, t])
            if column.any():
                repeats = t and np.array_equal(table[:, t], table[:, t - 1])
                yield side, column, not repeats and count(relabel(cause, column)) > count(cause)
            cause = column


def coverage_of(certificate: Certificate) -> Coverage:
    """A step's rate rests on all that follows it, so one late doubt leaves every earlier step uncovered."""
    episodes, tree = certificate.episodes, certificate.tree
    if is_stated(episodes):
        return Coverage(whole=True)
    size, weights = int(episodes.weights.sum()), episodes.weights
    ceiling = math.log2(size) - NEAR_CEILING if size > 2 else math.inf
    at_least = tuple(step.t for step in certificate.steps if step.upper >= ceiling)
    if lists_cases(episodes):
        return Coverage(size=size, at_least=at_least)
    alone, uncovered, noisy, unseen = seen_once(tree), [], 0, False
    laws = LawTests(tree)
    for step, layer, nodes in reversed(list(zip(certificate.steps, tree.layers, tree.nodes, strict=True))):
        running = weights[nodes != ENDED].sum()
        rare = alone[nodes != ENDED].sum() / running > THIN
        unseen |= rare and running / size > THIN
        if not (rare or noisy or unseen) and step.history:
            try:
                quotient, doubtful, *_ = laws.at(step.t - 1)
                noisy = step.t if doubtful.any() or count(quotient) < count(layer.quotient) else 0
            except TooManyCounts:
                noisy = step.t
        # More continuations cannot raise a rate that already tells all its histories apart.
        repeated = np.isclose(layer.mass * size, 1).sum() / running <= THIN
        parted = step.history == 0 or not laws.varies and step.lower >= (step.history or 0) - SAME_BITS
        certain = repeated and parted or step.t == 1 and len(tree.layers) > 1
        if (rare or noisy or unseen) and not certain or size == 1:
            uncovered.append(step.t)
    return Coverage(False, size, float(alone.sum() / size), tuple(uncovered[::-1]), at_least, bool(noisy))
