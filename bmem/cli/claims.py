"""`bmem claims`: the paper's claims beside ours."""

from __future__ import annotations

import argparse
import textwrap
from collections import Counter
from dataclasses import asdict

from bmem.cli.options import print_json


def register(commands: argparse._SubParsersAction) -> None:
    claims = commands.add_parser("claims", help="set the paper's claims beside our results")
    claims.add_argument("ids", nargs="*", metavar="ID", help="only these claims (default: all)")
    claims.add_argument("--results", metavar="DIR", help="judge by these records (default: book/results)")
    claims.add_argument("--json", action="store_true", help="print JSON alone")
    claims.set_defaults(handle=print_claims)


def print_claims(arguments: argparse.Namespace) -> int:
    from bmem.runs import judge
    from bmem.runs.grades import GRADES

    claims = judge(*arguments.ids, results=arguments.results)
    if arguments.json:
        print_json([asdict(claim) for claim in claims])
        return 0
    for claim in claims:
        attempts = f", after {claim.attempts} attempts" if claim.attempts > 1 else ""
        print(f"{claim.id} ({claim.section}): {claim.grade}{attempts}")
        lines = [("paper", claim.paper), ("ours", claim.ours), ("setup", claim.departures)]
        lines += [*(("-", shortfall) for shortfall in claim.shortfalls), ("cause", claim.cause)]
        for side, text in lines:
            if text:
                print(textwrap.fill(text, 100, initial_indent=f"  {side:7}", subsequent_indent=" " * 9))
    grades = Counter(claim.grade for claim in claims)
    print("\n" + ", ".join(f"{grade}: {grades[grade]}" for grade in GRADES))
    return 0
