"""Equal values are one symbol and unequal ones are not, by every way in."""

from dataclasses import dataclass, replace
from enum import Enum
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from trees import random_tree, seeds

import bmem
from bmem import Episodes, InputError
from bmem.symbols import Lookup, symbolise
from bmem.tasks import Phase, Task, collect


def image(n):
    pixels = np.zeros((32, 32), np.float32)
    pixels[16, 16] = n / 4
    return pixels


HOLDERS = {
    "strings": [lambda n: "a" + " " * n],
    "numbers": [int, float, np.int8, np.float32, torch.tensor, np.array, Fraction],
    "tuples": [lambda n: (n, 1), lambda n: [float(n), True], lambda n: (torch.tensor(n), np.int64(1))],
    "arrays": [lambda n: np.array([n, 1]), lambda n: np.array([n, 1], "f"), lambda n: torch.tensor([n, 1])],
    "images": [image, lambda n: torch.from_numpy(image(n)).requires_grad_()],
}


class Replay:
    def __init__(self, rows):
        self.rows = iter(rows)

    def reset(self, seed=None):
        self.left = list(next(self.rows))
        return self.left[0][0], {}

    def step(self, action):
        self.left.pop(0)
        return self.left[0][0] if self.left else None, 0, not self.left, False, {}


def played(rows):
    replay = Replay(rows)
    return collect(replay, lambda seen: replay.left[0][1], len(rows), as_symbols=True)


def stated(rows):
    phases = [
        Phase("any", lambda n, t: rows[n][t - 1][0], lambda n, t: rows[n][t - 1][1], steps=len(rows[0]))
    ]
    return Task({"n": range(len(rows))}, phases).episodes()


def framed(rows):
    steps = [{"episode": n, "obs": o, "action": a} for n, row in enumerate(rows) for o, a in row]
    return bmem.read_episodes(
        pd.DataFrame({key: pd.Series([s[key] for s in steps], dtype=object) for key in steps[0]}),
        as_symbols=True,
    )


WAYS = [Episodes.from_rows, lambda rows: bmem.read_episodes(rows, as_symbols=True), played, stated, framed]


@pytest.mark.parametrize("holder", HOLDERS)
@settings(max_examples=5)
@given(seed=seeds)
def test_every_holder_and_every_way_in_give_one_certificate_and_one_audit(holder, seed):
    tree, random = random_tree(seed), np.random.default_rng(seed)
    longest = np.flatnonzero(tree.lengths == tree.steps)
    tables = [
        tree.observations[longest],
        tree.actions[longest],
        random.integers(2, size=(len(longest), tree.steps)),
    ]

    def held(table):
        return [[random.choice(HOLDERS[holder])(n) for n in row] for row in table.tolist()]

    def figures(episodes, codes):
        episodes = replace(episodes, whole=True)
        certificate, audit = bmem.certify(episodes), bmem.audit(episodes, codes)
        columns = [
            certificate.column(name) for name in ("lower", "instantaneous", "strong", "history", "carried")
        ]
        return np.array([*columns, *map(audit.column, ("rate", "lost", "surplus", "best_success"))])

    expected = figures(Episodes.from_rows(map(zip, *tables[:2])), tables[2])
    for way in WAYS:
        rows = [list(zip(*sides, strict=True)) for sides in zip(*map(held, tables[:2]), strict=True)]
        assert figures(way(rows), held(tables[2])) == pytest.approx(expected)


@dataclass
class Scene:
    pixels: np.ndarray


class Side(Enum):
    LEFT = 1


def test_unequal_values_are_never_one_symbol():
    values = [1, "1", "1 ", "", None, "None", (1,), [[1]], "[1]", ("1",), {1}, {1: 1}, 2**60, 2**60 + 1]
    values += [
        0.1,
        0.1 + 2**-55,
        Scene(image(0)),
        Scene(image(1)),
        Side.LEFT,
        ("a", "b"),
        ('a", "b',),
        (None,),
    ]
    assert len(symbolise(values)[1]) == len(values)
    seen = played([[(value, value or 0)] for value in ("a", "a ", "", None)])
    assert len(seen.observation_symbols) == 4


def test_equal_values_are_one_symbol():
    for values in (
        [0.1, np.float32(0.1), torch.tensor(0.1)],
        [torch.tensor(0.1), torch.tensor(0.1).item()],
        [0, -0.0, False],
        [{"a": 1, "b": [2]}, {"b": np.array([2]), "a": 1.0}],
        [Scene(image(1)), Scene(image(1))],
    ):
        assert (
            symbolise(values)[1].keys() == symbolise(values[::-1])[1].keys()
            and len(symbolise(values)[1]) == 1
        )


class Named:
    def __str__(self):
        return "a name"


@pytest.mark.parametrize(
    "values", [[np.nan], [(1, np.nan)], [torch.tensor([np.nan])], [object()], [Named(), Named()]]
)
@pytest.mark.parametrize("way", [Episodes.from_rows, stated, played])
def test_what_cannot_be_told_is_refused(values, way):
    with pytest.raises(InputError, match="NaN|no value to compare|unequal values"):
        way([[(value, 0)] for value in values])


def test_a_symbol_leads_back_to_its_value():
    episodes = Episodes.from_rows([[("a", "1"), ("b", (0, 1))]])
    assert episodes.action_values == {"1": "1", "[0, 1]": (0, 1)}
    assert played([[("a", np.int8(3))]]).action_values["3"].dtype == np.int8
    known = Lookup(symbolise([1, "1", 2.5])[1])
    assert [known.index(value) for value in (1.0, "1", torch.tensor(2.5), 3)] == [0, 1, 2, None]


def test_a_controller_finds_an_observation_by_its_value():
    act = bmem.certify(Episodes.from_rows([[((n, 1), "wait"), (2.0, n)] for n in (0, 1)])).controller.agent()
    assert [act(torch.tensor([1.0, 1.0])), act(2)] == ["wait", "1"]
