"""Computing each distinct case once.

A *visit* is one step of one episode in a batch. With a hard code and symbolic inputs, thousands of visits
hold a few dozen distinct (code, observation, target) cases. A layer runs on those, and each visit gets
its share of its case's gradient, which is exactly the gradient that it would have had alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from bmem.arrays import relabel, representatives
from bmem.errors import InputError
from bmem.learn.network import take

PADDING = 16


class Groups:
    """Each seed's items of positive weight, grouped by their keys and padded with weightless groups.

    `weights` is [seed, episode, step], or [seed, episode, step, draw] for several items a visit.
    """

    def __init__(self, weights: np.ndarray, *keys: np.ndarray) -> None:
        self.shape, seeds = weights.shape, len(weights)
        live = np.flatnonzero(weights > 0)
        seed, masses = live // (weights.size // seeds), weights.ravel()[live]
        group = relabel(seed, *(self._flat(key)[live] for key in keys))
        counts = np.bincount(seed[representatives(group)], minlength=seeds)
        size = (int(counts.max()) // PADDING + 1) * PADDING
        group += (size * np.arange(seeds) - counts.cumsum() + counts)[seed]
        self.weights = np.bincount(group, masses, seeds * size).reshape(seeds, size)
        self.members = np.repeat(np.arange(seeds) * (weights.size // seeds), size)
        self.members[group] = live
        # Weightless items point at their seed's last group, which is always padding.
        self.ids = np.repeat(size * np.arange(1, seeds + 1) - 1, weights.size // seeds)
        self.ids[live] = group
        self._live, self._stand_ins = live, self.members[group]
        self.shares = np.zeros(weights.size, np.float32)
        self.shares[live] = masses / self.weights.ravel()[group]

    def _flat(self, values: np.ndarray) -> np.ndarray:
        if values.shape != self.shape:
            values = np.broadcast_to(
                values if values.ndim == len(self.shape) else values[..., None], self.shape
            )
        return values.ravel()

    def pick(self, array: np.ndarray) -> np.ndarray:
        """For each group, the value that all its members have."""
        flat = self._flat(np.asarray(array))
        if not np.array_equal(flat[self._live], flat[self._stand_ins]):
            raise InputError(
                "groups.pick was given an array that differs within a group: pass it, or whole numbers that "
                "decide it, to run.cases as a key"
            )
        return flat[self.members].reshape(self.weights.shape)

    def member(self, values: np.ndarray) -> np.ndarray:
        """As `pick`, unchecked, for what the keys are known to decide."""
        return self._flat(values)[self.members].reshape(self.weights.shape)

    def visits(self) -> np.ndarray:
        """For each group, the number of one of its visits within its seed."""
        draws = int(np.prod(self.shape[3:]))
        return (self.members // draws % (self.shape[1] * self.shape[2])).reshape(self.weights.shape)

    def pool(self, vectors: Tensor, values: Tensor | None = None) -> Tensor:
        """The one vector that a group's visits share. Given `values`, the gradient goes straight through."""
        if values is None:
            values = take(vectors.detach().flatten(1, 2), self.visits())
        return _Share.apply(vectors, values, self)

    def total(self, values: Tensor) -> Tensor:
        """Each seed's weighted sum of a loss per group."""
        if values.shape != self.weights.shape:
            raise InputError(
                f"groups.total needs a value for each seed and group, {self.weights.shape}, "
                f"not {tuple(values.shape)}"
            )
        return (values * torch.as_tensor(self.weights, dtype=values.dtype, device=values.device)).sum(1)


class _Share(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, values: Tensor, groups: Groups) -> Tensor:
        ctx.groups, ctx.shape = groups, vectors.shape
        return values.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        visits = ctx.shape[:3].numel()
        ids, shares = (
            torch.as_tensor(array.reshape(visits, -1), device=gradient.device)
            for array in (ctx.groups.ids, ctx.groups.shares)
        )
        shared = embedding_bag(ids, gradient.flatten(0, 1), per_sample_weights=shares, mode="sum")
        return shared.view(ctx.shape), None, None
