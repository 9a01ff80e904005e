"""The paper's tasks record what release 0.1.0 recorded, and are listed whole by name."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bmem
from bmem.cli import main
from bmem.tasks import arm

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text(encoding="utf-8"))


def summary(case):
    """A weighted sum for each step, to which every channel of every episode contributes."""
    task = getattr(arm, case["task"])(**case["parameters"]).disturbed(**case["flaws"])
    recording = arm.rollout(task, None, 4, seed=100, pixels=8)
    sums = {}
    for name in ("observations", "actions", "images"):
        steps = getattr(recording, name).swapaxes(0, 1).reshape(len(task.phases), -1)
        sums[name] = (steps @ (1 + np.cos(np.arange(steps.shape[1])) / 2)).tolist()
    return sums | {name: values.tolist() for name, values in recording.hidden.items()}


@pytest.mark.parametrize("case", RELEASED, ids=lambda case: case["task"])
def test_episodes_are_those_of_the_release(case):
    found, released = summary(case), case["summary"]
    assert found.keys() == released.keys()
    # Other processors round differently. Other noise, or a move a millimetre off, changes a sum by more.
    for name in found.keys() - {"images"}:
        assert found[name] == pytest.approx(released[name], abs=2e-4), name
    assert np.median(np.abs(np.subtract(found["images"], released["images"]))) < 2  # A ray may graze an edge.


@pytest.mark.parametrize(
    ("name", "parameters", "gaps"),
    [
        ("a-prime", {"modes": 15, "classes1": 5, "classes2": 3}, [np.log2(15), np.log2(3)]),
        ("task_a", {"modes": 512}, [0, 0]),
        ("readout", {"bits": 3}, [3, 3]),
        ("weighing", {}, [2, 0]),
    ],
)
def test_certify_knows_the_arms_tasks(name, parameters, gaps, capsys):
    options = [f"-p{key}={value}" for key, value in parameters.items()]
    assert main(["certify", "--task", name, *options, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    phases = getattr(arm, name.replace("-", "_"))(**parameters).phases
    assert result["status"] == "exact" and not result["warnings"]
    middles = [phases.index(gap) + 1 for gap in ("gap1", "gap2")]
    assert [result["steps"][t]["upper"] for t in middles] == pytest.approx(gaps)


def test_a_listing_has_the_episodes_of_a_balanced_recording():
    task = arm.a_prime(6, classes1=3)
    recording, listing = arm.rollout(task, None, 120, seed=100), task.episodes()
    recorded = arm.Binner(recording).episodes(recording[:12])
    assert sorted(map(listing.row, range(len(listing)))) == sorted(map(recorded.row, range(12)))
    assert listing.whole and listing.probabilities == pytest.approx(1 / 12)


@pytest.mark.parametrize("name", ["a_prime", "task_a", "readout", "weighing"])
def test_the_listed_defaults_are_the_tasks_own(name):
    listed, own = (
        [(key, each.default) for key, each in inspect.signature(function).parameters.items()]
        for function in (bmem.tasks.TASKS[name.replace("_", "-")], getattr(arm, name))
    )
    assert listed == own


def test_the_arm_loads_late_and_names_the_extra_that_it_lacks():
    script = """
import sys, bmem
from bmem.cli import main
assert main(["certify", "--task", "gap"]) == 0
assert not {"gymnasium", "mujoco", "bmem.tasks.arm"} & set(sys.modules)
sys.modules.update(mujoco=None, gymnasium=None)
assert bmem.tasks.arm.a_prime().modes == 32
sys.exit(main(["certify", "--task", "weighing"]))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.returncode == 2 and "`arm` extra" in result.stderr and "Traceback" not in result.stderr
