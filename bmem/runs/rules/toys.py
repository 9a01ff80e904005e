"""What learners find on the toys (C.1, C.2 and D.3)."""

from __future__ import annotations

import numpy as np

from bmem.runs.claims import Finding, Loader, rule
from bmem.runs.records import Record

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
def toy_recovery(load: Loader) -> Finding:
    sweep = load("toys").where(task="reveal", demonstrations=0, learning_rate=None)
    gentle, collapsed = (
        sweep.where(beta=[beta for beta in sweep.by("beta") if beta <= 0.1]),
        sweep.where(beta=0.3).count(falls_short),
    )
    every_cell = all(cell.count(recovers).share > 0.5 for cell in gentle.by("learner", "beta").values())
    return (
        f"{gentle.count(recovers).fraction} seeds recover 0, 0, 1, 2 for beta up to 0.1; "
        f"{collapsed.fraction} collapse at 0.3, and {sweep.where(beta=1).count(falls_short).fraction} at 1, "
        "beyond the paper's sweep"
    ), every_cell and collapsed.share > 0.5


@rule("toy-finite-sample")
def toy_finite_sample(load: Loader) -> Finding:
    sweep = load("toys").where(task="gap", demonstrations=512).by("beta")
    bearable = max((beta for beta, runs in sweep.items() if runs.count().works), default=0)
    free, pressed, crushed = sweep[0], sweep[bearable], sweep[max(sweep)].count()
    nuisance, surplus = (
        [runs.passing.mean(bits) for runs in (free, pressed)] for bits in ("nuisance", "surplus")
    )
    cleaner = all(before - after >= TOLERANCE for before, after in (nuisance, surplus))
    return (
        f"From beta 0 to {bearable:g}, nuisance goes from {nuisance[0]:.2f} to {nuisance[1]:.2f} bit a step "
        f"and surplus from {surplus[0]:.2f} to {surplus[1]:.2f}; {free.count().fraction} seeds are "
        f"sufficient at 0 and {crushed.fraction} at {max(sweep):g}"
    ), cleaner and free.count().works and free.count().beats(crushed)


@rule("toy-carriers")
def toy_carriers(load: Loader) -> Finding:
    carriers = load("toys").where(task="gap", gap2=6, demonstrations=0, beta=0.003).by("learner")
    code, continuous = carriers["plain"], carriers["continuous"]
    tight, loose = (runs.passing.mean("bound", at="gap1") for runs in (code, continuous))
    understating = carriers["bypass"].keep(lambda record: record["success"] >= 0.99).count(falls_short)
    return (
        f"Where 2 bits are needed the continuous carrier's bound is {loose:.1f} and the code's {tight:.1f}; "
        f"{understating.fraction} successful bypasses read out less than the requirement"
    ), code.count().works and continuous.count().works and loose >= tight + 1 and understating.passed > 0


@rule("toy-interventions")
def toy_interventions(load: Loader) -> Finding:
    """A short schedule was tried first. The authors' own is nearer the paper, so it decides."""
    sweep = load("toys").where(task="gap", gap2=[6, 10, 15], demonstrations=0, beta=0.03)
    first, (plain, refined, scaffold) = (
        [sweep.where(learner=name, updates=updates).count() for name in ("plain", "refinement", "scaffold")]
        for updates in (None, 6000)
    )
    return (
        f"Pooled over second gaps of 6, 10 and 15, on the authors' schedule: plain {plain.fraction}, "
        f"refinement {refined.fraction}, scaffold {scaffold.fraction}. A first, shorter attempt gave "
        f"{', '.join(count.fraction for count in first)}"
    ), scaffold.works and scaffold.beats(plain) and not refined.beats(plain)


@rule("stochastic-learning")
def stochastic_learning(load: Loader) -> Finding:
    networks = load("stochastic").by("network")
    free, *pressed = (runs.count(finds_quotient) for runs in networks["toy"].by("beta").values())
    failures = networks["toy"].keep(lambda record: not finds_quotient(record))
    collapsed = failures.count(lambda record: record["outcome"] == "collapsed")
    return (
        f"The toy network finds the quotient on {free.fraction} seeds at beta 0 and on "
        f"{', '.join(count.fraction for count in pressed)} at 0.01, 0.03, 0.1; {collapsed.fraction} "
        "failures collapse. Our copy of the authors' network finds it on "
        f"{networks['authors'].count(finds_quotient).fraction} at beta 0"
    ), free.works and all(map(free.beats, pressed)) and collapsed.share > 0.5


@rule("rereveal-open-loop")
def rereveal_open_loop(load: Loader) -> Finding:
    decoders = [
        load("toys").where(task="rereveal", beta=0.1, learner=name) for name in ("open-loop", "future")
    ]
    blind, sighted = (
        np.array([runs.passing.mean("rate", at=gap) for gap in ("gap1", BEFORE_THE_CUE_RETURNS)])
        for runs in decoders
    )
    return (
        f"At beta 0.1 the open-loop target keeps {blind[0]:.2f} and {blind[1]:.2f} bits where the "
        f"side-information decoder keeps {sighted[0]:.2f} and {sighted[1]:.2f}"
    ), all(runs.count().works for runs in decoders) and bool((blind - sighted >= 0.5).all())
