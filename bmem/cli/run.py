"""`bmem run`: train an experiment's cells with papermill, and keep a record per seed."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from bmem.cli.book import require
from bmem.cli.options import parse_parameters, print_json
from bmem.errors import InputError

MAX_SEEDS = 1024


def register(commands: argparse._SubParsersAction) -> None:
    run = commands.add_parser("run", help="train an experiment's cells and keep their records")
    add = run.add_argument
    add("experiment", nargs="?", metavar="EXPERIMENT", help="a name or a notebook's path (default: all)")
    add("-p", dest="parameters", action="append", default=[], metavar="KEY=A,B", help="run these values only")
    add("--seeds", metavar="0-7", help="seeds and ranges, separated by commas (default: the grid's)")
    add("--profile", metavar="NAME", help="sizes and grid: smoke, book (the default) or paper")
    add("--jobs", type=int, metavar="N", help="local processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="train on this Dask scheduler's workers")
    add("--out", type=Path, metavar="DIR", help="the folder for records (default: scratch/runs)")
    add("--rerun", action="store_true", help="train finished runs again")
    add("--outdated", action="store_true", help="count records of the notebook's earlier code as finished")
    add("--dry-run", action="store_true", help="only say what is left to train, and its cost")
    add("--json", action="store_true", help="print the records")
    run.set_defaults(handle=run_experiments)


def parse_seeds(text: str) -> list[int]:
    """
    >>> parse_seeds("0-2,7")
    [0, 1, 2, 7]
    """
    seeds: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise InputError(f"--seeds takes numbers and rising ranges, such as 0-7 or 0,3, not {text!r}")
        if len(seeds) + len(span) > MAX_SEEDS:
            raise InputError(f"--seeds {text} names over {MAX_SEEDS:,} seeds, the most that train together")
        seeds += span
    return seeds


def parse_pairs(pairs: list[str]) -> dict[str, str]:
    """The text after each KEY=. Only the notebook knows whether `1` is a number."""
    parse_parameters(pairs)  # It refuses a malformed pair, and a key that is given twice.
    return {key.strip(): text.strip() for key, _, text in (pair.partition("=") for pair in pairs)}


def run_experiments(arguments: argparse.Namespace) -> int:
    require("run", "papermill", "ipykernel", "jupytext")
    if arguments.jobs is not None and (arguments.jobs < 1 or arguments.scheduler):
        raise InputError("--jobs takes a number from 1 up, and a --scheduler sets its own")
    parameters = parse_pairs(arguments.parameters)
    seeds = None if arguments.seeds is None else parse_seeds(arguments.seeds)

    from bmem.runs.experiment import default_out, plan_cells

    plan = plan_cells(arguments.experiment, arguments.profile, parameters, seeds)

    from bmem.runs.sweep import Sweep, say

    sweep = Sweep(plan, arguments.out or default_out(), arguments.rerun, arguments.outdated)
    say(sweep.describe())
    if not arguments.dry_run:
        try:
            sweep.run(arguments.jobs, arguments.scheduler)
        except KeyboardInterrupt:
            say(f"stopped; finished runs are kept in {sweep.out}, and the same command resumes")
            return 130
    if (
        parameters
        and len(sweep.failures) == len(sweep.cells)
        and (refusal := next((f.refusal for f in sweep.failures if f.refusal), None))
    ):
        raise InputError(refusal)
    if arguments.json:
        print_json([record for cell in sweep.cells for record in sweep.records(cell)])
    else:
        print(sweep.table())
    for failure in sweep.failures:
        print(failure, file=sys.stderr)
    return 1 if sweep.failures else 0
