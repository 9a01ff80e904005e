"""The policy graphs and value vectors that pomdp-solve writes."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from bmem.errors import InputError
from bmem.formats.files import opened
from bmem.formats.pomdp import is_index, numbers, read_model_file, words_by_line
from bmem.models import IMPOSSIBLE, PolicyGraph, Pomdp

UNCONVERGED = (
    "the graph has not converged: its successors number the nodes of the solver's previous epoch. "
    "Run pomdp-solve without -horizon"
)
RESIDUAL = 1e-4
"""How far a converged graph's vectors may be from their own backup, as a share of the largest value."""
HAND_DECIMALS = 2
"""Vectors with so few decimals were typed to choose a start, and no solver's backup relates them."""


def read_policy_graph(path: str | Path, model: Pomdp, start_node: int | None = None) -> PolicyGraph:
    """Read an expert. Without `start_node`, it starts from the best node in the .alpha file beside it."""
    actions, successors = [], []
    with opened(path) as file:
        lines = words_by_line(read_model_file(file))
        for line, words in lines:
            if len(words) != 2 + len(model.observations) or not is_index(words[0]):
                raise InputError(
                    f"line {line}: expected a node's number, its action and {len(model.observations)} "
                    "next nodes"
                )
        lines.sort(key=lambda entry: int(entry[1][0]))
        place = {int(words[0]): at for at, (_, words) in enumerate(lines)}
        if not lines:
            raise InputError("there are no nodes")
        for at, (line, (node, action, *following)) in enumerate(lines):
            if place[int(node)] != at:
                raise InputError(f"line {line}: node {node} is listed twice")
            if is_index(action) and int(action) < len(model.actions):
                actions.append(int(action))
            elif action in model.actions:
                actions.append(model.actions.index(action))
            else:
                raise InputError(f"line {line}: {action[:40]!r} is none of the {len(model.actions)} actions")
            for word in following:
                if word not in ("-", "X", "x") and not (is_index(word) and int(word) in place):
                    raise InputError(
                        f"line {line}: there is no node {word[:40]!r}"
                        + (f", so {UNCONVERGED}" if is_index(word) else "")
                    )
            successors.append([place[int(word)] if is_index(word) else IMPOSSIBLE for word in following])
        if start_node is not None and start_node not in place:
            raise InputError(f"there is no node {start_node!r} to start from")
    graph, beside = PolicyGraph(np.array(actions), np.array(successors)), Path(path).with_suffix(".alpha")
    if not beside.exists() and start_node is None:
        raise InputError(f"there is no {beside} to choose the first node by: give --start-node")
    try:
        vectors, decimals = _read_vectors(beside, model, actions)
    except InputError:
        if start_node is None:
            raise
        return replace(graph, start=place[start_node])  # Vectors of some other graph say nothing of this one.
    residual = _residual(model, graph, vectors) if decimals > HAND_DECIMALS else 0.0
    if residual > RESIDUAL * abs(vectors).max() + 2 * 10.0**-decimals:
        raise InputError(f"{path}: its vectors are {residual:.3g} away from its own values, so {UNCONVERGED}")
    return replace(
        graph, start=int((vectors @ model.start).argmax()) if start_node is None else place[start_node]
    )


def _read_vectors(path: Path, model: Pomdp, actions: list[int]) -> tuple[np.ndarray, int]:
    """Each node's values, and the most decimals that any is written with."""
    with opened(path) as file:
        words = [word for _, words in words_by_line(read_model_file(file)) for word in words]
        values, width = numbers(words), 1 + len(model.states)
        if len(values) != len(actions) * width or (values[::width] != actions).any():
            raise InputError(
                f"it must have each of the graph's {len(actions)} nodes' action, and then {width - 1} values"
            )
    return values.reshape(-1, width)[:, 1:], max(len(word.partition(".")[2]) for word in words)


def _residual(model: Pomdp, graph: PolicyGraph, vectors: np.ndarray) -> float:
    """A converged node's vector is its action's reward plus its successors' discounted vectors."""
    if model.discount is None:
        return 0.0
    padded, implied = np.vstack([vectors, np.zeros(len(model.states))]), np.empty_like(vectors)
    for node, (action, successors) in enumerate(zip(graph.actions, graph.successors, strict=True)):
        later = (model.emissions[action] * padded[successors].T).sum(axis=1)
        implied[node] = vectors[node] - model.discount * model.transitions[action] @ later
    # A successor is marked impossible for the node's beliefs, and says nothing of the states outside them.
    lacking = np.einsum("nso,no->ns", model.emissions[graph.actions], graph.successors == IMPOSSIBLE)
    for node, action in enumerate(graph.actions):
        implied[node, model.transitions[action] @ lacking[node] > 0] = np.nan
    known = np.ma.masked_invalid(implied)
    if model.rewards is None:
        return max(
            float(np.ma.ptp(known[graph.actions == a], axis=0).filled(0).max()) for a in set(graph.actions)
        )
    rewards = model.rewards[graph.actions]
    return min(float(abs(known - sign * rewards).filled(0).max()) for sign in (1, -1))  # Costs change sign.
