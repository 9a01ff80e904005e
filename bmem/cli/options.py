"""What several commands share."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from bmem.errors import InputError
from bmem.formats.files import check_target
from bmem.progress import progress_line


def parse_parameters(pairs: Iterable[str] | None) -> dict[str, Any]:
    """KEY=VALUE pairs, with numbers and true or false read as such.

    >>> parse_parameters(["gap2=6", "p=1e-1", "rereveal=true", "task=chain"])
    {'gap2': 6, 'p': 0.1, 'rereveal': True, 'task': 'chain'}
    """
    parameters: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals and text):
            raise InputError(f"a parameter is written KEY=VALUE, not {pair!r}")
        if key in parameters:
            raise InputError(f"parameter {key!r} is given twice")
        parameters[key] = _value(text)
    return parameters


def _value(text: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuse to write over a file that the same command reads or writes, under any of its names."""
    seen = [Path(path) for path in inputs]
    for path in outputs:
        if path is not None:
            check_target(path)
            target = Path(path)
            if any(target.resolve() == other.resolve() or _same_file(target, other) for other in seen):
                raise InputError(
                    f"{path} is also read or written by this command, so it would be overwritten"
                )
            seen.append(target)


def _same_file(first: Path, second: Path) -> bool:
    return first.is_file() and second.is_file() and first.samefile(second)


def check_figures(*paths: str | None) -> None:
    for path in filter(None, paths):
        if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"cannot draw to {path}: the name must end in .png, .svg or .pdf")


def progress_in_terminal() -> AbstractContextManager[None]:
    return progress_line(sys.stderr.isatty())


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))
