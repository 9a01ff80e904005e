"""A table's histories, their action laws and their rates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from math import fsum, log2

import numpy as np

from bmem.episodes import Episodes

SAME_LAW = 1e-9


@dataclass(slots=True)
class History:
    parent: int
    action: str | None  # The one that led here.
    observation: str
    mass: float = 0.0
    law: dict[str, float] = field(default_factory=dict)
    children: dict[tuple[str | None, str], int] = field(default_factory=dict)
    quotient: Hashable = None
    future: int = 0  # Its strong class.
    vertex: int = 0  # Histories with the same conflicts share one.


Spans = dict[tuple[str, str, float], list[float]]
"""For an observation, an action and its probability: the least and the greatest that count as equal to it."""


def list_histories(episodes: Episodes) -> list[list[History]]:
    """Each step's histories, in the order of their symbols' text."""
    seen, played, chance = (
        episodes.observation_symbols,
        episodes.action_symbols,
        episodes.probabilities.tolist(),
    )
    at: dict[int, tuple[int, str | None]] = dict.fromkeys(np.flatnonzero(chance).tolist(), (0, None))
    steps: list[list[History]] = []
    for t in range(episodes.steps):
        observations, actions = episodes.observations[:, t].tolist(), episodes.actions[:, t].tolist()
        arrivals = defaultdict(list)
        for episode, (parent, action) in at.items():
            if observations[episode] >= 0:
                arrivals[parent, action, seen[observations[episode]]].append(episode)
        at, step = {}, []
        for index, key in enumerate(sorted(arrivals)):
            step.append(history := History(*key, mass=fsum(map(chance.__getitem__, arrivals[key]))))
            for episode in arrivals[key]:
                action = played[actions[episode]]
                history.law[action] = history.law.get(action, 0.0) + chance[episode] / history.mass
                at[episode] = index, action
            if steps:
                steps[-1][history.parent].children[key[1:]] = index
        if step:
            steps.append(step)
    return steps


def equal_laws(step: Sequence[History]) -> Spans:
    """Fill in each history's quotient. Probabilities are equal if a chain of near neighbours joins them."""
    spans: Spans = {}
    last = ("", "", -1.0)
    for key in sorted({(h.observation, *choice) for h in step for choice in h.law.items()}):
        same = key[:2] == last[:2] and key[2] - last[2] <= SAME_LAW * key[2]
        spans[key], last = spans[last] if same else [key[2], key[2]], key
        spans[key][1] = key[2]
    for h in step:
        h.quotient = h.observation, frozenset((a, spans[h.observation, a, p][0]) for a, p in h.law.items())
    return spans


def cost(masses: Iterable[float]) -> float:
    return -sum(mass * log2(mass) for mass in masses if mass > 0)


def rate(step: Sequence[History], labels: Iterable[Hashable]) -> float:
    """H(label | observation), given that the episode is running."""
    cells: dict[tuple[str, Hashable], float] = defaultdict(float)
    views: dict[str, float] = defaultdict(float)
    for h, label in zip(step, labels, strict=True):
        cells[h.observation, label] += h.mass
        views[h.observation] += h.mass
    return sum(mass * log2(views[seen] / mass) for (seen, _), mass in cells.items()) / sum(views.values())
