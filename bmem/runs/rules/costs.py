"""The claim about what a memory costs to keep and to teach (B.8, B.9)."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from bmem.runs.claims import Loader, rule
from bmem.runs.grades import Evidence, near
from bmem.runs.memo import remembered
from bmem.runs.results import NotRun, Runs
from bmem.runs.rules.acquisition import five_settings, pooled

if TYPE_CHECKING:
    from bmem.learn import Agent

CARRIERS = ("code", "GRU", "attention")
OBSERVED, ACTED, WIDTH = 27, 4, 64


def agent_at(carrier: str, step: int, episodes: int = 1) -> Agent:
    """An untrained agent of the arm's size that is about to take this step."""
    from bmem import learn

    kinds = {"code": learn.Code(), "GRU": learn.Bypass(), "attention": learn.Attention(positions=step)}
    noise = np.random.default_rng(0).normal(size=(episodes, step - 1, OBSERVED + ACTED))
    history = learn.Demonstrations(noise[..., :OBSERVED], noise[..., OBSERVED:])
    opening = learn.Demonstrations(history.observations[:, :2], history.actions[:, :2])
    (policy,) = learn.train(learn.Learner(kinds[carrier], [learn.Imitation()], WIDTH), opening, updates=1)
    agent = learn.Agent(policy)
    agent.state = policy._pass(history).memory.state
    return agent


@remembered
def state_bytes() -> list[list[int]]:
    return [[agent_at(name, step).state.nbytes for step in (33, 1024)] for name in CARRIERS]


def teacher_share(runs: Runs, sharing: bool = True) -> float:
    """The forecaster's CPU time against all else in a run, with or without a cell's seeds sharing it."""
    teacher = runs.values("teacher_seconds")
    each = teacher / np.array([len(record["trained_with"]) for record in runs])
    return float((each if sharing else teacher).sum() / (runs.values("cpu_seconds") - each).sum())


@rule("carrier-cost")
def carrier_cost(load: Loader) -> Evidence:
    runs = pooled(five_settings(load, "forecast"))
    if find_spec("torch") is None:
        raise NotRun("torch is not installed")
    code, gru, attention = state_bytes()
    ours = (
        f"From step 33 to 1,024 attention's state grows from {attention[0] / 1000:.1f} to "
        f"{attention[1] / 1000:.0f} kB, a GRU's from {gru[0]} to {gru[1]} bytes and the code's from "
        f"{code[0]} to {code[1]}; the forecaster adds {teacher_share(runs):.0%} to a run when eight seeds "
        f"share it, and {teacher_share(runs, sharing=False):.0%} otherwise"
    )
    return Evidence(
        ours,
        {
            "attention's state grows with the history": attention[1] >= 30 * attention[0],
            "the carriers' states do not": code[0] == code[1] and gru[0] == gru[1],
        },
        [
            near("kB of attention at step 33", attention[0] / 1000, 8.2, 0.05),
            near("kB of attention at step 1,024", attention[1] / 1000, 262, 0.5),
            near("bytes of a carrier", [code[1], gru[1]], (128, 129), 0),
            near("per cent that a run's own forecaster adds", 100 * teacher_share(runs, False), 1.5, 1.5),
        ],
    )
