"""Teach a sole carrier given codes, one step at a time. No gradient passes from one step to another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from bmem.arrays import relabel
from bmem.learn.carriers import Switch
from bmem.learn.cuts import contexts
from bmem.learn.data import Corpus, Data, delayed
from bmem.learn.learner import Learner
from bmem.learn.network import Network, take, usable_device
from bmem.learn.optimiser import Adam, training_mode
from bmem.learn.policy import Policy, unstack
from bmem.learn.settings import Checked, Share, fade
from bmem.learn.space import Space


@dataclass(frozen=True)
class Teaching(Checked):
    """Each update draws `batch` steps. A share `balance` of them is spread evenly over the kinds of step."""

    updates: int = 3000
    batch: int = 256
    width: int = 64
    learning_rate: float = 4e-3
    balance: Share = 0.5

    def teach(
        self, data: Data, labels: np.ndarray, shapes: tuple[Space, Space], seeds: Sequence[int], device: str
    ) -> list[Policy]:
        carrier, network = (
            Switch(int(labels.max()) + 1),
            Network(seeds, self.width, usable_device(device), {}, True),
        )
        learner, corpus = Learner(carrier, (), self.width), Corpus(data, *shapes, network.device)
        live = corpus.live
        columns = (
            delayed(labels),
            labels,
            corpus.observation_ids,
            delayed(corpus.action_ids),
            corpus.action_ids,
        )
        visits = np.stack([column[live] for column in columns]).astype(np.int64)
        masses = np.broadcast_to(data.probabilities[:, None], live.shape)[live]
        kind = relabel(visits[0], visits[1], contexts(corpus, shapes[0])[live])
        # A kind seen only a few times may be a misread symbol, so it is not made common.
        counts = np.bincount(kind)
        share = np.ones(len(counts)) if corpus.symbolic else np.minimum(counts / 16, 1)
        even = masses * (share / np.bincount(kind, masses))[kind]
        cumulative = np.cumsum((1 - self.balance) * masses / masses.sum() + self.balance * even / even.sum())
        streams = [np.random.default_rng(seed) for seed in seeds]

        def losses() -> Tensor:
            drawn = np.searchsorted(
                cumulative, [stream.random(self.batch) * cumulative[-1] for stream in streams]
            )
            before, after, seen, previous, action = visits[:, drawn]
            tables = corpus.observations[torch.as_tensor(seen)], corpus.actions[torch.as_tensor(previous)]
            observed, acted = learner.embed(network, shapes, *tables)
            scope = network.scope("carrier")
            logits = carrier.logits(scope, carrier.project(scope, [(observed, None), (acted, None)]), before)
            outputs = learner.decide(network, shapes, (observed, None), take(carrier.vectors(scope), after))
            targets = corpus.actions[torch.as_tensor(action)]
            errors = -targets * outputs.log_softmax(-1) if shapes[1].symbols else (outputs - targets).square()
            truth = torch.as_tensor(after.ravel(), device=network.device)
            wrong = cross_entropy(logits.flatten(0, 1), truth, reduction="none").view(after.shape)
            return torch.stack([wrong.mean(1), errors.sum(-1).mean(1)])

        with torch.no_grad():  # A first pass makes the weights.
            losses()
        network.growing = False
        optimiser, history = Adam(network, clip=1.0), []
        with training_mode():
            for update in range(self.updates):
                optimiser.step(
                    (both := losses()).sum(), self.learning_rate * fade((0.3, 1), update / self.updates)
                )
                history.append(both.detach())
        return unstack(learner, shapes, network, ["Update", "Imitation"], torch.stack(history))
