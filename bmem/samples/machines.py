"""Small machines that might be the expert, and how well each explains a log.

A machine is a table [state, input]. Its inputs are the observation symbols and then the action symbols,
and it reads one of each at a step. It starts in state 0, and its action law depends on the state and the
observation.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bmem.episodes import ENDED
from bmem.exact.deadline import Deadline

PRIOR = 0.2
"""The pseudo-count of each action in each state and observation."""
BATCH = 2**21


class Traces:
    """Episodes as arrays [step, episode]. After its end, an episode reads an input that changes nothing."""

    def __init__(self, observations: np.ndarray, actions: np.ndarray, sights: int, moves: int) -> None:
        self.running = (observations != ENDED).T
        self.seen = np.where(self.running, observations.T, sights).astype(np.int32)
        self.played = np.where(self.running, actions.T, 0).astype(np.int32)
        self.sights, self.moves = sights, moves
        self.steps, self.size = self.seen.shape

    def first(self, size: int) -> Traces:
        seen = np.where(self.running, self.seen, ENDED)
        return Traces(seen.T[:size], self.played.T[:size], self.sights, self.moves)

    def blank(self, states: int = 1) -> np.ndarray:
        """The machine in which no input changes the state."""
        return np.repeat(np.arange(states, dtype=np.int32)[:, None], self.sights + self.moves, axis=1)

    @cached_property
    def _pairs(self) -> np.ndarray:
        return self.seen * self.moves + self.played

    def _composed(self, tables: np.ndarray) -> np.ndarray:
        """[machine, state, observation, action]: the state after a whole step."""
        machines, states = tables.shape[:2]
        stay = np.broadcast_to(np.arange(states)[None, :, None], (machines, states, 1))
        after = np.concatenate([tables[:, :, : self.sights], stay], axis=2)
        return tables[np.arange(machines)[:, None, None], after][..., self.sights :]

    def states(self, table: np.ndarray) -> np.ndarray:
        """The state in which each step begins."""
        step, states = self._composed(table[None]).reshape(len(table), -1), np.zeros_like(self.seen)
        for t in range(self.steps - 1):
            states[t + 1] = step[states[t], self._pairs[t]]
        return states

    def counts(self, tables: np.ndarray) -> np.ndarray:
        """[machine, state, observation, action], for machines with equally many states."""
        step = self._composed(tables)
        width, first = step[0, 0].size, np.arange(len(tables), dtype=np.int32) * tables.shape[1]
        # A state is held as the place of its row, so that one addition and one look-up make a step.
        following = ((step + first[:, None, None, None]) * width).ravel().astype(np.int32)
        at, counts = np.repeat(first[:, None] * width, self.size, axis=1), np.zeros(step.size, np.int64)
        cells = np.empty((min(self.steps, max(1, BATCH // at.size)), *at.shape), np.int32)
        for start in range(0, self.steps, len(cells)):
            for cell, pairs in zip(cells, some := self._pairs[start : start + len(cells)], strict=False):
                following.take(np.add(at, pairs, out=cell), out=at, mode="clip")
            counts += np.bincount(cells[: len(some)].ravel(), minlength=step.size)
        return counts.reshape(step.shape)[:, :, : self.sights]

    @cached_property
    def _log_gammas(self) -> tuple[np.ndarray, np.ndarray]:
        rising = (np.log(start + np.arange(2 * self.seen.size)) for start in (PRIOR, PRIOR * self.moves))
        return tuple(np.append(0, logs.cumsum()) for logs in rising)  # type: ignore[return-value]

    def surprise(self, counts: np.ndarray) -> np.ndarray:
        """The nats that it takes to send the actions of each row of counts, learning their law on the way."""
        each, whole = self._log_gammas
        return whole[counts.sum(axis=-1)] - each[counts].sum(axis=-1)

    def costs(self, tables: np.ndarray) -> np.ndarray:
        """Each machine's description length: its actions, its states in use, and its moves between them."""
        chunk, costs = max(1, min(2**17 // self.size, BATCH // (tables[0].size * self.moves))), []
        for some in np.array_split(tables, -(-len(tables) // chunk)):
            counts = self.counts(some)
            used = counts.sum(axis=(2, 3)) > 0
            moving = (some != np.arange(some.shape[1])[:, None]) & used[:, :, None]
            states = used.sum(axis=1)
            structure = moving.sum(axis=(1, 2)) * np.log(states * 4) + states * math.log(some.shape[2])
            costs.append(self.surprise(counts).sum(axis=(1, 2)) + structure)
        return np.concatenate(costs)

    def cost(self, table: np.ndarray) -> float:
        return float(self.costs(table[None])[0])

    def tidied(self, table: np.ndarray) -> np.ndarray:
        """The machine without the states that these episodes never reach."""
        states = self.states(table)[self.running]
        kept = np.union1d(states, table[states, self.seen[self.running]])
        number = np.full(len(table), -1, np.int32)
        number[kept] = np.arange(len(kept))
        return np.where(number[table[kept]] < 0, self.blank(len(kept)), number[table[kept]])


def simple_machines(traces: Traces) -> Iterator[np.ndarray]:
    """Memories that no single change leads to: the first or last symbol, the last action, or a count."""
    sights, inputs = traces.sights, traces.sights + traces.moves
    for symbols in (np.unique(traces.seen[0]), np.arange(sights), np.arange(sights, inputs)):
        if 1 < len(symbols) <= 16:
            for rows in (slice(1), slice(None)):
                table = traces.blank(len(symbols) + 1)
                table[rows, symbols] = np.arange(len(symbols)) + 1
                yield table
    for symbol in range(inputs if inputs <= 32 else 0):
        for states in (2, 3, 4, 5, 6, 7, 8, min(traces.steps + 1, 32)):
            for last in (0, states - 1):
                table = traces.blank(states)
                table[:, symbol] = [*range(1, states), last]
                yield table


def neighbours(table: np.ndarray, traces: Traces) -> np.ndarray:
    """Machines one change away, each with room for one more state: an entry changed, or two states merged."""
    size, inputs = table.shape
    base = np.vstack([table, np.full((1, inputs), size, np.int32)])
    counts = traces.counts(table[None])[0]
    met = np.hstack([counts.any(axis=2), np.ones((size, traces.moves), bool)])
    found = []
    for state, symbol in np.argwhere(met).tolist():
        for target in range(size + 1):
            if target != table[state, symbol]:
                found.append(base.copy())
                found[-1][state, symbol] = target
        # The new state may also be a twin of the old target, which loops where that one does.
        old = table[state, symbol]
        found.append(found[-1].copy())
        found[-1][size] = np.where(table[old] == old, size, table[old])
    for state in range(1, size):
        for other in range(size):
            if other != state:
                found.append(np.where(base == state, other, base))
                found[-1][other] = np.where(
                    met[other] & (table[other] != other), found[-1][other], found[-1][state]
                )
                found.append(np.where(base == state, other, base))
    return np.array(found, np.int32)


def climb(
    table: np.ndarray, traces: Traces, work: float, most_states: int, deadline: Deadline
) -> tuple[np.ndarray, float]:
    """Make the best single changes while they shorten the description and `work` lasts, in steps read."""
    table = traces.tidied(table)
    cost = traces.cost(table)
    while (work := work - table.size * (len(table) + 2) * traces.seen.size) > 0 and not deadline.passed():
        near = neighbours(table, traces)
        costs, base, before = (
            traces.costs(near),
            np.vstack([table, np.full_like(table[:1], len(table))]),
            cost,
        )
        current = base
        for at in np.argsort(costs, kind="stable")[:20]:
            trial = np.where(near[at] != base, near[at], current)
            if costs[at] < before - 1e-6 and (trial_cost := traces.cost(trial)) < cost - 1e-6:
                current, cost = trial, trial_cost
        if cost == before or len(changed := traces.tidied(current)) > most_states:
            return table, before
        table = changed
    return table, cost
