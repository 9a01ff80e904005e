"""The paper's small tasks (A.2, C.1 and C.2). Every prior is uniform unless said otherwise."""

from __future__ import annotations

import math
from numbers import Real

from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.tasks.finite import Phase, Task, probability, whole
from bmem.tasks.laws import Law

# The expert's own coin flip: a history records it, but nothing later depends on it.
START = Phase("start", lambda texture: f"texture{texture}", {"approach0": 0.5, "approach1": 0.5})


def show_mode(modes: int, act: str) -> Phase:
    """The steps that show the hidden mode in binary, low bit first."""
    return Phase("cue", lambda mode, i: f"bit{i}={mode >> i & 1}", act, steps=int(modes - 1).bit_length())


def _decision(correct: int, classes: int, p_correct: float) -> Law:
    if p_correct == 1:
        return f"act{correct}"
    return {f"act{k}": (1 - p_correct) / classes + p_correct * (k == correct) for k in range(classes)}


def reveal(
    modes: int = 8, classes: int = 4, textures: int = 4, p_correct: float = 1.0, lost: float = 0.0
) -> Episodes:
    """The class of a hidden mode is shown bit by bit, and then the expert acts on it.

    With probability 1 - `p_correct` the expert acts at random instead. With probability `lost` the
    first bit is not shown; the expert still knows it, which breaks (A2).
    """
    for name, value in {"modes": modes, "classes": classes, "textures": textures}.items():
        whole(name, value)
    probability("p_correct", p_correct)
    probability("lost", lost)
    if classes > modes:
        raise InputError(f"{modes} modes cannot fill {classes} classes")

    def class_of(mode: int) -> int:
        return ((mode + 1) * classes - 1) // modes

    def cue(mode: int, i: int) -> Law:
        shown = f"bit{i}={class_of(mode) >> i & 1}"
        return {shown: 1 - lost, "lost": lost} if lost and i == 0 else shown

    phases = [
        START,
        Phase("cue", cue, "wait", steps=int(classes - 1).bit_length()),
        Phase("use", "decide", lambda mode: _decision(class_of(mode), classes, p_correct)),
    ]
    return Task({"mode": range(modes), "texture": range(textures)}, phases).episodes()


def gap(
    modes: int = 16,
    textures: int = 4,
    gap1: int = 1,
    gap2: int = 3,
    classes1: int = 2,
    classes2: int = 2,
    p_correct: float = 1.0,
    rereveal: bool = False,
) -> Episodes:
    """The robot that waits: it is shown a mode that holds two cues, waits, uses one, waits, uses the other.

    The first cue is mode mod `classes1`, the second (mode div `classes1`) mod `classes2`. With
    `rereveal`, the last step of the second gap shows the second cue again.
    """
    for name, value in {
        "modes": modes,
        "textures": textures,
        "classes1": classes1,
        "classes2": classes2,
    }.items():
        whole(name, value)
    if not isinstance(rereveal, bool):
        raise InputError(f"rereveal must be true or false, not {rereveal!r}")
    whole("gap1", gap1, least=0)
    whole("gap2", gap2, least=int(rereveal))
    probability("p_correct", p_correct)

    def second(mode: int) -> int:
        return mode // classes1 % classes2

    phases = [
        START,
        show_mode(modes, act="wait"),
        Phase("gap1", "blank", "wait", steps=gap1),
        Phase("use1", "use1", lambda mode: _decision(mode % classes1, classes1, p_correct)),
        Phase("gap2", "blank", "wait", steps=gap2 - rereveal),
        Phase("gap2", lambda mode: f"second={second(mode)}", "wait", steps=int(rereveal)),
        Phase("use2", "use2", lambda mode: _decision(second(mode), classes2, p_correct)),
    ]
    return Task({"mode": range(modes), "texture": range(textures)}, phases).episodes()


def rereveal(
    modes: int = 16,
    textures: int = 4,
    gap1: int = 1,
    gap2: int = 3,
    classes1: int = 2,
    classes2: int = 2,
    p_correct: float = 1.0,
) -> Episodes:
    """The gap task with the second cue shown again just before its use."""
    return gap(modes, textures, gap1, gap2, classes1, classes2, p_correct, rereveal=True)


def three_histories(a: float = 1.0, b: float = 1.0, c: float = 1.0) -> Episodes:
    """Cues a, b and c with these weights. Cue b is compatible with both others, but they conflict."""
    weights = {"a": a, "b": b, "c": c}
    for name, weight in weights.items():
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise InputError(f"the weight {name} must be a finite number from 0 up, not {weight!r}")
    if not a + b + c:
        raise InputError("a, b and c cannot all be zero")
    turn = {"a": "left", "c": "right"}
    phases = [
        Phase("cue", lambda cue: cue, "wait"),
        Phase("gap", "blank", "wait"),
        Phase(
            "use",
            observe=lambda cue: "w" if cue == "b" else {"u": 0.5, f"v{cue}": 0.5},
            act=lambda cue, observation: turn[cue] if observation == "u" else "wait",
        ),
    ]
    return Task({"cue": {cue: weight / (a + b + c) for cue, weight in weights.items()}}, phases).episodes()


def stochastic_expert(p: float = 0.7) -> Episodes:
    """Three states. The expert later goes left with probability p in two of them, and 1 - p in the third."""
    probability("p", p)
    left = [p, p, 1 - p]
    phases = [
        Phase("cue", lambda state: f"state{state}", "wait"),
        Phase("gap", "blank", "wait"),
        Phase("use", "blank", lambda state: {"left": left[state], "right": 1 - left[state]}),
    ]
    return Task({"state": range(3)}, phases).episodes()
