"""Anyone's codes, whatever holds them, turned into integers in the shape of the episodes."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any

import numpy as np

from bmem.arrays import count, relabel
from bmem.episodes import ENDED, Episodes
from bmem.errors import InputError
from bmem.symbols import Values, has_nan, identity, native, spell


def scored_steps(episodes: Episodes) -> np.ndarray:
    """The steps that can happen. No other needs a code."""
    return episodes.running & (episodes.probabilities > 0)[:, None]


def number_codes(episodes: Episodes, codes: Any) -> np.ndarray:
    """Integers that are equal where the codes are. `None` stands for the episodes' own codes."""
    if codes is None or codes is episodes.codes:
        if episodes.codes is None:
            raise InputError("there are no codes to audit: the table needs a column named code")
        numbers, blank = episodes.codes, episodes.codes < 0
    else:
        numbers, blank = _numbered(episodes, native(codes))
    if (missing := np.argwhere(blank & scored_steps(episodes))).size:
        place = f"episode {episodes.name(missing[0, 0])} has no code at step {missing[0, 1] + 1}"
        raise InputError(f"{place}: a blank, NaN or -1 marks a step after the end, so give any other value")
    return numbers


def _is_row(value: Any) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes | dict | set)


def _numbered(episodes: Episodes, codes: Any) -> tuple[np.ndarray, np.ndarray]:
    shape = episodes.observations.shape
    if isinstance(codes, np.ndarray):
        if codes.shape[:2] != shape and (codes.dtype != object or codes.ndim != 1):
            raise InputError(
                f"codes need a row per episode and a column per step, {shape}, not {codes.shape}"
            )
        if codes.dtype.kind in "iub" and codes.ndim == 2:
            return codes.astype(np.int64), codes.astype(float) == ENDED
    rows = list(map(native, codes)) if _is_row(codes) else []
    if len(rows) != len(episodes) or not all(map(_is_row, rows)):
        raise InputError(f"codes must be {len(episodes)} rows, one per episode, each with a code per step")
    cells: list[Any] = []
    for episode, (row, length) in enumerate(zip(rows, episodes.lengths.tolist(), strict=True)):
        if len(row) not in (length, episodes.steps):
            raise InputError(f"episode {episodes.name(episode)} has {length} steps but {len(row)} codes")
        cells += list(row)[:length]
    values = Values()
    found = values.number(cells)
    for example in values.examples:
        if not isinstance(example, str | bytes | int | float | np.generic):
            spell(example)  # Refuses an object that is equal only to itself.
    blank = [key in (None, "", ENDED) or has_nan(key) for key in map(identity, values.examples)]
    numbers = np.full(shape, ENDED)
    numbers[episodes.running] = np.where(np.array(blank)[found], ENDED, found)
    return numbers, numbers < 0


def follows_table(episodes: Episodes, codes: np.ndarray) -> bool:
    """Is the code a function of the step, the previous code, the observation and the previous action?"""
    for t, rows in enumerate(scored_steps(episodes).T):
        previous = [codes[rows, t - 1], episodes.actions[rows, t - 1]] if t else []
        inputs = relabel(episodes.observations[rows, t], *previous)
        if count(relabel(inputs, codes[rows, t])) > count(inputs):
            return False
    return True
