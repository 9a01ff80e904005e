"""Claims about learning on the arm as the hidden modes multiply (§4.2, C.3)."""

from __future__ import annotations

from dataclasses import replace

from bmem.runs.claims import Loader, rule
from bmem.runs.grades import Evidence, bits, fails, passes, span, success, untested
from bmem.runs.results import ROUNDING, Runs
from bmem.runs.rules.method import RELIABLE, changes, does_better

SUCCESS_SLACK = 0.05


def chosen_beta(tuning: Runs) -> float:
    """The largest β whose mean closed-loop success is near the best. No rate enters the choice."""
    success = {beta: runs.mean("success") for beta, runs in tuning.by("beta").items()}
    return float(max(beta for beta in success if success[beta] >= max(success.values()) - SUCCESS_SLACK))


def by_modes(load: Loader, task: str, learner: str = "plain") -> dict[int, Runs]:
    runs = load("hidden-modes").where(task=task, learner=learner, tuning=False, updates=None)
    return dict(sorted(runs.by("modes").items()))


def _flat(groups: dict[int, Runs], phase: str, needed: float, slack: float, least_success: float) -> Evidence:
    rates = [runs.passing.mean("rate", at=phase) for runs in groups.values()]
    loose, strict = (
        [runs.mean(field) for runs in groups.values()] for field in ("success", "strict_success")
    )
    counts = ", ".join(f"{runs.count().fraction} at M = {modes}" for modes, runs in groups.items())
    return Evidence(
        f"{counts}; {span(rates)} bits in {phase}; success {span(loose)}, and strictly {span(strict)}",
        {
            "6 seeds in 8 pass at every M": all(runs.count().share >= RELIABLE for runs in groups.values()),
            "the rate stays at the requirement": all(abs(rate - needed) <= slack for rate in rates),
            "the policies do the task": min(strict) >= least_success,
        },
        changes=changes(*groups.values()),
    )


@rule("task-a-flat")
def task_a_flat(load: Loader) -> Evidence:
    groups = by_modes(load, "task-a")
    numbers = [
        bits("at the grasp", [runs.passing.mean("rate", at="grasp") for runs in groups.values()], (0, 0.1)),
        success("by M", [runs.mean("success") for runs in groups.values()], (0.91, 0.99)),
        *(passes(f"M = {modes}", runs.count(), 8) for modes, runs in groups.items()),
    ]
    return replace(_flat(groups, "grasp", needed=0, slack=0.2, least_success=0.85), numbers=numbers)


@rule("readout2-flat")
def readout2_flat(load: Loader) -> Evidence:
    groups = by_modes(load, "readout-2")
    numbers = [
        bits("in the first gap", [runs.passing.mean("rate", at="gap1") for runs in groups.values()], 2),
        success("by M", [runs.mean("success") for runs in groups.values()], (0.85, 0.96)),
        *(
            passes(f"M = {m}", groups[m].count(), 7) if m in groups else untested(f"M = {m}")
            for m in (32, 128, 512)
        ),
    ]
    return replace(_flat(groups, "gap1", needed=2, slack=0.15, least_success=0.8), numbers=numbers)


@rule("identification-grows")
def identification_grows(load: Loader) -> Evidence:
    """These rates are over all seeds: the claim is that a code is large, which needs no gate."""
    task_a, readout = (by_modes(load, task, "identification") for task in ("task-a", "readout-2"))
    small, large = (task_a[modes].mean("rate", at="grasp") for modes in (4, 512))
    few, many = (readout[modes].mean("rate", at="gap1") for modes in (32, 512))
    return Evidence(
        f"From {small:.2f} to {large:.2f} bits on Task A (success {task_a[512].mean('success'):.2f} at "
        f"M = 512) and from {few:.2f} to {many:.2f} on Readout-2",
        {"the rate rises on Task A": large - small >= 3, "the rate rises on Readout-2": many - few >= 0.25},
        [
            bits("on Task A at M = 4", small, 2.25),
            bits("on Task A at M = 512", large, 8.71),
            success("on Task A at M = 512", task_a[512].mean("success"), 0.19),
            bits("on Readout-2 at M = 32", few, 4.82),
            bits("on Readout-2 at M = 512", many, 7.49),
        ],
        changes(*task_a.values(), *readout.values()),
    )


@rule("separate-carrier")
def separate_carrier(load: Loader) -> Evidence:
    separate, shared = (by_modes(load, "task-a", name) for name in ("separate", "identification"))
    restored = [runs.mean("success") for runs in separate.values()]
    held = [runs.mean("second_rate", at="grasp") for runs in separate.values()]
    return Evidence(
        f"Success is {span(restored)} with a separate carrier, which holds {span(held)} bits, "
        f"and {span(shared[modes].mean('success') for modes in separate)} with a shared one",
        {
            f"it does better than a shared one at M = {modes}": does_better(runs, shared[modes])
            for modes, runs in separate.items()
        },
        [success("with it", restored, (0.9, 0.97)), bits("in it", held, (4.1, 6))],
        changes(*separate.values()),
    )


@rule("inverse-insufficient")
def inverse_insufficient(load: Loader) -> Evidence:
    groups = [by_modes(load, "task-a", name) for name in ("plain", "inverse", "plain-inverse")]
    plain, alone, both = ({modes: runs.count() for modes, runs in group.items()} for group in groups)
    words = ["Inverse-only passes " + ", ".join(f"{count.fraction} at M = {m}" for m, count in alone.items())]
    words += [
        f"added to imitation it passes {count.fraction} at M = {m}, where plain passes {plain[m].fraction}"
        for m, count in both.items()
    ]
    return Evidence(
        "; ".join(words),
        {
            "inverse-only fails where plain works": all(alone[m].fails_beside(plain[m]) for m in alone),
            "adding it changes nothing": all(
                abs(both[m].share - plain[m].share) <= 2 / 8 + ROUNDING for m in both
            ),
        },
        [
            *(fails(f"inverse-only at M = {modes}", count, 0) for modes, count in alone.items()),
            *(passes(f"added to imitation at M = {modes}", count, 8) for modes, count in both.items()),
        ],
        changes(*(runs for group in groups for runs in group.values())),
    )
