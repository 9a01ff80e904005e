"""The least total for one controller: branch and bound over closed compatible assignments.

Colouring each step by itself gives a lower bound. If those colourings are not closed, two histories that
should share a cell do not. One branch then joins them, which also joins their descendants, and the other
parts them, which also parts their ancestors. Histories with identical futures stay distinct throughout,
because the best controller may have to separate them.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count as counter

import numpy as np

from bmem.arrays import bits, connected, count, members, relabel, representatives
from bmem.exact.colouring import Colouring, between_groups, colour_groups
from bmem.exact.compatibility import Relation
from bmem.exact.deadline import Deadline, OutOfTime
from bmem.exact.graph import Layer

Pairs = tuple[tuple[int, int, int], ...]
"""A step within the part, and two of its histories."""

SAME_TOTAL = 1e-11
LARGEST_STEP = 2_048
MOST_OPEN = 500_000


@dataclass(frozen=True)
class _Step:
    """The histories that one independent part has at one step. Parents are -1 outside the part."""

    mass: np.ndarray
    compatible: np.ndarray
    parent: np.ndarray
    continuation: np.ndarray

    def bound(self, earlier: np.ndarray) -> np.ndarray:
        """The groups that closure makes of these histories, given their parents' cells."""
        alone = -1 - np.arange(len(self.mass))
        return relabel(np.where(self.parent < 0, alone, earlier[self.parent]), self.continuation)


def least_total(
    layers: list[Layer],
    relations: list[Relation],
    minima: list[Colouring],
    cells: list[np.ndarray],
    deadline: Deadline,
) -> tuple[list[np.ndarray], float]:
    """Improve on the assignment `cells`. Returns the best found, and how far above the least it may be."""
    if deadline.overdue():
        return cells, math.inf
    cells, gap = [cell.copy() for cell in cells], 0.0
    parts = sorted(_independent_parts(layers, relations), key=lambda part: sum(map(len, part.values())))
    waiting = []
    for part in parts:
        if deadline.overdue():
            return cells, math.inf
        upper = lower = 0.0
        for t, nodes in part.items():
            mass, components = layers[t].mass[nodes], relations[t].component[relations[t].classes[nodes]]
            upper += _cost(cells[t][nodes], mass)
            lower += _cost(minima[t].cells[nodes], mass) - minima[t].gaps[np.unique(components)].sum()
        if upper - lower > SAME_TOTAL:
            waiting.append((part, lower, upper))
    for done, (part, lower, upper) in enumerate(waiting):
        searchable = all(len(nodes) <= LARGEST_STEP and relations[t].complete for t, nodes in part.items())
        if searchable and not deadline.passed():
            turn = deadline.share(1 / (len(waiting) - done))
            search = _Search(_steps(part, layers, relations, deadline), lower, upper, turn)
            with suppress(OutOfTime):
                search.lower = search.run()
            lower, upper = min(search.lower, search.upper), search.upper
            for (t, nodes), better in zip(part.items(), search.best, strict=False):
                cells[t][nodes] = count(cells[t]) + better
        gap += upper - lower if upper - lower > SAME_TOTAL else 0.0
    return [relabel(cell) for cell in cells], gap


def _cost(cells: np.ndarray, mass: np.ndarray) -> float:
    return bits(np.bincount(relabel(cells), mass))


def _independent_parts(layers: list[Layer], relations: list[Relation]) -> list[dict[int, np.ndarray]]:
    """The histories, by step, of each set of components that closure ties together.

    A transitive component that leads to no other kind is left out: one cell is best, and harms nothing.
    """
    component = [relation.component[relation.classes] for relation in relations]
    offsets = np.cumsum([0, *map(count, component)])
    unsettled = np.concatenate([np.bincount(relation.component) > 1 for relation in relations])
    ties = [np.zeros((2, 0), np.int64)]
    for t in reversed(range(len(layers) - 1)):
        layer = layers[t]
        parent, child = (
            offsets[t] + component[t][layer.source],
            offsets[t + 1] + component[t + 1][layer.target],
        )
        common = relabel(parent, layer.continuation)
        tied = (np.bincount(common)[common] > 1) & unsettled[child]
        unsettled[parent[tied]] = True
        ties.append(np.stack([parent[tied], child[tied]]))
    part = connected(offsets[-1], *np.concatenate(ties, axis=1))
    parts: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    for t in range(len(layers)):
        nodes = np.flatnonzero(unsettled[offsets[t] + component[t]])
        owner = part[offsets[t] + component[t][nodes]]
        for inside in members(owner):
            parts[owner[inside[0]]][t] = nodes[inside]
    return list(parts.values())


def _steps(
    part: dict[int, np.ndarray], layers: list[Layer], relations: list[Relation], deadline: Deadline
) -> Iterator[_Step]:
    for t, nodes in part.items():
        if deadline.overdue():
            raise OutOfTime
        parent = np.full(len(nodes), -1)
        continuation = np.zeros(len(nodes), np.int64)
        if t - 1 in part:
            source, continuation = layers[t - 1].source[nodes], layers[t - 1].continuation[nodes]
            parent = np.where(np.isin(source, part[t - 1]), np.searchsorted(part[t - 1], source), -1)
        yield _Step(
            layers[t].mass[nodes], relations[t].among(relations[t].classes[nodes]), parent, continuation
        )


