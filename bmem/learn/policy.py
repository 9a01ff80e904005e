"""A trained policy: reading its codes, running it in closed loop, and saving it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from bmem.arrays import relabel
from bmem.episodes import ENDED, MAX_STEPS, Episodes
from bmem.errors import InputError
from bmem.learn.carriers import Inputs, Memory
from bmem.learn.data import Corpus, Data
from bmem.learn.learner import Learner, Objective, Pass
from bmem.learn.network import Network, take, usable_device
from bmem.learn.saved import UNSAVED, read_policy, write_policy
from bmem.learn.settings import check_number
from bmem.learn.space import Space
from bmem.learn.threads import using_threads
from bmem.symbols import native
from bmem.tasks.environments import reset, step

TIE = 1e-6
SAMPLED_TIE = 2.5
"""Standard errors by which an action's count must trail the commonest one's, before it is a slip."""


@dataclass(frozen=True)
class Trace:
    """What a policy does along recorded episodes. Arrays are [episode, step, ...]; ended steps have code -1.

    `actions` are probabilities in the order of the policy's action symbols, or real actions. `vectors` are
    what the policy read from its memory. A carrier without a code has no `codes`.
    """

    codes: np.ndarray | None
    second_codes: np.ndarray | None
    vectors: np.ndarray
    actions: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """One trained seed. `losses` has each objective's value at every update, NaN where it was off."""

    learner: Learner
    spaces: tuple[Space, Space]
    weights: dict[str, Tensor]
    losses: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def network(self) -> Network:
        return Network([0], self.learner.width, next(iter(self.weights.values())).device, self.weights)

    @property
    def diverged(self) -> bool:
        """Whether training left a weight that is not finite. Such a policy's output means nothing."""
        return not all(weight.isfinite().all() for weight in self.weights.values())

    def _pass(self, data: Data, streams: Sequence[np.random.Generator] = ()) -> Pass:
        rows = np.arange(len(data.actions))[None]
        batch = Corpus(data, *self.spaces, self.network.device).batch(rows, np.ones(rows.shape))
        return Pass(self.learner, self.network, self.spaces, batch, 1.0, streams)

    def _decide(self, observations: Tensor, ids: np.ndarray, memory: Memory) -> tuple[np.ndarray, np.ndarray]:
        vectors = memory.vectors if memory.codebook is None else take(memory.codebook, memory.keys)
        outputs, acting = (
            self.learner.decide(self.network, self.spaces, (observations, ids), vectors),
            self.spaces[1],
        )
        if acting.symbols:
            return vectors[0].cpu().numpy(), outputs[0].softmax(-1).cpu().numpy()
        return vectors[0].cpu().numpy(), outputs[0].cpu().numpy() * acting.scale + acting.mean

    def follow(self, data: Data) -> Trace:
        """Run along every episode, being told the recorded actions."""
        with using_threads(None, data.running.size, self.learner.width):
            run = self._pass(data)
            decided = self._decide(run.observations, run.batch.observation_ids, run.memory)
        codes = {
            n: np.where(data.running, m.codes[0], ENDED)
            for n, m in run.memories.items()
            if m.codes is not None
        }
        return Trace(codes.get("carrier"), codes.get("second"), *decided)

    def success(self, episodes: Episodes) -> float:
        """The exact chance that the greedy policy, in closed loop, always takes a likeliest action."""
        if not isinstance(episodes, Episodes):
            raise InputError(
                f"success needs Episodes, which hold the expert's law, not {type(episodes).__name__}"
            )
        if self.diverged:
            return 0.0
        chosen = self.follow(episodes).actions.argmax(-1)
        agrees = (
            chosen == np.array(self.spaces[1].lookup.translate(episodes.action_symbols))[episodes.actions]
        )
        counted = not episodes.is_listed and not (episodes.weights % 1).any()
        masses = episodes.weights if counted else episodes.probabilities
        reach, history = episodes.probabilities, np.zeros(len(episodes), int)
        for t, running in enumerate(episodes.running.T):
            seen = relabel(history, episodes.observations[:, t])
            history = relabel(seen, episodes.actions[:, t])
            taken, most = np.bincount(history, masses)[history], np.zeros(len(episodes))
            np.maximum.at(most, seen, taken)
            slack = SAMPLED_TIE * np.sqrt(most[seen] + taken) if counted else TIE * most[seen]
            right = agrees[:, t] & (most[seen] - taken <= slack)
            # The policy takes for certain an action that the expert took with this probability.
            law = taken / np.bincount(seen, masses)[seen].clip(1e-300)
            reach = reach * np.where(running, right / law.clip(1e-300), 1)
        return min(1.0, float(reach.sum()))

    def step_losses(self, objective: Objective, data: Data) -> np.ndarray:
        """An objective's mean at each step. For `Rate` that is the bound, in bits, that training charged."""
        run = self._pass(data)
        means = []
        for t in range(data.actions.shape[1]):
            weights = np.zeros_like(run.batch.weights)
            weights[0, :, t] = data.probabilities * data.running[:, t]
            batch = replace(run.batch, weights=weights / weights.sum().clip(1e-300))
            means.append(float(objective.loss(replace(run, batch=batch, streams=[np.random.default_rng(0)]))))
        return np.array(means)

    @property
    def actions(self) -> list[Any]:
        """The expert's own value for each action symbol, in their order."""
        values = [self.spaces[1].value(symbol) for symbol in self.spaces[1].symbols]
        if any(value is UNSAVED for value in values):
            raise InputError(
                "this policy's actions are objects that a file cannot hold: give them to load, as actions=[…]"
            )
        return values

    def play(
        self,
        environments: Iterable[Any],
        *,
        seed: int = 0,
        horizon: int | None = None,
        observe: Callable[[Any], Any] | None = None,
    ) -> np.ndarray:
        """Act greedily for one episode in each environment, and return the sums of rewards.

        The options are those of `collect`. Gymnasium's environments get the seeds from `seed` up.
        """
        environments = list(environments) if isinstance(environments, Iterable) else []
        if not environments or len(set(map(id, environments))) < len(environments):
            raise InputError("play needs a list of environments, a separate one for each episode")
        check_number("horizon", MAX_STEPS if horizon is None else horizon, whole=True)
        agent, values, returns = Agent(self), self.actions, np.zeros(len(environments))

        def prepared(observation: Any) -> Any:
            observation = deepcopy(observe(observation) if observe else observation)
            return observation if self.spaces[0].symbols else np.ravel(native(observation))

        seen = [prepared(reset(each, seed + index)) for index, each in enumerate(environments)]
        running = list(range(len(environments)))
        for _ in range(horizon or MAX_STEPS):
            chosen = agent.act(seen)
            for index in running.copy():
                action = deepcopy(values[chosen[index]]) if values else chosen[index]
                observation, reward, over = step(environments[index], action)
                returns[index] += reward or 0
                if over:  # The last observation is one that the expert never acted on.
                    running.remove(index)
                else:
                    seen[index] = prepared(observation)
            if not running:
                break
        if running and horizon is None:
            raise InputError(
                f"episode {running[0] + 1} has not ended after {MAX_STEPS:,} steps: give a horizon"
            )
        return returns

    def save(self, path: str | Path) -> None:
        """Write a safetensors file: plain numbers and a JSON header, with nothing to execute."""
        write_policy(path, self.learner, self.spaces, self.weights)


