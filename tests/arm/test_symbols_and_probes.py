"""Symbols come from the sensors alone, and the probes find what is planted and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bmem
from bmem.errors import InputError
from bmem.probes import body_memory, observation_leak, survey
from bmem.tasks import arm


@pytest.fixture(scope="module")
def recording():
    return arm.rollout(arm.a_prime(4), None, 128, seed=7)


@pytest.fixture(scope="module")
def binner(recording):
    return arm.Binner(recording[:64])


def test_the_staircase_and_the_visible_steps_are_the_papers(recording, binner):
    certificate = bmem.certify(binner.episodes(recording[64:]))
    assert certificate.column("lower") == pytest.approx([0] * 5 + [1] + [2] * 3 + [1] * 16 + [0] * 8)
    assert certificate.status == "exact" and not certificate.warnings
    seen = {name: (np.flatnonzero(visible) + 1).tolist() for name, visible in binner.visible.items()}
    assert seen == {"side": [10, 11, 12], "slot": list(range(26, 34))}
    assert recording.coverage.tolist() == [32] * 4


def test_unequal_class_counts_give_their_logarithms():
    task = arm.a_prime(30, classes1=3, classes2=5, whole_mode=True)
    recording = arm.rollout(task, None, 60)
    required = bmem.certify(arm.Binner(recording).episodes(recording)).column("lower")
    for phase, classes in (("gap1", 15), ("gap2", 5)):
        assert required[np.array(task.phases) == phase] == pytest.approx(np.log2(classes))


@pytest.mark.parametrize(("sides", "slots"), [(3, 9), (5, 2), (8, 2), (9, 3), (16, 2), (2, 16)])
def test_crowded_classes_are_read_with_no_rebound(sides, slots):
    task = arm.a_prime(sides * slots, classes1=sides, classes2=slots)
    recording = arm.rollout(task, None, 4 * task.modes, seed=100)
    binner, held_out = arm.Binner(recording[: 2 * task.modes]), recording[2 * task.modes :]
    required = bmem.certify(binner.episodes(held_out)).column("lower")[task.phases.index("gap1") :]
    assert np.diff(required).max() < 1e-9
    assert np.unique(required.round(9)) == pytest.approx(np.log2([1, slots, sides * slots]))
    assert np.nanmin(list(binner.agreement(held_out).values())) == 1


def test_classes_that_wobble_blurs_are_not_read():
    task = arm.a_prime(16, classes1=16, classes2=1)
    assert not arm.Binner(arm.rollout(task.disturbed(wobble=0.015), None, 64, seed=100)).visible["side"].any()


def test_the_binner_reads_the_sensors_and_not_the_labels(recording, binner):
    mislabelled = replace(recording, configurations=recording.configurations ^ 1)  # The other side.
    assert np.array_equal(binner.episodes(mislabelled).observations, binner.episodes(recording).observations)
    assert np.nanmin(binner.agreement(recording)["side"]) == 1
    assert np.nanmax(binner.agreement(mislabelled)["side"]) == 0


def test_with_the_cue_unplugged_there_is_nothing_to_remember(recording, binner):
    blind = recording.observations.copy()
    blind[..., 18] = 0
    certificate = bmem.certify(binner.episodes(replace(recording, observations=blind)))
    assert not certificate.column("upper")[:9].any() and "(A2)" in certificate.warnings[0]


def test_the_binner_refuses_what_it_cannot_read(recording, binner):
    with pytest.raises(InputError, match="no training episode has slot 1"):
        arm.Binner(recording[recording.hidden["slot"] == 0])
    with pytest.raises(InputError, match="another task"):
        binner.episodes(replace(recording, task=arm.a_prime(8)))
    with pytest.raises(InputError, match="episode 1 failed at step 1"):
        binner.episodes(arm.rollout(recording.task, lambda *_: np.full((1, 4), np.nan), 1))
    with pytest.raises(InputError, match="a policy drove these episodes"):
        binner.episodes(arm.rollout(recording.task, lambda *_: np.zeros((1, 4)), 1))


@pytest.mark.parametrize(
    ("channel", "found"),
    [(None, []), (10, [("gap2", "slot", True, False)]), (2, [("gap2", "slot", True, True)])],
)
def test_a_survey_finds_a_planted_leak_and_no_other(recording, channel, found):
    observations = recording.observations.copy()
    if channel is not None:
        shift = 0.008 * (2 * recording.hidden["slot"][:, None] - 1)
        observations[:, np.array(recording.task.phases) == "gap2", channel] += shift
    checks = survey(replace(recording, observations=observations))
    failed = [(c.phase, c.variable, c.leak.found, c.posture.found) for c in checks if not c.passed]
    # With four modes, the slot tells half of the mass as well.
    assert [each for each in failed if each[1] != "mass"] == found
    assert sum(check.control for check in checks) == 5 and bool(failed) == bool(found)


@pytest.mark.parametrize(
    ("task", "episodes", "scanned"),
    [
        (arm.a_prime(6, classes1=3), 72, ["side", "slot", "mass"]),
        (arm.a_prime(16, classes1=16, classes2=1), 96, ["side", "mass"]),
        (arm.a_prime(510, classes1=3, classes2=1, whole_mode=True), 48, ["bit 1"]),
    ],
)
def test_an_undisturbed_task_passes_its_survey(task, episodes, scanned):
    checks = survey(arm.rollout(task, None, episodes, seed=100))
    assert all(check.passed for check in checks)
    assert [check.variable for check in checks if check.phase == "scan"] == scanned


def test_a_survey_asks_for_more_episodes_when_it_has_too_few(recording):
    with pytest.raises(InputError, match="record more"):
        survey(recording[:8])


def test_weighing_leaves_no_trace_of_the_mass_in_the_first_gap():
    task = arm.weighing()
    recording = arm.rollout(task, None, 96, seed=7)
    heights = recording.observations[:, np.array(task.phases) == "gap1", 2].mean(axis=1)
    assert np.ptp([heights[recording.hidden["mode"] == mode].mean() for mode in range(4)]) < 0.001
    required = bmem.certify(arm.Binner(recording[:48]).episodes(recording[48:])).column("lower")
    assert required[20:27] == pytest.approx(2) and not required[36:40].any()


def test_the_leak_probe_sees_what_no_linear_model_can():
    points = np.random.default_rng(0).normal(size=(200, 2))
    assert observation_leak(points, points[:, 0] * points[:, 1] > 0).accuracy > 0.85
    assert not observation_leak(np.ones((200, 2)), np.arange(200) % 2).found


@pytest.mark.parametrize("count", [2, 3, 8])
def test_the_body_probe_works_for_any_number_of_classes(count):
    classes = np.arange(160) % count
    positions = np.random.default_rng(count).normal(0, 0.004, (160, 5, 3))
    plain = stats.f_oneway(*(positions[classes == each].mean(axis=1) for each in range(count)))
    assert body_memory(positions, classes).p == pytest.approx(plain.pvalue.min())
    assert not body_memory(positions, classes).found
    positions[classes == count - 1, :, 1] += 0.003
    assert body_memory(positions, classes).p < 1e-3 and not body_memory(positions, classes).found
    positions[classes == count - 1, :, 1] += 0.005
    assert body_memory(positions, classes).found


@pytest.mark.parametrize("probe", [observation_leak, body_memory])
def test_a_probe_refuses_bad_input(probe):
    values, classes = np.zeros((8, 2, 3)), np.arange(8) % 2
    with pytest.raises(InputError, match="one class per episode"):
        probe(values, classes[1:])
    with pytest.raises(InputError, match="two classes"):
        probe(values, classes * 0)
    values[3] = np.nan
    with pytest.raises(InputError, match="episode 4"):
        probe(values, classes)
