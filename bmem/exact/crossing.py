"""What must cross from one step to the next.

A rate is conditional on the observation, which a memory cannot know beforehand. What crosses into a step
must serve every observation that may come there, so it is a colouring of the histories that end in an action.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bmem import progress
from bmem.arrays import count, relabel, relabel_lists, representatives
from bmem.exact.colouring import colour
from bmem.exact.compatibility import Relation, step_back
from bmem.exact.deadline import Deadline
from bmem.exact.graph import Layer

MOST_SECONDS = 2.0


@dataclass(frozen=True)
class Crossing:
    """Bounds on the least entropy of what enters a step, and how many states attain `upper`."""

    lower: float
    upper: float
    states: int


def crossings(
    layers: Sequence[Layer],
    relations: Sequence[Relation],
    played: Callable[[int], tuple[np.ndarray, np.ndarray]],
    seconds: float,
) -> list[Crossing | None]:
    """Each step's crossing, or None if time ran out. `played(t)` has its edges' actions and masses."""
    progress.report("finding what crosses between steps")
    deadline = Deadline.of(seconds)
    deadline = replace(deadline, at=deadline.share(min(1, MOST_SECONDS / (seconds or 1))).at)
    found: list[Crossing | None] = [Crossing(0.0, 0.0, 1)]
    for t, (layer, following) in enumerate(zip(layers, layers[1:], strict=False)):
        if deadline.overdue():
            found.append(None)
            continue
        later, (action, mass) = relations[t + 1], played(t)
        source = relabel(layer.source, action)
        seen, child = following.observation[layer.target], later.classes[layer.target]
        # Histories that lead to the same classes are one node.
        kind = relabel_lists(source, relabel(seen, child), count(source))
        edges = np.flatnonzero(representatives(kind)[kind[source]] == source)
        edges = edges[np.argsort(kind[source[edges]], kind="stable")]
        blind = np.zeros(count(kind), np.int64)
        merged = Layer(
            np.bincount(kind[source], mass), blind, blind, kind[source[edges]], seen[edges], child[edges]
        )
        turn = deadline.share(1 / (len(layers) - 1 - t))
        relation = step_back(merged, replace(later, classes=np.arange(len(later.component))), deadline)
        [best] = colour([(relation, merged.mass)], turn)
        upper = round(merged.rate(best.cells), 12)
        gap = float(best.gaps.sum() / merged.mass.sum())
        found.append(
            Crossing(upper if gap < 1e-10 else round(max(0.0, upper - gap), 12), upper, count(best.cells))
        )
    return found
