"""The built book, opened from file:// as a reader opens it."""

import re
from pathlib import Path

import jupytext
import nbformat
import pytest
from sphinx_external_toc.parsing import parse_toc_yaml

from bmem.course.live.needs import needed

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]
PAGES = [name.removesuffix(".md") for name in parse_toc_yaml(ROOT / "_toc.yml")]
SOURCES = {page: (ROOT / f"{page}.md").read_text(encoding="utf-8") for page in PAGES}
NOTEBOOKS = [page for page in PAGES if "kernelspec:" in SOURCES[page].split("\n#")[0]]
WITH_EXPLORERS = [page for page in NOTEBOOKS if "show.explore(" in SOURCES[page]]

# The page's text without its code, in which no markup should be left.
PROSE = """() => {
    const article = document.querySelector("article").cloneNode(true);
    article.querySelectorAll("pre, code, script, style, mjx-container, .bmem").forEach(each => each.remove());
    return article.textContent;
}"""


def visit(tab, site, page):
    tab.goto((site / f"{page}.html").as_uri())
    tab.evaluate("async () => { await window.MathJax?.startup?.promise }")


@pytest.mark.parametrize("page", PAGES)
def test_a_page_renders_offline_without_faults(tab, site, page):
    tab.set_viewport_size({"width": 390, "height": 800})
    visit(tab, site, page)
    assert tab.locator(".math:not(:has(mjx-container))").all_text_contents() == []
    # MathJax marks bad syntax as an error, and prints an unknown macro in red.
    assert tab.locator("[data-mjx-error], mjx-container [fill=red]").count() == 0
    assert (
        re.findall(r".{0,30}(?:\$|\\[a-zA-Z(]|\{eval\}|:::|np\.(?:float|int)\d).{0,30}", tab.evaluate(PROSE))
        == []
    )
    assert tab.locator(".cell_output .stderr").all_text_contents() == []
    assert tab.locator("article img:not([alt]), article img[alt=''], article img[alt$='.png']").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390, "the page is wider than a phone"
    assert tab.faults == []


def test_the_book_has_its_explorers():
    assert len(WITH_EXPLORERS) >= 3


@pytest.mark.parametrize("page", WITH_EXPLORERS)
def test_each_control_changes_its_plot_from_the_keyboard(tab, site, page):
    visit(tab, site, page)
    explorers = tab.locator("bmem-explorer").all()
    assert explorers
    for explorer in explorers:
        controls = explorer.locator("input, select").all()
        assert controls
        stage = explorer.locator(".view").locator("..")  # The plot, and a film's picture beside it.
        for control in controls:
            start = stage.inner_html()
            if control.get_attribute("type") == "checkbox":
                moves, back = ["Space"], ["Space"]
            else:
                forward = "ArrowRight" if control.get_attribute("type") == "range" else "ArrowDown"
                moves = ["Home"] + [forward] * control.evaluate(
                    "each => each.length ? each.length - 1 : +each.max"
                )
                back = ["Home"] + [forward] * int(control.input_value())
            changed = False
            control.focus()
            for key in moves:
                tab.keyboard.press(key)
                changed = changed or stage.inner_html() != start
            assert changed, f"{control.locator('..').text_content()} changes nothing"
            for key in back:
                tab.keyboard.press(key)
            assert stage.inner_html() == start
    assert tab.faults == []


def test_the_front_door_the_menu_and_search_work(tab, site):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto((site / "index.html").as_uri())
    tab.wait_for_url(f"**/{PAGES[0]}.html")
    tab.locator("button.primary-toggle:visible").click()
    tab.locator(".bd-sidebar-primary").get_by_role("link", name="Bibliography").click()
    tab.wait_for_url("**/bibliography.html")
    tab.goto((site / "search.html").as_uri() + "?q=staircase")
    tab.locator("#search-results li a").first.wait_for()
    assert tab.faults == []


@pytest.mark.parametrize("page", NOTEBOOKS)
def test_the_download_button_gives_the_executed_notebook(site, page):
    html = site / f"{page}.html"
    [link] = re.findall(r'href="([^"]+)"[^>]*btn-download-notebook-button', html.read_text(encoding="utf-8"))
    notebook = nbformat.read(html.parent / link, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    written = [cell for cell in jupytext.read(ROOT / f"{page}.md").cells if cell.cell_type == "code"]
    assert [cell.source.strip() for cell in code] == [cell.source.strip() for cell in written]
    assert all(cell.execution_count for cell in code)


def test_the_wheel_has_the_checkouts_code_and_finds_the_same_records(unpacked_wheel, run_outside):
    def files(folder):
        paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
        own = (path for path in paths if not {"__pycache__", "_book"} & set(path.parts))
        return {path.relative_to(folder): path.read_bytes() for path in own}

    assert files(unpacked_wheel / "bmem") == files(ROOT / "bmem")
    code = """from bmem.runs import judge, load
from bmem.runs.experiment import experiment_names
found = repr([[load(name).by("tuning") for name in experiment_names()], judge()])
"""
    exec(code, here := {})
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code + "print(ascii(found))")])
    run_outside(notebook)
    assert notebook.cells[0].outputs[0].text.strip() == ascii(here["found"])


@pytest.mark.parametrize("page", WITH_EXPLORERS)
def test_a_downloaded_notebook_runs_with_live_widgets(site, page, run_outside):
    """The build ran every cell in an empty folder, on the wheel's code; only explorers differ in Jupyter."""
    notebook = nbformat.read(site / "_sources" / f"{page}.ipynb", as_version=4)

    def count(mime, text=""):
        outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
        return sum(mime in data and text in str(data[mime]) for data in outputs)

    def is_live(cell):
        return "<bmem-explorer" in str(cell.get("outputs")) or re.search(r"(?m)^designer\(", cell.source)

    precomputed = count("text/html", "<bmem-explorer")
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    live = [at for at, cell in enumerate(code) if is_live(cell)]
    earlier = (needed([cell.source for cell in code[: at + 1]]) for at in live)
    notebook.cells = [code[at] for at in sorted(set(live).union(*earlier))]
    run_outside(notebook)
    designers = len(re.findall(r"(?m)^designer\(", SOURCES[page]))
    assert count("application/vnd.jupyter.widget-view+json") - designers == precomputed > 0
    assert count("text/html", "<bmem-explorer") == 0
