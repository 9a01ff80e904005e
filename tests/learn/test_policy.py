"""Trained policies: what crosses time, the closed loop, and files."""

import itertools
import json
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import bmem
from bmem import learn
from bmem.arrays import count, relabel
from bmem.errors import InputError
from bmem.tasks.community import PassiveTMaze, chain_environment

SIZES = {"size": 4, "dimension": 3}
SOLE = [learn.Code(**SIZES), learn.Code(**SIZES, geometry="tanh"), learn.Scaffold(**SIZES)]
LEAKY = [learn.Bypass(**SIZES), learn.Attention(**SIZES), learn.Recurrent(5), learn.Continuous(3)]


def restless(carrier, data, seed=0, **options):
    """An untrained policy with large random weights, so that its codes and actions depend on everything."""
    (policy,) = learn.train(learn.Learner(carrier, [learn.Imitation()], 8, **options), data, updates=1)
    noise = torch.Generator().manual_seed(seed)
    weights = {name: torch.randn(weight.shape, generator=noise) for name, weight in policy.weights.items()}
    return replace(
        policy, weights={name: weight * (0.1 if "bias" in name else 0.6) for name, weight in weights.items()}
    )


def different_pasts(seed=0):
    """Random real-valued episodes that all see and do the same from step 4 on."""
    random = np.random.default_rng(seed)
    observations, actions = random.normal(size=(200, 9, 3)), random.normal(size=(200, 9, 2))
    observations[:, 4:], actions[:, 3:] = observations[0, 4:], actions[0, 3:]
    return learn.Demonstrations(observations, actions)


def leaks(carrier):
    """How much later actions differ between episodes with one code at step 4, where the past matters."""
    data = different_pasts()
    for seed in range(12):
        trace = restless(carrier, data, seed).follow(data)
        codes, later = trace.codes[:, 3], trace.actions[:, 4:]
        if np.ptp(later, axis=0).max() > 1e-3:
            yield max(np.ptp(later[codes == code], axis=0).max() for code in set(codes))


@pytest.mark.parametrize("carrier", SOLE, ids=repr)
def test_nothing_but_the_code_crosses_time(carrier):
    assert max(leaks(carrier)) < 1e-5


@pytest.mark.parametrize("carrier", LEAKY[:2], ids=repr)
def test_the_same_check_catches_another_carrier(carrier):
    assert max(leaks(carrier)) > 1e-3


def test_an_agent_can_be_rebuilt_from_its_code_and_last_action():
    data = different_pasts()
    policy = restless(learn.Code(**SIZES), data)
    agent = learn.Agent(policy)
    for observations in data.observations.swapaxes(0, 1):
        rebuilt = learn.Agent(policy)
        if agent.codes is not None:
            rebuilt.state, rebuilt.previous = np.array([agent.codes.tolist()]), agent.previous
        assert np.array_equal(rebuilt.act(observations), agent.act(observations))


def test_the_code_has_no_clock():
    random = np.random.default_rng(0)
    task = bmem.Episodes.from_rows(random.integers(3, size=(50, 20, 2)).tolist())
    codes = restless(learn.Code(**SIZES), task).follow(task).codes
    causes = relabel(codes[:, :-1].ravel(), task.actions[:, :-1].ravel(), task.observations[:, 1:].ravel())
    assert count(relabel(causes, codes[:, 1:].ravel())) == count(causes) > 9


@pytest.mark.parametrize("carrier", [*SOLE, *LEAKY, learn.NonPersistent(**SIZES)], ids=repr)
def test_acting_step_by_step_equals_following_the_same_episodes(carrier, tmp_path):
    data = different_pasts()
    policy = restless(carrier, data, second=learn.Code(**SIZES))
    policy.save(tmp_path / "policy.safetensors")
    agent = learn.Agent(learn.load(tmp_path / "policy.safetensors"))
    observations = data.observations[:5]
    actions = np.stack([agent.act(seen) for seen in observations.swapaxes(0, 1)], axis=1)
    trace = policy.follow(learn.Demonstrations(observations, actions))
    assert trace.actions == pytest.approx(actions, rel=1e-3, abs=1e-3)
    assert agent.codes is trace.codes is None or np.array_equal(agent.codes, trace.codes[:, -1])


