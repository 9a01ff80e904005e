"""The arm's physics, sensors, rollouts and cache."""

import subprocess
import sys

import numpy as np
import pytest

from bmem.errors import InputError
from bmem.tasks import arm
from bmem.tasks.arm import recording as recording_module
from bmem.tasks.arm.simulation import NOISE, Simulation

TASK = arm.a_prime()


def replay(actions):
    steps = iter(actions.swapaxes(0, 1))
    return lambda *_: next(steps)


@pytest.fixture(scope="module")
def expert():
    return arm.rollout(TASK, None, 8, seed=3)


@pytest.mark.parametrize(
    ("task", "steps", "channels"),
    [
        (TASK, 33, 27),
        (arm.a_prime(512, gap1=1, gap2=20, whole_mode=True), 53, 27),
        (arm.a_prime(256, classes1=16, classes2=16), 39, 27),
        (arm.a_prime(15, classes1=3, classes2=5), 35, 27),
        (arm.task_a(4), 33, 27),
        (arm.task_a(512), 40, 27),
        (arm.readout(2), 34, 36),
        (arm.readout(3, modes=512), 34, 36),
        (arm.weighing(), 49, 27),
    ],
)
def test_the_expert_succeeds(task, steps, channels):
    recording = arm.rollout(task, None, 16, seed=1)
    assert recording.observations.shape == (16, steps, channels)
    assert recording.strict_success.all()


def test_the_kinematics_are_the_pandas():
    simulation = Simulation(TASK, 1, 0)
    batch = simulation.robot.batch
    batch.qpos[:, :7] = 0
    batch.forward()
    # Upright, the Panda's flange is 0.088 m out and 0.926 m up, and its tool hangs 0.1034 m below that.
    assert simulation.robot.tool[0] == pytest.approx([0.088, 0, 0.926 - 0.1034])


def test_an_episode_depends_on_its_seed_but_not_on_its_batch(expert):
    fewer, other = arm.rollout(TASK, None, 3, seed=3), arm.rollout(TASK, None, 3, seed=4)
    assert np.array_equal(fewer.observations, expert.observations[:3])
    assert not np.array_equal(fewer.observations, other.observations)


def test_sensors_have_the_stated_noise_and_configurations_are_balanced():
    simulation = Simulation(arm.task_a(4), 512, 0)
    spread = simulation.observe()[:, :8].std(axis=0)  # Every arm starts in the same pose.
    assert spread == pytest.approx(NOISE[:8], rel=0.15)
    rows = np.column_stack([simulation.configurations, simulation.hovers])
    assert np.unique(rows, axis=0, return_counts=True)[1].tolist() == [16] * 32


@pytest.mark.parametrize(("task", "sags"), [(arm.task_a(4), True), (arm.a_prime(4), False)])
def test_only_a_cube_held_by_friction_pulls_the_arm_down(task, sags):
    recording = arm.rollout(task, None, 16)
    heights = recording.observations[:, np.array(task.phases) == "gap2", 2].mean(axis=1)
    light, heavy = (heights[recording.hidden["mode"] == mode].mean() for mode in (0, 3))
    assert (light - heavy > 0.005) == sags


def test_the_expert_corrects_its_wobbles(expert):
    unsteady = arm.rollout(TASK.disturbed(wobble=0.008), None, 8, seed=3)
    misses = (unsteady.observations - expert.observations)[:, 1:, :3]
    corrections = (unsteady.actions - expert.actions)[:, 1:, :3]
    assert 0.004 < misses.std() < 0.012
    assert np.corrcoef(misses.ravel(), corrections.ravel())[0, 1] < -0.8


def test_a_leak_shifts_one_channel_in_the_second_gap_by_the_slot(expert):
    shift = arm.rollout(TASK.disturbed(leak=0.004), None, 8, seed=3).observations - expert.observations
    expected = np.zeros_like(shift)
    expected[..., 10] = np.outer(
        np.where(expert.hidden["slot"], 0.004, -0.004), np.array(TASK.phases) == "gap2"
    )
    assert shift == pytest.approx(expected, abs=1e-7)


def test_replaying_the_expert_repeats_its_episodes(expert):
    again = arm.rollout(TASK, replay(expert.actions), 8, seed=3)
    assert np.array_equal(again.observations, expert.observations) and again.strict_success.all()


@pytest.mark.parametrize("task", [TASK, arm.task_a()])
def test_an_open_hand_carries_nothing(task):
    actions = arm.rollout(task, None, 4).actions * (1, 1, 1, 0)
    assert not arm.rollout(task, replay(actions), 4).success.any()


@pytest.mark.parametrize(("phase", "name"), [("grasp", "side"), ("place", "slot")])
def test_a_hybrid_rollout_judges_the_policys_phase_alone(expert, phase, name):
    copied = np.repeat(expert.actions[:1], 8, axis=0)
    result = arm.rollout(TASK, replay(copied), 8, seed=3, expert=set(TASK.phases) - {phase})
    same = expert.hidden[name] == expert.hidden[name][0]
    assert 0 < same.sum() < 8 and np.array_equal(result.strict_success, same)
    assert np.array_equal(result.success, same | (name == "side"))


def test_a_watching_policy_is_told_what_was_done(expert):
    told = []

    def policy(observations, previous):
        told.append(previous.copy())
        observations[:] = previous[:] = np.nan
        return previous

    result = arm.rollout(TASK, policy, 8, seed=3, expert=TASK.phases)
    assert np.array_equal(result.observations, expert.observations) and not told[0].any()
    assert np.array_equal(np.stack(told[1:], axis=1), expert.actions[:, :-1])


