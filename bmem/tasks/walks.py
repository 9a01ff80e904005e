"""Episodes from a chain of hidden states: all of them, or a sample."""

from __future__ import annotations

from itertools import count as steps_from

import numpy as np

from bmem.arrays import members
from bmem.episodes import ENDED, Episodes, check_size
from bmem.tasks.states import Chain


def walk(chain: Chain, size: int | None = None, random: np.random.Generator | None = None) -> Episodes:
    """Every path through the chain with its probability or, given a generator, `size` random paths."""
    # With random lengths, where an episode stands is hidden too.
    first, names = chain.start(), [*chain.hidden, "(phase)", "(step of the phase)"]
    states, masses = list(first), np.array(list(first.values()))
    at = random.choice(len(states), size, p=masses / masses.sum()) if random else np.arange(len(states))
    weights = np.ones(len(at)) if random else masses
    trail = []  # For each step: each path's parent, and its hidden values, observation and action.
    for t in steps_from(1):
        numbers: dict[object, int] = {None: ENDED}
        parts = []
        for rows in members(at):
            state = states[at[rows[0]]] if at[rows[0]] != ENDED else None
            ways = chain.branches(state, t) if state else [(ENDED, ENDED, None, 1.0)]
            hidden = (*state.values[:-2], state.phase, state.i) if state else (ENDED,) * len(names)
            table = np.array(
                [(numbers.setdefault(new, len(numbers) - 1), *hidden, o, a) for o, a, new, _ in ways],
                np.int32,
            )
            chance = np.array([way[-1] for way in ways])
            if random:
                parts.append(
                    (rows, table[random.choice(len(ways), len(rows), p=chance / chance.sum())], weights[rows])
                )
            else:
                check_size(len(rows) * len(ways), t)
                parts.append(
                    (
                        rows.repeat(len(ways)),
                        np.tile(table, (len(rows), 1)),
                        np.outer(weights[rows], chance).ravel(),
                    )
                )
        parent, table, weights = map(np.concatenate, zip(*parts, strict=True))
        check_size(len(parent), t)
        trail.append((parent, table[:, 1:]))
        at, states = table[:, 0], list(numbers)[1:]  # type: ignore[assignment]
        if not states:
            break
    rows = random.permutation(len(at)) if random else np.arange(len(at))
    tables = np.empty((len(names) + 2, len(at), len(trail)), np.int32)
    for t, (parent, table) in reversed(list(enumerate(trail))):
        tables[:, :, t], rows = table[rows].T, parent[rows]
    (seen_at, seen), (played_at, played) = (symbols.named() for symbols in chain.symbols.values())
    observations, actions = (
        np.append(at, ENDED).astype(np.int32)[table]
        for at, table in zip((seen_at, played_at), tables[-2:], strict=True)
    )
    hidden_values = dict(zip(names, tables[:-2], strict=True))
    return Episodes(
        observations,
        actions,
        weights,
        (*seen,),
        (*played,),
        hidden_values,
        action_values=played,
        whole=not random,
    )
