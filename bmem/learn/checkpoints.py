"""A training's state on disk, so that a run that is stopped goes on to the same result."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from bmem.errors import InputError
from bmem.formats.files import write_atomically
from bmem.learn.fingerprint import fingerprint

FORMAT = 1
SECONDS_APART = 30.0


class Checkpoint:
    """One file in `folder`, named after all that decides the training, so that no other can resume from it.

    With no folder it keeps nothing.
    """

    def __init__(self, folder: str | Path | None, *training: object) -> None:
        self.path = None if folder is None else Path(folder, f"{fingerprint(training)}.safetensors")
        self.saved_at, self.cpu_origin = time.monotonic(), time.process_time()

    def read(self) -> tuple[dict[str, Tensor], dict[str, Any]] | None:
        if self.path is None or not self.path.exists():
            return None
        try:
            with safetensors.safe_open(self.path, "pt") as file:
                header, names = json.loads(file.metadata()["bmem"]), file.keys()
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}, and this version reads {FORMAT}")
                self.cpu_origin -= header["cpu_seconds"]
                return {name: file.get_tensor(name).clone() for name in names}, header
        except (OSError, ValueError, TypeError, KeyError, safetensors.SafetensorError) as error:
            raise InputError(f"cannot resume from {self.path}: {error}. Delete it to start again") from error

    def is_due(self, last: bool) -> bool:
        return self.path is not None and (last or time.monotonic() - self.saved_at >= SECONDS_APART)

    def write(self, tensors: Mapping[str, Tensor], **state: Any) -> None:
        assert self.path is not None
        header = {"format": FORMAT, "cpu_seconds": time.process_time() - self.cpu_origin, **state}
        plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        write_atomically(self.path, safetensors.torch.save(plain, {"bmem": json.dumps(header)}))
        self.saved_at = time.monotonic()
