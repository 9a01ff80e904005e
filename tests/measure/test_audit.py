"""The audit against its definitions, written out over pairs of episodes."""

import itertools
import json
import math
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bmem
from bmem import Episodes, InputError
from bmem.cli import main
from bmem.measure import wilson

CASES = Path(__file__).parents[1] / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
CUED = Episodes.from_rows(
    [[("a", "wait"), ("go", "left")], [("b", "wait"), ("go", "right")], [("c", "stop")]]
)


@pytest.mark.parametrize("name", EXPECTED)
def test_the_certified_controller_passes_and_a_constant_code_fails(name):
    episodes = bmem.read_episodes(CASES / f"{name}.csv")
    certificate = bmem.certify(episodes, time_limit=0.2)
    good, blank = bmem.audit(episodes, certificate.labels("cell")), bmem.audit(episodes, 0 * episodes.actions)
    minimum = np.array([step["minimum"] for step in EXPECTED[name]["steps"]])

    assert good.sufficient and good.code_follows_table and not good.warnings
    assert good.column("required") == pytest.approx(minimum, abs=1e-6)
    assert good.column("alive") == pytest.approx(certificate.column("alive"))
    assert good.column("rate") == pytest.approx(certificate.column("achieved"), abs=1e-9)
    assert good.column("surplus") == pytest.approx(good.column("rate") - minimum, abs=1e-6)
    assert [step.sufficiency for step in good.steps] == [1 if bits else None for bits in minimum]

    assert not blank.sufficient and not blank.minimal() and blank.code_follows_table
    assert [step.sufficiency for step in blank.steps] == [0 if bits else None for bits in minimum]
    assert not blank.column("rate").any() and not blank.column("surplus").any()


def plain_entropy(labels, given, weights):
    joint, whole = defaultdict(float), defaultdict(float)
    for label, condition, weight in zip(labels, given, weights, strict=True):
        joint[condition, label] += weight
        whole[condition] += weight
    return -sum(mass * math.log2(mass / whole[condition]) for (condition, _), mass in joint.items()) / sum(
        weights
    )


def plain_confusion(compatible, given, weights):
    same = np.array([[x == y for y in given] for x in given])
    return -np.average(np.log2((compatible & same) @ weights / (same @ weights)), weights=weights)


def plain_minimum(compatible, seen, weights):
    colourings = [()]
    for row in range(len(seen)):
        colourings = [
            (*colours, colour)
            for colours in colourings
            for colour in range(max(colours, default=-1) + 2)
            if all(compatible[row, other] for other in range(row) if colours[other] == colour)
        ]
    return min(plain_entropy(colours, seen, weights) for colours in colourings)


