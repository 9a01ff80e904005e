"""Claims about the arm's tasks that need no training. They are judged on recordings of the expert."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from bmem.exact.solver import certify
from bmem.probes import survey
from bmem.runs.claims import Finding, Loader, rule, simulated
from bmem.runs.grades import Evidence, Number
from bmem.runs.memo import remembered
from bmem.runs.results import NotRun, Runs
from bmem.runs.rules.acquisition import confirmation, pooled, task_informed
from bmem.runs.rules.exact import listed
from bmem.tasks import arm
from bmem.tasks.arm.installation import require_mujoco

# The binner is fitted on the first half. Each half has every hidden configuration equally often.
HALF = 128
TASKS = {
    "A′": (arm.a_prime(), {"gap1": 2, "gap2": 1, "done": 0}),
    "Task A": (arm.task_a(), {"grasp": 0}),
    "Readout-2": (arm.readout(2), {"gap1": 2, "gap2": 1, "done": 0}),
    "Readout-3": (arm.readout(3), {"gap1": 3, "gap2": 3, "done": 0}),
    "Weighing": (arm.weighing(), {"gap1": 2, "gap2": 0}),
}


@cache
def recordings() -> dict[str, arm.Recording]:
    """MuJoCo lets other threads run, so the tasks are simulated side by side."""
    require_mujoco()
    with ThreadPoolExecutor() as pool:
        made = pool.map(lambda name: arm.record(TASKS[name][0], 2 * HALF, seed=0), TASKS)
        return dict(zip(TASKS, made, strict=True))


def one_thread() -> Any:
    """The probes' small matrices take several times as long when two libraries' threads compete for cores."""
    import sklearn  # noqa: F401  The limit reaches only libraries that are loaded.
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


@simulated("arm-requirements")
def arm_requirements() -> Finding:
    texts, agrees = [], True
    for name, (task, paper) in TASKS.items():
        held_out = recordings()[name][HALF:]
        certificate = certify(arm.Binner(recordings()[name][:HALF]).episodes(held_out))
        steps = np.isin(task.phases, list(paper))
        theirs = [paper[phase] for phase in task.phases if phase in paper]
        bounds = np.array([certificate.column(bound)[steps] for bound in ("lower", "upper")])
        agrees &= np.abs(bounds - theirs).max() <= 0.02 and np.ptp(held_out.coverage) == 0
        covered = f"{np.count_nonzero(held_out.coverage)}/{len(held_out.coverage)}"
        most = [certificate.column("upper")[np.array(task.phases) == phase].max() for phase in paper]
        texts.append(f"{name} {listed(most)} ({covered} configurations)")
    return "; ".join(texts), bool(agrees)


@simulated("binner-agreement")
def binner_agreement() -> Finding:
    tables = [arm.Binner(recordings()[name][:HALF]).agreement(recordings()[name][HALF:]) for name in TASKS]
    shares = np.concatenate([steps[~np.isnan(steps)] for table in tables for steps in table.values()])
    text = f"Mean {shares.mean():.2%} and least {shares.min():.1%}, over {len(shares)} separable readings"
    return f"{text} in {len(TASKS)} tasks", bool(shares.min() >= 0.99)


@remembered
def expert_leaks() -> Finding:
    names = "A′", "Task A", "Weighing"  # Probes are slow, and the Readout tasks move as A′ does.
    with one_thread():
        checks = [check for name in names for check in survey(recordings()[name])]
    gaps = [check for check in checks if not check.control]
    controls = [check.leak.accuracy for check in checks if check.control]
    seen, held = sum(check.leak.found for check in gaps), sum(check.posture.found for check in gaps)
    text = (
        f"Of {len(gaps)} probes in the gaps of {', '.join(names)}, {seen} read the class from the "
        f"observations and {held} from the expert's body; "
        f"the weakest of {len(controls)} controls scores {min(controls):.2f}"
    )
    return text, all(check.passed for check in checks)


def policies_by_task(load: Loader) -> dict[str, Runs]:
    """The runs that the paper's results on each task are judged by."""
    modes = load("hidden-modes")
    return {
        "A′": pooled(confirmation(load)),
        "A′ if task-informed": pooled(task_informed(load)),
        "Task A": modes.where(task="task-a", learner="plain"),
        "Readout-2": modes.where(task="readout-2", learner="plain"),
        "Readout-3": modes.where(task="readout-3", learner="informed"),
        "weighing": load("weighing").where(learner="informed", recipe="frozen"),
    }


@rule("no-leaks")
def no_leaks(load: Loader) -> Evidence:
    """On A′, which has two classes, the probe of a policy's own episodes is the paper's."""
    text, clean = expert_leaks()
    try:
        leaning = {
            n: r.passing.count(lambda each: each["body_memory"]) for n, r in policies_by_task(load).items()
        }
    except NotRun:
        leaning = {}
    if leaning:
        listed = ", ".join(f"{count.fraction} on {name}" for name, count in leaning.items())
        text += f". In sufficient policies' own episodes the body tells a class in {listed}"
    return Evidence(
        text,
        {"the expert's episodes have no leak, and the controls are read": clean},
        [
            Number(f"the body tells a class in {c.fraction} policies on {name}, against none", c.passed == 0)
            for name, c in leaning.items()
        ],
        ["our body probe takes any number of classes, and the expert's episodes decide, not a policy's"],
    )
