"""Estimates from samples of tasks whose answers are known."""

import json

import numpy as np
import pytest
from trees import CASES, case

import bmem
from bmem.cli import main


def log_of(model, size, seed):
    drawn = np.random.default_rng(seed).choice(len(model), size, p=model.probabilities)
    return bmem.Episodes.from_rows(map(model.row, drawn))


@pytest.mark.parametrize("name", ["gap-3x2", "reveal-stochastic", "three-histories", "uneven-lengths"])
def test_intervals_cover_and_close_in(name):
    model = case(name)
    truth, widths = bmem.certify(model).column("lower"), {}
    for size in (30, 300, 100_000):
        found = [bmem.estimate(model.sample(size, seed)) for seed in range(10)]
        lower, upper = (np.array([each.column(end) for each in found]) for end in ("lower", "upper"))
        assert ((lower - 1e-9 <= truth) & (truth <= upper + 1e-9)).mean() >= 0.9
        widths[size] = (upper - lower).mean()
    assert widths[100_000] < min(0.05, widths[30])


def test_noise_in_a_stochastic_law_splits_no_class():
    model = case("reveal-stochastic")
    sample, truth = model.sample(20_000, 0), bmem.certify(model).column("lower")
    assert (bmem.certify(sample).column("lower") - truth).max() > 0.5
    assert bmem.estimate(sample).column("estimate") == pytest.approx(truth, abs=0.01)


def test_the_unseen_share_is_near_the_mass_that_was_missed():
    model = case("corridor-3")
    sample = model.sample(400, 0)
    assert bmem.estimate(sample).unseen == pytest.approx(
        model.probabilities[sample.weights == 0].sum(), abs=0.07
    )


def test_a_thin_log_is_warned_of_and_a_full_one_is_not():
    assert "Coverage is thin" in bmem.certify(log_of(case("gap"), 40, 0)).warnings[0]
    assert not bmem.certify(log_of(case("gap"), 2000, 0)).warnings
    assert not any(bmem.certify(case(path.stem)).warnings for path in CASES.glob("*.csv"))


def test_the_command_says_estimate(tmp_path, capsys):
    bmem.write_episodes(log_of(case("gap"), 40, 0), log := str(tmp_path / "log.csv"))
    assert main(["certify", log, "--sampled", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["status"] == "estimate" and printed["unseen"] > 0.5 and "thin" in printed["warnings"][0]
    assert main(["certify", log, "--sampled", "--plot", str(tmp_path / "plot.png")]) == 0
    assert main(["certify", log, "--sampled", "--out", str(tmp_path / "proof")]) == 2


def test_probabilities_are_not_counts():
    with pytest.raises(bmem.InputError, match="whole numbers"):
        bmem.estimate(bmem.Episodes.from_rows([[("a", "b")]], [0.5]))


@pytest.mark.parametrize("size", [20, 200, 2000])
def test_an_interval_covers_a_difference_too_faint_for_the_sample(size):
    rows = [[(cue, "wait"), ("go", side)] for cue in "ab" for side in "lr"]
    model = bmem.Episodes.from_rows(rows, [6, 4, 5, 5])
    steps = [bmem.estimate(model.sample(size, seed)).steps[1] for seed in range(40)]
    assert np.mean([step.lower <= 1 <= step.upper + 1e-9 for step in steps]) >= 0.95


def test_an_estimate_states_the_difference_that_it_could_have_missed():
    model = bmem.tasks.stochastic_expert()
    few, many = (bmem.estimate(model.sample(size, 0)) for size in (300, 300_000))
    assert few.resolution == 0.1 and 0 < many.to_json()["resolution"] < 0.02
    assert f"{many.resolution:g}" in many.table() and many.steps[1].upper < 0.95 < few.steps[1].upper
