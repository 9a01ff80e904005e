"""Each part of the library imports only the parts below it, and the light commands stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

LIBRARY = Path(__file__).parents[1] / "bmem"
BOOKS_OWN = ["cli", "course", "runs"]
ORDER = [*BOOKS_OWN, "show", "probes", "learn", "measure", "tasks", "samples", "exact", "formats"]
ORDER += ["models", "episodes", "arrays", "progress", "symbols", "errors"]
MODULES = sorted(path.relative_to(LIBRARY) for path in LIBRARY.rglob("*.py"))


def imports(module):
    """The parts that a module imports, each with the function in which it does so."""
    tree = ast.parse((LIBRARY / module).read_text(encoding="utf-8"))
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    inside = {node: function.name for function in functions for node in ast.walk(function)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "a relative import would hide from this test"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = f"{prefix}{alias.name}.".split(".")
                if package == "bmem" and part in ORDER:
                    yield part, inside.get(node, "")


@pytest.mark.parametrize("module", [each for each in MODULES if not str(each).startswith("__")], ids=str)
def test_imports_run_down_the_list(module):
    above = ORDER[: ORDER.index(module.parts[0].removesuffix(".py"))]
    # The one exception: a result loads `show` when a notebook displays it.
    upward = [
        (part, function)
        for part, function in imports(module)
        if part in above and not (part == "show" and function.startswith("_repr_"))
    ]
    assert upward == []


def test_the_front_door_imports_none_of_the_books_code():
    assert [part for part, _ in imports(Path("__init__.py")) if part in BOOKS_OWN] == []


def test_certify_loads_nothing_heavy():
    script = (
        "import sys; from bmem.cli import main; assert main(['certify', '--task', 'gap']) == 0; "
        "heavy = {'torch', 'mujoco', 'matplotlib', 'IPython', 'ipywidgets', 'papermill'}; "
        "print(sorted(heavy & set(sys.modules)))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert result.stdout.splitlines()[-1] == b"[]"
