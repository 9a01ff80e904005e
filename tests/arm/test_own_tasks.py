"""A researcher's own arm tasks: what they require, how they are scored, and what is refused."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

import bmem
from bmem.errors import InputError
from bmem.probes import survey
from bmem.tasks import arm
from bmem.tasks.arm import Cue, Display, Grasp, Place, Point, Wait, Weigh, make_task

TWO = {"a": range(2), "b": range(2)}
THREE = arm.make_task(
    hidden={"a": range(2), "b": range(2), "c": range(2)},
    phases=[
        arm.Cue("cue a", show="a"),
        arm.Cue("cue b", show="b"),
        arm.Cue("cue c", show="c"),
        arm.Wait("wait 1", steps=3),
        arm.Point("point", side="a"),
        arm.Wait("wait 2", steps=3),
        arm.Grasp("grasp", side="b"),
        arm.Wait("wait 3", steps=3),
        arm.Place("place", slot="c"),
    ],
)


def required(task, episodes):
    """The bits at each phase's first step, in a recording that the expert gets right."""
    recording = arm.rollout(task, None, episodes, seed=100)
    certificate = bmem.certify(arm.Binner(recording).episodes(recording))
    assert recording.strict_success.all() and certificate.status == "exact" and not certificate.warnings
    return {phase: certificate.column("upper")[task.phases.index(phase)] for phase in task.phases}


def test_three_cues_and_three_decisions_need_three_two_one_and_no_bits():
    recording = arm.record(THREE, episodes=128, seed=100)
    certificate = bmem.certify(arm.Binner(recording[:64]).episodes(recording[64:]))
    assert recording.strict_success.all() and certificate.status == "exact" and not certificate.warnings
    staircase = [0] * 5 + [1, 2] + [3] * 4 + [2] * 11 + [1] * 13 + [0] * 8
    assert certificate.column("lower") == pytest.approx(staircase)
    checks = survey(recording)
    assert all(check.passed for check in checks)
    probed = {(check.phase, check.variable) for check in checks if not check.control}
    assert probed >= set(itertools.product(["wait 1", "wait 2", "wait 3"], "abc"))
    assert sum(check.control for check in checks) == 6


def test_a_survey_finds_the_leak_of_an_own_task():
    checks = survey(arm.rollout(THREE.disturbed(leak=0.004), None, 48, seed=100))
    assert [(check.phase, check.variable) for check in checks if not check.passed] == [("wait 3", "c")]


