"""A step's own minimum: colour each component of its relation, and share the time between them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bmem.arrays import count, relabel
from bmem.exact.compatibility import Relation
from bmem.exact.deadline import Deadline
from bmem.exact.search import Search


@dataclass(frozen=True)
class Colouring:
    """A partition of the nodes into compatible cells.

    `gaps` has, for each component, how far its sum of -m log2 m may lie above the least possible.
    `cliques` are sets of pairwise incompatible classes.
    """

    cells: np.ndarray
    gaps: np.ndarray
    cliques: list[np.ndarray]


def colour(problems: list[tuple[Relation, np.ndarray]], deadline: Deadline) -> list[Colouring]:
    """The least-entropy partition for each relation with its nodes' masses, or the best by the deadline."""
    masses = [np.bincount(relation.classes, mass) for relation, mass in problems]
    searches = [
        {
            component: _start(relation, component, mass)
            for component in relation.blocks
            if not deadline.overdue()
        }
        for (relation, _), mass in zip(problems, masses, strict=True)
    ]
    waiting = sorted((search for step in searches for search in step.values()), key=lambda s: len(s.order))
    for _ in range(3):  # Time that the easy graphs leave over goes round again.
        waiting = [search for search in waiting if search.gap]
        for done, search in enumerate(waiting):
            if not deadline.overdue():
                search.improve(deadline.share(1 / (len(waiting) - done)))
    return list(map(_collect, (relation for relation, _ in problems), masses, searches))


def _start(relation: Relation, component: int, mass: np.ndarray) -> Search:
    block = relation.blocks[component]
    return Search(np.unpackbits(block, axis=1, count=len(block)), mass[relation.span(component)])


def _collect(relation: Relation, mass: np.ndarray, searches: dict[int, Search]) -> Colouring:
    if relation.transitive:
        return Colouring(relation.classes, np.zeros(len(mass)), [])
    component = relation.component
    whole = np.bincount(component, mass)
    # A component with no block is left as its classes, and might have fitted into one cell.
    colours = np.arange(len(mass))
    gaps = np.bincount(component, -mass * np.log2(mass / whole[component]), count(component))
    cliques = []
    for number, search in searches.items():
        span = relation.span(number)
        colours[span], gaps[number] = search.colours(), search.gap * whole[number]
        cliques.append(span.start + search.evidence())
    return Colouring(relabel(component, colours)[relation.classes], gaps, cliques)


def colour_groups(
    compatible: np.ndarray, group: np.ndarray, mass: np.ndarray, deadline: Deadline
) -> tuple[np.ndarray, float]:
    """Each group's cell when the nodes of a group must stay together, and the gap. `mass` is by group."""
    relation = Relation.from_bits(np.packbits(between_groups(compatible, group), axis=1))
    [colouring] = colour([(relation, mass)], deadline)
    return colouring.cells, float(colouring.gaps.sum())


def between_groups(compatible: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Two groups are compatible when all their nodes are."""
    order = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    for _ in range(2):
        rows = np.bitwise_and.reduceat(np.packbits(compatible[order], axis=1), sizes.cumsum() - sizes)
        compatible = np.unpackbits(rows, axis=1, count=compatible.shape[1]).view(bool).T
    return compatible
