"""An arm task as tables: what it hides, what it shows, and the expert's script. Lengths are in metres."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import NamedTuple

import numpy as np

from bmem.arrays import relabel, representatives
from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.tasks.arm.phases import (
    DECISIONS,
    OVER_CUBE,
    START,
    Cue,
    Display,
    Grasp,
    Move,
    Phase,
    Place,
    Point,
    Weigh,
    moves,
    rest,
)

DISPLAY_BITS = 9
# The paper has the first four sides and the first eight slots.
ANGLES = np.pi / 8 * np.array([0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15])
SIDES = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
SLOTS = np.array(
    [
        (x, sign * y)
        for columns in ((0.40, 0.65), (0.48, 0.57))
        for y in (0.32, 0.11)
        for x in columns
        for sign in (1, -1)
    ]
)
NO_STAGE = -1


class Stage(NamedTuple):
    """A phase with its law worked out: `classes` is what it shows or decides in each configuration."""

    kind: type[Phase]
    name: str
    steps: int = 0
    variable: str = ""
    classes: tuple[int, ...] = ()

    @property
    def choices(self) -> int:
        return max(self.classes) + 1


@dataclass(frozen=True, repr=False)
class ArmTask:
    """What `make_task` gives. It holds no function, so it can be compared, copied and pickled.

    A *configuration* is one combination of hidden values. For each, `variables` has those values, `mass` the
    cube's, and `cards` how often it is dealt in a round. With `friction` the fingers hold the cube; otherwise
    it is attached to the hand. The cube starts up to `jitter` from its usual place, in x and in y.
    """

    variables: tuple[tuple[str, tuple[float | str, ...]], ...]
    cards: tuple[int, ...]
    mass: tuple[float, ...]
    stages: tuple[Stage, ...]
    friction: bool
    wobble: float = 0.0
    leak: float = 0.0
    jitter: float = 0.02

    def __repr__(self) -> str:
        names = ", ".join(stage.name for stage in self.stages)
        return f"<ArmTask: {self.configurations:,} configurations, {len(self.phases):,} steps: {names}>"

    def disturbed(self, wobble: float = 0.0, leak: float = 0.0) -> ArmTask:
        """The same task with unsteady motors, or with a sensor that betrays the last decision, in metres.

        Each move misses its aim by a normal error of spread `wobble`, so that the expert is seen to correct
        mistakes. Between the last two decisions, the cube's sensed height is off by `leak`: up if the last
        one's class is odd, else down.
        """
        for name, value in (("wobble", wobble), ("leak", leak)):
            if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 0.1:
                raise InputError(f"{name} must be from 0 to 0.1 metres, not {value!r}")
        if leak and not self.leaking.any():
            raise InputError("a leak shows just before the last decision: put a Wait there")
        return replace(self, wobble=float(wobble), leak=float(leak))

    def episodes(self) -> Episodes:
        """Every episode of the expert in symbols, weighted by its probability, as if no class were misread.

        The arm is simulated only to learn at which steps each class is visible.
        """
        from bmem.tasks.arm.recording import rollout
        from bmem.tasks.arm.symbols import Binner, list_episodes

        # One configuration of each class is enough, however rare the class is.
        examples = np.concatenate([representatives(relabel(classes)) for classes in self.readings.values()])
        cards = np.isin(np.arange(self.configurations), examples)
        few = replace(self, cards=tuple(cards.astype(int).tolist()))
        return list_episodes(self, Binner(rollout(few, None, max(256, 32 * int(cards.sum())), 0)).visible)

    @property
    def configurations(self) -> int:
        return len(self.cards)

    def hidden(self, configurations: np.ndarray) -> dict[str, np.ndarray]:
        return {name: np.array(values)[configurations] for name, values in self.variables}

    @property
    def modes(self) -> int:
        return len(set(dict(self.variables)["mode"]))

    @property
    def masses(self) -> tuple[float, float]:
        """The lightest cube and the heaviest, in kilograms."""
        return min(self.mass), max(self.mass)

    @property
    def sides(self) -> int:
        return max((stage.choices for stage in self.stages if stage.kind in (Point, Grasp)), default=0)

    @property
    def slots(self) -> int:
        return max((stage.choices for stage in self.stages if stage.kind is Place), default=0)

    def has(self, kind: type[Phase]) -> bool:
        return any(stage.kind is kind for stage in self.stages)

    @property
    def cue(self) -> str:
        """How the robot learns what is hidden: by `weight`, from a `display`, or in `bits` alone."""
        return "weight" if self.has(Weigh) else "display" if self.has(Display) else "bits"

    @property
    def late_slot(self) -> bool:
        """Whether a cue comes once the cube is in hand, as Task A's slot does."""
        return any(self.carries(index) for index, stage in enumerate(self.stages) if stage.kind is Cue)

    @cached_property
    def decisions(self) -> list[int]:
        """The positions of the decisions among the stages."""
        return [index for index, stage in enumerate(self.stages) if stage.kind in DECISIONS]

    @cached_property
    def readings(self) -> dict[str, np.ndarray]:
        """What the body can show, as a class for each configuration: the decisions, and a weighed mass."""
        readings = {
            stage.variable: np.array(stage.classes) for stage in self.stages if stage.kind in DECISIONS
        }
        if self.has(Weigh):
            readings["sag"] = np.unique(self.mass, return_inverse=True)[1]
        return readings

    @cached_property
    def _timeline(self) -> list[tuple[str, int, Move]]:
        steps = [("start", NO_STAGE, START), *[("approach", NO_STAGE, OVER_CUBE)] * 3]
        for index, stage in enumerate(self.stages):
            script = moves(stage.kind, stage.steps, steps[-1][2], last=index == len(self.stages) - 1)
            steps += [(stage.name, index, move) for move in script]
        final = steps[-1][2]
        return [*steps, ("done", NO_STAGE, final if final.place == "slot" else rest(final))]

    @cached_property
    def phases(self) -> tuple[str, ...]:
        """The name of each step's phase."""
        return tuple(name for name, _, _ in self._timeline)

    @cached_property
    def stage_at(self) -> np.ndarray:
        """The position of each step's stage, or -1 in `start`, `approach` and `done`."""
        return np.array([index for _, index, _ in self._timeline])

    @cached_property
    def decision_at(self) -> np.ndarray:
        """At each step, the position of the latest decision to have begun, or -1."""
        return np.maximum.accumulate(
            np.where(np.isin(self.stage_at, self.decisions), self.stage_at, NO_STAGE)
        )

    @cached_property
    def script(self) -> tuple[Move, ...]:
        return tuple(move for _, _, move in self._timeline)

    def carries(self, index: int) -> bool:
        """Whether the cube is in hand when this stage ends."""
        return self.script[np.flatnonzero(self.stage_at == index)[-1]].closed

    @property
    def leaking(self) -> np.ndarray:
        """The steps between the last decision and the one before it."""
        *_, before, last = NO_STAGE, *self.decisions
        return (before < self.stage_at) & (self.stage_at < last)

    def signals(self, configurations: np.ndarray) -> np.ndarray:
        """The noiseless channels [episode, step, channel]: cue on, cue bit, phase, and any display."""
        names = list(dict.fromkeys(self.phases))
        channels = 2 + len(names) + DISPLAY_BITS * self.has(Display)
        signals = np.zeros((len(configurations), len(self.phases), channels), np.float32)
        signals[:, np.arange(len(self.phases)), [2 + names.index(name) for name in self.phases]] = 1
        for index, stage in enumerate(self.stages):
            steps = self.stage_at == index
            if stage.kind is Cue:
                signals[:, steps, 0], signals[:, steps, 1] = 1, bits(stage)[configurations]
            elif stage.kind is Display:
                signals[:, steps, -DISPLAY_BITS:] = bits(stage)[configurations, None]
        return signals


def bits(stage: Stage) -> np.ndarray:
    """What a cue or a display shows [configuration, bit], low bit first."""
    width = DISPLAY_BITS if stage.kind is Display else stage.steps
    return np.array(stage.classes)[:, None] >> np.arange(width) & 1


def determines(known: np.ndarray, classes: np.ndarray) -> bool:
    """Whether configurations that agree in `known` always agree in `classes`."""
    return bool(relabel(known, classes).max() == relabel(known).max())
