"""Claims about learning on A′ (§4.3, C.5), and the audits of how it is measured (B.4 to B.7)."""

from __future__ import annotations

import numpy as np

from bmem.runs.claims import Loader, rule
from bmem.runs.grades import Evidence, Number, bits, fails, near, passes, span, success
from bmem.runs.records import Record, phases_of
from bmem.runs.results import Runs
from bmem.runs.rules.method import RELIABLE, changes, confirming, does_better, earlier

GAPS = {"gap1": 2, "gap2": 1}
LARGEST_LEAK = 0.008
QUICK_BETA = 6e-3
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
    "recipe",
    "gap1",
    "batch",
    "width",
    "learning_rate",
    "decay",
    "draws",
    "episodes",
)
USUAL = {"learner": "plain", "gap2": 6, "geometry": "sphere", "leak": 0.0, **dict.fromkeys(UNSET)}


def reported(load: Loader) -> Runs:
    return load("anticipation").where(tuning=False)


def cell(load: Loader, **given: object) -> Runs:
    """The reported runs that differ from the plain learner on the usual task in these parameters alone."""
    return reported(load).where(**USUAL | given)


def frozen_informed(load: Loader, **given: object) -> Runs:
    return cell(load, **{"learner": "informed", "recipe": "frozen", "beta": None} | given)


def plain(load: Loader) -> Runs:
    return cell(load, geometry=["sphere", "tanh"])


def audited(load: Loader) -> Runs:
    """The runs of §4.3 and of the injected leak, on which the estimators and the gates are compared."""
    six = cell(
        load, learner=["plain", "bypass"], geometry=["sphere", "tanh"], leak=[0.0, 0.002, LARGEST_LEAK]
    )
    return Runs(six.planned + earlier(cell(load, learner="informed", gap2=[6, 20])).planned, six.strict)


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


@rule("aprime-staircase")
def aprime_staircase(load: Loader) -> Evidence:
    informed = cell(load, learner="informed", gap2=[6, 20])
    first, second = informed.where(beta=[1e-3, 2e-3]), informed.where(beta=QUICK_BETA)
    runs = confirming(second)
    groups = runs.by("gap2")
    rates = {gap: [group.passing.mean("rate", at=gap) for group in groups.values()] for gap in GAPS}
    loose, strict = (
        [group.mean(field) for group in groups.values()] for field in ("success", "strict_success")
    )
    gentler = [group.passing.mean("rate", at="gap2") for group in first.by("gap2", "beta").values()]
    return Evidence(
        f"At gaps 6 and 20, {runs.count().fraction} seeds pass, with {span(rates['gap1'])} bits before the "
        f"grasp and {span(rates['gap2'])} after ({span(gentler)} at lower rate weights); "
        f"success {span(loose)}, and strictly {span(strict)}",
        {
            "6 seeds in 8 pass at each gap": all(g.count().share >= RELIABLE for g in groups.values()),
            "two bits, then one": all(abs(rate - GAPS[gap]) <= 0.15 for gap in GAPS for rate in rates[gap]),
            "the policies do the task": min(strict) >= 0.9,
        },
        [
            bits("before the grasp", rates["gap1"], (2.03, 2.09)),
            bits("after it", rates["gap2"], 1),
            success("by gap", loose, (0.96, 1)),
            *(passes(f"gap {gap}", group.count(), 8) for gap, group in groups.items()),
        ],
        changes(runs),
        attempts=[first, earlier(second), runs],
    )


@rule("plain-trajectories")
def plain_trajectories(load: Loader) -> Evidence:
    sphere, tanh = (cell(load, geometry=name) for name in ("sphere", "tanh"))
    runs = sphere if len(sphere.passing) else tanh

    def below(record: Record) -> bool:
        return any(in_gap(record, "rate", gap).mean() < needed - 0.1 for gap, needed in GAPS.items())

    low = runs.keep(lambda record: not record["sufficient"]).count(below)
    return Evidence(
        f"Plain training passes {sphere.count().fraction} with unit-length codes and {tanh.count().fraction} "
        f"with the corridor's; {low.fraction} failed seeds of the {'first' if runs is sphere else 'second'} "
        "kind are below the requirement in a gap",
        {"some seeds pass": len(runs.passing) > 0, "a failed seed is below the requirement": low.passed > 0},
        changes=changes(runs),
        attempts=[] if runs is sphere else [sphere, tanh],
    )


