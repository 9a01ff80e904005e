"""A digest of all that decides a training: its data and options, and the user's own objects and code."""

from __future__ import annotations

import hashlib
import pickle
import sys
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor, nn

SPELLED_OUT = str | bytes | int | float | complex | range | None | type | ModuleType


def fingerprint(value: object) -> str:
    digest = hashlib.sha256()
    for part in _contents(value, ()):
        digest.update(part)
    return digest.hexdigest()[:16]


def _contents(value: Any, within: tuple[int, ...]) -> Iterator[bytes]:
    yield type(value).__qualname__.encode()
    if isinstance(value, SPELLED_OUT):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield from (f"{value.dtype}{value.shape}".encode(), value.tobytes())
    elif id(value) not in within:
        parts = _parts(value)
        yield str(len(parts)).encode()
        for part in parts:
            yield from _contents(part, (*within, id(value)))


def _parts(value: Any) -> list[Any]:
    """What a value is made of. A `repr` would omit an array's middle, a module's weights and any code."""
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, Tensor):
        return [value.detach().cpu().numpy()]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, FunctionType):
        return _function_parts(value) if _is_users(value) else [value.__module__, value.__qualname__]
    if isinstance(value, nn.Module):
        settings = {name: each for name, each in vars(value).items() if not name.startswith("_")}
        return [settings, value.state_dict(), list(value.children()), _own_members(type(value))]
    if is_dataclass(value):
        return [*(getattr(value, field.name) for field in fields(value)), _own_members(type(value))]
    if _is_users(type(value)) and hasattr(value, "__dict__"):
        return [vars(value), _own_members(type(value))]
    try:
        return [pickle.dumps(value)]
    except (pickle.PicklingError, TypeError, AttributeError):
        return []  # An open file or the like, which decides nothing.


def _is_users(defined: Any) -> bool:
    """Is this class or function neither Python's, nor ours, nor an installed package's?"""
    name = defined.__module__ or ""
    if name.partition(".")[0] in {"bmem", *sys.stdlib_module_names}:
        return False
    return "-packages" not in (getattr(sys.modules.get(name), "__file__", None) or "")


def _own_members(kind: type) -> list[Any]:
    """The methods and constants that a user's classes add."""
    return [
        (name, getattr(member, "fget", None) or getattr(member, "__func__", member))
        for each in filter(_is_users, kind.__mro__)
        for name, member in vars(each).items()
        if name == "__call__" or not name.startswith(("__", "_abc"))
    ]


def _function_parts(function: FunctionType) -> list[Any]:
    """Its code, and the values that it reads from around it."""
    names = sorted(_names(function.__code__) & function.__globals__.keys())
    enclosed = [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]
    read = [function.__globals__[name] for name in names]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, read]


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(each) for each in code.co_consts if isinstance(each, CodeType)))
