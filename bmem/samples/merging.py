"""Grow a machine state by state: a transition gets a new state only if its futures differ from all known."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bmem.arrays import count, relabel
from bmem.samples.machines import Traces

OPEN = -1
DEPTH = 4
DISTINCT = 8.0
"""The nats of evidence, in one context, that part two states."""


def inert_sets(traces: Traces) -> Iterator[np.ndarray]:
    """Which observations might never change the state: none, and then those that episodes repeat the most."""
    yield np.zeros(traces.sights, bool)
    pairs = traces.seen.astype(np.int64) * traces.size + np.arange(traces.size)
    symbol, times = np.unique(pairs[traces.running], return_counts=True)
    episodes = np.bincount(symbol // traces.size, minlength=traces.sights).clip(1)
    repeats = np.bincount(symbol // traces.size, times, traces.sights) / episodes
    # A cue comes at a few steps, and a distractor at many, even where no episode repeats it.
    steps = np.array([np.bincount(row, minlength=traces.sights + 1)[:-1] > 0 for row in traces.seen]).sum(
        axis=0
    )
    tried = set()
    for measure in (repeats - 0.9, steps):
        levels = np.unique(measure[steps > 0])
        for gap in np.argsort(levels[:-1] / levels[1:], kind="stable")[:2]:
            if (inert := measure > levels[gap]).tobytes() not in tried and levels[gap + 1] > 1.5 * levels[
                gap
            ]:
                tried.add(inert.tobytes())
                yield inert


def _futures(traces: Traces, inert: np.ndarray, skipping: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each depth and position: the next observations that matter, as a number, and the last's action.

    With `skipping`, the last observation also counts by itself, which pools what a short log spreads thin.
    """
    matters = traces.running & ~np.append(inert, True)[traces.seen]
    ahead = np.where(matters, np.arange(traces.steps)[:, None], traces.steps)
    ahead = np.vstack([np.minimum.accumulate(ahead[::-1])[::-1], np.full((2, traces.size), traces.steps)])
    seen, played = (
        np.vstack([array, np.full_like(array[:1], fill)])
        for array, fill in ((traces.seen, traces.sights), (traces.played, 0))
    )
    at, word, episodes = ahead[: traces.steps], np.zeros(traces.seen.size, np.int64), np.arange(traces.size)
    futures = []
    for depth in range(DEPTH):
        last: np.ndarray = seen[at, episodes].ravel()
        word = relabel(word, last)
        for context in (word, last)[: 2 if skipping and depth else 1]:
            futures.append((np.where((at < traces.steps).ravel(), context, -1), played[at, episodes].ravel()))
        at = ahead[at + 1, episodes]
    return futures


def grow(traces: Traces, inert: np.ndarray, skipping: bool, most_states: int) -> np.ndarray:
    """The busiest open transition is settled first. Where evidence is lacking, the state stays."""
    futures = _futures(traces, inert, skipping)
    offsets = np.cumsum([0, *(count(word) for word, _ in futures)])
    cells = np.array(
        [
            np.where(word < 0, -1, (word + offset) * traces.moves + action)
            for (word, action), offset in zip(futures, offsets, strict=False)
        ]
    )
    table = np.full((most_states, traces.sights + 1), OPEN, np.int32)
    table[:, np.append(inert, True)] = np.arange(most_states)[:, None]
    # A position counts only where an input has just set its state, or each wait would count it again.
    fresh = (
        np.vstack([np.ones((1, traces.size), bool), ~np.append(inert, True)[traces.seen[:-1]]])
        & traces.running
    )
    profiles, size = np.zeros((1, offsets[-1] * traces.moves), np.int32), 1
    episodes = np.arange(traces.size)
    at, state = np.zeros(traces.size, np.int64), np.zeros(traces.size, np.int64)

    def profile(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        found = cells[:, (steps * traces.size + rows)[fresh[steps, rows]]]
        return found[found >= 0]

    np.add.at(profiles[0], profile(episodes, at), 1)
    while True:
        moving = episodes
        while len(
            moving := moving[
                (at[moving] < traces.steps - 1)
                & (table[state[moving], traces.seen[at[moving], moving]] != OPEN)
            ]
        ):
            state[moving], at[moving] = table[state[moving], traces.seen[at[moving], moving]], at[moving] + 1
            new = fresh[at[moving], moving]
            found = cells[:, (at[moving] * traces.size + moving)[new]]
            np.add.at(
                profiles, (np.broadcast_to(state[moving][new], found.shape)[found >= 0], found[found >= 0]), 1
            )
        if not len(waiting := episodes[at < traces.steps - 1]):
            break
        entry = state[waiting] * table.shape[1] + traces.seen[at[waiting], waiting]
        source, symbol = divmod(int(np.bincount(entry).argmax()), table.shape[1])
        rows = waiting[entry == source * table.shape[1] + symbol]
        own = np.bincount(profile(rows, at[rows] + 1), minlength=profiles.shape[1]).reshape(-1, traces.moves)
        theirs, own = profiles.reshape(size, -1, traces.moves)[:, own.any(axis=1)], own[own.any(axis=1)]
        apart = traces.surprise(theirs + own) - traces.surprise(theirs) - traces.surprise(own)
        evidence = apart.sum(axis=1) - 2.0 * (np.arange(size) == source)
        fits = (apart.max(axis=1, initial=0) < DISTINCT) & (evidence < DISTINCT)
        if fits.any() or size == most_states:
            table[source, symbol] = np.where(fits | ~fits.any(), evidence, np.inf).argmin()
        else:
            table[source, symbol], size = size, size + 1
            profiles = np.vstack([profiles, np.zeros_like(profiles[:1])])
    machine = traces.blank(size)
    machine[:, : traces.sights] = np.where(
        table[:size, :-1] == OPEN, machine[:, : traces.sights], table[:size, :-1]
    )
    return machine
