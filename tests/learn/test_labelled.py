"""The guided and marginal learners, each part against its definition."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import bmem
from bmem import learn
from bmem.arrays import entropy
from bmem.learn.counting import counted
from bmem.learn.cuts import with_cuts
from bmem.learn.data import Corpus, spaces
from bmem.learn.hardening import cost_to_go, harden
from bmem.learn.network import Network
from bmem.learn.propagation import Draft, expected_cost, propagate, surprise
from bmem.tasks import atlas

pytestmark = pytest.mark.filterwarnings("error::bmem.learn.NotFitted")
QUICK = learn.Teaching(updates=250)
SEEDS = st.integers(0, 10**6)


def noisy_corridor(episodes, seed, wait=12):
    """Real observations of a cue, a nuisance and the goal, with the same episodes in symbols."""
    random = np.random.default_rng(seed)
    cue, floor = random.choice([-1.0, 1.0], (2, episodes))
    seen, actions = np.zeros((episodes, wait + 2, 4)), np.zeros((episodes, wait + 2, 1))
    seen[:, 0, 0], seen[:, 0, 1], seen[:, -1, 2], actions[:, -1, 0] = cue, floor, 1, cue
    rows = [[(o[:3], a[0]) for o, a in zip(*pair, strict=True)] for pair in zip(seen, actions, strict=True)]
    symbols = bmem.Episodes.from_rows(rows)
    seen[..., 3] = random.normal(size=seen.shape[:2])
    return learn.Demonstrations(seen, actions), symbols


@given(SEEDS)
def test_propagation_sums_over_every_path(seed):
    random = np.random.default_rng(seed)
    matrices, costs = random.dirichlet(np.ones(3), (4, 1, 3)), random.random((4, 1, 3))
    laws = np.zeros((4, 3))
    for path in itertools.product(range(3), repeat=4):
        laws[range(4), path] += matrices[range(4), 0, (0, *path[:-1]), path].prod()
    found = propagate(torch.as_tensor(matrices))
    assert found[:, 0].numpy() == pytest.approx(laws)
    plain = [-np.log(laws[t] @ np.exp(-costs[t:, 0].sum(axis=0))) for t in range(4)]
    assert surprise(found, torch.as_tensor(costs))[:, 0].numpy() == pytest.approx(plain)
    mean = [laws[t] @ costs[t:, 0].sum(axis=0) for t in range(4)]
    assert expected_cost(found, torch.as_tensor(costs))[:, 0].numpy() == pytest.approx(mean)


@given(SEEDS)
def test_the_cost_to_go_follows_the_update(seed):
    random = np.random.default_rng(seed)
    following, costs = random.integers(3, size=(4, 2, 3)), random.random((4, 2, 3))
    found = cost_to_go(following, costs)
    for t, episode, start in np.ndindex(costs.shape):
        total, code = costs[t, episode, start], start
        for later in range(t + 1, 4):
            code = following[later, episode, code]
            total += costs[later, episode, code]
        assert found[t, episode, start] == pytest.approx(total)


@pytest.mark.parametrize(("price", "bits"), [(0.25, [1, 1, 0]), (9, [0, 0, 0])])
def test_hardening_keeps_a_bit_only_while_it_pays(price, bits):
    """The draft holds a cue and a nuisance to the end. Only step 2's action depends on the cue."""
    following = np.stack([np.tile(np.arange(4)[:, None], 4), *[np.tile(np.arange(4), (4, 1))] * 2])
    costs = np.zeros((3, 4, 4))
    costs[1] = 5 * (np.arange(4)[:, None] // 2 != np.arange(4) // 2)
    contexts = np.column_stack([np.arange(4), np.full(4, 4), np.full(4, 4)])
    labels = harden(following, costs, contexts, np.full((4, 3), 0.25), price)
    assert [entropy(column, np.ones(4)) for column in labels.T] == pytest.approx(bits)


@given(SEEDS)
def test_counting_adds_no_bits(seed):
    random = np.random.default_rng(seed)
    labels, contexts = random.integers(3, size=(2, 5, 8))
    refined = counted(labels, contexts, np.ones((5, 8), bool), random.random(8) < 0.3)
    for before, after in zip(labels.T, refined.T, strict=True):
        assert ((before[:, None] == before) == (after[:, None] == after)).all()


@pytest.mark.parametrize("task", [bmem.tasks.tmaze(77), bmem.tasks.three_histories(), bmem.tasks.rereveal()])
def test_guided_meets_the_staircase(task):
    (policy,) = learn.Guided(teaching=QUICK).train(task)
    audit = bmem.audit(task, policy.follow(task).codes)
    assert audit.minimal(1e-9) and audit.code_follows_table and policy.success(task) == pytest.approx(1)


@pytest.mark.parametrize("name", ["guided", "marginal"])
def test_a_policy_runs_on_raw_observations_and_survives_saving(name, tmp_path):
    data, symbols = noisy_corridor(64, 0)
    if name == "guided":
        (policy,) = learn.Guided(teaching=QUICK).train(data, symbols=symbols)
    else:
        (policy,) = learn.Marginal(teaching=QUICK, propagation=learn.Propagation(8, 150)).train(data)
    policy.save(tmp_path / "policy")
    # A longer wait than any in training shows that the policy has no clock.
    fresh, their_symbols = noisy_corridor(64, 1, wait=30)
    agent, codes = learn.Agent(learn.load(tmp_path / "policy")), []
    for seen in fresh.observations.swapaxes(0, 1):
        actions = agent.act(seen)
        codes.append(agent.codes)
    assert actions == pytest.approx(fresh.actions[:, -1], abs=0.2)
    assert bmem.audit(their_symbols, np.transpose(codes)).minimal()


def test_guided_needs_matching_symbols():
    data, _ = noisy_corridor(8, 0)
    with pytest.raises(bmem.InputError, match="needs symbols"):
        learn.Guided().train(data)
    with pytest.raises(bmem.InputError, match="same episodes"):
        learn.Guided().train(data, symbols=noisy_corridor(8, 0, wait=3)[1])


@pytest.mark.parametrize("task", [atlas.distracted_maze(4, 6), atlas.match_to_sample(2, 6)])
def test_guided_learns_a_thin_log_from_its_inferred_machine(task):
    log = task.sample(400, 100)
    assert bmem.certify(log).status == "thin"
    (policy,) = learn.Guided(teaching=QUICK).train(log)
    assert policy.success(task.sample(400, 101)) == pytest.approx(1)


def test_guided_infers_nothing_from_a_covered_log(monkeypatch):
    monkeypatch.delattr("bmem.learn.labelled.infer")
    task = bmem.tasks.tmaze(5)
    (policy,) = learn.Guided(teaching=QUICK).train(task.sample(100, 100))
    assert policy.success(task) == pytest.approx(1)


@pytest.mark.parametrize(
    ("episodes", "reason"), [(12, "fewer than 20"), (40, "inferred machine"), (300, "No small machine")]
)
def test_guided_says_what_is_wrong_with_a_thin_logs_labels(episodes, reason, monkeypatch):
    monkeypatch.setattr("bmem.learn.labelled.infer", lambda log: bmem.infer(log, time_limit=1))
    task = atlas.distracted_maze(2, 4) if episodes < 100 else atlas.repeat_previous(8, back=4, steps=8)
    log = task.sample(episodes, 100)
    with pytest.warns(learn.NotFitted) as caught:
        learn.Guided(teaching=learn.Teaching(updates=1)).train(log)
    assert reason in str(caught[0].message)


@pytest.mark.parametrize("real", [False, True])
def test_both_learners_warn_when_they_have_not_fitted(real):
    data, symbols = noisy_corridor(16, 0, wait=2)
    brief, data = learn.Teaching(updates=1), data if real else symbols
    with pytest.warns(learn.NotFitted, match="Guided's seed 3 has not fitted"):
        learn.Guided(teaching=brief).train(data, [3], symbols)
    with pytest.warns(learn.NotFitted, match="Marginal's seed 3 has not fitted"):
        learn.Marginal(teaching=brief, propagation=learn.Propagation(4, 1)).train(data, [3])


def test_a_random_expert_is_fitted_by_its_law():
    task = bmem.Episodes.from_rows([[(cue, "wait"), ("go", cue + n)] for cue in "ab" for n in "123"])
    learn.Guided(teaching=QUICK).train(task)
    learn.Marginal(teaching=QUICK, propagation=learn.Propagation(4, 100)).train(task)


def test_marginal_compares_two_cues_across_a_pause():
    task = atlas.match_to_sample(2, wait=1, distractors=2).episodes()
    (policy,) = learn.Marginal(teaching=QUICK, propagation=learn.Propagation(8, 200)).train(task, [100])
    assert policy.success(task) == pytest.approx(1)


def test_marginal_keeps_a_first_draft_that_fits():
    task, propagation = bmem.tasks.tmaze(3), learn.Propagation(4, 100)
    (policy,) = learn.Marginal(teaching=QUICK, propagation=propagation).train(task)
    first = propagation.draft(Corpus(task, *with_cuts(task), torch.device("cpu")), 0)
    assert policy.losses["Propagation"] == pytest.approx(first.losses)


def test_the_bridge_sees_only_what_follows_the_code_up_to_the_target():
    steps = np.arange(6)
    data = learn.Demonstrations(np.vstack([0 * steps, np.eye(6)])[..., None], np.zeros((7, 6), int))
    corpus = Corpus(data, *spaces(data), torch.device("cpu"))
    draft = Draft(corpus, Network([0], 16, torch.device("cpu"), {}, True), 3)
    outputs = draft.bridged(np.arange(7), np.full(7, 4))[:4].flatten(2)
    changed = (outputs[:, 1:] - outputs[:, :1]).abs().amax(-1) > 1e-4
    assert changed.tolist() == ((steps[:4, None] < steps) & (steps <= 4)).tolist()
