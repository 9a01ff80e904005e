"""Has a machine left something to explain? Chance may leave errors, but no pattern in them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bmem.arrays import count, relabel, representatives
from bmem.samples.machines import Traces

PATTERN = 12.0
"""The nats by which a clue must shorten the actions' description, to count as memory that was missed."""
LAGS = 8
SLIPS = 0.12
GUESSES = 0.25
"""Error rates: above the first an expert does more than slip, and above the second a machine guesses."""


def _clues(traces: Traces, history: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    def ago(array: np.ndarray, lag: int) -> np.ndarray:
        return np.vstack([np.full_like(array[:lag], -1), array[:-lag]])

    yield "the whole history", history
    yield "the step", np.broadcast_to(np.arange(traces.steps)[:, None], history.shape)
    window = opening = np.zeros(history.size, np.int64)
    for lag in range(1, min(LAGS, traces.steps - 1) + 1):
        yield f"the observation {lag} back", (seen := ago(traces.seen, lag))
        yield f"the action {lag} back", ago(traces.played, lag)
        yield f"the last {lag} observations", (window := relabel(window, seen.ravel())).reshape(history.shape)
        first = np.where(np.arange(traces.steps)[:, None] >= lag, traces.seen[lag - 1], -1)
        yield f"the observation at step {lag}", first
        yield (
            f"the first {lag} observations",
            (opening := relabel(opening, first.ravel())).reshape(history.shape),
        )
    for symbol in range(traces.sights if traces.sights <= 16 else 0):
        yield "how often an observation has come", (traces.seen == symbol).cumsum(axis=0)


def histories(traces: Traces) -> np.ndarray:
    """A number for each history, [step, episode]."""
    found, before = np.zeros(traces.seen.shape, np.int64), np.zeros(traces.size, np.int64)
    for t in range(traces.steps):
        now = relabel(before, traces.seen[t])
        found[t], before = now + t * traces.size, relabel(now, traces.played[t])
    return found


def _tally(context: np.ndarray, played: np.ndarray, moves: int) -> np.ndarray:
    return np.bincount(context * moves + played, minlength=count(context) * moves).reshape(-1, moves)


def missed_clue(traces: Traces, states: np.ndarray, history: np.ndarray) -> str | None:
    """What predicts the actions better than the machine's state and the observation do, if anything."""
    cell = relabel(states[traces.running], traces.seen[traces.running])
    played = traces.played[traces.running]
    errs = (np.count_nonzero(_tally(cell, played, traces.moves), axis=1) > 1)[cell]
    if not errs.any():
        return None
    cell, played = relabel(cell[errs]), played[errs]
    gains: dict[str, float] = {}
    pooled = _tally(cell, played, traces.moves) + 0.5
    surprises = np.log(pooled.sum(axis=1, keepdims=True) / pooled)
    for name, clue in _clues(traces, history):
        context = relabel(cell, clue[traces.running][errs])
        counts, owner = _tally(context, played, traces.moves), cell[representatives(context)]
        # Each context either keeps its cell's law or has one of its own, which is the less likely beforehand.
        better = (counts * surprises[owner]).sum(axis=1) - traces.surprise(counts)
        gains[name] = max(
            gains.get(name, 0),
            *(np.logaddexp(np.log(1 - p), np.log(p) + better).sum() for p in (0.5, 0.05, 0.002)),
        )
    return name if gains[name := max(gains, key=gains.__getitem__)] > PATTERN else None


def unconfirmed(traces: Traces, states: np.ndarray, history: np.ndarray) -> tuple[np.ndarray, float]:
    """The observations at which the expert seems to toss a coin, though no repeated history shows it.

    Also the machine's worst error rate there. Memory that no clue gives away looks just like a coin.
    """
    seen, played = traces.seen[traces.running], traces.played[traces.running]
    cell, same = relabel(states[traces.running], seen), relabel(history[traces.running])
    counts, repeats = _tally(cell, played, traces.moves), _tally(same, played, traces.moves)
    sizes, sight = counts.sum(axis=1), seen[representatives(cell)]
    errors = (sizes - counts.max(axis=1) - np.sqrt(sizes)) / sizes
    shown = np.bincount(seen[representatives(same)], repeats.sum(axis=1) - repeats.max(axis=1), traces.sights)
    # An expert who is seen to vary everywhere else is believed.
    varies = shown.sum() > GUESSES / 2 * max(1, (repeats.sum(axis=1) - 1).sum())
    doubtful = (errors > SLIPS) & (shown[sight] < 5) & ~varies
    return np.unique(sight[doubtful]), float(errors[doubtful].max(initial=0))
