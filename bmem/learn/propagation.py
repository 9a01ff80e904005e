"""Train a distribution over codes, carried forward exactly, to explain the behavior to come."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from bmem.learn.data import Corpus, delayed
from bmem.learn.fitting import missed_share, misses
from bmem.learn.network import Network
from bmem.learn.optimiser import Adam, training_mode
from bmem.learn.settings import Checked, Share, fade

STAY_BIAS = 3.0
BRIDGE_STAY_BIAS = 7.0
BRIDGE_GAIN = 10.0
"""Cues that matter only together give almost no gradient, unless they start and stay in different codes."""
DECODER_STD = 0.5
"""The decoder's standard deviation, as a share of a real action's own."""
EPISODES_AT_ONCE = 64


def propagate(matrices: Tensor) -> Tensor:
    """Distributions [step, episode, code] from matrices [step, episode, code, next code] and code 0."""
    first, *later = matrices.unbind()
    laws = [first[:, :1]]
    for matrix in later:
        laws.append(torch.bmm(laws[-1], matrix))
    return torch.stack(laws)[:, :, 0]


def surprise(laws: Tensor, costs: Tensor) -> Tensor:
    """Minus the log of Σ law(c) x the likelihood, given c, of this step's action and all later ones."""
    ahead = costs.flip(0).cumsum(0).flip(0)
    return -(laws.clamp(min=1e-20).log() - ahead).logsumexp(-1)


def expected_cost(laws: Tensor, costs: Tensor) -> Tensor:
    """As `surprise`, with the log inside the sum. It is never less, and equal when the code is certain."""
    return (laws * costs.flip(0).cumsum(0).flip(0)).sum(-1)


@dataclass
class Draft:
    """A soft update and a decoder. They read the step's number, so they serve in training only."""

    corpus: Corpus
    network: Network
    size: int
    gain: float = 1.0
    stay: float = STAY_BIAS

    def _hidden(self, name: str, inputs: Tensor) -> Tensor:
        network = self.network.scope(name)
        steps = network.weight("step", inputs.shape[0], network.width, std=0.5)
        return (network.dense("input", self.gain * inputs[None], network.width) + steps[:, :, None]).relu()

    def _seen(self, rows: np.ndarray) -> Tensor:
        return self.corpus.observations[torch.as_tensor(self.corpus.observation_ids[rows].T)]

    def scores(self, rows: np.ndarray) -> Tensor:
        """Logits [step, episode, code, next code], which favour staying after the first step."""
        previous = self.corpus.actions[torch.as_tensor(delayed(self.corpus.action_ids[rows]).T)]
        hidden = self._hidden("update", torch.cat([self._seen(rows), previous], -1))
        logits = self.network.dense("update.out", hidden, self.size**2)[0].unflatten(-1, (self.size, -1))
        logits.diagonal(dim1=2, dim2=3)[1:] += self.stay
        return logits

    def memoryless(self, rows: np.ndarray) -> Tensor:
        """What the observation and the step alone say of the action."""
        hidden = self._hidden("base", self._seen(rows))
        return self.network.mlp("base", [(hidden, None)], self.corpus.acting.size)[0]

    def coded(self, rows: np.ndarray) -> Tensor:
        """What each code adds to that: [step, episode, code, channel]."""
        hidden = self._hidden("decoder", self._seen(rows))
        added = self.network.dense("decoder.out", hidden, self.size * self.corpus.acting.size)
        return added[0].unflatten(-1, (self.size, -1))

    def bridged(self, rows: np.ndarray, targets: np.ndarray) -> Tensor:
        """What each step's code adds at the episode's target step, given all that is seen in between."""
        network, seen = self.network.scope("bridge"), self._seen(rows)
        at = torch.as_tensor(targets), torch.arange(len(rows))
        # A sum does not fade with distance, as a recurrent state would.
        sums = network.dense("passing", self._hidden("between", seen), network.width)[0].cumsum(0)
        hidden = (sums[at] - sums + self._hidden("target", seen)[0][at]).relu()
        added = network.dense("out", hidden[None], self.size * self.corpus.acting.size)
        return added[0].unflatten(-1, (self.size, -1))

    def bridged_costs(self, rows: np.ndarray, base: Tensor, random: np.random.Generator) -> Tensor:
        """The cost of one action of each episode, from each code at each step up to it.

        The action is drawn by its cost without memory, so that little is spent on those that need none.
        """
        needs = self.costs(rows, base)[..., 0].cumsum(0).cpu().numpy()
        targets = (needs < random.random(len(rows)) * needs[-1]).sum(0)
        outputs = base[torch.as_tensor(targets), torch.arange(len(rows))] + self.bridged(rows, targets)
        ahead = np.arange(len(base))[:, None, None] <= targets[:, None]
        return self._costs(self.corpus.action_ids[rows, targets][None], outputs) * self.network.tensor(ahead)

    def costs(self, rows: np.ndarray, outputs: Tensor) -> Tensor:
        """Minus the log-likelihood of each action, up to a constant: [step, episode, code]."""
        return self._costs(self.corpus.action_ids[rows].T, outputs)

    def _costs(self, ids: np.ndarray, outputs: Tensor) -> Tensor:
        actions = self.corpus.actions[torch.as_tensor(ids)][:, :, None]
        if self.corpus.acting.symbols:
            return -(actions * outputs.log_softmax(-1)).sum(-1)
        running = self.network.tensor(ids[..., None] > 0)
        return running * (outputs - actions).square().sum(-1) / (2 * DECODER_STD**2)


