"""A task means what its Python says, or is refused with the cause and the cure."""

import itertools
import random
from enum import Enum
from functools import partial

import numpy as np
import pytest
import scipy.stats
import torch

import bmem
from bmem.tasks import Phase, Task

SHOW_AND_USE = [Phase("show", lambda cue: cue, "wait"), Phase("use", "go", lambda cue: cue)]


def staircase(task):
    return bmem.certify(task.episodes()).column("lower").tolist()


def bit(b, *, i):
    return b[i]


@pytest.mark.parametrize(
    "law", [lambda i: lambda b, i=i: b[i], lambda i: partial(bit, i=i), lambda k: lambda b, k=k: b[k]]
)
def test_a_captured_loop_variable_keeps_its_value(law):
    shows, asks = (
        [Phase(f"s{i}", law(i), "wait") for i in range(3)],
        [Phase(f"q{i}", "ask", law(i)) for i in range(3)],
    )
    task = Task({"b": itertools.product((0, 1), repeat=3)}, [*shows, Phase("wait", "blank", "wait"), *asks])
    assert staircase(task) == staircase(task) == [0, 1, 2, 3, 3, 2, 1]


@pytest.mark.parametrize(
    "values",
    [
        lambda: (n for n in range(4)),
        lambda: dict(enumerate("abcd")).values(),
        lambda: dict(enumerate("abcd")).keys(),
        lambda: frozenset("abcd"),
        lambda: set("abcd"),
        lambda: np.arange(4),
        lambda: np.eye(4),
        lambda: torch.arange(4),
        lambda: [[0], [1], [2], [3]],
        lambda: Enum("Side", "a b c d"),
        lambda: lambda n: range(n),
        lambda: lambda n: list(range(n)),
        lambda: lambda n: itertools.product((0, 1), repeat=n // 2),
    ],
)
def test_any_collection_gives_equally_likely_values(values):
    assert staircase(Task({"n": [4], "cue": values()}, SHOW_AND_USE)) == [0, 2]


def test_keyword_only_arguments_are_read():
    task = Task(
        {"b": [(0, 1), (1, 1)]}, [Phase("show", bit, "wait", steps=2), Phase("use", "go", lambda *, b: b)]
    )
    assert staircase(task) == [0, 1, 1]


generator, counter = np.random.default_rng(0), itertools.count()


@pytest.mark.parametrize(
    ("hidden", "phase", "cause"),
    [
        ({}, Phase("p", lambda t=3: t, "wait"), "rename the argument"),
        ({}, Phase("p", lambda i=1: i, "wait", steps=2), "rename the argument"),
        ({"cue": [0, 1]}, Phase("p", lambda cue=0: cue, "wait"), "drop the default"),
        ({}, Phase("p", lambda: random.random() < 1e-9, "wait"), "random numbers"),
        ({}, Phase("p", lambda: generator.random() < 1e-9, "wait"), "random numbers"),
        ({}, Phase("p", lambda: np.random.default_rng().integers(1000), "wait"), "random numbers"),
        ({}, Phase("p", "a", lambda: next(counter)), "keeps state"),
        ({}, Phase("p", range(3), "wait"), "one value or several"),
        ({"x": [0]}, Phase("p", "a", "wait", update={"x": lambda: [0, 1]}), "one value or several"),
        ({"x": lambda: np.arange(3)}, Phase("p", "a", "wait"), "one value or several"),
        ({"x": scipy.stats.randint(0, 3)}, Phase("p", "a", "wait"), "no value to compare"),
        ({"x": [1, 1.0]}, Phase("p", "a", "wait"), "none twice"),
        ({}, Phase("p", {"x": "left"}, "wait"), "a dict is a law"),
        ({}, [Phase("p", "a", "wait")], "one list of Phase"),
    ],
)
def test_what_could_mean_two_things_is_refused(hidden, phase, cause):
    with pytest.raises(bmem.InputError, match=cause):
        Task(hidden, [phase]).episodes()
