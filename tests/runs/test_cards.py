"""A chapter shows each claim as one line, and keeps its numbers a click away."""

from dataclasses import replace

from bmem.runs import Claim, verdicts
from bmem.runs.cards import Verdicts
from bmem.runs.contents import TITLES

CLAIM = Claim("weighing", "7 E.3", "8/8; 7/8", "<b>", "4/4; 0/4", "differs", "differs", 2, ("Not seen: x",))


def test_a_line_has_the_grade_and_the_claim_in_words():
    line, rest = Verdicts([CLAIM])._repr_html_().split("</summary>")
    assert "✗ differs" in line and TITLES["weighing"] in line and "8/8" not in line
    for part in (
        "<li>8/8</li><li>7/8</li>",
        "<li>4/4</li><li>0/4</li>",
        "Not seen: x",
        "&lt;b&gt;",
        "Attempts",
    ):
        assert part in rest


def test_a_cause_is_shown_if_there_is_one():
    assert "cause" not in Verdicts([CLAIM])._repr_html_()
    assert "<li>Too few updates</li>" in Verdicts([replace(CLAIM, cause="Too few updates")])._repr_html_()


def test_a_claim_that_was_not_run_shows_no_value_of_ours():
    html = Verdicts([replace(CLAIM, ours=None, grade="not run", shortfalls=())])._repr_html_()
    assert "○ not run" in html and "Ours" not in html


def test_verdicts_are_judged_and_can_be_folded():
    shown = verdicts("gap-staircase")
    assert repr(shown) == "matched: Two bits in the first gap, and one in the second"
    assert "<summary>a &amp; b</summary>" in shown.fold("a & b")._repr_html_()
