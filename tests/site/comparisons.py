"""Seeded problems whose answers must not depend on the width of integers. Both Pythons run this file."""

import tempfile
from pathlib import Path

import numpy as np
from trees import graph_table, random_graph, random_tree

import bmem
from bmem.arrays import entropy, relabel


def staircase(result):
    columns = ("lower", "upper", "instantaneous", "strong", "histories")
    return [
        result.status,
        *result.total,
        *(each for name in columns for each in result.column(name).tolist()),
    ]


def reweighted(episodes, weights):
    return bmem.Episodes.from_rows([episodes.row(i) for i in range(len(episodes))], weights)


def tree(seed):
    episodes = random_tree(seed, cues=5)
    certificate = bmem.certify(episodes, 60)
    with tempfile.TemporaryDirectory() as folder:
        certificate.save(path := Path(folder, "certificate.json"))
        report = bmem.verify(path, episodes, 60)
    return [*staircase(certificate), *certificate.column("carried").tolist(), bool(report.false)]


def graph(seed):
    return staircase(bmem.certify(graph_table(*random_graph(seed, 9, 0.4)), 60))


def large_weights(seed):
    episodes = random_tree(seed)
    heavy = reweighted(episodes, episodes.weights * 3e7)
    heavier = reweighted(episodes, episodes.weights / episodes.weights.min() * 3e9)
    counted = reweighted(episodes, np.full(len(episodes), 3e9))
    estimate = bmem.estimate(counted, time_limit=60)
    bounds = [each for name in ("estimate", "lower", "upper") for each in estimate.column(name).tolist()]
    return [*staircase(bmem.certify(heavy, 60)), *staircase(bmem.certify(heavier, 60)), *bounds]


def large_keys(seed):
    random = np.random.default_rng(seed)
    sizes = [(2**bits, np.int32 if bits < 31 else np.int64) for bits in random.integers(8, 50, 5).tolist()]
    columns = [random.choice(random.integers(-size, size, 40).astype(kind), 300) for size, kind in sizes]
    return [*relabel(*columns).tolist(), entropy(columns[0], random.random(300), columns[1])]


def wide_table(seed):
    """So many histories and symbols that their products pass 2^32."""
    random, size = np.random.default_rng(seed), 70_000
    cue, hint = np.arange(size), random.integers(size, size=size)
    observations = np.c_[cue, hint, np.zeros(size, int)]
    actions = np.c_[np.zeros((size, 2), int), cue % 3]
    symbols = tuple(map(str, range(size)))
    return staircase(
        bmem.certify(bmem.Episodes(observations, actions, np.ones(size), symbols, symbols[:3]), 60)
    )


def model(seed):
    random, states, nodes, seen = np.random.default_rng(seed), 100, 6, 4

    def laws(*shape):
        table = random.random(shape) * (random.random(shape) < 0.01)
        table += np.eye(shape[-1])[random.integers(shape[-1], size=shape[:-1])]
        return table / table.sum(axis=-1, keepdims=True)

    pomdp = bmem.Pomdp(random.dirichlet(np.ones(states)), laws(2, states, states), laws(2, states, seen))
    expert = bmem.PolicyGraph((random.random(nodes) < 0.4) * 1, random.integers(nodes, size=(nodes, seen)))
    return staircase(bmem.certify_model(pomdp, expert, 5, 60))


def sample(seed):
    task = bmem.tasks.stochastic_expert()
    counts = np.random.default_rng(seed).multinomial(300, task.weights / task.weights.sum())
    drawn = reweighted(task, counts)
    estimate = bmem.estimate(drawn, time_limit=60)
    return [
        bmem.certify(drawn, 60).status,
        *estimate.column("lower").tolist(),
        *estimate.column("upper").tolist(),
    ]


def stated(seed):
    """Its histories number far more than 2^32."""
    Phase, noise = bmem.tasks.Phase, dict.fromkeys(range(7), 1 / 7)
    phases = [Phase("cue", lambda cue: cue, "wait"), Phase("noise", noise, "wait", steps=14 + seed)]
    task = bmem.tasks.Task({"cue": range(3 + seed)}, [*phases, Phase("use", "go", lambda cue: cue)])
    return staircase(bmem.certify(task, 60))


def inferred(seed):
    drawn = np.random.default_rng(seed).integers(4, size=(300, 6)).tolist()
    rows = [
        [(f"cue {cue % 2}", "wait"), *((x, "wait") for x in rest), ("go", cue % 2)] for cue, *rest in drawn
    ]
    found = bmem.infer(bmem.Episodes.from_rows(rows), time_limit=120)
    return [found.status, *found.column("estimate").tolist()]


def too_many_branches(seed):
    wide = dict.fromkeys(range(70000), 1 / 70000)
    try:
        bmem.tasks.Task({"cue": range(70_000)}, [bmem.tasks.Phase("noise", wide, "wait")]).episodes()
    except bmem.InputError as error:
        return [str(error)]


COUNTS = {tree: 30, graph: 15, large_weights: 6, large_keys: 20, wide_table: 1, model: 24, sample: 3}
COUNTS |= {stated: 2, inferred: 1, too_many_branches: 1}
