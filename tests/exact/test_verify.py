import ast
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from trees import EXPECTED, GREEDY_FAILS, case, graph_table, random_graph, random_tree, seeds

import bmem
from bmem import Episodes, certify, tasks, verify
from bmem.cli import main
from bmem.exact.verifier import bounds


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    path = tmp_path_factory.mktemp("verify") / "certificate.json"

    def check(episodes, change=lambda saved: None, against=None, time_limit=60, clock_free=False):
        certify(episodes, time_limit).save(path, clock_free)
        saved = json.loads(path.read_text(encoding="utf-8"))
        change(saved)
        path.write_text(json.dumps(saved), encoding="utf-8")
        return verify(path, against or episodes)

    return check


@pytest.mark.parametrize("name", EXPECTED)
def test_every_step_of_the_known_tables_is_checked(name, check):
    report = check(case(name))
    assert not report.false
    assert {verdict for *_, verdict in report.bounds[:-1]} == {"holds"}
    assert bool(report.unchecked) == (name == "random-medium")


@pytest.mark.parametrize(
    ("name", "parameters"),
    [*((name, {}) for name in tasks.TASKS), *(("corridor", {"drifts": width}) for width in range(3, 14, 2))],
)
def test_the_papers_tasks_are_checked_in_full(name, parameters, check):
    report = check(tasks.build(name, **parameters), clock_free=True)
    assert not report.false and not report.unchecked
    assert "Verified" in report.table()


@settings(max_examples=30)
@given(seeds)
def test_true_certificates_pass_and_inflated_ones_fail(check, seed):
    episodes = random_tree(seed, cues=6, widest=9)
    report = check(episodes)
    assert not report.false and not report.unchecked
    assert not check(episodes, time_limit=0).false

    def inflate(saved):
        step = saved["steps"][seed % len(saved["steps"])]
        step["lower"] = step["upper"] = step["lower"] + 1e-4

    assert any("can be attained" in fault for fault in check(episodes, inflate).false)


def redirect(saved):
    """Send one transition at step 2 to another cell."""
    rows = [row for row in saved["controller"]["update"] if row[0] == 2]
    rows[0][-1] = next(row[-1] for row in rows if row[-1] != rows[0][-1])


def edit(*path, to):
    def change(saved):
        for key in path[:-1]:
            saved = saved[key]
        saved[path[-1]] = to

    return change


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (redirect, "departs from the expert|achieved is"),
        (lambda saved: saved["controller"]["update"].pop(), "departs from the expert"),
        (lambda saved: saved["controller"]["update"].append(saved["controller"]["update"][0]), "twice"),
        (edit("controller", "policy", 0, 3, to={"wait": 0.5, "left": 0.5}), "departs from the expert"),
        *(
            (edit("steps", 2, name, to=0.25), f"{name} is")
            for name in ("achieved", "strong", "history", "alive")
        ),
        (edit("steps", 3, "instantaneous", to=float("nan")), "instantaneous is"),
        (edit("steps", 1, "transitive", to=True), "transitive is"),
        (edit("steps", 1, "lower", to=0.95), "can be attained"),
        (edit("steps", 1, "lower", to=float("nan")), "can be attained"),
        (edit("steps", 1, "upper", to=0.5), "nothing attains"),
        (edit("steps", 1, "lower", to=0.5), "status"),
        (edit("total", "upper", to=1.95), "total is"),
        (edit("total", "lower", to=2.1), "can be attained"),
        (edit("simultaneous", to=True), "does not attain"),
        (edit("evidence", 0, "cliques", to=[[0, 1, 2]]), "clique"),
        (edit("evidence", 0, "cliques", to=[[0, 99]]), "clique"),
        (edit("evidence", 0, "colouring", to=[0, 0, 0]), "colouring"),
        (lambda saved: saved["steps"].pop(), "has others"),
    ],
)
def test_a_changed_certificate_is_rejected(change, fault, check):
    report = check(case("conflicting-optima"), change)
    assert any(part in text for part in fault.split("|") for text in report.false)
    assert "rejected" in report.table() and "Verified" not in report.table()


def test_a_greedy_total_passed_off_as_the_least_is_rejected(check):
    def claim_exact(saved):
        saved["total"]["lower"] = saved["total"]["upper"]

    report = check(random_tree(GREEDY_FAILS[0], cues=5), claim_exact, time_limit=0)
    assert "total: the lower bound" in report.false[0]


