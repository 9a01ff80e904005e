"""Records become tables and verdicts, and only complete records earn a verdict."""

import itertools
import json
import math
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmem.cli import main
from bmem.errors import InputError
from bmem.runs import Count, beside, claims, judge, load, memo, phases_of, sources
from bmem.runs.experiment import Cell, read_experiment
from bmem.runs.records import read_record, write_record
from bmem.runs.store import folder_name

MOCK = Path(__file__).with_name("mock.md")


def record(cell, seed, **changes):
    size = cell.parameters["size"]
    head = {
        "format": 1,
        "profile": cell.profile,
        "parameters": cell.parameters,
        "seed": seed,
        "cpu_seconds": 1.0,
    }
    scores = {
        "rate": [0, size, size + seed],
        "required": [0, 1, 1],
        "surplus": [0, 0, 0],
        "success": seed / 4,
    }
    return (
        head | scores | {"sufficient": size == 2 and seed > 0, "phases": [["cue", 1], ["wait", 2]]} | changes
    )


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """A book with one experiment, and the paths of its records: two seeds of size 1, then four of size 2."""
    (tmp_path / "notebooks/experiments").mkdir(parents=True)
    shutil.copy(MOCK, tmp_path / "notebooks/experiments")
    (tmp_path / "bmem/runs").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    paths = []
    for cell in read_experiment("mock").grid("book"):
        for seed in cell.seeds:
            paths.append(tmp_path / "book/results/mock/book" / cell.label / f"seed-{seed}.json")
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            write_record(paths[-1], record(cell, seed))
    return paths


def test_runs_are_selected_and_averaged(paths):
    write_record(paths[0].with_name("seed-100.json"), read_record(paths[0]) | {"seed": 100})
    runs = load("mock")
    small, large = runs.by("size").values()
    assert (runs.count(), small.count(), large.count()) == (Count(3, 6), Count(0, 2), Count(3, 4))
    assert large.values("rate", at="wait").tolist() == [2, 2.5, 3, 3.5]
    assert (large.passing.mean("rate", at=-1), large.mean("rate", at=["cue", 2])) == (4, 1)
    assert math.isnan(small.passing.mean("rate", at="wait"))
    assert large.succeeds_more_than(small) and not large.succeeds_more_than(runs)
    with pytest.raises(InputError, match="sise"):
        runs.where(sise=1)
    with pytest.raises(InputError, match="no phase 'gap'"):
        runs.mean("rate", at="gap")


def test_a_table_says_what_is_missing(paths):
    for path in paths[:3]:
        path.unlink()
    rows = beside(load("mock"), "size", {2: (6, 8)}, {"rate": lambda runs: runs.mean("rate", at=2)})
    assert [list(row.values()) for row in rows] == [
        ["1", "not run", "–", "–"],
        ["2", "3/3 (0.44–1.00), 1 not run", "6/8 (0.41–0.93)", "2.00"],
    ]


def test_a_broken_learner_earns_no_ordering_and_no_failure():
    assert Count(5, 8).beats(Count(3, 8)) and not Count(5, 8).beats(Count(4, 8))
    assert Count(1, 8).fails_beside(Count(4, 8)) and not Count(0, 8).fails_beside(Count(3, 8))
    assert not Count(2, 8).fails_beside(Count(8, 8))
    assert not Count(8, 8).beats(Count(0, 0)) and not Count(0, 0).fails_beside(Count(8, 8))


def test_a_verdict_follows_the_records(paths, monkeypatch):
    judge("three-histories")  # This registers the rules, of which the test replaces one.

    def verdict(experiment="mock", **where):
        def rule(load):
            count = load(experiment).where(**where).count()
            return count.fraction, count.works

        monkeypatch.setitem(claims.RULES, "pixels", rule)
        (claim,) = judge("pixels")
        return claim.verdict, claim.ours

    assert [verdict(size=2), verdict(size=1)] == [("reproduced", "3/4"), ("differs", "0/2")]
    paths[0].unlink()
    write_record(paths[-1].with_name("seed-4.json"), read_record(paths[-1]) | {"seed": 4})  # Not in the grid.
    assert verdict(size=2) == ("reproduced", "3/4")
    assert verdict() == verdict(size=1) == verdict(size=9) == verdict("absent") == ("not run", None)
    shutil.copy(paths[1], paths[0])
    with pytest.raises(InputError, match="another run"):
        verdict()


def test_without_records_only_claims_that_need_no_training_are_judged(tmp_path, capsys):
    assert main(["claims", "--json", "--results", str(tmp_path)]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert len(rows) == 57 and all({"id", "section", "paper", "ours", "verdict"} <= set(row) for row in rows)
    verdicts = {row["id"]: row["verdict"] for row in rows}
    on_the_arm = [
        verdicts.pop(name) for name in ("arm-requirements", "binner-agreement", "no-leaks", "pixel-timing")
    ]
    assert [*on_the_arm, *verdicts.values()] == ["reproduced"] * 18 + ["not run"] * 39


def test_a_slow_finding_is_kept_until_the_code_or_a_package_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("BMEM_CACHE", str(tmp_path))
    monkeypatch.setattr(sources, "PACKAGE", tmp_path)
    calls = itertools.count(1)
    finding = memo.remembered(calls.__next__)
    assert (finding(), finding()) == (1, 1)
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/rule.py").write_text("LIMIT = 2", encoding="utf-8")
    assert (finding(), finding()) == (2, 2)
    monkeypatch.setattr(memo, "version", lambda package: "99")
    assert (finding(), finding()) == (3, 3)
    for path in tmp_path.glob("*.json"):
        path.write_text('{"key"', encoding="utf-8")
    assert finding() == 4


@pytest.mark.parametrize("arguments", [["no-such-claim"], ["--results", "no-such-folder"]])
def test_bad_input_exits_2(arguments, capsys):
    assert main(["claims", *arguments]) == 2
    assert arguments[-1] in capsys.readouterr().err


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3), st.lists, max_leaves=4
)
CELL = Cell("mock", "book", {"size": 1}, (0,))


@given(field=st.sampled_from(sorted(record(CELL, 0))), value=JSON, cut=st.none() | st.integers(0, 200))
def test_a_mangled_record_is_read_as_written_or_refused_by_name(tmp_path_factory, field, value, cut):
    path, mangled = tmp_path_factory.getbasetemp() / "mangled.json", record(CELL, 0) | {field: value}
    path.write_text(json.dumps(mangled)[:cut], encoding="utf-8")
    try:
        read = read_record(path)
    except InputError as error:
        assert "mangled.json" in str(error)
    else:
        assert json.dumps(read) == json.dumps(mangled)
        assert read["format"] == 1 and type(read["sufficient"]) is bool and len(read["rate"]) == 3
        assert phases_of(read) in (None, ["cue", "wait", "wait"])


def test_awkward_parameters_get_distinct_short_portable_folders():
    values = ["a/b", "a:b", "a_b", "A_b", "../..", "x" * 300, "x" * 301, 1, "1", True, "True"]
    names = [folder_name({"name": value}, {"name": ""}, "code") for value in values]
    assert len({name.lower() for name in names}) == len(values)
    assert all(len(name) <= 36 and not set(name) & set(r"/\:") for name in names)
