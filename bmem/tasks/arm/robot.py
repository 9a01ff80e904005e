"""The arm, the cube and the camera in MuJoCo, for a batch of episodes."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from bmem.tasks.arm.phases import Weigh
from bmem.tasks.arm.task import SLOTS, ArmTask

# The Panda's modified Denavit-Hartenberg parameters (a, d, alpha in degrees), and its joints' limits.
LINKS = (
    (0, 0.333, 0, -2.8973, 2.8973),
    (0, 0, -90, -1.7628, 1.7628),
    (0, 0.316, 90, -2.8973, 2.8973),
    (0.0825, 0, 90, -3.0718, -0.0698),
    (-0.0825, 0.384, -90, -2.8973, 2.8973),
    (0, 0, 90, -0.0175, 3.7525),
    (0.088, 0, 90, -2.8973, 2.8973),
)
FLANGE, TOOL = 0.107, 0.1034
REST = np.array([0, -0.15, 0, -2.62, 0, 2.47, math.pi / 4])
POINTING_DOWN = np.diag([1.0, -1.0, -1.0])
WORKSPACE = np.array([[0.25, -0.45, 0.01], [0.75, 0.45, 0.5]])
HALF_CUBE, OPEN, GRIP_FORCE = 0.025, 0.04, 70.0
STEP, SUBSTEPS = 0.1, 10
# The motors' gains. The shoulder's is softer, and softer still in a task that weighs the cube.
STIFF, SHOULDER, WEIGHING_SHOULDER = 1200.0, 400.0, 150.0
CAMERA, LOOKS_AT, HALF_VIEW = np.array([1.55, 1.25, 0.95]), np.array([0.42, 0, 0.24]), 0.26
JOINTS, FINGERS, CUBE = slice(0, 7), slice(7, 9), slice(9, 16)
LEAD = np.outer(np.arange(1, SUBSTEPS + 1) / SUBSTEPS, [0.5] * len(LINKS) + [0, 0])


@cache
def build(stiffness: float, friction: bool, slots: int) -> mujoco.MjModel:
    """Only the table, the cube and (with `friction`) the hand collide."""
    offsets = [
        f"{a} {-math.sin(math.radians(alpha)) * d} {math.cos(math.radians(alpha)) * d}"
        for a, d, alpha, *_ in LINKS
    ]
    links = ""
    for index, (_, _, alpha, low, high) in enumerate(LINKS):
        end = [*offsets, f"0 0 {FLANGE - 0.04}"][index + 1]
        shape = (
            f'type="capsule" fromto="0 0 0 {end}"' if any(map(float, end.split())) else 'rgba=".3 .3 .3 1"'
        )
        links += f"""<body pos="{offsets[index]}" euler="{math.radians(alpha)} 0 0" gravcomp="1">
            <joint name="joint{index}" range="{low} {high}" armature="0.1"/>
            <geom {shape} size="{0.04 if "capsule" in shape else 0.055}" mass="0.6"/>"""
    solid = f'conaffinity="{int(friction)}"'
    fingers = "".join(
        f"""<body gravcomp="1" pos="0 0 {TOOL}">
            <joint name="finger{sign}" type="slide" axis="0 {sign} 0" range="0 {OPEN}" armature="0.1"/>
            <geom type="box" size=".015 .006 .027" pos="0 {0.006 * sign} -.018" mass=".02" {solid}
                rgba=".2 .2 .2 1"/></body>"""
        for sign in (1, -1)
    )
    # Only the shoulder is soft, so that a load pulls the hand down rather than inward.
    gains = [STIFF, stiffness, *[STIFF] * 5]
    motors = [(f"joint{index}", gain, gain * STEP) for index, gain in enumerate(gains)]
    motors += [(f"finger{sign}", GRIP_FORCE / HALF_CUBE, 400) for sign in (1, -1)]
    actuators = "".join(f'<position joint="{name}" kp="{kp}" kv="{kv}"/>' for name, kp, kv in motors)
    pads = "".join(
        f'<geom type="box" size=".035 .035 .001" pos="{x} {y} 0" rgba=".1 .5 .8 1"/>'
        for x, y in SLOTS[:slots]
    )
    return mujoco.MjModel.from_xml_string(f"""<mujoco>
        <compiler angle="radian"/><option timestep="{STEP / SUBSTEPS}" integrator="discrete"/>
        <default><geom contype="0" conaffinity="0" rgba="1 1 1 1"/></default>
        <worldbody>
            <geom type="plane" size="0 0 1" conaffinity="1" rgba=".62 .6 .56 1"/>{pads}
            <geom type="cylinder" size=".06" fromto="0 0 0 0 0 .3"/>{links}
            <body name="hand" pos="0 0 {FLANGE}" euler="0 0 {-math.pi / 4}" gravcomp="1">
                <geom type="box" size=".025 .08 .028" pos="0 0 .03" mass=".7" {solid}/>
                <site name="tool" pos="0 0 {TOOL}"/>{fingers}
            </body>{"</body>" * len(LINKS)}
            <body name="cube"><freejoint/>
                <geom type="box" size="{f"{HALF_CUBE} " * 3}" mass="1" contype="1" rgba="1 .4 0 1"/></body>
            <body mocap="true"><geom size="{HALF_CUBE}" rgba=".1 .7 .4 1"/></body>
        </worldbody><actuator>{actuators}</actuator></mujoco>""")


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """A recording reports divergence. MuJoCo would also print it, and leave a log in the working folder."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)


