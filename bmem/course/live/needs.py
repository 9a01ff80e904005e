"""What a cell needs: which earlier cells, and whether anything that the browser lacks.

This reads the code and runs none of it, so the build and the browser share it.
"""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

RECORDS = "the book's records"
PACKAGES = {"bmem", "numpy", *sys.stdlib_module_names} - {"subprocess", "tracemalloc"}
PARTS_LEFT_OUT = {
    "bmem.learn": "torch",
    "bmem.tasks.arm": "MuJoCo",
    "bmem.probes": "scikit-learn",
    "bmem.runs": RECORDS,
    "bmem.cli": "a terminal",
    "bmem.course.kit": "Sphinx",
}
OTHER_NAMES = {"mujoco": "MuJoCo", "sklearn": "scikit-learn", "subprocess": "a terminal"}
OTHER_NAMES["tracemalloc"] = "a native Python"  # What a benchmark measured here would be the browser.
# Calls into the library that import a package only when they are made.
CALLS_LEFT_OUT = {
    r"\bbmem\.learn\b": "torch",
    r"\btasks\.arm\b": "MuJoCo",
    r"\b(memory_chain|chain_environment)\b": "bsuite",
    r"\bclusters=": "scipy",
    r"\bbmem\.runs\b": RECORDS,
    r"\bshow\.save\(|\.(set_[xy]scale|legend|imshow|scatter|loglog|semilog[xy])\(": "matplotlib",
}
MODULES = {"bmem", "show", "np"}  # A bare call such as `show.table(...)` changes nothing.
# Merely using one of these changes it, or the files that it names.
STATEFUL = re.compile(r"\b(default_rng|Random|agent|iter|Path|mkdtemp|TemporaryDirectory)\(")


def lacking(module: str) -> str:
    """What the browser would need in order to import this, or nothing.

    >>> [lacking(name) for name in ("bmem.tasks", "bmem.tasks.arm.task", "torch.nn")]
    ['', 'MuJoCo', 'torch']
    """
    package = module.partition(".")[0]
    if package not in PACKAGES:
        return OTHER_NAMES.get(package, package)
    return next((need for part, need in PARTS_LEFT_OUT.items() if f"{module}.".startswith(f"{part}.")), "")


class Names(NamedTuple):
    """A cell's global names. `absent` are those that it imports in vain, each with what is lacking."""

    reads: set[str]
    binds: set[str]
    changes: set[str]
    stateful: set[str]
    absent: dict[str, str]
    functions: dict[str, set[str]]
    lacks: str