def success_by_walking(policy, rows, weights, history=()):
    """Play the policy down the expert's tree, asking a new agent at every history."""
    t, total = len(history), sum(weights)
    chance = sum(weight for row, weight in zip(rows, weights, strict=True) if len(row) == t) / total
    for seen in {row[t][0] for row in rows if len(row) > t}:
        agent = learn.Agent(policy)
        action = policy.spaces[1].symbols[[agent.act([o]) for o in (*history, seen)][-1][0]]
        here = [
            (row, weight)
            for row, weight in zip(rows, weights, strict=True)
            if len(row) > t and row[t][0] == seen
        ]
        law = Counter()
        for row, weight in here:
            law[row[t][1]] += weight
        if law[action] == max(law.values()):
            kept = [(row, weight) for row, weight in here if row[t][1] == action]
            onward = success_by_walking(policy, *zip(*kept, strict=True), (*history, seen))
            chance += sum(weight for _, weight in here) / total * onward
    return chance


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_success_is_the_chance_of_always_taking_a_likeliest_action(seed):
    random = np.random.default_rng(seed)
    rows = [random.integers(2, size=(length, 2)).tolist() for length in random.integers(1, 4, 12)]
    task = bmem.Episodes.from_rows(rows, random.integers(1, 3, 12))
    policy = restless(learn.Code(**SIZES), task, seed)
    walked = success_by_walking(policy, [task.row(episode) for episode in range(12)], task.weights)
    assert policy.success(task) == pytest.approx(walked)


def slipping(slip):
    """Two cues and two answers. At each step the expert slips to each other action with this chance."""
    actions, rows, weights = ["wait", "a", "b"], [], []
    for cue, *taken in itertools.product("ab", actions, actions, actions):
        rows.append(list(zip([cue, "blank", "go"], taken, strict=True)))
        weights.append(np.where(np.array(taken) == ["wait", "wait", cue], 1 - 2 * slip, slip).prod())
    return bmem.Episodes.from_rows(rows, weights)


def test_success_falls_under_an_expert_who_slips_as_it_does_without():
    steady, task = slipping(0), slipping(0.001)
    trained = [
        learn.train(learn.Learner(carrier, [learn.Imitation()], 16), task, updates=n, learning_rate=0.01)[0]
        for carrier, n in [(learn.Code(), 1), (learn.NonPersistent(), 40), (learn.Recurrent(8), 80)]
    ]
    for scored in (steady, task, slipping(0.2), task.sample(20_000, seed=100)):
        assert [policy.success(scored) for policy in trained] == pytest.approx([0, 0.5, 1], abs=0.02)


@pytest.mark.parametrize(("heads", "tails", "expected"), [(48, 52, 1), (10, 90, 0), (1, 9, 0), (3, 0, 1)])
def test_in_a_sample_a_near_tie_is_no_slip(heads, tails, expected):
    def tosses(*counts):
        return bmem.Episodes.from_rows([[("o", "heads")]] * counts[0] + [[("o", "tails")]] * counts[1])

    learner = learn.Learner(learn.NonPersistent(), [learn.Imitation()], 8)
    (policy,) = learn.train(learner, tosses(9, 1), updates=20, learning_rate=0.01)
    assert policy.success(tosses(heads, tails)) == pytest.approx(expected)
    assert policy.success(replace(tosses(heads, tails), whole=True)) == pytest.approx(int(heads > tails))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_an_agent_refuses_what_is_not_finite_and_carries_on(bad):
    data = different_pasts()
    policy = restless(learn.Recurrent(5), data)
    agent, undisturbed = learn.Agent(policy), learn.Agent(policy)
    for seen in data.observations[:2].swapaxes(0, 1):
        with pytest.raises(InputError, match="observation 2 has .* in channel 1"):
            agent.act(seen + [[0, 0, 0], [0, bad, 0]])
        assert np.array_equal(agent.act(torch.tensor(seen)), undisturbed.act(seen))
        with pytest.raises(InputError, match="action 1 has"):
            agent.act(seen, [[bad, 0], [0, 0]])
        with pytest.raises(InputError, match="3 previous actions"):
            agent.act(seen, np.zeros((3, 2)))