def unstack(
    learner: Learner, spaces: tuple[Space, Space], network: Network, names: Sequence[str], losses: Tensor
) -> list[Policy]:
    """A policy for each of a network's seeds. `losses` is [update, name, seed]."""
    return [
        Policy(
            learner,
            spaces,
            {name: weight.detach()[index : index + 1].clone() for name, weight in network.weights.items()},
            dict(zip(names, losses[..., index].T.cpu().numpy(), strict=True)),
        )
        for index in range(len(network.seeds))
    ]


class Agent:
    """A policy acting in several episodes at once. It keeps only `state` and its last actions."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.state: Any = None
        self.codes: np.ndarray | None = None
        self.previous: np.ndarray | None = None

    def act(self, observations: Any, previous_actions: Any = None) -> np.ndarray:
        """From one observation per episode to one action each: an index into `policy.actions`, or numbers.

        `previous_actions` replace the agent's own last ones, for when someone else has been driving. After a
        refusal the agent is as it was.
        """
        policy, network = self.policy, self.policy.network
        observing, acting = policy.spaces
        seen = observing.encode(observations, "observation")
        previous = np.zeros((len(seen), acting.size)) if self.previous is None else self.previous
        if not len(seen) or len(previous) != len(seen):
            raise InputError(
                f"this agent acts in {len(previous) or 'some'} episodes, but got {len(seen)} observations"
            )
        if previous_actions is not None and self.previous is not None:
            previous = self._encoded(previous_actions)
            if len(previous) != len(seen):
                raise InputError(f"there are {len(previous)} previous actions for {len(seen)} observations")
        with using_threads(None, len(seen), network.width):
            tables = policy.learner.embed(
                network, policy.spaces, network.tensor(seen[None]), network.tensor(previous[None])
            )
            ids = np.arange(len(seen)).reshape(1, -1, 1)
            inputs = Inputs([(table, None) for table in tables], ids, np.ones(ids.shape), self.state)
            memory = policy.learner.carrier.remember(network.scope("carrier"), inputs)
            actions = policy._decide(tables[0], ids, memory)[1][:, 0]
        self.state, self.codes = memory.state, None if memory.codes is None else memory.codes[0, :, 0]
        actions = actions.argmax(1) if acting.symbols else actions
        self.previous = self._encoded(actions) if acting.symbols else acting.standardise(actions)
        return actions

    def _encoded(self, actions: Any) -> np.ndarray:
        acting = self.policy.spaces[1]
        if not acting.symbols:
            return acting.encode(actions, "action")
        indices = np.asarray(native(actions))
        if indices.ndim != 1 or not np.isin(indices, np.arange(acting.size)).all():
            raise InputError(f"the policy needs each action as an index below {acting.size}")
        return indices[:, None] == np.arange(acting.size)


def load(path: str | Path, device: str = "cpu", actions: Iterable[Any] = ()) -> Policy:
    """Read a policy that `Policy.save` wrote. `actions` supplies objects of your own, such as an enum's."""
    learner, (observing, acting), weights = read_policy(path, usable_device(device))
    given = {acting.symbols[at]: each for each in actions if (at := acting.lookup.index(each)) is not None}
    policy = Policy(learner, (observing, replace(acting, values={**acting.values, **given})), weights)
    try:  # One step uses every weight that the header promises.
        Agent(policy).act([observing.symbols[0] if observing.symbols else observing.mean])
    except (ValueError, TypeError, StopIteration) as error:
        raise InputError(f"cannot read the policy {path}: {error}") from error
    return policy
