"""Search for the machine that describes a log most briefly: several drafts, and a climb from the best."""

from __future__ import annotations

import numpy as np

from bmem import progress
from bmem.arrays import relabel, representatives
from bmem.episodes import ENDED, Episodes
from bmem.exact.deadline import Deadline
from bmem.samples.laws import group_laws
from bmem.samples.machines import Traces, climb, simple_machines
from bmem.samples.merging import grow, inert_sets

MOST_STATES = 64
WORK = 1.2e9
"""The steps that one climb may read. Counting these, not seconds, gives every computer one result."""
SEARCHED_STEPS = 150_000


def find_machine(traces: Traces, deadline: Deadline) -> np.ndarray:
    progress.report("searching for a machine")
    some = traces.first(max(300, SEARCHED_STEPS // traces.steps))
    drafts = [traces.blank(), *sorted(simple_machines(some), key=some.cost)[:3]]
    drafts += [
        grow(some, inert, skipping, MOST_STATES)
        for inert in inert_sets(some)
        for skipping in (False, True)
        if not deadline.passed()
    ]
    ranked = sorted({table.tobytes(): table for table in map(some.tidied, drafts)}.values(), key=some.cost)
    best, least = climb(ranked[0], some, WORK, MOST_STATES, deadline)
    for draft in ranked[1:]:
        # A machine that makes no error leaves nothing for another draft to explain.
        if _errs(best, some) and len(draft) <= len(best) + 4:
            table, cost = climb(draft, some, WORK / 3, MOST_STATES, deadline)
            best, least = (table, cost) if cost < least - 1e-6 else (best, least)
    # A rare rule may not repay its own description, and yet be the expert's.
    flawless = (draft for draft in ranked if not _errs(draft, some) and some.cost(draft) < 2 * least)
    return next(flawless, best) if _errs(best, some) else best


def _errs(table: np.ndarray, traces: Traces) -> bool:
    return bool((np.count_nonzero(traces.counts(table[None]), axis=-1) > 1).any())


def with_clock(episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
    """Observations, told apart at steps where they get different actions, and each one's original."""
    running, moves = episodes.running, len(episodes.action_symbols)
    seen = episodes.observations[running]
    cell = relabel(seen, np.nonzero(running)[1])
    counts = np.zeros((cell.max() + 1, moves), np.int64)
    np.add.at(counts, (cell, episodes.actions[running]), 1)
    sight, law = seen[representatives(cell)], np.zeros(len(counts), np.int64)
    for symbol in np.unique(sight):
        law[sight == symbol] = group_laws(counts[sight == symbol], 1e-6)[0]
    timed = np.full(running.shape, ENDED)
    timed[running] = (kind := relabel(sight, law))[cell]
    return timed, sight[representatives(kind)]
