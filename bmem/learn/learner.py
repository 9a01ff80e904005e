"""A learner is a carrier and a list of objectives. A `Pass` is one run of it over a batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import torch
from torch import Tensor

from bmem.errors import InputError
from bmem.learn.carriers import Carrier, Inputs, Memory, Quantised
from bmem.learn.data import Batch
from bmem.learn.groups import Groups
from bmem.learn.network import LEARNER, Network, Part, product, take
from bmem.learn.settings import Checked, Schedule, fade
from bmem.learn.space import Space

EMBEDDING = 32
COMMITMENT = 0.25


@dataclass(frozen=True, kw_only=True)
class Objective(Checked):
    """One term of the loss. `anneal=(0.6, 0.8)` fades it out between those fractions of the training."""

    weight: float = 1.0
    anneal: Schedule | None = None

    def strength(self, progress: float) -> float:
        return self.weight * fade(self.anneal, progress)

    def loss(self, run: Pass) -> Tensor:
        """A value for each seed."""
        raise NotImplementedError

    def adjust(self, run: Pass, update: int) -> None:
        """Change weights by hand, after an update."""


@dataclass(frozen=True)
class Learner(Checked):
    """What to train. A `second` carrier serves identification alone: the policy cannot read it.

    Observations and actions each become `embedding` numbers: by default 32 for symbols, or else `width`.
    """

    carrier: Carrier
    objectives: Sequence[Objective]
    width: int = 128
    policy_layers: int = 2
    second: Carrier | None = None
    embedding: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.carrier, Carrier) or not isinstance(self.second, Carrier | None):
            raise InputError("a learner's carriers must be carriers, such as Code()")
        kinds = [type(objective) for objective in self.objectives]
        if not all(issubclass(kind, Objective) for kind in kinds) or len(set(kinds)) < len(kinds):
            raise InputError(
                "a learner's objectives must be objectives, such as Imitation(), one of each kind"
            )

    def embed(self, network: Network, spaces: tuple[Space, Space], *tables: Tensor) -> list[Tensor]:
        """Embeddings of observations and of actions: looked up if observations are symbols, else encoded."""
        return [
            product(table, network.weight(name, table.shape[-1], self.embedding or EMBEDDING))
            if spaces[0].symbols
            else network.mlp(name, [(table, None)], self.embedding or self.width)
            for name, table in zip(("observation", "action"), tables, strict=True)
        ]

    def decide(
        self, network: Network, spaces: tuple[Space, Space], observation: Part, memory: Tensor
    ) -> Tensor:
        """The policy: logits of the actions, or the standardised action."""
        if network.growing:  # An objective may train the policy this way, but not by taking its name.
            network = replace(network, owner=LEARNER)
        return network.mlp("policy", [observation, (memory, None)], spaces[1].size, self.policy_layers)


@dataclass
class Pass:
    """What objectives see: a batch, its embeddings and the memory that the carrier formed along it."""

    learner: Learner
    network: Network
    spaces: tuple[Space, Space]
    batch: Batch
    progress: float = 1.0
    streams: Sequence[np.random.Generator] = ()

    def __post_init__(self) -> None:
        batch = self.batch
        self.observations, actions = self.learner.embed(
            self.network, self.spaces, batch.observations, batch.actions
        )
        parts: list[Part] = [(self.observations, batch.pairs[0]), (actions, batch.pairs[1])]
        self.inputs = Inputs(parts, batch.input_ids, batch.weights, None, self.progress, self.streams)
        carriers = {"carrier": self.learner.carrier, "second": self.learner.second}
        self.carriers = {name: carrier for name, carrier in carriers.items() if carrier}
        self.memories = {
            name: c.remember(self.network.scope(name), self.inputs) for name, c in self.carriers.items()
        }
        self.memory = self.memories["carrier"]

    def cases(
        self, weights: np.ndarray, *keys: np.ndarray, memory: Memory | None = None
    ) -> tuple[Groups, list[Part]]:
        """The distinct cases of (memory, observation, *keys), and what a head reads in each."""
        memory = memory or self.memory
        if any(np.asarray(key).dtype.kind not in "iub" for key in keys):
            raise InputError("the keys of run.cases must be arrays of whole numbers")
        groups = Groups(weights, memory.keys, self.batch.observation_ids, *keys)
        return groups, [
            (self.observations, groups.member(self.batch.observation_ids)),
            (memory.read(groups), None),
        ]

    def action_loss(self, outputs: Tensor, ids: np.ndarray, mean: bool = False) -> Tensor:
        """Cross-entropy in nats, or squared error: summed over channels, or their `mean`."""
        targets = take(self.batch.actions, ids)
        if self.spaces[1].symbols:
            return -(targets * outputs.log_softmax(-1)).sum(-1)
        return (outputs - targets).square().sum(-1) / (outputs.shape[-1] if mean else 1)

    def uniform(self, *shape: int) -> np.ndarray:
        """Random numbers in [0, 1), from each seed's own stream."""
        return np.stack([stream.random(shape) for stream in self.streams])

    @cached_property
    def proposals(self) -> dict[str, tuple[Groups, Tensor, Tensor, np.ndarray]]:
        """For each quantised memory: its groups, their proposals, the codebook and the chosen codes."""
        return {
            name: (m.groups, m.groups.pool(m.vectors), m.codebook, m.groups.member(m.keys))
            for name, m in self.memories.items()
            if m.groups is not None and m.codebook is not None
        }

    def quantisation_loss(self) -> Tensor:
        """Pull codes toward the proposals that chose them, and proposals more gently toward their codes."""
        total = torch.zeros(len(self.batch.rows), device=self.network.device)
        for name, (groups, proposals, codebook, codes) in self.proposals.items():
            chosen = take(codebook, codes)
            errors = (chosen - proposals.detach()).square() + COMMITMENT * (
                proposals - chosen.detach()
            ).square()
            total = total + cast(Quantised, self.carriers[name]).quantisation * groups.total(errors.sum(-1))
        return total
