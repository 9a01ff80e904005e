"""Tasks with known answers, and their logs."""

from dataclasses import replace

import numpy as np

from bmem.tasks import Phase, Task
from bmem.tasks.atlas import uniform


def random_machine(seed, states=8, sights=3, moves=2, steps=20):
    random = np.random.default_rng(seed)
    following, played = (
        random.integers(states, size=(states, sights)),
        random.integers(moves, size=(states, sights)),
    )
    update = {"state": lambda state, observation: following[state, observation]}
    return Task(
        {"state": [0]},
        [
            Phase(
                "run",
                uniform(range(sights)),
                lambda state, observation: played[state, observation],
                steps,
                update,
            )
        ],
    )


def slipping(log, chance, seed=0):
    """The expert plays any action at random with this chance."""
    random = np.random.default_rng(seed)
    slips = log.running & (random.random(log.actions.shape) < chance)
    others = random.integers(len(log.action_symbols), size=slips.shape)
    return replace(log, actions=np.where(slips, others, log.actions), hidden={})
