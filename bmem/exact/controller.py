"""A controller: a discrete code, its update and a policy, as tables."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bmem import progress
from bmem.arrays import relabel, representatives
from bmem.episodes import ENDED, Episodes
from bmem.errors import InputError
from bmem.exact.clock_free import Policy, Update, share_codes
from bmem.exact.deadline import Deadline
from bmem.exact.graph import Tree
from bmem.formats.certificate import read_certificate
from bmem.symbols import Lookup, spell


@dataclass(frozen=True, repr=False)
class Controller:
    """`update` maps (t, code, previous action, observation) to the next code, and `policy` maps
    (t, code, observation) to an action law. An episode starts from code 0 and the previous action None.

    In a clock-free controller, t is None in every key. Only what the expert can meet is listed.
    """

    update: Update
    policy: Policy

    def __repr__(self) -> str:
        return f"<Controller of size {self.size}, {'with a clock' if self.clocked else 'clock-free'}>"

    @property
    def clocked(self) -> bool:
        return next(iter(self.update))[0] is not None

    @property
    def size(self) -> int:
        """How many codes it uses."""
        return 1 + max(self.update.values())

    @cached_property
    def _observations(self) -> Lookup:
        return Lookup({key[3] for key in self.update})

    def _adopt(self, episodes: Episodes) -> Episodes:
        """The episodes, with each symbol spelled as this controller spells its value."""
        return episodes.spelled_as(
            self._observations.symbols, {a for law in self.policy.values() for a in law}
        )

    @cached_property
    def _clock_free(self) -> list[Controller]:
        return [] if self.clocked else [self]

    def clock_free(self, time_limit: float | Deadline = math.inf) -> Controller:
        """The same cells and rates, from one update and one policy for all steps. It is found once."""
        if not self._clock_free:
            self._clock_free.append(
                Controller(*share_codes(self.update, self.policy, Deadline.of(time_limit).anew()))
            )
        return self._clock_free[0]

    def agent(self, seed: int | None = None) -> Callable[[object], str]:
        """A function to call with each observation of one episode. It returns the action to play."""
        random = np.random.default_rng(seed)
        t, code, action = 0, 0, None

        def act(observation: object) -> str:
            nonlocal t, code, action
            clock, place = t + 1 if self.clocked else None, self._observations.index(observation)
            symbol = spell(observation) if place is None else self._observations.symbols[place]
            if (clock, code, action, symbol) not in self.update:
                raise InputError(f"the expert never sees {symbol!r} at step {t + 1} after such a history")
            t, code = t + 1, self.update[clock, code, action, symbol]
            law = self.policy[clock, code, symbol]
            action = list(law)[random.choice(len(law), p=list(law.values()))]
            return action

        return act

    def codes(self, episodes: Episodes) -> np.ndarray:
        """The code at each step of these episodes, and -1 after their end.

        Where the update lists nothing, as in an episode of weight zero, the code stays as it is.
        """
        episodes = self._adopt(episodes)
        codes = np.full(episodes.observations.shape, ENDED, np.int32, order="F")
        action_symbols = (*episodes.action_symbols, None)
        for t in range(episodes.steps):
            rows = np.flatnonzero(episodes.observations[:, t] != ENDED)
            code = codes[rows, t - 1] if t else np.zeros(len(rows), np.int32)
            action = episodes.actions[rows, t - 1] if t else np.full(len(rows), -1)
            inputs = code, action, episodes.observations[rows, t]
            case = relabel(*inputs)
            clock = t + 1 if self.clocked else None
            following = [
                self.update.get((clock, c, action_symbols[a], episodes.observation_symbols[o]), c)
                for c, a, o in zip(
                    *(column[representatives(case)].tolist() for column in inputs), strict=True
                )
            ]
            codes[rows, t] = np.array(following, np.int32)[case]
        return codes

    def to_json(self) -> dict[str, Any]:
        return {
            "update": [[*key, code] for key, code in self.update.items()],
            "policy": [[*key, law] for key, law in self.policy.items()],
        }

    @classmethod
    def load(cls, path: str | Path) -> Controller:
        """The controller in a saved certificate."""
        saved = read_certificate(path)["controller"]
        update = {(t, code, action, seen): following for t, code, action, seen, following in saved["update"]}
        return cls(update, {(t, code, seen): law for t, code, seen, law in saved["policy"]})


def realise(tree: Tree, cells: list[np.ndarray]) -> Controller:
    """The controller whose code at each step is the history's cell."""
    progress.report("building the controller")
    episodes = tree.episodes
    update: Update = {}
    policy: Policy = {}
    for t, cell in enumerate(cells):
        rows = tree.examples[t]
        seen = episodes.observations[rows, t]
        code = cells[t - 1][tree.layers[t - 1].source] if t else np.zeros(len(rows), np.int64)
        action = episodes.actions[rows, t - 1] if t else np.full(len(rows), -1)
        nodes = np.sort(representatives(relabel(code, action, seen)))
        for c, a, o, new in zip(
            *(column[nodes].tolist() for column in (code, action, seen, cell)), strict=True
        ):
            update[t + 1, c, episodes.action_symbols[a] if t else None, episodes.observation_symbols[o]] = new
        for number, (o, law) in enumerate(
            zip(seen[representatives(cell)].tolist(), tree.laws(t, cell), strict=True)
        ):
            named = sorted((episodes.action_symbols[played], chance) for played, chance in law.items())
            policy[t + 1, number, episodes.observation_symbols[o]] = dict(named)
    return Controller(update, policy)
