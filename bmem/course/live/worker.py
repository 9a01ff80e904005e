"""What the page's worker calls, and the setting up of the browser's Python."""

from __future__ import annotations

import json
import os
import sys
from types import ModuleType
from typing import Any

import numpy as np

from bmem.course.live import special
from bmem.course.live.playground import Playground
from bmem.course.live.session import Session, short_traceback


def stand_in_for_scipy() -> None:
    """Enough for samples and for models, whose matrices then stay dense."""
    sparse = ModuleType("scipy.sparse")
    vars(sparse).update(csr_array=np.asarray)
    sys.modules.update({"scipy": ModuleType("scipy"), "scipy.special": special, "scipy.sparse": sparse})


def answer(request: str, data: Any = None) -> str:
    """Call the method that the request names. `data` is a dropped file's bytes."""
    method, arguments = json.loads(request)
    if method == "log":
        arguments.insert(1, data.to_bytes())
    try:
        return json.dumps({"value": METHODS[method](*arguments)})
    except Exception as error:
        return json.dumps({"fault": short_traceback(error)})


def restart() -> None:
    """Forget the page's names."""
    session = Session()
    METHODS.update(run=session.run, explore=session.explore)


METHODS: dict[str, Any] = {"restart": restart}
if sys.platform == "emscripten":
    os.environ["BMEM_PRECOMPUTE"] = "1"  # There are no widgets here.
    stand_in_for_scipy()
    restart()
    playground = Playground()
    METHODS |= {
        name: getattr(playground, name) for name in ("timeline", "python", "log", "pictures", "saved")
    }
