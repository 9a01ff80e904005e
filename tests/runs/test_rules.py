"""Every rule can fail, and those that fail on the committed records would pass on the paper's."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from bmem import tasks
from bmem.probes import survey
from bmem.runs import claims, judge, load
from bmem.runs.rules import arm as arm_rules
from bmem.runs.rules import costs, exact, senses
from bmem.tasks import arm

committed = cache(load)

ANOTHER_TASK = {
    "quotient-bits": ("reveal", {"p_correct": 0.0}),
    "reveal-profile": ("reveal", {"lost": 0.01}),
    "gap-staircase": ("gap", {"classes1": 4}),
    "rereveal-profile": ("rereveal", {"classes2": 4}),
    "a2-flagged": ("reveal", {"lost": 0.0}),
    "stochastic-quotient": ("stochastic_expert", {"p": 0.5}),
    "three-histories": ("three_histories", {"a": 2}),
    "corridor-exact": ("corridor", {"drifts": 1}),
    "chain-requirement": ("memory_chain", {"bits": 1}),
    "tmaze-requirement": ("tmaze", {"length": 5}),
}
A_WRONG_ANSWER = {
    "rd-closed-form": (exact.exact, "hamming_rate", lambda classes, distortion: 2 - distortion),
    "rd-deterministic": (exact.exact, "hamming_rate", lambda classes, distortion: 2),
    "recurrent-rd-bound": (exact.exact, "one_step_bound", exact.exact.recurrent_frontier),
    "future-sufficiency": (exact, "future_loss", lambda episodes, t, code: 0),
    "carrier-cost": (costs, "state_bytes", lambda: [[8, 16], [128, 128], [8192, 262_000]]),
}
SIMULATED = ["arm-requirements", "binner-agreement", "no-leaks", "pixel-timing"]
NEED_NO_CONTRAST = """task-a-flat readout2-flat aprime-staircase fresh-recordings sparse-supervision
    cheap-teachers""".split()  # noqa: SIM905
NEED_A_CONTRAST = """toy-recovery toy-finite-sample toy-carriers toy-interventions stochastic-learning
    rereveal-open-loop corridor-rates corridor-distance corridor-drift corridor-controls cue-corridor
    community-match community-query-surplus tmaze-horizon identification-grows separate-carrier
    inverse-insufficient plain-trajectories gate-sensitivity injected-leak forecast-acquisition delay-hurts
    teacher-state codebook-slack four-bit-join strict-read-side annealing-surplus pixels rate-fidelity
    large-modes weighing""".split()  # noqa: SIM905
TRAINED = [*NEED_NO_CONTRAST, *NEED_A_CONTRAST, "estimator-controls"]


@pytest.fixture(scope="module", autouse=True)
def register_the_rules():
    judge("three-histories")


def test_every_rule_has_a_test_in_which_it_fails():
    assert sorted([*ANOTHER_TASK, *A_WRONG_ANSWER, *SIMULATED, *TRAINED]) == sorted(claims.RULES)


@pytest.mark.parametrize("claim", ANOTHER_TASK)
def test_an_exact_claim_differs_on_another_task(monkeypatch, claim):
    task, change = ANOTHER_TASK[claim]
    build = getattr(tasks, task)
    monkeypatch.setattr(exact.tasks, task, lambda *sizes, **named: build(*sizes, **named | change))
    assert judge(claim)[0].grade == "differs"


@pytest.mark.parametrize("claim", A_WRONG_ANSWER)
def test_a_claim_differs_on_a_wrong_answer(monkeypatch, claim):
    monkeypatch.setattr(*A_WRONG_ANSWER[claim])
    assert judge(claim)[0].grade == "differs"


def test_the_arms_claims_differ_on_a_faulty_recording(monkeypatch):
    """These call the rules themselves, since `judge` would keep the false findings on disk."""
    task = arm.a_prime(modes=4, gap2=2)
    leaky = arm.record(task.disturbed(0, 0.008), 64)
    monkeypatch.setattr(arm_rules, "HALF", 32)
    monkeypatch.setattr(arm_rules, "recordings", lambda: dict.fromkeys(["A′", "Task A", "Weighing"], leaky))
    for needed in (1, 2):
        monkeypatch.setattr(arm_rules, "TASKS", {"A′": (task, {"gap1": needed})})
        assert arm_rules.arm_requirements()[1] == (needed == 2)

    checks = survey(leaky)
    monkeypatch.setattr(arm_rules, "survey", lambda recording: checks)
    monkeypatch.setattr(arm_rules, "expert_leaks", arm_rules.expert_leaks.__wrapped__)
    assert arm_rules.no_leaks(committed).grade == "differs"

    assert arm_rules.binner_agreement()[1]
    leaky = replace(
        leaky, observations=np.r_[leaky.observations[:32], np.roll(leaky.observations[32:], 1, 0)]
    )
    assert not arm_rules.binner_agreement()[1]


@pytest.mark.parametrize("first_telling_step", [0, 2])
def test_pixel_timing_differs_if_the_slot_shows_early_or_late(monkeypatch, first_telling_step):
    recording = arm.record(arm.a_prime(modes=4, gap2=2), 64)
    images = np.random.default_rng(0).normal(size=(*recording.actions.shape[:2], 2, 2, 3))
    start = recording.task.phases.index("place") + first_telling_step
    images[recording.hidden["slot"] == 1, start:] += 10
    monkeypatch.setattr(senses.arm, "record", lambda *sizes, **named: replace(recording, images=images))
    assert not senses.pixel_timing()[1]


def evidence(claim, change):
    """The finding on the committed records, with `change(parameters, record)` laid over each."""

    @cache
    def changed(experiment):
        runs = committed(experiment)
        return replace(runs, planned=tuple((p, r | change(p, r)) for p, r in runs.planned))

    return claims.RULES[claim](changed)


def outcome(record, works):
    """The scores of a learner that has exactly the required memory, or none."""
    gates = dict.fromkeys(["sufficient", "sufficient_again", "relaxed"], works)
    scores = ["success", "strict_success", "grasp_sufficiency", "side", "hybrid_side"]
    nothing = [0] * len(record["rate"])
    rates = dict.fromkeys(["rate", "bound"], record["required"] if works else nothing)
    rates |= dict.fromkeys(["surplus", "second_rate", "nuisance", "drift"], nothing)
    audits = {"slot_error": 0.5 * (not works), "thresholds": dict.fromkeys(["0.8", "0.9", "0.95"], works)}
    audits |= {"explained": {"surplus": 0, "side": 0}, "outcome": "quotient" if works else "collapsed"}
    return gates | dict.fromkeys(scores, float(works)) | rates | audits


@pytest.mark.parametrize("claim", TRAINED)
def test_a_learner_that_never_learns_reproduces_nothing(claim):
    assert evidence(claim, lambda parameters, record: outcome(record, False)).grade == "differs"


@pytest.mark.parametrize("claim", [*NEED_NO_CONTRAST, *NEED_A_CONTRAST])
def test_a_learner_that_always_learns_reproduces_no_contrast(claim):
    grade = evidence(claim, lambda parameters, record: outcome(record, True)).grade
    assert (grade == "differs") == (claim in NEED_A_CONTRAST)


@pytest.mark.parametrize(
    ("claim", "cell", "works", "grade"),
    [
        ("toy-recovery", {"beta": 0.3}, lambda r: False, "matched"),
        ("stochastic-learning", {"network": "authors"}, lambda r: r["parameters"]["beta"] == 0, "matched"),
        ("corridor-distance", {"learner": "scaffold-future"}, lambda r: True, "matched"),
        ("four-bit-join", {"classes": 4, "size": 64}, lambda r: r["seed"] == 8, "differs"),
        ("teacher-state", {"learner": "teacher-state"}, lambda r: False, "ordering"),
        (
            "toy-interventions",
            {"task": "gap"},
            lambda r: r["parameters"]["learner"] == "scaffold",
            "ordering",
        ),
        ("aprime-staircase", {"gap2": 6}, lambda r: True, "matched"),
        ("codebook-slack", {"size": 16}, lambda r: r["seed"] < 13, "matched"),
        ("strict-read-side", {"learner": "informed", "gap2": 20}, lambda r: True, "ordering"),
        ("pixels", {"learner": "plain"}, lambda r: False, "ordering"),
        ("large-modes", {"modes": 512}, lambda r: True, "differs"),
        # Each of these fails one cell, which a pool of the others would hide.
        ("weighing", {"gap1": 20}, lambda r: False, "differs"),
        ("delay-hurts", {"gap1": 2}, lambda r: False, "differs"),
        ("corridor-rates", {"modes": 64}, lambda r: r["seed"] == 0, "differs"),
        ("cue-corridor", {"length": 40}, lambda r: r["seed"] < 6, "differs"),
        ("tmaze-horizon", {"learner": "gru-8", "delay": 50}, lambda r: True, "differs"),
    ],
)
def test_one_cell_turns_the_grade(claim, cell, works, grade):
    def change(parameters, record):
        return outcome(record, works(record)) if cell.items() <= parameters.items() else {}

    assert evidence(claim, lambda parameters, record: {}).grade != grade == evidence(claim, change).grade


@pytest.mark.parametrize(("plain_passes_at", "grade"), [(None, "matched"), (6, "differs"), (20, "differs")])
def test_the_papers_head_must_beat_the_best_plain_variant_in_each_setting(plain_passes_at, grade):
    def change(parameters, record):
        is_strong = parameters["geometry"] == "tanh" and parameters["gap2"] == plain_passes_at
        return outcome(record, parameters["learner"] != "plain" or is_strong)

    assert evidence("forecast-acquisition", change).grade == grade


def test_pixels_earn_nothing_from_the_wrong_side():
    def change(parameters, record):
        return outcome(record, parameters["learner"] != "plain") | {"strict_success": 0.25}

    assert evidence("pixels", change).grade == "differs"


@pytest.mark.parametrize("claim", ["task-a-flat", "readout2-flat", "aprime-staircase"])
def test_success_from_the_wrong_side_earns_nothing(claim):
    assert evidence(claim, lambda parameters, record: {"strict_success": 0.25}).grade == "differs"


def test_a_changed_method_is_read_from_the_records():
    def with_the_papers_head(parameters, record):
        return {"settings": record["settings"] | {"binary": False}}

    assert evidence("separate-carrier", with_the_papers_head).grade == "ordering"
