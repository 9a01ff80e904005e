"""What a rule finds in the records, and the grade that this earns."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bmem.runs.results import ROUNDING, Count, Runs

GRADES = ("matched", "ordering", "changed method", "differs", "not run")
RATE_TOLERANCE, SUCCESS_TOLERANCE, LEVEL, LEAST_SEEDS = 0.15, 0.1, 0.05, 8
Quoted = float | tuple[float, float]


@dataclass(frozen=True)
class Number:
    """A number that a claim quotes. `text` sets ours beside it."""

    text: str
    matches: bool


@dataclass(frozen=True)
class Evidence:
    """Our values in words, and what they are graded by.

    `comparisons` has each thing that the claim asserts, and whether it was seen. `changes` are the ways in
    which the judged runs leave the paper's method. `attempts` has the runs of each try at the claim, if there
    were several, with the deciding one last.
    """

    ours: str
    comparisons: Mapping[str, bool]
    numbers: Sequence[Number] = ()
    changes: Sequence[str] = ()
    attempts: Sequence[Runs] = ()

    @property
    def tries(self) -> int:
        return max(1, sum(len(runs) > 0 for runs in self.attempts))

    @property
    def reuses_seeds(self) -> bool:
        seeds = [{record["seed"] for record in runs} for runs in self.attempts]
        return any(earlier & seeds[-1] for earlier in seeds[:-1])

    @property
    def grade(self) -> str:
        if not self.comparisons or not all(self.comparisons.values()):
            return "differs"
        if self.changes:
            return "changed method"
        return "ordering" if self.shortfalls else "matched"

    @property
    def shortfalls(self) -> tuple[str, ...]:
        """Everything that keeps the claim from being matched."""
        found = [f"Not seen: {name}" for name, seen in self.comparisons.items() if not seen]
        found += [f"Changed: {change}" for change in self.changes]
        found += [f"Not matched: {number.text}" for number in self.numbers if not number.matches]
        if not self.numbers:
            found.append("No number to match: the claim is judged by its direction alone")
        if self.reuses_seeds:
            found.append("Not confirmed: the deciding attempt used the seeds of an earlier one")
        return tuple(found)


def near(name: str, ours: float | Iterable[float], theirs: Quoted, tolerance: float) -> Number:
    """Is each of our values within a tolerance of the paper's value, or of its range?

    >>> near("hall 1", [2.0, 2.3], (2.0, 2.07), 0.15)
    Number(text='hall 1, 2.00-2.30 against 2-2.07', matches=False)
    """
    values = list(ours) if isinstance(ours, Iterable) else [ours]
    low, high = theirs if isinstance(theirs, tuple) else (theirs, theirs)
    slack = tolerance + ROUNDING
    matches = bool(values) and all(low - slack <= value <= high + slack for value in values)
    quoted = f"{low:g}" if low == high else f"{low:g}-{high:g}"
    return Number(f"{name}, {span(values)} against {quoted}", matches)


def bits(name: str, ours: float | Iterable[float], theirs: Quoted) -> Number:
    return near(f"bits {name}", ours, theirs, RATE_TOLERANCE)


def success(name: str, ours: float | Iterable[float], theirs: Quoted) -> Number:
    return near(f"success {name}", ours, theirs, SUCCESS_TOLERANCE)


def passes(name: str, ours: Count, passed: int, total: int = 8) -> Number:
    """For a learner that the paper says works: do we pass as often, as far as Fisher's test can tell?"""
    theirs = Count(passed, total)
    return _seeds(name, ours, theirs, chance_of_so_few(ours, theirs))


def fails(name: str, ours: Count, passed: int, total: int = 8) -> Number:
    """For a learner that the paper says fails: do we pass as seldom?"""
    theirs = Count(passed, total)
    return _seeds(name, ours, theirs, chance_of_so_few(theirs, ours))


def _seeds(name: str, ours: Count, theirs: Count, chance: float) -> Number:
    enough = ours.total >= LEAST_SEEDS
    remark = "" if enough else ", on too few seeds"
    return Number(f"{name}, {ours.fraction} against {theirs.fraction}{remark}", enough and chance >= LEVEL)


def untested(name: str) -> Number:
    return Number(f"{name}, for which there is no run", False)


def chance_of_so_few(count: Count, other: Count) -> float:
    """Fisher's one-sided test: the chance that `count` passes so seldom, if the two learners are alike.

    >>> round(chance_of_so_few(Count(4, 8), Count(8, 8)), 3)
    0.038
    """
    both = count.passed + other.passed
    ways = sum(math.comb(count.total, k) * math.comb(other.total, both - k) for k in range(count.passed + 1))
    return ways / math.comb(count.total + other.total, both)


def span(values: Iterable[float]) -> str:
    """The least and the greatest, or one number if they read alike. A mean of no seeds is left out.

    >>> span([2.001, 2.0]), span([0.5, math.nan, 0.25]), span([])
    ('2.00', '0.25-0.50', 'no')
    """
    ordered = sorted(value for value in values if not math.isnan(value))
    return "-".join(dict.fromkeys(f"{value:.2f}" for value in ordered[:1] + ordered[-1:])) or "no"
