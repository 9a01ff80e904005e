"""Each hand-written gradient of the engine, left to autograd instead. Run this file to time both."""

import time
from unittest.mock import patch

import numpy as np
import torch
from torch.nn.functional import normalize

import bmem
from bmem import learn
from bmem.learn.carriers import Memory
from bmem.learn.data import delayed
from bmem.learn.groups import Groups
from bmem.learn.network import BLOCK, product, take


def through_code(carrier, network, inputs, scaffold):
    codebook, width, dimension = carrier.codebook(network), network.width, carrier.dimension
    fan_in = dimension + sum(table.shape[-1] for table, _ in inputs.parts)
    projected = network.linear("transition.input", inputs.parts, width, fan_in)
    first = network.weight("transition.code", dimension, width, fan_in)
    second = network.weight("transition.hidden", width, width, width)
    third = network.weight("transition.out", width, dimension, width)
    biases = [
        network.weight(f"transition.bias{i}", 1, size, width) for i, size in ((1, width), (2, dimension))
    ]
    start, fixed = np.zeros(inputs.ids.shape[:2], int), codebook.detach()
    vector, proposals, codes = take(fixed, start), [], []
    for projected_now in take(projected, inputs.ids).unbind(2):
        hidden = torch.baddbmm(biases[0], torch.baddbmm(projected_now, vector, first).relu(), second).relu()
        proposals.append(normalize(vector + torch.baddbmm(biases[1], hidden, third), dim=-1))
        codes.append(carrier.nearest(proposals[-1].detach(), fixed))
        vector = proposals[-1] + (take(fixed, codes[-1]) - proposals[-1]).detach()
    codes = np.stack(codes, 2)
    groups = Groups(inputs.weights, delayed(codes, start), inputs.ids)
    return Memory(torch.stack(proposals, 2), codes, codes[..., -1], codes, codebook, groups)


def gru(input_gates, state, weight, bias):
    states, size = [], state.shape[-1]
    for gates in input_gates.unbind(2):
        (both, new), (hidden_both, hidden_new) = (
            each.split(2 * size, -1) for each in (gates, torch.baddbmm(bias, state, weight))
        )
        reset, update = (both + hidden_both).sigmoid().chunk(2, -1)
        states.append(state := torch.lerp(torch.addcmul(new, reset, hidden_new).tanh(), state, update))
    return torch.stack(states, 2)


def share(vectors, values, groups):
    visits = vectors.shape[:3].numel()
    items = (vectors.reshape(visits, 1, -1) * torch.as_tensor(groups.shares).view(visits, -1, 1)).flatten(
        0, 1
    )
    pooled = values.new_zeros(groups.weights.size, items.shape[1])
    pooled = pooled.index_add(0, torch.as_tensor(groups.ids), items).view(values.shape)
    return values + (pooled - pooled.detach())


def blocked_product(inputs, weight):
    return torch.cat([product(block, weight) for block in inputs.split(BLOCK, 1)], 1)


def workloads():
    """For each gradient: what it replaces, its twin, and a training of the book's that leans on it."""
    plain, random = [learn.Imitation(), learn.Rate()], np.random.default_rng(100)
    chain, maze = bmem.tasks.memory_chain(30, 3), bmem.tasks.tmaze(50)
    arm = learn.Demonstrations(*(random.normal(size=(256, 33, channels)) for channels in (27, 4)))
    code, forecasting = (
        learn.Learner(learn.Code(), plain),
        learn.Learner(learn.Code(), [*plain, learn.Forecast(64)]),
    )
    recurrent, narrow = learn.Learner(learn.Recurrent(), plain[:1]), learn.Learner(learn.Code(), plain, 64)
    return {
        "ThroughCode": ("carriers.Code.unroll", through_code, code, chain, 64),
        "Gru": ("recurrence.Gru.apply", gru, recurrent, maze, 64),
        "_Share": ("groups._Share.apply", share, forecasting, chain, 64),
        "_BlockedProduct": ("network._BlockedProduct.apply", blocked_product, narrow, arm, 16),
    }


def both_ways(workload, seeds, updates):
    """The policies and the CPU seconds, by hand and then by autograd."""
    target, twin, learner, data, batch = workload

    def timed():
        start = time.process_time()
        return learn.train(learner, data, seeds, updates=updates, batch=batch), time.process_time() - start

    by_hand = timed()
    with patch(f"bmem.learn.{target}", twin):
        return by_hand, timed()


if __name__ == "__main__":
    for name, workload in workloads().items():
        times = [[seconds for _, seconds in both_ways(workload, range(100, 108), 20)] for _ in range(5)]
        hand, auto = 1000 / 20 * np.median(times, axis=0)
        print(
            f"{name}: {hand:.0f} ms an update of 8 seeds by hand, {auto:.0f} by autograd, {auto / hand:.2f}x"
        )
