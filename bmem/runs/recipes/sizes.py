"""The sizes of the experiments on the arm, for each profile."""

from __future__ import annotations

from typing import Any

PAPER: dict[str, Any] = {
    "demonstrations": 448,
    "wobble": 0.0,
    "held_out": 512,
    "closed_loop": 128,
    "width": 128,
    "updates": 10_000,
    "batch": 448,
    "learning_rate": 3e-4,
    "decay": None,
    "patience": 1,
    "ramp": 0.1,
    "binary": False,
    "teacher": 3000,
    "teacher_batch": 256,
    "teacher_rate": 1e-3,
    "device": "auto",
}
BOOK = PAPER | {"demonstrations": 1024, "wobble": 0.008, "width": 64, "updates": 3000, "device": "cpu"}
# Small batches need a falling step size, patience with unused codes, and a binary identification head.
BOOK |= {"batch": 16, "learning_rate": 2e-3, "decay": (0.5, 1), "patience": 10, "ramp": 0.25, "binary": True}
BOOK |= {"teacher": 500, "teacher_batch": 16, "teacher_rate": 2e-3}
SMOKE = BOOK | {"demonstrations": 32, "held_out": 32, "closed_loop": 32, "updates": 10}


def settings_for(profile: str, **changes: Any) -> dict[str, Any]:
    """A profile's sizes, with those changes that are not None. No teacher trains longer than its student."""
    settings = {"smoke": SMOKE, "book": BOOK, "paper": PAPER}[profile]
    settings = settings | {key: value for key, value in changes.items() if value is not None}
    return settings | {"teacher": min(settings["teacher"], settings["updates"])}
