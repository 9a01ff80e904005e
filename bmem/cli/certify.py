"""`bmem certify` and `bmem verify`."""

from __future__ import annotations

import argparse
from time import process_time
from typing import Any

import bmem
from bmem import progress
from bmem.cli.options import check_figures, check_outputs, print_json, progress_in_terminal
from bmem.cli.source import (
    add_source,
    add_time_limit,
    check_source,
    deadline_after,
    episodes_of,
    model_files,
    model_of,
)
from bmem.exact.deadline import Deadline
from bmem.exact.result import Result
from bmem.formats.log import Log
from bmem.formats.table import check_table_name, copy_with_codes

NOT_CHECKED = 3


def register(commands: Any) -> None:
    certify = commands.add_parser("certify", help="the least memory at each step of a log, a task or a POMDP")
    add_source(certify)
    certify.add_argument(
        "--sampled", action="store_true", help="take the log as a sample, and give intervals"
    )
    certify.add_argument("--json", action="store_true", help="print JSON instead of a table")
    certify.add_argument("--plot", metavar="PNG", help="draw the staircase")
    certify.add_argument(
        "--out", metavar="CERTIFICATE", help="save the controller and the evidence, for verify"
    )
    certify.add_argument("--codes", metavar="CSV", help="write the table's rows with the controller's code")
    certify.add_argument("--diagram", metavar="PNG", help="draw the controller as a state diagram")
    certify.add_argument(
        "--clock-free",
        action="store_true",
        help="use one update for all steps in --out, --codes and --diagram",
    )
    add_time_limit(certify)
    certify.set_defaults(handle=_certify)

    meaning = "recheck a certificate; exit 1 if any of it is false, and 3 if any is left unchecked"
    verify = commands.add_parser("verify", help=meaning)
    verify.add_argument("certificate", metavar="CERTIFICATE", help="a file from certify --out")
    add_source(verify)
    add_time_limit(verify)
    verify.set_defaults(handle=_verify)


def _certify(arguments: argparse.Namespace) -> int:
    check_source(arguments)
    of_controller = arguments.out, arguments.codes, arguments.diagram
    if arguments.sampled and (any(of_controller) or arguments.policy or arguments.task or arguments.whole):
        raise bmem.InputError(
            "--sampled takes a log that is not --whole, and has no controller for --out, --codes or --diagram"
        )
    check_outputs([arguments.plot, *of_controller], [*arguments.files, *model_files(arguments)])
    check_figures(arguments.plot, arguments.diagram)
    if arguments.codes:
        check_table_name(arguments.codes)
    Deadline.of(arguments.time_limit)
    with progress_in_terminal():
        result = _solve(arguments)
        shown = result.to_json() if arguments.json else result.table()
    (print_json if arguments.json else print)(shown)
    # Figures come last, so that one that cannot be drawn loses nothing else.
    with progress_in_terminal():
        progress.report("drawing")
        if arguments.plot:
            bmem.show.save(bmem.show.staircase(result), arguments.plot)
        if arguments.diagram and isinstance(result, bmem.Certificate):
            controller = result.controller.clock_free() if arguments.clock_free else result.controller
            bmem.show.save(bmem.show.state_diagram(controller), arguments.diagram)
    return 0


def _solve(arguments: argparse.Namespace) -> Result:
    started, outputs = process_time(), [arguments.out, arguments.codes, arguments.diagram]
    if arguments.policy and not any(outputs):
        model = model_of(arguments)
        return bmem.certify_model(*model, deadline_after(started, arguments))
    episodes, log = episodes_of(arguments)
    check_outputs([arguments.plot, *outputs], episodes.reading.files if episodes.reading else [])
    deadline = deadline_after(started, arguments)
    if arguments.sampled:
        return bmem.estimate(episodes, time_limit=deadline)
    certificate = bmem.certify(episodes, deadline)
    if arguments.clock_free and any(outputs):
        certificate.controller.clock_free(max(deadline.left(), arguments.time_limit / 4))
    _write_controller(certificate, log, arguments)
    return certificate


def _write_controller(certificate: bmem.Certificate, log: Log | None, arguments: argparse.Namespace) -> None:
    if arguments.out:
        certificate.save(arguments.out, arguments.clock_free)
    if arguments.codes:
        controller = certificate.controller.clock_free() if arguments.clock_free else certificate.controller
        progress.report("writing the codes")
        codes = controller.codes(certificate.episodes)
        if log:
            copy_with_codes(log, arguments.codes, codes)
        else:
            bmem.write_episodes(certificate.episodes, arguments.codes, codes)


def _verify(arguments: argparse.Namespace) -> int:
    check_source(arguments)
    with progress_in_terminal():
        report = bmem.verify(arguments.certificate, episodes_of(arguments)[0], arguments.time_limit)
    print(report.table())
    return 1 if report.false else NOT_CHECKED if report.unchecked else 0
