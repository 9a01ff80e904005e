"""Claims about what a sufficient code holds besides the requirement (§5.3, D.1, D.6)."""

from __future__ import annotations

import math

from bmem.runs.claims import Loader, rule
from bmem.runs.grades import Evidence, bits, success
from bmem.runs.results import Runs
from bmem.runs.rules.anticipation import QUICK_BETA, cell
from bmem.runs.rules.method import changes, does_better


def explained(runs: Runs, part: str) -> float:
    """The mean over sufficient seeds of the mid-gap `surplus`, or of the part that one cause explains."""
    values = [record["explained"][part] for record in runs.passing]
    return sum(values) / len(values) if values else math.nan


def schedules(load: Loader, head: str = "offset") -> dict[str, Runs]:
    """The paper's head has the frozen recipe, and ours, `forecast`, the quick one."""
    constant = "offset-unannealed" if head == "offset" else "unannealed"
    prices = {} if head == "offset" else {"beta": QUICK_BETA}
    return {
        "unannealed": cell(load, gap2=20, learner=constant, **prices),
        "annealed": cell(load, gap2=20, learner=head, **prices),
        "unannealed, without jitter": cell(load, gap2=20, learner=constant, jitter=0, **prices),
    }


def prices(load: Loader) -> dict[float, Runs]:
    """The task-informed learner, with its forecaster and in the frozen recipe, at the ends of the sweep."""
    return cell(load, learner="informed", recipe="frozen", beta=[0, 2e-3]).by("beta")


@rule("annealing-surplus")
def annealing_surplus(load: Loader) -> Evidence:
    groups, quick = schedules(load), schedules(load, "forecast")["unannealed"]
    kept, annealed, still = (explained(runs, "surplus") for runs in groups.values())
    expired, counts = explained(groups["unannealed"], "side"), [runs.count() for runs in groups.values()]
    return Evidence(
        f"With the paper's head, the surplus is {kept:.2f} bit unannealed, {annealed:.2f} annealed and "
        f"{still:.2f} without jitter, over {', '.join(count.fraction for count in counts)} sufficient seeds; "
        f"the expired class is {expired:.2f} of it; our own head leaves {explained(quick, 'surplus'):.2f} "
        "unannealed",
        {
            "unannealed forecasts leave a surplus": kept >= 0.1,
            "annealing halves it": kept - annealed >= max(kept / 2, 0.05),
            "removing the jitter halves it": kept - still >= max(kept / 2, 0.05),
            "the expired class is little of it": expired <= 0.1,
        },
        [
            bits("unannealed", kept, 1.16),
            bits("annealed", annealed, (0.17, 0.21)),
            bits("without jitter", still, 0.23),
            bits("of the expired class", expired, (0, 0.02)),
        ],
        changes(*groups.values()),
        attempts=[quick, cell(load, gap2=20, learner="unannealed", wobble=0), groups["unannealed"]],
    )


@rule("rate-fidelity")
def rate_fidelity(load: Loader) -> Evidence:
    groups = sorted(prices(load).items())
    (least, gentle), (most, harsh) = ((beta, runs.passing) for beta, runs in (groups[0], groups[-1]))
    more, less = (runs.mean("surplus", at="gap2") for runs in (gentle, harsh))
    ours = (
        f"From beta {least:g} to {most:g}, sufficient policies go from success {gentle.mean('success'):.2f} "
        f"to {harsh.mean('success'):.2f}, and their second-gap surplus from {more:.2f} to {less:.2f} bit"
    )
    return Evidence(
        ours,
        {
            "success falls with beta": does_better(gentle, harsh),
            "the surplus falls with beta": more - less >= 0.1,
        },
        [
            success("at the least beta", gentle.mean("success"), (0.96, 1)),
            success("at the greatest", harsh.mean("success"), (0.7, 0.9)),
            bits("at the greatest beta", harsh.mean("rate", at="gap2"), 1),
        ],
        changes(gentle, harsh),
        attempts=[cell(load, learner="informed", wobble=0), groups[-1][1]],
    )
