"""A batch of episodes in progress: hidden values, sensors, the expert and the score."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from bmem.errors import InputError
from bmem.tasks.arm.phases import Place
from bmem.tasks.arm.robot import HALF_CUBE, Robot
from bmem.tasks.arm.task import SIDES, SLOTS, ArmTask

DISTRACTORS = np.array([(0.30, 0.20), (0.30, -0.20), (0.72, 0.10), (0.72, -0.10)])
# Standard deviations: the tool's position and quaternion, the opening, the cube's pose, the distractor.
NOISE = np.repeat([0.002, 0.01, 0.0005, 0.002, 0.01, 0.002], [3, 4, 1, 3, 4, 2])
CUBE_HEIGHT = 10
SETTLING_STEPS, PAUSE_STEPS = 3, 8
# How far the expert swings to a side, how far a policy must, and how high a cube that it holds must be.
SWING, LEAST_SWING, LIFTED = 0.10, 0.04, 0.10


class Simulation:
    """Episode i depends on the task, the seed and i alone."""

    def __init__(self, task: ArmTask, episodes: int, seed: int) -> None:
        self.task, self.t = task, 0
        self.configurations, self.hovers = _deal(task.cards, episodes, seed)
        streams = [np.random.default_rng([seed, 1, episode]) for episode in range(episodes)]
        draws = np.array([stream.random(3) for stream in streams])
        self.noise = np.array([stream.normal(0, NOISE, (len(task.script), len(NOISE))) for stream in streams])
        self.wobbles = np.array([stream.normal(0, task.wobble, (len(task.script), 3)) for stream in streams])
        odd = self._classes(task.decisions[-1]) % 2
        self.noise[..., CUBE_HEIGHT] += task.leak * np.outer(2 * odd - 1, task.leaking)
        self.distractors = DISTRACTORS[(len(DISTRACTORS) * draws[:, 2]).astype(int)]
        self.signals = task.signals(self.configurations)
        spawns = (0.55, 0) + task.jitter * (2 * draws[:, :2] - 1)
        self.places = {"home": np.array([0.40, 0]), "cube": spawns, "middle": np.array([0.50, 0])}
        self.robot = Robot(task, np.array(task.mass)[self.configurations], spawns, self.distractors)
        self.failures = np.full(episodes, "", object)
        self.on_course, self.right_side = np.ones((2, episodes), bool)
        self.path: list[np.ndarray] = [self.robot.tool.copy()]

    def observe(self) -> np.ndarray:
        robot, t = self.robot, min(self.t, len(self.task.script) - 1)
        cube = np.einsum("eji,ej->ei", robot.axes, robot.cube[:, :3] - robot.tool)
        turn = _relative(robot.tool_quaternion, robot.cube[:, 3:])
        sensed = [robot.tool, robot.tool_quaternion, robot.opening[:, None], cube, turn, self.distractors]
        return np.hstack([np.hstack(sensed) + self.noise[:, t], self.signals[:, t]], dtype=np.float32)

    def expert(self) -> np.ndarray:
        """Steps with one target form a segment, along which the command slides from where the tool was."""
        goals = [(move.place, move.height, move.closed) for move in self.task.script]
        first = last = self.t
        while first > 0 and goals[first - 1] == goals[self.t]:
            first -= 1
        while last + 1 < len(goals) and goals[last + 1] == goals[self.t]:
            last += 1
        place, height, closed = goals[self.t]
        target = np.empty_like(self.robot.tool)
        target[:, :2], target[:, 2] = self._place(place), height + 0.06 * self.hovers * (self.t == 0)
        start, share = self.path[first], (self.t - first + 1) / (last - first + 1)
        displacement = start + share * (target - start) - self.robot.tool
        return np.hstack([displacement, np.full((len(target), 1), closed)], dtype=np.float32)

    def checked(self, actions: ArrayLike) -> np.ndarray:
        shape = (len(self.failures), 4)
        try:
            numbers = np.array(actions, float)
        except (TypeError, ValueError) as error:
            raise InputError(f"step {self.t + 1}: the actions are not numbers: {error}") from error
        if numbers.shape != shape:
            raise InputError(f"step {self.t + 1}: actions must have the shape {shape}, not {numbers.shape}")
        return numbers

    def step(self, proposed: ArrayLike) -> np.ndarray:
        """Carry out one action per episode, and return what was done: nothing, in an episode that failed."""
        actions, move = self.checked(proposed), self.task.script[self.t]
        self._fail(np.flatnonzero(~np.isfinite(actions).all(axis=1)), "the action is not finite")
        actions[self.failures != ""] = 0
        actions = actions.clip(-1e6, 1e6)  # Far beyond the workspace, but safe in 32 bits.
        if move.event == "aimed" and self.task.stages[self.task.stage_at[self.t]].choices > 1:
            self.right_side &= self._towards_side(actions[:, :2], 0)
        if (ids := np.flatnonzero(self.failures == "")).size:
            self.robot.move(ids, actions[ids, :3] + self.wobbles[ids, self.t], actions[ids, 3] > 0.5)
        self._advance()
        if move.event == "pointed":
            swing = self.robot.tool - self.path[self.t - 1]  # Over this step and the one before.
            self.on_course &= self._towards_side(swing[:, :2], LEAST_SWING)
        elif move.event == "placed":
            self.on_course &= self._in_slot()
            self.robot.put_cube_back()
        elif move.event == "weighed":
            # Where the cube came to rest would tell its mass, and so would the arm's last swaying.
            self._advance(PAUSE_STEPS)
            self.robot.put_cube_back()
        if self.t + 1 == len(self.task.script):
            self._advance(SETTLING_STEPS)
        self.t += 1
        self.path.append(self.robot.tool.copy())
        return actions.astype(np.float32)

    def score(self) -> tuple[np.ndarray, np.ndarray]:
        """The paper's success, which ignores the side of a grasp, and the stricter one that does not."""
        success = self.on_course & (self.failures == "")
        if self.task.stages[-1].kind is Place:
            success &= self._in_slot()
        elif self.task.script[-1].closed:
            success &= self.robot.cube[:, 2] > LIFTED
        return success, success & self.right_side

    def _classes(self, stage: int | None = None) -> np.ndarray:
        """Each episode's class in this decision, or else in the latest one."""
        if stage is None:
            stage = self.task.decision_at[min(self.t, len(self.task.script) - 1)]
        return self.task.readings[self.task.stages[stage].variable][self.configurations]

    def _place(self, name: str) -> np.ndarray:
        if name == "slot":
            return SLOTS[self._classes()]
        if name.startswith("side of "):
            return self.places[name.removeprefix("side of ")] + SWING * SIDES[self._classes()]
        return self.places[name]

    def _towards_side(self, offsets: np.ndarray, least: float) -> np.ndarray:
        """Whether each offset points most nearly to the right one of the present decision's sides."""
        sides = np.unique(self.task.stages[self.task.stage_at[self.t]].classes)
        along = offsets @ SIDES[sides].T
        return (sides[along.argmax(axis=1)] == self._classes()) & (along.max(axis=1) > least)

    def _in_slot(self) -> np.ndarray:
        cube = self.robot.cube
        placed = np.linalg.norm(cube[:, :2] - self._place("slot"), axis=1) < 0.03
        return placed & (np.abs(cube[:, 2] - HALF_CUBE) < 0.02)

    def _advance(self, steps: int = 1) -> None:
        for _ in range(steps):
            if (ids := np.flatnonzero(self.failures == "")).size:
                self._fail(self.robot.advance(ids), "the physics diverged")

    def _fail(self, ids: np.ndarray, reason: str) -> None:
        self.failures[ids[self.failures[ids] == ""]] = f"step {self.t + 1}: {reason}"


def _deal(cards: tuple[int, ...], episodes: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each round has every card once, and two rounds give it both outcomes of the expert's coin."""
    deck = np.repeat(np.arange(len(cards)), cards)
    rounds, count = [], len(deck)
    for pair in range(-(-episodes // (2 * count))):
        stream = np.random.default_rng([seed, 0, pair])
        coins = stream.integers(2, size=count)
        for flipped in (coins, 1 - coins):
            order = stream.permutation(count)
            rounds.append([deck[order], flipped[order]])
    configurations, hovers = np.hstack(rounds)[:, :episodes]
    return configurations, hovers


def _relative(frame: np.ndarray, quaternion: np.ndarray) -> np.ndarray:
    """Each quaternion as seen from its frame: the frame's conjugate times the quaternion."""
    a, u, b, v = frame[:, :1], -frame[:, 1:], quaternion[:, :1], quaternion[:, 1:]
    return np.hstack([a * b - (u * v).sum(axis=1, keepdims=True), a * v + b * u + np.cross(u, v)])
