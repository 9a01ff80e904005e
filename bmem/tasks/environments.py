"""Episodes from anyone's environment and expert."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from bmem.episodes import MAX_STEPS, Episodes
from bmem.errors import InputError
from bmem.formats.coarsen import Coarsening
from bmem.formats.log import read_with
from bmem.formats.options import Options
from bmem.formats.sheet import check_rows
from bmem.tasks.finite import whole

OLD_GYM = (
    "this environment has the old Gym interface. Gymnasium's reset takes a seed and gives (observation, "
    "info), and its step five values: wrap it in shimmy's GymV21CompatibilityV0"
)


def collect(
    environment: Any,
    expert: Callable[[list[Any]], Any],
    episodes: int = 1000,
    *,
    seed: int = 0,
    horizon: int | None = None,
    observe: Callable[[Any], Any] | None = None,
    decimals: Any = None,
    bins: Any = None,
    convert: Mapping[str, Callable[[Any], Any]] | None = None,
    as_symbols: bool = False,
    clusters: Any = None,
) -> Episodes:
    """Play a Gymnasium or dm_env environment. `expert` gets the list of the episode's observations so far.

    An episode is cut after `horizon` steps. `observe` makes what is recorded from each observation, and the
    last five are as in `read_episodes`. `seed` is for Gymnasium; seed a dm_env one when you make it.
    """
    whole("episodes", episodes)
    whole("horizon", MAX_STEPS if horizon is None else horizon)
    whole("the seed", seed, least=0)
    if not (hasattr(environment, "reset") and hasattr(environment, "step") and callable(expert)):
        raise InputError("collect takes an environment with reset and step, and then the expert's function")
    if hasattr(environment, "num_envs"):
        raise InputError("this is a vector environment: give collect a single one, as gymnasium.make returns")
    if hasattr(getattr(environment, "action_space", None), "seed"):
        # With the environment's own seed, a random action would follow its first random draw.
        environment.action_space.seed(int(np.random.SeedSequence([seed, 1]).generate_state(1)[0]))
    log, rows = [], 0
    for episode in range(episodes):
        # Seeding once keeps the episodes of different seeds apart.
        seen, over = reset(environment, None if episode else int(seed)), False
        history: list[Any] = []
        observations: list[Any] = []
        actions: list[Any] = []
        while not over and len(actions) != horizon:
            if len(actions) == MAX_STEPS:
                raise InputError(
                    f"episode {episode + 1} has not ended after {MAX_STEPS:,} steps: give a horizon"
                )
            # The environment, the expert and the log each have a copy, since any of them may write to it.
            history.append(deepcopy(seen))
            observations.append(deepcopy(observe(deepcopy(seen)) if observe else seen))
            if (action := expert(list(history))) is None:
                raise InputError(f"the expert gave no action in episode {episode + 1}, step {len(history)}")
            actions.append(deepcopy(action))
            seen, _, over = step(environment, action)
        check_rows(rows := rows + len(actions))
        log.append({"observation": observations, "action": actions})
    options = Options(
        coarsening=Coarsening(decimals, bins, convert or {}, as_symbols, clusters), blanks=False
    )
    return replace(read_with(log, options).episodes, whole=False, reading=None)


def reset(environment: Any, seed: int | None) -> Any:
    """The first observation of a Gymnasium or dm_env environment."""
    arguments = inspect.signature(environment.reset).parameters.values()
    seeded = any(argument.name == "seed" or argument.kind is argument.VAR_KEYWORD for argument in arguments)
    try:
        first = (
            environment.reset(seed=seed)
            if seeded and not hasattr(environment, "action_spec")
            else environment.reset()
        )
    except TypeError as error:  # An old wrapper passes on whatever it is given.
        if "'seed'" not in str(error):
            raise
        raise InputError(OLD_GYM) from error
    if hasattr(first, "observation"):
        return first.observation
    if not (isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], Mapping)):
        raise InputError(OLD_GYM)
    return first[0]


def step(environment: Any, action: Any) -> tuple[Any, Any, bool]:
    """The next observation, the reward, and whether the episode is over."""
    outcome = environment.step(action)
    if hasattr(outcome, "observation"):
        return outcome.observation, getattr(outcome, "reward", None), bool(outcome.last())
    if len(outcome) != 5:
        raise InputError(OLD_GYM)
    if any(np.size(flag) != 1 or isinstance(flag, Mapping) for flag in outcome[2:4]):
        raise InputError("this steps several environments or agents at once: give collect a single one")
    return outcome[0], outcome[1], bool(outcome[2] or outcome[3])
