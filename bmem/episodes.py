"""Weighted episodes: the data that every part of the library exchanges."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bmem.errors import InputError
from bmem.symbols import Lookup, symbolise

ENDED = -1
MAX_CELLS = 2**26
MAX_STEPS = 20_000


def check_size(episodes: int, steps: int) -> None:
    """Refuse a model that is too large to list, before anything of that size is allocated."""
    if steps > MAX_STEPS:
        raise InputError(f"episodes of {steps:,} steps are too long to list: the limit is {MAX_STEPS:,}")
    if episodes * steps > MAX_CELLS:
        raise InputError(
            f"too many histories to list: at least {episodes:,} episodes of {steps:,} steps, "
            f"and the limit is {MAX_CELLS:,} for episodes x steps"
        )


@dataclass(frozen=True)
class Reading:
    """How a log was read: its size, the columns that served in each role, and what was left out."""

    layout: str
    episodes: int
    shortest: int
    longest: int
    observation: list[str]
    action: list[str]
    weight: str | None
    code: list[str]
    ends: str
    order: str
    passed_over: list[str]
    notes: list[str]
    files: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Episodes:
    """An expert's episodes. They are the whole model: weights give the occupancy and the action law.

    `observations` and `actions` have a row per episode and a column per step. They index
    `observation_symbols` and `action_symbols`, and hold -1 once an episode has ended.

    Where known, `hidden` gives each hidden variable's value index in the same shape, `phases` names
    each step, `features` has the raw vector behind each observation symbol, and `codes` is a
    policy's memory. `action_values` maps an action's symbol to the value that the expert gave. `names` are
    the episodes' names in the log that they came from, and `reading` says how that was read.

    `whole` is True of a listing of all that can happen, False of a sample, and None if nobody has said.

    >>> episodes = Episodes.from_rows([[("a", "wait"), ("go", "left")], [("b", "wait")]], weights=[3, 1])
    >>> episodes.lengths.tolist(), episodes.probabilities.tolist()
    ([2, 1], [0.75, 0.25])
    """

    observations: np.ndarray
    actions: np.ndarray
    weights: np.ndarray
    observation_symbols: tuple[str, ...]
    action_symbols: tuple[str, ...]
    hidden: Mapping[str, np.ndarray] = field(default_factory=dict)
    phases: tuple[str, ...] | None = None
    features: np.ndarray | None = None
    codes: np.ndarray | None = None
    names: tuple[str, ...] | None = None
    action_values: Mapping[str, Any] = field(default_factory=dict)
    whole: bool | None = None
    reading: Reading | None = None

    def __post_init__(self) -> None:
        shape = self.observations.shape
        if len(shape) != 2 or 0 in shape:
            raise InputError("there must be at least one episode, with at least one step")
        if any(array.shape != shape for array in (self.actions, *self.hidden.values())):
            raise InputError(f"actions and hidden values must have the observations' shape, {shape}")
        if self.weights.shape != shape[:1]:
            raise InputError(f"there are {self.weights.size} weights for {shape[0]} episodes")
        if self.phases is not None and len(self.phases) != shape[1]:
            raise InputError(f"there are {len(self.phases)} phase names for {shape[1]} steps")
        self._check_weights()
        self._check_symbols()

    def _check_weights(self) -> None:
        bad = np.flatnonzero(~np.isfinite(self.weights) | (self.weights < 0))
        if bad.size:
            raise InputError(
                f"episode {self.name(bad[0])} has weight {self.weights[bad[0]]}; "
                "a weight must be finite and not negative"
            )
        if not self.weights.any():
            raise InputError("every weight is zero, so no episode can happen")

    def _check_symbols(self) -> None:
        for what, indices, symbols in (
            ("observation", self.observations, self.observation_symbols),
            ("action", self.actions, self.action_symbols),
        ):
            if indices.dtype.kind != "i" or indices.min() < ENDED or indices.max() >= len(symbols):
                raise InputError(f"{what}s must be signed integers that index the {len(symbols)} symbols")
            if len(set(symbols)) < len(symbols):
                raise InputError(f"an {what} symbol is listed twice")
        running = self.running
        if not running[:, 0].all() or (running[:, 1:] > running[:, :-1]).any():
            raise InputError("every episode must start at step 1 and have no missing step")
        if (running != (self.actions != ENDED)).any():
            raise InputError("every step must have both an observation and an action")

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Sequence[tuple[object, object]]],
        weights: ArrayLike | None = None,
        whole: bool | None = None,
    ) -> Episodes:
        """Episodes from one list of (observation, action) pairs each. With weights, they are whole."""
        pairs = [list(row) for row in rows]
        steps = max(map(len, pairs), default=0)
        check_size(len(pairs), steps)
        running = np.arange(steps) < np.array([len(row) for row in pairs])[:, None]
        try:
            sides = list(zip(*(pair for row in pairs for pair in row), strict=True)) or [(), ()]
        except (TypeError, ValueError):
            sides = []
        if len(sides) != 2:
            raise InputError("each step must be a pair: an observation and an action")
        indices = np.full((2, *running.shape), ENDED, np.int32)
        indices[0, running], seen = symbolise(sides[0])
        indices[1, running], played = symbolise(sides[1])
        masses = np.ones(len(pairs)) if weights is None else np.asarray(weights, float)
        whole = True if whole is None and weights is not None else whole
        return cls(indices[0], indices[1], masses, (*seen,), (*played,), action_values=played, whole=whole)

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        return f"<Episodes: {len(self):,} of up to {self.steps:,} steps>"

    @property
    def steps(self) -> int:
        """The length of the longest episode."""
        return self.observations.shape[1]

    @property
    def running(self) -> np.ndarray:
        """Whether each episode is still running at each step."""
        return self.observations != ENDED

    @property
    def is_listed(self) -> bool:
        """Whether these are known to be all the episodes: a task's, or those that someone called whole."""
        return bool(self.hidden) if self.whole is None else self.whole

    @property
    def lengths(self) -> np.ndarray:
        return self.running.sum(axis=1)

    @property
    def probabilities(self) -> np.ndarray:
        """The weights, scaled to sum to 1."""
        scaled = self.weights / self.weights.max()  # The plain sum could overflow.
        return scaled / scaled.sum()

    def name(self, episode: int) -> str:
        return self.names[episode] if self.names else str(episode + 1)

    def row(self, index: int) -> list[tuple[str, str]]:
        """One episode as (observation, action) pairs."""
        pairs = zip(self.observations[index].tolist(), self.actions[index].tolist(), strict=True)
        return [(self.observation_symbols[o], self.action_symbols[a]) for o, a in pairs if o != ENDED]

    def spelled_as(self, observations: Iterable[str], actions: Iterable[str]) -> Episodes:
        """The same episodes, where a symbol takes the spelling that its value has among these others."""

        def respelled(own: tuple[str, ...], known: Lookup) -> tuple[str, ...]:
            places = zip(own, known.translate(own), strict=True)
            return tuple(symbol if place is None else known.symbols[place] for symbol, place in places)

        return replace(
            self,
            observation_symbols=respelled(self.observation_symbols, Lookup(observations)),
            action_symbols=respelled(self.action_symbols, Lookup(actions)),
        )

    def sample(self, count: int, seed: int | np.random.Generator) -> Episodes:
        """The same episodes, each weighted by how often it came up in `count` independent draws.

        Rows keep their places, so labels from the full model still apply to the sample.
        """
        if count < 1:
            raise InputError(f"a sample needs at least one episode, not {count}")
        draws = np.random.default_rng(seed).multinomial(count, self.probabilities)
        return replace(self, weights=draws.astype(float), whole=False, reading=None)
