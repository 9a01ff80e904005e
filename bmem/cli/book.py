"""`bmem book`, `course` and `lab`: build the site or the course kit, or open the notebooks."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from bmem.errors import InputError


def register(commands: argparse._SubParsersAction) -> None:
    book = commands.add_parser("book", help="build the book into _build/html")
    book.add_argument("--clean", action="store_true", help="discard the last build and run every page")
    book.set_defaults(handle=build_book)

    course = commands.add_parser("course", help="build the book, and from it the kit in _build/course")
    course.set_defaults(handle=build_course, clean=False)

    lab = commands.add_parser("lab", help="open the notebooks in JupyterLab")
    lab.add_argument("--no-browser", action="store_true", help="print the address instead of opening it")
    lab.add_argument("--port", type=int, help="serve on this port")
    lab.set_defaults(handle=open_lab)


def find_checkout() -> Path:
    """The checkout that holds the working folder."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / "_toc.yml").is_file() and (folder / "bmem").is_dir():
            return folder
    raise InputError(f"{here} is not in a checkout of bmem: run this in the folder that has _toc.yml")


def require(extra: str, *modules: str) -> None:
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise InputError(f'{missing[0]} is not installed: in the checkout, run pip install -e ".[{extra}]"')


def build_book(arguments: argparse.Namespace) -> int:
    root = find_checkout()
    require("book", "jupyter_book", "sphinx_proof", "sphinx_exercise", "sphinx-mathjax-offline")
    from jupyter_book.sphinx import build_sphinx

    for path in (root / "_build").glob("*") if arguments.clean else ():
        if path.name != "course":  # A teacher may keep her own files there.
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    site = root / "_build" / "html"
    failure = build_sphinx(
        root,
        site,
        noconfig=True,
        path_config=root / "_config.yml",
        confoverrides={"external_toc_path": (root / "_toc.yml").as_posix(), "latex_individualpages": False},
        warningiserror=True,
        keep_going=True,
    )
    if failure:
        print("The book did not build: see the warnings above. Each counts as an error.", file=sys.stderr)
        return 1
    print(f"The book is at {(site / 'index.html').as_uri()}")
    return 0


def build_course(arguments: argparse.Namespace) -> int:
    root = find_checkout()
    require("course", "playwright", "pypdf", "sphinx_revealjs", "setuptools")
    if failure := build_book(arguments):
        return failure
    from bmem.course.kit.assemble import assemble

    assemble(root, kit := root / "_build" / "course")
    print(f"The course kit is in {kit}")
    return 0


def write_twins(folder: Path) -> list[Path]:
    """Give each text notebook its .ipynb twin. Once there is one, Jupytext keeps the two in step."""
    import jupytext

    sources = sorted(folder.glob("*.md")) + sorted(folder.glob("experiments/*.md"))
    sources = [source for source in sources if source.read_text(encoding="utf-8").startswith("---")]
    for source in sources:
        twin = source.with_suffix(".ipynb")
        if not twin.exists():
            jupytext.write(jupytext.read(source), twin)
            # Jupytext refuses to open a twin that is newer than its source.
            os.utime(twin, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))
    return [source.with_suffix(".ipynb") for source in sources]


def open_lab(arguments: argparse.Namespace) -> int:
    root = find_checkout()
    require("lab", "jupyterlab", "jupyterlab_myst", "jupytext", "ipywidgets")
    twins = write_twins(root / "notebooks") + write_twins(root / "book" / "course")
    first = twins[0].relative_to(root).as_posix() if twins else ""
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{first}"]
    # By default JupyterLab leaves off-screen prose unrendered, and Run All Cells then skips its numbers.
    command.append(f"--LabApp.app_settings_dir={root / 'book' / '_lab'}")
    if arguments.no_browser:
        command.append("--no-browser")
    if arguments.port is not None:
        command.append(f"--port={arguments.port}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")  # As in a container, where there is no other user.
    with subprocess.Popen(command, cwd=root, env={**os.environ, "JUPYTER_PREFER_ENV_PATH": "1"}) as server:
        while True:
            try:
                return server.wait()
            except KeyboardInterrupt:
                continue  # The server got the same Ctrl-C, and asks before it stops.
