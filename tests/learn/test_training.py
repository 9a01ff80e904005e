"""Training: it learns, it refuses what would go wrong, and seeds leave each other alone."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import torch

import bmem
from bmem import learn
from bmem.errors import InputError
from bmem.learn.learner import Objective

GAP = bmem.tasks.gap(modes=4, textures=2, gap2=2)
PLAIN = [learn.Imitation(), learn.Rate(0.01)]


def small(carrier=None, objectives=PLAIN, **options):
    return learn.Learner(carrier or learn.Code(geometry="raw"), objectives, width=32, **options)


def delayed_reach(count, seed):
    """A noisy cue at the first step says which way to move at the last, which is step 3 or 4."""
    random = np.random.default_rng(seed)
    cue, lengths = random.choice([-1, 1], count), random.integers(3, 5, count)
    observations, actions = random.normal(0, 0.05, (count, 4, 2)), np.full((count, 4, 1), 100.0)
    observations[:, 0, 0] += cue
    observations[np.arange(count), lengths - 1, 1] += 1
    actions[np.arange(count), lengths - 1, 0] += 10 * cue
    observations[lengths == 3, 3] = np.nan
    return learn.Demonstrations(observations, actions, lengths)


def same_weights(first, second):
    return all(torch.equal(weight, second.weights[name]) for name, weight in first.weights.items())


def test_the_code_learns_the_certified_rate_and_a_memoryless_control_cannot():
    task = bmem.tasks.cue_corridor(length=2)
    policies = learn.train(small(objectives=[*PLAIN, learn.Forecast(3)]), task, range(4), updates=300)
    solved = [policy for policy in policies if policy.success(task) == pytest.approx(1)]
    assert len(solved) >= 2
    for policy in solved:
        audit = bmem.audit(task, policy.follow(task).codes)
        assert audit.sufficient
        assert (policy.step_losses(learn.Rate(), task) >= audit.column("rate") - 1e-4).all()
    (control,) = learn.train(small(learn.NonPersistent()), task, updates=100, learning_rate=3e-3)
    assert control.success(task) == pytest.approx(0.5)


def test_real_actions_of_uneven_episodes_are_learned_in_their_own_units():
    learner = small(objectives=[*PLAIN, learn.Forecast()])
    policies = learn.train(learner, delayed_reach(64, 0), range(2), updates=300, learning_rate=3e-3, batch=16)
    fresh = delayed_reach(50, 1)
    errors = [
        np.abs(policy.follow(fresh).actions - fresh.actions)[fresh.running].max() for policy in policies
    ]
    assert min(errors) < 3


EVERYTHING = [
    *PLAIN,
    learn.Forecast(draws=3, anneal=(0.6, 0.8)),
    learn.FutureSufficiency(starts=2),
    learn.Identification("mode"),
    learn.Inverse(),
    learn.Refinement(every=7, members=2),
]


@pytest.fixture
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(
    "learner",
    [small(objectives=EVERYTHING, second=learn.Code()), small(learn.Scaffold()), small(learn.Continuous())],
    ids=["every objective", "scaffold", "continuous"],
)
def test_a_seed_does_not_depend_on_its_neighbours(learner, one_thread, monkeypatch):
    monkeypatch.setattr("bmem.learn.training.RESET_EVERY", 4)
    options = {"updates": 20, "batch": 12, "sample": 40, "clip": 0.1}
    (alone,) = learn.train(learner, GAP, [5], **options)
    other, stacked, _ = learn.train(learner, GAP, [1, 5, 2], **options)
    assert not same_weights(alone, other)
    for name, weight in alone.weights.items():  # Some matrix libraries round a stack differently.
        assert torch.allclose(weight, stacked.weights[name], atol=1e-4), name


@dataclass(frozen=True)
class Poison(Objective):
    def loss(self, run):
        factors = torch.tensor([torch.nan if seed == 1 else 0 for seed in run.network.seeds])
        return run.observations.sum((1, 2)) * factors


def test_a_seed_that_diverges_is_reported_and_spoils_no_other(one_thread):
    learner = small(objectives=[*PLAIN, Poison(), learn.Refinement(every=10)])
    before, spoilt, after = learn.train(learner, GAP, [0, 1, 2], updates=110, batch=8)
    assert [policy.diverged for policy in (before, spoilt, after)] == [False, True, False]
    assert spoilt.success(GAP) == 0 and not bmem.audit(GAP, spoilt.follow(GAP).codes).sufficient
    assert same_weights(after, learn.train(learner, GAP, [0, 3, 2], updates=110, batch=8)[2])


def test_a_seed_sees_only_its_own_sample():
    (sampled,) = learn.train(small(), GAP, [7], updates=3, sample=5)
    (given,) = learn.train(small(), GAP.sample(5, 7), [7], updates=3)
    (whole,) = learn.train(small(), GAP, [7], updates=3)
    assert sampled.losses["Imitation"] == pytest.approx(given.losses["Imitation"], abs=1e-5)
    assert sampled.losses["Imitation"] != pytest.approx(whole.losses["Imitation"], abs=1e-5)


def test_an_annealed_objective_is_switched_off():
    (policy,) = learn.train(
        small(objectives=[learn.Imitation(), learn.Forecast(anneal=(0.6, 0.8))]), GAP, updates=10
    )
    assert np.isfinite(policy.losses["Forecast"]).tolist() == [True] * 8 + [False] * 2
    assert [learn.Rate(2, ramp=0.5).strength(progress) for progress in (0, 0.25, 0.75)] == [0, 1, 2]


def test_unused_codes_move_next_to_used_ones():
    learner = small(learn.Code(), [learn.Imitation()])
    for updates, moved in [(98, False), (100, True)]:  # Update 50 must lie in the first half.
        (policy,) = learn.train(learner, GAP, updates=updates, learning_rate=0)
        codes = torch.nn.functional.normalize(policy.weights["carrier.codebook"][0])
        assert bool(torch.pdist(codes).min() < 0.2) == moved


def test_patience_spares_a_code_that_one_small_batch_missed():
    random = np.random.default_rng(0)
    task = learn.Demonstrations(random.normal(size=(32, 2, 4)), np.zeros((32, 2, 1)))
    learner, options = small(learn.Code(256, 2), [learn.Imitation()]), {"learning_rate": 0, "batch": 1}
    (start,) = learn.train(learner, task, updates=1, **options)
    used = np.unique(start.follow(task).codes)

    def moved(patience):
        (policy,) = learn.train(learner, task, updates=100, patience=patience, **options)
        before, after = (each.weights["carrier.codebook"][0, used] for each in (start, policy))
        return int((before != after).any(1).sum())

    assert moved(None) < moved(1)


def test_a_decayed_learning_rate_leaves_the_weights_at_rest():
    learner = small(objectives=[learn.Imitation()])
    (first,), (rested,), (restless,) = (
        learn.train(learner, GAP, updates=updates, decay=decay)
        for updates, decay in [(1, None), (10, (0, 0.1)), (10, (0, 0.2))]
    )
    assert same_weights(first, rested) and not same_weights(first, restless)


def test_binary_identification_pays_for_each_bit_that_is_not_yet_shown():
    task = bmem.Episodes.from_rows([[("blank", "x"), (f"{mode}", "x")] for mode in range(8)])
    task = replace(task, hidden={"mode": np.arange(8).repeat(2).reshape(8, 2)})
    naming = learn.Identification("mode", binary=True)
    (policy,) = learn.train(small(objectives=[naming]), task, updates=150, learning_rate=0.01)
    assert policy.step_losses(naming, task) / np.log(2) == pytest.approx([3, 0], abs=0.05)


def test_refinement_moves_one_free_code_among_the_proposals():
    task = bmem.Episodes.from_rows([[(cue, "wait"), *[("blank", "wait")] * 5, ("go", cue)] for cue in "ab"])
    plain, refined = (
        learn.train(small(objectives=[learn.Imitation(), *extra]), task, updates=41, learning_rate=3e-3)[0]
        for extra in ([], [learn.Refinement(every=40, members=1)])
    )
    before, after = (policy.weights["carrier.codebook"][0] for policy in (plain, refined))
    (moved,) = (before != after).any(1).nonzero().flatten().tolist()
    codes = plain.follow(task).codes
    assert moved not in codes
    assert (after[moved] - before[codes[0, -1]]).norm() < 0.5 * (before[moved] - before[codes[0, -1]]).norm()


def test_identification_on_a_second_carrier_leaves_the_first_alone():
    def first_carrier_moves(second):
        learner = small(learn.Code(quantisation=0), [learn.Identification("mode")], second=second)
        start, end = (learn.train(learner, GAP, updates=2, learning_rate=rate)[0] for rate in (0, 0.01))
        assert (end.follow(GAP).second_codes is None) == (second is None)
        return not torch.equal(*(policy.weights["carrier.transition.out"] for policy in (start, end)))

    assert first_carrier_moves(None) and not first_carrier_moves(learn.Code())


def test_the_continuous_carrier_is_charged_its_divergence_from_the_prior():
    (policy,) = learn.train(small(learn.Continuous(3)), GAP, updates=20, learning_rate=0.01)
    mean, spread = policy._pass(GAP, [np.random.default_rng(0)]).memory.moments[0].chunk(2, -1)
    centre, width = policy.weights["prior"][0][GAP.observations].chunk(2, -1)
    laws = torch.distributions.Normal(mean, spread.exp()), torch.distributions.Normal(centre, width.exp())
    bits = GAP.probabilities @ torch.distributions.kl_divergence(*laws).sum(-1).numpy() / np.log(2)
    assert policy.step_losses(learn.Rate(), GAP) == pytest.approx(bits, rel=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_computes_the_same_losses():
    here, there = (
        learn.train(small(objectives=EVERYTHING), GAP, updates=8, device=d)[0] for d in ("cpu", "cuda")
    )
    assert there.losses["Imitation"] == pytest.approx(here.losses["Imitation"], abs=1e-2)


REACH = delayed_reach(4, 0)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: learn.Code(size=0), "Code's size"),
        (lambda: learn.Code(geometry="cube"), "geometry"),
        (lambda: learn.Rate(beta=float("nan")), "Rate's beta"),
        (lambda: learn.Forecast(anneal=(0.8, 0.6)), "rising fractions"),
        (lambda: learn.Learner(learn.Code, PLAIN), "carriers"),
        (lambda: small(objectives=[learn.Imitation]), "objectives"),
        (lambda: learn.train(small(), GAP, []), "one seed"),
        (lambda: learn.train(small(), GAP, 8), "seeds"),
        (lambda: learn.train(small(), "table.csv"), "Episodes or Demonstrations"),
        (lambda: learn.train(small(), GAP, updates=0), "updates"),
        (lambda: learn.train(small(), GAP, patience=0), "patience"),
        (lambda: learn.train(small(), GAP, decay=0.5), "decay must be two"),
        (lambda: learn.train(small(), GAP, device="cuda:99"), "not available"),
        (lambda: learn.train(small(learn.Recurrent()), GAP), "no rate"),
        (lambda: learn.train(small(learn.Attention(positions=2)), GAP), "positions"),
        (lambda: learn.train(small(objectives=[learn.Identification("mass")]), GAP), "'mass'"),
        (lambda: learn.train(small(objectives=[learn.InformedForecast((99,))]), GAP), "events"),
        (lambda: learn.Demonstrations([[[0]], [[0], [1]]], [[0], [0, 1]]), "differ in length"),
        (lambda: learn.Demonstrations([[[0]]], [["left"]]), "actions must hold numbers"),
        (lambda: replace(REACH, lengths=np.full(4, 5)), "lengths"),
        (lambda: replace(REACH, actions=REACH.actions[..., 0]), "whole numbers"),
        (lambda: replace(REACH, actions=REACH.actions * np.inf), "episode 1, step 1"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


@pytest.mark.parametrize("objective", EVERYTHING[2:], ids=lambda objective: type(objective).__name__)
def test_episodes_of_one_step_have_no_future_and_still_train(objective):
    task = replace(
        bmem.Episodes.from_rows([[("a", "x")], [("b", "y")]]), hidden={"mode": np.array([[0], [1]])}
    )
    (policy,) = learn.train(
        small(objectives=[learn.Imitation(), objective]), task, updates=30, learning_rate=0.01
    )
    assert policy.success(task) == 1


@dataclass(frozen=True)
class Custom(Objective):
    """The manual's objective, with each of its parts open to a slip."""

    head: str = "last"
    keys: object = lambda last: [last]
    finish: object = lambda groups, losses: groups.total(losses)
    after: object = lambda outputs: outputs

    def loss(self, run):
        last = np.broadcast_to(run.batch.action_ids[..., -1:], run.batch.action_ids.shape)
        groups, inputs = run.cases(run.batch.weights, *self.keys(last))
        outputs = self.after(run.network.mlp(self.head, inputs, run.spaces[1].size))
        return self.finish(groups, run.action_loss(outputs, groups.pick(last)))


