"""What the experiments on the arm share, and that their rules can go either way."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from bmem import learn
from bmem.errors import InputError
from bmem.runs import load
from bmem.runs.film import replay
from bmem.runs.recipes.bench import Bench
from bmem.runs.recipes.sizes import settings_for
from bmem.runs.rules import acquisition, anticipation, modes, senses, surplus
from bmem.tasks import arm

committed = cache(load)
TASK, SMOKE = arm.a_prime(modes=4, gap2=1), settings_for("smoke", updates=2, closed_loop=16)
PLAIN = learn.Learner(learn.Code(), [learn.Imitation(), learn.Rate()], 16)


@pytest.fixture(scope="module")
def bench():
    return Bench(TASK, SMOKE)


def test_no_two_recordings_share_an_episode_and_only_the_demonstrations_wobble(bench):
    benches = bench, Bench(TASK, SMOKE, tuning=True)
    recordings = [r for b in benches for r in (b.training, b.evaluation.recording, b.independent.recording)]
    starts = np.concatenate([recording.observations[:, 0] for recording in recordings])
    assert len(np.unique(starts, axis=0)) == len(starts)
    assert [recording.task.wobble > 0 for recording in recordings] == [True, False, False] * 2


def test_tuning_refuses_the_reported_seeds():
    with pytest.raises(InputError, match="from 100 up"):
        Bench(TASK, SMOKE, tuning=True).train(PLAIN, [0])


def test_the_gate_needs_the_side_as_well_as_the_slot(bench):
    hidden = bench.evaluation.symbols.hidden
    both, slot = (bench.evaluation.audit(codes) for codes in (hidden["mode"], hidden["slot"]))
    assert bench.passes(both) and not bench.passes(slot) and slot.relaxed_gate("gap2", "place")


def test_a_diverged_policy_fails_its_episodes_and_is_still_scored(bench):
    (policy,) = bench.train(PLAIN, [0])
    policy = replace(policy, weights={name: weight * np.nan for name, weight in policy.weights.items()})
    driven, codes = bench.drive(policy)
    scores = bench.score(
        policy, bench.evaluation.audit(np.zeros_like(bench.evaluation.symbols.actions)), driven
    )
    assert codes.shape == driven.actions.shape[:2]
    assert (scores["cut_short"], scores["success"], scores["sufficient"]) == (16, 0, False)


def test_the_film_plays_out_as_its_record_says():
    record = anticipation.cell(committed, learner="informed", beta=anticipation.FROZEN_BETA).records[0]
    played = replay(record, pixels=0)
    assert played.success.tolist() == record["film"]["success"] == [True] * 4
    assert len({*zip(played.hidden["side"], played.hidden["slot"], strict=True)}) == 4


def test_beta_is_the_largest_that_succeeds_whatever_its_rate():
    runs = committed("hidden-modes").where(task="task-a", tuning=True)
    success = {1e-3: 1.0, 3e-3: 0.96, 1e-2: 0.9}
    changed = tuple((p, r | {"success": success[p["beta"]], "rate": None}) for p, r in runs.planned)
    assert modes.chosen_beta(replace(runs, planned=changed)) == 3e-3


def agrees(rule, change):
    """The verdict on the committed records, with `change(record)` laid over each."""

    def changed(experiment):
        runs = committed(experiment)
        return replace(runs, planned=tuple((p, r | change(r)) for p, r in runs.planned))

    return rule(changed)[1]


def uniform(record, works):
    gates = dict.fromkeys(["sufficient", "sufficient_again", "relaxed"], works)
    scores = dict.fromkeys(["success", "grasp_sufficiency", "side", "hybrid_side"], float(works))
    nothing = [0] * len(record["rate"])
    rates = {"rate": record["required"] if works else nothing, "surplus": nothing, "second_rate": nothing}
    audits = {"slot_error": 0.5 * (not works), "thresholds": dict.fromkeys(["0.8", "0.9", "0.95"], works)}
    return gates | scores | rates | audits | {"explained": {"surplus": 0, "side": 0}}


NEED_SUCCESS = [
    modes.task_a_flat,
    modes.readout2_flat,
    anticipation.aprime_staircase,
    anticipation.fresh_recordings,
    anticipation.injected_leak,
    acquisition.forecast_acquisition,
    acquisition.sparse_supervision,
    acquisition.cheap_teachers,
]
NEED_A_CONTRAST = [
    modes.identification_grows,
    modes.separate_carrier,
    modes.inverse_insufficient,
    anticipation.plain_trajectories,
    anticipation.gate_sensitivity,
    acquisition.teacher_state,
    acquisition.codebook_slack,
    acquisition.four_bit_join,
    acquisition.strict_read_side,
    acquisition.large_modes,
    surplus.annealing_surplus,
    surplus.rate_fidelity,
    senses.pixels,
    senses.weighing,
]


@pytest.mark.parametrize("rule", [*NEED_SUCCESS, *NEED_A_CONTRAST, anticipation.estimator_controls])
def test_a_learner_that_never_learns_reproduces_nothing(rule):
    assert not agrees(rule, lambda record: uniform(record, works=False))


@pytest.mark.parametrize("rule", [*NEED_SUCCESS, *NEED_A_CONTRAST])
def test_a_learner_that_always_learns_reproduces_no_contrast(rule):
    assert agrees(rule, lambda record: uniform(record, works=True)) == (rule in NEED_SUCCESS)
