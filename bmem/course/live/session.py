"""A page's cells, run as a notebook runs them, with the earlier cells that each needs."""

from __future__ import annotations

import ast
import builtins
import io
import linecache
import pprint
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from types import ModuleType
from typing import Any

from bmem.course.live.needs import lacking, names_of, needed, writes_of
from bmem.show import Plot
from bmem.show.explorer import Explorer

MAX_TEXT = 20_000
MAX_FRAMES = 4
Output = dict[str, str]  # One of "text", "html" and "error".


class Absent:
    """Stands for what the browser cannot import. Only using it is an error, so the rest of its cell runs."""

    def __init__(self, need: str) -> None:
        self._need = need

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise ModuleNotFoundError(name=self._need)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self()


def _import(name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0) -> Any:
    needs = {each: lacking(f"{name}.{each}") for each in names or ()}
    if not any(needs.values()) and not lacking(name):
        return builtins.__import__(name, scope, local, names, level)
    if not names:
        return Absent(lacking(name))
    present = [each for each, need in needs.items() if not need]
    real, module = present and builtins.__import__(name, fromlist=present), ModuleType(name)
    vars(module).update({each: Absent(need) if need else getattr(real, each) for each, need in needs.items()})
    return module


class Printed(io.TextIOBase):
    """Adds what is printed to the outputs, up to a limit, since a loop may print without end."""

    def __init__(self, outputs: list[Output]) -> None:
        self.outputs, self.room = outputs, MAX_TEXT

    def write(self, text: str) -> int:
        if self.room > 0 and text:
            if not self.outputs or "text" not in self.outputs[-1]:
                self.outputs.append({"text": ""})
            cut = "\n… (the rest is left out)" if len(text) >= self.room else ""
            self.outputs[-1]["text"] += text[: self.room] + cut
            self.room -= len(text)
        return len(text)


def short_traceback(error: BaseException) -> str:
    """The error, after the last few lines of the reader's own code that led to it."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename.startswith("cell ")]
    lines = [f"{each.filename}, line {each.lineno}:  {each.line}\n" for each in frames[-MAX_FRAMES:]]
    if isinstance(error, ModuleNotFoundError) and error.name:
        need = lacking(error.name) or error.name
        return "".join(lines) + f"This needs {need}, which the browser lacks. Run it in a notebook."
    message = "".join(traceback.format_exception_only(error)).replace("bmem.errors.", "")
    return "".join(lines) + message.rstrip()[:MAX_TEXT]


def shown(value: Any) -> Output:
    if isinstance(value, Explorer):
        return {"html": value.live_html()}
    if not isinstance(value, type):
        if hasattr(value, "_repr_html_"):
            return {"html": value._repr_html_()}
        if hasattr(value, "_repr_mimebundle_"):
            return {"html": value._repr_mimebundle_()["text/html"]}
    plain = type(value) in (list, tuple, dict, set)
    return {"text": (pprint.pformat(value, sort_dicts=False) if plain else repr(value))[:MAX_TEXT]}


class Session:
    def __init__(self) -> None:
        # Dataclasses look their module up by name.
        sys.modules["page"] = module = ModuleType("page")
        self.names = vars(module)
        self.names["__builtins__"] = vars(builtins) | {"__import__": _import}
        self.clock = 0
        self.ran: dict[int, tuple[str, int]] = {}  # Each cell's source and time, when it last ran well.
        self.writer: dict[str, int] = {}
        self.value: Any = None

    def execute(self, source: str, name: str, quiet: bool = False) -> list[Output]:
        """Run code, and show the value of its last line. That value stays in `self.value`."""
        outputs: list[Output] = []
        printed: Any = Printed(outputs)
        self.names["display"] = lambda *values: outputs.extend(map(shown, values))
        self.value = None
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        try:
            with redirect_stdout(printed), redirect_stderr(printed):
                tree = ast.parse(source, name)
                last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
                exec(compile(tree, name, "exec", dont_inherit=True), self.names)
                if isinstance(last, ast.Expr):
                    code = compile(ast.Expression(last.value), name, "eval", dont_inherit=True)
                    self.value = eval(code, self.names)
                if self.value is not None and not quiet and not source.rstrip().endswith(";"):
                    outputs.append(shown(self.value))
        except BaseException as error:  # Not even exit() may end the session.
            outputs.append({"error": short_traceback(error)})
        return outputs

    def plan(self, sources: Sequence[str], skipped: Sequence[int]) -> list[int]:
        """The earlier cells that must run before the last: those it needs that are not as they were left."""
        needs = needed(sources, skipped)
        final = {name: index for index, names in needs.items() for name in names}
        spoiled = {name for name, index in final.items() if self.writer.get(name) != index}
        writes, stale = writes_of(sources), []
        for index, names in needs.items():
            source, time = self.ran.get(index, (None, 0))
            inputs = needed(sources[: index + 1], skipped)
            newer = any(each in stale or self.ran.get(each, ("", 0))[1] > time for each in inputs)
            if source != sources[index] or names & spoiled or newer:
                stale.append(index)
                spoiled |= writes[index]
        # A cell that runs again must find its own inputs as they first were.
        again = {each for index in stale for each in needed(sources[: index + 1], skipped)}
        rewritten = {each for each in again if any(self.writer.get(name) != each for name in needs[each])}
        first = min([*stale, *rewritten], default=len(sources))
        return [index for index in needs if index >= first] if rewritten else stale

    def forget_removed(self, sources: Sequence[str]) -> None:
        """Drop the names that edits have taken out of their cells, or a later cell would use old values."""
        for name, index in list(self.writer.items()):
            if index < len(sources) and all(
                name not in names_of(each).binds for each in sources[: index + 1]
            ):
                self.names.pop(name, None)
                del self.writer[name]

    def run(self, cells: Sequence[dict[str, Any]]) -> dict[int, list[Output]]:
        """Run the last of these cells, and give the outputs of all that ran. An error ends the run."""
        sources = [cell["source"] for cell in cells]
        writes, results = writes_of(sources), {}
        self.forget_removed(sources)
        for index in [*self.plan(sources, answered(cells)), len(cells) - 1]:
            self.ran.pop(index, None)
            results[index] = outputs = self.execute(sources[index], f"cell {index + 1}")
            self.writer |= dict.fromkeys(writes[index], index)
            if outputs and "error" in outputs[-1]:
                break
            self.clock += 1
            self.ran[index] = sources[index], self.clock
        return results

    def explore(self, cells: Sequence[dict[str, Any]], position: Sequence[int | str]) -> dict[str, Any]:
        """A frame of the explorer with which the last of these cells ends."""
        *_, outputs = self.run(cells).values()
        fault = outputs[-1].get("error", "") if outputs else ""
        if isinstance(self.value, Explorer):
            try:
                return self.value.frame(position)
            except Exception as error:
                fault = short_traceback(error).splitlines()[-1]
        return Plot(caption=f"No plot for these values. {fault}")._layout()


def answered(cells: Sequence[dict[str, Any]]) -> list[int]:
    """The book's solutions that must not replace the reader's own answers, in the cells just before them."""
    return [
        index
        for index, (own, cell) in enumerate(zip(cells, cells[1:], strict=False), 1)
        if own.get("edited")
        and cell.get("solution")
        and not (cell.get("edited") or own.get("solution"))
        and names_of(own["source"]).binds >= names_of(cell["source"]).binds
    ]
