"""Claims about learning in the signpost corridor (C.4) and the cue corridor (E.2)."""

from __future__ import annotations

import math

import numpy as np

from bmem.measure.trends import log_odds_slope
from bmem.runs.claims import Finding, Loader, rule
from bmem.runs.results import Runs

DEFAULT = {"modes": 16, "drifts": 1, "gap1": 3, "gap2": 6, "learner": "plain", "size": 16, "beta": 0.01}
HALLS = ["hall1", "hall2"]


def corridor(runs: Runs, **changes: object) -> Runs:
    """The runs that differ from the default corridor and learner in these parameters alone."""
    return runs.where(**DEFAULT | {"updates": None} | changes)


@rule("corridor-rates")
def corridor_rates(load: Loader) -> Finding:
    runs = corridor(load("corridor"), modes=[4, 16, 64])
    first, second = (
        np.array([g.passing.mean("rate", at=h) for g in runs.by("modes").values()]) for h in HALLS
    )
    ours = (
        f"{runs.count().fraction} plain seeds pass, with {first.min():.2f}-{first.max():.2f} bits in hall 1 "
        f"for M = 4, 16, 64, and {second.min():.2f}-{second.max():.2f} in hall 2, where 1 is needed"
    )
    return ours, runs.count().works and bool((abs(first - 2) <= 0.15).all())


@rule("corridor-distance")
def corridor_distance(load: Loader) -> Finding:
    plain = corridor(load("corridor"), gap2=[1, 6, 10, 20])
    slope = log_odds_slope([r["parameters"]["gap2"] for r in plain], [r["sufficient"] for r in plain])
    near, far = plain.where(gap2=1).count(), plain.where(gap2=20).count()
    scaffold = corridor(load("corridor"), gap2=20, learner="scaffold-future").count()
    ours = (
        f"Plain learning goes from {near.fraction} to {far.fraction} ({slope:+.2f} per step); "
        f"the scaffold passes {scaffold.fraction} at the longest distance"
    )
    return ours, slope < 0 and near.works and near.beats(
        far
    ) and scaffold.works and scaffold.share >= far.share


@rule("corridor-drift")
def corridor_drift(load: Loader) -> Finding:
    behavioral = corridor(load("corridor"), drifts=[3, 5, 7], learner=["plain", "future"])
    inverse = corridor(load("corridor"), drifts=[3, 5, 7], learner="inverse")
    kept, hoarded = behavioral.passing.mean("drift", at=HALLS), inverse.mean("drift", at=HALLS)
    control = max((g.count() for g in behavioral.by("drifts", "learner").values()), key=lambda c: c.share)
    ours = (
        f"Behavioral codes pass {behavioral.count().fraction} (best cell {control.fraction}) and then keep "
        f"{kept:.2f} bit of drift; inverse-only keeps {hoarded:.2f} and passes {inverse.count().fraction}"
    )
    return ours, hoarded - kept >= 0.1 and inverse.count().fails_beside(control)


@rule("corridor-controls")
def corridor_controls(load: Loader) -> Finding:
    runs = load("corridor")
    identification = corridor(runs, learner="identification", size=[16, 64], updates=[None, 6000])
    first_small, first_large, small, large = (
        identification.where(updates=n, size=size).count() for n in (None, 6000) for size in (16, 64)
    )
    inverse = corridor(runs, learner="inverse", size=64).count()
    successful = corridor(runs, learner="bypass").keep(lambda record: record["success"] >= 0.99)
    lowest = min(successful.values("rate", at="hall1"), default=math.nan)
    bypass = f"a successful bypass reads out {lowest:.2f} bits" if len(successful) else "no bypass succeeds"
    ours = (
        f"At K = 64 identification passes {large.fraction} ({small.fraction} at 16) on a second attempt, "
        f"at the paper's updates and learning rate; the first, half as long, gave {first_large.fraction} "
        f"({first_small.fraction}). Inverse-only passes {inverse.fraction}; {bypass}"
    )
    return ours, large.beats(small) and inverse.fails_beside(corridor(runs).count()) and bool(lowest < 1.9)


@rule("cue-corridor")
def cue_corridor(load: Loader) -> Finding:
    runs = load("cue-corridor")
    counts = {n: g.count() for n, g in sorted(runs.where(classes=4, learner="plain").by("length").items())}
    spare = [min(r["rate"][1:]) - math.log2(r["parameters"]["classes"]) for r in runs.passing]
    least = min(spare, default=math.nan)
    listed = ", ".join(f"{count.fraction} at {length}" for length, count in counts.items())
    ours = f"Two-bit cue, by length: {listed}; the leanest sufficient code is {least:.2f} bits above log2 R"
    return ours, counts[5].works and counts[5].beats(counts[80]) and least >= -0.05
