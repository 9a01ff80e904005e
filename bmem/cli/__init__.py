"""The `bmem` command. Each module here adds its subcommands and holds no logic of its own."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from bmem.cli import audit, book, certify, claims, homework, infer, run, serve
from bmem.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Bad input gives exit status 2 and its cause on stderr."""
    parser = _Parser(prog="bmem", description="The least memory that a policy needs to imitate an expert.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (certify, infer, audit, run, claims, book, serve, homework):
        module.register(commands)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe cannot encode every symbol.
    try:
        return int(arguments.handle(arguments))
    except InputError as error:
        print(f"bmem: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("bmem: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains again at exit.
        return 141