@dataclass(frozen=True)
class Drafted:
    """The likeliest next code and the action's cost, both [step, episode, code], and each update's loss."""

    following: np.ndarray
    costs: np.ndarray
    losses: np.ndarray

    def missed(self, corpus: Corpus) -> float:
        """The share of the episodes in which the likeliest codes miss an action."""
        rows = np.arange(len(corpus.live))
        codes, errors = np.zeros_like(rows), np.zeros(corpus.live.shape)
        for t, (following, costs) in enumerate(zip(self.following, self.costs, strict=True)):
            codes = following[rows, codes]
            errors[:, t] = costs[rows, codes]
        scale = 1 if corpus.acting.symbols else 2 * DECODER_STD**2
        return missed_share(corpus.data, misses(corpus, scale * errors))


@dataclass(frozen=True)
class Propagation(Checked):
    """Each update carries `batch` episodes' distributions over `size` codes from start to end.

    The last share `commit` of the updates minimises the expected cost, which no random code can cheat.
    """

    size: int = 32
    updates: int = 500
    batch: int = 32
    width: int = 64
    learning_rate: float = 4e-3
    bonus: float = 1.0
    commit: Share = 0.7

    def draft(self, corpus: Corpus, seed: int, bridge: bool = False) -> Drafted:
        """With `bridge`, a code must also explain a later action together with the observations between."""
        model = Draft(corpus, Network([seed], self.width, corpus.actions.device, {}, True), self.size)
        random, masses = np.random.default_rng(seed), corpus.data.probabilities
        possible, network = np.flatnonzero(masses), model.network

        def drawn() -> tuple[np.ndarray, Tensor]:
            few = len(possible) <= self.batch
            rows = possible if few else random.choice(len(masses), self.batch, p=masses)
            weights = corpus.running[rows].T * (masses[rows] if few else 1)
            return rows, network.tensor(weights / weights.sum())

        everyone = np.array_split(np.arange(len(masses)), -(-len(masses) // EPISODES_AT_ONCE))
        with training_mode():
            with torch.no_grad():  # A first pass makes the weights.
                model.memoryless(possible[:1])
            optimiser = Adam(network, clip=1.0)
            for update in range(self.updates):
                rows, weights = drawn()
                loss = (weights * model.costs(rows, model.memoryless(rows)[:, :, None])[..., 0]).sum()
                optimiser.step(loss, 2 * self.learning_rate * fade((0.5, 1), update / self.updates))
            with torch.no_grad():
                base = torch.cat([model.memoryless(rows) for rows in everyone], dim=1)[:, :, None]
                network.weights.clear()
                if bridge:
                    model = replace(model, gain=BRIDGE_GAIN, stay=BRIDGE_STAY_BIAS)
                model.scores(possible[:1]), model.coded(possible[:1])
                if bridge:
                    model.bridged(possible[:1], np.zeros(1, int))

            optimiser, history = Adam(network, clip=1.0), []
            for update in range(self.updates):
                rows, weights = drawn()
                laws = propagate(model.scores(rows).softmax(-1))
                costs = model.costs(rows, base[:, torch.as_tensor(rows)] + model.coded(rows))
                progress = update / self.updates
                score = surprise if progress < 1 - self.commit else expected_cost
                if bridge:
                    bridged = model.bridged_costs(rows, base[:, torch.as_tensor(rows)], random)
                    # No code is held here: a new first axis leaves each cost with no later steps to add.
                    scores = score(laws[None], bridged[None])[0] + score(laws[None], costs[None])[0]
                else:
                    scores = score(laws, costs)
                loss = (weights * scores).sum()
                # A fading bonus for spreading over all codes keeps each in play until it has found a use.
                usage = (weights[..., None] * laws).sum(1)
                entropy = -(usage * (usage / usage.sum(1, keepdim=True).clamp(min=1e-20) + 1e-9).log()).sum()
                optimiser.step(
                    loss - self.bonus * fade((0.2, 0.6), progress) * entropy,
                    self.learning_rate * fade((0.7, 1), progress),
                )
                history.append(loss.item())
        with torch.no_grad():
            following = torch.cat([model.scores(rows).argmax(-1) for rows in everyone], dim=1)
            found = [
                model.costs(rows, base[:, torch.as_tensor(rows)] + model.coded(rows)) for rows in everyone
            ]
        return Drafted(following.cpu().numpy(), torch.cat(found, dim=1).cpu().numpy(), np.array(history))
