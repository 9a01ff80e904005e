"""Claims about whether a compact learner finds the memory (§5.1, §5.2 and appendix D)."""

from __future__ import annotations

from typing import Any

from bmem.measure.trends import log_odds_slope, slope_interval
from bmem.runs.claims import Loader, rule
from bmem.runs.grades import Evidence, bits, fails, near, passes, span, success
from bmem.runs.records import Record
from bmem.runs.results import Runs
from bmem.runs.rules.anticipation import QUICK_BETA, cell, frozen_informed, reported
from bmem.runs.rules.method import RELIABLE, changes, confirming, earlier

SETTINGS: dict[str, dict[str, int]] = {
    "gap 6": {"gap2": 6},
    "gap 10": {"gap2": 10},
    "gap 20": {"gap2": 20},
    "16 modes shown": {"modes": 16},
    "32 modes shown": {"modes": 32},
}
PLAIN: dict[str, Any] = {"learner": "plain", "geometry": "sphere", "beta": None}
PLAIN_VARIANTS = {
    "plain": PLAIN,
    "no rate penalty": PLAIN | {"beta": 0},
    "scaffold and decoder": PLAIN | {"learner": "scaffold-future"},
    "tanh codes": PLAIN | {"geometry": "tanh"},
}


def five_settings(load: Loader, learner: str) -> dict[str, Runs]:
    """In the quick recipe."""
    beta = 1e-3 if learner == "plain" else QUICK_BETA
    return {n: earlier(cell(load, learner=learner, beta=beta, **given)) for n, given in SETTINGS.items()}


def confirmation(load: Loader) -> dict[str, Runs]:
    """The paper's head in the frozen recipe."""
    return {name: cell(load, learner="offset", beta=None, **given) for name, given in SETTINGS.items()}


def task_informed(load: Loader) -> dict[str, Runs]:
    """As the paper has it, with a forecaster, in the frozen recipe."""
    return {name: frozen_informed(load, **given) for name, given in SETTINGS.items()}


def plain_variants(load: Loader) -> dict[str, Runs]:
    """The tuning runs of the learners that have no forecaster, in the frozen recipe."""
    tuning = load("anticipation").where(tuning=True, recipe="frozen")
    return {name: tuning.where(**given) for name, given in PLAIN_VARIANTS.items()}


def best_variant(load: Loader) -> str:
    """The paper chooses by success in closed loop, before it looks at any rate."""
    success = {name: runs.mean("success") for name, runs in plain_variants(load).items()}
    return max(success, key=success.__getitem__)


def best_plain(load: Loader) -> dict[str, Runs]:
    variant = PLAIN_VARIANTS[best_variant(load)]
    return {name: cell(load, recipe="frozen", **variant, **given) for name, given in SETTINGS.items()}


def pooled(groups: dict[str, Runs]) -> Runs:
    return Runs(tuple((record["parameters"], record) for runs in groups.values() for record in runs))


def delay_rows(load: Loader) -> list[dict[str, Any]]:
    """Two rows for each unsupervised sole carrier: was a class still there when it was needed?"""
    rows = []
    for run, record in enumerate(
        reported(load).where(learner=["plain", "refinement", "curriculum"], leak=0.0)
    ):
        phases, which = dict(record["phases"]), {"run": run, "configuration": str(record["parameters"])}
        to_place = phases["gap1"] + phases["grasp"] + phases["gap2"] + 1
        rows.append({"distance": phases["gap1"] + 1, "passed": has_side(record), **which})
        rows.append({"distance": to_place, "passed": has_slot(record), **which})
    return rows


def has_side(record: Record) -> bool:
    return bool(record["grasp_sufficiency"] > 0.9)


def has_slot(record: Record) -> bool:
    return bool(record["relaxed"])


def first_gaps(load: Loader) -> dict[int, Runs]:
    """The plain learner, with only the wait before the grasp changed."""
    return cell(load, gap1=[2, 10, 20]).by("gap1")


