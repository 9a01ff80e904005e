"""The book's own experiments still run, and still give their records."""

import json

import numpy as np
import pytest

from bmem.cli import main
from bmem.runs import load
from bmem.runs.experiment import book_results, experiment_names, read_experiment
from bmem.runs.loading import load_grid
from bmem.runs.records import read_record

BITS, SUCCESS = 0.05, 0.02


@pytest.fixture
def run(tmp_path, capfd):
    def run(*arguments):
        code = main(["run", *arguments, "--out", str(tmp_path), "--json", "--jobs", "1"])
        out, err = capfd.readouterr()
        assert code == 0, err
        return json.loads(out)

    return run


def check_scores(record):
    assert max(record["required"]) > 0 and record["cpu_seconds"] > 0
    assert record["success"] is None or 0 <= record["success"] <= 1
    assert all(rate is None or rate >= 0 for rate in record["rate"])


def test_every_experiment_runs_at_smoke(run, tmp_path):
    records = run("--profile", "smoke")
    planned = [cell for name in experiment_names() for cell in read_experiment(name).grid("smoke")]
    assert len(records) == sum(len(cell.seeds) for cell in planned)
    assert {record["experiment"] for record in records} == set(experiment_names())
    for record in records:
        check_scores(record)
    for name in set(experiment_names()) - {"speed"}:
        runs = load(name, tmp_path)
        kept = runs.losses() if name in ("read-side", "pixels") else runs.policies()  # Parts of their own.
        assert not runs.outdated and len(kept) == len(runs) > 0


def test_every_experiment_makes_an_update_at_the_papers_sizes(run):
    """One, since the authors' image encoder takes a CPU minute for each. `smoke` makes several."""
    records = run("--profile", "paper", "-p", "updates=1", "--seeds", "0")
    assert [record["experiment"] for record in records] == experiment_names()
    for record in records:
        check_scores(record)


@pytest.mark.parametrize("name", experiment_names())
def test_grids_are_valid_and_every_committed_record_is_in_one(name):
    assert read_experiment(name).grid("paper")
    assert all(len(cell.seeds) >= 4 for cell in read_experiment(name).grid("book"))
    kinds = load_grid(name, book_results()).by("tuning").values()
    assert sum(map(len, kinds)) == len(list((book_results() / name).glob("book/*/*.json")))
    planned = [(cell.parameters, seed) for cell in read_experiment(name).grid("paper") for seed in cell.seeds]
    for path in set((book_results() / name).glob("*/*/*.json")) - set(book_results().glob("*/book/*/*.json")):
        record = read_record(path)
        assert record["profile"] == "paper" and (record["parameters"], record["seed"]) in planned


def test_a_committed_record_can_be_trained_again(run):
    """Rounding differs between processors and training amplifies it, so take a cell whose seeds all agree."""
    steady = []
    for name in experiment_names():
        for runs in load(name).by(*read_experiment(name).defaults).values():
            if len(runs) and runs.count().share == 1 and np.ptp(runs.values("rate"), axis=0).max() <= BITS:
                steady.append(runs.records[0])
    assert steady, "no committed cell has seeds that all pass and agree"
    old = min(steady, key=lambda record: record["cpu_seconds"])

    given = [f"-p{key}={value}" for key, value in old["parameters"].items() if value is not None]
    (new,) = run(old["experiment"], *given, "--seeds", str(old["seed"]))
    assert (new["parameters"], new["settings"], new["sufficient"]) == (
        old["parameters"],
        old["settings"],
        True,
    )
    assert new["required"] == pytest.approx(old["required"], abs=1e-3)
    assert new["rate"] == pytest.approx(old["rate"], abs=BITS)
    assert new["surplus"] == pytest.approx(old["surplus"], abs=BITS)
    assert new["success"] == pytest.approx(old["success"], abs=SUCCESS)
