"""Small logs after the layouts that public tools write. Each is read right, or says what to do."""

import csv
import gzip
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bmem
from bmem.cli import main
from bmem.formats.certificate import digest

LOGS = Path(__file__).parent / "logs"
STAIRCASE = [0, 1, 1, 1]
BASE = (LOGS / "base.csv").read_text(encoding="utf-8")


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs a command among copies of the logs, and gives its JSON or its message."""
    shutil.copytree(LOGS, tmp_path / "logs")
    monkeypatch.chdir(tmp_path / "logs")

    def run(line, command="certify"):
        status = main([command, *line.split(), "--json"])
        printed = capsys.readouterr()
        assert status in (0, 2)
        return printed.err if status else json.loads(printed.out)

    return run


def rates(result):
    assert isinstance(result, dict), result
    return pytest.approx([step["lower"] for step in result["steps"]], abs=1e-3)


@pytest.mark.parametrize(
    ("line", "episodes"),
    [
        *(
            (name, 8)
            for name in ("base.csv", "starts.npz", "is_last.npz", "column_dones.npz", "env_rows.npz")
        ),
        *(
            (name, 8)
            for name in ("episode_terminals.h5", "double_terminals.h5", "big_ints.jsonl", "indices.npz")
        ),
        *((name, 8) for name in ("time_major.npz", "suffixed.h5", "no_step.csv", "done_only.csv")),
        *((name, 8) for name in ("timestamps.csv", "global_step.csv", "last_row.csv", "batches.jsonl")),
        ("batches.jsonl --episode-column eps_id", 8),
        ("columns.json --episode-column episode", 8),
        ("retake.hdf5", 4),
        ("obs_named.csv --observation-column obs", 8),
        ("action_parts.csv --action-column action,action.gripper", 8),
        ("video_paths.parquet --observation-column observation.state", 8),
        ("body_weight.csv --no-weights", 8),
        ("dummy_first.hdf5 --late-actions", 2),
        ("skipped_trials.csv --in-order", 8),
        ("blank_first.csv --allow-blank", 8),
        ("folder", 2),
        ("folder/episode_000000.parquet folder/episode_000001.parquet", 2),
        ("base.csv global_step.csv --in-order", 16),
    ],
)
def test_a_log_is_read_right(line, episodes, run):
    result = run(line)
    assert rates(result) == STAIRCASE and result["status"] == "exact"
    assert [result["read"][key] for key in ("episodes", "shortest", "longest")] == [episodes, 4, 4]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("obs_named.csv", ["'obs_cue'", "--observation-column obs_0,obs_1,obs_cue"]),
        ("action_parts.csv", ["'action.gripper'", "--action-column action,action.gripper"]),
        (
            "video_paths.parquet",
            ["'observation.images.top'", "paths", "--observation-column observation.state"],
        ),
        ("image_bytes.parquet", ["'observation.image'", "bytes", "--observation-column observation.state"]),
        ("ellipsis.csv", ["'observation'", "middle left out"]),
        ("skipped_trials.csv", ["--in-order"]),
        ("blank_first.csv", ["line 3", "--allow-blank"]),
        ("mealy.dat", ["Mealy"]),
        ("doors.pomdp", ["--policy", "pomdp-solve"]),
        ("doors.pomdp --policy doors_h5.pg --horizon 5", ["not converged"]),
        ("doors.pomdp --policy doors_h5.pg --horizon 5 --start-node 6", ["not converged"]),
        ("doors.pomdp --policy doors_h4.pg --horizon 4", ["not converged"]),
        ("doors.pomdp --policy doors_inf.pg --horizon 4 --out doors_inf.alpha", ["overwritten"]),
        ("folder --codes x.csv --out folder/episode_000000.parquet", ["overwritten"]),
        ("stack.h5", ["30,000,000 rows", "limit"]),
        ("wide.h5", ["'obs'", "too large"]),
        ("farrow.xlsx", ["beyond 1,048,576"]),
    ],
)
def test_a_log_that_cannot_be_read_says_what_to_do(line, words, run):
    message = run(line)
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("version https://git-lfs.example/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        ('<?xml version="1.0"?>\n<pomdpx version="1.0">', "POMDPX"),
        ('<?xml version="1.0"?>\n<Policy version="0.1" type="value">', "SARSOP"),
        ((LOGS / "doors.pomdp").read_text(encoding="utf-8"), "--policy"),
        ("run\tseen\tdone\n1\ta\tb\n", "among 'run', 'seen', 'done'"),
        ("observation,action\na,b\nc,d\n", "--episode-column or --end-column"),
        ("episode,obs,action\n1,a,w\n1,g,l\n2,b,w\n2,g,r\n1,b,w\n1,g,r\n", "comes back"),
        ("episode,time,obs,action\n1,2,g,l\n1,1,a,w\n", "--step-column time"),
        ("episode,obs,action,done\n1,a,w,0\n1,g,l,1\n1,b,w,0\n1,g,r,1\n", "--layout flags"),
        ("obs,action,dones\na,w,0\ng,l,0\nb,w,1\ng,r,0\na,w,1\ng,l,0\n", "--start-column dones"),
        ("obs,action,is_first,done\na,w,1,1\ng,l,0,0\nb,w,1,0\ng,r,0,1\n", "flags disagree"),
        ("ep,t,obs,action\n1,01/02/2026,a,w\n1,02/01/2026,g,l\n", "day or the month"),
        (
            "ep,obs,action\n#N/A,a,w\n1,g,l\n2,b,w\n2,g,r\n3,b,w\n3,g,r\n4,b,w\n4,g,r\n",
            "all the others are numbered",
        ),
        ("obs,action,done\na,w,perhaps\n", "neither true nor false"),
        ("episode,step,obs,action\n1,1,a,\n1,2,g,w\n2,1,b,\n2,2,g,w\n", "--late-actions"),
        ("episode,step,obs,action\n1,1,a,w\n1,2,g,\n2,1,b,w\n2,2,g,r\n", "--drop-last"),
        ("episode,step,obs,action,weight\n1,1,a,w,25\n1,2,g,l,26\n", "--no-weights"),
    ],
)
def test_a_file_that_is_not_plainly_a_log_is_named(content, cause, run):
    Path("file").write_text(content, encoding="utf-8")
    assert cause in run("file")


@pytest.mark.parametrize(
    ("name", "retyped"),
    [
        ("done_only.csv", lambda text: text.replace("\n", "\n-,[key],\n", 1)),
        ("base.csv", lambda text: f"```csv\n{text}```\n"),
        ("batches.jsonl", lambda text: f"```json\n// exported\n{text}```\n"),
        ("no_step.csv", lambda text: text.replace("\n0,", "\n０,", 1)),
        ("timestamps.csv", lambda text: text.replace("2020-01-01", "13.01.2020")),
        ("timestamps.csv", lambda text: text.replace("2020-01-01", "1 Jan 2020")),
        ("timestamps.csv", lambda text: text.replace("2020-01-01 00:", "43831.").replace(":00", "")),
    ],
)
def test_a_retyped_log_reads_the_same(name, retyped, tmp_path):
    (tmp_path / name).write_text(retyped((LOGS / name).read_text(encoding="utf-8")), encoding="utf-8")
    assert digest(bmem.read_episodes(tmp_path / name)) == digest(bmem.read_episodes(LOGS / "base.csv"))


def test_files_that_are_no_models_are_named_as_models_too(run):
    Path("p.policy").write_text('<?xml version="1.0"?>\n<Policy version="0.1">', encoding="utf-8")
    assert "SARSOP" in run("doors.pomdp --policy p.policy --horizon 3")


def test_a_converged_graph_is_solved(run):
    assert rates(run("doors.pomdp --policy doors_inf.pg --horizon 5")) == [0, 0, 0.819, 0.819, 0.701]
    text = Path("doors.pomdp").read_text(encoding="utf-8")
    Path("doors.pomdp").write_text(text[: text.index("R:")], encoding="utf-8")
    assert run("doors.pomdp --policy doors_inf.pg --horizon 5")["status"] == "exact"
    assert "not converged" in run("doors.pomdp --policy doors_h5.pg --horizon 5")


@pytest.mark.parametrize("name", ["few_coins.csv", "coin.csv.gz", "one_episode.csv", "one_episode_arm.hdf5"])
def test_a_thin_sample_is_called_thin_unless_it_is_declared_whole(name, run):
    assert run(name)["status"] == "thin"
    assert run(f"{name} --whole --time-limit 0")["status"] != "thin"


def test_what_was_read_comes_first(run, capsys):
    result = run("body_weight.csv")
    assert rates(result) == [0, 0.297, 0.297, 0.297]
    roles = [result["read"][key] for key in ("observation", "action", "weight", "ends")]
    assert roles == [["observation"], ["action"], "weight", "episode"]
    pd.read_csv("body_weight.csv").assign(action_prob=np.arange(32) / 32, remark="x").to_csv("more.csv")
    for line in (
        "certify more.csv --out c.json --codes c.csv",
        "verify c.json c.csv",
        "audit c.csv",
        "certify more.csv --sampled",
    ):
        assert main(line.split()) == 0
        first, second, third, *_ = capsys.readouterr().out.splitlines()
        assert first.startswith("Read 8 episodes of 4 steps") and "--no-weights" in second
        assert third == "Passed over: action_prob."


def test_a_stray_cell_in_a_workbooks_last_column_is_passed_over(run):
    assert run("stray-XFD.xlsx")["read"]["episodes"] == 18


def test_an_outcome_is_delayed_and_episodes_are_cut():
    # The player repeats the partner's last move, which stands on the row of the round before.
    games = [(a, b, c) for a in "CD" for b in "CD" for c in "CD"]
    log = pd.DataFrame(
        {"episode": n, "partner": move, "action": ("C", *game)[t]}
        for n, game in enumerate(games)
        for t, move in enumerate(game)
    )
    assert bmem.certify(bmem.read_episodes(log, observation="partner")).column("lower").tolist() == [0, 1, 1]
    delayed = bmem.read_episodes(log, observation="partner", delay="partner", horizon=2)
    assert delayed.row(7) == [("", "C"), ("D", "D")] and bmem.certify(delayed).total.upper == 0
    assert "Episodes cut to 2 steps: 8." in delayed.reading.notes


def test_rounding_is_not_advised_to_someone_who_has_used_it(run):
    cells = ["lost", *np.random.default_rng(0).random(31)]
    pd.read_csv("base.csv").assign(observation=cells).to_csv("noisy.csv")
    assert "'lost' is not a number" in (message := run("noisy.csv --round 1")) and "--round" not in message


def test_an_encoding_can_be_named(run):
    Path("log.csv").write_bytes(BASE.replace("observation", "вид").encode("cp1251"))
    assert rates(run("log.csv --observation-column вид --encoding cp1251")) == STAIRCASE
    assert "no encoding" in run("log.csv --encoding nonsense")


def test_small_files_that_unpack_past_a_limit_are_refused_unread(run):
    for shape in [(21_000_000, 1), (1000, 300, 1000)]:
        with zipfile.ZipFile("big.npz", "w") as archive:
            for name in ("obs.npy", "actions.npy"):
                with archive.open(
                    name, "w"
                ) as member:  # A header alone: reading on would fail in another way.
                    np.lib.format.write_array_header_1_0(
                        member, {"descr": "|i1", "fortran_order": False, "shape": shape}
                    )
        assert "limit" in run("big.npz")
    Path("commas.gz").write_bytes(gzip.compress(b"," * 2**24, 1))
    assert "line is too long" in run("commas.gz")


def test_codes_never_overwrite_a_column_that_was_used(run):
    run("obscode.csv --observation-column code --codes out.csv")
    assert list(pd.read_csv("out.csv").code) == list("axbx")
    assert run("out.csv --observation-column code", "audit")["sufficient"]


@pytest.mark.parametrize("name", ["last_row.csv", "done_only.csv", "indices.npz", "few_coins.csv", "folder"])
def test_a_copy_with_codes_reads_as_its_source_does(name, run):
    status = run(f"{name} --codes out.csv --time-limit 0")["status"]
    assert digest(bmem.read_episodes("out.csv")) == digest(bmem.read_episodes(name))
    audit = run("out.csv", "audit")
    assert audit["sufficient"] and (audit["status"] == "thin") == (status == "thin")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_formula_stays_text_and_reads_back(suffix, run):
    formulas = {0: "=1+1", 1: "@SUM(A1)", 2: "-2+3", 3: '"quoted"'}
    frame = pd.read_csv("base.csv")
    frame = frame.assign(
        observation=frame.observation.map(formulas), episode="+" + frame.episode.astype(str) + "+"
    )
    getattr(frame.assign(**{"=note()": "=A1"}), f"to_{suffix}")(f"log.{suffix}")
    run(f"log.{suffix} --codes out.csv")
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    again = bmem.read_episodes("out.csv")
    assert set(again.observation_symbols) == set(formulas.values()) and again.names[0] == "+0+"
    assert digest(again) == digest(bmem.read_episodes(f"log.{suffix}"))


def test_a_copy_with_quoted_symbols_keeps_its_last_rows_apart(run):
    Path("log.csv").write_text("episode,obs,action\n1,=a+1,w\n1,end,\n2,b,w\n2,end,\n", encoding="utf-8")
    run("log.csv --codes out.csv")
    assert digest(bmem.read_episodes("out.csv")) == digest(bmem.read_episodes("log.csv"))


def test_a_diagram_that_fails_loses_nothing(run, capsys):
    assert main(["certify", "coin.csv.gz", "--time-limit", "0", "--out", "c.json", "--diagram", "d.png"]) == 2
    printed = capsys.readouterr()
    assert "too large to draw" in printed.err and "Status: thin" in printed.out and Path("c.json").exists()
