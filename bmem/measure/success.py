"""The best success that a code allows: how often a policy that reads only the code and the observation can
give the expert's law at every step of one of the expert's episodes."""

from __future__ import annotations

import numpy as np

from bmem.arrays import count, relabel, representatives

MOST_CONSTRAINTS = 20_000
Choice = tuple[np.ndarray, np.ndarray, np.ndarray]
"""At one step: the running episodes, what a policy can read in each, and the law that it should give."""


def best_answers(view: np.ndarray, law: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which rows have the heaviest law of their view."""
    pair = relabel(view, law)
    owner = view[representatives(pair)]
    order = np.lexsort((np.bincount(pair, weights), owner))
    return order[representatives(owner[order])][view] == pair


def best_success(choices: list[Choice], weights: np.ndarray, seconds: float) -> tuple[float, float]:
    """A success that some policy attains, and one that none exceeds. They differ if the search is cut off.

    >>> two = np.arange(2)
    >>> best_success([(two, 0 * two, two), (two, 0 * two, two[::-1])], np.array([0.5, 0.5]), 1.0)
    (0.5, 0.5)
    """
    open_choices, right, most = [], np.ones(len(weights), bool), 1.0
    for rows, view, law in choices:
        torn = (np.bincount(view[representatives(relabel(view, law))]) > 1)[view]
        if torn.any():
            rows, view, law = rows[torn], relabel(view[torn]), law[torn]
            open_choices.append((rows, view, law))
            most = min(most, 1 - weights[rows][~best_answers(view, law, weights[rows])].sum())
            right[rows] &= best_answers(view, law, weights[rows] * right[rows])
    least = float(weights[right].sum())
    if most - least > 1e-12:
        attained, bound = _integer_program(open_choices, weights, seconds)
        least, most = max(least, attained), min(most, bound)
    return round(least, 12), round(least if most - least < 1e-9 else float(most), 12)


def _integer_program(choices: list[Choice], weights: np.ndarray, seconds: float) -> tuple[float, float]:
    """Each view takes one law, and an episode counts only if all its views take its laws."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import coo_array, eye_array, hstack

    kind = np.zeros(len(weights), np.int64)
    for rows, view, law in choices:
        answer = np.full(len(weights), -1)
        answer[rows] = relabel(view, law)
        kind = relabel(kind, answer)
    needs, owners, answers, views = [], [], 0, 0
    for rows, view, law in choices:
        pair, one = relabel(view, law), representatives(relabel(kind[rows]))
        needs.append(np.stack([kind[rows][one], answers + pair[one]]))
        owners.append(views + view[representatives(pair)])
        answers, views = answers + count(pair), views + count(view)
    (episode, needed), mass = np.hstack(needs), np.bincount(kind, weights)
    if len(needed) > MOST_CONSTRAINTS or not seconds:
        return 0.0, 1.0
    follows = hstack([eye_array(len(mass), format="csr")[episode], -eye_array(answers, format="csr")[needed]])
    columns = len(mass) + np.arange(answers)
    single = coo_array((np.ones(answers), (np.concatenate(owners), columns)), (views, len(mass) + answers))
    found = milp(
        -np.append(mass, np.zeros(answers)),
        constraints=[LinearConstraint(follows, ub=0), LinearConstraint(single, ub=1)],
        integrality=1,
        bounds=(0, 1),
        options={"time_limit": seconds, "mip_rel_gap": 0},
    )
    if found.x is None:
        return 0.0, 1.0
    attained = float(mass @ found.x[: len(mass)].round())
    return attained, attained if found.status == 0 else -float(found.mip_dual_bound)
