"""Gradients through time, written by hand.

Only the gradient of the state has to travel step by step. The gradients of the weights are left to
one matrix product over all steps, which is several times cheaper than autograd's product per step.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bmem.learn.network import flat_ids, product


class ThroughCode(torch.autograd.Function):
    """Hand each visit its transition's proposal, and pass gradients back through the earlier codes.

    A transition is z = code + W2 relu(W1 relu(W0 code + input)), and its proposal is a squashed z. The
    `rows` [seed, episode, step] say which transition each visit made. `local` holds, per transition, where
    the two ReLUs were open, then the squashing's slope if any, then the sphere's normal if any.
    """

    @staticmethod
    def forward(
        ctx: Any, proposals: Tensor, rows: np.ndarray, local: list[Tensor], weights: list[Tensor]
    ) -> Tensor:
        index = torch.as_tensor(rows.transpose(2, 0, 1).ravel(), device=proposals.device)
        ctx.saved = index, local, [weight.detach().mT for weight in weights], proposals.shape
        seeds, episodes, steps = rows.shape
        return (
            proposals.flatten(0, 1)
            .index_select(0, index)
            .view(steps, seeds, episodes, -1)
            .permute(1, 2, 0, 3)
        )

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        index, local, (first, second, third), shape = ctx.saved
        total = gradient.permute(2, 0, 1, 3).clone(memory_format=torch.contiguous_format)
        tables = [part.flatten(0, 1) for part in local]
        steps, rows = total.unbind(), index.view(total.shape[:3]).unbind()
        for t in range(len(steps) - 1, 0, -1):
            open0, open1, *squash = (torch.embedding(table, rows[t]) for table in tables)
            raw = steps[t] * squash[0] if squash else steps[t]
            if len(squash) > 1:
                raw.addcmul_(squash[1], (raw * squash[1]).sum(-1, keepdim=True), value=-1)
            hidden = torch.bmm(torch.bmm(raw, third).mul_(open1), second).mul_(open0)
            steps[t - 1].add_(raw).baddbmm_(hidden, first)
        pooled = total.new_zeros(shape[0] * shape[1], shape[2]).index_add_(0, index, total.flatten(0, 2))
        return pooled.view(shape), None, None, None


def walk(table: np.ndarray, start: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Run the machines table[seed, input, code] from `start` [seed, episode] along `inputs`."""
    offsets = (flat_ids(inputs, table.shape[1]) * table.shape[2]).transpose(2, 0, 1)
    flat, codes = table.ravel(), [start]
    for offset in offsets:
        codes.append(flat[offset + codes[-1]])
    return np.stack(codes[1:], axis=2)


class Gru(torch.autograd.Function):
    """The states of `torch.nn.GRU`, given its input projections [seed, episode, step, 3 x size]."""

    @staticmethod
    def forward(ctx: Any, input_gates: Tensor, state: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        size = state.shape[-1]
        gates = input_gates.permute(2, 0, 1, 3).clone(memory_format=torch.contiguous_format)
        hidden_gates = bias.expand(gates.shape).clone()
        states = state.expand(len(gates) + 1, *state.shape).clone()
        both, reset, update, new = (
            gates[..., a * size : b * size].unbind() for a, b in ((0, 2), (0, 1), (1, 2), (2, 3))
        )
        hidden, hidden_both, hidden_new = (
            part.unbind() for part in (hidden_gates, *hidden_gates.split(2 * size, -1))
        )
        history = states.unbind()
        for t in range(len(gates)):
            hidden[t].baddbmm_(history[t], weight)
            both[t].add_(hidden_both[t]).sigmoid_()
            torch.lerp(
                new[t].addcmul_(reset[t], hidden_new[t]).tanh_(), history[t], update[t], out=history[t + 1]
            )
        ctx.saved = gates, hidden_gates[..., 2 * size :], states[:-1], weight
        return states[1:].permute(1, 2, 0, 3)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        gates, hidden_new, before, weight = ctx.saved
        reset, update, new = gates.chunk(3, -1)
        to_new = (1 - update) * (1 - new * new)
        slopes = [
            to_new * hidden_new * reset * (1 - reset),
            (before - new) * update * (1 - update),
            to_new * reset,
        ]
        hidden_gates = torch.stack(slopes, -2)
        total = torch.cat([torch.zeros_like(before[:1]), gradient.permute(2, 0, 1, 3)]).contiguous()
        steps, columns, updates, transposed = (
            total.unbind(),
            total[..., None, :].unbind(),
            update.unbind(),
            weight.mT,
        )
        hidden, flat = hidden_gates.unbind(), hidden_gates.flatten(-2).unbind()
        for t in reversed(range(len(gates))):
            hidden[t].mul_(columns[t + 1])
            steps[t].addcmul_(steps[t + 1], updates[t]).baddbmm_(flat[t], transposed)
        by_seed = hidden_gates.flatten(-2).permute(1, 2, 0, 3).contiguous()
        rows = by_seed.flatten(1, 2)
        to_weight, to_bias = product(before.permute(1, 3, 2, 0).flatten(2), rows), rows.sum(1, keepdim=True)
        by_seed[..., -new.shape[-1] :] = (to_new * total[1:]).permute(1, 2, 0, 3)
        return by_seed, total[0], to_weight, to_bias