ACTIONS = len(GAP.action_symbols)
LOOSE = torch.ones(1, requires_grad=True)


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (Custom(keys=lambda last: []), "differs within a group"),
        (Custom(keys=lambda last: [last / 100]), "whole numbers"),
        *((Custom(head), f"named '{head}'") for head in ("policy", "observation", "carrier", "prior")),
        (Custom("forecast"), "Custom and Forecast both"),
        (Custom(after=torch.nn.Linear(ACTIONS, ACTIONS)), "nn.Module"),
        (Custom(after=lambda outputs: outputs * LOOSE), "leave untrained"),
        (Custom(finish=lambda groups, losses: groups.total(losses).mean()), "a value for each seed"),
        (Custom(finish=lambda groups, losses: groups.total(losses[..., None])), "each seed and group"),
    ],
)
def test_an_objective_that_would_go_wrong_in_silence_is_refused(objective, message):
    with pytest.raises(InputError, match=message):
        learn.train(small(objectives=[*PLAIN, objective, learn.Forecast()]), GAP, updates=1)


def test_an_objective_may_use_a_frozen_module():
    frozen = Custom(after=torch.nn.Linear(ACTIONS, ACTIONS).requires_grad_(False))
    with torch.no_grad():  # Nor does the caller's mode stop the training.
        (policy,) = learn.train(small(objectives=[frozen]), GAP, updates=10, learning_rate=0.01)
    assert policy.losses["Custom"][-1] < 0.9 * policy.losses["Custom"][0]


