"""The paper's claims, each with the rule that computes our value and its grade."""

from __future__ import annotations

import csv
import importlib
import pkgutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from bmem.errors import InputError
from bmem.runs.experiment import book_results, experiment_names
from bmem.runs.grades import Evidence, Number
from bmem.runs.loading import load_grid
from bmem.runs.memo import remembered
from bmem.runs.results import NotRun, Runs

Loader = Callable[[str], Runs]
Finding = tuple[str, bool]
Rule = Callable[[Loader], Finding | Evidence]
RULES: dict[str, Rule] = {}


@dataclass(frozen=True)
class Claim:
    """`grade` is one of GRADES, and `verdict` calls the first three reproduced. `ours` is None if not run.

    `shortfalls` keep the claim from being matched, and `cause` is what the book's experiments show of why.
    `departures` from the paper are those that do not affect the grade.
    """

    id: str
    section: str
    paper: str
    reproduced_when: str
    ours: str | None = None
    verdict: str = "not run"
    grade: str = "not run"
    attempts: int = 0
    shortfalls: tuple[str, ...] = ()
    departures: str = ""
    cause: str = ""


def rule(claim: str) -> Callable[[Rule], Rule]:
    """Register a rule. Given a loader of runs, it returns Evidence, or our values and whether they agree."""

    def register(function: Rule) -> Rule:
        RULES[claim] = function
        return function

    return register


def simulated(claim: str) -> Callable[[Callable[[], Finding]], Callable[[], Finding]]:
    """Register a rule that reads no records but is slow, so that its finding is worth keeping on disk."""

    def register(function: Callable[[], Finding]) -> Callable[[], Finding]:
        RULES[claim] = lambda _: remembered(function)()
        return function

    return register


def judge(*ids: str, results: str | Path | None = None) -> list[Claim]:
    """These claims, or all, judged by the solver and by the records in `results` (by default, the book's)."""
    with Path(__file__).with_name("claims.csv").open(encoding="utf-8", newline="") as file:
        claims = {row["id"]: Claim(**row) for row in map(dict[str, Any], csv.DictReader(file))}
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("rules"))]):
        importlib.import_module(f"bmem.runs.rules.{module.name}")
    if unknown := {*ids, *RULES} - set(claims):
        raise InputError(f"unknown claim {min(unknown)!r}; `bmem claims` lists them")
    if results is not None and not Path(results).is_dir():
        raise InputError(f"{results} is not a folder of records")

    @cache
    def load_complete(experiment: str) -> Runs:
        if experiment not in experiment_names():
            raise NotRun(f"there is no experiment {experiment}")
        return replace(load_grid(experiment, Path(results or book_results())), strict=True)

    if results is not None and Path(results).resolve() != book_results().resolve():
        claims = {name: replace(claim, cause="") for name, claim in claims.items()}  # They are of our runs.
    return [_judged(claims[name], load_complete) for name in ids or claims]


def _judged(claim: Claim, loader: Loader) -> Claim:
    unexplained = replace(claim, cause="")
    if claim.id not in RULES:
        return unexplained
    read: list[str] = []

    def load(experiment: str) -> Runs:
        read.append(experiment)
        return loader(experiment)

    try:
        found = RULES[claim.id](load)
        if not isinstance(found, Evidence):
            # An exact result agrees only by having the paper's numbers. Trained runs must show theirs.
            ours, agrees = found
            found = Evidence(ours, {claim.reproduced_when: agrees}, [] if read else [Number(ours, agrees)])
        attempts, shortfalls = found.tries, found.shortfalls
    except NotRun:
        return unexplained
    except ImportError as error:
        warnings.warn(f"{claim.id} is not run: {error}", stacklevel=1)
        return unexplained
    verdict = "differs" if found.grade == "differs" else "reproduced"
    return replace(
        claim, ours=found.ours, verdict=verdict, grade=found.grade, attempts=attempts, shortfalls=shortfalls
    )