def second_gaps(load: Loader) -> dict[str, dict[int, Runs]]:
    """Plain learners, with only the wait before the placement changed."""
    kinds = {"unit-length codes": {}, "tanh codes, frozen recipe": {"geometry": "tanh", "recipe": "frozen"}}
    return {
        name: dict(sorted(cell(load, gap2=[6, 10, 20], **given).by("gap2").items()))
        for name, given in kinds.items()
    }


def controls(load: Loader) -> dict[str, Runs]:
    names = {"a curriculum": "curriculum", "refinement": "refinement"}
    names |= {"copying an imitator": "imitator-state", "copying the forecaster": "teacher-state"}
    groups = {words: cell(load, gap2=20, learner=name) for words, name in names.items()}
    groups |= {words: confirming(runs) for words, runs in groups.items() if words.startswith("copying")}
    return {"longer training": cell(load, gap2=20, updates=6000)} | groups


def less_teaching(load: Loader) -> dict[str, Runs]:
    """The task-informed learner at gap 20, in the quick recipe."""
    ways: dict[str, dict[str, int]] = {
        "recorded actions": {},
        "every second step": {"stride": 2},
        "every fourth step": {"stride": 4},
        "a brief forecaster": {"teacher": 100, "teacher_batch": 256},
    }
    return {
        name: confirming(cell(load, gap2=20, learner="informed", beta=QUICK_BETA, **given))
        for name, given in ways.items()
    }


@rule("forecast-acquisition")
def forecast_acquisition(load: Loader) -> Evidence:
    groups, ours, informed = confirmation(load), five_settings(load, "forecast"), task_informed(load)
    plain, shrunken = best_plain(load), cell(load, gap2=20, learner="offset", recipe="quick")
    rates = [runs.passing.mean("rate", at="gap1") for runs in groups.values()]
    taught = pooled(groups)

    def listed(results: dict[str, Runs]) -> str:
        return (
            f"{pooled(results).count().fraction} ({', '.join(r.count().fraction for r in results.values())})"
        )

    return Evidence(
        f"The paper's head: {listed(groups)} sufficient at {span(rates)} bits; the best plain variant, with "
        f"{best_variant(load)}: {listed(plain)}; task-informed: {listed(informed)}; "
        f"our head, in the quick recipe: {listed(ours)}",
        {
            "four seeds in five pass": taught.count().share >= 32 / 40,
            "sufficient codes carry two bits": all(abs(rate - 2) <= 0.15 for rate in rates),
            **{
                f"forecasts work, and beat plain, at {name}": runs.count().works
                and runs.count().beats(plain[name].count())
                for name, runs in groups.items()
            },
        },
        [
            passes("event-agnostic", taught.count(), 36, 40),
            passes("event-agnostic at gap 20", groups["gap 20"].count(), 8),
            bits("in the first gap", rates, (2, 2.04)),
            passes("task-informed", pooled(informed).count(), 37, 40),
            fails("the best plain variant", pooled(plain).count(), 6, 40),
            passes("event-agnostic with 32 modes shown", groups["32 modes shown"].count(), 7),
        ],
        changes(taught),
        attempts=[shrunken, pooled(ours), taught],
    )


