"""A policy gives an environment the action that the expert gave it, and finds observations by value."""

from collections import namedtuple
from copy import deepcopy
from enum import Enum, IntEnum

import gymnasium
import numpy as np
import pytest
import torch

import bmem
from bmem import learn
from bmem.errors import InputError
from bmem.tasks.community import TimeStep

Move = Enum("Move", ["LEFT", "RIGHT"])
Gear = IntEnum("Gear", ["LOW", "HIGH"])
Push = namedtuple("Push", ["x", "y"])
ACTIONS = {
    "ints out of order": (1, 0),
    "ints with gaps": (-1, 7),
    "digits": ("1", "0"),
    "a number and its text": (1, "1"),
    "strings": ("left", "right"),
    "floats": (2.0, 0.1),
    "bools": (True, False),
    "numpy scalars": (np.int8(1), np.float32(0.1)),
    "tuples": ((0, "a"), (1, (2.5, None))),
    "lists": ([0], [1, 2]),
    "arrays": (np.float32([[0.1, 1]]), np.uint8([1, 0])),
    "tensors": (torch.tensor([1.5, 0]), torch.tensor(2)),
    "dicts": ({"move": np.array([1, 0]), "grip": True}, {"move": np.array([0, 1]), "grip": False}),
}
CUES = {
    "ints": (1, 0, 2),
    "tuples": ((0, 1), (1, 0), (0, 0)),
    "arrays": (np.float32([0.1, 1]), np.float32([1, 0.1]), np.float32([0, 0])),
    "images": (*np.eye(2, 1600, 800).reshape(2, 40, 40), np.zeros((40, 40))),
    "dicts": ({"at": 0, "lamp": "red"}, {"at": 0, "lamp": "blue"}, {"at": 1, "lamp": "off"}),
}


def same(found, expected):
    """Equal, and of one type, all the way down."""
    if type(found) is not type(expected):
        return False
    if isinstance(expected, dict):
        return same(list(found.items()), list(expected.items()))
    if isinstance(expected, list | tuple):
        return len(found) == len(expected) and all(map(same, found, expected))
    if hasattr(expected, "dtype"):
        return found.dtype == expected.dtype and found.tolist() == expected.tolist()
    return found == expected


class Quiz:
    """Shows a cue, and pays for its answer. The second cue is followed by a blank, and asks again."""

    def __init__(self, cue, answers, views=CUES["ints"]):
        self.cue, self.answers, self.views = cue, answers, views

    def reset(self):
        self.left = 1 + self.cue
        return TimeStep(self.views[self.cue])

    def step(self, action):
        self.left -= 1
        right = same(action, self.answers[self.cue])
        if isinstance(action, list | dict):
            action.clear()  # An environment may write to its action.
        return TimeStep(self.views[2] if self.left else "never acted on", float(right), not self.left)


class GymQuiz(gymnasium.Env):
    action_space = observation_space = gymnasium.spaces.Discrete(3)

    def __init__(self, answers, views):
        self.quiz = Quiz(0, answers, views)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.quiz.cue = int(self.np_random.integers(2))
        return self.quiz.reset().observation, {}

    def step(self, action):
        seen, reward, done = self.quiz.step(action)
        return seen, reward / (1 + self.quiz.cue), done, False, {}


def imitate(task):
    learner = learn.Learner(learn.Recurrent(4), [learn.Imitation()], 8, policy_layers=1)
    (policy,) = learn.train(learner, task, updates=25, learning_rate=0.02)
    assert policy.success(task) == pytest.approx(1)
    return policy


def quiz_policy(answers, views=CUES["ints"]):
    rows = [[(views[0], answers[0])], [(views[1], answers[1]), (views[2], answers[1])]]
    return imitate(bmem.Episodes.from_rows(rows))


def reloaded(policy, folder, **options):
    policy.save(folder / "policy")
    return learn.load(folder / "policy", **options)


def returns(policy, *arguments, **options):
    return policy.play([Quiz(cue, *arguments) for cue in (0, 1, 1)], **options).tolist()


@pytest.mark.parametrize("kind", ACTIONS)
def test_the_environment_gets_the_experts_own_action(kind, tmp_path):
    policy = quiz_policy(ACTIONS[kind])
    for each in (policy, reloaded(policy, tmp_path)):
        assert returns(each, ACTIONS[kind]) == [1, 2, 2]


@pytest.mark.parametrize("kind", CUES)
def test_observations_are_found_by_value(kind, tmp_path):
    policy = reloaded(quiz_policy((1, 0), CUES[kind]), tmp_path)
    assert returns(policy, (1, 0), CUES[kind]) == [1, 2, 2]
    if kind != "dicts":
        assert learn.Agent(policy).act(torch.tensor(np.array(CUES[kind][:2]))).tolist() == [0, 1]


@pytest.mark.parametrize("actions", ["ints out of order", "digits", "tuples", "dicts"])
@pytest.mark.parametrize("cues", ["ints", "tuples", "dicts"])
def test_a_policy_plays_the_gymnasium_environment_that_it_was_collected_from(actions, cues):
    def made():
        return GymQuiz(ACTIONS[actions], CUES[cues])

    environment = made()
    log = bmem.tasks.collect(environment, lambda _: deepcopy(ACTIONS[actions][environment.quiz.cue]), 20)
    assert imitate(log).play([made() for _ in range(8)]).tolist() == [1] * 8


def test_objects_of_ones_own_are_played_and_after_loading_are_asked_for(tmp_path):
    for answers in (list(Move), [Push(0, 1), Push(1, 0)]):
        policy = quiz_policy(answers)
        assert returns(policy, answers) == [1, 2, 2]
        with pytest.raises(InputError, match="actions="):
            returns(reloaded(policy, tmp_path), answers)
        assert returns(reloaded(policy, tmp_path, actions=answers[::-1]), answers) == [1, 2, 2]
    assert reloaded(quiz_policy(list(Gear)), tmp_path).actions == list(Gear)


def test_a_table_gives_the_values_that_its_symbols_spell(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("episode,step,observation,action\na,1,1,1\nb,1,0,0\nb,2,2,0\n", encoding="utf-8")
    assert returns(imitate(bmem.read_episodes(path)), (1, 0)) == [1, 2, 2]


def test_play_takes_a_horizon_and_a_way_to_observe():
    policy = quiz_policy((1, 0))
    assert returns(policy, (1, 0), horizon=1) == [1, 1, 1]
    assert returns(policy, (1, 0), (1.2, 0.1, 1.9), observe=round) == [1, 2, 2]
    with pytest.raises(InputError, match="does not know the observation '1.2'"):
        returns(policy, (1, 0), (1.2, 0.1, 1.9))
    for environments in ([Quiz(0, (1, 0))] * 2, Quiz(0, (1, 0)), []):
        with pytest.raises(InputError, match="a separate one for each"):
            policy.play(environments)
