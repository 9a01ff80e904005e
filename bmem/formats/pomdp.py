"""Cassandra's POMDP file format."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from bmem.errors import InputError
from bmem.formats.files import lines_of, opened, read_whole, refuse_strangers
from bmem.models import Pomdp

MAX_ENTRIES = 2**27
KINDS = ("states", "actions", "observations")
AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
HEADS = {"discount", "values", "start", *KINDS, *AXES}


def read_model_file(file: IO[bytes]) -> bytes:
    refuse_strangers(data := read_whole(file))
    return data


def words_by_line(data: bytes) -> list[tuple[int, list[str]]]:
    """The words of each line that has any, without comments. A colon is a word."""
    lines = (re.findall(r":|[^\s:]+", line.partition("#")[0]) for line in lines_of(data)())
    return [(number, words) for number, words in enumerate(lines, 1) if words]


def numbers(words: list[str]) -> np.ndarray:
    values = []
    for word in words:
        try:
            values.append(float(word))
        except ValueError:
            values.append(math.nan)
        if not math.isfinite(values[-1]):
            raise InputError(f"{word[:40]!r} is not a number")
    return np.array(values)


def is_index(word: str) -> bool:
    return re.fullmatch(r"[0-9]{1,18}", word) is not None


class _Reader:
    def __init__(self) -> None:
        self.names: dict[str, dict[str, int]] = {}
        self.tables: dict[str, np.ndarray] = {}
        self.start: np.ndarray | None = None
        self.discount: float | None = None
        self.rewards: list[tuple[tuple[int | slice, ...], np.ndarray | float]] = []

    def size(self, kind: str) -> int:
        if kind not in self.names:
            raise InputError(f"the {kind} must be declared first")
        return len(self.names[kind])

    def index(self, kind: str, word: str) -> int | slice:
        size = self.size(kind)
        if word == "*":
            return slice(None)
        if word in self.names[kind]:
            return self.names[kind][word]
        if is_index(word) and int(word) < size:
            return int(word)
        raise InputError(f"{word[:40]!r} is none of the {size} {kind}")

    def statement(self, head: str, words: list[str]) -> None:
        if head == "start":
            return self.begin(words[0], words[words.index(":") + 1 :])
        words = words[1:]
        if head in AXES:
            self.entry(head, words)
        elif head in KINDS:
            self.declare(head, words)
        elif head == "values" and [word.lower() for word in words] not in (["reward"], ["cost"]):
            raise InputError("values must be reward or cost")
        elif head == "discount":
            if len(found := numbers(words)) != 1:
                raise InputError("the discount must be one number")
            self.discount = float(found[0])

    def declare(self, kind: str, words: list[str]) -> None:
        if len(words) == 1 and is_index(words[0]):
            if int(words[0]) > 2**20:
                raise InputError(f"{int(words[0]):,} {kind} are too many")
            words = list(map(str, range(int(words[0]))))
        if kind in self.names or not words or len(set(words)) < len(words) or {":", "*"} & set(words):
            raise InputError(f"the {kind} must be declared once, as a count or as different names")
        self.names[kind] = {word: index for index, word in enumerate(words)}

    def begin(self, how: str, words: list[str]) -> None:
        size = self.size("states")
        named = all(word in self.names["states"] and not is_index(word) for word in words)
        if how == ":" and words == ["uniform"]:
            self.start = None
        elif how == ":" and len(words) == size and not named and words != ["0"]:
            self.start = numbers(words)
        elif how == ":" and not named and not (len(words) == 1 and is_index(words[0])):
            raise InputError(f"start needs {size} probabilities or a state, not {' '.join(words)[:40]!r}")
        else:
            listed = np.zeros(size)
            for word in words:
                listed[self.index("states", word)] = 1
            listed = 1 - listed if how == "exclude" else listed
            self.start = listed / max(1, listed.sum())

    def entry(self, head: str, words: list[str]) -> None:
        """Some indices, and then a value for each combination of the others. Later entries win."""
        axes, given = AXES[head], 1
        while words[2 * given - 1 : 2 * given] == [":"]:
            given += 1
        if given > len(axes) or len(words) < 2 * given:
            raise InputError(f"{head} takes up to {len(axes)} names between colons, and then its values")
        at = tuple(map(self.index, axes, words[: 2 * given : 2]))
        shape, values = tuple(map(self.size, axes[given:])), words[2 * given - 1 :]
        if head != "R" and head not in self.tables:
            if (entries := math.prod(map(self.size, axes))) > MAX_ENTRIES:
                raise InputError(f"{head} would have {entries:,} entries, and the limit is {MAX_ENTRIES:,}")
            self.tables[head] = np.zeros(tuple(map(self.size, axes)))
        block: np.ndarray | float
        if values == ["uniform"] and shape and head != "R":
            block = 1 / shape[-1]
        elif values == ["identity"] and head != "R" and len(shape) == 2 and shape[0] == shape[1]:
            block = np.eye(shape[0])
        elif values == ["reset"] and shape and head == "T":
            block = 1 / shape[-1] if self.start is None else self.start
        elif len(found := numbers(values)) == math.prod(shape):
            block = found.reshape(shape)
        else:
            raise InputError(f"{head} needs {math.prod(shape)} numbers here, not {len(values)}")
        if head == "R":
            self.rewards.append((at, block))
        else:
            self.tables[head][at] = block

    def expected_rewards(self, model: Pomdp) -> np.ndarray | None:
        """[action, state], if there are rewards and room. An axis that no entry names stays one wide."""
        told = [
            any(axis >= len(at) or at[axis] != slice(None) for at, _ in self.rewards) for axis in range(4)
        ]
        shape = [self.size(kind) if apart else 1 for kind, apart in zip(AXES["R"], told, strict=True)]
        if not self.rewards or math.prod(shape) > MAX_ENTRIES // 8:
            return None
        table = np.zeros(shape)
        for at, block in self.rewards:
            table[at] = block
        full = np.broadcast_to(table, [*model.transitions.shape, shape[3]])
        emissions = model.emissions if told[3] else np.ones((*model.emissions.shape[:2], 1))
        return np.einsum("asn,ano,asno->as", model.transitions, emissions, full)

    def model(self) -> Pomdp:
        if missing := [name for name in (*KINDS, "T", "O") if name not in self.names | self.tables]:
            raise InputError(f"there is no {missing[0]}: entry, so this is not a whole POMDP file")
        size = self.size("states")
        start = np.full(size, 1 / size) if self.start is None else self.start
        states, actions, observations = (tuple(self.names[kind]) for kind in KINDS)
        model = Pomdp(start, self.tables["T"], self.tables["O"], states, actions, observations)
        return replace(model, discount=self.discount, rewards=self.expected_rewards(model))


def read_pomdp(path: str | Path) -> Pomdp:
    """Read a model."""
    with opened(path) as file:
        lines = words_by_line(read_model_file(file))
        words = [word for _, found in lines for word in found]
        line_of = np.repeat([number for number, _ in lines], [len(found) for _, found in lines])
        # A name may be spelled like a keyword, but then a colon stands before it.
        heads = [
            at
            for at, word in enumerate(words)
            if word in HEADS
            and (not at or words[at - 1] != ":")
            and (
                words[at + 1 : at + 2] == [":"]
                or word == "start"
                and words[at + 1 : at + 3] in (["include", ":"], ["exclude", ":"])
            )
        ]
        if words and heads[:1] != [0]:
            raise InputError(f"line {line_of[0]}: expected an entry such as 'states:', not {words[0][:40]!r}")
        reader = _Reader()
        for at, end in zip(heads, [*heads[1:], len(words)], strict=False):
            try:
                reader.statement(words[at], words[at + 1 : end])
            except InputError as error:
                raise InputError(f"line {line_of[at]}: {error}") from None
        return reader.model()