class _Search:
    """Best-first search over one part. `best` stays empty unless it beats the `upper` that it was given."""

    def __init__(self, steps: Iterable[_Step], lower: float, upper: float, deadline: Deadline) -> None:
        self.steps: list[_Step] = []
        self.unbuilt, self.lower, self.upper, self.deadline = steps, lower, upper, deadline
        self.best: list[np.ndarray] = []
        self.coloured: dict[tuple[int, bytes, bytes], tuple[np.ndarray, float, float]] = {}
        self.remembered_bytes = 0

    def run(self) -> float:
        """Search until done or out of time, and return the proven lower bound."""
        self.steps, newest_first = list(self.unbuilt), counter(0, -1)
        heap: list[tuple[float, int, Pairs, Pairs]] = [(self.lower, 0, (), ())]
        for visits in counter():
            if not heap or heap[0][0] > self.upper - SAME_TOTAL:
                return self.upper
            if self.deadline.passed() or len(heap) > MOST_OPEN:
                break
            inherited, _, joined, parted = heapq.heappop(heap)
            self.lower = inherited
            if (constrained := self._constrain(joined, parted)) is None:
                continue
            relaxed = [self._colour(k, *step) for k, step in enumerate(constrained)]
            cells, costs, gaps = zip(*relaxed, strict=True)
            lower = max(inherited, sum(costs) - sum(gaps))
            if lower > self.upper - SAME_TOTAL:
                continue
            pair = self._breach(cells)
            if pair is None or visits % 8 == 0:
                self._repair(constrained)
            if any(gaps):
                return min([lower, *(node[0] for node in heap[:1])])
            if pair is not None:
                heapq.heappush(heap, (lower, next(newest_first), joined, (*parted, pair)))
                heapq.heappush(heap, (lower, next(newest_first), (*joined, pair), parted))
            elif sum(costs) < self.upper:
                self.upper, self.best = sum(costs), list(cells)
        return heap[0][0]

    def _check(self) -> None:
        if self.deadline.overdue():
            raise OutOfTime

    def _constrain(self, joined: Pairs, parted: Pairs) -> list[tuple[np.ndarray, np.ndarray]] | None:
        """Each step's compatibility and forced groups under these decisions, or None if they clash."""
        groups = [np.zeros(1, np.int64)]
        for k, step in enumerate(self.steps):
            group = step.bound(groups[-1])
            if pairs := [pair[1:] for pair in joined if pair[0] == k]:
                group = connected(count(group), *group[np.array(pairs).T])[group]
            groups.append(group)
        constrained: list[tuple[np.ndarray, np.ndarray]] = []
        for k, group in reversed(list(enumerate(groups[1:]))):
            self._check()
            compatible = self.steps[k].compatible.copy()
            for _, left, right in (pair for pair in parted if pair[0] == k):
                compatible[left, right] = compatible[right, left] = False
            if constrained:
                later = self.steps[k + 1]
                one, other = np.nonzero(later.compatible & ~constrained[-1][0])
                common = later.continuation[one] == later.continuation[other]
                common &= (later.parent[one] >= 0) & (later.parent[other] >= 0)
                compatible[later.parent[one[common]], later.parent[other[common]]] = False
            lifted = between_groups(compatible, group)
            if not lifted.diagonal().all():
                return None
            constrained.append((lifted[group][:, group], group))
        return constrained[::-1]

    def _colour(self, k: int, compatible: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, float, float]:
        self._check()
        key = k, np.packbits(compatible).tobytes(), group.tobytes()
        if key not in self.coloured:
            self.remembered_bytes += len(key[1]) + 2 * len(key[2]) + 500
            if self.remembered_bytes > 2**28:
                self.coloured, self.remembered_bytes = {}, 0
            mass = np.bincount(group, self.steps[k].mass)
            cells, gap = colour_groups(compatible, group, mass, self.deadline)
            self.coloured[key] = cells[group], bits(np.bincount(cells, mass)), gap
        return self.coloured[key]

    def _breach(self, cells: tuple[np.ndarray, ...]) -> tuple[int, int, int] | None:
        """The two weightiest histories that closure puts together and the colourings do not."""
        worst, heaviest = None, 0.0
        for k, step in enumerate(self.steps[1:], 1):
            order = np.argsort(step.mass, kind="stable")
            bound = step.bound(cells[k - 1])
            leader = order[representatives(bound[order])][bound]
            strays = np.where(cells[k] != cells[k][leader], step.mass, 0.0)
            if strays.max() > heaviest:
                worst, heaviest = (k, int(strays.argmax()), int(leader[strays.argmax()])), strays.max()
        return worst

    def _repair(self, constrained: list[tuple[np.ndarray, np.ndarray]]) -> None:
        """Look for a better controller: colour the steps in order, each closed under the one before."""
        cells, total = [np.zeros(1, np.int64)], 0.0
        for k, (compatible, _) in enumerate(constrained):
            colours, cost, _ = self._colour(k, compatible, self.steps[k].bound(cells[-1]))
            cells.append(colours)
            total += cost
        if total < self.upper:
            self.upper, self.best = total, cells[1:]
