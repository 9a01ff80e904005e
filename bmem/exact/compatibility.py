"""Compatibility, one step backward at a time, without comparing histories pairwise (section 2.2).

Sorting settles all of it where (A4) holds. Only what sorting cannot tell apart gets a matrix of bits.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bmem import progress
from bmem.arrays import count, members, relabel, relabel_lists, representatives
from bmem.exact.deadline import Deadline, OutOfTime
from bmem.exact.graph import Layer


@dataclass(frozen=True)
class Relation:
    """Which of a step's nodes are compatible.

    Nodes share a *class* when they are compatible with the same nodes. No compatible pair spans two
    *components*, and a component's classes have consecutive numbers. A component with several classes is
    not transitive, and its *block* has a row of packed bits for each class.

    Unless the relation is `complete`, such a component may lack its block. Its classes then count as
    incompatible for upper bounds and as compatible for lower ones.
    """

    classes: np.ndarray
    component: np.ndarray
    blocks: dict[int, np.ndarray] = field(default_factory=dict)
    complete: bool = True

    @classmethod
    def equivalence(cls, classes: np.ndarray) -> Relation:
        return cls(classes, np.arange(count(classes)))

    @classmethod
    def from_bits(cls, rows: np.ndarray) -> Relation:
        """The relation with this symmetric, reflexive matrix of packed bits."""
        known: dict[bytes, int] = {}
        twin = np.array([known.setdefault(row.tobytes(), len(known)) for row in rows])
        kept = representatives(twin)
        matrix = np.unpackbits(rows[kept], axis=1).view(bool).take(kept, axis=1)
        component = np.arange(len(kept))
        unseen = matrix.sum(axis=1) > 1
        blocks = {}
        while unseen.any():
            frontier = np.array([first := unseen.argmax()])
            while len(frontier):
                component[frontier], unseen[frontier] = first, False
                frontier = np.flatnonzero(matrix[frontier].any(axis=0) & unseen)
            inside = np.flatnonzero(component == first)
            blocks[first] = np.packbits(matrix[inside].take(inside, axis=1), axis=1)
        dense = relabel(component)
        classes = relabel(dense, np.arange(len(kept)))[twin]
        return cls(classes, np.sort(dense), {int(dense[first]): block for first, block in blocks.items()})

    @cached_property
    def transitive(self) -> bool | None:
        if len(self.component) == count(self.component):
            return True
        return False if self.blocks else None

    def span(self, component: int) -> slice:
        """A component's classes."""
        return slice(*np.searchsorted(self.component, [component, component + 1]).tolist())

    def among(self, classes: np.ndarray) -> np.ndarray:
        """The compatibility matrix of these classes."""
        matrix = classes[:, None] == classes
        components = self.component[classes]
        for component in self.blocks.keys() & set(components.tolist()):
            inside = np.flatnonzero(components == component)
            local = classes[inside] - self.span(component).start
            block = np.unpackbits(self.blocks[component][local], axis=1).view(bool).take(local, axis=1)
            if len(inside) == len(classes):
                return block
            matrix[np.ix_(inside, inside)] = block
        return matrix


def compatibility(layers: list[Layer], deadline: Deadline) -> list[Relation]:
    """Every step's relation."""
    progress.report("finding compatible histories")
    relations = [Relation.equivalence(layers[-1].quotient)]
    for layer in reversed(layers[:-1]):
        relations.append(step_back(layer, relations[-1], deadline))
    return relations[::-1]


def step_back(layer: Layer, later: Relation, deadline: Deadline) -> Relation:
    """Compatible nodes share a quotient class, and their common continuations lead to compatible nodes.

    The layer must have one node for each strong class.
    """
    if later.transitive and len(later.component) == len(later.classes) and layer.has_equal_continuations:
        # Under (A4) every continuation is a common one, so compatibility is the strong congruence.
        return Relation.equivalence(np.arange(len(layer.mass)))
    if not later.complete and deadline.overdue():
        classes = relabel(layer.quotient, np.arange(len(layer.mass)))
        return Relation(classes, np.sort(layer.quotient), complete=count(layer.quotient) == len(classes))
    group, source, continuation, child = _sort_apart(layer, later)
    kind = relabel(group, relabel_lists(source, relabel(continuation, child), len(group)))
    example = representatives(kind)
    sizes = np.bincount(group[example])
    if len(sizes) == len(example):
        return Relation.equivalence(kind)

    # Each kind gets a component and a class within its group. A group with no matrix stays one component.
    component, twin = np.zeros(len(example), np.int64), np.arange(len(example))
    starts, complete = sizes.cumsum() - sizes, later.complete
    blocks: dict[int, np.ndarray] = {}  # By one of their kinds, until components have their final numbers.
    edges = np.flatnonzero((example[kind[source]] == source) & (sizes[group[source]] > 1))
    for part in members(group[source[edges]]) if later.complete else []:
        inside = edges[part]
        start, size = starts[group[source[inside[0]]]], sizes[group[source[inside[0]]]]
        try:
            if not deadline.allows(size):
                raise OutOfTime
            edge = kind[source[inside]] - start, continuation[inside], child[inside]
            rows = _matrix(size, *edge, later, deadline)
        except OutOfTime:
            complete = False
            continue
        local, span = Relation.from_bits(rows), slice(start, start + size)
        twin[span], component[span] = local.classes, local.component[local.classes]
        member = start + representatives(component[span])
        blocks.update({member[number]: block for number, block in local.blocks.items()})
    component = relabel(group[example], component)
    classes = relabel(component, twin)
    blocks = {int(component[member]): block for member, block in blocks.items()}
    return Relation(classes[kind], component[representatives(classes)], blocks, complete)


def _sort_apart(layer: Layer, later: Relation) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Groups that no compatible pair spans, and the edges that could still tell a group's nodes apart."""
    group, source, continuation = layer.quotient, layer.source, layer.continuation
    child = later.classes[layer.target]
    while True:
        question = relabel(group[source], continuation)
        answers = np.bincount(question[representatives(relabel(question, child))])
        telling = answers[question] > 1
        source, continuation, child, question = (a[telling] for a in (source, continuation, child, question))
        # Every node of the group has these continuations, so any two nodes can be compared on them.
        shared = np.bincount(question)[question] == np.bincount(group)[group[source]]
        outcome = relabel(continuation[shared], later.component[child[shared]])
        finer = relabel(group, relabel_lists(source[shared], outcome, len(group)))
        if count(finer) == count(group):
            return group, source, continuation, child
        group = finer


def _matrix(
    size: int,
    source: np.ndarray,
    continuation: np.ndarray,
    child: np.ndarray,
    later: Relation,
    deadline: Deadline,
) -> np.ndarray:
    """Packed compatibility of `size` nodes that share a quotient class and have these edges."""
    rows = np.tile(np.packbits(np.ones(size, bool)), (size, 1))
    for edges in members(continuation):
        if deadline.overdue():
            raise OutOfTime
        reached, which = np.unique(child[edges], return_inverse=True)
        column = np.full(size, len(reached))  # A node without this continuation conflicts with none.
        column[source[edges]] = which
        allowed = np.column_stack([later.among(reached), np.ones(len(reached), bool)]).take(column, axis=1)
        rows[source[edges]] &= np.packbits(allowed, axis=1)[which]
    return rows
