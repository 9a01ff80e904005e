"""The paper's four arm tasks, stated as anyone's would be."""

from __future__ import annotations

import numpy as np

from bmem.errors import InputError
from bmem.tasks.arm.phases import Cue, Display, Grasp, Phase, Place, Wait, Weigh
from bmem.tasks.arm.statement import MAX_STEPS, make_task
from bmem.tasks.arm.task import DISPLAY_BITS, SIDES, SLOTS, ArmTask
from bmem.tasks.finite import whole


def a_prime(
    modes: int = 32,
    gap1: int = 2,
    gap2: int = 6,
    classes1: int = 2,
    classes2: int = 2,
    whole_mode: bool = False,
) -> ArmTask:
    """A′: a cue spells out the side to grasp from and the slot to place in, or the whole mode."""
    _check_range("classes1", classes1, 1, len(SIDES))
    _check_range("classes2", classes2, 1, len(SLOTS))
    _check_modes(modes, classes1 * classes2)
    if whole_mode not in (True, False):
        raise InputError(f"whole_mode must be true or false, not {whole_mode!r}")
    hidden = {
        "mode": range(modes),
        "side": lambda mode: mode % classes1,
        "slot": lambda mode: mode // classes1 % classes2,
    }
    scan = Cue("scan", "mode" if whole_mode else lambda side, slot: side + classes1 * slot)
    masses = np.linspace(0.05, 0.3, modes)
    return make_task(hidden, [scan, *_pick_and_place(gap1, gap2)], lambda mode: masses[mode], friction=False)


def task_a(modes: int = 32, gap1: int = 2, gap2: int = 6) -> ArmTask:
    """Task A: the cue spells out the cube's mass, which changes the physics but no decision."""
    _check_modes(modes, 1)
    _check_range("gap1", gap1, 1, MAX_STEPS)
    _check_range("gap2", gap2, 2, MAX_STEPS)
    phases: list[Phase] = [
        Cue("scan", "mode"),
        Wait("gap1", gap1),
        Grasp("grasp", "side"),
        Wait("gap2", gap2 - 2),
        Cue("gap2", "slot"),
        Place("place", "slot"),
    ]
    masses = np.linspace(0.05, 2.0, modes)
    return make_task({"side": [0], "slot": range(4), "mode": range(modes)}, phases, lambda mode: masses[mode])


def readout(bits: int = 2, modes: int = 32, gap1: int = 2, gap2: int = 6) -> ArmTask:
    """Readout-2 or Readout-3: a display shows the whole mode, of which the top `bits` matter."""
    if bits not in (2, 3):
        raise InputError(f"bits must be 2 or 3, not {bits!r}")
    slots = 2 if bits == 2 else 8
    _check_modes(modes, max(4, slots))
    hidden = {
        "mode": range(modes),
        "side": lambda mode: mode * 4 // modes,
        "slot": lambda mode: mode * slots // modes,
    }
    phases, masses = [Display("scan", "mode"), *_pick_and_place(gap1, gap2)], np.linspace(0.05, 0.3, modes)
    return make_task(hidden, phases, lambda mode: masses[mode], friction=False)


def weighing(gap1: int = 6, gap2: int = 4) -> ArmTask:
    """Nothing is shown: the robot lifts the cube, and its arm sags under one of four masses."""
    hidden = {"mode": range(4), "side": lambda mode: mode, "slot": lambda mode: mode // 2}
    masses = np.linspace(0.1, 2.5, 4)
    return make_task(hidden, [Weigh("scan"), *_pick_and_place(gap1, gap2)], lambda mode: masses[mode])


def _pick_and_place(gap1: int, gap2: int) -> list[Phase]:
    _check_range("gap1", gap1, 1, MAX_STEPS)
    _check_range("gap2", gap2, 1, MAX_STEPS)
    return [Wait("gap1", gap1), Grasp("grasp", "side"), Wait("gap2", gap2), Place("place", "slot")]


def _check_modes(modes: int, classes: int) -> None:
    _check_range("modes", modes, 2, 2**DISPLAY_BITS)
    if modes % classes:
        raise InputError(f"modes must be a multiple of the task's {classes} classes, not {modes}")


def _check_range(name: str, value: int, least: int, most: int) -> None:
    whole(name, value, least)
    if value > most:
        raise InputError(f"{name} must be at most {most:,}, not {value!r}")
