"""Checks and schedules that carriers, objectives and the training loop share."""

from __future__ import annotations

from dataclasses import fields
from numbers import Integral, Real
from typing import Any

import numpy as np
from torch import Tensor

from bmem.errors import InputError

Schedule = tuple[float, float]
Share = float


def check_number(name: str, value: object, whole: bool) -> None:
    """Whole numbers here are sizes, so at least 1. Other numbers are weights, so at least 0."""
    least, kind = (1, Integral) if whole else (0, Real)
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= value < 2**31:  # type: ignore[operator]
        raise InputError(
            f"{name} must be a {'whole' if whole else 'finite'} number from {least}, not {value!r}"
        )


def check_numbers(whole: bool, **values: object) -> None:
    for name, value in values.items():
        check_number(name, value, whole)


def check_shape(name: str, tensor: object, *axes: int | str) -> None:
    """An axis that is given by name may have any length but 0."""
    shape = list(tensor.shape) if isinstance(tensor, Tensor) else []
    fits = [
        length > 0 if isinstance(axis, str) else length == axis
        for length, axis in zip(shape, axes, strict=False)
    ]
    if len(shape) != len(axes) or not all(fits):
        found = shape if isinstance(tensor, Tensor) else f"a {type(tensor).__name__}"
        raise InputError(f"{name} must be a tensor of shape [{', '.join(map(str, axes))}], not {found}")


def check_schedule(name: str, value: Any) -> None:
    if not (np.shape(value) == (2,) and 0 <= value[0] < value[1] <= 1):
        raise InputError(f"{name} must be two rising fractions of the training, not {value!r}")


class Checked:
    """A dataclass whose numbers and schedules are checked when it is made."""

    def __post_init__(self: Any) -> None:
        for field in fields(self):
            name, value = f"{type(self).__name__}'s {field.name}", getattr(self, field.name)
            if value is None and str(field.type).endswith("None"):
                continue
            kind = str(field.type).removesuffix(" | None")
            if kind in ("int", "float"):
                check_number(name, value, whole=kind == "int")
            elif kind == "Share":
                check_number(name, value, whole=False)
                if value > 1:
                    raise InputError(f"{name} is a share, from 0 to 1, not {value}")
            elif kind == "Schedule":
                check_schedule(name, value)


def fade(schedule: Schedule | None, progress: float) -> float:
    """1 until the first fraction of the training, then falling in a line to 0 at the second.

    >>> [fade((0.5, 1.0), progress) for progress in (0.25, 0.75, 1.0)]
    [1.0, 0.5, 0.0]
    """
    return 1.0 if schedule is None else float(np.interp(progress, schedule, (1, 0)))