SHAPES = {
    "a cue between decisions, of 3 and 5 values": (
        {"a": range(3), "b": range(5)},
        [Cue("c", "a"), Wait("w"), Grasp("g", "a"), Wait("free"), Cue("d", "b"), Wait("v"), Place("p", "b")],
        {"w": np.log2(3), "free": 0, "v": np.log2(5)},
    ),
    "a decision that reads two cues": (
        {"cue": ["left", "right"], "flip": [False, True]},
        [
            Cue("c", "cue"),
            Display("d", "flip"),
            Wait("w"),
            Point("p", lambda cue, flip: (cue == "left") ^ flip),
        ],
        {"w": 1},
    ),
    "a reminder": (
        TWO,
        [
            Cue("c", lambda a, b: (a, b)),
            Wait("w"),
            Grasp("g", "a"),
            Wait("v"),
            Cue("d", "b"),
            Place("p", "b"),
        ],
        {"w": 1, "v": 0, "p": 1},
    ),
    "no wait": (
        TWO,
        [Cue("c", "a"), Cue("d", "b"), Wait("w", 0), Grasp("g", "a"), Point("p", "b")],
        {"g": 2, "p": 1, "done": 0},
    ),
    "two places": (
        TWO,
        [Cue("c", "a"), Cue("d", "b"), Grasp("g"), Place("p", "a"), Grasp("h"), Place("q", lambda b: b + 2)],
        {"g": 2, "h": 1, "done": 0},
    ),
    "a loop over a product": (
        {"bits": itertools.product(range(2), repeat=2)},
        [kind(f"{kind.__name__} {i}", lambda bits, i=i: bits[i]) for kind in (Cue, Point) for i in range(2)],
        {"Point 0": 2, "Point 1": 1},
    ),
    "unequal chances": (
        {"a": {"far": 0.75, "near": 0.25}},
        [Cue("c", "a"), Wait("w"), Point("p", "a")],
        {"w": 2 - 0.75 * np.log2(3)},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_other_shapes_need_what_they_should(shape):
    hidden, phases, expected = SHAPES[shape]
    task = make_task(hidden, phases)
    bits = required(task, 30 if sum(task.cards) == 15 else 16)
    assert {phase: bits[phase] for phase in expected} == pytest.approx(expected)


def test_a_weighed_mass_is_a_cue():
    task = make_task({"kg": [0.2, 1.0, 2.4]}, [Weigh("lift"), Wait("wait"), Point("p", "kg")], mass="kg")
    assert required(task, 24)["wait"] == pytest.approx(np.log2(3))


def test_a_survey_finds_a_sag_that_the_binner_does_not_read():
    task = make_task({"kg": [0.2, 2.4]}, [Cue("c", "kg"), Grasp("g"), Wait("w"), Place("p", "kg")], mass="kg")
    checks = survey(arm.rollout(task, None, 32, seed=100))
    assert [(check.phase, check.variable) for check in checks if not check.passed] == [("w", "kg")]


def test_hidden_values_are_dealt_and_listed_by_their_chances():
    task = make_task({"a": {"far": 0.75, "near": 0.25}, "b": [7]}, [Cue("c", "a"), Point("p", "a")])
    hidden = arm.rollout(task, None, 8).hidden
    assert sorted(hidden["a"]) == ["far"] * 6 + ["near"] * 2 and set(hidden["b"]) == {7}
    assert task.episodes().probabilities == pytest.approx([3 / 8, 3 / 8, 1 / 8, 1 / 8])


@pytest.mark.parametrize(("phase", "variable"), [("point", "a"), ("first", "b"), ("second", "c")])
def test_success_needs_every_decision(phase, variable):
    cue = Cue("cue", lambda a, b, c: (a, b, c))
    phases = [cue, Grasp("g"), Point("point", "a"), Place("first", "b"), Grasp("g"), Place("second", "c")]
    task = replace(
        make_task({**TWO, "c": range(2)}, phases), jitter=0
    )  # So that one episode's moves fit all.
    moves = iter(arm.rollout(task, None, 1, seed=100).actions[0])
    result = arm.rollout(task, lambda *_: [next(moves)] * 8, 8, seed=100, expert=set(task.phases) - {phase})
    assert np.array_equal(result.success, result.hidden[variable] == result.hidden[variable][0])


@pytest.mark.parametrize("decision", [Point, Grasp])
def test_standing_still_is_no_success(decision):
    task = make_task({"a": range(2)}, [Cue("c", "a"), decision("d", "a")])
    assert not arm.rollout(task, lambda *_: np.zeros((4, 4)), 4).success.any()


def test_a_word_means_one_side_in_every_decision():
    points = [Point("p", lambda a: ("far", "near")[a]), Point("q", lambda a: ("near", "far")[a])]
    task = make_task({"a": range(2)}, [Cue("c", "a"), *points])
    recording = arm.rollout(task, None, 2)
    first, second = (recording.actions[:, task.phases.index(name), 0] > 0 for name in "pq")
    assert np.array_equal(first, recording.hidden["a"] == 0) and np.array_equal(second, ~first)


def test_a_task_is_known_by_its_laws_and_not_by_their_code():
    same, other = (make_task(TWO, [Cue("c", "a"), Point("p", lambda a, k=k: a ^ k)]) for k in (0, 1))
    assert same == make_task(TWO, [Cue("c", lambda a: a), Point("p", "a")]) != other
    assert not np.array_equal(arm.record(same, 2).actions, arm.record(other, 2).actions)


@pytest.mark.parametrize(
    ("hidden", "phases", "options", "message"),
    [
        (TWO, [Point("p", "a"), Cue("c", "a")], {}, "'p' decides by what the robot has not been shown"),
        (TWO, [Cue("c", "a"), Point("p", lambda a, b: a ^ b)], {}, "has not been shown"),
        (TWO, [Cue("c", "a"), Place("p", "a")], {}, "put a Grasp before it"),
        (TWO, [Grasp("g"), Grasp("h")], {}, "'h' needs an empty hand"),
        (TWO, [Cue("c", "a")], {}, "needs a decision"),
        (TWO, [], {}, "needs a decision"),
        (TWO, Grasp("g"), {}, "must be a list"),
        (TWO, [bmem.tasks.Phase("p", "o", "a")], {}, "must be an arm.Cue"),
        (TWO, [Wait(3)], {}, "takes its name first"),
        (TWO, [Wait("w", 2.5)], {}, "steps in phase 'w' must be a whole number"),
        (TWO, [Wait("w", 10**9)], {}, "at most 1,000"),
        (TWO, [Cue("c", "z")], {}, "reads 'z', but it can read only a, b"),
        (TWO, [Cue("c", lambda z: z)], {}, "reads 'z', but it can read only a, b"),
        (TWO, [Cue("c", lambda a=1: a)], {}, "rename the argument"),
        (TWO, [Cue("c", ["a", "b"])], {}, "a hidden variable's name, a function or a number"),
        (TWO, [Cue("c", lambda a: random.random())], {}, "random"),
        (TWO, [Cue("c", lambda a: {a: 0.9, 1 - a: 0.1})], {}, "draw the value in a hidden variable"),
        (TWO, [Cue("c", lambda a: None)], {}, "gives None"),
        (TWO, [Weigh("w"), Grasp("g")], {}, "a `mass` that varies"),
        (TWO, [Weigh("w"), Grasp("g")], {"mass": lambda a: 1 + a / 10}, "cannot feel a difference of 0.1"),
        (TWO, [Grasp("g")], {"mass": 9}, "from 0.05 to 2.5 kilograms"),
        ({"a": range(17)}, [Cue("c", "a"), Point("p", "a")], {}, "17 values, and there is room for 16"),
        ({"a": range(5000)}, [Grasp("g")], {}, "room for 4,096 configurations"),
        ({"a": {0: 2**-0.5, 1: 1 - 2**-0.5}}, [Grasp("g")], {}, "simple fractions"),
        ({"hover": range(2)}, [Grasp("g")], {}, "cannot be called 'hover'"),
        (["a"], [Grasp("g")], {}, "dictionary"),
    ],
)
def test_what_cannot_work_is_refused(hidden, phases, options, message):
    with pytest.raises(InputError, match=message):
        make_task(hidden, phases, **options)


def test_a_leak_needs_a_step_to_show_in():
    with pytest.raises(InputError, match="put a Wait"):
        make_task(TWO, [Cue("c", "a"), Grasp("g"), Place("p", "a")]).disturbed(leak=0.01)
