"""Selecting runs, and taking them away as a table, as policies and as loss curves."""

import numpy as np
import pytest
import torch

from bmem.errors import InputError
from bmem.runs import Count, load, report
from bmem.runs.policies import load_losses, load_policy
from bmem.runs.records import write_record
from bmem.runs.reporting import KEEP_IN


@pytest.fixture(scope="module")
def anticipation():
    return load("anticipation")


def test_tuning_runs_are_never_pooled_with_reported_ones(anticipation):
    plain = anticipation.where(learner="plain", gap2=6)
    assert max(plain.values("seed")) < 100 <= min(plain.where(tuning=True).values("seed"))
    assert {kind: len(runs) for kind, runs in plain.by("tuning").items()} == {False: len(plain), True: 12}
    assert len(plain.by("beta")[1e-3].where(tuning=True)) == 4 and 3e-4 not in plain.by("beta")
    assert not plain.to_frame()["tuning"].any()
    with pytest.raises(InputError, match="never pooled"):
        plain.where(tuning=[True, False])


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda runs: runs.where(learner="forcast"), "learner='forcast'; learner takes .*'forecast'"),
        (lambda runs: runs.where(learner=["plain", "forcast"]), "learner='forcast'"),
        (lambda runs: runs.where(gap2="6"), "gap2='6'"),
        (lambda runs: runs.where(learner="bypass", gap2=47), "learner='bypass', gap2=47"),
        (lambda runs: runs.where(beta=3e-4), r"where\(tuning=True\) has"),
        (lambda runs: runs.passing.where(learner="forcast"), "learner='forcast'"),
        (lambda runs: runs.by("lerner"), "no parameter 'lerner'"),
        (lambda runs: runs.mean("sucess"), "no field 'sucess'"),
        (lambda runs: runs.to_frame("steps"), "seed, step or update"),
        (lambda runs: runs.where(learner="bypass").keep(lambda r: r["seed"] == 0).policies(), "--rerun"),
    ],
)
def test_what_matches_nothing_is_refused(anticipation, ask, cause):
    with pytest.raises(InputError, match=cause):
        ask(anticipation)


def test_a_setting_in_which_no_seed_passed_is_no_mistake(anticipation):
    assert anticipation.keep(lambda record: False).where(learner="forecast").count() == Count(0, 0)


def test_a_frame_has_a_row_for_each_seed_or_step(tmp_path):
    for size, seed in [(10, 0), (2, 10), (2, 9)]:
        run = {"format": 1, "profile": "book", "parameters": {"size": size}, "seed": seed, "cpu_seconds": 1}
        steps = {"rate": [0, 1 / 3], "required": [0, 1], "surplus": [None, 1e-9], "phases": [["cue", 2]]}
        own = {"size": 7, "probe": {"accuracy": 1e-5}, "trained_with": [9, 10], "nuisance": [0.5, 0.25]}
        write_record(
            tmp_path / f"seed-{seed}.json", run | steps | own | {"sufficient": True, "success": None}
        )
    seeds, steps = load(tmp_path).to_frame(), load(tmp_path).to_frame(per="step")
    assert seeds[["size", "seed", "result.size", "probe.accuracy"]].values.tolist() == [
        [2, 9, 7, 1e-5],
        [2, 10, 7, 1e-5],
        [10, 0, 7, 1e-5],
    ]
    assert "rate" not in seeds and len(steps) == 6 and np.isnan(steps["surplus"][0])
    assert steps.iloc[1].to_dict() == {"size": 2, "tuning": False, "seed": 9, "t": 2, "phase": "cue"} | {
        "sufficient": True,
        "rate": 1 / 3,
        "required": 1,
        "surplus": 1e-9,
        "nuisance": 0.25,
    }


def test_any_module_is_kept_and_what_cannot_be_kept_costs_no_result(tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.extend(bundle.values()))
    monkeypatch.setenv(KEEP_IN, str(tmp_path))
    blank = {"sufficient": False, "success": None, "rate": [], "required": [], "surplus": []}
    model = torch.nn.GRU(2, 3)
    curve = [model.bias_hh_l0.sum(), 0.5]
    report([{"seed": 0, **blank}, {"seed": 1, **blank}], policies=[model, "table"], losses=[curve, None])
    assert len(shown[0]["results"]) == 2 and "a str is neither" in shown[0]["notes"][0]
    (again := torch.nn.GRU(2, 3)).load_state_dict(load_policy(tmp_path / "seed-0.json"))
    assert torch.equal(again.weight_hh_l0, model.weight_hh_l0)
    assert load_losses(tmp_path / "seed-0.json")["loss"].tolist() == [curve[0].item(), 0.5]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:50])
    for read in (load_policy, load_losses):
        with pytest.raises(InputError, match="cannot read"):
            read(tmp_path / "seed-0.json")
