"""Weights that were rounded can make equal action laws unequal, and a whole bit out of nothing."""

from __future__ import annotations

import numpy as np

from bmem.arrays import count, members, relabel, relabel_lists, representatives
from bmem.episodes import ENDED
from bmem.errors import InputError
from bmem.exact.graph import Tree

PLAINLY_DIFFERENT = 0.015
"""Short weights may be meant as they stand, so laws further apart than this are taken at their word."""


def rounding_errors(weights: np.ndarray) -> np.ndarray:
    """How far each weight may lie from what was meant, going by how few digits they all have."""
    errors, positive = np.zeros(len(weights)), weights > 0
    if not (weights % 1).any():
        return errors

    def are_whole(scaled: np.ndarray) -> bool:
        return bool(np.allclose(scaled, scaled.round(), rtol=1e-14, atol=0))

    decimals = next((d for d in range(1, 13) if are_whole(weights * 10.0**d)), 0)
    shares = any(abs(weights.sum() - total) <= len(weights) * 0.005 for total in (1, 100))
    if decimals > 2 or decimals == 2 and shares:
        errors[positive] = 0.5 * 10.0**-decimals
    scale = 10.0 ** np.floor(np.log10(weights[positive]))
    if digits := next((d for d in range(2, 9) if are_whole(weights[positive] / scale * 10.0**d)), 0):
        if digits > 2 or decimals > 2:
            errors[positive] = np.maximum(errors[positive], 0.5 * scale * 10.0**-digits)
    elif (weights.clip(max=1e38).astype(np.float32) == weights).all():
        errors = np.maximum(errors, weights * 2.0**-22)
    return errors


def check_rounding(tree: Tree) -> None:
    episodes = tree.episodes
    errors = np.zeros(1) if episodes.hidden or episodes.phases else rounding_errors(episodes.weights)
    for t, (layer, nodes) in enumerate(zip(tree.layers, tree.nodes, strict=True)) if errors.any() else ():
        rows = np.flatnonzero(nodes != ENDED)
        choice = relabel(nodes[rows], episodes.actions[rows, t])
        if count(choice) == len(layer.mass):
            continue
        one = rows[representatives(choice)]
        owner, action = nodes[one], episodes.actions[one, t]
        mass, error = np.bincount(choice, episodes.weights[rows]), np.bincount(choice, errors[rows])
        whole, all_error = np.bincount(owner, mass)[owner], np.bincount(owner, error)[owner]
        chance = mass / whole
        leeway = ((1 - chance) * error + chance * (all_error - error)) / whole
        starts, support = (
            np.searchsorted(owner, np.arange(len(layer.mass) + 1)),
            relabel_lists(owner, action, len(layer.mass)),
        )
        for group in members(relabel(layer.observation, support)):
            if len(group) > 1 and (width := starts[group[0] + 1] - starts[group[0]]) > 1:
                cells = starts[group][:, None] + np.arange(width)
                if _overlap(chance[cells], leeway[cells], layer.quotient[group]):
                    raise InputError(
                        f"at step {t + 1}, two action laws differ by less than the rounding of the "
                        "weights, so they may be equal: write them in full, or as whole numbers if exact"
                    )


def _overlap(laws: np.ndarray, leeway: np.ndarray, classes: np.ndarray) -> bool:
    """Could two neighbours of different classes be one law? Neighbours are found along each action."""
    for column in laws.T:
        order = np.argsort(column, kind="stable")
        gaps, room = abs(np.diff(laws[order], axis=0)), leeway[order][1:] + leeway[order][:-1]
        if ((gaps <= room.clip(max=PLAINLY_DIFFERENT)).all(axis=1) & (np.diff(classes[order]) != 0)).any():
            return True
    return False