def test_the_digest_ties_it_to_its_table_in_any_order(check):
    episodes = case("split-twins")
    rows = [episodes.row(index) for index in range(len(episodes))]
    assert not check(episodes, against=Episodes.from_rows(rows[::-1], episodes.weights[::-1])).false
    for other in (Episodes.from_rows(rows, episodes.weights[::-1]), case("three-histories")):
        assert check(episodes, against=other).false == ["the certificate was made for another table"]


def test_a_large_graph_is_checked_from_its_clique_and_the_rest_is_not_called_verified(check, monkeypatch):
    monkeypatch.setattr(bounds, "MOST_VERTICES", 4)
    episodes = graph_table(*random_graph(1, 12, 0.5))
    report = check(episodes)
    _, claimed, checked, verdict = report.bounds[1]
    assert 0 < checked < claimed and verdict == "not checked"
    assert not report.false and "verified" not in report.table().lower()
    assert check(episodes, edit("evidence", 0, "cliques", to=[])).bounds[1][2] == pytest.approx(0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (edit("format", to=2), "format 2"),
        (lambda saved: saved.pop("controller"), "controller is missing"),
        (edit("steps", 0, "lower", to="0"), r"steps\[0\].lower has the wrong type"),
        (edit("controller", "update", 0, to=[1]), "5 entries"),
        (edit("controller", "policy", 0, 3, to={"wait": "1"}), "action law"),
    ],
)
def test_a_malformed_certificate_is_bad_input(change, cause, check):
    with pytest.raises(bmem.InputError, match=cause):
        check(case("three-histories"), change)


def test_the_verifier_imports_none_of_the_solver():
    for path in Path(bounds.__file__).parent.glob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        imported = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        assert all(
            name.startswith("bmem.exact.verifier") for name in imported if name.startswith("bmem.exact")
        )


def test_a_conflict_of_minima_cannot_be_forged_within_the_tolerance(check):
    for nudge in ({"upper": -5e-10}, {"lower": 5e-10, "upper": 5e-10}):

        def forge(saved, nudge=nudge):
            saved["simultaneous"] = False
            saved["total"] = {end: bits + nudge.get(end, 0) for end, bits in saved["total"].items()}

        assert any("minima conflict" in fault for fault in check(case("three-histories"), forge).false)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (edit("status", to="bounded"), "status"),
        (edit("simultaneous", to=None), "left open"),
        (edit("steps", 3, "a2", to=True), "a2 is"),
        (edit("steps", 1, "a4", to=False), "a4 is"),
        (edit("steps", 1, "histories", to=3), "histories is"),
    ],
)
def test_every_field_is_checked(change, fault, check):
    assert any(fault in text for text in check(tasks.reveal(lost=0.25), change).false)


def test_a_chain_of_nearly_equal_laws_is_verified(check):
    rows = [[(f"cue{n}", "wait"), ("go", side)] for n in range(60) for side in "lr"]
    report = check(Episodes.from_rows(rows, [w for n in range(60) for w in (0.3 + 3.6e-10 * n, 0.7)]))
    assert not report.false and not report.unchecked


def test_a_wide_transitive_table_needs_no_matrix(check, monkeypatch):
    monkeypatch.setattr("bmem.exact.verifier.conflicts.MOST_FUTURES", 1)
    rows = [[(cue, "wait"), ("wall", "wait"), ("wall", cue)] for cue in range(300)]
    for episodes in (Episodes.from_rows(rows, [1] * 300), tasks.rereveal()):
        report = check(episodes)
        assert not report.false and not report.unchecked


def test_a_thin_sample_cannot_be_passed_off_as_exact(check):
    sample = tasks.gap().sample(30, seed=0)
    assert not check(sample).false
    assert "thin sample" in check(sample, edit("status", to="exact")).false[0]


def test_what_is_left_unchecked_has_an_exit_status_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(bounds, "MOST_VERTICES", 4)
    table, proof = str(tmp_path / "table.csv"), str(tmp_path / "proof.json")
    bmem.write_episodes(graph_table(*random_graph(1, 12, 0.5)), table)
    assert main(["certify", table, "--out", proof]) == 0
    assert main(["verify", proof, table]) == 3
