import csv
import json
import subprocess
import sys

import pytest
from trees import CASES

import bmem
from bmem.cli import main

TWINS = str(CASES / "split-twins.csv")


def test_json_stands_alone_and_nothing_heavy_is_loaded():
    heavy = "{'torch', 'mujoco', 'matplotlib', 'IPython', 'papermill', 'bsuite'}"
    program = f"import sys, bmem.cli; bmem.cli.main(sys.argv[1:]); assert not {heavy} & set(sys.modules)"
    arguments = ["certify", "--task", "gap", "-p", "modes=4", "-p", "rereveal=true", "--json"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, check=True)
    result = json.loads(done.stdout)
    assert (result["format"], result["status"], result["simultaneous"], result["warnings"]) == (
        1,
        "exact",
        True,
        [],
    )
    assert [step["lower"] for step in result["steps"]] == [0, 0, 1, 1, 1, 0, 0, 0, 1]
    assert result["total"] == {"lower": 4, "upper": 4}


def test_the_table_says_what_is_bounded_and_not_transitive(capsys):
    assert main(["certify", TWINS, "--time-limit", "0"]) == 0
    printed = capsys.readouterr().out
    assert "not transitive at steps 2-4" in printed and "Status: bounded" in printed


def test_outputs_and_verification(tmp_path, capsys):
    out, codes, plot, diagram = (str(tmp_path / name) for name in ("c.json", "c.csv", "p.png", "d.png"))
    assert main(["certify", TWINS, "--out", out, "--codes", codes, "--plot", plot, "--diagram", diagram]) == 0
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in ("p.png", "d.png"))
    assert main(["verify", out, TWINS]) == main(["verify", out, codes]) == 0
    assert main(["verify", out, "--task", "gap"]) == 1
    assert "another table" in capsys.readouterr().out


def test_codes_keep_the_rows_their_order_and_other_columns(tmp_path):
    rows = [["note", "step", "episode", "observation", "action", "weight"]]
    rows += [["=é", "2", cue, "blank", cue, weight] for cue, weight in ("a1", "b1", "c0")]
    rows += [["x,y", "1", cue, cue, "wait", weight] for cue, weight in ("b1", "a1", "c0")]
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    assert main(["certify", str(tmp_path / "in.csv"), "--codes", str(tmp_path / "out.csv")]) == 0
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        written = list(csv.reader(file))
    assert [row[:-1] for row in written] == rows
    assert written[0][-1] == "code" and written[1][-1] != written[2][-1]


def test_a_task_can_be_exported_with_clock_free_codes(tmp_path):
    out, codes = str(tmp_path / "c.json"), str(tmp_path / "c.csv")
    assert main(["certify", "--task", "gap", "--clock-free", "--codes", codes, "--out", out]) == 0
    assert bmem.read_episodes(codes).codes.max() == 3
    assert main(["verify", out, codes]) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["certify"], "either"),
        (["certify", TWINS, "--task", "gap"], "either"),
        (["certify", "absent.csv"], "cannot read absent.csv"),
        (["certify", TWINS, "--out", ""], "name of a file"),
        (["certify", TWINS, "--out", "new/"], "name of a file"),
        (["certify", TWINS, "--codes", "codes.xlsx"], "delimited text"),
        (["certify", TWINS, "--plot", "plot.gif"], "must end in"),
        (["certify", TWINS, TWINS], "named twice"),
        (["certify", TWINS, "--layout", "mine"], "the layouts are"),
        (["certify", TWINS, "-p", "modes=4"], "-p sets"),
        (["certify", "--task", "gap", "-p", "modes"], "KEY=VALUE"),
        (["certify", "--task", "gap", "-p", "modes=many"], "modes must be"),
        (["certify", TWINS, "--time-limit", "-1"], "time limit"),
        (["certify", TWINS, "--out", TWINS], "overwritten"),
        (["certify", TWINS, "--out", f"{TWINS}/c.json"], "cannot write"),
        (["verify", TWINS, TWINS], "not JSON"),
    ],
)
def test_bad_input_exits_2_with_one_line(arguments, cause, capsys):
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert not printed.out and cause in printed.err and printed.err.count("\n") == 1
