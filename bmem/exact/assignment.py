"""A good closed compatible assignment, built greedily from the first step to the last."""

from __future__ import annotations

import numpy as np

from bmem.arrays import members, relabel, relabel_lists, representatives
from bmem.exact.colouring import colour_groups
from bmem.exact.compatibility import Relation
from bmem.exact.deadline import Deadline
from bmem.exact.graph import Layer


def greedy_assignment(layers: list[Layer], relations: list[Relation], deadline: Deadline) -> list[np.ndarray]:
    """Each history's cell. Every step takes the least entropy that the step before leaves possible."""
    cells: list[np.ndarray] = []
    for t, (layer, relation) in enumerate(zip(layers, relations, strict=True)):
        if relation.transitive:
            cells.append(relation.classes)
            continue
        # Step 1 is always transitive: its histories differ in their observation.
        bound = relabel(cells[-1][layers[t - 1].source], layers[t - 1].continuation)
        cells.append(_merge(bound, relation, layer.mass, deadline, share=1 / (len(layers) - t)))
    return cells


def _merge(
    bound: np.ndarray, relation: Relation, mass: np.ndarray, deadline: Deadline, share: float
) -> np.ndarray:
    """Merge the groups of histories that closure has `bound` together."""
    if deadline.overdue():
        return bound
    example = representatives(relabel(bound, relation.classes))
    # Groups made of the same classes are interchangeable, and there are usually few kinds.
    kind = relabel_lists(bound[example], relation.classes[example], int(bound.max()) + 1)[bound]
    example = representatives(relabel(kind, relation.classes))
    owner, classes = kind[example], relation.classes[example]
    kind_mass, component = np.bincount(kind, mass), relation.component[classes]
    colours = np.arange(len(kind_mass))
    open_pairs = np.flatnonzero(np.isin(component, list(relation.blocks)))
    parts = [open_pairs[part] for part in members(component[open_pairs])]
    for inside in parts:
        if deadline.allows(len(inside)):
            kinds, group = np.unique(owner[inside], return_inverse=True)
            compatible = relation.among(classes[inside])
            colours[kinds], _ = colour_groups(
                compatible, group, kind_mass[kinds], deadline.share(share / len(parts))
            )
            colours[kinds] = kinds[representatives(colours[kinds])][colours[kinds]]
    return relabel(relation.component[relation.classes], colours[kind])
