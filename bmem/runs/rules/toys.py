"""What learners find on the toys (C.1, C.2 and D.3)."""

from __future__ import annotations

import numpy as np

from bmem.runs.claims import Loader, rule
from bmem.runs.grades import Evidence, bits, fails, passes, untested
from bmem.runs.records import Record
from bmem.runs.rules.method import confirming, earlier

TOLERANCE = 0.05
# At the second gap's last step the cue is in view, so keeping it costs no rate there.
BEFORE_THE_CUE_RETURNS = (-4, -3)


def recovers(record: Record) -> bool:
    """Is the code sufficient, and its rate on the staircase at every step?"""
    return record["sufficient"] and np.allclose(record["rate"], record["required"], rtol=0, atol=TOLERANCE)


def falls_short(record: Record) -> bool:
    """Is the rate below the requirement at some step?"""
    return bool((np.subtract(record["required"], record["rate"]) > TOLERANCE).any())


def finds_quotient(record: Record) -> bool:
    return bool(record["outcome"] == "quotient")


@rule("toy-recovery")
def toy_recovery(load: Loader) -> Evidence:
    sweep = load("toys").where(task="reveal", demonstrations=0, learning_rate=None)
    gentle, collapsed = (
        sweep.where(beta=[beta for beta in sweep.by("beta") if beta <= 0.1]),
        sweep.where(beta=0.3).count(falls_short),
    )
    every_cell = all(cell.count(recovers).share > 0.5 for cell in gentle.by("learner", "beta").values())
    return Evidence(
        f"{gentle.count(recovers).fraction} seeds recover 0, 0, 1, 2 for beta up to 0.1; "
        f"{collapsed.fraction} collapse at 0.3, and {sweep.where(beta=1).count(falls_short).fraction} at 1, "
        "beyond the paper's sweep",
        {
            "most seeds recover at each beta up to 0.1": every_cell,
            "most collapse at 0.3": collapsed.share > 0.5,
        },
        [bits("above the staircase", gentle.passing.mean("surplus"), 0)],
    )


@rule("toy-finite-sample")
def toy_finite_sample(load: Loader) -> Evidence:
    sweep = load("toys").where(task="gap", demonstrations=512).by("beta")
    bearable = max((beta for beta, runs in sweep.items() if runs.count().works), default=0)
    free, pressed, crushed = sweep[0], sweep[bearable], sweep[max(sweep)].count()
    nuisance, surplus = (
        [runs.passing.mean(field) for runs in (free, pressed)] for field in ("nuisance", "surplus")
    )
    cleaner = all(before - after >= TOLERANCE for before, after in (nuisance, surplus))
    return Evidence(
        f"From beta 0 to {bearable:g}, nuisance goes from {nuisance[0]:.2f} to {nuisance[1]:.2f} bit a step "
        f"and surplus from {surplus[0]:.2f} to {surplus[1]:.2f}; {free.count().fraction} seeds are "
        f"sufficient at 0 and {crushed.fraction} at {max(sweep):g}",
        {
            "pressure removes nuisance and surplus": cleaner,
            "too much loses sufficiency": free.count().works and free.count().beats(crushed),
        },
    )


@rule("toy-carriers")
def toy_carriers(load: Loader) -> Evidence:
    carriers = load("toys").where(task="gap", gap2=6, demonstrations=0, beta=0.003).by("learner")
    code, continuous = carriers["plain"], carriers["continuous"]
    tight, loose = (runs.passing.mean("bound", at="gap1") for runs in (code, continuous))
    understating = carriers["bypass"].keep(lambda record: record["success"] >= 0.99).count(falls_short)
    return Evidence(
        f"Where 2 bits are needed the continuous carrier's bound is {loose:.1f} and the code's {tight:.1f}; "
        f"{understating.fraction} successful bypasses read out less than the requirement",
        {
            "both carriers work": code.count().works and continuous.count().works,
            "the continuous bound is looser": loose >= tight + 1,
            "a successful bypass understates": understating.passed > 0,
        },
        [bits("of the continuous bound", loose, 6.9)],
    )


