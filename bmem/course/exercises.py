"""The checks of the chapters' coding exercises. The library is their oracle."""

from __future__ import annotations

from collections import Counter
from itertools import combinations
from math import log
from typing import Any

import numpy as np

from bmem.arrays import entropy, relabel
from bmem.course.checks import Wrong, attempt, checks, expect, shown
from bmem.course.suspects import interrogation
from bmem.episodes import Episodes
from bmem.exact import lookahead
from bmem.exact.solver import certify
from bmem.measure.audit import audit
from bmem.measure.trends import log_odds_slope

NATS = "That is in nats: use logarithms to base 2."


def given_episodes(answer: Any) -> Episodes:
    if not isinstance(answer, Episodes):
        raise Wrong(f"Pass Episodes, as from `timeline` or `bmem.Episodes.from_rows`, not {shown(answer)}.")
    return answer


@checks("conditional-entropy")
def _conditional_entropy(function: Any) -> None:
    for table in (
        [[0.5, 0.25], [0.125, 0.125]],
        [[0.25, 0.25, 0.125], [0.25, 0, 0.125]],
        [[0.5, 0], [0.5, 0]],
    ):
        (x, y), masses = np.indices(np.shape(table)).reshape(2, -1), np.ravel(table)
        right = entropy(x, masses, y)
        slips = {
            NATS: right * log(2),
            "That is H(Y | X): the columns are what is given.": entropy(y, masses, x),
            "That is H(X, Y). Take away H(Y).": entropy(relabel(x, y), masses),
            "That is H(X), which ignores Y.": entropy(x, masses),
            "The sign is wrong.": -right,
        }
        expect(function, [np.array(table)], right, slips)


@checks("reminded-update")
def _reminded_update(update: Any) -> None:
    task, codes = interrogation(textures=False, reminder=True), []
    for row in map(task.row, range(len(task))):
        code, previous, held = "", None, []
        for observation, action in row:
            code, previous = attempt(update, code, observation, previous), action
            held.append(repr(code))
        codes.append(held)
    for step in audit(task, codes).steps:
        listed = ", ".join(row[step.t - 1] for row in codes)
        if step.sufficiency is not None and step.sufficiency < 1 - 1e-9:
            raise Wrong(
                f"At step {step.t} the four episodes' codes are {listed}, which lose something still needed."
            )
        if step.surplus and step.surplus > 1e-9:
            raise Wrong(
                f"At step {step.t} the codes {listed} cost {step.rate:g} bits; {step.required:g} would do."
            )


@checks("instantaneous")
def _instantaneous(function: Any) -> None:
    for seen, played in (("xxyy", "LRLL"), ("xxxxyy", "LLLRLR"), ("xyz", "LRS"), ("xxxx", "LRSS")):
        o, a = (np.unique(list(text), return_inverse=True)[1] for text in (seen, played))
        ones = np.ones(len(o))
        right = entropy(a, ones, o)
        slips = {NATS: right * log(2), "That charges for what is in plain view.": entropy(a, ones)}
        expect(function, [list(zip(seen, played, strict=True))], right, slips)


@checks("least-colouring")
def _least_colouring(function: Any) -> None:
    random = np.random.default_rng(0)
    graphs = [([1, 1, 2], [(0, 2)]), ([9, 1, 1, 9], [(0, 1), (1, 2), (2, 3)]), ([1, 2], [])]
    for _ in range(12):
        pairs = [pair for pair in combinations(range(5), 2) if random.random() < 0.4]
        graphs.append((random.integers(1, 9, 5).tolist(), pairs))
    for weights, conflicts in graphs:
        # Each conflict gets a fork of its own, which only its two histories can reach.
        rows, masses = [], []
        for v, weight in enumerate(weights):
            ends = [("home", "stay"), *((pair, pair.index(v)) for pair in conflicts if v in pair)]
            rows += [[(v, "wait"), ("blank", "wait"), end] for end in ends]
            masses += [weight / len(ends)] * len(ends)
        step = certify(Episodes.from_rows(rows, masses)).steps[1]
        slips = {NATS: step.lower * log(2), "That keeps every history apart.": step.history}
        expect(function, [weights, conflicts], step.lower, slips)


@checks("cut-off")
def _cut_off(answer: Any) -> None:
    task = given_episodes(answer)
    if tangled := [step.t for step in certify(task).steps if not step.transitive]:
        raise Wrong(f"Compatibility itself is not transitive at step {tangled[0]}.")
    if all(step.transitive for step in lookahead(task, 1)):
        raise Wrong("With a look-ahead of 1 it is still transitive at every step. Which pair conflicts soon?")


@checks("scores")
def _scores(function: Any) -> None:
    random, ones = np.random.default_rng(0), np.ones(8)
    for _ in range(6):
        code, gamma, seen = random.integers(3, size=8), np.arange(8) % 2, (np.arange(8) > 2) * 1
        required, surplus = entropy(gamma, ones, seen), entropy(code, ones, relabel(gamma, seen))
        missing = entropy(gamma, ones, relabel(code, seen)) / required
        slips = {
            "Sufficiency is the share that the code supplies, not the share that it lacks.": (
                missing,
                surplus,
            ),
            "Surplus is not the rate less the requirement: missing bits would cancel spare ones.": (
                1 - missing,
                entropy(code, ones, seen) - required,
            ),
            "Condition every entropy on the observation.": (
                1 - entropy(gamma, ones, code) / entropy(gamma, ones),
                entropy(code, ones, gamma),
            ),
        }
        expect(function, [code, gamma, seen], (1 - missing, surplus), slips)


@checks("slope")
def _slope(function: Any) -> None:
    for lengths, passed in (([1, 3, 6, 10, 15, 20], [8, 8, 4, 5, 5, 5]), ([2, 4, 8], [7, 4, 1])):
        outcomes = (np.arange(8) < np.array(passed)[:, None]).ravel()
        right = log_odds_slope(np.repeat(lengths, 8), outcomes)
        straight = np.polyfit(lengths, np.divide(passed, 8), 1)[0]
        slips = {
            "That fits the shares, not their log-odds.": straight,
            "That is the slope for failing.": -right,
        }
        expect(function, [lengths, passed], right, slips)


@checks("propagate")
def _propagate(function: Any) -> None:
    random = np.random.default_rng(0)
    for steps in (2, 3):
        matrices = random.integers(1, 10, (steps, 2, 1)) / 10 * [1, -1] + [0, 1]

        def through(factors: Any) -> np.ndarray:
            return np.linalg.multi_dot([np.eye(2), *factors])[0]

        slips = {
            "That takes the steps in the wrong order.": through(matrices[::-1]),
            "A row is the code before, and a column the code after.": through(matrices.transpose(0, 2, 1)),
        }
        expect(function, [matrices], through(matrices), slips)


@checks("unseen-share")
def _unseen_share(function: Any) -> None:
    for episodes in map(list, ("aabc", "aaabbcdde", "aabb")):
        counts = Counter(episodes)
        once = list(counts.values()).count(1)
        slips = {
            "Divide by the number of episodes drawn, not of different ones.": once / len(counts),
            "Count only the episodes that were seen exactly once.": len(counts) / len(episodes),
        }
        expect(function, [episodes], once / len(episodes), slips)
