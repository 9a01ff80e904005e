"""Claims about learning on A′ (§4.3, C.5), and the audits of how it is measured (B.4 to B.7)."""

from __future__ import annotations

import numpy as np

from bmem.runs.claims import Finding, Loader, rule
from bmem.runs.records import Record, phases_of
from bmem.runs.results import Runs
from bmem.runs.rules.modes import RELIABLE, span

GAPS = {"gap1": 2, "gap2": 1}
LARGEST_LEAK = 0.008
FROZEN_BETA = 6e-3
UNSET = (
    "modes",
    "classes",
    "size",
    "teacher",
    "teacher_batch",
    "stride",
    "wobble",
    "jitter",
    "updates",
    "without",
)
USUAL = {"learner": "plain", "gap2": 6, "geometry": "sphere", "leak": 0.0, **dict.fromkeys(UNSET)}


def reported(load: Loader) -> Runs:
    return load("anticipation").where(tuning=False)


def cell(load: Loader, **changes: object) -> Runs:
    """The reported runs that differ from the plain learner on the usual task in these parameters alone."""
    return reported(load).where(**USUAL | changes)


def plain(load: Loader) -> Runs:
    return cell(load, geometry=["sphere", "tanh"])


def audited(load: Loader) -> Runs:
    """The runs of §4.3 and of the injected leak, on which the estimators and the gates are compared."""
    six = cell(
        load, learner=["plain", "bypass"], geometry=["sphere", "tanh"], leak=[0.0, 0.002, LARGEST_LEAK]
    )
    return Runs(six.planned + cell(load, learner="informed", gap2=[6, 20]).planned, six.strict)


def in_gap(record: Record, field: str, gap: str) -> np.ndarray:
    return np.array(record[field], float)[np.array(phases_of(record)) == gap]


def excess(record: Record) -> float:
    """The most that any finer binning explains of a gap's rate, beyond what it explains of shuffled codes."""
    return float(max(null - rate for binnings in record["finer"].values() for rate, null in binnings))


def places_correctly(record: Record) -> bool:
    return bool(record["slot_error"] < 0.05)


def low_rate_flag(record: Record) -> bool:
    """The paper's flag A: the right slot, from a code with too few bits to have carried it."""
    return places_correctly(record) and bool(in_gap(record, "rate", "gap2").mean() < 0.9)


def _staircase(runs: Runs) -> Finding:
    groups = runs.by("gap2", "beta").values()
    rates = {gap: [group.passing.mean("rate", at=gap) for group in groups] for gap in GAPS}
    successes = [group.mean("success") for group in groups]
    ours = (
        f"{runs.count().fraction} seeds pass, with {span(rates['gap1'])} bits before the grasp and "
        f"{span(rates['gap2'])} after; success {span(successes)}"
    )
    on_staircase = all(abs(rate - GAPS[gap]) <= 0.15 for gap in GAPS for rate in rates[gap])
    return ours, on_staircase and all(g.count().share >= RELIABLE for g in groups) and min(successes) >= 0.9


@rule("aprime-staircase")
def aprime_staircase(load: Loader) -> Finding:
    informed = cell(load, learner="informed", gap2=[6, 20])
    ours, agrees = _staircase(informed.where(beta=FROZEN_BETA))
    first = _staircase(informed.where(beta=[1e-3, 2e-3]))[0]
    return (
        f"At gaps 6 and 20, {ours}. That is a second attempt. In the first, at lower rate weights, {first}",
        agrees,
    )


@rule("plain-trajectories")
def plain_trajectories(load: Loader) -> Finding:
    runs = plain(load)
    failed = runs.keep(lambda record: not record["sufficient"])
    low = failed.count(
        lambda r: any(in_gap(r, "rate", gap).mean() < bits - 0.1 for gap, bits in GAPS.items())
    )
    shapes = {"sphere": "unit-length codes", "tanh": "the corridor's codes"}
    counts = " and ".join(f"{g.count().fraction} with {shapes[n]}" for n, g in runs.by("geometry").items())
    ours = f"Plain training passes {counts}; {low.fraction} failed seeds are below the requirement in a gap"
    return ours, runs.count().passed > 0 and low.passed > 0


@rule("estimator-controls")
def estimator_controls(load: Loader) -> Finding:
    runs = audited(load)
    shift, most = runs.values("miller_madow_shift").max(), max(map(excess, plain(load)))
    counts = [sum(record["thresholds"][level] for record in runs) for level in ("0.8", "0.9", "0.95")]
    ours = (
        f"Miller-Madow moves sufficiency by at most {shift:.3f}; of {len(runs)} runs, {counts[0]}, "
        f"{counts[1]} and {counts[2]} pass at the three thresholds; finer bins explain at most {most:.2f} "
        f"bit of a plain code beyond the null"
    )
    steady = counts[1] > 0 and all(abs(count - counts[1]) <= 0.05 * counts[1] for count in counts)
    return ours, bool(shift <= 0.03) and steady and most <= 0.1


@rule("gate-sensitivity")
def gate_sensitivity(load: Loader) -> Finding:
    runs = audited(load)
    lenient = runs.count(lambda record: record["relaxed"] and not record["sufficient"])
    ours = (
        f"Of {len(runs)} runs, {runs.count(lambda record: record['relaxed']).passed} pass the relaxed gate "
        f"and {runs.count().passed} the full one; {lenient.passed} pass the relaxed gate alone"
    )
    return ours, lenient.passed > 0 and runs.count().passed > 0


@rule("injected-leak")
def injected_leak(load: Loader) -> Finding:
    clean, leaky = cell(load), cell(load, leak=LARGEST_LEAK)
    correct = leaky.keep(places_correctly)
    flagged = correct.count(low_rate_flag)
    false_alarm, probe = clean.records[0]["probe"], leaky.records[0]["probe"]
    ours = (
        f"An 8 mm leak takes success from {clean.mean('success'):.2f} to {leaky.mean('success'):.2f}; "
        f"{len(correct)}/{len(leaky)} policies then find the slot, and the flag catches {flagged.passed} of "
        f"them; the probe's accuracy goes from {false_alarm['accuracy']:.2f} to {probe['accuracy']:.2f}"
    )
    used = leaky.count(places_correctly).works  # A flag cannot miss a leak that no policy uses.
    return ours, used and flagged.share < 0.5 and probe["found"] and not false_alarm["found"]


@rule("fresh-recordings")
def fresh_recordings(load: Loader) -> Finding:
    task_a = load("hidden-modes").where(task="task-a", tuning=False)
    groups = {"Task A": task_a.where(learner="plain"), "A′": cell(load, learner="informed", gap2=[6, 20])}
    groups["identification"] = task_a.where(learner="identification")
    same = {
        name: runs.count(lambda r: r["sufficient"] == r["sufficient_again"]) for name, runs in groups.items()
    }
    ours = "Verdicts kept on a second recording: " + ", ".join(f"{n} {c.fraction}" for n, c in same.items())
    return ours, all(same[name].share >= 0.9 and groups[name].count().works for name in ("Task A", "A′"))
