"""The options that say where episodes come from: a log, a built-in task, or a POMDP with its expert."""

from __future__ import annotations

import argparse
from pathlib import Path
from time import process_time
from typing import Any

import bmem
from bmem import progress
from bmem.cli.options import parse_parameters
from bmem.errors import InputError
from bmem.exact.deadline import Deadline
from bmem.formats.layouts import LAYOUTS
from bmem.formats.log import Log, read_log

ROLES = {
    "episode": "the column that names the episode",
    "step": "the column that orders an episode's rows",
    "observation": "the observation's column",
    "action": "the action's column",
    "weight": "the weight's column",
    "end": "a flag on each episode's last row",
    "start": "a flag on each episode's first row",
    "code": "the code's column",
}
SWITCHES = {
    "in_order": "steps only give an order, and may have holes; with no steps, keep the rows' order",
    "allow_blank": 'a blank observation or action is the symbol for "nothing"',
    "drop_last": "an episode's last row has no action",
    "late_actions": "each row has the action that led to it",
    "whole": "the log lists all that can happen, in its true proportions",
    "as_symbols": "take each different real number, or path, as a symbol",
}
LISTING_SECONDS = 2.0


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="a log's files or folder, or a POMDP file")
    tasks = ", ".join(bmem.tasks.TASKS)
    parser.add_argument("--task", metavar="NAME", help=f"instead of a file, one of: {tasks}")
    parser.add_argument(
        "-p",
        "--parameter",
        action="append",
        metavar="KEY=VALUE",
        help="a parameter of the task; may be repeated",
    )
    add_reading(parser)
    model = parser.add_argument_group("a POMDP file, with --horizon")
    model.add_argument("--policy", metavar="GRAPH", help="the expert, as a policy graph of pomdp-solve")
    model.add_argument("--start-node", type=int, metavar="N", help="default: the best in the .alpha file")


def add_reading(parser: argparse.ArgumentParser) -> None:
    log = parser.add_argument_group("a log", "To join several columns, repeat a flag or use commas.")
    for role, meaning in ROLES.items():
        log.add_argument(f"--{role}-column", action="append", metavar="NAME", help=meaning)
    log.add_argument("--no-weights", action="store_true", help="a column called weight is not one")
    log.add_argument("--layout", metavar="NAME", help=f"one of: {', '.join(LAYOUTS)}")
    log.add_argument("--sheet", metavar="NAME", help="the workbook's sheet")
    log.add_argument("--encoding", metavar="NAME", help="the text's encoding, such as cp1251")
    for name, meaning in SWITCHES.items():
        log.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=meaning)
    log.add_argument("--delay", action="append", metavar="COLUMN", help="observe this column a row later")
    log.add_argument("--horizon", type=int, metavar="T", help="cut episodes after so many steps")
    log.add_argument("--round", action="append", metavar="[COLUMN=]DIGITS", help="round real numbers")
    log.add_argument(
        "--bins", action="append", metavar="[COLUMN=]N", help="cut real numbers into N equal bins"
    )
    log.add_argument("--clusters", action="append", metavar="[COLUMN=]N", help="cluster real numbers")


def add_time_limit(parser: argparse.ArgumentParser, default: float = 10) -> None:
    meaning = f"stop searching after this, not counting the reading (default {default})"
    parser.add_argument("--time-limit", type=float, default=default, metavar="SECONDS", help=meaning)


def deadline_after(started: float, arguments: argparse.Namespace) -> Deadline:
    """The deadline, once the input is read. Listing the histories may take as long as reading did."""
    return Deadline.of(
        arguments.time_limit, max(arguments.time_limit, process_time() - started, LISTING_SECONDS)
    )


def _by_column(flag: str, settings: list[str] | None) -> dict[str | None, int]:
    found: dict[str | None, int] = {}
    for setting in settings or ():
        name, _, number = setting.rpartition("=")
        try:
            found[name or None] = int(number)
        except ValueError:
            raise InputError(f"{flag} takes a whole number, or COLUMN=NUMBER, not {setting!r}") from None
    return found


def _reading(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `read_log` that the flags set, but for the horizon."""
    named = {role: getattr(arguments, f"{role}_column") for role in ROLES} | {"delay": arguments.delay}
    options: dict[str, Any] = {key: ",".join(names).split(",") for key, names in named.items() if names}
    options |= {name: getattr(arguments, name) for name in ("layout", "sheet", "encoding", *SWITCHES)}
    options |= {
        "decimals": _by_column("--round", arguments.round),
        "bins": _by_column("--bins", arguments.bins),
        "clusters": _by_column("--clusters", arguments.clusters),
    }
    if arguments.no_weights and "weight" in options:
        raise InputError("give either --weight-column or --no-weights")
    return {key: value for key, value in options.items() if value} | (
        {"weight": False} if arguments.no_weights else {}
    )


def log_of(arguments: argparse.Namespace) -> Log:
    return read_log(arguments.files, horizon=arguments.horizon, **_reading(arguments))


def check_source(arguments: argparse.Namespace) -> None:
    if bool(arguments.files) == (arguments.task is not None):
        raise InputError("give either a FILE or --task NAME")
    if arguments.parameter and not arguments.task:
        raise InputError("-p sets a parameter of a --task; a file has none")
    of_model = arguments.policy or arguments.start_node is not None
    complete = len(arguments.files) == 1 and arguments.policy and arguments.horizon is not None
    if (of_model or any(file.lower().endswith(".pomdp") for file in arguments.files)) and not complete:
        raise InputError(
            "a POMDP needs all of FILE, --policy GRAPH and --horizon T; "
            "pomdp-solve writes the graph of an optimal expert, as a .pg file"
        )
    of_log = _reading(arguments).keys() - {"whole", "as_symbols"}
    if of_log and (of_model or arguments.task) or arguments.task and arguments.horizon is not None:
        raise InputError("columns, sheets, rounding and the like apply to a log, not to a task or a POMDP")


def model_files(arguments: argparse.Namespace) -> list[str]:
    """The files that are read along with a POMDP."""
    return [arguments.policy, str(Path(arguments.policy).with_suffix(".alpha"))] if arguments.policy else []


def model_of(arguments: argparse.Namespace) -> tuple[bmem.Pomdp, bmem.PolicyGraph, int]:
    progress.report("reading the model")
    model = bmem.read_pomdp(arguments.files[0])
    return model, bmem.read_policy_graph(arguments.policy, model, arguments.start_node), arguments.horizon


def episodes_of(arguments: argparse.Namespace) -> tuple[bmem.Episodes, Log | None]:
    if arguments.task is not None:
        progress.report("listing the task's episodes")
        if "name" in (parameters := parse_parameters(arguments.parameter)):
            raise InputError("a task has no parameter 'name'")
        return bmem.tasks.build(arguments.task, **parameters), None
    if arguments.policy:
        return bmem.list_episodes(*model_of(arguments)), None
    log = log_of(arguments)
    return log.episodes, log