@st.composite
def sampled_tables(draw):
    """A cue, a blank and a few more steps, often not transitive; a sample of it; and codes at random."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows = [
        [
            (random.integers(5), 0),
            (random.random() < 0.1, 0),
            *random.integers(2, size=(random.choice(3, p=[0.1, 0.7, 0.2]), 2)),
        ]
        for _ in range(7)
    ]
    model = Episodes.from_rows(rows, random.integers(1, 5, 7) / 3)
    codes = random.integers(draw(st.integers(1, 6)), size=model.actions.shape)
    return model, draw(st.sampled_from([model, model.sample(12, random)])), codes


@given(sampled_tables())
def test_scores_follow_their_definitions_on_the_audited_episodes(drawn):
    model, episodes, codes = drawn
    certificate = bmem.certify(model)
    audit = bmem.audit(episodes, codes, certificate)
    follows = True
    for t, step in enumerate(audit.steps):
        rows = np.flatnonzero(episodes.running[:, t] & (episodes.weights > 0))
        assert step.alive == pytest.approx(episodes.probabilities[rows].sum())
        if not rows.size:
            assert (step.rate, step.required, step.sufficiency) == (0, 0, None)
            continue
        weights, seen, code = episodes.weights[rows], episodes.observations[rows, t], codes[rows, t]
        compatible, both = certificate.compatible(t + 1, rows), list(zip(seen, code, strict=True))
        assert step.rate == pytest.approx(plain_entropy(code, seen, weights), abs=1e-9)
        assert step.required == pytest.approx(plain_minimum(compatible, seen, weights), abs=1e-9)

        if step.required < 1e-9:
            assert step.sufficiency is None
        else:
            left = plain_confusion(compatible, both, weights) / plain_confusion(compatible, seen, weights)
            assert step.sufficiency == pytest.approx(max(0, 1 - left), abs=1e-9)
            pairs = itertools.combinations(range(len(rows)), 2)
            assert (step.sufficiency == 1) == all(compatible[i, j] for i, j in pairs if both[i] == both[j])
        if step.transitive:
            assert step.surplus == pytest.approx(
                plain_entropy(code, map(tuple, compatible), weights), abs=1e-9
            )
        else:
            assert step.surplus == pytest.approx(max(0, step.rate - step.required), abs=1e-9)

        laws = list(map(tuple, certificate.action_laws(t + 1)[rows].round(9)))
        now = plain_entropy(laws, seen, weights)
        assert step.action_sufficiency == (
            pytest.approx(1 - plain_entropy(laws, both, weights) / now, abs=1e-9) if now > 1e-9 else None
        )
        inputs = [
            (o, t and (codes[row, t - 1], episodes.actions[row, t - 1]))
            for o, row in zip(seen, rows, strict=True)
        ]
        follows &= plain_entropy(code, inputs, weights) < 1e-12
    assert audit.code_follows_table == follows


def test_an_irrelevant_code_has_no_sufficiency_where_there_are_no_classes():
    corridor = bmem.tasks.corridor(modes=4, drifts=3)
    audit = bmem.audit(corridor, corridor.hidden["texture"])
    untransitive = [step for step in audit.steps if not step.transitive and step.required]
    assert untransitive and all((step.sufficiency, step.rate) == (0, 1) for step in untransitive)
    assert audit.information("texture").tolist() == [0] + [1] * (corridor.steps - 1)
    assert not audit.information("drift").any()


def test_without_time_the_minimum_is_bounded_and_the_audit_says_so():
    episodes = bmem.read_episodes(CASES / "random-medium.csv")
    audit = bmem.audit(episodes, 0 * episodes.actions, time_limit=0)
    minimum = np.array([step["minimum"] for step in EXPECTED["random-medium"]["steps"]])
    assert (audit.column("required") <= minimum + 1e-6).all() and (
        minimum <= audit.column("required_upper") + 1e-6
    ).all()
    assert "time ran out" in audit.table()


def test_the_gates_look_at_different_steps():
    task = bmem.tasks.gap(modes=4, textures=2, gap1=2, gap2=20)
    certificate = bmem.certify(task)

    def gates(*blanked):
        codes = certificate.labels("class")
        codes[:, [t - 1 for t in blanked]] = 0
        audit = bmem.audit(task, codes, certificate)
        full = audit.full_gate(["gap1", "gap2"], ["use1", "use2"])
        return audit.relaxed_gate("gap2", "use2"), full, audit.sufficient, audit.minimal()

    assert gates() == (True, True, True, True)
    assert gates(3) == (True, True, False, False)
    assert gates(4) == gates(6) == gates(10) == (True, False, False, False)
    assert gates(10, 11, 12) == gates(task.steps) == (False, False, False, False)
    hoarder = bmem.audit(task, certificate.labels("history"), certificate)
    assert hoarder.sufficient and not hoarder.minimal() and hoarder.mean("surplus", "gap2") == 3


def test_miller_madow_removes_most_of_the_bias_and_bootstrap_intervals_cover():
    model = Episodes.from_rows([[(cue, "wait"), ("go", cue % 2)] for cue in range(8)], np.arange(1, 9) ** 2)
    certificate, codes = bmem.certify(model), model.observations[:, [0, 0]]
    truth = bmem.audit(model, codes, certificate).steps[1].rate
    samples = [model.sample(60, seed) for seed in range(300)]
    plug_in, corrected = (
        np.mean([bmem.audit(sample, codes, certificate, estimator).steps[1].rate for sample in samples])
        - truth
        for estimator in ("plug-in", "miller-madow")
    )
    assert plug_in < -0.06 and abs(corrected) < 0.03

    intervals = [
        bmem.audit(model.sample(500, seed), codes, certificate).interval("rate", 50, level=0.8, seed=seed)
        for seed in range(40)
    ]
    assert 24 <= sum(low[1] <= truth <= high[1] for low, high in intervals) <= 38
    assert np.isnan(bmem.audit(model, codes).interval("sufficiency", draws=2)[:, 0]).all()


@given(st.integers(1, 200), st.floats(0, 1))
def test_wilsons_ends_lie_at_the_stated_number_of_standard_errors(total, share):
    passed = round(total * share)
    low, high = wilson(passed, total)
    assert 0 <= low <= passed / total <= high <= 1 and low < high
    for end in (low, high):
        assert abs(end - passed / total) == pytest.approx(
            1.959964 * math.sqrt(end * (1 - end) / total), abs=1e-6
        )


@pytest.mark.parametrize(
    "codes",
    [
        [["x", "1"], ["y", "01"], ["z"]],
        [
            [
                0,
                -2,
            ],
            [0, 1],
            [0, None],
        ],
        np.array([["x", "NA"], ["y", "None"], ["z", ""]]),
        np.array([[0, 0.5], [0, 0.25], [0, np.nan]]),
        np.array([[0, -2], [0, 2**62], [0, 7]]),
        np.array([[0, 0], [0, 1], [0, 0]], np.uint8),
        [[(), (0, 1)], [(), (1, 0)], [()]],
        [np.array([3, 4]), np.array([3, 5]), np.array([3])],
    ],
)
def test_codes_may_be_any_symbols(codes):
    last = bmem.audit(CUED, codes).steps[-1]
    assert (last.rate, last.sufficiency, last.surplus) == (1, 1, 0)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda audit: bmem.audit(CUED), "column named code"),
        (lambda audit: bmem.audit("table.csv", []), "not a str"),
        (lambda audit: bmem.audit(CUED, [0, 1, 2]), "3 rows"),
        (lambda audit: bmem.audit(CUED, np.zeros((2, 3), int)), r"\(3, 2\)"),
        (lambda audit: bmem.audit(CUED, [[0, 1], [0], [0]]), "episode 2 has 2 steps but 1 codes"),
        (lambda audit: bmem.audit(CUED, [[0, 1], [0, None], [0]]), "episode 2 has no code at step 2"),
        (lambda audit: bmem.audit(CUED, [[0, object()], [0, 1], [0]]), "no value to compare"),
        (lambda audit: bmem.audit(CUED, CUED.actions, bmem.certify(bmem.tasks.reveal())), "other episodes"),
        (lambda audit: bmem.audit(CUED, CUED.actions, bmem.certify(CUED.sample(1, 0))), "cannot happen"),
        (lambda audit: bmem.audit(CUED, CUED.actions, estimator="miller"), "miller-madow"),
        (lambda audit: bmem.audit(audit.episodes, CUED.actions, estimator="miller-madow"), "count episodes"),
        (lambda audit: audit.interval("rate"), "count episodes"),
        (lambda audit: audit.information("drift"), "no hidden value 'drift'"),
        (lambda audit: audit.full_gate("gap"), "no phase 'gap'"),
        (lambda audit: audit.full_gate(0), "no step 0"),
        (lambda audit: audit.full_gate([]), "at least one"),
        (lambda audit: audit.column("bits"), "no score"),
        (lambda audit: wilson(9, 8), "9 of 8"),
    ],
)
def test_bad_input_is_named(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt(bmem.audit(replace(CUED, weights=CUED.probabilities), CUED.actions))


TABLE = """episode,step,observation,action,code,weight
1,1,a,wait,x,3
1,2,go,left,$x,3
2,1,b,wait,x,1
2,2,go,right,{},1
3,1,c,wait,,0
"""


def test_the_command_prints_json_and_draws(tmp_path, capsys):
    table, plot = tmp_path / "table.csv", tmp_path / "rates.png"
    table.write_text(TABLE.format("NA"), encoding="utf-8")
    assert main(["audit", str(table), "--json", "--plot", str(plot)]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["format"], found["sufficient"], found["code_follows_table"]) == (1, True, False)
    fields = [
        [step[key] for key in ("t", "required", "rate", "sufficiency", "surplus")] for step in found["steps"]
    ]
    assert fields == [[1, 0, 0, None, 0], pytest.approx([2, 0.811278, 0.811278, 1, 0])]
    assert plot.read_bytes().startswith(b"\x89PNG")

    table.write_text(TABLE.format("$x"), encoding="utf-8")
    assert main(["audit", str(table)]) == 0
    assert "Not sufficient, first at step 2" in capsys.readouterr().out
    table.write_text(TABLE.format(""), encoding="utf-8")
    assert main(["audit", str(table)]) == main(["audit", str(CASES / "gap.csv")]) == 2
    assert "table.csv: episode 2 has no code at step 2" in capsys.readouterr().err


def test_the_command_loads_no_heavy_library(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE.format("y"), encoding="utf-8")
    check = "assert not {'torch', 'matplotlib', 'IPython', 'papermill'} & set(sys.modules)"
    script = f"import sys; from bmem.cli import main; assert main(['audit', 'table.csv']) == 0; {check}"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
