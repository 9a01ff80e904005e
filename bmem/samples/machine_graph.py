"""What a machine makes of a log: a small layered graph, on which the solver finds the staircase."""

from __future__ import annotations

import numpy as np

from bmem.arrays import count, members, relabel, representatives
from bmem.exact.graph import Layer
from bmem.samples.laws import FALSE_SPLIT, group_laws
from bmem.samples.machines import Traces

MISSED = 7.0
"""A continuation that should have come up this often, and never did, is taken to be impossible."""


def law_classes(counts: np.ndarray) -> np.ndarray:
    """[state, observation]: equal where no test tells two states' action laws apart."""
    classes = np.zeros(counts.shape[:2], np.int64)
    for sight, rows in enumerate(counts.transpose(1, 0, 2)):
        met = rows.any(axis=1)
        if np.count_nonzero(rows) == met.sum():
            classes[:, sight] = rows.argmax(axis=1)
        else:
            classes[met, sight] = group_laws(rows[met], FALSE_SPLIT / 10 / classes.size)[0]
    return classes


def layers_of(
    traces: Traces, table: np.ndarray, laws: np.ndarray, fill: bool
) -> tuple[list[Layer], list[np.ndarray]]:
    """A node for each state and observation that meet at a step, and each running episode's node.

    With `fill`, a node also gets the continuations that chance may have hidden from it.
    """
    states, layers = traces.states(table), []
    keys = [
        (state * traces.sights + seen)[running]
        for state, seen, running in zip(states, traces.seen, traces.running, strict=True)
    ]
    found = [np.unique(key, return_inverse=True, return_counts=True) for key in keys]
    acts = bool((table != np.arange(len(table))[:, None])[:, traces.sights :].any())
    for t, (key, node, sizes) in enumerate(found):
        state, seen = np.divmod(key.astype(np.int64), traces.sights)
        edges = np.zeros((3, 0), np.int64)
        if t + 1 < traces.steps:
            on = traces.running[t + 1]
            # Where actions never move the machine, a slip leads where the intended action does.
            move = traces.played[t, on] * acts * traces.sights + traces.seen[t + 1, on]
            edges = _edges(node[on[traces.running[t]]], move, seen, fill)
            action, shown = np.divmod(edges[1], traces.sights)
            reached = table[table[state, seen][edges[0]], traces.sights + action] * traces.sights + shown
            edges[2] = np.searchsorted(later := found[t + 1][0], reached).clip(max=len(later) - 1)
            edges = edges[:, later[edges[2]] == reached]
        layers.append(Layer(sizes / traces.size, seen, relabel(seen, laws[state, seen]), *edges))
    return layers, [node for _, node, _ in found]


def _edges(source: np.ndarray, move: np.ndarray, seen: np.ndarray, fill: bool) -> np.ndarray:
    """Rows of sources and continuations, sorted, and a row left for the targets."""
    parts = []
    for group in members(seen[source]):
        nodes, moves = relabel(source[group]), relabel(move[group])
        counts = np.zeros((count(nodes), count(moves)))
        np.add.at(counts, (nodes, moves), 1)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(group)
        # One continuation that is plainly barred shows that the world keeps these states apart.
        free = fill and not ((counts == 0) & (expected >= MISSED)).any()
        row, column = np.nonzero((counts > 0) | free)
        parts.append(
            [source[group][representatives(nodes)][row], move[group][representatives(moves)][column], row]
        )
    edges = np.hstack(parts).astype(np.int64)
    return edges[:, np.lexsort(edges[1::-1])]
