"""A training that is stopped goes on to the same weights."""

import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch

import bmem
from bmem import learn
from bmem.learn import checkpoints

RANDOM = np.random.default_rng(0)
REAL = learn.Demonstrations(RANDOM.normal(size=(12, 5, 3)), RANDOM.normal(size=(12, 5, 2)))
OPTIONS = {"updates": 120, "batch": 2, "patience": 10, "decay": (0.5, 1), "learning_rate": 0.01}


class Watch:
    """Kept apart from the objective, whose own state names the checkpoint."""


@dataclass(frozen=True)
class Witness(learn.Objective):
    """Lists the updates that are made, and presses Ctrl-C in one."""

    def loss(self, run):
        return torch.zeros(len(run.batch.rows))

    def adjust(self, run, update):
        if update == Watch.stop:
            raise KeyboardInterrupt
        Watch.made.append(update)


LEARNER = learn.Learner(learn.Code(), [learn.Imitation(), learn.Rate(), learn.Forecast(), Witness()], 8)


@pytest.fixture(autouse=True)
def fresh_witness():
    Watch.stop, Watch.made = None, []


def same(first, second):
    return all(
        torch.equal(one.weights[name], other.weights[name])
        for one, other in zip(first, second, strict=True)
        for name in one.weights
    )


# At update 46 the batches that decide the next reset of codes have begun.
@pytest.mark.parametrize(("data", "stop"), [(REAL, 46), (REAL, 119), (bmem.tasks.gap(), 46)])
def test_a_stopped_training_resumes_to_the_same_weights(data, stop, tmp_path, monkeypatch):
    unbroken = learn.train(LEARNER, data, [3, 4], sample=8, **OPTIONS)
    monkeypatch.setattr(checkpoints, "SECONDS_APART", 0)
    Watch.stop = stop
    with pytest.raises(KeyboardInterrupt):
        learn.train(LEARNER, data, [3, 4], sample=8, checkpoints=tmp_path, **OPTIONS)
    Watch.stop, Watch.made = None, []
    resumed = learn.train(LEARNER, data, [3, 4], sample=8, checkpoints=tmp_path, **OPTIONS)
    assert Watch.made == list(range(stop, 120)) and same(unbroken, resumed)
    np.testing.assert_array_equal(unbroken[1].losses["Imitation"], resumed[1].losses["Imitation"])


def test_no_other_training_takes_a_checkpoint(tmp_path):
    nudged = REAL.observations.copy()
    nudged[6, 2, 1] += 1e-6
    calls = [
        (LEARNER, REAL, [0], {}),
        (LEARNER, REAL, [1], {}),
        (LEARNER, replace(REAL, observations=nudged), [0], {}),
        (replace(LEARNER, objectives=[learn.Rate(0.1), Witness()]), REAL, [0], {}),
        (LEARNER, REAL, [0], {"learning_rate": 0.5}),
        (LEARNER, REAL, [0], {"clip_heads": False}),
    ]
    for learner, data, seeds, options in calls * 2:
        learn.train(learner, data, seeds, updates=1, checkpoints=tmp_path, **options)
    assert len(Watch.made) == len(calls)


def test_objectives_whose_frozen_modules_differ_only_in_weights_share_no_checkpoint(tmp_path):
    @dataclass(frozen=True)
    class Taught(Witness):
        teacher: torch.nn.Module

    teachers = [torch.nn.Linear(2, 2).requires_grad_(False) for _ in range(2)]
    for teacher in teachers * 2:
        learner = replace(LEARNER, objectives=[learn.Imitation(), Taught(teacher)])
        learn.train(learner, REAL, updates=1, checkpoints=tmp_path)
    assert len(Watch.made) == 2


NOTEBOOK = """
import functools, io, numpy as np, pandas as pd
from dataclasses import dataclass
from bmem import learn
from bmem.learn.fingerprint import fingerprint

SCALE, LOG = 0.5, io.TextIOWrapper(io.BytesIO())

class Table:
    def __init__(self):
        self.values, self.itself = np.zeros(5000), self
        self.frame = pd.DataFrame({"x": np.zeros(500)})
        self.frame.loc[250, "x"] = 3.0
        self.values[2500] = 1.0

def shaped(loss, power=2):
    return [SCALE * each**power for each in loss if "a" in {"a", "b", "c"}]

@dataclass(frozen=True)
class Mine(learn.Objective):
    table: Table
    after: object
    FLOOR = 7

    def loss(self, run):
        print(file=LOG)
        return shaped(run.losses) + self.FLOOR

objective = Mine(Table(), functools.partial(lambda x, by: x * by, by=9))
digest = fingerprint(learn.Learner(learn.Code(), [objective]))
"""


def digest_of(source):
    exec(source, cell := {"__name__": "__main__"})
    return cell["digest"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("+ self.FLOOR", "- self.FLOOR"),
        ("FLOOR = 7", "FLOOR = 8"),
        ("power=2", "power=3"),
        ("= 0.5,", "= 0.6,"),
        ("= 1.0", "= 2.0"),
        ("= 3.0", "= 4.0"),
        ("x * by", "x / by"),
        ("by=9", "by=10"),
    ],
)
def test_an_edited_objective_does_not_get_the_old_ones_checkpoint(old, new):
    assert digest_of(NOTEBOOK) == digest_of(NOTEBOOK) != digest_of(NOTEBOOK.replace(old, new))


def test_a_new_process_finds_the_checkpoint_of_a_users_objective():
    printed = subprocess.check_output([sys.executable, "-c", f"{NOTEBOOK}\nprint(digest)"], text=True)
    assert printed.strip() == digest_of(NOTEBOOK)


def test_a_damaged_checkpoint_is_named(tmp_path):
    learn.train(LEARNER, REAL, updates=1, checkpoints=tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(bmem.InputError, match=f"cannot resume from .*{path.name}"):
        learn.train(LEARNER, REAL, updates=1, checkpoints=tmp_path)


def test_a_stopped_forecaster_resumes_to_the_same_forecasts(tmp_path, monkeypatch):
    options = {"updates": 8, "batch": 4, "width": 8}
    unbroken, written, write = learn.forecast(REAL, **options), [], checkpoints.Checkpoint.write

    def write_and_stop(self, tensors, **state):
        write(self, tensors, **state)
        written.append(state["done"])
        if state["done"] == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "SECONDS_APART", 0)
    monkeypatch.setattr(checkpoints.Checkpoint, "write", write_and_stop)
    with pytest.raises(KeyboardInterrupt):
        learn.forecast(REAL, checkpoints=tmp_path, **options)
    resumed = learn.forecast(REAL, checkpoints=tmp_path, **options)
    assert written == list(range(1, 9)) and np.array_equal(unbroken.actions, resumed.actions)
