"""Files that release 0.1.0 wrote must open, whole, in every later one. Never write them again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from stored import HOMEWORK, POLICIES, RECORDS, VALUES, cued, reach

import bmem
from bmem import course, learn
from bmem.cli import main
from bmem.runs import load

FILES = Path(__file__).parent / "v1"
BITS, SUCCESS = 0.05, 0.02


def text(name):
    return (FILES / name).read_text(encoding="utf-8")


def stored_record(family):
    return json.loads(text(f"record-{family}.json"))


@pytest.mark.parametrize("kind", VALUES)
def test_a_table_keeps_its_symbols_weights_and_codes(kind):
    table = bmem.read_episodes(FILES / f"{kind}.csv")
    (first, _, blank, prompt), (wait, answer, _) = ([str(value) for value in side] for side in VALUES[kind])
    assert table.row(0) == [(first, wait), (blank, wait), (prompt, answer)]
    assert table.weights.tolist() == [3, 1]
    assert bmem.certify(table).column("lower") == pytest.approx([0, 0.811, 0.811], abs=1e-3)
    assert bmem.audit(table).minimal()


@pytest.mark.parametrize("kind", [*VALUES, "tangled"])
def test_a_certificate_verifies_against_its_table(kind):
    assert main(["verify", str(FILES / f"{kind}.json"), str(FILES / f"{kind}.csv")]) == 0


def test_a_certificate_fails_against_another_table():
    assert main(["verify", str(FILES / "ints.json"), str(FILES / "floats.csv")]) != 0


@pytest.mark.parametrize("kind", VALUES)
def test_a_policy_knows_its_table_and_the_values_that_it_came_from(kind):
    policy, table = learn.load(FILES / f"{kind}.safetensors"), bmem.read_episodes(FILES / f"{kind}.csv")
    for episodes in (table, cued(kind)):
        assert policy.success(episodes) == pytest.approx(1)
        assert np.array_equal(policy.follow(episodes).codes, table.codes)
    agent = learn.Agent(policy)
    chosen = [agent.act([seen]).tolist() for seen, _ in table.row(1)]
    assert chosen == [[0], [0], [2]]


@pytest.mark.parametrize("kind", VALUES)
def test_a_policy_takes_and_gives_the_values_that_it_came_from(kind):
    policy, ((_, *seen), given) = learn.load(FILES / f"{kind}.safetensors"), VALUES[kind]
    agent = learn.Agent(policy)
    assert [agent.act([value]).tolist() for value in seen] == [[0], [0], [2]]
    for found, expected in zip(policy.actions, given, strict=True):
        assert type(found) is type(expected) and np.array_equal(found, expected)


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_of_each_kind_computes_what_it_did(name):
    trace = learn.load(FILES / f"{name}.safetensors").follow(reach())
    for field, expected in json.loads(text("traces.json"))[name].items():
        found = getattr(trace, field)
        assert found is None if expected is None else np.allclose(found, expected, atol=1e-3), field


def test_homework_is_marked_against_the_same_task():
    blank, worked = (course.grade(HOMEWORK[0], text(name)) for name in ("sheet.txt", "answer.txt"))
    assert (blank.student, blank.points, worked.points) == (HOMEWORK[1], 0, 10)


@pytest.mark.parametrize("family", RECORDS)
@pytest.mark.filterwarnings("ignore::bmem.runs.OutdatedRecords")  # Their notebooks have changed since.
def test_a_record_loads_whole(family, tmp_path):
    old, folder = stored_record(family), tmp_path / RECORDS[family]
    folder.mkdir(parents=True)
    shutil.copy(FILES / f"record-{family}.json", folder / "seed-0.json")
    (found,) = load(old["experiment"], results=tmp_path).records
    assert {key: found[key] for key in old if key != "parameters"} == {
        key: value for key, value in old.items() if key != "parameters"
    }
    assert old["parameters"].items() <= found["parameters"].items()


@pytest.mark.parametrize("family", RECORDS)
def test_a_record_of_each_family_can_be_trained_again(family, tmp_path, capfd):
    """Rounding differs between processors and training amplifies it, so these cells' seeds all agree."""
    old = stored_record(family)
    given = [f"-p{key}={value}" for key, value in old["parameters"].items() if value is not None]
    options = ["--profile", "book", "--seeds", "0", "--out", str(tmp_path), "--json", "--jobs", "1"]
    code = main(["run", old["experiment"], *given, *options])
    out, err = capfd.readouterr()
    assert code == 0, err
    (new,) = json.loads(out)
    assert (new["settings"], new["sufficient"]) == (old["settings"], True)
    assert new["required"] == pytest.approx(old["required"], abs=1e-3)
    assert new["success"] == pytest.approx(old["success"], abs=SUCCESS)
    for field in ("rate", "surplus"):
        assert np.allclose(*np.array([new[field], old[field]], float), rtol=0, atol=BITS, equal_nan=True)
