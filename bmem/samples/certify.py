"""`certify` and `verify` as users call them: the proofs, and what the episodes show of their task."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from bmem.episodes import Episodes
from bmem.exact import solver
from bmem.exact.certificate import Certificate
from bmem.exact.deadline import Deadline
from bmem.exact.verifier.checks import Report, check
from bmem.formats.certificate import read_certificate
from bmem.progress import progress_line
from bmem.samples.coverage import coverage_of, is_stated
from bmem.samples.laws import acts_on_hidden
from bmem.samples.rounding import check_rounding


def certify_episodes(episodes: Episodes, deadline: Deadline) -> Certificate:
    certificate = solver.certify(episodes, deadline)
    check_rounding(certificate.tree)
    certificate.coverage = coverage_of(certificate)
    if not episodes.whole and not (episodes.weights % 1).any():
        # In a recording, a coin always goes a little with some hidden value.
        certificate.steps = tuple(
            step
            if step.a2 is not False or acts_on_hidden(certificate.tree, step.t - 1)
            else replace(step, a2=None)
            for step in certificate.steps
        )
    return certificate


def verify(path: str | Path, episodes: Episodes, time_limit: float = 10.0, progress: bool = False) -> Report:
    """Recheck a saved certificate against its episodes. What outlasts `time_limit` is left unchecked."""
    solver.check_episodes(episodes)
    Deadline.of(time_limit)
    with progress_line(progress):
        saved = read_certificate(path)
        policy = saved["controller"]["policy"]
        episodes = episodes.spelled_as(
            {row[2] for row in policy}, {action for row in policy for action in row[3]}
        )
        report = check(saved, episodes, time_limit)
        if report.false:
            return report
        if saved["status"] == "thin":
            report.notes.append("The figures are those of a thin sample, and may be far from its task's.")
        elif (
            not is_stated(episodes)
            and coverage_of(solver.certify(episodes, time_limit, search=False)).uncovered
        ):
            report.require(
                saved.get("whole", True) is True, "the status is wrong: the table is a thin sample"
            )
            report.notes.append(
                "The certificate takes this table for whole, though it looks like a thin sample."
            )
    return report
