"""Solve a task without listing it: histories that leave the same hidden states possible are one node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count as steps_from
from typing import Any

import numpy as np

from bmem import progress
from bmem.arrays import relabel
from bmem.episodes import check_size
from bmem.errors import InputError
from bmem.exact.deadline import Deadline
from bmem.exact.graph import Layer, number_laws
from bmem.exact.model import LEAST_MASS, graph_result
from bmem.exact.result import Result, tidy
from bmem.tasks.states import Chain, State

MAX_WORK = 2**24
"""Branches of hidden states, over all steps."""
Belief = dict[State, float]


class _Informed(Exception):
    """(A2) fails, so a history's law depends on how likely its states are, not only on which are possible."""


@dataclass
class _Node:
    """A belief and the observation that follows it."""

    belief: int
    seen: int
    mass: float
    actions: dict[int, float]
    phases: dict[int, float]
    following: dict[int, Belief]


@dataclass(frozen=True)
class _Step:
    layer: Layer
    histories: float
    a2: bool
    phases: list[dict[int, float]]
    played: np.ndarray
    flow: np.ndarray


def _expand(chain: Chain, beliefs: list[Belief], t: int) -> tuple[list[_Node], bool, int]:
    """The step's nodes, whether (A2) holds there, and how many branches were followed."""
    nodes: list[_Node] = []
    known: dict[State, list[Any]] = {}
    a2, work = True, 0
    for number, belief in enumerate(beliefs):
        own: dict[int, _Node] = {}
        laws: dict[int, Any] = {}
        for state, mass in belief.items():
            if state not in known:
                known[state] = [
                    (
                        seen,
                        p,
                        law := chain.act(state, seen, t),
                        [chain.advance(state, seen, a, t) for a, _ in law],
                    )
                    for seen, p in chain.observe(state, t)
                ]
            for seen, p, law, ways in known[state]:
                if seen not in own:
                    own[seen], laws[seen] = (
                        _Node(number, seen, 0.0, defaultdict(float), defaultdict(float), {}),
                        law,
                    )
                node, share = own[seen], max(mass * p, LEAST_MASS)
                a2 = a2 and (law is laws[seen] or _same(law, laws[seen]))
                node.mass += share
                node.phases[state.phase] += share
                for (played, q), following in zip(law, ways, strict=True):
                    node.actions[played] += share * q
                    work += len(following)
                    for new, r in following:
                        if new is not None:
                            after = node.following.setdefault(played, {})
                            after[new] = after.get(new, 0.0) + share * q * r
        nodes += own.values()
        _check_work(work, t)
    return nodes, a2, work


def _same(law: list[tuple[int, float]], other: list[tuple[int, float]]) -> bool:
    chances = dict(other)
    return len(law) == len(other) and all(abs(chances.get(action, 0) - p) <= 1e-12 * p for action, p in law)


def _check_work(work: int, t: int) -> None:
    if work > MAX_WORK:
        raise InputError(f"the task's graph is too large: by step {t} it has passed {MAX_WORK:,} branches")


def _steps(chain: Chain, by_chance: bool, deadline: Deadline) -> Iterator[_Step]:
    def key(belief: Belief) -> Any:
        if not by_chance:
            return frozenset(belief)
        whole = sum(belief.values())
        return frozenset((state, float(f"{mass / whole:.11e}")) for state, mass in belief.items())

    nodes, a2, work = _expand(chain, [chain.start()], 1)
    histories = np.ones(len(nodes))
    for t in steps_from(1):
        check_size(1, t)
        deadline.check_listing()
        if not (a2 or by_chance):
            raise _Informed
        numbers: dict[Any, int] = {}
        beliefs: list[Belief] = []
        moves = []
        for at, node in enumerate(nodes):
            for played, after in sorted(node.following.items()):
                if (number := numbers.setdefault(key(after), len(beliefs))) == len(beliefs):
                    beliefs.append({})
                for state, mass in after.items():
                    beliefs[number][state] = beliefs[number].get(state, 0.0) + mass
                moves.append((at, played, number, sum(after.values())))
        later, later_a2, more = _expand(chain, beliefs, t + 1)
        _check_work(work := work + more, t + 1)
        step = _layer(nodes, moves, later)
        yield _Step(step[0], histories.sum(), a2, [node.phases for node in nodes], *step[1:])
        if not later:
            return
        histories = np.bincount(step[0].target, histories[step[0].source]).clip(max=2**60)
        nodes, a2 = later, later_a2


def _layer(
    nodes: list[_Node], moves: list[tuple[int, int, int, float]], later: list[_Node]
) -> tuple[Layer, np.ndarray, np.ndarray]:
    """The layer, and each edge's action and mass. A move leads to every node of its belief."""
    mass, seen = np.array([node.mass for node in nodes]), np.array([node.seen for node in nodes])
    choices = [
        (at, a, share / node.mass)
        for at, node in enumerate(nodes)
        for a, share in sorted(node.actions.items())
    ]
    owner, action, chance = map(np.array, zip(*choices, strict=True))
    laws = action if len(owner) == len(nodes) else number_laws(owner, action, chance, seen)[0]
    if not moves:
        return Layer(mass, seen, relabel(seen, laws), *[np.zeros(0, np.int64)] * 3), np.zeros(0), np.zeros(0)
    origin, played, belief, flow = map(np.array, zip(*moves, strict=True))
    of, shown, weight = map(np.array, zip(*((n.belief, n.seen, n.mass) for n in later), strict=True))
    sizes, by_sight = np.bincount(of), np.lexsort((shown, of))
    move = np.repeat(np.arange(len(moves)), sizes[belief])
    target = by_sight[np.arange(len(move)) + (sizes.cumsum()[belief] - sizes[belief].cumsum())[move]]
    layer = Layer(mass, seen, relabel(seen, laws), origin[move], relabel(played[move], shown[target]), target)
    return layer, played[move], (flow[move] * (weight / np.bincount(of, weight)[of])[target]).clip(LEAST_MASS)


def certify_chain(chain: Chain, deadline: Deadline) -> Result:
    progress.report("following the task's hidden states")
    try:
        steps = list(_steps(chain, False, deadline))
    except _Informed:
        steps = list(_steps(chain, True, deadline))
    for symbols in chain.symbols.values():
        if len((named := symbols.named())[0]) > len(named[1]):
            raise InputError("the task gives one number in two precisions: write it in one")
    layers = [step.layer for step in steps]
    result, cells = graph_result(
        layers, [step.histories for step in steps], lambda t: (steps[t].played, steps[t].flow), deadline
    )
    result.steps = tuple(replace(found, a2=step.a2) for found, step in zip(result.steps, steps, strict=True))
    spent: dict[str, np.ndarray] = {phase.name: np.zeros(2) for phase in chain.phases}
    names = []
    for step, cell in zip(steps, cells, strict=True):
        mass, seen = step.layer.mass, step.layer.observation
        surprises = np.log2(np.bincount(seen, mass)[seen] / np.bincount(cell, mass)[cell]).tolist()
        sums: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for surprise, phases in zip(surprises, step.phases, strict=True):
            for at, share in phases.items():
                pair = sums[chain.phases[at].name]
                pair[0], pair[1] = pair[0] + share * surprise, pair[1] + share
        for name, pair in sums.items():
            spent[name] += pair
        names.append(list(sums))
    result.by_phase = {name: tidy(bits / mass) for name, (bits, mass) in spent.items() if mass}
    result.phases = tuple(found[0] for found in names) if max(map(len, names)) == 1 else None
    return result
