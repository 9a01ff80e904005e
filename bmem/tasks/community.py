"""Two community benchmarks (E.5), listed by running an oracle in the environment itself."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bmem.episodes import Episodes, check_size
from bmem.errors import InputError
from bmem.tasks.finite import whole

RIGHT, UP, LEFT, DOWN = range(4)
FIRST_SEED = 10_000
MAX_DRIVEN_STEPS = 2**21


class TimeStep(NamedTuple):
    """The part of dm_env's time step that we use, so that the maze needs no further package."""

    observation: np.ndarray
    reward: float = 0.0
    done: bool = False

    def last(self) -> bool:
        return self.done


class PassiveTMaze:
    """The goal's side shows once, at the start. Reaching it takes all `length` + 1 moves."""

    def __init__(self, length: int = 10, seed: int | None = None) -> None:
        whole("length", length)
        self.length = length
        self._random = np.random.default_rng(seed)
        self.goal = self._x = self._y = self._moves = 0

    def reset(self) -> TimeStep:
        self.goal = int(self._random.choice([-1, 1]))
        self._x = self._y = self._moves = 0
        return TimeStep(np.array([0, self.goal], np.float32))

    def step(self, action: int) -> TimeStep:
        if action in (UP, DOWN) and self._x == self.length:
            self._y = min(max(self._y + (1 if action == UP else -1), -1), 1)
        elif action in (LEFT, RIGHT) and self._y == 0:
            self._x = min(max(self._x + (1 if action == RIGHT else -1), 0), self.length)
        self._moves += 1
        done = self._moves > self.length
        observation = np.array([self._x == self.length, self._y], np.float32)
        return TimeStep(observation, float(done and self._y == self.goal), done)


def chain_environment(length: int = 10, bits: int = 1, seed: int | None = None) -> Any:
    """bsuite's own MemoryChain."""
    try:
        from bsuite.environments.memory_chain import MemoryChain
    except ImportError as error:
        raise InputError(f"the memory chain needs bsuite: pip install bsuite ({error})") from error
    return MemoryChain(length, bits, seed)


def tmaze(length: int = 10) -> Episodes:
    """The Passive T-maze. Actions are 0 right, 1 up, 2 left and 3 down."""
    maze = PassiveTMaze(length, FIRST_SEED)
    episodes = _drive(
        maze,
        hidden=lambda: {"goal": int(maze.goal > 0)},
        values=2,
        oracle=lambda t: RIGHT if t <= length else UP if maze.goal > 0 else DOWN,
        steps=length + 1,
        actions=4,
    )
    return replace(episodes, phases=("cue", *["corridor"] * (length - 1), "junction"))


def memory_chain(length: int = 10, bits: int = 1) -> Episodes:
    """bsuite's MemoryChain: `bits` bits show for two steps, and step `length` + 1 asks for one of them."""
    whole("length", length)
    whole("bits", bits)
    if bits > 64:
        raise InputError(f"too many histories to list: {bits} bits make {bits} x 2^{bits} episodes")
    chain = chain_environment(length, bits, FIRST_SEED)
    # bsuite has no public way to ask for the hidden value, so the oracle reads two private fields.
    episodes = _drive(
        chain,
        hidden=lambda: {"context": int(chain._context @ 2 ** np.arange(bits)), "query": int(chain._query)},
        values=bits * 2**bits,
        oracle=lambda t: int(chain._context[chain._query]) if t > length else 0,
        steps=length + 1,
        actions=2,
    )
    return replace(episodes, phases=(*(["cue"] * 2 + ["delay"] * length)[:length], "query"))


def observation_symbol(raw: np.ndarray) -> str:
    """A raw observation as a symbol: its entries, rounded to 6 decimals."""
    return " ".join(f"{round(value, 6) + 0.0:g}" for value in np.ravel(raw).tolist())


def _drive(
    environment: Any,
    hidden: Callable[[], dict[str, int]],
    values: int,
    oracle: Callable[[int], int],
    steps: int,
    actions: int,
) -> Episodes:
    """Reset until each of the equally likely hidden values has come up, and play each once."""
    check_size(values, steps)
    # Seeing every value takes about log(values) resets for each.
    if values * (steps + values.bit_length()) > MAX_DRIVEN_STEPS:
        raise InputError(
            f"too many histories to list: {values:,} episodes of {steps:,} steps, "
            f"and the limit for an environment is {MAX_DRIVEN_STEPS:,} steps and resets"
        )
    played: dict[tuple[int, ...], list[tuple[Hashable, int]]] = {}
    raw: dict[str, np.ndarray] = {}
    while len(played) < values:
        now = environment.reset()
        value = tuple(hidden().values())
        if value in played:
            continue
        played[value] = []
        for t in range(1, steps + 1):
            symbol, action = observation_symbol(now.observation), oracle(t)
            raw.setdefault(symbol, np.ravel(now.observation))
            played[value].append((symbol, action))
            now = environment.step(action)
        if not (now.last() and now.reward == 1):
            raise RuntimeError(f"the oracle lost an episode with the hidden value {hidden()}")
    order = sorted(played)
    episodes = Episodes.from_rows([played[value] for value in order])
    columns = zip(hidden(), np.array(order).T, strict=True)
    return replace(
        episodes,
        actions=np.array(episodes.action_symbols).astype(np.int32)[episodes.actions],
        action_symbols=tuple(map(str, range(actions))),
        hidden={name: np.broadcast_to(column[:, None], (values, steps)) for name, column in columns},
        features=np.stack([raw[symbol] for symbol in episodes.observation_symbols]),
    )
