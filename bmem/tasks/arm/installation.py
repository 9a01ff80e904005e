"""Is MuJoCo usable? `mujoco-core` and MuJoCo 3 write to the same folder, and each breaks the other."""

from __future__ import annotations

import importlib
from importlib.util import find_spec

CLASH = """the arm needs MuJoCo 4.2 or later, and the one installed here does not load as such ({error}).
mujoco-core and MuJoCo 3 overwrite each other's files, so they cannot share an environment.
First run: pip uninstall mujoco mujoco-core
Then, to use the arm here: pip install mujoco-core
Or, to keep MuJoCo 3 here: pip install "mujoco<4", and give bmem an environment of its own"""


def require_mujoco() -> None:
    if find_spec("mujoco") is None:
        raise ImportError("the arm needs MuJoCo 4.2 or later: install bmem with its `arm` extra")
    try:
        importlib.import_module("mujoco.batch")
    except Exception as error:  # A mixture of two versions fails in many ways.
        raise ImportError(CLASH.format(error=error)) from error