@rule("delay-hurts")
def delay_hurts(load: Loader) -> Evidence:
    """The paper's fit sets the grasp against the placement, so one decision must also fall by itself."""
    rows, attention = delay_rows(load), cell(load, gap2=20, learner="attention")
    distances, passed, clusters = (
        [row[key] for row in rows] for key in ("distance", "passed", "configuration")
    )
    slope, (low, high) = log_odds_slope(distances, passed), slope_interval(distances, passed, clusters)
    waits = first_gaps(load)
    grasps = {gap: runs.count(has_side) for gap, runs in waits.items()}
    placements = " and ".join(
        f"from {runs[6].count(has_slot).fraction} to {runs[20].count(has_slot).fraction} with {name}"
        for name, runs in second_gaps(load).items()
    )
    return Evidence(
        f"Over {len(rows) // 2} runs the log-odds change by {slope:+.3f} a step ({low:+.2f} to {high:+.2f}, "
        f"clustered by configuration), grasp and placement together; at first gaps of 2, 10 and 20 the grasp "
        f"alone gets {', '.join(count.fraction for count in grasps.values())}; from a second gap of 6 to 20 "
        f"the placement goes {placements}; attention succeeds {attention.mean('success'):.2f} at gap 20",
        {
            "the pooled slope is negative": high < 0,
            "the same decision fails more often after a longer wait": grasps[2].works
            and grasps[2].beats(grasps[20]),
            "attention does the task": attention.mean("strict_success") >= 0.85,
        },
        [
            near("the slope", slope, -0.146, 0.05),
            success("of attention", attention.mean("success"), (0.88, 1)),
        ],
        changes(*waits.values()),
        attempts=[cell(load, geometry=["sphere", "tanh"], gap2=[6, 10, 20]), waits[20]],
    )


@rule("teacher-state")
def teacher_state(load: Loader) -> Evidence:
    """We do not know which teacher the authors copied, so both count."""
    groups, control = controls(load), less_teaching(load)["recorded actions"].count()
    tried = [earlier(cell(load, gap2=20, learner=name)) for name in ("teacher-state", "imitator-state")]
    counts = {name: runs.count() for name, runs in groups.items()}
    listed = ", ".join(f"{name} {count.fraction}" for name, count in counts.items())
    return Evidence(
        f"At gap 20: {listed}; task-informed forecasts {control.fraction}",
        {f"{name} fails": count.fails_beside(control, at_most=2 / 8) for name, count in counts.items()},
        [fails(name, count, 2 if name.startswith("copying") else 1) for name, count in counts.items()],
        changes(*groups.values()),
        attempts=[*tried, groups["copying an imitator"]],
    )


@rule("codebook-slack")
def codebook_slack(load: Loader) -> Evidence:
    every = load("hidden-modes").where(task="readout-3", learner="informed", size=[8, 16, 24])
    runs = confirming(every)
    small, middle, large = (runs.where(size=size).count() for size in (8, 16, 24))
    rates = [
        group.passing.mean("rate", at="gap1") for group in runs.by("size").values() if len(group.passing)
    ]
    return Evidence(
        f"Readout-3: {small.fraction} at K = 8, {middle.fraction} at 16, {large.fraction} at 24; "
        f"sufficient codes carry {span(rates)} bits",
        {
            "16 codes do better than 8": middle.beats(small),
            "24 codes do better than 16": large.works and large.beats(middle),
            "sufficient codes carry three bits": all(abs(rate - 3) <= 0.25 for rate in rates),
        },
        [
            fails("K = 8", small, 0, 24),
            passes("K = 16", middle, 15, 24),
            passes("K = 24", large, 23, 24),
            bits("in the first gap", rates, (2.99, 3.17)),
        ],
        changes(runs),
        attempts=[earlier(every), runs],
    )


@rule("four-bit-join")
def four_bit_join(load: Loader) -> Evidence:
    two, join = frozen_informed(load).count(), frozen_informed(load, classes=4, size=[None, 64])
    small, large = (join.where(size=size).count() for size in (None, 64))
    return Evidence(
        f"Four bits: {small.fraction} at K = 16 and {large.fraction} at 64; two bits: {two.fraction}",
        {
            "four bits are learned with 64 codes": large.beats(small),
            "they are not learned with 16": small.fails_beside(two),
            "two bits are more reliable": two.share >= RELIABLE and two.beats(large),
        },
        [fails("K = 16", small, 0), passes("K = 64", large, 2)],
        attempts=[cell(load, learner="informed", classes=4, size=[None, 64]), join],
    )


def _at_both_betas(runs: Runs) -> list[Runs]:
    return [runs.where(beta=beta) for beta in (QUICK_BETA, 1e-3)]