def test_an_action_that_is_not_finite_fails_only_its_episode(expert):
    actions = expert.actions.copy()
    actions[2, 30, 0], actions[5, 4:, 3] = np.nan, np.inf
    result = arm.rollout(TASK, replay(actions), 8, seed=3)
    assert result.failures[[2, 5]].tolist() == [f"step {t}: the action is not finite" for t in (31, 5)]
    assert np.flatnonzero(~result.success).tolist() == [2, 5]
    assert np.array_equal(result[result.success].observations, expert[result.success].observations)
    assert np.isfinite(result.observations).all() and np.isfinite(result.actions).all()


def test_diverging_physics_fails_only_its_episode(expert, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    simulation = Simulation(TASK, 8, 3)
    for t in range(len(TASK.phases)):
        if t == 6:
            simulation.robot.batch.qvel[1] = 1e30
        seen = simulation.observe()
        assert np.isfinite(seen).all() and np.array_equal(seen[2:], expert.observations[2:, t])
        simulation.step(simulation.expert())
    assert simulation.failures.tolist() == ["", "step 7: the physics diverged", *[""] * 6]
    assert np.flatnonzero(~simulation.score()[0]).tolist() == [1]
    assert not any(capfd.readouterr()) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("value", [np.nan, 1e300, -1e300])
def test_a_whole_batch_of_wild_actions_still_returns(value):
    result = arm.rollout(arm.weighing(), lambda *_: np.full((2, 4), value), 2)
    assert not result.success.any() and np.isfinite(result.observations).all()


def test_an_image_is_taken_before_its_action(expert):
    grasp, given = TASK.phases.index("grasp"), []
    mirrored = expert.actions[:1].copy()
    mirrored[:, grasp, 0] *= -1
    act = replay(mirrored)
    first = arm.rollout(TASK, None, 1, seed=3, pixels=64).images[0]
    second = arm.rollout(TASK, lambda _, __, images: given.append(images[0]) or act(), 1, seed=3, pixels=64)
    assert first.shape == (33, 64, 64, 3) and np.array_equal(given, second.images[0])
    assert (first != second.images[0]).any(axis=(1, 2, 3)).argmax() == grasp + 1
    assert (first[0, ..., 0].astype(int) - first[0, ..., 2] > 100).any(), "the orange cube is out of view"


def test_recordings_are_cached_and_a_damaged_file_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("BMEM_CACHE", str(tmp_path))
    calls = []
    monkeypatch.setattr(recording_module, "rollout", lambda *a, **k: calls.append(a) or arm.rollout(*a, **k))
    first = arm.record(TASK, 2, pixels=8)
    (path,) = tmp_path.iterdir()
    second = arm.record(TASK, 2, pixels=8)
    assert len(calls) == 1
    for name in recording_module.ARRAYS:
        assert np.array_equal(getattr(first, name), getattr(second, name))
    with np.load(path) as saved:
        newer = {**saved, "format": 3, "actions": saved["actions"] * 0}
    for damage in (lambda: path.write_bytes(path.read_bytes()[:999]), lambda: np.savez(path, **newer)):
        damage()
        assert np.array_equal(arm.record(TASK, 2, pixels=8).actions, first.actions)
    assert len(calls) == 3
    assert not np.array_equal(arm.record(TASK, 2, seed=1, pixels=8).actions, first.actions)
    monkeypatch.setenv("BMEM_CACHE", str(path))  # A file, where a folder is needed.
    assert np.array_equal(arm.record(TASK, 2, pixels=8).actions, first.actions)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: arm.a_prime(modes=1024), "modes must be at most 512"),
        (lambda: arm.a_prime(classes1=3), "multiple of the task's 6 classes"),
        (lambda: arm.a_prime(gap2=2.5), "gap2 must be a whole number"),
        (lambda: arm.task_a(gap2=1), "gap2 must be a whole number from 2"),
        (lambda: TASK.disturbed(leak=8), "leak must be from 0 to 0.1 metres"),
        (lambda: arm.a_prime(whole_mode="no"), "true or false"),
        (lambda: arm.Binner(TASK), "fitted on a recording"),
        (lambda: arm.readout(4), "2 or 3"),
        (lambda: arm.record(arm.a_prime), "such as a_prime"),
        (lambda: arm.environment("A"), "such as a_prime"),
        (lambda: arm.record(TASK, 10**9), "too large"),
        (lambda: arm.record(TASK, seed=-1), "seed"),
        (lambda: arm.rollout(TASK, None, expert=["gap"]), "no phase 'gap'"),
        (lambda: arm.rollout(TASK, lambda *_: np.zeros(4), 2), r"step 1: .* shape \(2, 4\)"),
        (lambda: arm.rollout(TASK, lambda *_: "left", 2), "not numbers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_without_mujoco_the_arms_claims_are_not_run():
    script = """
import sys
sys.modules.update(mujoco=None, gymnasium=None, sklearn=None)
from bmem.runs import judge
from bmem.tasks import arm
print([claim.verdict for claim in judge("arm-requirements", "binner-agreement", "no-leaks")])
arm.record(arm.a_prime())
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout.strip() == str(["not run"] * 3)
    assert "`arm` extra" in result.stderr.splitlines()[-1]
