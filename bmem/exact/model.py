"""Solve a POMDP without listing its histories: merge those with the same observation, expert node and
possible states. Such histories have the same futures, though not the same chances of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from bmem import progress
from bmem.arrays import count, relabel, representatives
from bmem.episodes import MAX_STEPS, Episodes, check_size
from bmem.errors import InputError
from bmem.exact.crossing import crossings
from bmem.exact.deadline import Deadline
from bmem.exact.graph import Layer
from bmem.exact.layered import solve
from bmem.exact.result import SAME_BITS, Bounds, Result, tidy
from bmem.models import IMPOSSIBLE, PolicyGraph, Pomdp

MAX_STEP_ENTRIES = 2**24
"""A step's edges, times the model's states."""
MAX_ENTRIES = 2**31
MAX_EDGES = 2**22
LEAST_MASS = 1e-200
DENSE_STATES = 16
"""With so few states, a sparse product's overhead is most of its cost."""


@dataclass(frozen=True)
class Frontier:
    """One step's nodes, each with the edge that led to it. `mass` and `possible` are [node, state].

    Equal supports are not equal beliefs, so each state keeps its own mass. Masses can underflow, so what is
    possible is kept apart from them.
    """

    source: np.ndarray
    observation: np.ndarray
    expert: np.ndarray
    mass: np.ndarray
    possible: np.ndarray


class Dynamics:
    """The model and the expert together, one step at a time."""

    model: Pomdp
    expert: PolicyGraph
    moves: list[Any]
    links: list[Any]
    first: Frontier

    def __init__(self, model: Pomdp, expert: PolicyGraph, horizon: int) -> None:
        from scipy.sparse import csr_array

        if not isinstance(model, Pomdp) or not isinstance(expert, PolicyGraph):
            raise InputError("expected a Pomdp and a PolicyGraph: see read_pomdp and read_policy_graph")
        if expert.actions.max() >= len(model.actions) or expert.successors.shape[1] != len(
            model.observations
        ):
            raise InputError(f"the policy graph has other actions or observations than {model}")
        if not isinstance(horizon, Integral) or not 1 <= horizon <= MAX_STEPS:
            raise InputError(f"the horizon must be a whole number from 1 to {MAX_STEPS:,}, not {horizon!r}")
        self.model, self.expert = model, expert
        held = np.asarray if len(model.states) <= DENSE_STATES else csr_array
        self.moves = [held(table.T) for table in model.transitions]
        self.links = [held(table.T > 0) for table in model.transitions]
        # The first observation is a constant that is none of the model's.
        nowhere, blank = np.zeros(1, int), np.array([len(model.observations)])
        self.first = Frontier(
            nowhere, blank, np.array([expert.start]), model.start[None], model.start[None] > 0
        )

    def advance(self, now: Frontier, t: int) -> Frontier:
        """A node for each observation that can follow each of step t's nodes, in order."""
        played = self.expert.actions[now.expert]
        mass, possible = np.empty_like(now.mass), np.empty_like(now.possible)
        visible = np.empty((len(played), len(self.model.observations)), bool)
        for action in np.unique(played):
            rows = played == action
            mass[rows] = (self.moves[action] @ now.mass[rows].T).T
            possible[rows] = (self.links[action] @ now.possible[rows].T).T
            visible[rows] = possible[rows] @ self.model.emissions[action] > 0
        source, seen = np.nonzero(visible)
        if len(source) * mass.shape[1] > MAX_STEP_ENTRIES:
            raise InputError(
                f"the graph is too large: step {t + 1} has {len(source):,} branches of {mass.shape[1]:,} "
                f"states, and the limit is {MAX_STEP_ENTRIES:,} for branches x states"
            )
        following = self.expert.successors[now.expert[source], seen]
        if (following == IMPOSSIBLE).any():
            at = int(np.argmax(following == IMPOSSIBLE))
            raise InputError(
                f"at step {t + 1} the observation {self.model.observations[seen[at]]!r} can follow node "
                f"{now.expert[source[at]]}, but the policy graph marks it impossible"
            )
        chances = self.model.emissions[played[source], :, seen]
        return Frontier(source, seen, following, mass[source] * chances, possible[source] & (chances > 0))


