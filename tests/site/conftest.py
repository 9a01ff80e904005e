"""The site and the course kit, brought up to date. After `bmem book` this runs no page again."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def site():
    subprocess.run([sys.executable, "-m", "bmem", "book"], cwd=ROOT, check=True)
    return ROOT / "_build" / "html"


@pytest.fixture(scope="session")
def unpacked_wheel(tmp_path_factory):
    from bmem.course.kit.assemble import write_wheel

    folder = tmp_path_factory.mktemp("wheel")
    write_wheel(ROOT, folder)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "installed")
    return folder / "installed"


@pytest.fixture
def run_outside(unpacked_wheel, tmp_path, monkeypatch):
    """Run a notebook in an empty folder, on the wheel's bmem and not the checkout's."""
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell

    monkeypatch.setenv("PYTHONPATH", str(unpacked_wheel))

    def run(notebook):
        notebook.cells.append(new_code_cell("print(__import__('bmem').__file__)"))
        NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(tmp_path)}}).execute()
        assert notebook.cells.pop().outputs[0].text.startswith(str(unpacked_wheel))

    return run
