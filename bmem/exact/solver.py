"""From episodes to their certificate, and to the classes of a limited look-ahead."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from bmem import progress
from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.exact.assignment import greedy_assignment
from bmem.exact.certificate import Certificate, Solution
from bmem.exact.colouring import colour
from bmem.exact.compatibility import Relation, compatibility, step_back
from bmem.exact.deadline import Deadline
from bmem.exact.graph import Tree, merge_strong
from bmem.exact.layered import step_bounds
from bmem.exact.result import SAME_BITS, Bounds, Step, tidy
from bmem.exact.total import least_total


def certify(episodes: Episodes, time_limit: float | Deadline = 10.0, search: bool = True) -> Certificate:
    """The least memory that reproduces these episodes' expert, taking them for all that can happen.

    Without `search`, the time goes to comparing histories, and bounds that need more stay loose.
    """
    check_episodes(episodes)
    deadline = Deadline.of(time_limit)
    tree = Tree(episodes, deadline)
    strong, merged = merge_strong(tree.layers, deadline)
    deadline = deadline.anew()
    coarse = compatibility(merged, deadline.share(0.3) if search else deadline)
    deadline = deadline if search else Deadline(-math.inf, -math.inf)
    progress.report("finding each step's minimum")
    minima = colour(
        [(found, layer.mass) for found, layer in zip(coarse, merged, strict=True)], deadline.share(0.8)
    )
    bounds = list(map(step_bounds, merged, minima))

    # Up to here histories with the same future were one node. A controller may have to part them.
    relations = [replace(found, classes=found.classes[s]) for found, s in zip(coarse, strong, strict=True)]
    minima = [replace(found, cells=found.cells[s]) for found, s in zip(minima, strong, strict=True)]
    progress.report("finding the least total")
    cells, gap = greedy_assignment(tree.layers, relations, deadline.share(0.5)), 0.0
    if not all(relation.transitive for relation in relations):
        cells, gap = least_total(tree.layers, relations, minima, cells, deadline)

    steps = []
    everyone = np.count_nonzero(tree.probabilities)
    for t, (layer, small, (lower, upper)) in enumerate(zip(tree.layers, merged, bounds, strict=True)):
        achieved = (
            upper if cells[t] is relations[t].classes and coarse[t].transitive else tidy(layer.rate(cells[t]))
        )
        upper = achieved if achieved < upper + SAME_BITS else upper
        steps.append(
            Step(
                t=t + 1,
                alive=1.0 if np.count_nonzero(tree.nodes[t] >= 0) == everyone else float(small.mass.sum()),
                histories=len(layer.mass),
                transitive=coarse[t].transitive,
                instantaneous=tidy(small.rate(small.quotient)),
                lower=upper if upper - lower < SAME_BITS else lower,
                upper=upper,
                achieved=achieved,
                strong=tidy(small.full_rate()),
                history=tidy(layer.full_rate()),
                a2=tree.a2[t],
                a4=small.has_equal_continuations,
            )
        )
    spent = sum(step.alive * step.achieved for step in steps)
    least = max(spent - gap, sum(step.alive * step.lower for step in steps))
    total = Bounds(tidy(spent if spent - least < SAME_BITS else least), tidy(spent))
    return Certificate(tuple(steps), total, Solution(tree, strong, relations, minima, cells, deadline.left()))


@dataclass(frozen=True)
class LookaheadStep:
    """Bounds on the least rate that is safe for J more steps, and each episode's cell at the upper one."""

    t: int
    transitive: bool | None
    lower: float
    upper: float
    labels: np.ndarray


def lookahead(episodes: Episodes, depth: int, time_limit: float = 10.0) -> list[LookaheadStep]:
    """Γ^(J) for J = `depth`: compatibility with its recursion cut off after J steps.

    J = 0 gives the quotient. Where the relation is not transitive, its cells are a best colouring's.
    """
    check_episodes(episodes)
    deadline = Deadline.of(time_limit)
    if not isinstance(depth, Integral) or depth < 0:
        raise InputError(f"the look-ahead must be a whole number from 0 up, not {depth!r}")
    tree = Tree(episodes, deadline)
    strong, merged = merge_strong(tree.layers, deadline)
    deadline = deadline.anew()
    relations = [Relation.equivalence(layer.quotient) for layer in merged]
    for done in range(min(depth, len(merged) - 1)):
        for t in range(len(merged) - 1 - done):  # Later steps already see to the end.
            relations[t] = step_back(merged[t], relations[t + 1], deadline)
    minima = colour([(found, layer.mass) for found, layer in zip(relations, merged, strict=True)], deadline)
    return [
        LookaheadStep(t + 1, relations[t].transitive, *bounds, tree.by_episode(t, minima[t].cells[strong[t]]))
        for t, bounds in enumerate(map(step_bounds, merged, minima))
    ]


def check_episodes(episodes: object) -> None:
    if not isinstance(episodes, Episodes):
        raise InputError(
            f"expected Episodes, not {type(episodes).__name__}: see read_episodes and Task.episodes"
        )