def _stored(*nodes: ast.AST) -> set[str]:
    names = (each for node in nodes for each in _run_at_once(node) if isinstance(each, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _read(*nodes: ast.AST) -> set[str]:
    """The names that these nodes, taken in order, read from outside themselves."""
    found: set[str] = set()
    own: set[str] = set()
    for node in nodes:
        inner = (
            _read(*ast.iter_child_nodes(node)) if not isinstance(node, ast.For | ast.If | ast.Try) else set()
        )
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            inner = {node.id}
        elif isinstance(node, ast.AugAssign):
            inner |= _stored(node.target)
        elif isinstance(node, ast.If | ast.Try):
            inner = inner.union(*map(_read, ast.iter_child_nodes(node)))
        elif isinstance(node, ast.For):
            inner = _read(node.iter, *node.orelse) | (_read(*node.body) - _stored(node.target))
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            inner = inner - _stored(*(each.target for each in node.generators)) | _read(
                node.generators[0].iter
            )
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            local = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
            local |= _stored(*ast.iter_child_nodes(node))
            inner = inner - local | _read(node.args) | _declared_global(node)
        found |= inner - own
        if isinstance(node, ast.Assign):
            own |= _stored(node)
    return found


def _declared_global(node: ast.AST) -> set[str]:
    return {name for each in ast.walk(node) if isinstance(each, ast.Global) for name in each.names}


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """The node and those within it, but for the insides of functions, classes and comprehensions' loops."""
    yield node
    if not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _run_at_once(child)


def _changed(node: ast.AST) -> Iterator[str]:
    """The `x` of `x[i] = ...`, `x.a = ...`, `x += ...` and of a bare `x.append(...)`."""
    target: ast.AST | None = None
    if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
        target = node
    elif isinstance(node, ast.AugAssign):
        target = node.target
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        target = node.value.func if isinstance(node.value.func, ast.Attribute) else None
    while isinstance(target, ast.Subscript | ast.Attribute):
        target = target.value
    if isinstance(target, ast.Name):
        yield target.id


def _imports(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that an import binds, with its full name."""
    if isinstance(node, ast.Import):
        yield from ((each.asname or each.name.partition(".")[0], each.name) for each in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from ((each.asname or each.name, f"{node.module}.{each.name}") for each in node.names)


@lru_cache(maxsize=512)
def names_of(source: str) -> Names:
    found = Names(set(), set(), set(), set(), {}, {}, "")
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        # A later cell that needs one of these names should hear of the fault.
        return found._replace(binds=set(re.findall(r"(?m)^(?:def |class )?(\w+)(?= =|\()", source)))
    settled: set[str] = set()
    lacks = ""
    for statement in statements:
        text, nodes = ast.unparse(statement), list(_run_at_once(statement))
        imported = dict(pair for node in nodes for pair in _imports(node))
        defined = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
        binds = {*imported, *_stored(statement), *(node.name for node in defined)}
        changes = {name for node in nodes for name in _changed(node)}
        reads = _read(statement)
        found.reads.update(reads - settled)
        found.binds.update(binds)
        found.changes.update(changes)
        found.stateful.update(binds if STATEFUL.search(text) and not defined else ())
        for function in defined:
            changed = {name for node in ast.walk(function) for name in _changed(node)}
            found.stateful.update((changed & reads) - MODULES, _declared_global(function))
        found.absent.update({name: need for name, module in imported.items() if (need := lacking(module))})
        found.functions.update({node.name: reads for node in defined})
        if not isinstance(statement, ast.If | ast.Try | ast.While):
            settled |= binds
        if not imported:
            inner = (lacking(module) for node in ast.walk(statement) for _, module in _imports(node))
            calls = (need for pattern, need in CALLS_LEFT_OUT.items() if re.search(pattern, text))
            absent = (found.absent.get(name) for name in sorted(reads))
            lacks = lacks or next(filter(None, [*inner, *calls, *absent]), "")
    return found._replace(lacks=lacks)


def writes_of(sources: Sequence[str]) -> list[set[str]]:
    """The names that each cell binds or may change."""
    writes = []
    stateful: set[str] = set()
    functions: dict[str, set[str]] = {}
    for source in sources:
        cell = names_of(source)
        functions |= cell.functions
        used = set(cell.reads)
        while more := {name for each in used for name in functions.get(each, ())} - used:
            used |= more
        writes.append(cell.binds | (cell.changes - MODULES) | (used & stateful))
        stateful = (stateful - cell.binds) | cell.stateful
    return writes


def needed(sources: Sequence[str], skipped: Collection[int] = ()) -> dict[int, set[str]]:
    """The cells that the last one needs, in order, each with the names for which it is needed."""
    writes, last = writes_of(sources), len(sources) - 1
    found: dict[int, set[str]] = {}
    # A name is looked for before the cell that reads it; a function's, also before the cell that calls it.
    asked = [(name, last, last) for name in names_of(sources[last]).reads]
    seen = set(asked)
    while asked:
        name, before, caller = asked.pop()
        for index in reversed(range(before)):
            if name in writes[index] and index not in skipped:
                found.setdefault(index, set()).add(name)
                cell = names_of(sources[index])
                more = {(each, index, index) for each in cell.reads}
                more |= {(each, caller, caller) for each in cell.functions.get(name, ())}
                asked += more - seen
                seen |= more
                if name in cell.binds and name not in cell.reads:
                    break
    return dict(sorted(found.items()))


def lacks(sources: Sequence[str]) -> list[str]:
    """For each of a page's cells, what it needs that the browser lacks, or nothing."""
    found: list[str] = []
    for index, source in enumerate(sources):
        causes = [names_of(source).lacks]
        for earlier, names in needed(sources[: index + 1]).items():
            absent = names_of(sources[earlier]).absent
            causes += [found[earlier], *(absent[name] for name in sorted(names) if name in absent)]
        # Of several causes, a package says more than the records do.
        found.append(min(filter(None, causes), key=lambda cause: cause == RECORDS, default=""))
    return found