@rule("estimator-controls")
def estimator_controls(load: Loader) -> Evidence:
    runs = audited(load)
    shift, most = runs.values("miller_madow_shift").max(), max(map(excess, plain(load)))
    counts = [sum(record["thresholds"][level] for record in runs) for level in ("0.8", "0.9", "0.95")]
    steady = counts[1] > 0 and all(abs(count - counts[1]) <= 0.05 * counts[1] for count in counts)
    return Evidence(
        f"Miller-Madow moves sufficiency by at most {shift:.3f}; of {len(runs)} runs, {counts[0]}, "
        f"{counts[1]} and {counts[2]} pass at the three thresholds; finer bins explain at most {most:.2f} "
        f"bit of a plain code beyond the null",
        {
            "Miller-Madow moves sufficiency little": shift <= 0.03,
            "the thresholds agree": steady,
            "finer bins explain at most 0.1 bit": most <= 0.1,
        },
        [
            near("Miller-Madow's shift", shift, (0, 0.014), 0),
            bits("that finer bins explain", most, (0, 0.08)),
        ],
        changes(runs),
    )


@rule("gate-sensitivity")
def gate_sensitivity(load: Loader) -> Evidence:
    runs = audited(load).where(geometry="sphere")
    lenient = runs.keep(lambda record: record["relaxed"] and not record["sufficient"])
    return Evidence(
        f"Of {len(runs)} runs with unit-length codes, {runs.count(lambda record: record['relaxed']).passed} "
        f"pass the relaxed gate and {runs.count().passed} the full one; {len(lenient)} pass the relaxed gate "
        f"alone, with success {lenient.mean('success'):.2f} (strictly {lenient.mean('strict_success'):.2f})",
        {"a run passes the relaxed gate alone": len(lenient) > 0, "a run passes both": len(runs.passing) > 0},
    )


@rule("injected-leak")
def injected_leak(load: Loader) -> Evidence:
    clean, leaky = cell(load), cell(load, leak=LARGEST_LEAK)
    correct = leaky.keep(places_correctly)
    flagged = correct.count(low_rate_flag)
    false_alarm, probe = clean.records[0]["probe"], leaky.records[0]["probe"]
    return Evidence(
        f"An 8 mm leak takes success from {clean.mean('success'):.2f} to {leaky.mean('success'):.2f}; "
        f"{len(correct)}/{len(leaky)} policies then find the slot, and the flag catches {flagged.passed} of "
        f"them; the probe's accuracy goes from {false_alarm['accuracy']:.2f} to {probe['accuracy']:.2f}",
        {
            "the leak raises success": does_better(leaky, clean),
            # A flag cannot miss a leak that no policy uses.
            "the flag misses most policies that use it": leaky.count(places_correctly).works
            and flagged.share < 0.5,
            "the probe finds the leak, and no other": probe["found"] and not false_alarm["found"],
        },
        [fails("runs flagged", leaky.count(low_rate_flag), 1, 96)],
        changes(clean, leaky),
    )


@rule("fresh-recordings")
def fresh_recordings(load: Loader) -> Evidence:
    task_a = load("hidden-modes").where(task="task-a", tuning=False)
    steady = {
        "Task A": task_a.where(learner="plain"),
        "event-agnostic A′": cell(load, learner="offset", gap2=[6, 10, 20], modes=[None, 16, 32]),
    }
    fickle = {
        "identification": task_a.where(learner="identification"),
        "512 modes shown": cell(load, learner="offset", modes=512),
    }
    same = {
        name: runs.count(lambda record: record["sufficient"] == record["sufficient_again"])
        for name, runs in (steady | fickle).items()
    }
    return Evidence(
        "Verdicts kept on a second recording: " + ", ".join(f"{n} {c.fraction}" for n, c in same.items()),
        {
            f"{name} passes, and keeps its verdicts": runs.count().works and same[name].share >= 0.9
            for name, runs in steady.items()
        },
        [
            Number(
                f"{name} keeps {same[name].fraction} verdicts, and the paper loses some", same[name].share < 1
            )
            for name in fickle
        ],
        changes(*steady.values()),
        attempts=[cell(load, learner="forecast", modes=[None, 16, 32]), steady["event-agnostic A′"]],
    )
