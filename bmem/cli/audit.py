"""`bmem audit`: score the codes in an episode table."""

from __future__ import annotations

import argparse
from time import process_time

import bmem
from bmem.cli.options import check_figures, check_outputs, print_json, progress_in_terminal
from bmem.cli.source import add_reading, add_time_limit, deadline_after, log_of
from bmem.errors import InputError


def register(commands: argparse._SubParsersAction) -> None:
    audit = commands.add_parser("audit", help="score a table that has a code column")
    audit.add_argument(
        "files", nargs="+", metavar="FILE", help="the files or folder of a log with a code column"
    )
    audit.add_argument("--json", action="store_true", help="print JSON alone")
    audit.add_argument("--plot", metavar="PNG", help="draw the code's rate over the requirement")
    add_time_limit(audit)
    add_reading(audit)
    audit.set_defaults(handle=audit_table)


def audit_table(arguments: argparse.Namespace) -> int:
    check_outputs([arguments.plot], arguments.files)
    check_figures(arguments.plot)
    with progress_in_terminal():
        started, episodes = process_time(), log_of(arguments).episodes
        try:
            audit = bmem.audit(episodes, time_limit=deadline_after(started, arguments))
        except InputError as error:
            raise InputError(f"{', '.join(arguments.files[:3])}: {error}") from None
        shown = audit.to_json() if arguments.json else audit.table()
    (print_json if arguments.json else print)(shown)
    if arguments.plot:
        from bmem import show

        rate = audit.column("rate")
        drawn = {"learned": {"code": rate}} if audit.sufficient else {"failed": rate}
        show.save(show.staircase(audit.column("required").tolist(), **drawn), arguments.plot)
    return 0
