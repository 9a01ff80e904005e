"""The arm as a Gymnasium environment: registered, rendered and copied."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from bmem.errors import InputError
from bmem.tasks import arm

OWN = arm.make_task(
    {"a": ["x", "y", "z"]},
    [arm.Cue("c", lambda a: a), arm.Grasp("g"), arm.Place("p", "a"), arm.Point("q", lambda a: a == "x")],
)
TASKS = [arm.a_prime(), arm.weighing(), arm.readout(3), OWN]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", TASKS)
def test_the_expert_earns_its_reward_in_a_checked_environment(task):
    environment = arm.environment(task)
    check_env(environment)
    (_, info), rewards, over = environment.reset(seed=5), [], False
    while not over:
        _, reward, over, _, info = environment.step(info["expert"])
        rewards.append(reward)
    assert rewards == [0] * (len(task.phases) - 1) + [1] and info["strict_success"]
    with pytest.raises(InputError, match="reset"):
        environment.step(np.zeros(4))
    environment.reset()
    _, reward, over, _, info = environment.step(np.full(4, np.nan))
    assert (reward, over, info["failure"]) == (0, True, "step 1: the action is not finite")


@pytest.mark.parametrize(
    ("name", "options", "task"),
    [
        ("APrime", {"gap2": 10}, arm.a_prime(gap2=10)),
        ("TaskA", {}, arm.task_a()),
        ("Readout", {"bits": 3}, arm.readout(3)),
        ("Weighing", {}, arm.weighing()),
        ("Arm", {"task": OWN}, OWN),
    ],
)
def test_each_task_is_registered_and_rendered(name, options, task):
    made = gymnasium.make(f"bmem/{name}-v0", render_mode="rgb_array", **options)
    direct = arm.environment(task)
    assert made.unwrapped.task == task and data_equivalence(made.reset(seed=1), direct.reset(seed=1), True)
    assert made.render().shape == (64, 64, 3) and np.array_equal(made.render(), direct.render())


def test_rendering_is_as_asked():
    assert arm.environment(OWN, pixels=20).render().shape == (20, 20, 3)
    assert gymnasium.make("bmem/APrime-v0").unwrapped.render() is None
    with pytest.raises(InputError, match="render_mode"):
        arm.gym.ArmEnvironment(OWN, "human")
    with pytest.raises(InputError, match="no parameter 'gap2'"):
        gymnasium.make("bmem/Arm-v0", task=OWN, gap2=3)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
@pytest.mark.parametrize("task", [arm.task_a().disturbed(wobble=0.004), arm.weighing(), OWN])
def test_a_copy_goes_on_exactly_as_its_original(task, duplicate):
    original = gymnasium.make("bmem/Arm-v0", task=task, render_mode="rgb_array", pixels=8)
    twin, (_, info) = original, original.reset(seed=3)
    for _ in task.phases:  # A copy of a copy at every step, so that no state can be left behind.
        twin, action = duplicate(twin), info["expert"]
        outcome = *_, info = original.step(action)
        assert data_equivalence(twin.step(action), outcome, exact=True)
    assert info["success"] and np.array_equal(twin.render(), original.render())
    assert data_equivalence(twin.reset(), original.reset(), exact=True)
