"""From sensor readings to the symbols that the solver needs (the paper's B.1)."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bmem.arrays import members, relabel, representatives
from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.tasks.arm.phases import Display
from bmem.tasks.arm.recording import Recording
from bmem.tasks.arm.task import DISPLAY_BITS, NO_STAGE, ArmTask, determines

UNSEEN = -1
CUE_ON, CUE_BIT = 17, 18
# The cube's offset from the tool is free of the jitter in where the cube starts.
TOOL, POSITIONS, HEIGHT = [0, 1, 2], [0, 1, 2, 8, 9, 10], [2]
# In metres: class means so far apart are always read. The first is the paper's convention.
APART, SAG_APART = 0.05, 0.015
# Closer ones are read if they have spread over this share of their widest, and are so many deviations apart.
SPREAD_SHARE, DEVIATIONS = 0.5, 6


@dataclass(frozen=True)
class _NearestMean:
    """The `means` [step, class, channel] of some classes, each with one of its configurations."""

    configurations: np.ndarray
    channels: list[int]
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def fit(cls, training: Recording, name: str, channels: list[int]) -> _NearestMean:
        classes = training.task.readings[name]
        labels, values = classes[training.configurations], training.observations[..., channels]
        for missing in np.setdiff1d(classes, labels):
            raise InputError(f"no training episode has {name} {missing}: record more")
        means = np.stack([values[rows].mean(axis=0) for rows in members(labels)])
        deviations = (values - means[relabel(labels)]).std(axis=0).clip(min=0.002)  # The sensors' noise.
        return cls(representatives(relabel(classes)), channels, means.swapaxes(0, 1), deviations)

    def nearest(self, observations: np.ndarray, t: int) -> np.ndarray:
        """For each observation, a configuration of the class whose mean is nearest."""
        offsets = (observations[:, None, self.channels] - self.means[t]) / self.deviations[t]
        return self.configurations[(offsets**2).sum(axis=-1).argmin(axis=1)]

    def distinct(self, steps: np.ndarray) -> np.ndarray:
        """Whether the classes stand apart at these steps, by the data's own scale and noise."""
        spread = np.sqrt(self.means[steps].var(axis=1).sum(axis=-1))
        scaled, each = self.means[steps] / self.deviations[steps, None], np.arange(self.means.shape[1])
        clear = np.array([_closest(points, each) for points in scaled]) > DEVIATIONS
        return clear & (spread > SPREAD_SHARE * spread.max())


class Binner:
    """Reads classes from the hand's position, at those steps where the training episodes set them apart.

    It keeps only each class's mean and the deviation about it, and never changes.
    """

    def __init__(self, training: Recording) -> None:
        if not isinstance(training, Recording):
            raise InputError(f"a binner is fitted on a recording from arm.record, not {training!r}")
        training = training[training.failures == ""]
        self.task = task = training.task
        varying = {name: classes for name, classes in task.readings.items() if np.ptp(classes)}
        self._readers = {
            name: _NearestMean.fit(training, name, HEIGHT if name == "sag" else POSITIONS) for name in varying
        }
        self.visible = {name: np.zeros(len(task.phases), bool) for name in varying}
        if "sag" in varying:
            heights = self._readers["sag"].means
            self.visible["sag"][:] = np.diff(np.sort(heights[..., 0]), axis=1).min(axis=1) > SAG_APART
        # Where the hand is depends on the latest decision alone, and shows each class that follows from it.
        groups = members(relabel(*task.readings.values())[training.configurations])
        tools = np.stack([training.observations[rows][..., TOOL].mean(axis=0) for rows in groups], axis=1)
        examples = training.configurations[[rows[0] for rows in groups]]
        for index in task.decisions:
            if (decision := task.stages[index].variable) not in varying:
                continue
            steps = np.flatnonzero(task.decision_at == index)
            distinct = self._readers[decision].distinct(steps)
            for name, classes in varying.items():
                if name != "sag" and determines(varying[decision], classes):
                    apart = [_closest(points, classes[examples]) > APART for points in tools[steps]]
                    self.visible[name][steps] = distinct | apart

    def read(self, recording: Recording) -> dict[str, np.ndarray]:
        """Each reading [episode, step]: the class of the nearest mean, or -1 where it is not visible."""
        if recording.task.disturbed() != self.task.disturbed():
            raise InputError("the binner was fitted on another task than this recording's")
        steps = [self.read_step(seen, t) for t, seen in enumerate(recording.observations.swapaxes(0, 1))]
        return {name: np.stack([step[name] for step in steps], axis=1) for name in self.visible}

    def read_step(self, observations: np.ndarray, t: int) -> dict[str, np.ndarray]:
        """The same readings of one observation an episode, at the step in position `t`."""
        readings = {name: np.full(len(observations), UNSEEN) for name in self.visible}
        for name, visible in self.visible.items():
            if visible[t]:
                cause = name if name == "sag" else self.task.stages[self.task.decision_at[t]].variable
                readings[name] = self.task.readings[name][self._readers[cause].nearest(observations, t)]
        return readings

    def agreement(self, recording: Recording) -> dict[str, np.ndarray]:
        """For each reading and step, the share of episodes read correctly; NaN where it is not visible."""
        return {
            name: np.where(
                self.visible[name],
                (read == self.task.readings[name][recording.configurations, None]).mean(axis=0),
                np.nan,
            )
            for name, read in self.read(recording).items()
        }

    def episodes(self, recording: Recording) -> Episodes:
        """The expert's recording in symbols. Observations come from the sensors, actions from its script."""
        readings = self.read(recording)
        if (failed := np.flatnonzero(recording.failures != "")).size:
            raise InputError(
                f"episode {failed[0] + 1} failed at {recording.failures[failed[0]]}; leave it out"
            )
        if not recording.by_expert:
            raise InputError(
                "action symbols are the expert's choices, and a policy drove these episodes: "
                "use record(task), or read their observations with read_step"
            )
        signals = recording.observations[..., CUE_ON:]
        return _episodes(self.task, recording.configurations, recording.hovers, readings, signals)


