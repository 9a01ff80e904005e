"""Finite tasks. Each function returns all the episodes of its task, weighted by their probabilities."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.tasks import atlas
from bmem.tasks.community import memory_chain, tmaze
from bmem.tasks.corridors import corridor, cue_corridor
from bmem.tasks.environments import collect
from bmem.tasks.finite import Phase, Task
from bmem.tasks.toys import gap, rereveal, reveal, stochastic_expert, three_histories

__all__ = [
    "Phase",
    "Task",
    "atlas",
    "build",
    "collect",
    "corridor",
    "cue_corridor",
    "gap",
    "memory_chain",
    "rereveal",
    "reveal",
    "stochastic_expert",
    "three_histories",
    "tmaze",
]


def __getattr__(name: str) -> Any:
    """The arm is loaded when it is first used, since it brings in Gymnasium."""
    if name == "arm":
        return import_module("bmem.tasks.arm")
    raise AttributeError(f"module 'bmem.tasks' has no attribute {name!r}")


def _on_the_arm(name: str, **defaults: Any) -> Callable[..., Episodes]:
    """One of the arm's tasks, listed. Its defaults are repeated here, to be shown without loading the arm."""

    def listed(**parameters: Any) -> Episodes:
        task = getattr(import_module("bmem.tasks.arm"), name)(**parameters)
        try:
            return task.episodes()
        except ImportError as error:
            raise InputError(str(error)) from error

    keyword = inspect.Parameter.KEYWORD_ONLY
    arguments = [inspect.Parameter(key, keyword, default=value) for key, value in defaults.items()]
    listed.__signature__ = inspect.Signature(arguments)  # type: ignore[attr-defined]
    return listed


TASKS: dict[str, Callable[..., Episodes]] = {
    "reveal": reveal,
    "gap": gap,
    "rereveal": rereveal,
    "three-histories": three_histories,
    "stochastic-expert": stochastic_expert,
    "corridor": corridor,
    "cue-corridor": cue_corridor,
    "tmaze": tmaze,
    "memory-chain": memory_chain,
    "a-prime": _on_the_arm("a_prime", modes=32, gap1=2, gap2=6, classes1=2, classes2=2, whole_mode=False),
    "task-a": _on_the_arm("task_a", modes=32, gap1=2, gap2=6),
    "readout": _on_the_arm("readout", bits=2, modes=32, gap1=2, gap2=6),
    "weighing": _on_the_arm("weighing", gap1=6, gap2=4),
}
OTHER_NAMES = {"chain": "memory-chain", "re-reveal": "rereveal", "t-maze": "tmaze"}


def build(name: str, **parameters: Any) -> Episodes:
    """A task's episodes, by its name on the command line."""
    key = name.lower().replace("_", "-")
    task = TASKS.get(OTHER_NAMES.get(key, key))
    if task is None:
        raise InputError(f"unknown task {name!r}; the tasks are {', '.join(TASKS)}")
    known = inspect.signature(task).parameters
    for parameter in parameters:
        if parameter not in known:
            raise InputError(f"task {name} has no parameter {parameter!r}; it has {', '.join(known)}")
    return task(**parameters)
