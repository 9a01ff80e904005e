"""The staircase of any layered graph, whether or not its nodes are single histories."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bmem.exact.colouring import Colouring, colour
from bmem.exact.compatibility import Relation, compatibility, step_back
from bmem.exact.deadline import Deadline
from bmem.exact.graph import Layer, merge_strong
from bmem.exact.result import SAME_BITS, Bounds, Step, tidy


def step_bounds(layer: Layer, minimum: Colouring) -> Bounds:
    upper = layer.rate(minimum.cells)
    return Bounds(tidy(max(0.0, upper - minimum.gaps.sum() / layer.mass.sum())), tidy(upper))


def solve(layers: list[Layer], deadline: Deadline) -> tuple[list[Step], list[np.ndarray], list[Relation]]:
    """Each step's figures, each node's cell in that step's best colouring, and the nodes' relation."""
    strong, merged = merge_strong(layers, deadline)
    deadline = deadline.anew()
    relations = compatibility(merged, deadline.share(0.3))
    minima = colour(
        [(found, layer.mass) for found, layer in zip(relations, merged, strict=True)], deadline.share(0.6)
    )
    controller, steps = _closed_cells(merged, relations, minima, deadline), []
    for t, (layer, minimum) in enumerate(zip(merged, minima, strict=True)):
        (lower, upper), achieved = step_bounds(layer, minimum), tidy(layer.rate(controller[t]))
        upper = achieved if achieved < upper + SAME_BITS else upper
        steps.append(
            Step(
                t=t + 1,
                alive=min(1.0, tidy(layer.mass.sum())),
                histories=None,
                transitive=relations[t].transitive,
                instantaneous=tidy(layer.rate(layer.quotient)),
                lower=upper if upper - lower < SAME_BITS else lower,
                upper=upper,
                achieved=achieved,
                strong=tidy(layer.full_rate()),
                history=None,
                a2=None,
                a4=layer.has_equal_continuations,
            )
        )
    cells = [minimum.cells[classes] for minimum, classes in zip(minima, strong, strict=True)]
    return steps, cells, [replace(r, classes=r.classes[s]) for r, s in zip(relations, strong, strict=True)]


def _closed_cells(
    layers: list[Layer], relations: list[Relation], minima: list[Colouring], deadline: Deadline
) -> list[np.ndarray]:
    """One controller's cells, found backward: nodes may share a cell if they lead to the same cells."""
    cells, settled = [minima[-1].cells], True
    for t in reversed(range(len(layers) - 1)):
        settled = settled and bool(relations[t + 1].transitive)
        if settled:  # The later cells are Γ's classes, so this step's own best colouring leads into them.
            cells.append(minima[t].cells)
        elif deadline.overdue():
            cells.append(np.arange(len(layers[t].mass)))
        else:
            share = deadline.share(1 / (t + 1))
            allowed = step_back(layers[t], Relation.equivalence(cells[-1]), share)
            cells.append(colour([(allowed, layers[t].mass)], share)[0].cells)
    return cells[::-1]
