"""Drop a controller's clock, and share codes between steps while every step's cells stay as they are.

Pairing each code with its step needs no clock but many codes. These states are then merged greedily, in order
of time. The fewest codes is NP-hard to find, so the result has few, not always the fewest.
"""

from __future__ import annotations

from itertools import chain
from math import isclose
from typing import Any

from bmem import progress
from bmem.exact.deadline import Deadline
from bmem.exact.graph import SAME_LAW

Update = dict[tuple[int | None, int, str | None, str], int]
Policy = dict[tuple[int | None, int, str], dict[str, float]]

MOST_WORK = 5_000_000
"""Facts compared in failed merges. Past this, the remaining states keep codes of their own."""


class _States:
    """Sets of states under trial merges. Each set has facts that must agree with any set that it joins:

    ("next", action, observation) -> state, ("law", observation) -> law, ("cell", t, observation) -> code.
    """

    def __init__(self, facts: list[dict[tuple[Any, ...], Any]]) -> None:
        self.facts = facts
        self.parent = list(range(len(facts)))
        self.wasted = 0

    def root(self, state: int) -> int:
        while self.parent[state] != state:
            state = self.parent[state]
        return state

    def merge(self, first: int, second: int) -> bool:
        """Merge two sets and all that their updates then force together, or change nothing."""
        pending, work = [(first, second)], 0
        undo: list[tuple[int, int, list[tuple[Any, ...]]]] = []
        while pending:
            small, large = sorted(map(self.root, pending.pop()), key=lambda root: len(self.facts[root]))
            if small == large:
                continue
            mine, theirs = self.facts[small], self.facts[large]
            work += len(mine) + 1
            common = [key for key in mine if key in theirs]
            if any(
                key[0] == "cell" or key[0] == "law" and not _same(mine[key], theirs[key]) for key in common
            ):
                for small, large, added in reversed(undo):
                    self.parent[small] = small
                    for key in added:
                        del self.facts[large][key]
                self.wasted += work
                return False
            pending += [(mine[key], theirs[key]) for key in common if key[0] == "next"]
            added = [key for key in mine if key not in theirs]
            theirs.update({key: mine[key] for key in added})
            self.parent[small] = large
            undo.append((small, large, added))
        return True


def _same(law: dict[str, float], other: dict[str, float]) -> bool:
    return law.keys() == other.keys() and all(isclose(law[a], other[a], rel_tol=SAME_LAW) for a in law)


def share_codes(update: Update, policy: Policy, deadline: Deadline) -> tuple[Update, Policy]:
    """Clock-free tables that act as these clocked ones do."""
    progress.report("dropping the clock")
    timed = sorted({(0, 0), *((t or 0, code) for t, code, _ in policy)})
    number = {state: index for index, state in enumerate(timed)}
    facts: list[dict[tuple[Any, ...], Any]] = [{} for _ in timed]
    before: dict[int, int] = {}
    for (t, code, action, seen), following in update.items():
        source, target = number[(t or 0) - 1, code], number[t or 0, following]
        facts[source]["next", action, seen] = target
        before.setdefault(target, source)
    for (t, code, seen), law in policy.items():
        facts[number[t or 0, code]].update({("law", seen): law, ("cell", t, seen): code})

    states = _States(facts)
    kept = [0]
    for state in range(1, len(timed)):
        if states.wasted > MOST_WORK or deadline.overdue():
            break
        # Trying the previous code first makes a code hold still while nothing changes.
        if not any(states.merge(other, state) for other in chain([before[state]], kept)):
            kept.append(state)

    code_of: dict[int, int] = {}
    codes = [code_of.setdefault(states.root(state), len(code_of)) for state in range(len(timed))]
    shared_update: Update = {}
    shared_policy: Policy = {}
    for root, code in code_of.items():
        for (kind, *key), value in facts[root].items():
            if kind == "next":
                shared_update[None, code, key[0], key[1]] = codes[value]
            elif kind == "law":
                shared_policy[None, code, key[0]] = value
    return shared_update, shared_policy
