"""Manipulation tasks on a simulated arm: the paper's, and your own. MuJoCo loads when an episode runs."""

from __future__ import annotations

import contextlib
from typing import Any

from bmem.tasks.arm.paper import a_prime, readout, task_a, weighing
from bmem.tasks.arm.phases import Cue, Display, Grasp, Place, Point, Wait, Weigh
from bmem.tasks.arm.recording import Recording, check_request, record, rollout
from bmem.tasks.arm.statement import make_task
from bmem.tasks.arm.symbols import Binner
from bmem.tasks.arm.task import ArmTask

with contextlib.suppress(ImportError):  # Without the `arm` extra a task can be stated, but not run.
    from bmem.tasks.arm import gym  # noqa: F401  Registers the environments.

__all__ = [
    "Binner",
    "Cue",
    "Display",
    "Grasp",
    "Place",
    "Point",
    "Recording",
    "Wait",
    "Weigh",
    "a_prime",
    "environment",
    "make_task",
    "readout",
    "record",
    "rollout",
    "task_a",
    "weighing",
]


def environment(task: ArmTask, render_mode: str | None = "rgb_array", pixels: int = 64) -> Any:
    """The task as a Gymnasium environment, with no wrapper."""
    check_request(task)
    import gymnasium

    return gymnasium.make("bmem/Arm-v0", task=task, render_mode=render_mode, pixels=pixels).unwrapped
