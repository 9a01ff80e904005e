"""Every signature that the manual shows takes its keywords, and can be reached after a bare `import bmem`."""

import ast
import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import bmem

BOOK = Path(__file__).parents[1] / "book"
PAGES = [*sorted((BOOK / "manual").glob("*.md")), BOOK / "course" / "teaching.md"]
MODULES = ["exact", "exact.plain", "arrays", "tasks", "tasks.community", "tasks.atlas", "tasks.arm", "probes"]
MODULES += ["measure", "learn", "runs", "show", "course"]
NOT_OURS = ("len", "policy", "learner.policy")  # Python's, the user's and torch's.


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def signatures():
    """Each call in backticks whose arguments are names, with or without defaults."""
    for page in PAGES:
        for name, arguments in re.findall(r"(?<!\})`([\w.]+)\(([^`]+)\)`", prose(page)):
            if name in NOT_OURS or name.startswith("episodes."):  # The last is a call, with its values.
                continue
            try:
                shown = ast.parse(f"def f({arguments}): ...").body[0].args
            except SyntaxError:
                continue
            yield pytest.param(
                name, [each.arg for each in shown.args + shown.kwonlyargs], id=f"{page.stem} {name}"
            )


@pytest.fixture(scope="module")
def owners():
    """The public modules, and every class of the library."""
    modules = [bmem, *(import_module(f"bmem.{name}") for name in MODULES)]
    loaded = [module for name, module in sys.modules.items() if name.startswith("bmem.")]
    classes = {
        c for module in loaded for c in vars(module).values() if inspect.isclass(c) and "bmem" in c.__module__
    }
    return [*modules, *classes]


def takes(function, keywords):
    """Whether a call by these keywords gets as far as the function's body."""
    parameters = inspect.signature(function).parameters
    own = [None] if next(iter(parameters), None) == "self" else []
    try:
        inspect.signature(function).bind_partial(*own, **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


@pytest.mark.parametrize(("name", "keywords"), list(signatures()))
def test_a_signature_takes_its_keywords(name, keywords, owners):
    found = [getattr(owner, name.rpartition(".")[2], None) for owner in owners]
    assert any(
        takes(function, keywords)
        for function in found
        if callable(function) and "bmem" in getattr(function, "__module__", "")
    )


def test_every_dotted_name_is_reached_after_a_bare_import():
    names = {name for page in PAGES for name in re.findall(r"`(bmem(?:\.\w+)+)", prose(page))}
    program = "\n".join(["import bmem", *sorted(names), *(f"bmem.{name}" for name in MODULES)])
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert not done.returncode, done.stderr
