"""`bmem book` and `bmem lab`, on a two-page book that uses the real configuration and extensions."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bmem.cli import book, main

ROOT = Path(__file__).parents[1]
HEADER = """---
jupytext:
  formats: md:myst,ipynb
  text_representation:
    extension: .md
    format_name: myst
kernelspec:
  display_name: Python 3
  language: python
  name: python3
---
"""
CHAPTER = f"""{HEADER}
# Chapter

```{{code-cell}} ipython3
import uuid
from bmem import ANSWER
run = uuid.uuid4().hex
```

As [promised](../book/preface.md):

The answer is {{eval}}`ANSWER`, in run {{eval}}`run`.
"""
digest = runpy.run_path(str(ROOT / "book" / "_ext" / "fresh_pages.py"))["digest"]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("CI", raising=False)  # This book has no Python for the browser, which CI would demand.
    shutil.copy(ROOT / "_config.yml", tmp_path)
    for folder in ("book/_ext", "book/_static"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "book" / "references.bib", tmp_path / "book")
    put(tmp_path / "_toc.yml", "format: jb-book\nroot: book/preface\nchapters:\n  - file: notebooks/one\n")
    put(tmp_path / "book" / "preface.md", "# Preface\n")
    put(tmp_path / "notebooks" / "one.md", CHAPTER)
    put(tmp_path / "bmem" / "__init__.py", "ANSWER = 41\n")
    return tmp_path


def build(checkout):
    # From a subfolder, so that the command comes from the real library and the pages use the toy one.
    command = [sys.executable, "-m", "bmem", "book"]
    return subprocess.run(command, cwd=checkout / "book", capture_output=True, encoding="utf-8")


def test_a_page_runs_again_only_when_the_library_changes(checkout):
    def chapter():
        result = build(checkout)
        assert result.returncode == 0, result.stderr
        page = (checkout / "_build" / "html" / "notebooks" / "one.html").read_text(encoding="utf-8")
        return re.search("The answer is.*", page)[0]

    first = chapter()
    assert ">41<" in first
    download = checkout / "_build" / "html" / "_sources" / "notebooks" / "one.ipynb"
    assert "The answer is 41, in run" in download.read_text(encoding="utf-8")
    assert chapter() == first
    put(checkout / "bmem" / "__init__.py", "ANSWER = 420\n")
    assert ">420<" in chapter()


def test_a_failed_build_stays_failed_until_it_is_mended(checkout):
    # Sphinx finds the first fault while it writes, and the others while it reads.
    put(checkout / "book" / "preface.md", "# Preface\n\nSee {ref}`nowhere`.\n")
    put(
        checkout / "notebooks" / "one.md",
        CHAPTER + "\n```{code-cell}\nANSWER = 0\nimport no_such_module\n```\n",
    )
    for _ in range(2):
        result = build(checkout)
        assert result.returncode == 1
        for fault in ("nowhere", "no_such_module", "`ANSWER` has another value"):
            assert fault in result.stderr
    put(checkout / "book" / "preface.md", "# Preface\n")
    put(checkout / "notebooks" / "one.md", CHAPTER)
    assert build(checkout).returncode == 0


def test_a_page_inherits_nothing_from_the_one_before_it_in_its_kernel(checkout):
    """There are more pages than kernels."""
    page = f"""{HEADER}
# Page

```{{code-cell}} ipython3
import os, pathlib, matplotlib, bmem
assert "left" not in globals() and bmem.ANSWER == 41 and not os.listdir()
assert matplotlib.rcParams["font.size"] != 99
left = bmem.ANSWER = matplotlib.rcParams["font.size"] = 99
pathlib.Path("left").touch()
print("process", os.getpid())
```
"""
    names = ["one", *"abcd"]
    for name in names:
        put(checkout / "notebooks" / f"{name}.md", page)
    added = "".join(f"  - file: notebooks/{name}\n" for name in names[1:])
    put(checkout / "_toc.yml", (checkout / "_toc.yml").read_text("utf-8") + added)
    result = build(checkout)
    assert result.returncode == 0, result.stderr
    built = ((checkout / f"_build/html/notebooks/{name}.html").read_text("utf-8") for name in names)
    assert len({re.search(r"process (\d+)", html)[1] for html in built}) < len(names)


def test_a_link_comes_alive_when_its_page_is_added(checkout):
    put(checkout / "notebooks" / "one.md", "# One\n\nSee [the next page](two.md).\n")
    assert "two.md" in build(checkout).stderr
    put(checkout / "notebooks" / "two.md", "# Two\n")
    put(checkout / "_toc.yml", (checkout / "_toc.yml").read_text("utf-8") + "  - file: notebooks/two\n")
    assert build(checkout).returncode == 0


def test_the_digest_follows_sources_and_records_but_not_generated_files(tmp_path):
    seen = []
    for name, text, changes in [
        ("bmem/a.py", "1", True),
        ("bmem/a.py", "2", True),
        ("bmem/__pycache__/a.pyc", "", False),
        ("results/cell/0.json", "{}", True),
        ("results/cell/run.ipynb", "{}", False),
        ("results/.DS_Store", "", False),
        ("lock", "numpy", True),
    ]:
        put(tmp_path / name, text)
        current = digest(tmp_path, ["bmem", "results", "lock"])
        assert (current not in seen) == changes, name
        seen.append(current)


@pytest.mark.parametrize("command", ["book", "lab"])
def test_outside_a_checkout_the_error_says_so(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main([command]) == 2
    assert "not in a checkout" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["book", "lab"])
def test_without_the_extra_the_error_names_it(command, checkout, monkeypatch, capsys):
    monkeypatch.chdir(checkout)
    monkeypatch.setattr(book, "find_spec", lambda module: None)
    assert main([command]) == 2
    assert f'pip install -e ".[{command}]"' in capsys.readouterr().err


def test_twins_are_made_once_and_are_no_newer_than_their_sources(checkout):
    [twin] = book.write_twins(checkout / "notebooks")
    assert "from bmem import ANSWER" in twin.read_text(encoding="utf-8")
    assert twin.stat().st_mtime <= twin.with_suffix(".md").stat().st_mtime
    put(twin, "a reader's outputs")
    book.write_twins(checkout / "notebooks")
    assert twin.read_text(encoding="utf-8") == "a reader's outputs"
