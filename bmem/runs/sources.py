"""The code that makes a record: a notebook, the modules beside it that it imports, and its recipes."""

from __future__ import annotations

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from typing import Any

from bmem.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]
RECIPES = "bmem.runs.recipes"
NEVER_TRAINS = ("cli", "course", "runs", "show")
PLAIN_CELL = re.compile(r"(?ms)^```\{code-cell\} ipython3\n(?::tags: \[([\w-]+)\]\n\n)?(\w.*?\S)\n```$")
Cells = tuple[tuple[tuple[str, ...], str], ...]
# A module's name, its file, and what the file held when the sweep began.
Modules = Mapping[str, tuple[str, bytes]]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def library_digest(without: Iterable[str] = NEVER_TRAINS) -> str:
    files = (path for path in PACKAGE.rglob("*.py") if path.relative_to(PACKAGE).parts[0] not in without)
    return digest("".join(sorted(path.read_text(encoding="utf-8") for path in files)))


@dataclass(frozen=True)
class Source:
    """A notebook as it was read. Nothing here executes it."""

    path: Path
    text: str
    cells: Cells
    modules: Modules

    @cached_property
    def text_digest(self) -> str:
        """All that a record of format 1 knows of its code."""
        return digest("\n".join(text for tags, text in self.cells if "grid" not in tags))

    @cached_property
    def digest(self) -> str:
        """It ignores prose, comments, layout, the grid and the parameters' defaults."""
        modules = {name: _outline(_parse(data)) for name, (_, data) in sorted(self.modules.items())}
        return digest(ascii([_outline(self._statements()), modules]))

    def _statements(self) -> list[ast.stmt]:
        """Those of the notebook's body, after those of the two tagged cells that the body depends on."""
        parts: dict[str, list[ast.stmt]] = {"parameters": [], "grid": [], "body": []}
        for tags, text in self.cells:
            parts[next((tag for tag in ("parameters", "grid") if tag in tags), "body")] += _parse(text)
        recorded = {name for each in parts["parameters"] for name in _changed(each) if name[0] != "_"}
        head, needed = parts["parameters"] + parts["grid"], _names(*parts["body"]) - recorded
        while more := _names(*(kept := [each for each in head if _changed(each) & needed])) - needed:
            needed |= more
        return kept + parts["body"]


def read_source(path: Path) -> Source:
    try:
        text = path.read_text(encoding="utf-8-sig")
        cells = plain_cells(text) if path.suffix.lower() == ".md" else None
        cells = cells or code_cells(notebook_from(text, path.suffix))
    except Exception as error:  # Jupytext passes on the errors of several parsers.
        raise InputError(f"{path} cannot be read as a notebook: {error}") from None
    statements = [statement for _, code in cells for statement in _parse(code)]
    return Source(path, text, cells, _imported_modules(statements, path.resolve().parent))


def notebook_from(text: str, suffix: str) -> Any:
    try:
        import jupytext
    except ImportError:
        raise InputError('jupytext is not installed: in the checkout, run pip install -e ".[run]"') from None
    return jupytext.reads(text, {"extension": suffix.lower()})


def code_cells(notebook: Any) -> Cells:
    code = (cell for cell in notebook.cells if cell.cell_type == "code")
    return tuple((tuple(cell.metadata.get("tags", ())), cell.source) for cell in code)


def plain_cells(text: str) -> Cells | None:
    """The same, if the text is MyST with no fence but the plainest. Importing Jupytext can take seconds."""
    found = PLAIN_CELL.findall(text)
    plain = text.count("```") == 2 * len(found) and not re.search("~~~|<!--|\t", text)
    if not plain or not re.match(r"(?s)---\n((?!\n---).)*format_name: myst", text):
        return None
    return tuple(((tag,) if tag else (), code) for tag, code in found)


def _parse(text: str | bytes) -> list[ast.stmt]:
    """IPython's % and ! lines become strings, and so does the whole of anything else that is not Python."""
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError):
        plain = text if isinstance(text, str) else text.decode(errors="replace")
        quoted = re.sub(r"(?m)^( *)([%!].*)", lambda line: f"{line[1]}[{line[2]!r}]", plain)
        return _parse(quoted if quoted != plain else f"[{plain!r}]")


def _outline(node: Any) -> Any:
    """A syntax tree without docstrings. `ast.dump` would differ from one Python to the next."""
    if isinstance(node, list):
        return [_outline(each) for each in node if not _is_docstring(each)]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _outline(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
    return type(node).__name__, fields


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _names(*nodes: ast.AST) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}


def _changed(statement: ast.stmt) -> set[str]:
    """The names whose values a statement may change."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).split(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign):
        return _names(*statement.targets)
    if isinstance(statement, ast.AnnAssign | ast.AugAssign):
        return _names(statement.target)
    inner = (each for each in ast.iter_child_nodes(statement) if isinstance(each, ast.stmt))
    return _names(statement).union(*map(_changed, inner))


def _imports(statements: list[ast.stmt], package: str) -> Iterator[str]:
    """Every dotted name that may be a module which these statements import, and the packages above it."""
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base: list[str] = []
            if isinstance(node, ast.ImportFrom):
                base = package.rsplit(".", node.level - 1)[:1] if node.level else []
                base += [node.module] if node.module else []
            for alias in node.names:
                parts = ".".join([*base, alias.name]).split(".")
                yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


@lru_cache(256)
def _imports_of_file(data: bytes, package: str) -> tuple[str, ...]:
    return tuple(_imports(_parse(data), package))


def _imported_modules(statements: list[ast.stmt], folder: Path) -> Modules:
    """The recipes and the modules of `folder` that are imported, directly or by each other."""
    found: dict[str, tuple[str, bytes]] = {}
    names = list(dict.fromkeys(_imports(statements, "")))
    while names:
        name = names.pop()
        parts, is_recipe = name.split("."), f"{name}.".startswith(f"{RECIPES}.")
        if name in found or (not is_recipe and parts[0] in ("", "bmem", *sys.stdlib_module_names)):
            continue
        stem = (PACKAGE.parent if is_recipe else folder).joinpath(*parts)
        for file, package in ((stem / "__init__.py", name), (Path(f"{stem}.py"), name.rpartition(".")[0])):
            if name not in found and file.is_file():
                found[name] = str(file), file.read_bytes()
                names += _imports_of_file(found[name][1], package)
    return found


class Snapshot(SourceLoader):
    """Imports modules as they were read. So a worker needs no copy, and edits in mid-sweep do nothing."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.tops = {name.split(".")[0] for name in modules} - {"bmem"}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self.modules:
            return spec_from_loader(name, self)
        if name.split(".")[0] in self.tops and any(each.startswith(f"{name}.") for each in self.modules):
            return ModuleSpec(name, None, is_package=True)  # A folder without __init__.py.
        return None

    def get_filename(self, name: str) -> str:
        return self.modules[name][0]

    def get_data(self, path: str) -> bytes:
        return dict(self.modules.values()).get(path) or b""

    def _unload(self) -> dict[str, Any]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in self.tops}

    def __enter__(self) -> None:
        self.hidden = self._unload()  # Two notebooks may each have a module of the same name.
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)
        self._unload()
        sys.modules.update(self.hidden)


def import_from(modules: Modules) -> None:
    """In a kernel: from now on import these modules, in place of the last notebook's."""
    for finder in [finder for finder in sys.meta_path if isinstance(finder, Snapshot)]:
        finder.__exit__()
    Snapshot(modules).__enter__()
