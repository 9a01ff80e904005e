"""Logs of tasks whose answers are known, in which hardly any history comes twice."""

import json
from dataclasses import replace

import numpy as np
import pytest
from machines import random_machine, slipping

import bmem
from bmem.cli import main
from bmem.measure import extract
from bmem.samples.machines import Traces
from bmem.tasks import Phase, Task, atlas
from bmem.tasks.atlas import uniform

WAIT = Phase("wait", uniform("wxyz"), "wait", 10)
CUE = Phase("cue", lambda cue: cue, "wait")
FAMILIES = {
    "maze": atlas.distracted_maze(5),
    "random wait": atlas.distracted_maze(4, wait=range(8, 12)),
    "match to sample": atlas.match_to_sample(pause=4),
    "repeat first": atlas.repeat_first(steps=12),
    "two back": atlas.n_back(2, steps=12),
    "parity": atlas.parity(),
    "counting": atlas.counting(10),
    "copying": atlas.copying(2, 2),
    "coin": Task({}, [Phase("toss", uniform(range(3)), uniform("lr"), 12)]),
    "by the clock": Task(
        {"cue": range(2)},
        [
            Phase("cue", lambda cue: cue, "wait"),
            replace(WAIT, steps=7),
            Phase("use", uniform("wxyz"), lambda cue: cue),
        ],
    ),
    "own last move": Task(
        {"last": [0]},
        [
            Phase(
                "game",
                uniform([0, 1]),
                lambda last, observation: {last ^ observation: 0.9, 1 - (last ^ observation): 0.1},
                12,
                {"last": lambda action: action},
            )
        ],
    ),
    **{f"machine {seed}": random_machine(seed, states=6, steps=12) for seed in (100, 101)},
}


# An expert who reads her own last move has her slips in the task, since ones added later would not be read.
@pytest.mark.parametrize(
    ("name", "slips"), [(n, s) for n in FAMILIES for s in (0, 0.05) if not s or "own" not in n]
)
def test_the_staircase_is_found(name, slips):
    task = FAMILIES[name]
    truth, found = (
        bmem.certify(task).column("lower"),
        bmem.infer(slipping(task.sample(2000, seed=100), slips), time_limit=600),
    )
    assert found.explained and not found.warnings
    assert found.column("estimate") == pytest.approx(truth, abs=0.1)
    assert (found.column("upper") - found.column("lower")).max() < 0.6


def test_the_intervals_cover_the_truth():
    task = Task({"cue": {0: 0.7, 1: 0.2, 2: 0.1}}, [CUE, WAIT, Phase("use", "go", lambda cue: cue)])
    truth = bmem.certify(task).steps[5].lower
    steps = [bmem.infer(task.sample(500, seed), time_limit=600).steps[5] for seed in range(100, 130)]
    assert np.mean([step.lower <= truth <= step.upper for step in steps]) >= 0.9


SCRAMBLE = {"h": lambda h, observation: (7 * h + observation) % 1009}


@pytest.mark.parametrize(
    "task",
    [
        atlas.copying(4, 5, wait=1),
        Task(
            {"h": [0]},
            [Phase("read", uniform(range(3)), "wait", 12, SCRAMBLE), Phase("use", "go", lambda h: h % 2)],
        ),
        Task({"h": [0]}, [Phase("read", uniform(range(3)), lambda h: h % 2, 10, SCRAMBLE)]),
    ],
)
def test_a_log_that_no_small_machine_explains_gets_no_staircase(task):
    found, truth = bmem.infer(task.sample(600, seed=100), time_limit=5), bmem.certify(task, 1).column("upper")
    assert (
        not found.explained
        and "no staircase to trust" in found.warnings[0]
        and "estimate" not in found.table()
    )
    assert not found.column("lower").any() and (found.column("upper") >= truth).all()


def test_counting_many_machines_at_once_equals_running_each():
    random = np.random.default_rng(0)
    log = slipping(atlas.distracted_maze(wait=range(1, 5), distractors=2).sample(30), 0.3)
    sights, moves = len(log.observation_symbols), len(log.action_symbols)
    tables, expected = random.integers(3, size=(5, 3, sights + moves)), np.zeros((5, 3, sights, moves))
    for table, counts in zip(tables, expected, strict=True):
        for seen, played, length in zip(log.observations, log.actions, log.lengths, strict=True):
            state = 0
            for o, a in zip(seen[:length], played, strict=False):
                counts[state, o, a] += 1
                state = table[table[state, o], sights + a]
    assert (Traces(log.observations, log.actions, sights, moves).counts(tables) == expected).all()


@pytest.mark.parametrize("name", ["match to sample", "machine 100", "by the clock"])
def test_the_controller_plays_fresh_episodes(name):
    controller, fresh = (
        bmem.infer(FAMILIES[name].sample(2000, 100), time_limit=600).controller,
        FAMILIES[name].sample(50, 101),
    )
    for row in map(fresh.row, range(len(fresh))):
        act = controller.agent()
        assert [(seen, act(seen)) for seen, _ in row] == row


def test_certify_points_to_the_command(tmp_path, capsys):
    bmem.write_episodes(FAMILIES["maze"].sample(400, 100), log := str(tmp_path / "log.csv"))
    assert main(["certify", log, "--time-limit", "0"]) == 0 and "bmem infer" in capsys.readouterr().out
    assert (
        main(
            ["infer", log, "--json", "--plot", str(tmp_path / "p.png"), "--diagram", str(tmp_path / "d.png")]
        )
        == 0
    )
    printed = json.loads(capsys.readouterr().out)
    assert (printed["status"], printed["states"], printed["read"]["episodes"]) == ("inferred", 5, 400)
    assert printed["held_out"]["success"] == 1 and printed["steps"][5]["estimate"] == pytest.approx(
        np.log2(5), abs=0.1
    )


@pytest.mark.parametrize(
    ("episodes", "cause"),
    [(FAMILIES["maze"].sample(5), "fewer than"), (bmem.tasks.gap(), "count its episodes")],
)
def test_what_is_no_log_is_refused(episodes, cause):
    with pytest.raises(bmem.InputError, match=cause):
        bmem.infer(episodes)


def test_a_networks_needless_bit_is_found():
    task = Task(
        {"cue": range(2), "paint": range(2)},
        [Phase("cue", lambda cue, paint: (cue, paint), "wait"), WAIT, Phase("use", "go", lambda cue: cue)],
    )
    log = task.sample(400, 100)
    noise = np.random.default_rng(0).normal(0, 0.05, (400, 12, 2))
    found = extract(
        log, np.stack([log.hidden["cue"], 3 * log.hidden["paint"]], axis=-1) + noise, clusters=[1, 2, 4]
    )
    assert [machine.fidelity > 0.99 for machine in found.machines] == [
        False,
        False,
        True,
    ] and not found.warnings
    assert (found.best.clusters, found.best.lost.max()) == (4, 0) and found.best.surplus[5] == pytest.approx(
        1, abs=0.02
    )
    assert "No machine replays" in extract(log, noise, clusters=[4]).table()


def test_real_observations_are_clustered():
    random = np.random.default_rng(0)
    log = [
        {"obs": np.array([[cue, -cue], [0, 5]]) + random.normal(0, 0.1, (2, 2)), "actions": [0, cue]}
        for cue in [-1, 1] * 20
    ]
    assert bmem.certify(bmem.read_episodes(log, clusters={"obs": 3})).column("lower").tolist() == [0, 1]
