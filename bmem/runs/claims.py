"""The paper's claims, each with the rule that computes our value and the verdict."""

from __future__ import annotations

import csv
import importlib
import pkgutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bmem.errors import InputError
from bmem.runs.experiment import book_results, experiment_names
from bmem.runs.loading import load_grid
from bmem.runs.memo import remembered
from bmem.runs.results import NotRun, Runs

if TYPE_CHECKING:
    from bmem.show.tables import Table

Loader = Callable[[str], Runs]
Finding = tuple[str, bool]
Rule = Callable[[Loader], Finding]
RULES: dict[str, Rule] = {}


@dataclass(frozen=True)
class Claim:
    """`verdict` is reproduced, differs or not run. `ours` is None for the last."""

    id: str
    section: str
    paper: str
    reproduced_when: str
    ours: str | None = None
    verdict: str = "not run"


def rule(claim: str) -> Callable[[Rule], Rule]:
    """Register a rule. Given a loader of runs, it returns our values in words, and whether they agree."""

    def register(function: Rule) -> Rule:
        RULES[claim] = function
        return function

    return register


def simulated(claim: str) -> Callable[[Callable[[], Finding]], Callable[[], Finding]]:
    """Register a rule that reads no records but is slow, so that its finding is worth keeping on disk."""

    def register(function: Callable[[], Finding]) -> Callable[[], Finding]:
        def apply(_: Loader) -> Finding:
            try:
                return remembered(function)()
            except ImportError as error:
                warnings.warn(f"{claim} is not run: {error}", stacklevel=1)
                raise NotRun(str(error)) from error

        RULES[claim] = apply
        return function

    return register


def judge(*ids: str, results: str | Path | None = None) -> list[Claim]:
    """These claims, or all, judged by the solver and by the records in `results` (by default, the book's)."""
    with Path(__file__).with_name("claims.csv").open(encoding="utf-8", newline="") as file:
        claims = {row["id"]: Claim(**row) for row in csv.DictReader(file)}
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

    return [_judged(claims[name], load_complete) for name in ids or claims]


def verdicts(*ids: str) -> Table:
    """These claims as a chapter shows them."""
    from bmem.show.tables import table

    return table({"paper": c.paper, "ours": c.ours, "verdict": c.verdict} for c in judge(*ids))


def _judged(claim: Claim, loader: Loader) -> Claim:
    if claim.id not in RULES:
        return claim
    try:
        ours, agrees = RULES[claim.id](loader)
    except NotRun:
        return claim
    return replace(claim, ours=ours, verdict="reproduced" if agrees else "differs")