class Robot:
    """One arm and cube per episode. Each is simulated apart, so none depends on the rest of the batch."""

    def __init__(
        self, task: ArmTask, masses: np.ndarray, spawns: np.ndarray, distractors: np.ndarray
    ) -> None:
        self._arguments = task, masses, spawns, distractors
        self.friction, self.spawns = task.friction, spawns
        shoulder = WEIGHING_SHOULDER if task.has(Weigh) else SHOULDER
        self.model = model = build(shoulder, task.friction, task.slots)
        self.batch = batch = Batch(model, len(masses), nthread=1)
        self.held = np.zeros(len(masses), bool)
        if task.friction:  # An attached cube's mass moves nothing.
            cube = model.body("cube").id
            for name in ("body_mass", "body_inertia"):
                batch.expand(name)[:, cube] *= masses.reshape(-1, *[1] * (name == "body_inertia"))
            batch.set_const()
            # MuJoCo softens contacts with light bodies, so the fingers' width would give the mass away.
            batch.expand("body_invweight0")[:, cube] = model.body_invweight0[cube]
        self.tool, self.axes = batch.site_xpos[:, 0], batch.site_xmat[:, 0].reshape(-1, 3, 3)
        self.tool_quaternion, self.cube = batch.xquat[:, model.body("hand").id], batch.qpos[:, CUBE]
        batch.qpos[:, JOINTS], batch.qpos[:, FINGERS] = REST, OPEN
        self.aims = batch.qpos[:, : FINGERS.stop].copy()
        self.earlier_aims = self.aims.copy()
        batch.mocap_pos[:, 0] = np.column_stack([distractors, np.full(len(masses), HALF_CUBE)])
        self.put_cube_back()
        # Inverse kinematics poses a twin that has no dynamics. Its cube is out of the way, overhead.
        self.twin = Batch(model, len(masses), nthread=1)
        self.twin.qpos[:, JOINTS], self.twin.qpos[:, CUBE.start + 2] = REST, 2
        for each in (batch, self.twin):
            for output in ("site_xpos", "site_xmat"):  # Only what is bound gets computed.
                each.bind(output)
            each.forward(stage=mujoco.mjtStage.mjSTAGE_POS)

    def __reduce__(self) -> tuple[Any, ...]:
        """MuJoCo's batches cannot be copied, so a copy is built afresh and given this one's state."""
        return Robot, self._arguments, [array.copy() for array in self._state()]

    def __setstate__(self, state: list[np.ndarray]) -> None:
        for array, saved in zip(self._state(), state, strict=True):
            array[:] = saved
        for each in (self.batch, self.twin):
            each.forward(stage=mujoco.mjtStage.mjSTAGE_POS)

    def _state(self) -> list[np.ndarray]:
        return [self.batch.state, self.twin.state, self.aims, self.earlier_aims, self.held]

    @property
    def opening(self) -> np.ndarray:
        return self.batch.qpos[:, FINGERS].sum(axis=1)

    def put_cube_back(self) -> None:
        self.cube[:, :2], self.cube[:, 2:] = self.spawns, (HALF_CUBE, 1, 0, 0, 0)
        self.batch.qvel[:, CUBE.start :], self.held[:] = 0, False

    def move(self, ids: np.ndarray, displacements: np.ndarray, closed: np.ndarray) -> None:
        """Aim these episodes' motors at a displaced tool, upright, by damped least squares."""
        goal, twin = np.clip(self.tool[ids] + displacements, *WORKSPACE), self.twin
        for _ in range(2):
            tool, axes = twin.site_xpos[ids, 0], twin.site_xmat[ids, 0].reshape(-1, 3, 3)
            jacobian = np.concatenate(twin.jac(self.model.body("hand").id, tool, ids), axis=1)[..., JOINTS]
            error = np.hstack([goal - tool, np.cross(axes, POINTING_DOWN[None], axis=1).sum(axis=2) / 2])
            # The spare degree of freedom returns to rest, or the elbow would remember the hand's path.
            angles, transposed = twin.qpos[ids, JOINTS], jacobian.swapaxes(1, 2)
            relax, damped = (REST - angles)[..., None], jacobian @ transposed + 1e-4 * np.eye(6)
            change = (relax + transposed @ np.linalg.solve(damped, error[..., None] - jacobian @ relax))[
                ..., 0
            ]
            change /= np.abs(change).max(axis=1, keepdims=True).clip(min=1)
            twin.qpos[ids, JOINTS] = np.clip(angles + change, *self.model.jnt_range[JOINTS].T)
            twin.forward(ids, mujoco.mjtStage.mjSTAGE_POS)
        self.aims[ids, JOINTS] = twin.qpos[ids, JOINTS]
        self.aims[ids, FINGERS] = np.where(closed, 0 if self.friction else HALF_CUBE, OPEN)[:, None]
        self.held[ids] &= closed

    def advance(self, ids: np.ndarray) -> np.ndarray:
        """Simulate these episodes for a tenth of a second, and return those whose physics broke down."""
        # A joint trails its motor's target, so the target runs ahead. A whole step's lead would overshoot.
        controls = self.aims[ids, None] + (self.aims - self.earlier_aims)[ids, None] * LEAD
        self.earlier_aims[:] = self.aims
        # The other episodes still run, and `status` names those that cannot.
        with _quiet(), contextlib.suppress(SimulationError):
            self.batch.rollout(SUBSTEPS, controls, ids=ids)
            self.batch.forward(ids, mujoco.mjtStage.mjSTAGE_POS)
        if not self.friction:
            offset = self.cube[ids, :3] - self.tool[ids]
            near = (np.hypot(offset[:, 0], offset[:, 1]) < 0.03) & (np.abs(offset[:, 2]) < 0.03)
            self.held[ids] |= near & (self.batch.ctrl[ids, FINGERS.start] < OPEN)
            self.cube[self.held, :3], self.cube[self.held, 3:] = self.tool[self.held], (1, 0, 0, 0)
            self.batch.qvel[self.held, CUBE.start :] = 0
        warned = self.batch.warning[ids].reshape(len(ids), -1).any(axis=1)
        return ids[warned | (self.batch.status[ids] != 0)]

    def photograph(self, pixels: int) -> np.ndarray:
        """RGB bytes [episode, row, column, 3]. One ray is cast for each pixel, so no OpenGL is needed."""
        forward = (LOOKS_AT - CAMERA) / np.linalg.norm(LOOKS_AT - CAMERA)
        right = np.cross(forward, [0, 0, 1]) / np.hypot(*forward[:2])
        grid = HALF_VIEW * ((2 * np.arange(pixels) + 1) / pixels - 1)[:, None]
        rays = (forward + grid[None] * right + grid[:, None] * np.cross(forward, right)).ravel()
        model, data, count = self.model, mujoco.MjData(self.model), pixels**2
        hit, distance, normal = np.empty(count, np.int32), np.empty(count), np.empty(3 * count)
        images = np.empty((len(self.held), count, 3), np.uint8)
        for image, pose, distractor in zip(images, self.batch.qpos, self.batch.mocap_pos, strict=True):
            data.qpos, data.mocap_pos = pose, distractor
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_multiRay(model, data, CAMERA, rays, None, True, -1, hit, distance, normal, count, 100)
            light = 0.45 + 0.55 * (normal.reshape(-1, 3) @ (0.48, 0.36, 0.8)).clip(0, 1)
            image[:] = 255 * model.geom_rgba[hit, :3] * light[:, None]  # Every ray hits at least the table.
        return images.reshape(-1, pixels, pixels, 3)
