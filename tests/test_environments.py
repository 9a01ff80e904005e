import gymnasium
import numpy as np
import pytest

import bmem
from bmem.tasks import collect
from bmem.tasks.community import chain_environment


class Cue(gymnasium.Env):
    """Shows a bit and then nothing, in an array that it reuses."""

    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None):
        super().reset(seed=seed)
        self.left, self.seen = 3, np.array([self.np_random.integers(1, 3)])
        return {"cue": self.seen}, {}

    def step(self, action):
        self.left, self.seen[0] = self.left - 1, 0
        return {"cue": self.seen}, 0, False, not self.left, {}


def recall(history):
    return history[0]["cue"][0] - 1 if len(history) == 3 else 0


def test_a_gymnasium_environment_is_seeded_copied_and_cut():
    first, again, other = (collect(Cue(), recall, 200, seed=seed) for seed in (0, 0, 1))
    assert bmem.certify(first).column("lower") == pytest.approx([0, 1, 1], abs=0.03)
    assert (first.actions == again.actions).all() and (first.actions != other.actions).any()
    assert collect(Cue(), recall, 5, horizon=2, observe=len).row(0) == [("1", "0")] * 2


def test_a_dm_env_environment():
    episodes = collect(
        chain_environment(4, 1, 0), lambda seen: int(len(seen) == 5 and seen[0][0, 2] > 0), 300
    )
    assert bmem.certify(episodes).column("lower") == pytest.approx([0, 0, 1, 1, 1], abs=0.03)


def test_an_expert_that_forgets_to_answer():
    with pytest.raises(bmem.InputError, match="no action in episode 1, step 1"):
        collect(Cue(), lambda history: None)


def test_an_expert_cannot_change_the_log():
    def scribble(history):
        action = recall(history) if len(history) != 3 else 0
        history[-1]["cue"][0] = 9
        history.clear()
        return action

    assert collect(Cue(), scribble, 20).observation_symbols == collect(Cue(), recall, 20).observation_symbols


def test_one_seed_gives_one_log_of_a_random_expert():
    world = Cue()
    first, again = (
        collect(world, lambda _: world.action_space.sample(), 200, seed=s) for s in (3, np.int64(3))
    )
    assert (first.actions == again.actions).all()
    assert abs(np.corrcoef(first.observations[:, 0], first.actions[:, 0])[0, 1]) < 0.3


class BareReset(Cue):
    def reset(self, **options):
        return super().reset(**options)[0]["cue"].repeat(2)


class FourValues(Cue):
    def step(self, action):
        return 0, 0, False, {"lives": 3}


@pytest.mark.parametrize(
    ("world", "cause"),
    [
        (BareReset, "old Gym"),
        (FourValues, "old Gym"),
        (lambda: gymnasium.make_vec("CartPole-v1", 2), "vector environment"),
    ],
)
def test_another_interface_is_refused(world, cause):
    with pytest.raises(bmem.InputError, match=cause):
        collect(world(), lambda history: 0)