@rule("sparse-supervision")
def sparse_supervision(load: Loader) -> Evidence:
    runs, agnostic = (cell(load, gap2=20, learner=name, stride=[2, 4]) for name in ("informed", "forecast"))
    second, fourth = (confirming(runs).where(stride=n).count() for n in (2, 4))
    others = [agnostic.where(stride=n).count().fraction for n in (2, 4)]
    return Evidence(
        f"Task-informed supervision at every second step gives {second.fraction}, and at every fourth "
        f"{fourth.fraction}; at two rate weights, our event-agnostic head gives {' and '.join(others)}",
        {"every second step will do": second.share >= 5 / 8, "every fourth will do": fourth.share >= 5 / 8},
        [passes("every second step", second, 8), passes("every fourth", fourth, 7)],
        changes(runs),
        attempts=[*_at_both_betas(agnostic), earlier(runs), confirming(runs)],
    )


@rule("cheap-teachers")
def cheap_teachers(load: Loader) -> Evidence:
    runs, starved = (
        cell(load, gap2=20, learner="informed", teacher=100, teacher_batch=n) for n in (256, None)
    )
    brief, recorded = confirming(runs).count(), less_teaching(load)["recorded actions"].count()
    return Evidence(
        f"{brief.fraction} with a 100-step forecaster at the paper's batch size ({starved.count().fraction} "
        f"with batches of 16, over two rate weights), {recorded.fraction} with recorded actions",
        {
            "a brief forecaster will do": brief.share >= 5 / 8,
            "recorded actions will do": recorded.share >= 5 / 8,
        },
        [passes("a 100-step forecaster", brief, 8), passes("recorded actions", recorded, 7)],
        changes(runs),
        attempts=[*_at_both_betas(starved), earlier(runs), confirming(runs)],
    )


@rule("strict-read-side")
def strict_read_side(load: Loader) -> Evidence:
    counts = {
        f"{design} at gap {gap}": [runs.where(learner=name).count() for name in ("informed", "plain")]
        for (design, gap), runs in load("read-side").by("design", "gap2").items()
    }
    listed = "; ".join(f"{name} {one.fraction} and {other.fraction}" for name, (one, other) in counts.items())
    return Evidence(
        f"With supervision and without: {listed}",
        {
            f"supervision works, and beats plain, for {name}": informed.works and informed.beats(plain)
            for name, (informed, plain) in counts.items()
        },
        [
            *(passes(f"supervised, {name}", informed, 16, 16) for name, (informed, _) in counts.items()),
            *(fails(f"plain, {name}", plain, 0) for name, (_, plain) in counts.items()),
        ],
    )


@rule("large-modes")
def large_modes(load: Loader) -> Evidence:
    """The relaxed gate passes a code that has lost the side, so rates are those of the full gate."""
    groups = {modes: cell(load, learner="offset", modes=modes) for modes in (16, 32, 128, 512)}
    counts = {modes: runs.count(lambda record: record["relaxed"]) for modes, runs in groups.items()}
    rates = [groups[modes].passing.mean("rate", at="gap1") for modes in (16, 32)]
    listed = ", ".join(f"{count.fraction} at M = {modes}" for modes, count in counts.items())
    full = ", ".join(runs.count().fraction for runs in groups.values())
    return Evidence(
        f"The relaxed gate passes {listed}, and the full gate {full}; through M = 32, sufficient codes carry "
        f"{span(rates)} bits",
        {
            "sufficient codes carry two bits": all(abs(rate - 2) <= 0.15 for rate in rates),
            **{
                f"more seeds pass at M = {m} than at 512": counts[m].works and counts[m].beats(counts[512])
                for m in (16, 32)
            },
        },
        [bits("through M = 32", rates, 2), fails("the relaxed gate at M = 512", counts[512], 3)],
        changes(*groups.values()),
        attempts=[cell(load, learner="forecast", modes=[16, 32, 512]), groups[512]],
    )
