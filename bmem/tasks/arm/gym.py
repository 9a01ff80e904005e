"""One arm episode at a time, behind Gymnasium's interface. Importing this registers the environments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from bmem.errors import InputError
from bmem.tasks.arm import paper
from bmem.tasks.arm.recording import check_request
from bmem.tasks.arm.task import ArmTask
from bmem.tasks.finite import whole

if TYPE_CHECKING:
    from bmem.tasks.arm.simulation import Simulation

PAPER_TASKS = {"APrime": "a_prime", "TaskA": "task_a", "Readout": "readout", "Weighing": "weighing"}


class ArmEnvironment(gymnasium.Env):
    """The reward is 1 at the end of a successful episode, and otherwise 0.

    `task` is an arm task, or the name of one of the paper's with its `parameters`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(
        self, task: Any, render_mode: str | None = None, pixels: int = 64, **parameters: Any
    ) -> None:
        if isinstance(task, str) and task in PAPER_TASKS.values():
            task = getattr(paper, task)(**parameters)
        elif parameters:
            raise InputError(f"a task that is already made takes no parameter {next(iter(parameters))!r}")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
        whole("pixels", pixels)
        check_request(task, pixels=pixels)
        self.task: ArmTask = task
        self.render_mode, self.pixels = render_mode, pixels
        self.simulation, self.over = self._simulation(0), True
        self.observation_space = gymnasium.spaces.Box(-10, 10, self.simulation.observe().shape[1:])
        self.action_space = gymnasium.spaces.Box(np.array([-1, -1, -1, 0], np.float32), 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.simulation, self.over = self._simulation(int(self.np_random.integers(2**63))), False
        return self._observe(), {"expert": self.simulation.expert()[0]}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self.over:
            raise InputError("no episode is running: call reset() first")
        simulation = self.simulation
        simulation.step([action])
        self.over = bool(simulation.failures[0]) or simulation.t == len(self.task.phases)
        if not self.over:
            return self._observe(), 0.0, False, False, {"expert": simulation.expert()[0]}
        success, strict = (bool(each[0]) for each in simulation.score())
        outcome = {"success": success, "strict_success": strict, "failure": simulation.failures[0]}
        return self._observe(), float(success), True, False, outcome

    def render(self) -> Any:
        return self.simulation.robot.photograph(self.pixels)[0] if self.render_mode else None

    def _simulation(self, seed: int) -> Simulation:
        from bmem.tasks.arm.simulation import Simulation

        return Simulation(self.task, 1, seed)

    def _observe(self) -> np.ndarray:
        return self.simulation.observe()[0].clip(-10, 10)  # A cube can be flung any distance.


gymnasium.register("bmem/Arm-v0", f"{__name__}:ArmEnvironment", kwargs={"task": "a_prime"})
for _name, _task in PAPER_TASKS.items():
    gymnasium.register(f"bmem/{_name}-v0", f"{__name__}:ArmEnvironment", kwargs={"task": _task})
