"""`bmem infer`: a staircase from a log that covers nothing."""

from __future__ import annotations

import argparse

import bmem
from bmem.cli.options import check_figures, check_outputs, print_json, progress_in_terminal
from bmem.cli.source import add_reading, add_time_limit, log_of


def register(commands: argparse._SubParsersAction) -> None:
    infer = commands.add_parser("infer", help="find a small machine that explains a log, and its staircase")
    infer.add_argument("files", nargs="+", metavar="FILE", help="a log's files or folder")
    infer.add_argument("--json", action="store_true", help="print JSON instead of a table")
    infer.add_argument("--plot", metavar="PNG", help="draw the staircase")
    infer.add_argument("--diagram", metavar="PNG", help="draw the machine")
    infer.add_argument("--seed", type=int, default=0, help="chooses the held-out episodes (default 0)")
    add_time_limit(infer, default=30)
    add_reading(infer)
    infer.set_defaults(handle=_infer)


def _infer(arguments: argparse.Namespace) -> int:
    check_outputs([arguments.plot, arguments.diagram], arguments.files)
    check_figures(arguments.plot, arguments.diagram)
    with progress_in_terminal():
        result = bmem.infer(log_of(arguments).episodes, time_limit=arguments.time_limit, seed=arguments.seed)
    if arguments.json:
        print_json(result.to_json())
    else:
        print(result.table())
    if arguments.plot:
        bmem.show.save(bmem.show.staircase(result, curves=[]), arguments.plot)
    if arguments.diagram:
        bmem.show.save(bmem.show.state_diagram(result.controller), arguments.diagram)
    return 0
