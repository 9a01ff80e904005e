"""The quick reader of a notebook's cells agrees with Jupytext, or leaves the notebook to it."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmem.runs.experiment import experiment_names, find_notebook
from bmem.runs.sources import code_cells, notebook_from, plain_cells

HEADER = Path(__file__).with_name("mock.md").read_text(encoding="utf-8").split("# An")[0]
CODE = ["a = 1", "", "  b", "b ", "# c", ":tags: [grid]", ":tags: [a, b]", "---", "%time", "'```'", "<!--"]
PROSE = ["", "Text", "+++", "- item", "<div>", "> quote", "~~~", "````", "<!--", "$$", "% comment"]
CELL = st.lists(st.sampled_from(CODE), max_size=4).map(lambda code: ["```{code-cell} ipython3", *code, "```"])


@pytest.mark.parametrize("name", experiment_names())
def test_the_books_experiments_are_read_quickly(name):
    text = find_notebook(name).read_text(encoding="utf-8")
    assert plain_cells(text) == code_cells(notebook_from(text, ".md"))


@settings(max_examples=400)
@given(st.lists(CELL | st.lists(st.sampled_from(PROSE), max_size=2), max_size=4))
def test_any_other_is_read_alike_or_not_at_all(parts):
    text = HEADER + "".join(f"{line}\n" for part in parts for line in part)
    if cells := plain_cells(text):
        assert cells == code_cells(notebook_from(text, ".md"))
