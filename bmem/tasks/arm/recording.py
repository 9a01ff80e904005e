"""Run a policy or the expert through a batch of episodes, and keep the expert's recordings on disk."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Collection
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bmem.errors import InputError
from bmem.formats.files import write_atomically
from bmem.tasks.arm.installation import require_mujoco
from bmem.tasks.arm.task import ArmTask
from bmem.tasks.finite import whole

FORMAT = 2
MAX_BYTES = 2**32
ARRAYS: tuple[str, ...] = ("configurations", "hovers", "observations", "actions", "images")
ARRAYS += ("success", "strict_success", "failures")


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """Observations, actions and images are [episode, step, ...]; the rest have one entry per episode.

    `configurations` numbers the hidden values, and `hovers` is the expert's coin for its first height.
    `failures` says why an episode was cut short, and is empty text if it was not.
    """

    task: ArmTask
    configurations: np.ndarray
    hovers: np.ndarray
    observations: np.ndarray
    actions: np.ndarray
    images: np.ndarray
    success: np.ndarray
    strict_success: np.ndarray
    failures: np.ndarray
    by_expert: bool = True

    def __len__(self) -> int:
        return len(self.success)

    def __repr__(self) -> str:
        return f"<Recording: {len(self):,} episodes of {len(self.task.phases):,} steps>"

    def __getitem__(self, rows: slice | np.ndarray) -> Recording:
        if self.success[rows].ndim != 1:
            raise InputError(f"choose episodes with a slice, a mask or a list, not {rows!r}")
        return replace(self, **{name: getattr(self, name)[rows] for name in ARRAYS})

    @cached_property
    def hidden(self) -> dict[str, np.ndarray]:
        """Each hidden variable's value in each episode."""
        return {**self.task.hidden(self.configurations), "hover": self.hovers}

    @property
    def coverage(self) -> np.ndarray:
        """How many episodes each combination of hidden values has."""
        return np.bincount(self.configurations, minlength=self.task.configurations)


def rollout(
    task: ArmTask,
    policy: Callable[..., ArrayLike] | None,
    episodes: int = 128,
    seed: int = 900,
    expert: Collection[str] = (),
    pixels: int = 0,
) -> Recording:
    """Run `policy(observations, previous_actions)` in closed loop; with `pixels`, images come third.

    The expert drives the phases named in `expert` while the policy watches, or all if there is no policy.
    """
    check_request(task, episodes, seed, pixels)
    expert = [expert] if isinstance(expert, str) else expert
    names = list(dict.fromkeys(task.phases))
    if unknown := [phase for phase in expert if phase not in names]:
        raise InputError(f"there is no phase {unknown[0]!r}; the phases are {', '.join(names)}")
    from bmem.tasks.arm.simulation import Simulation

    simulation, steps = Simulation(task, episodes, seed), len(task.phases)
    observations, actions = [], [np.zeros((episodes, 4), np.float32)]
    images = np.empty((episodes, steps, pixels, pixels, 3), np.uint8)
    for t, phase in enumerate(task.phases):
        observations.append(simulation.observe())
        if pixels:
            images[:, t] = simulation.robot.photograph(pixels)
        if policy is not None:
            inputs = [observations[-1], actions[-1], images[:, t]][: 3 if pixels else 2]
            chosen = policy(*(array.copy() for array in inputs))
        actions.append(simulation.step(simulation.expert() if policy is None or phase in expert else chosen))
    arrays = np.stack(observations, axis=1), np.stack(actions[1:], axis=1), images
    success, strict_success = simulation.score()
    outcome = success, strict_success, simulation.failures.astype(str)
    by_expert = policy is None or set(names) <= set(expert)
    return Recording(task, simulation.configurations, simulation.hovers, *arrays, *outcome, by_expert)


def record(task: ArmTask, episodes: int = 512, seed: int = 0, pixels: int = 0) -> Recording:
    """The expert's episodes: from the cache if they are there, and otherwise simulated and saved in it."""
    check_request(task, episodes, seed, pixels)
    path = _cache_path(repr((astuple(task), episodes, seed, pixels)))
    damaged = OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error
    with contextlib.suppress(*damaged), path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
        if saved["format"] == FORMAT:
            return Recording(task, *(saved[name] for name in ARRAYS))
    recording, buffer = rollout(task, None, episodes, seed, pixels=pixels), io.BytesIO()
    arrays = {"format": FORMAT, **{name: getattr(recording, name) for name in ARRAYS}}
    (np.savez_compressed if pixels else np.savez)(buffer, **arrays)
    with contextlib.suppress(InputError):  # A cache that cannot be written costs only time.
        write_atomically(path, buffer.getvalue())
    return recording


def check_request(task: ArmTask, episodes: int = 1, seed: int = 0, pixels: int = 0) -> None:
    if not isinstance(task, ArmTask):
        raise InputError(f"the task must be an arm task such as a_prime() or make_task(...), not {task!r}")
    whole("episodes", episodes)
    whole("seed", seed, 0)
    whole("pixels", pixels, 0)
    # With its noise and working copies, a step takes about 600 bytes besides its image.
    if pixels > 1024 or int(episodes) * len(task.phases) * (600 + 3 * int(pixels) ** 2) > MAX_BYTES:
        raise InputError(
            f"{episodes:,} episodes with pixels={pixels} are too large: "
            f"the limits are {MAX_BYTES // 2**30} GiB and 1,024 pixels"
        )
    require_mujoco()


def _cache_path(request: str) -> Path:
    """Episodes change with the simulator's code and with library versions, so those are part of the name."""
    import mujoco

    digest = hashlib.sha256(f"{request} {mujoco.__version__} {np.__version__}".encode())
    for name in ("phases", "task", "robot", "simulation", "recording"):
        digest.update(Path(__file__).with_name(f"{name}.py").read_bytes())
    return cache_folder() / f"arm-{digest.hexdigest()[:32]}.npz"


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    return Path(os.environ.get("BMEM_CACHE") or Path(caches, "bmem"))