@rule("toy-interventions")
def toy_interventions(load: Loader) -> Evidence:
    sweep = load("toys").where(task="gap", gap2=[6, 10, 15], demonstrations=0, beta=0.03)
    names = ["plain", "refinement", "scaffold"]
    hurried, longer = (sweep.where(learner=names, updates=updates) for updates in (None, 6000))
    full = confirming(longer)
    plain, refined, scaffold = (full.where(learner=name).count() for name in names)
    by_gap = [{name: runs.where(learner=name).count() for name in names} for runs in full.by("gap2").values()]
    return Evidence(
        f"Pooled over second gaps of 6, 10 and 15, on the authors' schedule: plain {plain.fraction}, "
        f"refinement {refined.fraction}, scaffold {scaffold.fraction}; on a shorter one, "
        f"{', '.join(hurried.where(learner=name).count().fraction for name in names)}",
        {
            "the scaffold beats plain": scaffold.beats(plain),
            "it works at every gap": all(counts["scaffold"].works for counts in by_gap),
            "refinement does not beat plain": not refined.beats(plain),
        },
        attempts=[hurried, earlier(longer), full],
    )


@rule("stochastic-learning")
def stochastic_learning(load: Loader) -> Evidence:
    """The authors' network decides if it has the whole sweep. Otherwise the toy network stands in."""
    networks = {name: runs.by("beta") for name, runs in load("stochastic").by("network").items()}
    judged = "authors" if networks["authors"].keys() >= networks["toy"].keys() else "toy"
    free, *pressed = (runs.count(finds_quotient) for _, runs in sorted(networks[judged].items()))
    failures = load("stochastic").where(network=judged).keep(lambda record: not finds_quotient(record))
    collapsed = failures.count(lambda record: record["outcome"] == "collapsed")
    theirs = {beta: runs.count(finds_quotient) for beta, runs in networks["authors"].items()}
    listed = {
        name: ", ".join(f"{runs.count(finds_quotient).fraction} at {beta:g}" for beta, runs in sweep.items())
        for name, sweep in networks.items()
    }
    return Evidence(
        f"By beta, the authors' network finds the quotient on {listed['authors']}, and a toy network on "
        f"{listed['toy']}; {collapsed.fraction} failures of the {judged} network collapse",
        {
            "the quotient is found without rate pressure": free.works,
            "it is lost under any pressure": all(count.fails_beside(free) for count in pressed),
            "the failures collapse": collapsed.share > 0.5,
        },
        [
            passes("the authors' network at beta 0", theirs[0], 4),
            *(
                fails(f"beta {beta:g}", theirs[beta], 0)
                if beta in theirs
                else untested(f"the authors' network at beta {beta:g}")
                for beta in (0.01, 0.03, 0.1)
            ),
        ],
        [] if judged == "authors" else ["a toy network, with raw codes and looked-up symbols"],
    )


@rule("rereveal-open-loop")
def rereveal_open_loop(load: Loader) -> Evidence:
    decoders = [
        load("toys").where(task="rereveal", beta=0.1, learner=name) for name in ("open-loop", "future")
    ]
    blind, sighted = (
        np.array([runs.passing.mean("rate", at=gap) for gap in ("gap1", BEFORE_THE_CUE_RETURNS)])
        for runs in decoders
    )
    return Evidence(
        f"At beta 0.1 the open-loop target keeps {blind[0]:.2f} and {blind[1]:.2f} bits where the "
        f"side-information decoder keeps {sighted[0]:.2f} and {sighted[1]:.2f}",
        {
            "both learners work": all(runs.count().works for runs in decoders),
            "the open-loop target keeps more in both gaps": bool((blind - sighted >= 0.5).all()),
        },
        [
            bits("open-loop, in the first gap", blind[0], 2.06),
            bits("open-loop, in the second gap", blind[1], 1.29),
            bits("with side information, in the first gap", sighted[0], 1.12),
            bits("with side information, in the second gap", sighted[1], 0.08),
        ],
    )
