"""The grades follow their definitions, and those of the committed records are pinned."""

import itertools
import json
import math
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from scipy.stats import fisher_exact

from bmem.cli import main
from bmem.runs import Count, Runs, claims, judge
from bmem.runs.experiment import book_results
from bmem.runs.grades import GRADES, Evidence, bits, chance_of_so_few, fails, passes, success, untested

PINNED = {
    "matched": """quotient-bits rd-closed-form rd-deterministic reveal-profile gap-staircase rereveal-profile
        a2-flagged stochastic-quotient future-sufficiency chain-requirement tmaze-requirement three-histories
        corridor-exact recurrent-rd-bound corridor-rates community-match community-query-surplus
        arm-requirements binner-agreement task-a-flat injected-leak sparse-supervision cheap-teachers
        pixel-timing four-bit-join large-modes""",
    "ordering": """toy-finite-sample toy-carriers rereveal-open-loop cue-corridor tmaze-horizon
        inverse-insufficient gate-sensitivity fresh-recordings delay-hurts annealing-surplus carrier-cost
        weighing""",
    "changed method": """corridor-controls no-leaks readout2-flat identification-grows separate-carrier
        plain-trajectories""",
    "differs": """toy-recovery toy-interventions stochastic-learning corridor-distance aprime-staircase
        estimator-controls forecast-acquisition teacher-state codebook-slack strict-read-side
        rate-fidelity pixels corridor-drift""",
}
RETRIED = {
    2: """plain-trajectories fresh-recordings delay-hurts rate-fidelity four-bit-join large-modes
        weighing codebook-slack pixels corridor-distance""",
    3: """toy-interventions corridor-controls community-match aprime-staircase forecast-acquisition
        teacher-state annealing-surplus""",
    4: """sparse-supervision cheap-teachers""",
}


def by_claim(lists):
    return {name: value for value, names in lists.items() for name in names.split()}


def test_the_committed_records_earn_these_grades(capsys):
    assert main(["claims", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert {row["id"]: row["grade"] for row in rows} == by_claim(PINNED)
    assert {row["id"]: row["attempts"] for row in rows if row["attempts"] != 1} == by_claim(RETRIED)
    for row in rows:
        assert row["verdict"] == ("differs" if row["grade"] == "differs" else "reproduced")
        assert bool(row["shortfalls"]) == bool(row["cause"]) == (row["grade"] != "matched")


def test_the_books_records_were_made_by_committed_code():
    records = [json.loads(path.read_bytes()) for path in book_results().rglob("seed-*.json")]
    assert records and all(record["commit"] and record["edited"] is False for record in records)


def test_the_readme_has_the_counts_by_grade_and_the_cpu_hours():
    readme = " ".join((Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8").split())
    for grade, count in Counter(by_claim(PINNED).values()).items():
        assert f"{count} `{grade}`" in readme
    records = (json.loads(path.read_bytes()) for path in book_results().rglob("seed-*.json"))
    assert f"{sum(record['cpu_seconds'] for record in records) / 3600:.1f} CPU-hours" in readme


def on_seeds(*seeds):
    return Runs(tuple(({}, {"seed": seed}) for seed in seeds))


GOOD, BAD = bits("held", 2.15, 2), bits("held", 2.16, 2)


@pytest.mark.parametrize(
    ("seen", "given", "grade", "attempts"),
    [
        (True, {"numbers": [GOOD]}, "matched", 1),
        (True, {"numbers": [GOOD, BAD]}, "ordering", 1),
        (True, {"numbers": [GOOD, untested("M = 128")]}, "ordering", 1),
        (True, {}, "ordering", 1),
        (True, {"numbers": [GOOD], "changes": ["another head"]}, "changed method", 1),
        (False, {"numbers": [GOOD], "changes": ["another head"]}, "differs", 1),
        (True, {"numbers": [GOOD], "attempts": [on_seeds(0, 1), on_seeds(2, 3)]}, "matched", 2),
        (True, {"numbers": [GOOD], "attempts": [on_seeds(0), on_seeds(1), on_seeds(0, 2)]}, "ordering", 3),
    ],
)
def test_a_grade_follows_its_definition(seen, given, grade, attempts):
    evidence = Evidence("", {"first": True, "second": seen}, **given)
    assert (evidence.grade, evidence.tries) == (grade, attempts)


def test_numbers_match_within_the_stated_limits():
    assert (
        success("", [0.81, 1.0], (0.91, 0.99)).matches and not success("", [0.8, 1.0], (0.91, 0.99)).matches
    )
    assert not bits("", math.nan, 2).matches and not bits("", [], 2).matches
    assert [passes("", Count(k, 8), 8).matches for k in (4, 5, 8)] == [False, True, True]
    assert [fails("", Count(k, 8), 0).matches for k in (0, 3, 4)] == [True, True, False]
    assert not passes("", Count(7, 7), 8).matches and not fails("", Count(0, 7), 0).matches


def test_fishers_test_agrees_with_scipys():
    for ours, theirs in itertools.product(range(9), range(0, 25, 3)):
        expected = fisher_exact([[ours, 8 - ours], [theirs, 24 - theirs]], "less").pvalue
        assert chance_of_so_few(Count(ours, 8), Count(theirs, 24)) == pytest.approx(expected)


def test_a_rule_that_only_says_yes_is_not_matched_by_trained_runs(monkeypatch):
    assert judge("three-histories")[0].grade == "matched"
    monkeypatch.setitem(claims.RULES, "pixels", lambda load: (load("pixels").count().fraction, True))
    assert judge("pixels")[0].grade == "ordering"


def test_a_cause_is_given_only_for_the_books_own_records(tmp_path):
    shutil.copytree(book_results() / "weighing", tmp_path / "weighing")
    with pytest.warns(match="come from other code"):
        (ours,), (other,) = judge("weighing"), judge("weighing", results=tmp_path)
    assert ours.cause and other == replace(ours, cause="")


def test_the_command_says_what_a_claim_lacks(capsys, tmp_path):
    assert main(["claims", "plain-trajectories"]) == 0
    printed = capsys.readouterr().out
    assert "changed method, after 2 attempts" in printed and "Not confirmed" in printed and "cause" in printed
    assert all(f"{grade}: {int(grade == 'changed method')}" in printed for grade in GRADES)
    (claim,) = judge("plain-trajectories", results=tmp_path)
    assert (claim.grade, claim.attempts) == ("not run", 0)
