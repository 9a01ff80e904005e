"""Keep on disk what a claim takes seconds to compute, for as long as nothing that it depends on changes."""

from __future__ import annotations

import contextlib
import json
import platform
from collections.abc import Callable
from functools import wraps
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from typing import Any

from bmem.errors import InputError
from bmem.formats.files import write_atomically
from bmem.runs.sources import library_digest
from bmem.tasks.arm.recording import cache_folder

FORMAT = 1
PACKAGES = ("numpy", "scipy", "scikit-learn", "mujoco", "mujoco-core", "torch")
OPTIONAL = ("sklearn", "mujoco", "torch")


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def remembered(compute: Callable[[], Any]) -> Callable[[], Any]:
    """For a function of the code alone, which returns JSON. Any edit to bmem computes it anew."""

    @wraps(compute)
    def recall() -> Any:
        key = [FORMAT, library_digest(without=()), platform.python_version(), *map(_version, PACKAGES)]
        key += [find_spec(module) is not None for module in OPTIONAL]
        path = cache_folder() / f"claim-{compute.__name__}-{key[1]}.json"
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            if (kept := json.loads(path.read_bytes()))["key"] == key:
                return kept["value"]
        text = json.dumps({"key": key, "value": compute()})
        with contextlib.suppress(InputError):  # A cache that cannot be written costs only time.
            write_atomically(path, text)
        return json.loads(text)["value"]

    return recall
