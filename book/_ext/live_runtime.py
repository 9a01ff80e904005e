"""Fetch and pack the Python that runs in the reader's browser. book/_live names the versions."""

import hashlib
import re
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from bmem.course.live.needs import lacking

PLATFORM = ["--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14", "--only-binary", ":all:"]
UNUSED = re.compile(r"/(tests|f2py|include|_examples|_pyinstaller)/|\.(pyi|pxd|a)$")


class LeftOut(Exception):
    """Why there is no runtime."""


def call(what: str, command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["no message"]
        cause = next((line for line in reversed(lines) if "Error" in line), lines[0])
        raise LeftOut(f"{what} failed ({cause.strip()[:200]})")


def fingerprint(paths: list[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        total.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return total.hexdigest()[:16]


def library_files(root: Path) -> list[Path]:
    def module(path: Path) -> str:
        return ".".join(path.relative_to(root).with_suffix("").parts)

    return [path for path in sorted((root / "bmem").rglob("*.py")) if not lacking(module(path))]


def fetch(recipe: Path, work: Path, npm: str) -> None:
    stamp = f"fetched-{fingerprint([recipe / 'package-lock.json', recipe / 'wheels.txt'])}"
    if not (work / stamp).exists():
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(recipe, work)
        call("npm", [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"], work)
        download = ["download", "--no-deps", "--requirement", "wheels.txt", "--dest", "wheels", *PLATFORM]
        call("pip", [sys.executable, "-m", "pip", *download], work)
        (work / stamp).touch()


def build(root: Path, work: Path) -> tuple[Path, str]:
    """The runtime's folder and its version. It is made again only when its sources have changed."""
    recipe, library = root / "book" / "_live", library_files(root)
    if not recipe.is_dir():
        raise LeftOut("there is no book/_live")
    version = fingerprint([*sorted(path for path in recipe.iterdir() if path.is_file()), *library])
    stamp = work / "version"
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != version:
        npm, node = shutil.which("npm"), shutil.which("node")
        if not npm or not node:
            raise LeftOut("npm is not installed")
        stamp.unlink(missing_ok=True)
        fetch(recipe, work, npm)
        shutil.copytree(recipe, work, dirs_exist_ok=True)
        with ZipFile(work / "sources.zip", "w") as sources:
            for path in library:
                sources.writestr(path.relative_to(root).as_posix(), path.read_bytes())
            for path in sorted((work / "wheels").glob("*.whl")):
                with ZipFile(path) as wheel:
                    for name in wheel.namelist():
                        if ".dist-info/" in name or not UNUSED.search(name):
                            sources.writestr(name, wheel.read(name))
        call("packing the runtime", [node, "build.mjs"], work)
        stamp.write_text(version, encoding="utf-8")
    return work / "runtime", version
