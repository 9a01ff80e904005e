"""What crosses between steps, against every partition of the histories that end in an action."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from trees import partitions, random_tree, seeds

import bmem
import bmem.cli
from bmem.arrays import bits
from bmem.exact.plain import PlainModel
from bmem.tasks import Phase, Task


def least_crossing(model, step):
    following = defaultdict(dict)
    for h in step:
        following[h[:-1]][h[-1]] = h

    def together(one, other):
        common = following[one].keys() & following[other].keys()
        return all(model.compatible(following[one][seen], following[other][seen]) for seen in common)

    def entropy(cells):
        masses = np.array(
            [sum(model.mass[h] for one in cell for h in following[one].values()) for cell in cells]
        )
        return bits(masses / masses.sum())

    return min(map(entropy, partitions(list(following), together)))


@settings(max_examples=40)
@given(seeds)
def test_the_crossing_is_the_least_of_all_partitions(seed):
    certificate = bmem.certify(episodes := random_tree(seed), time_limit=60)
    model = PlainModel(episodes)
    expected = pytest.approx([0, *(least_crossing(model, step) for step in model.steps[1:])])
    assert certificate.column("carried").tolist() == expected == certificate.column("carried_lower").tolist()
    assert (certificate.column("carried") >= certificate.column("lower") - 1e-9).all()


def test_ten_bits_cross_although_one_is_asked_for():
    phases = [
        Phase("show", lambda word: word, "wait"),
        Phase("ask", lambda k: k, lambda word, k: word >> k & 1),
    ]
    last = bmem.certify(Task({"word": range(1024), "k": range(10)}, phases).episodes()).to_json()["steps"][1]
    assert [last[name] for name in ("lower", "carried", "carried_lower", "states")] == [1, 10, 10, 1024]


def test_a_model_carries_what_its_listing_does():
    coin = bmem.Pomdp([0.5, 0.5], [[[0.5, 0.5]] * 2] * 2, [np.eye(2)] * 2)
    echo = bmem.PolicyGraph([0, 0, 1, 1], [[0, 1], [2, 3], [0, 1], [2, 3]])
    graph, tree = bmem.certify_model(coin, echo, 5), bmem.certify(bmem.list_episodes(coin, echo, 5))
    assert graph.crossings == tree.crossings and graph.column("states").tolist() == [1, 1, 2, 2, 2]


def test_a_listing_that_outlasts_the_commands_limit_is_refused(monkeypatch, tmp_path, capsys):
    bmem.write_episodes(bmem.tasks.gap(gap2=50), tmp_path / "log.csv")
    monkeypatch.setattr("bmem.exact.deadline.process_time", itertools.count().__next__)
    assert bmem.cli.main(["certify", str(tmp_path / "log.csv")]) == 2
    assert "raise --time-limit" in capsys.readouterr().err
