"""Claims about learning in the signpost corridor (C.4) and the cue corridor (E.2)."""

from __future__ import annotations

import math

from bmem.measure.trends import log_odds_slope
from bmem.runs.claims import Loader, rule
from bmem.runs.grades import Evidence, Number, bits, fails, near, passes, span, untested
from bmem.runs.results import Runs
from bmem.runs.rules.method import confirming, earlier

DEFAULT = {"modes": 16, "drifts": 1, "gap1": 3, "gap2": 6, "learner": "plain", "size": 16, "beta": 0.01}
HALLS = ["hall1", "hall2"]


def corridor(runs: Runs, **changes: object) -> Runs:
    """The runs that differ from the default corridor and learner in these parameters alone."""
    return runs.where(**DEFAULT | {"updates": None} | changes)


@rule("corridor-rates")
def corridor_rates(load: Loader) -> Evidence:
    runs = corridor(load("corridor"), modes=[4, 16, 64])
    groups = runs.by("modes").values()
    first, second = ([group.passing.mean("rate", at=hall) for group in groups] for hall in HALLS)
    return Evidence(
        f"{runs.count().fraction} plain seeds pass, with {span(first)} bits in hall 1 for M = 4, 16, 64, "
        f"and {span(second)} in hall 2, where 1 is needed",
        {
            "half of the seeds pass at every M": all(group.count().works for group in groups),
            "two bits in hall 1": all(abs(rate - 2) <= 0.15 for rate in first),
            "a surplus in hall 2": all(rate > 1.15 for rate in second),
        },
        [bits("in hall 1", first, (2, 2.07))],
    )


@rule("corridor-distance")
def corridor_distance(load: Loader) -> Evidence:
    plain = confirming(corridor(load("corridor"), gap2=[1, 10, 20]))
    slope = log_odds_slope([r["parameters"]["gap2"] for r in plain], [r["sufficient"] for r in plain])
    short, long = plain.where(gap2=1).count(), plain.where(gap2=20).count()
    scaffolded = corridor(load("corridor"), gap2=20, learner="scaffold-future")
    scaffold = confirming(scaffolded).count()
    return Evidence(
        f"Plain learning goes from {short.fraction} to {long.fraction} ({slope:+.2f} per step); "
        f"the scaffold passes {scaffold.fraction} at the longest distance",
        {
            "plain learning fails with distance": slope < 0 and short.works and short.beats(long),
            "the scaffold beats it at the longest": scaffold.works and scaffold.beats(long),
        },
        [near("the slope", slope, -0.11, 0.05), passes("the scaffold", scaffold, 8)],
        attempts=[earlier(scaffolded), confirming(scaffolded)],
    )


@rule("corridor-drift")
def corridor_drift(load: Loader) -> Evidence:
    behavioral = corridor(load("corridor"), drifts=[3, 5, 7], learner=["plain", "future"])
    inverse = corridor(load("corridor"), drifts=[3, 5, 7], learner="inverse").by("drifts")
    kept = {w: runs.passing.mean("drift", at=HALLS) for w, runs in behavioral.by("drifts").items()}
    hoarded = {w: runs.mean("drift", at=HALLS) for w, runs in inverse.items()}
    control = {
        w: max((group.count() for group in runs.by("learner").values()), key=lambda count: count.share)
        for w, runs in behavioral.by("drifts").items()
    }
    counts = {w: runs.count() for w, runs in inverse.items()}

    def failure(w: int) -> Number:
        if w not in counts:
            return untested(f"inverse-only at W = {w}")
        if not control[w].works:
            return Number(
                f"inverse-only at W = {w}, where the control passes only {control[w].fraction}", False
            )
        return fails(f"inverse-only at W = {w}", counts[w], 0)

    listed = ", ".join(
        f"{c.fraction} at W = {w} (the best control {control[w].fraction})" for w, c in counts.items()
    )
    return Evidence(
        f"Behavioral codes pass {behavioral.count().fraction} and then keep {span(kept.values())} bit of "
        f"drift; inverse-only keeps {span(hoarded.values())} and passes {listed}",
        {
            "inverse-only keeps more drift at each W": all(hoarded[w] - kept[w] >= 0.1 for w in hoarded),
            "it fails at each W": all(count.share <= 1 / 8 for count in counts.values()),
            "it fails beside a control that works": any(counts[w].fails_beside(control[w]) for w in counts),
        },
        [
            bits("of drift in behavioral codes", kept.values(), (0, 0.08)),
            bits("of drift in inverse-only", hoarded.values(), (0.3, 0.71)),
            *map(failure, control),
        ],
    )


@rule("corridor-controls")
def corridor_controls(load: Loader) -> Evidence:
    runs = load("corridor")
    hurried, long = (corridor(runs, learner="identification", size=[16, 64], updates=n) for n in (None, 6000))
    full = confirming(long)
    small, large = (full.where(size=size).count() for size in (16, 64))
    shorter = [hurried.where(size=size).count().fraction for size in (64, 16)]
    inverse = confirming(corridor(runs, learner="inverse", size=64)).count()
    successful = confirming(corridor(runs, learner="bypass")).keep(lambda record: record["success"] >= 0.99)
    usual = successful.where(quantisation=1.0)
    lowest = min((usual or successful).values("rate", at="hall1"), default=math.nan)
    bypass = f"a successful bypass reads out {lowest:.2f} bits" if len(successful) else "no bypass succeeds"
    return Evidence(
        f"At K = 64 identification passes {large.fraction} ({small.fraction} at 16), and with half the "
        f"updates {shorter[0]} ({shorter[1]}). Inverse-only passes {inverse.fraction}; {bypass}",
        {
            "more codes help identification": large.beats(small),
            "inverse-only still fails": inverse.fails_beside(corridor(runs).count()),
            "a successful bypass reads out too little": lowest < 1.9,
        },
        [
            passes("identification at K = 64", large, 4),
            fails("identification at K = 16", small, 0),
            fails("inverse-only", inverse, 0),
            bits("that the bypass reads out", lowest, 1.5),
        ],
        [] if usual else ["the bypass succeeds only with a lighter quantisation loss"],
        attempts=[hurried, earlier(long), full],
    )


@rule("cue-corridor")
def cue_corridor(load: Loader) -> Evidence:
    runs = load("cue-corridor")
    counts = {n: g.count() for n, g in sorted(runs.where(classes=4, learner="plain").by("length").items())}
    spare = [min(r["rate"][1:]) - math.log2(r["parameters"]["classes"]) for r in runs.passing]
    least = min(spare, default=math.nan)
    listed = ", ".join(f"{count.fraction} at {length}" for length, count in counts.items())
    return Evidence(
        f"Two-bit cue, by length: {listed}; the leanest sufficient code is {least:.2f} bits above log2 R",
        {
            **{f"length 5 beats {n}": counts[5].works and counts[5].beats(counts[n]) for n in (40, 80)},
            "no sufficient code is below the requirement": least >= -0.05,
        },
        [passes("length 5", counts[5], 6), *(fails(f"length {n}", counts[n], 0) for n in (40, 80))],
    )