def _layers(
    dynamics: Dynamics, horizon: int, deadline: Deadline
) -> Iterator[tuple[Layer, float, np.ndarray]]:
    """Each step's layer, how many histories it stands for, and the mass along each of its edges."""
    progress.report("listing the model's histories")
    now, histories, edges, actions = dynamics.first, np.ones(1), 0, dynamics.expert.actions
    for t in range(1, horizon + 1):
        deadline.check_listing()
        played = actions[now.expert]
        nodes = now.mass.sum(axis=1).clip(LEAST_MASS), now.observation, relabel(now.observation, played)
        if t == horizon:
            yield Layer(*nodes, *[np.zeros(0, int)] * 3), histories.sum(), np.zeros(0)
            return
        later = dynamics.advance(now, t)
        if (edges := edges + len(later.source)) > (most := min(MAX_EDGES, MAX_ENTRIES // now.mass.shape[1])):
            raise InputError(
                f"the graph is too large: by step {t + 1} it has passed the limit of {most:,} edges"
            )
        packed = np.packbits(later.possible, axis=1)
        words = np.zeros((len(packed), -(-packed.shape[1] // 4) * 4), np.uint8)
        words[:, : packed.shape[1]] = packed
        target = relabel(later.observation, later.expert, *words.view(np.uint32).T)
        continuation = relabel(played[later.source], later.observation)
        flow = later.mass.sum(axis=1).clip(LEAST_MASS)
        yield Layer(*nodes, later.source, continuation, target), histories.sum(), flow
        kept, mass = representatives(target), np.zeros((count(target), now.mass.shape[1]))
        np.add.at(mass, target, later.mass)
        histories = np.bincount(target, histories[later.source]).clip(max=2**60)
        now = Frontier(kept, later.observation[kept], later.expert[kept], mass, later.possible[kept])


def certify_model(
    model: Pomdp, expert: PolicyGraph, horizon: int, time_limit: float | Deadline = 10.0
) -> Result:
    """The least memory that reproduces a finite-state expert for `horizon` steps.

    >>> coin = Pomdp([0.5, 0.5], [[[0.5, 0.5]] * 2] * 2, [np.eye(2)] * 2)
    >>> echo = PolicyGraph([0, 0, 1, 1], [[0, 1], [2, 3], [0, 1], [2, 3]])  # Plays the toss before last.
    >>> certify_model(coin, echo, horizon=5).column("lower").tolist()
    [0.0, 0.0, 1.0, 1.0, 1.0]
    """
    deadline = Deadline.of(time_limit)
    dynamics = Dynamics(model, expert, horizon)
    layers, counts, flows = zip(*_layers(dynamics, horizon, deadline), strict=True)
    result, _ = graph_result(list(layers), counts, lambda t: (0 * layers[t].source, flows[t]), deadline)
    result.steps = tuple(replace(step, alive=1.0, a2=True) for step in result.steps)
    return result


def graph_result(
    layers: list[Layer],
    counts: Sequence[float],
    played: Callable[[int], tuple[np.ndarray, np.ndarray]],
    deadline: Deadline,
) -> tuple[Result, list[np.ndarray]]:
    """The result for a graph whose nodes stand for so many histories, and each node's cell."""
    found, cells, relations = solve(layers, deadline)
    steps = tuple(
        replace(step, histories=int(histories) if histories < 2**53 else None)
        for step, histories in zip(found, counts, strict=True)
    )
    least, spent = (tidy(sum(s.alive * getattr(s, name) for s in steps)) for name in ("lower", "achieved"))
    warnings = []
    if any(step.lower < step.upper for step in steps):
        warnings.append(
            "The search stopped before its bounds met. They are proven; more time may close them."
        )
    if not (met := spent - least < SAME_BITS * len(steps)):
        warnings.append(
            "The least total is only bounded: a controller may part histories that this graph merges."
        )
    result = Result(steps, Bounds(spent if met else least, spent), warnings)
    result.find_crossings = partial(crossings, layers, relations, played, deadline.left())
    return result, cells


def list_episodes(model: Pomdp, expert: PolicyGraph, horizon: int) -> Episodes:
    """Every episode of the model, for horizons short enough to list."""
    dynamics = Dynamics(model, expert, horizon)
    now, trail = dynamics.first, []
    for t in range(1, horizon + 1):
        trail.append((now.source, now.observation, expert.actions[now.expert]))
        check_size(len(now.source), horizon)
        now = dynamics.advance(now, t) if t < horizon else now
    rows, table = np.arange(len(now.source)), np.empty((2, len(now.source), horizon), np.int32)
    for t, (source, seen, played) in reversed(list(enumerate(trail))):
        table[:, :, t], rows = (seen[rows], played[rows]), source[rows]
    first = "start"
    while first in model.observations:
        first = f"({first})"
    weights = now.mass.sum(axis=1).clip(LEAST_MASS)
    return Episodes(table[0], table[1], weights, (*model.observations, first), model.actions, whole=True)
