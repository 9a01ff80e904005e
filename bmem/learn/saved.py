"""A policy's file: safetensors weights under a JSON header. Reading it runs no code."""

from __future__ import annotations

import json
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from bmem.errors import InputError
from bmem.formats.files import write_atomically
from bmem.learn.carriers import (
    Attention,
    Bypass,
    Code,
    Continuous,
    NonPersistent,
    Recurrent,
    Scaffold,
    Switch,
)
from bmem.learn.learner import Learner
from bmem.learn.space import Space
from bmem.symbols import native

FORMAT = 2
FORMATS = (1, 2)
"""Format 1 lacks `embedding` and `action_values`."""
CARRIERS = {
    kind.__name__: kind
    for kind in (Code, Scaffold, NonPersistent, Bypass, Attention, Recurrent, Continuous, Switch)
}
SPACE_FIELDS = ("symbols", "mean", "scale", "cut_channels", "cut_levels")
CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
UNSAVED = object()
"""Stands for an action that JSON could not hold."""

Spaces = tuple[Space, Space]


def packed(value: Any) -> Any:
    """A value as JSON that keeps its type. An object of any other class raises `TypeError`.

    >>> packed((1, "a", np.float32([0.5])))
    {'tuple': [1, 'a', {'array': [0.5], 'dtype': '<f4', 'shape': [1]}]}
    """
    if isinstance(value, Tensor):
        return {"tensor": packed(np.asarray(native(value)))}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        return {"array": value.ravel().tolist(), "dtype": value.dtype.str, "shape": list(value.shape)}
    if isinstance(value, np.generic):
        return {"scalar": packed(np.asarray(value))}
    if isinstance(value, Enum) and isinstance(value, int | str):  # It equals its value.
        return packed(value.value)
    if type(value) in (bool, int, float, str, type(None)):
        return value
    if type(value) is bytes:
        return {"bytes": value.hex()}
    if isinstance(value, dict):
        return {"dict": [[packed(key), packed(item)] for key, item in value.items()]}
    if type(value) in CONTAINERS.values():
        return {type(value).__name__: list(map(packed, value))}
    raise TypeError(type(value).__name__)


def unpacked(value: Any) -> Any:
    match value:
        case {"tensor": array}:
            return torch.from_numpy(unpacked(array))
        case {"array": items, "dtype": str(dtype), "shape": shape} if np.dtype(dtype).kind in "biufU":
            return np.array(items, str if np.dtype(dtype).kind == "U" else dtype).reshape(shape)
        case {"scalar": array}:
            return unpacked(array)[()]
        case {"bytes": digits}:
            return bytes.fromhex(digits)
        case {"dict": pairs}:
            return {unpacked(key): unpacked(item) for key, item in pairs}
        case {"unsaved": _}:
            return UNSAVED
        case dict():
            ((kind, items),) = value.items()
            return CONTAINERS[kind](map(unpacked, items))
    return value


def _action(value: Any) -> Any:
    try:
        return packed(value)
    except TypeError as error:
        return {"unsaved": str(error)}


def _space(described: Mapping[str, Any], values: Mapping[str, Any]) -> Space:
    fields: dict[str, Any] = {key: tuple(items) for key, items in described.items()}
    return Space(**fields, values=values)


def write_policy(path: str | Path, learner: Learner, spaces: Spaces, weights: Mapping[str, Tensor]) -> None:
    header: dict[str, Any] = {"format": FORMAT}
    header |= {name: getattr(learner, name) for name in ("width", "policy_layers", "embedding")}
    for name, carrier in (("carrier", learner.carrier), ("second", learner.second)):
        if carrier is not None and type(carrier) not in CARRIERS.values():
            raise InputError(f"only the library's own carriers can be saved, not {type(carrier).__name__}")
        header[name] = carrier and {"kind": type(carrier).__name__, **vars(carrier)}
    for name, space in zip(("observations", "actions"), spaces, strict=True):
        header[name] = {key: getattr(space, key) for key in SPACE_FIELDS}
    header["action_values"] = {symbol: _action(value) for symbol, value in spaces[1].values.items()}
    tensors = {name: weight[0].cpu().contiguous() for name, weight in weights.items()}
    write_atomically(
        path, safetensors.torch.save(tensors, {"bmem": json.dumps(header, default=np.generic.item)})
    )


def read_policy(path: str | Path, device: torch.device) -> tuple[Learner, Spaces, dict[str, Tensor]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["bmem"])
            if header["format"] not in FORMATS:
                raise InputError(f"its format is {header['format']!r}, and this version reads 1 to {FORMAT}")
            names = file.keys()
            weights = {n: file.get_tensor(n)[None].to(device, torch.float32, copy=True) for n in names}
        if header["format"] == 1:
            header |= {"embedding": None, "action_values": {}}
        first, second = (
            spec and CARRIERS[spec.pop("kind")](**spec) for spec in (header["carrier"], header["second"])
        )
        learner = Learner(first, (), header["width"], header["policy_layers"], second, header["embedding"])
        values = {symbol: unpacked(value) for symbol, value in header["action_values"].items()}
        return learner, (_space(header["observations"], {}), _space(header["actions"], values)), weights
    except KeyError as error:
        raise InputError(f"{path} is not a saved policy: its header lacks or misnames {error}") from error
    except (
        OSError, ValueError, TypeError, AttributeError, OverflowError, RecursionError,
        safetensors.SafetensorError,
    ) as error:  # fmt: skip
        raise InputError(f"cannot read the policy {path}: {error}") from error
