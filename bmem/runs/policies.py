"""A run's policy and loss curves, in two files beside its record."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bmem.errors import InputError
from bmem.formats.files import write_atomically

POLICY, LOSSES = ".safetensors", ".losses.npz"
MODULE = "bmem.module"
FORMAT = 1


def save_policy(policy: Any, record: Path) -> None:
    """A `Policy` whole, or the weights of any `nn.Module`."""
    import safetensors.torch

    from bmem.learn import Policy

    if isinstance(policy, Policy):
        policy.save(record.with_suffix(POLICY))
    elif hasattr(policy, "state_dict"):
        weights = {name: weight.cpu().contiguous().clone() for name, weight in policy.state_dict().items()}
        write_atomically(record.with_suffix(POLICY), safetensors.torch.save(weights, {MODULE: str(FORMAT)}))
    else:
        raise TypeError(f"a {type(policy).__name__} is neither a Policy nor an nn.Module")


def save_losses(losses: Any, record: Path) -> None:
    """One curve, or several by name."""
    if losses is None:
        return
    curves = losses if isinstance(losses, Mapping) else {"loss": losses}
    arrays: dict[str, Any] = {
        f"loss.{name}": np.array([float(each.item() if hasattr(each, "item") else each) for each in curve])
        for name, curve in curves.items()
    }
    if arrays:
        np.savez_compressed(buffer := io.BytesIO(), format=FORMAT, **arrays)
        write_atomically(record.with_suffix(LOSSES), buffer.getvalue())


def _kept(record: Path, suffix: str, what: str) -> Path:
    if not (path := record.with_suffix(suffix)).is_file():
        raise InputError(
            f"no {what} kept beside {record}: pass policies or losses to report, and use bmem run --rerun"
        )
    return path


def load_losses(record: Path) -> dict[str, np.ndarray]:
    path = _kept(record, LOSSES, "losses are")
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            if saved["format"] != FORMAT:
                raise ValueError(f"it has format {saved['format']}, and this bmem reads {FORMAT}")
            return {name.removeprefix("loss."): saved[name] for name in saved if name != "format"}
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def load_policy(record: Path) -> Any:
    """A `Policy` with its losses, or a module's state dictionary."""
    import safetensors.torch

    from bmem import learn

    path = _kept(record, POLICY, "policy is")
    try:
        with safetensors.safe_open(path, "pt") as file:
            if (file.metadata() or {}).get(MODULE) == str(FORMAT):
                return safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"cannot read {path}: {error}") from None
    policy = learn.load(path)
    if record.with_suffix(LOSSES).is_file():
        policy.losses.update(load_losses(record))
    return policy