def list_episodes(task: ArmTask, visible: dict[str, np.ndarray]) -> Episodes:
    """Each configuration with each outcome of the expert's coin, its classes read where they are visible."""
    configurations, hovers = np.divmod(np.arange(2 * task.configurations), 2)
    readings = {
        name: np.where(steps, task.readings[name][configurations, None], UNSEEN)
        for name, steps in visible.items()
    }
    episodes = _episodes(task, configurations, hovers, readings, task.signals(configurations))
    return replace(episodes, weights=np.array(task.cards)[configurations] / (2 * sum(task.cards)), whole=True)


def _episodes(
    task: ArmTask,
    configurations: np.ndarray,
    hovers: np.ndarray,
    readings: dict[str, np.ndarray],
    signals: np.ndarray,
) -> Episodes:
    seen = [*readings.items(), ("cue", np.where(signals[..., 0] > 0.5, signals[..., 1] > 0.5, UNSEEN))]
    if displays := [index for index, stage in enumerate(task.stages) if stage.kind is Display]:
        shown = (signals[..., -DISPLAY_BITS:] > 0.5) @ (1 << np.arange(DISPLAY_BITS))
        seen.append(("display", np.where(np.isin(task.stage_at, displays), shown, UNSEEN)))

    def observation(episode: int, t: int) -> str:
        values = (f"{name}={read[episode, t]}" for name, read in seen if read[episode, t] != UNSEEN)
        return " ".join([task.phases[t], *values])

    def action(episode: int, t: int) -> str:
        if not task.script[t].decides:
            return "continue"
        if task.stage_at[t] == NO_STAGE:
            return f"hover={hovers[episode]}"
        stage = task.stages[task.stage_at[t]]
        return f"{stage.variable}={stage.classes[configurations[episode]]}"

    steps = len(task.phases)
    rows = ([(observation(row, t), action(row, t)) for t in range(steps)] for row in range(len(hovers)))
    numbered = {name: np.unique(values, return_inverse=True)[1] for name, values in task.variables}
    hidden = {name: np.repeat(each[configurations, None], steps, axis=1) for name, each in numbered.items()}
    return replace(Episodes.from_rows(rows), hidden=hidden, phases=task.phases)


def _closest(points: np.ndarray, classes: np.ndarray) -> float:
    """The least distance between two points of different classes."""
    return min(
        float(np.linalg.norm(points[classes == each, None] - points[classes > each], axis=-1).min())
        for each in np.unique(classes)[:-1]
    )
