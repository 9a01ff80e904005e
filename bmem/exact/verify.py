"""Recheck a saved certificate against its table, trusting nothing that the solver did."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from math import isclose
from pathlib import Path
from typing import Any

from bmem.episodes import Episodes
from bmem.exact import recheck
from bmem.exact.recheck import Conflicts, History, clashes, rate
from bmem.formats.certificate import digest, read_certificate
from bmem.formats.text import aligned

TOLERANCE = 1e-9
MOST_SHOWN = 10


@dataclass(repr=False)
class Report:
    """`false` lists what the certificate gets wrong, and `unchecked` what was too large to check either way.

    `bounds` has a row (step or "total", lower bound claimed, lower bound checked, verdict).
    """

    bounds: list[tuple[str, float, float, str]] = field(default_factory=list)
    false: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def table(self) -> str:
        lines = []
        if self.bounds:
            where, claimed, checked, verdicts = zip(*self.bounds, strict=True)
            figures = {"claimed bound": claimed, "checked bound": checked}
            columns = {
                name: [f"{abs(x) if abs(x) < 1e-7 else x:.6f}" for x in xs] for name, xs in figures.items()
            }
            lines += [aligned({"t": where, **columns, "verdict": verdicts}), ""]
        lines += [f"False: {fault}" for fault in self.false[:MOST_SHOWN]]
        lines += [f"Not checked: {claim}" for claim in self.unchecked[:MOST_SHOWN]]
        if self.false:
            lines.append("The certificate is rejected.")
        elif self.unchecked:
            lines.append(
                "The controller has zero distortion and the stated rates. Rely only on the checked bounds."
            )
        else:
            lines.append(
                "Verified: the controller has zero distortion and the stated rates, and every bound holds."
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.table()

    def _require(self, true: bool, fault: str) -> bool:
        if not true:
            self.false.append(fault)
        return true

    def _lower_bound(self, where: str, claimed: float, checked: float, attained: float) -> None:
        name = where if where == "total" else f"step {where}"
        if claimed <= checked + TOLERANCE:
            verdict = "holds"
        elif claimed <= attained + TOLERANCE:
            verdict = "not checked"
            self.unchecked.append(
                f"{name}: the lower bound beyond {checked:.6f}; it is too large to enumerate"
            )
        else:
            verdict = "false"
            self.false.append(f"{name}: the lower bound is {claimed}, but {attained:.9f} can be attained")
        self.bounds.append((where, claimed, checked, verdict))


def verify(certificate: str | Path, episodes: Episodes) -> Report:
    """Replay the saved controller on these episodes, recompute its rates and check every bound."""
    saved, report = read_certificate(certificate), Report()
    policy = saved["controller"]["policy"]
    episodes = episodes.spelled_as(
        {row[2] for row in policy}, {action for row in policy for action in row[3]}
    )
    if not report._require(saved["digest"] == digest(episodes), "the certificate was made for another table"):
        return report
    steps = recheck.list_histories(episodes)
    numbered = [claim["t"] for claim in saved["steps"]] == list(range(1, len(steps) + 1))
    if report._require(numbered, f"the table has steps 1 to {len(steps)}, and the certificate has others"):
        achieved = _replay(saved["controller"], steps, report)
        if not report.false:
            _check_bounds(saved, steps, achieved, report)
    return report


def _replay(controller: dict[str, Any], steps: list[list[History]], report: Report) -> list[float]:
    """The controller's rates, if it gives the expert's law after every history."""
    update = {tuple(row[:-1]): row[-1] for row in controller["update"]}
    policy = {tuple(row[:-1]): row[-1] for row in controller["policy"]}
    repeats = len(controller["update"]) + len(controller["policy"]) - len(update) - len(policy)
    report._require(not repeats, "the controller lists one input twice")
    clocked = controller["update"][0][0] is not None
    codes: list[Any] = [0]
    rates: list[float] = []
    for t, step in enumerate(steps, 1):
        clock = t if clocked else None
        codes = [update.get((clock, codes[h.parent], h.action, h.observation)) for h in step]
        for h, code in zip(step, codes, strict=True):
            law = policy.get((clock, code, h.observation), {})
            if not all(
                isclose(law.get(a, 0), h.law.get(a, 0), rel_tol=10 * TOLERANCE) for a in {*law, *h.law}
            ):
                report.false.append(
                    f"step {t}: on seeing {h.observation!r} the controller departs from the expert"
                )
                return rates
        rates.append(rate(step, codes))
    return rates


def _check_bounds(
    saved: dict[str, Any], steps: list[list[History]], achieved: list[float], report: Report
) -> None:
    conflicts = recheck.find_conflicts(steps)
    complete = [
        all(h.observation in found for h in step) for step, found in zip(steps, conflicts, strict=True)
    ]
    evidence = {entry["t"]: entry for entry in saved["evidence"]}
    alive = [sum(h.mass for h in step) for step in steps]
    for t, (claim, step, found) in enumerate(zip(saved["steps"], steps, conflicts, strict=True), 1):
        known = all(complete[t - 1 :])
        facts = {
            "alive": alive[t - 1],
            "histories": len(step),
            "achieved": achieved[t - 1],
            "instantaneous": rate(step, (h.quotient for h in step)),
            "strong": rate(step, (h.future for h in step)),
            "history": rate(step, range(len(step))),
            "a4": len({(h.quotient, frozenset(h.children)) for h in step}) == len({h.quotient for h in step}),
        }
        given = evidence.get(t, {"cliques": [], "colouring": []})
        cliques = _cliques(given["cliques"], step, found, t, report) if known else []
        checked, is_minimum, transitive = recheck.step_bound(step, found, cliques, claim["lower"])
        if known and claim["transitive"] is not None:
            facts["transitive"] = transitive
        for name, value in facts.items():
            same = isinstance(claim.get(name), int | float) and abs(claim[name] - value) <= TOLERANCE
            shown = value if isinstance(value, int) else round(value, 10)
            report._require(same, f"step {t}: {name} is {shown}, not {claim.get(name)}")
        attained = min(achieved[t - 1], checked) if known and is_minimum else achieved[t - 1]
        if known and given["colouring"] and _is_proper(given["colouring"], step, found, t, report):
            attained = min(attained, rate(step, given["colouring"]))
        report._lower_bound(str(t), claim["lower"], checked, attained)
        if known:
            report._require(
                claim["upper"] >= attained - TOLERANCE, f"step {t}: nothing attains the upper bound"
            )
        else:
            report.unchecked.append(f"step {t}: transitivity and the upper bound; there are too many futures")

    total = saved["total"]
    shares = [share * row[2] for share, row in zip(alive, report.bounds, strict=True)]
    checked, attained = sum(shares), sum(share * bits for share, bits in zip(alive, achieved, strict=True))
    report._require(abs(total["upper"] - attained) <= TOLERANCE, f"the controller's total is {attained:.9f}")
    if checked + TOLERANCE < total["lower"] <= attained + TOLERANCE and all(complete):
        with suppress(recheck.TooLarge):
            checked = recheck.least_total(steps, conflicts, shares, total["lower"])
            attained = checked if checked < total["lower"] else attained
    report._lower_bound("total", total["lower"], checked, attained)
    _check_summary(saved, alive, report)


def _cliques(
    cliques: list[list[int]], step: list[History], conflicts: Conflicts, t: int, report: Report
) -> list[list[History]]:
    """The cliques whose histories really are pairwise incompatible."""
    valid = []
    for clique in cliques:
        group = [step[index] for index in clique if 0 <= index < len(step)]
        size = len(clique)
        sound = len(group) == size and len({h.observation for h in group}) == 1
        if report._require(
            sound and clashes(group, conflicts).sum() == size * (size - 1), f"step {t}: a clique is not one"
        ):
            valid.append(group)
    return valid


def _is_proper(
    colouring: list[int], step: list[History], conflicts: Conflicts, t: int, report: Report
) -> bool:
    cells: dict[tuple[str, int], dict[int, History]] = defaultdict(dict)
    for h, colour in zip(step, colouring, strict=False):
        cells[h.observation, colour][h.future] = h
    proper = len(colouring) == len(step) and not any(
        clashes(list(c.values()), conflicts).any() for c in cells.values()
    )
    return report._require(proper, f"step {t}: the colouring is not proper")


def _check_summary(saved: dict[str, Any], alive: list[float], report: Report) -> None:
    """`status` and `simultaneous` must follow from the bounds."""
    steps, total = saved["steps"], saved["total"]
    met = all(pair["upper"] - pair["lower"] <= TOLERANCE for pair in [total, *steps])
    report._require(
        saved["status"] == "bounded" or (saved["status"] == "exact" and met), "the status is wrong"
    )
    if saved["simultaneous"] is True:
        follows = all(step["achieved"] <= step["lower"] + TOLERANCE for step in steps)
        report._require(follows, "the controller does not attain every step's lower bound")
    elif saved["simultaneous"] is False:
        apart = total["lower"] - sum(share * step["upper"] for share, step in zip(alive, steps, strict=True))
        report._require(apart > TOLERANCE / 20, "the bounds do not show that the steps' minima conflict")