@dataclass(frozen=True)
class Spy(Objective):
    seen: list

    def loss(self, run):
        self.seen.append((run.batch.rows.shape[1], torch.get_num_threads()))
        return torch.zeros(len(run.batch.rows))


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("batch", [None, 64])
def test_equal_episodes_are_trained_on_once(real, batch):
    def copies(count):
        if real:
            arrays = REACH.observations, REACH.actions, REACH.lengths
            return learn.Demonstrations(*(np.concatenate([array] * count) for array in arrays))
        return bmem.Episodes.from_rows([[(cue, "wait"), ("go", cue)] for cue in "abcd"] * count)

    spy = Spy([])
    learner = small(objectives=[*PLAIN, spy])
    (few,), (many,) = (learn.train(learner, copies(n), updates=5, batch=batch) for n in (1, 256))
    assert {rows for rows, _ in spy.seen} == {4}
    assert many.losses["Imitation"] == pytest.approx(few.losses["Imitation"], rel=1e-4)


def test_demonstrations_may_be_tensors_or_lists():
    given = learn.Demonstrations(
        torch.tensor(REACH.observations), REACH.actions.tolist(), list(REACH.lengths)
    )
    assert same_weights(*(learn.train(small(), data, updates=2)[0] for data in (REACH, given)))


