"""A researcher's own notebook: whose records are whose, and what is said when the code has changed."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jupytext
import numpy as np
import pytest

import bmem
from bmem.cli import main
from bmem.errors import InputError
from bmem.runs import OutdatedRecords, judge, load, sources
from bmem.runs.experiment import plan_cells, read_experiment
from bmem.runs.records import read_record, write_record

pytestmark = pytest.mark.filterwarnings("error::bmem.runs.OutdatedRecords")
ROOT = Path(__file__).parents[2]
BMEM = [sys.executable, "-m", "bmem"]


def project(folder, success="0.25"):
    (folder / "lib").mkdir(parents=True)
    (folder / "helper.py").write_text("from lib.scores import success\n", encoding="utf-8")
    (folder / "lib/scores.py").write_text(f"def success():\n    return {success}\n", encoding="utf-8")
    return Path(shutil.copy(Path(__file__).with_name("own.md"), folder / "doors.md"))


def edit(path, old, new):
    assert old in (text := path.read_text(encoding="utf-8"))
    path.write_text(text.replace(old, new), encoding="utf-8")


def contents(folder):
    return sorted(path.read_bytes() for path in folder.rglob("seed-*.json"))


@pytest.fixture(scope="module")
def trained_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    assert main(["run", str(project(folder / "A")), "--out", str(folder / "out")]) == 0
    return folder


@pytest.fixture
def doors(trained_once, tmp_path):
    """A notebook whose two records are in `out`. Both have been moved since, and belong together still."""
    shutil.copytree(trained_once, tmp_path, dirs_exist_ok=True)
    return tmp_path / "A/doors.md"


def test_another_notebook_of_the_same_name_neither_counts_nor_costs_the_records(doors, run, tmp_path):
    out, other = tmp_path / "out", project(tmp_path / "B", success="1 / 0")
    before = contents(out)
    code, records, err = run("--outdated", experiment=other)
    assert (code, records, contents(out)) == (1, [], before)
    assert "2 runs with a record of another notebook" in err and "ZeroDivisionError" in err
    with pytest.raises(InputError, match="no record in .* comes from"):
        load(other, out, outdated=True)

    edit(tmp_path / "B/lib/scores.py", "1 / 0", "0.75")
    assert run(experiment=other)[0] == 0
    assert contents(out / "doors/set-aside") == before
    assert [load(*each).mean("success") for each in ((doors, out), (other, out), (out,))] == [
        0.25,
        0.75,
        0.75,
    ]
    assert len(load(doors, out).losses()) == 2

    assert "finished: 2; to train: 0" in run(experiment=doors)[2]
    assert contents(out / "doors/book") == before and len(contents(out)) == 4


def test_two_notebooks_that_run_at_once_both_keep_their_records(tmp_path):
    meet = "import pathlib, time\nhere = pathlib.Path(__file__)\nhere.with_name('here').touch()\n"
    meet += "while len(list(here.parents[1].glob('*/here'))) < 2:\n    time.sleep(0.05)\nfrom lib"
    notebooks = {success: project(tmp_path / str(success), success) for success in (0.25, 0.75)}
    for notebook in notebooks.values():
        edit(notebook.with_name("helper.py"), "from lib", meet)
    sweeps = [
        subprocess.Popen([*BMEM, "run", each, "--out", tmp_path / "out"]) for each in notebooks.values()
    ]
    assert [sweep.wait(300) for sweep in sweeps] == [0, 0]
    for success, notebook in notebooks.items():
        assert load(notebook, tmp_path / "out").values("success").tolist() == [success] * 2
    with pytest.raises(InputError, match="both hold seed 0 .* name their notebook"):
        load(tmp_path / "out")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("doors.md", "SCALE / 3", "SCALE / 4"),
        ("doors.md", "SCALE = 1", "SCALE = 2"),
        ("doors.md", "SCALE = 1", "SCALE = 1\nif True:\n    SCALE += 1"),
        ("doors.md", "import helper", "%precision 2\nimport helper"),
        ("helper.py", "import success", "import success as other"),
        ("lib/scores.py", "0.25", "0.5"),
    ],
)
def test_records_do_not_stand_for_edited_code(doors, run, tmp_path, file, old, new):
    edit(doors.parent / file, old, new)
    err = run("--dry-run", experiment=doors)[2]
    assert "finished: 0; to train: 2" in err and "2 runs with a record of other code" in err
    assert "finished: 2; to train: 0" in run("--outdated", experiment=doors)[2]
    with pytest.raises(InputError, match="outdated=True"):
        load(doors, tmp_path / "out")
    assert load(doors, tmp_path / "out", outdated=True).outdated == 2
    with pytest.warns(OutdatedRecords, match="2 of 2 records .* other code"):
        assert load(tmp_path / "out").to_frame()["current"].tolist() == [False, False]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("doors.md", "A researcher's", "Her"),
        ("doors.md", "import helper", "import helper  # Beside this file."),
        ("doors.md", "GRID = cells(seeds=2)", "MORE = cells(seeds=1)\nGRID = cells(seeds=2) + MORE"),
        ("doors.md", "wait = 1", "wait = 1\nunused = None"),
        ("lib/scores.py", "    return 0.25", '    """Constant."""\n\n    return (0.25)'),
    ],
)
def test_records_outlive_edits_that_cannot_change_them(doors, run, tmp_path, file, old, new):
    edit(doors.parent / file, old, new)
    assert run(experiment=doors)[2] == "runs finished: 2; to train: 0; cells to train: 0\n"
    assert repr(load(doors, tmp_path / "out")) == "<Runs: 2 records>"


def test_old_and_new_code_are_not_pooled(doors, run, tmp_path):
    edit(doors.parent / "lib/scores.py", "0.25", "0.5")
    assert run("--seeds", "0", experiment=doors)[0] == 0
    with pytest.warns(OutdatedRecords, match="1 records are left out") as caught:
        runs = load(doors, tmp_path / "out")
    assert caught[0].filename == __file__
    assert (runs.values("success").tolist(), runs.missing) == ([0.5], 1)


def test_a_recipe_is_part_of_an_experiments_code_and_the_library_is_noted(doors, run, tmp_path, monkeypatch):
    package = Path(shutil.copytree(ROOT / "bmem", tmp_path / "copy/bmem"))
    monkeypatch.setattr(sources, "PACKAGE", package)
    before = read_experiment("weighing").source.digest
    edit(package / "runs/recipes/sizes.py", '"width": 64', '"width": 65')
    assert read_experiment("weighing").source.digest != before
    assert load(doors, tmp_path / "out").outdated == 0

    (package / "learn/new.py").write_text("WIDTH = 1", encoding="utf-8")
    assert "2 runs finished under another version of bmem's library" in run(experiment=doors)[2]
    with pytest.warns(OutdatedRecords, match="another version of bmem's library"):
        assert len(load(doors, tmp_path / "out")) == 2


def test_a_default_that_becomes_text_overwrites_nothing(doors, run, tmp_path):
    before = contents(tmp_path / "out")
    edit(doors, "wait = 1", 'wait = "1"')
    assert [record["parameters"] for record in run("-p", "wait=1", experiment=doors)[1]] == [
        {"wait": "1"}
    ] * 2
    assert set(before) < set(contents(tmp_path / "out/doors/book"))
    assert list(load(doors, tmp_path / "out").by("wait")) == ["1", 1]


def as_the_release_wrote(folder, source):
    (folder / "doors/book/wait=1").mkdir()
    for path in sorted(folder.rglob("seed-*.json")):
        record = {key: value for key, value in read_record(path).items() if key not in ("made_by", "tuning")}
        write_record(folder / "doors/book/wait=1" / path.name, record | {"format": 1, "source": source})
        path.unlink()


def test_a_record_of_format_1_counts_only_as_far_as_its_digest_goes(doors, run, tmp_path):
    out = tmp_path / "out"
    as_the_release_wrote(out, read_experiment(doors).source.text_digest)
    assert "knows nothing of doors.md's imports" in run("--dry-run", experiment=doors)[2]
    assert load(doors, out).outdated == 2

    (doors.parent / "helper.py").unlink()  # Now the digest covers all of its code.
    assert "finished: 2; to train: 0" in run(experiment=doors)[2]
    assert load(doors, out).outdated == 0
    edit(doors, "SCALE / 3", "SCALE / 4")
    assert "finished: 0; to train: 2" in run("--dry-run", experiment=doors)[2]
    with pytest.warns(OutdatedRecords, match="2 of 2 records"):
        assert len(load(doors, out)) == 2


def test_load_finds_records_by_name_by_folder_and_without_their_notebook(doors, tmp_path, monkeypatch):
    out = tmp_path / "out"
    (cell,) = out.glob("doors/book/*")
    expected = load(doors, out).records
    assert load("doors", out).records == load(results=out).records == load(cell).records == expected
    shutil.copytree(out, doors.parent / "scratch/runs")
    (doors.parent / "notebooks/experiments").mkdir(parents=True)
    monkeypatch.chdir(doors.parent)
    assert load("doors").records == expected
    doors.unlink()
    assert load("doors", out).records == load(out / "doors").records == expected
    for arguments, cause in [
        (["dors", out], "no records of dors; it has those of doors"),
        (["doors", tmp_path / "absent"], "absent is not a folder"),
        (["doors", out, "paper"], "no records at profile 'paper'"),
        ([tmp_path / "absent"], "no folder, no notebook"),
        ([doors.parent / "lib"], "has no records"),
        (["toys", out], "no records of toys"),
    ]:
        with pytest.raises(InputError, match=cause):
            load(*arguments)


def test_ones_own_experiments_do_not_hide_the_books(tmp_path, monkeypatch):
    verdict, count = judge("toy-recovery")[0], load("toys").count()
    shutil.copy(project(tmp_path / "notebooks/experiments"), tmp_path / "notebooks/experiments/toys.md")
    monkeypatch.chdir(tmp_path)
    assert verdict.ours and (judge("toy-recovery")[0], load("toys").count()) == (verdict, count)
    assert read_experiment("weighing").is_the_books
    assert [cell.experiment for _, cell in plan_cells(None, None, {}, None)] == ["doors", "toys"]


@pytest.mark.parametrize(
    ("default", "grid", "text", "values"),
    [
        ("1", "cells(wait=[-1, 2])", "-3,4", [-3, 4]),
        ("1", "cells(wait=np.linspace(0, 1, 3))", "0.25", [0.25]),
        ("None", "cells(wait='long')", "none,7", [None, "7"]),
        ("'a,b'", "{'mine': cells()}", "a,b", ["a,b"]),
        ("'a'", "cells()", 'true,"1,2"', ["true", "1,2"]),
    ],
)
def test_a_parameter_takes_values_like_those_that_its_notebook_gives_it(
    tmp_path, default, grid, text, values
):
    edit(notebook := project(tmp_path), "wait = 1", f"wait = {default}")
    edit(notebook, "GRID = cells(seeds=2)", f"import numpy as np\nGRID = {grid}")
    assert [cell.parameters["wait"] for _, cell in plan_cells(notebook, None, {"wait": text}, None)] == values


def test_a_setting_that_is_named_twice_trains_the_seeds_of_both(tmp_path):
    grid = (
        "cells(seeds=8) + cells(seeds=range(100, 104)) + cells(seeds=range(6, 10)) + cells(wait=2, seeds=200)"
    )
    edit(notebook := project(tmp_path), "cells(seeds=2)", grid)
    assert [(cell.seeds, cell.tuning) for cell in read_experiment(notebook).grid()] == [
        (tuple(range(10)), False),
        ((100, 101, 102, 103), True),
        (tuple(range(200)), False),
    ]


def test_plain_papermill_runs_it_and_load_reads_the_output(tmp_path):
    jupytext.write(jupytext.read(project(tmp_path)), tmp_path / "doors.ipynb")
    command = [sys.executable, "-m", "papermill", "doors.ipynb", "done.ipynb", "-y", "seeds: [3, 4, 100]"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert "rate     0.00 0.33" in (tmp_path / "done.ipynb").read_text(encoding="utf-8")
    for path in (tmp_path / "done.ipynb", tmp_path):
        frame = load(path).to_frame("step")
        assert frame[["wait", "seed", "rate"]].values.tolist()[1::2] == [[1, 3, 1 / 3], [1, 4, 1 / 3]]


def test_the_manuals_experiment_keeps_policies_that_a_new_audit_can_use(run, tmp_path):
    manual = (ROOT / "book/manual/experiments.md").read_text(encoding="utf-8")
    (notebook := tmp_path / "corridor-length.md").write_text(
        re.search(r"(?s)````md\n(.*?)````", manual)[1], "utf-8"
    )
    code, records, err = run("-p", "length=3,4", "-p", "updates=20", "--seeds", "0-1", experiment=notebook)
    assert code == 0, err
    runs = load(notebook, tmp_path / "out").where(length=4)
    task = bmem.tasks.cue_corridor(length=4)
    for record, policy in zip(runs, runs.policies(), strict=True):
        audit = bmem.audit(task, policy.follow(task).codes)
        assert audit.column("rate").tolist() == record["rate"]
        assert np.isfinite(policy.losses["Imitation"]).sum() == 20
    assert json.dumps(records[2:]) == json.dumps(runs.records)
    assert runs.to_frame("update")["Imitation"].tolist()[20:] == policy.losses["Imitation"].tolist()
