"""Recheck a saved certificate against its table, trusting nothing that the solver did."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from math import isclose
from time import monotonic
from typing import Any

from bmem import progress
from bmem.episodes import Episodes, Reading
from bmem.exact.verifier import bounds
from bmem.exact.verifier.conflicts import Conflicts, find_conflicts
from bmem.exact.verifier.histories import History, Spans, equal_laws, list_histories, rate
from bmem.formats.certificate import digest
from bmem.formats.text import aligned, describe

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
    notes: list[str] = field(default_factory=list)
    reading: Reading | None = None

    def table(self) -> str:
        lines = describe(self.reading)
        if self.bounds:
            where, claimed, checked, verdicts = zip(*self.bounds, strict=True)
            figures = {"claimed bound": claimed, "checked bound": checked}
            columns = {
                name: [f"{abs(x) if abs(x) < 1e-7 else x:.6f}" for x in xs] for name, xs in figures.items()
            }
            lines += [aligned({"t": where, **columns, "verdict": verdicts}), ""]
        lines += [f"False: {fault}" for fault in self.false[:MOST_SHOWN]]
        lines += [f"Not checked: {claim}" for claim in self.unchecked[:MOST_SHOWN]]
        lines += self.notes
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

    def require(self, true: bool, fault: str) -> bool:
        if not true:
            self.false.append(fault)
        return true

    def lower_bound(
        self, where: str, claimed: float, checked: float, attained: float, slack: float = TOLERANCE
    ) -> None:
        name = where if where == "total" else f"step {where}"
        if claimed <= checked + slack:
            verdict = "holds"
        elif claimed <= attained + slack:
            verdict = "not checked"
            self.unchecked.append(
                f"{name}: the lower bound beyond {checked:.6f}; there was no room or time to enumerate it"
            )
        else:
            verdict = "false"
            self.false.append(f"{name}: the lower bound is {claimed}, but {attained:.9f} can be attained")
        self.bounds.append((where, claimed, checked, verdict))


def check(saved: dict[str, Any], episodes: Episodes, seconds: float) -> Report:
    """Replay the saved controller on these episodes, recompute its rates and check every bound."""
    report = Report(reading=episodes.reading)
    if not report.require(saved["digest"] == digest(episodes), "the certificate was made for another table"):
        return report
    progress.report("listing histories")
    steps = list_histories(episodes)
    numbered = [claim["t"] for claim in saved["steps"]] == list(range(1, len(steps) + 1))
    if report.require(numbered, f"the table has steps 1 to {len(steps)}, and the certificate has others"):
        progress.report("replaying the controller")
        achieved = _replay(saved["controller"], steps, report)
        if not report.false:
            _check_bounds(saved, steps, achieved, report, monotonic() + seconds)
        _check_hidden(saved["steps"], episodes, report)
    return report


def _replay(controller: dict[str, Any], steps: list[list[History]], report: Report) -> list[float]:
    """The controller's rates, if it gives the expert's law after every history."""
    update = {tuple(row[:-1]): row[-1] for row in controller["update"]}
    policy = {tuple(row[:-1]): row[-1] for row in controller["policy"]}
    repeats = len(controller["update"]) + len(controller["policy"]) - len(update) - len(policy)
    report.require(not repeats, "the controller lists one input twice")
    clocked = controller["update"][0][0] is not None
    codes: list[Any] = [0]
    rates: list[float] = []
    for t, step in enumerate(steps, 1):
        clock, spans = t if clocked else None, equal_laws(step)
        codes = [update.get((clock, codes[h.parent], h.action, h.observation)) for h in step]
        for h, code in zip(step, codes, strict=True):
            if code is None or not _is_law_of(h, policy.get((clock, code, h.observation), {}), spans):
                report.false.append(
                    f"step {t}: on seeing {h.observation!r} the controller departs from the expert"
                )
                return rates
        rates.append(rate(step, codes))
    return rates


def _is_law_of(h: History, law: dict[str, float], spans: Spans) -> bool:
    def fits(action: str) -> bool:
        least, most = spans[h.observation, action, h.law[action]] if action in h.law else (0.0, 0.0)
        return least * (1 - 10 * TOLERANCE) <= law.get(action, 0) <= most * (1 + 10 * TOLERANCE)

    return law == h.law or all(map(fits, {*law, *h.law}))


def _check_bounds(
    saved: dict[str, Any], steps: list[list[History]], achieved: list[float], report: Report, until: float
) -> None:
    progress.report("finding conflicts")
    conflicts = find_conflicts(steps, max(until, monotonic() + 1))
    evidence = {entry["t"]: entry for entry in saved["evidence"]}
    alive, minima = [sum(h.mass for h in step) for step in steps], []
    for t, (claim, step, found) in enumerate(zip(saved["steps"], steps, conflicts, strict=True), 1):
        progress.report(f"checking step {t} of {len(steps)}")
        facts = {
            "alive": alive[t - 1],
            "histories": len(step),
            "achieved": achieved[t - 1],
            "instantaneous": rate(step, (h.quotient for h in step)),
            "strong": rate(step, (h.future for h in step)),
            "history": rate(step, range(len(step))),
            "a4": len({(h.quotient, frozenset(h.children)) for h in step}) == len({h.quotient for h in step}),
        }
        if found.complete and claim["transitive"] is not None:
            facts["transitive"] = not found.matrices
        for name, value in facts.items():
            same = isinstance(claim.get(name), int | float) and abs(claim[name] - value) <= TOLERANCE
            shown = value if isinstance(value, int) else round(value, 10)
            report.require(same, f"step {t}: {name} is {shown}, not {claim.get(name)}")
        given = evidence.get(t, {"cliques": [], "colouring": []})
        cliques = _cliques(given["cliques"], step, found, t, report) if found.complete else []
        checked, is_minimum = bounds.step_bound(step, found, cliques, claim["lower"], until)
        attained = min(achieved[t - 1], checked) if is_minimum else achieved[t - 1]
        if found.complete and given["colouring"] and _is_proper(given["colouring"], step, found, t, report):
            attained = min(attained, rate(step, given["colouring"]))
        report.lower_bound(str(t), claim["lower"], checked, attained)
        minima.append(attained)
        if found.complete:
            report.require(
                claim["upper"] >= attained - TOLERANCE, f"step {t}: nothing attains the upper bound"
            )
        elif (
            claim["transitive"] is not None or given["cliques"] or not claim["upper"] >= attained - TOLERANCE
        ):
            report.unchecked.append(f"step {t}: transitivity and the upper bound; there was no room or time")

    total = saved["total"]
    shares = [share * row[2] for share, row in zip(alive, report.bounds, strict=True)]
    checked, attained = sum(shares), sum(share * bits for share, bits in zip(alive, achieved, strict=True))
    slack = TOLERANCE * max(1, len(steps) / 100)
    report.require(abs(total["upper"] - attained) <= slack, f"the controller's total is {attained:.9f}")
    if checked + slack < total["lower"] <= attained + slack and all(found.complete for found in conflicts):
        progress.report("checking the total")
        with suppress(bounds.TooLarge):
            checked = bounds.least_total(steps, conflicts, shares, total["lower"], until)
            attained = checked if checked < total["lower"] else attained
    report.lower_bound("total", total["lower"], checked, attained, slack)
    # The verifier's own sums decide, since the stated ones may each be off by the tolerance.
    apart = min(total["lower"], attained) - sum(
        share * bits for share, bits in zip(alive, minima, strict=True)
    )
    _check_summary(saved, apart if all(found.complete for found in conflicts) else None, alive, report)


def _cliques(
    cliques: list[list[int]], step: list[History], conflicts: Conflicts, t: int, report: Report
) -> list[list[int]]:
    """The vertices of the cliques whose histories really are pairwise incompatible."""
    valid = []
    for clique in cliques:
        group, size = [step[index] for index in clique if 0 <= index < len(step)], len(clique)
        vertices = [h.vertex for h in group]
        sound = len(set(vertices)) == size and len({h.observation for h in group}) == 1
        sound = sound and conflicts.among(vertices).sum() == size * (size - 1)
        if report.require(sound, f"step {t}: a clique is not one"):
            valid.append(vertices)
    return valid


def _is_proper(
    colouring: list[int], step: list[History], conflicts: Conflicts, t: int, report: Report
) -> bool:
    cells = defaultdict(set)
    for h, colour in zip(step, colouring, strict=False):
        cells[h.observation, colour].add(h.vertex)
    proper = len(colouring) == len(step) and not any(map(conflicts.any_among, cells.values()))
    return report.require(proper, f"step {t}: the colouring is not proper")


def _check_summary(saved: dict[str, Any], apart: float | None, alive: list[float], report: Report) -> None:
    """`status` and `simultaneous` must follow from the bounds. The total is `apart` from the minima."""
    steps, total = saved["steps"], saved["total"]
    gaps = [pair["upper"] - pair["lower"] for pair in [total, *steps]]
    report.require(all(gap >= 0 for gap in gaps), "a lower bound is above its upper bound")
    statuses = {"exact": all(gap <= TOLERANCE for gap in gaps), "bounded": any(gaps), "thin": True}
    report.require(statuses.get(saved["status"], False), "the status is wrong")
    stated = total["lower"] - sum(share * step["upper"] for share, step in zip(alive, steps, strict=True))
    if saved["simultaneous"] is True:
        follows = all(step["achieved"] <= step["lower"] + TOLERANCE for step in steps)
        report.require(follows, "the controller does not attain every step's lower bound")
    elif saved["simultaneous"] is False:
        conflict = min(stated, stated if apart is None else apart) > TOLERANCE / 20
        report.require(conflict, "the bounds do not show that the steps' minima conflict")
    else:
        settled = stated > TOLERANCE or all(step["achieved"] <= step["lower"] for step in steps)
        report.require(not settled, "simultaneous is left open, though the bounds settle it")


def _check_hidden(claims: list[dict[str, Any]], episodes: Episodes, report: Report) -> None:
    """(A2): every hidden state that a history leaves possible gives the same action law."""
    if not episodes.hidden:
        if any(claim.get("a2") is not None for claim in claims):
            report.notes.append("These episodes have no hidden values, so a2 is outside the check.")
        return
    chance = episodes.probabilities.tolist()
    at = {episode: 0 for episode, mass in enumerate(chance) if mass}
    for t, claim in enumerate(claims):
        seen, played = episodes.observations[:, t].tolist(), episodes.actions[:, t].tolist()
        states = list(zip(*(values[:, t].tolist() for values in episodes.hidden.values()), strict=True))
        rows = {e: ((before, seen[e]), states[e], played[e]) for e, before in at.items() if seen[e] >= 0}
        mass: dict[tuple[Any, ...], float] = defaultdict(float)
        for episode, (h, state, action) in rows.items():
            for key in ((h, None, None), (h, state, None), (h, None, action), (h, state, action)):
                mass[key] += chance[episode]
        holds = all(
            isclose(
                mass[h, s, a] / mass[h, s, None], mass[h, None, a] / mass[h, None, None], rel_tol=TOLERANCE
            )
            for h, s, a in set(rows.values())
        )
        report.require(
            claim.get("a2") in (None, holds), f"step {t + 1}: a2 is {holds}, not {claim.get('a2')}"
        )
        numbers: dict[Any, int] = {}
        at = {e: numbers.setdefault((h, action), len(numbers)) for e, (h, _, action) in rows.items()}
