"""Lower bounds that the verifier finds by itself: from cliques, and by enumeration."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import inf
from time import monotonic

import numpy as np

from bmem.exact.verifier.conflicts import Conflicts
from bmem.exact.verifier.histories import History, cost, rate

MOST_VERTICES = 128
MOST_WORK = 300_000
Cell = frozenset[int]


class TooLarge(Exception):
    """An enumeration used up its allowance of work, or the time."""


class _Allowance:
    def __init__(self, until: float) -> None:
        self.left, self.until = MOST_WORK, until
        self.spend(0)

    def spend(self, work: int = 1) -> None:
        self.left -= work
        if self.left < 0 or monotonic() > self.until:
            raise TooLarge


def step_bound(
    step: list[History], conflicts: Conflicts, cliques: list[list[int]], claimed: float, until: float
) -> tuple[float, bool]:
    """A lower bound on the step's minimum, and whether it is that minimum.

    Each part is bounded by the cliques of vertices and then, as far as the claim needs, by enumeration.
    """
    alive, mass = sum(h.mass for h in step), [0.0] * len(conflicts.part)
    for h in step:
        mass[h.vertex] += h.mass / alive
    whole = [sum(mass[v] for v in span) for span in conflicts.spans]
    bounds = [cost([weight]) for weight in whole]
    base = rate(step, (conflicts.part[h.vertex] for h in step)) - sum(bounds)
    for clique in cliques:
        inside = defaultdict(list)
        for v in clique:
            inside[conflicts.part[v]].append(mass[v])
        for number, masses in inside.items():
            light = sorted(masses)[:-1]
            bounds[number] = max(bounds[number], cost([*light, whole[number] - sum(light)]))
    unsettled, reached = set(conflicts.matrices), base + sum(bounds)
    for in_full in (False, True):
        for number in sorted(unsettled):
            if reached < claimed - 1e-10 and len(span := conflicts.spans[number]) <= MOST_VERTICES:
                with suppress(TooLarge):
                    found = _enumerate(
                        conflicts.matrices[number], [mass[v] for v in span], in_full, _Allowance(until)
                    )
                    reached += max(0.0, found - bounds[number])
                    bounds[number] = max(bounds[number], found)
                    if in_full:
                        unsettled.remove(number)
    return base + sum(bounds), conflicts.complete and not unsettled


def _enumerate(conflict: np.ndarray, mass: list[float], in_full: bool, allowance: _Allowance) -> float:
    """The least cost of a colouring or, short of `in_full`, the bound from the heaviest possible cell."""
    friends = [frozenset(np.flatnonzero(~row).tolist()) - {v} for v, row in enumerate(conflict)]

    def maximal(cell: Cell, open_: Cell, done: Cell) -> Iterator[Cell]:
        allowance.spend()
        if not open_ and not done:
            yield cell
        for v in open_ - max((friends[u] & open_ for u in open_ | done), key=len, default=frozenset()):
            yield from maximal(cell | {v}, open_ & friends[v], done & friends[v])
            open_, done = open_ - {v}, done | {v}

    @cache
    def least(left: Cell) -> float:
        """Some best colouring has a heaviest cell that is maximal, and no cell can outweigh that one."""
        best, total = inf if left else 0.0, sum(mass[v] for v in left)
        cells = [
            (sum(mass[v] for v in cell), cell) for cell in maximal(frozenset(), left, frozenset()) if cell
        ]
        for weight, cell in sorted(cells, key=lambda pair: -pair[0]):
            bound = total // weight * cost([weight]) + cost([total % weight])
            if not in_full or bound >= best:
                return min(best, bound)
            best = min(best, cost([weight]) + least(left - cell))
        return best

    return least(frozenset(range(len(mass))))


def least_total(
    steps: list[list[History]], conflicts: list[Conflicts], bounds: list[float], below: float, until: float
) -> float:
    """The least total of any closed compatible assignment, if it is `below` that figure, and else the figure.

    `bounds` are lower bounds on each step's share of the total.
    """
    allowance = _Allowance(until)

    def merges(groups: list[Cell], enemies: list[Cell]) -> Iterator[list[Cell]]:
        if not groups:
            yield []
            return
        barred = frozenset().union(*(enemies[h] for h in groups[0]))
        for rest in merges(groups[1:], enemies):
            yield [groups[0], *rest]
            for index, cell in enumerate(rest):
                if not cell & barred:
                    yield [*rest[:index], groups[0] | cell, *rest[index + 1 :]]

    if any(len(step) > MOST_VERTICES for step in steps):
        raise TooLarge
    # Keyed by the groups that the update binds together at the coming step.
    spent = {frozenset(frozenset([h]) for h in range(len(steps[0]))): 0.0}
    for t, step in enumerate(steps):
        enemies = [
            frozenset(np.flatnonzero(row).tolist()) for row in conflicts[t].among([h.vertex for h in step])
        ]
        views = {h.observation for h in step}
        in_view = cost(sum(h.mass for h in step if h.observation == seen) for seen in views)
        reached: dict[frozenset[Cell], float] = {}
        for groups, before in spent.items():
            for cells in merges(list(groups), enemies):
                allowance.spend(len(step))
                total = before + cost(sum(step[h].mass for h in cell) for cell in cells) - in_view
                if total + sum(bounds[t + 1 :]) < below:
                    bound = defaultdict(set)
                    for cell in cells:
                        for move, child in (edge for h in cell for edge in step[h].children.items()):
                            bound[cell, move].add(child)
                    key = frozenset(map(frozenset, bound.values()))
                    reached[key] = min(total, reached.get(key, inf))
        spent = reached
    return min(spent.values(), default=below)
