"""The layered graph that the solver works on, and the tree of histories that episodes give."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmem import progress
from bmem.arrays import conditional_bits, count, relabel, relabel_lists, representatives
from bmem.episodes import ENDED, Episodes
from bmem.exact.deadline import Deadline

SAME_LAW = 1e-9
"""Probabilities that agree to this relative precision are equal."""
NEARLY_SAME_LAW = 1e-5


@dataclass(frozen=True)
class Layer:
    """One step's nodes, and the edges to the next step's, sorted by source and then by continuation."""

    mass: np.ndarray
    observation: np.ndarray
    quotient: np.ndarray
    source: np.ndarray
    continuation: np.ndarray
    target: np.ndarray

    def rate(self, cells: np.ndarray) -> float:
        """H(cell | observation), given that the episode is running. No cell may span two observations."""
        return conditional_bits(np.bincount(cells, self.mass), self.observation[representatives(cells)])

    def full_rate(self) -> float:
        """The rate of telling all nodes apart."""
        return conditional_bits(self.mass, self.observation)

    @cached_property
    def has_equal_continuations(self) -> bool:
        """(A4): nodes with the same observation and action law have the same continuations."""
        continuations = relabel_lists(self.source, self.continuation, len(self.mass))
        return count(relabel(self.quotient, continuations)) == count(self.quotient)


def merge_strong(layers: list[Layer], deadline: Deadline) -> tuple[list[np.ndarray], list[Layer]]:
    """Each node's strong class, and the smaller graph that has a node for each class."""
    classes: list[np.ndarray] = []
    merged: list[Layer] = []
    strong = np.zeros(0, np.int64)
    for layer in reversed(layers):
        deadline.check_listing()
        child = strong[layer.target]
        future = relabel_lists(layer.source, relabel(layer.continuation, child), len(layer.mass))
        strong = relabel(layer.quotient, future)
        kept = representatives(strong)
        edges = np.flatnonzero(kept[strong[layer.source]] == layer.source)
        edges = edges[np.argsort(strong[layer.source[edges]], kind="stable")]
        nodes = np.bincount(strong, layer.mass), layer.observation[kept], layer.quotient[kept]
        merged.append(Layer(*nodes, strong[layer.source[edges]], layer.continuation[edges], child[edges]))
        classes.append(strong)
    return classes[::-1], merged[::-1]


class Tree:
    """The histories of positive probability. Lists are indexed by step, from 0.

    A step's histories are numbered in the order of their symbols' text, so that nothing depends on
    the order of the input. Edge i of a layer leads to node i of the next.
    """

    def __init__(self, episodes: Episodes, deadline: Deadline) -> None:
        progress.report("listing histories")
        self.episodes = episodes
        self.layers: list[Layer] = []
        self.nodes: list[np.ndarray] = []  # Each episode's history, or ENDED.
        self.examples: list[np.ndarray] = []  # An episode through each history.
        self.a2: list[bool | None] = []
        self.nearly_equal_laws: list[int] = []
        observation_rank, action_rank = map(_ranks, (episodes.observation_symbols, episodes.action_symbols))
        self.probabilities, self._action_rank = episodes.probabilities, action_rank
        rows = np.flatnonzero(self.probabilities)
        observation = observation_rank[episodes.observations[rows, 0]]
        node = relabel(observation)
        example = representatives(node)
        while len(rows):
            deadline.check_listing()
            t = len(self.layers)
            action, weight = action_rank[episodes.actions[:, t][rows]], self.probabilities[rows]
            mass, seen = np.bincount(node, weight), observation[example]
            quotient = relabel(seen, self._laws(t, rows, node, action, mass, seen))
            self.examples.append(rows[example].astype(np.int32))
            self.nodes.append(np.full(len(episodes), ENDED, np.int32))
            self.nodes[t][rows] = node

            following = (
                episodes.observations[:, t + 1][rows] if t + 1 < episodes.steps else np.full(len(rows), ENDED)
            )
            if not (going := following != ENDED).all():
                rows, node, action, following = rows[going], node[going], action[going], following[going]
            observation = observation_rank[following]
            continuation = relabel(action, observation)
            parent, node = node, relabel(node, continuation)
            example = representatives(node)
            edges = parent[example], continuation[example], np.arange(len(example))
            self.layers.append(Layer(mass, *(array.astype(np.int32) for array in (seen, quotient, *edges))))

    def _laws(
        self,
        t: int,
        rows: np.ndarray,
        node: np.ndarray,
        action: np.ndarray,
        mass: np.ndarray,
        seen: np.ndarray,
    ) -> np.ndarray:
        """Number the histories' action laws, and check (A2) on the way."""
        choice = relabel(node, action)
        example = representatives(choice)
        owner, played = node[example], action[example]
        if len(owner) == len(mass):
            self.a2.append(True if self.episodes.hidden else None)
            return played
        weight = self.probabilities[rows]
        chance = np.bincount(choice, weight) / mass[owner]
        self.a2.append(None)
        if self.episodes.hidden:
            state = relabel(node, *(values[rows, t] for values in self.episodes.hidden.values()))
            informed = relabel(state, action)
            given_state = np.bincount(informed, weight)[informed] / np.bincount(state, weight)[state]
            self.a2[t] = bool(np.allclose(given_state, chance[choice], rtol=SAME_LAW, atol=0))
        laws, nearly_equal = number_laws(owner, played, chance, seen)
        if nearly_equal:
            self.nearly_equal_laws.append(t + 1)
        return laws

    def played(self, t: int) -> tuple[np.ndarray, np.ndarray]:
        """The action and the mass along each of layer t's edges."""
        return self._action_rank[self.episodes.actions[self.examples[t + 1], t]], self.layers[t + 1].mass

    def by_episode(self, t: int, labels: np.ndarray) -> np.ndarray:
        """Step t's labels of histories, as labels of episodes."""
        return np.append(labels, ENDED)[self.nodes[t]]

    def laws(self, t: int, cells: np.ndarray) -> list[dict[int, float]]:
        """The expert's action law in each of these cells of step t's histories."""
        rows = np.flatnonzero(self.nodes[t] != ENDED)
        cell, action, weight = (
            cells[self.nodes[t][rows]],
            self.episodes.actions[:, t][rows],
            self.probabilities[rows],
        )
        choice = relabel(cell, action)
        example = representatives(choice)
        chance = np.bincount(choice, weight) / np.bincount(cell, weight)[cell[example]]
        laws: list[dict[int, float]] = [{} for _ in range(count(cells))]
        for owner, played, p in zip(
            cell[example].tolist(), action[example].tolist(), chance.tolist(), strict=True
        ):
            laws[owner][played] = p
        return laws


def number_laws(
    owner: np.ndarray, played: np.ndarray, chance: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Number the nodes' laws, from sorted rows of node, action and chance, and say if any nearly agree."""
    # Cutting the sorted values at their gaps, unlike rounding, never parts two values that nearly agree.
    kind = relabel(seen[owner], played)
    order = np.lexsort((chance, kind))
    gaps = np.where(np.diff(kind[order]), 1.0, np.diff(chance[order]) / chance[order][1:])
    level = np.zeros(len(order), np.int64)
    level[order[1:]] = np.cumsum(gaps > SAME_LAW)
    return relabel_lists(owner, level, len(seen)), bool(((gaps > SAME_LAW) & (gaps < NEARLY_SAME_LAW)).any())


def _ranks(symbols: tuple[str, ...]) -> np.ndarray:
    return np.argsort(sorted(range(len(symbols)), key=symbols.__getitem__)).astype(np.int32)