def test_features_that_are_not_finite_are_refused():
    task = bmem.tasks.tmaze(2)
    policy, spoilt = restless(learn.Code(**SIZES), task), task.features.copy()
    spoilt[1, 0] = np.nan
    for attempt in (policy.follow, lambda data: learn.train(policy.learner, data), learn.Guided().train):
        with pytest.raises(InputError, match="features"):
            attempt(replace(task, features=spoilt))


@pytest.mark.parametrize(
    ("task", "environment"), [(bmem.tasks.tmaze, PassiveTMaze), (bmem.tasks.memory_chain, chain_environment)]
)
def test_only_a_policy_with_memory_wins_in_the_environment(task, environment):
    def wins(carrier):
        learner = learn.Learner(carrier, [learn.Imitation()], 16, policy_layers=1)
        (policy,) = learn.train(learner, task(3), updates=150, learning_rate=0.01)
        return (policy.play([environment(3, seed=seed) for seed in range(40)]) == 1).mean()

    assert wins(learn.Recurrent(16)) == 1
    assert 0.2 < wins(learn.NonPersistent()) < 0.8


def test_symbols_are_matched_by_name_and_strangers_refused():
    rows = [[("a", "wait"), ("go", "left")], [("b", "rest"), ("go", "right"), ("a", "wait")]]
    task, turned = bmem.Episodes.from_rows(rows), bmem.Episodes.from_rows(rows[::-1])
    policy = restless(learn.Code(**SIZES), task)
    assert policy.follow(task).codes[0, 2] == -1
    assert policy.follow(turned).actions[0] == pytest.approx(policy.follow(task).actions[1], abs=1e-6)
    with pytest.raises(InputError, match="does not know the observation 'c'"):
        policy.follow(bmem.Episodes.from_rows([[("c", "wait")]]))
    with pytest.raises(InputError, match="as 3 numbers"):
        restless(learn.Code(**SIZES), different_pasts()).follow(task)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, weights: header.update(format=3), "format is 3"),
        (lambda header, weights: header.update(action_values={"0": {"eval": ["1"]}}), "'eval'"),
        (lambda header, weights: header.update(action_values={"0": {"bytes": 1}}), "str"),
        (lambda header, weights: header.update(width=10**9), "no weight"),
        (lambda header, weights: header.pop("actions"), "'actions'"),
        (lambda header, weights: header.update(carrier=None), "carriers"),
        (lambda header, weights: header["carrier"].update(kind="Lstm"), "'Lstm'"),
        (lambda header, weights: header["carrier"].update(size="many"), "size"),
        (lambda header, weights: header["actions"].update(scale=[1, 1, 1]), "scale"),
        (lambda header, weights: weights.pop("policy.out.0"), "policy.out.0"),
    ],
)
def test_a_damaged_file_is_refused(change, message, tmp_path):
    path = tmp_path / "policy.safetensors"
    restless(learn.Code(**SIZES), different_pasts()).save(path)
    with safetensors.safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["bmem"])
    weights = safetensors.torch.load(path.read_bytes())
    change(header, weights)
    (tmp_path / "damaged").write_bytes(safetensors.torch.save(weights, {"bmem": json.dumps(header)}))
    with pytest.raises(InputError, match=f"damaged.*{message}"):
        learn.load(tmp_path / "damaged")


@pytest.mark.parametrize(
    "content", [None, b"", pickle.dumps({"a": 1}), safetensors.torch.save({"a": torch.ones(1)})]
)
def test_other_files_are_refused(content, tmp_path):
    if content is not None:
        (tmp_path / "other").write_bytes(content)
    with pytest.raises(InputError, match="other"):
        learn.load(tmp_path / "other")