def test_episodes_that_differ_only_in_a_hidden_value_stay_apart():
    task = bmem.Episodes.from_rows([[("o", "a")]] * 3)
    naming, task = learn.Identification("mode"), replace(task, hidden={"mode": np.array([[0], [1], [0]])})
    (policy,) = learn.train(small(objectives=[naming]), task, updates=60, learning_rate=0.01)
    assert policy.losses["Identification"][-1] == pytest.approx(np.log(3) - 2 / 3 * np.log(2), abs=0.01)


@pytest.mark.parametrize(("width", "threads", "expected"), [(32, None, 1), (32, 2, 2), (512, None, 3)])
def test_a_small_model_runs_on_one_thread_unless_asked(width, threads, expected, one_thread):
    torch.set_num_threads(3)
    spy = Spy([])
    learn.train(learn.Learner(learn.Code(), [spy], width), delayed_reach(64, 0), updates=1, threads=threads)
    assert {threads for _, threads in spy.seen} == {expected} and torch.get_num_threads() == 3


def test_the_manuals_objective_teaches_a_memory():
    manual = (Path(__file__).parents[2] / "book" / "manual" / "learning.md").read_text(encoding="utf-8")
    names = {}
    exec(manual.split("## Adding an objective")[1].split("```")[1].removeprefix("python"), names)
    cues = bmem.Episodes.from_rows([[(cue, "wait"), ("blank", "wait"), ("go", cue)] for cue in "ab"])
    (policy,) = learn.train(names["learner"], cues, updates=300, learning_rate=3e-3)
    losses = policy.losses["LastAction"]
    assert losses[170] < 0.2 * losses[0] and policy.success(cues) == 1
