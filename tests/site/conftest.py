"""The site and the course kit, brought up to date. After `bmem book` this runs no page again."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from filelock import FileLock

from bmem.course.kit.pdf import find_browser

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def once(shared_folder):
    """Calls `make(folder)` in the first of pytest's processes to ask. The others wait for it."""

    def once(name, make):
        with FileLock(shared_folder / f"{name}.lock"):
            if not (shared_folder / name).exists():
                (shared_folder / name).mkdir()
                make(shared_folder / name)
                (shared_folder / name / "made").touch()
        assert (shared_folder / name / "made").exists(), f"the {name} failed in another of pytest's processes"
        return shared_folder / name

    return once


@pytest.fixture(scope="session")
def site(once, request):
    """`bmem course` writes the site again, so it must not run while another process reads that."""
    kit = any("kit" in item.fixturenames for item in request.session.items) and find_browser()
    command = [sys.executable, "-m", "bmem", "course" if kit else "book"]
    once("build", lambda _: subprocess.run(command, cwd=ROOT, check=True))
    return ROOT / "_build" / "html"


@pytest.fixture(scope="session")
def unpacked_wheel(once):
    from bmem.course.kit.assemble import write_wheel

    def unpack(folder):
        write_wheel(ROOT, folder)
        zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "installed")

    return once("wheel", unpack) / "installed"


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
