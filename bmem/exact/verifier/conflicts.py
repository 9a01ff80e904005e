"""Which histories of a step are incompatible."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from time import monotonic

import numpy as np

from bmem.exact.verifier.histories import History

MOST_FUTURES = 12_000
Ahead = dict[tuple[str | None, str], int]
"""The vertex that each continuation leads to."""


@dataclass
class Conflicts:
    """A step's vertices, in parts that no compatible pair spans. A part's vertices have consecutive numbers.

    A part of several vertices has a matrix of their conflicts, unless it was too large. No conflict is then
    assumed in it, which can only weaken a lower bound, and the step and those before it are not `complete`.
    """

    part: list[int] = field(default_factory=list)
    spans: list[range] = field(default_factory=list)
    matrices: dict[int, np.ndarray] = field(default_factory=dict)
    complete: bool = True

    def add(self, size: int, matrix: np.ndarray | None = None) -> range:
        if matrix is not None and size > 1:
            self.matrices[len(self.spans)] = matrix
        self.spans.append(range(len(self.part), len(self.part) + size))
        self.part += [len(self.spans) - 1] * size
        return self.spans[-1]

    def among(self, vertices: Sequence[int]) -> np.ndarray:
        parts = np.array([self.part[v] for v in vertices])
        matrix = parts[:, None] != parts
        for part in self.matrices.keys() & set(parts.tolist()):
            inside = np.flatnonzero(parts == part)
            local = np.array(vertices)[inside] - self.spans[part].start
            matrix[np.ix_(inside, inside)] = self.matrices[part][np.ix_(local, local)]
        return matrix

    def any_among(self, vertices: Iterable[int]) -> bool:
        distinct = list(set(vertices))
        return len(distinct) > 1 and (
            len({self.part[v] for v in distinct}) > 1 or bool(self.among(distinct).any())
        )


def _grouped(items: Iterable[int], keys: Iterable[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for item, key in zip(items, keys, strict=True):
        groups[key].append(item)
    return list(groups.values())


def find_conflicts(steps: list[list[History]], until: float) -> list[Conflicts]:
    """Fill in each history's future and vertex, last step first. Past `until`, no more matrices are made."""
    found = [Conflicts()]
    for step, following in reversed(list(zip(steps, [*steps[1:], []], strict=True))):
        futures: dict[Hashable, int] = {}
        examples: dict[int, History] = {}
        for h in step:
            future = frozenset((move, following[child].future) for move, child in h.children.items())
            h.future = futures.setdefault((h.quotient, future), len(futures))
            examples[h.future] = h
        ahead = [
            {move: following[child].vertex for move, child in h.children.items()} for h in examples.values()
        ]
        conflicts = Conflicts(complete=found[-1].complete)
        vertex: dict[int, int] = {}
        waiting = _grouped(examples, (h.quotient for h in examples.values()))
        while waiting:
            group = waiting.pop()
            pieces, kinds, telling = _compare(group, ahead, found[-1])
            if len(pieces) > 1:
                waiting += pieces
                continue
            numbers = _place(telling, found[-1], conflicts, until)
            vertex |= {future: number for kind, number in zip(kinds, numbers, strict=True) for future in kind}
        for h in step:
            h.vertex = vertex[h.future]
        found.append(conflicts)
    return found[:0:-1]


def _compare(
    group: list[int], ahead: list[Ahead], later: Conflicts
) -> tuple[list[list[int]], list[list[int]], list[Ahead]]:
    """Split futures that surely conflict; or else find their kinds, and what could tell those apart."""
    if len(group) == 1:
        return [group], [group], [{}]
    reached = defaultdict(list)
    for future in group:
        for move, vertex in ahead[future].items():
            reached[move].append(vertex)
    telling = {move for move, vertices in reached.items() if len(set(vertices)) > 1}
    common = [move for move in telling if len(reached[move]) == len(group)]
    pieces = _grouped(group, (tuple(later.part[ahead[future][move]] for move in common) for future in group))
    if len(pieces) > 1:
        return pieces, [], []
    kept = {future: {move: v for move, v in ahead[future].items() if move in telling} for future in group}
    kinds = _grouped(group, (frozenset(kept[future].items()) for future in group))
    return pieces, kinds, [kept[kind[0]] for kind in kinds]


def _place(kinds: list[Ahead], later: Conflicts, conflicts: Conflicts, until: float) -> Sequence[int]:
    """Add vertices for these kinds, one for all that have the same conflicts, and give each kind's."""
    if len(kinds) == 1:
        return conflicts.add(1)
    if len(kinds) > MOST_FUTURES or monotonic() > until:
        conflicts.complete = False
        return conflicts.add(len(kinds))
    matrix, sharing = np.zeros((len(kinds),) * 2, bool), defaultdict(list)
    for index, kind in enumerate(kinds):
        for move, vertex in kind.items():
            sharing[move].append((index, vertex))
    for pairs in sharing.values():
        here, there = zip(*pairs, strict=True)
        matrix[np.ix_(here, here)] |= later.among(there)
    first: dict[bytes, int] = {}
    twin = [first.setdefault(np.packbits(row).tobytes(), index) for index, row in enumerate(matrix)]
    left = np.isin(np.arange(len(matrix)), twin)
    number: dict[int, int] = {}
    while left.any():
        part = [int(left.argmax())]
        left[part] = False
        for member in part:
            reached = np.flatnonzero(left & ~matrix[member])
            left[reached] = False
            part += reached.tolist()
        number |= dict(zip(part, conflicts.add(len(part), matrix[np.ix_(part, part)]), strict=True))
    return [number[index] for index in twin]
