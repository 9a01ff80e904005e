"""Memory tasks that the field uses, each stated in a few lines. Most are too large to list."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bmem.tasks.finite import Phase, Task, whole
from bmem.tasks.laws import Law


def uniform(values: Iterable[Any]) -> dict[Any, float]:
    listed = list(values)
    return dict.fromkeys(listed, 1 / len(listed))


def _wait(name: str, steps: Law, distractors: int) -> Phase:
    whole("distractors", distractors)
    return Phase(name, uniform(f"poster {n}" for n in range(distractors)), "wait", steps)


def distracted_maze(cues: int = 2, wait: Law = 10, distractors: int = 6) -> Task:
    """A T-maze with posters on its walls: the sign at the start says which way to turn at the end."""
    sign = Phase("sign", lambda cue: f"sign {cue}", "wait")
    turn = Phase("turn", "junction", lambda cue: f"turn {cue}")
    return Task({"cue": range(cues)}, [sign, _wait("hall", wait, distractors), turn])


def match_to_sample(cues: int = 3, wait: Law = 10, pause: Law = 1, distractors: int = 6) -> Task:
    """A sample, a wait, a test and a pause; then say whether the two were the same."""
    phases = [
        Phase("sample", lambda sample: f"shape {sample}", "wait"),
        _wait("wait", wait, distractors),
        Phase("test", lambda test: f"shape {test}", "wait"),
        Phase("pause", "blank", "wait", pause),
        Phase("answer", "ask", lambda sample, test: "same" if sample == test else "different"),
    ]
    return Task({"sample": range(cues), "test": range(cues)}, phases)


def repeat_first(symbols: int = 4, steps: int = 20) -> Task:
    """Cards are dealt, and at every step the first one is named."""
    deal = Phase("deal", lambda first: first, lambda first: first)
    return Task(
        {"first": range(symbols)},
        [deal, Phase("repeat", uniform(range(symbols)), lambda first: first, steps - 1)],
    )


def _window(symbols: int, back: int, steps: int, act: Law) -> Task:
    whole("back", back)
    slide = {"last": lambda last, observation: (*last, observation)[-back:]}
    return Task({"last": [()]}, [Phase("stream", uniform(range(symbols)), act, steps, slide)])


def repeat_previous(symbols: int = 4, back: int = 2, steps: int = 20) -> Task:
    """Name the card that was dealt `back` steps ago."""
    return _window(symbols, back, steps, lambda last: last[0] if len(last) == back else "wait")


def n_back(symbols: int = 3, back: int = 2, steps: int = 20) -> Task:
    """Press when the card is the one that was dealt `back` steps ago."""
    return _window(
        symbols,
        back,
        steps,
        lambda last, observation: (
            "press" if last[-back:][:1] == (observation,) and len(last) == back else "wait"
        ),
    )


def counting(steps: int = 20, modulus: int | None = None) -> Task:
    """Watch a stream of bits, and then say how many were ones, or that number's remainder."""
    add = {"ones": lambda ones, observation: (ones + observation) % (modulus or steps + 1)}
    return Task(
        {"ones": [0]},
        [Phase("stream", uniform([0, 1]), "wait", steps, add), Phase("answer", "ask", lambda ones: ones)],
    )


def parity(steps: int = 20) -> Task:
    """Watch a stream of bits, and then say whether an odd number were ones."""
    return counting(steps, modulus=2)


def copying(symbols: int = 4, length: int = 3, wait: Law = 10) -> Task:
    """Read a word, wait, and then write it out."""
    phases = [
        Phase(
            "read",
            uniform(range(symbols)),
            "wait",
            length,
            {"word": lambda word, observation: (*word, observation)},
        ),
        Phase("wait", "blank", "wait", wait),
        Phase("write", "go", lambda word: word[0], length, {"word": lambda word: word[1:]}),
    ]
    return Task({"word": [()]}, phases)
