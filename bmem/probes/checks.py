"""Run the probes over an arm task: what its waits should hide, and controls that are in plain view."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bmem.arrays import relabel
from bmem.errors import InputError
from bmem.probes.leaks import FOLDS, Leak, Posture, body_memory, observation_leak
from bmem.tasks.arm import Recording
from bmem.tasks.arm.phases import DECISIONS, Wait, Weigh
from bmem.tasks.arm.task import ArmTask, Stage, bits, determines

CONTROL_ACCURACY = 0.85

Variables = dict[str, np.ndarray]
"""Each variable's class in every configuration."""


@dataclass(frozen=True)
class Check:
    """Both probes on one class in one phase. In a `control` the class is in plain view, and must be read."""

    phase: str
    variable: str
    control: bool
    leak: Leak
    posture: Posture

    @property
    def passed(self) -> bool:
        if self.control:
            return self.leak.accuracy > CONTROL_ACCURACY
        return not (self.leak.found or self.posture.found)


def survey(recording: Recording) -> list[Check]:
    """Probe an arm task's waits for whatever it means to hide there, and run the positive controls."""
    if not isinstance(recording, Recording):
        raise InputError(f"a survey takes a recording from arm.record or arm.rollout, not {recording!r}")
    recording = recording[recording.failures == ""]
    task, checks = recording.task, []
    for index, name, classes, control in _plan(recording):
        labels = classes[recording.configurations]
        if len(counts := np.unique(labels, return_counts=True)[1]) < 2:
            continue
        if counts.min() < FOLDS:
            raise InputError(f"a survey needs at least {FOLDS} episodes of each {name}: record more")
        seen = recording.observations[:, task.stage_at == index]
        probed = observation_leak(seen, labels), body_memory(seen[..., :3], labels)
        checks.append(Check(task.stages[index].name, name, control, *probed))
    if not checks:
        raise InputError("there is nothing to probe: nothing varies among the episodes that ran to their end")
    return checks


def _plan(recording: Recording) -> Iterator[tuple[int, str, np.ndarray, bool]]:
    """Each check's stage, its variable's name and classes, and whether it is a control."""
    task = recording.task
    decided = {task.stages[index].variable: np.array(task.stages[index].classes) for index in task.decisions}
    mass = np.unique(task.mass, return_inverse=True)[1]
    main = {**decided, "mass": decided.get("mass", mass * 4 // (mass.max() + 1))}
    variables = _with_hidden(main, recording)
    for index, stage in enumerate(task.stages):
        if stage.kind is Wait:
            # A cube held by friction is meant to pull the arm down. That is a leak only if it gives away a
            # decision, in a task whose binner does not read the sag.
            sags = task.friction and task.carries(index)
            for name, classes in variables.items():
                if not sags or _independent(classes, mass, task) or (name in decided and not task.has(Weigh)):
                    yield index, name, classes, False
    for index, stage in enumerate(task.stages):
        if stage.kind is not Wait:
            for name, classes in _in_view(stage, main, recording).items():
                yield index, name, classes, True


def _with_hidden(main: Variables, recording: Recording) -> Variables:
    """These variables, and each other hidden one whose values have all been recorded often enough."""
    variables = dict(main)
    for name, values in reversed(recording.task.variables):  # `mode` last: it may repeat another.
        classes = np.unique(values, return_inverse=True)[1]
        repeated = any(determines(classes, each) and determines(each, classes) for each in variables.values())
        if not repeated and _fewest(classes, recording) >= 2 * FOLDS:
            variables[f"hidden {name}" if name in variables else name] = classes
    return variables


def _in_view(stage: Stage, variables: Variables, recording: Recording) -> Variables:
    """What a cue or a decision shows so plainly that a probe must be able to learn it."""
    shown = np.array(stage.classes)
    if stage.kind in DECISIONS:
        return {stage.variable: shown}
    told = {name: each for name, each in variables.items() if np.ptp(each) and determines(shown, each)}
    if stage.kind is Weigh:
        return told
    # No probe can learn a table of rare values, such as the remainder by 3 of a number of nine bits.
    if _fewest(shown, recording) < 2 * FOLDS:
        told = {name: classes for name, classes in told.items() if _is_spelled(classes, bits(stage))}
    first = int(np.ptp(bits(stage), axis=0).argmax())
    return told or {f"bit {first + 1}": bits(stage)[:, first]}


def _is_spelled(classes: np.ndarray, shown: np.ndarray) -> bool:
    """Whether some of these bits [configuration, bit] say exactly what the classes do."""
    own = [bit for bit in shown.T if determines(classes, bit)]
    return bool(own) and determines(relabel(*own), classes)


def _fewest(classes: np.ndarray, recording: Recording) -> int:
    """How many episodes the rarest class has."""
    return int(np.bincount(relabel(classes), recording.coverage).min())


def _independent(first: np.ndarray, second: np.ndarray, task: ArmTask) -> bool:
    joint = np.zeros((first.max() + 1, second.max() + 1), np.int64)
    np.add.at(joint, (first, second), task.cards)
    return np.array_equal(joint * joint.sum(), np.outer(joint.sum(axis=1), joint.sum(axis=0)))
