"""The paper's learner (§3.1, B.2, D.1) in plain PyTorch. The stacked engine is tested against it."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot, pad

from bmem.learn.settings import check_numbers, check_shape, fade
from bmem.learn.threads import using_threads


def mlp(*sizes: int) -> nn.Sequential:
    """Linear layers of these sizes, with a ReLU between each two."""
    layers = [layer for pair in pairwise(sizes) for layer in (nn.ReLU(), nn.Linear(*pair))]
    return nn.Sequential(*layers[1:])


class Remembered(NamedTuple):
    vectors: Tensor  # [episode, step, dimension], for a policy to read
    codes: Tensor  # [episode, step], for an audit
    loss: Tensor  # to add to your own
    state: Tensor  # [episode, dimension], to go on from


class CodeMemory(nn.Module):
    """A recurrent layer whose whole state is one of `size` codes. Each bit of it costs `beta`.

    >>> CodeMemory(5)(torch.zeros(2, 7, 5)).vectors.shape
    torch.Size([2, 7, 32])
    """

    updates: Tensor
    usage: Tensor

    def __init__(
        self, input_size: int, size: int = 16, dimension: int = 32, *, width: int = 128,
        observation_size: int | None = None, sphere: bool = False,
        beta: float = 1e-3, ramp: float = 1000, reset_until: float = 1000,
    ) -> None:  # fmt: skip
        super().__init__()
        check_numbers(True, input_size=input_size, size=size, dimension=dimension, width=width)
        check_numbers(False, beta=beta, ramp=ramp, reset_until=reset_until)
        self.input_size, self.observation_size = input_size, observation_size or input_size
        self.sphere, self.beta, self.ramp, self.reset_until = sphere, beta, ramp, reset_until
        self.codebook = nn.Parameter(0.5 * torch.randn(size, dimension))
        self.transition = mlp(dimension + input_size, width, width, dimension)
        self.prior = mlp(self.observation_size, width, size)
        self.register_buffer("updates", torch.tensor(0))
        self.register_buffer("usage", torch.zeros(size))

    def forward(
        self, inputs: Tensor, state: Tensor | None = None, *,
        observations: Tensor | None = None, weights: Tensor | None = None,
    ) -> Remembered:  # fmt: skip
        """The prior reads `observations`, or else the inputs. `weights` [episode, step] are 0 on padding."""
        check_shape("inputs", inputs, "episode", "step", self.input_size)
        observations = inputs.detach() if observations is None else observations
        weights = torch.ones_like(inputs[..., 0]) if weights is None else weights.to(inputs)
        check_shape("observations", observations, *inputs.shape[:2], self.observation_size)
        check_shape("weights", weights, *inputs.shape[:2])
        training = self.training and torch.is_grad_enabled()
        if training and state is None:  # New episodes are a new update.
            self._begin_update()
        codebook = self.code_vectors()
        vector = codebook[0].detach().expand(len(inputs), -1) if state is None else state
        check_shape("state", vector, len(inputs), codebook.shape[1])

        # Only the code crosses time. Its gradient goes straight through the rounding, to the proposal.
        lengths, steps = codebook.square().sum(-1), []
        for inputs_now in inputs.unbind(1):
            proposal = vector + self.transition(torch.cat([vector, inputs_now], -1))
            proposal = normalize(proposal) if self.sphere else proposal
            code = (2 * proposal @ codebook.T - lengths).argmax(-1)  # The nearest.
            vector = codebook.detach()[code] + (proposal - proposal.detach())
            steps.append((proposal, code, vector))
        proposals, codes, vectors = (torch.stack(column, 1) for column in zip(*steps, strict=True))

        # Codes move toward their proposals, and proposals more gently toward their codes.
        chosen = codebook[codes]
        quantisation = (chosen - proposals.detach()).square() + 0.25 * (proposals - chosen.detach()).square()

        # The rate is -log2 r(code | observation). A softmax of the distances lends the choice a gradient.
        soft = (2 * proposals @ codebook.T - lengths).softmax(-1)
        hard = one_hot(codes, len(codebook))
        log_prior = self.prior(observations).log_softmax(-1)
        bits = -((hard + soft - soft.detach()) * log_prior).sum(-1) / math.log(2)
        beta = self.beta * (min(1, int(self.updates) / self.ramp) if self.ramp else 1)
        loss = (weights * (quantisation.sum(-1) + beta * bits)).sum() / weights.sum().clamp(min=1e-30)
        if training:
            self.usage += (weights.detach()[..., None] * hard).sum((0, 1))
        return Remembered(vectors, codes, loss, vector)

    def step(self, inputs: Tensor, state: Tensor | None = None, **more: Tensor) -> Remembered:
        """One step of each episode: as a call, with no step axis in what it takes and gives."""
        check_shape("inputs", inputs, "episode", self.input_size)
        vectors, codes, loss, state = self(inputs[:, None], state, **{k: v[:, None] for k, v in more.items()})
        return Remembered(vectors[:, 0], codes[:, 0], loss, state)

    def code_vectors(self) -> Tensor:
        return normalize(self.codebook) if self.sphere else self.codebook

    def _begin_update(self) -> None:
        """Every 50 updates, move each unused code next to the code of a random step, which it may split."""
        if self.updates % 50 == 0 and self.updates < self.reset_until and self.usage.any():
            unused = self.usage == 0
            used = self.code_vectors().detach()[torch.multinomial(self.usage, len(unused), replacement=True)]
            # Through `data`, since an earlier call's backward pass may be still to come.
            self.codebook.data[unused] = (used + 0.01 * torch.randn_like(used))[unused]
            self.usage.zero_()
        self.updates += 1


class PlainLearner(nn.Module):
    """The authors' network, for episodes of `steps` steps. `memory` are the options of `CodeMemory`.

    Actions are whole numbers below `action_size`, or that many standardised real numbers.
    """

    def __init__(
        self, observation_size: int, action_size: int, steps: int, width: int = 128, **memory: Any
    ) -> None:
        super().__init__()
        self.action_size, self.width = action_size, width
        self.observation, self.action = mlp(observation_size, width, 32), mlp(action_size, width, 32)
        memory = {"sphere": True, "width": width} | memory
        self.memory = CodeMemory(64, observation_size=observation_size, **memory)
        read = 32 + self.memory.codebook.shape[1]
        self.policy = mlp(read, width, width, action_size)
        self.offset, self.forecast = nn.Embedding(steps, 16), mlp(read + 16, width, action_size)

    def forward(self, observations: Tensor, actions: Tensor) -> tuple[Tensor, Remembered]:
        """What the heads read at each step, given the recorded actions before it; and the memory."""
        taken = actions if actions.is_floating_point() else one_hot(actions.long(), self.action_size)
        check_shape("observations", observations, "episode", "step", self.memory.observation_size)
        check_shape("actions", taken, *observations.shape[:2], self.action_size)
        seen = self.observation(observations)
        previous = self.action(pad(taken.to(seen), (0, 0, 1, -1)))
        memory = self.memory(torch.cat([seen, previous], -1), observations=observations)
        return torch.cat([seen, memory.vectors], -1), memory

    def loss(
        self, observations: Tensor, actions: Tensor, forecast: float = 0,
        forecasts: Tensor | None = None, offsets: Tensor | None = None,
    ) -> Tensor:  # fmt: skip
        """Imitation, the memory's own loss, and `forecast` times that of predicting a later action.

        The head aims at a teacher's `forecasts` [episode, step, later step, channel], or else at the actions.
        """
        read, memory = self(observations, actions)
        channels = self.action_size if actions.is_floating_point() else 1
        loss = errors(self.policy(read), actions).mean() / channels + memory.loss
        if not forecast or (steps := actions.shape[1]) == 1:
            return loss
        episode, now = torch.arange(len(actions))[:, None], torch.arange(steps)
        offsets = torch.randint(1, steps, actions.shape[:2]) if offsets is None else offsets
        later = (now + offsets).clamp(max=steps - 1)
        targets = actions[episode, later] if forecasts is None else forecasts[episode, now, later]
        guesses = self.forecast(torch.cat([read, self.offset(offsets.to(read.device) - 1)], -1))
        inside = (now + offsets < steps).to(read)  # An offset past the end counts as no error.
        return loss + forecast * (errors(guesses, targets) * inside).mean()

    def fit(
        self, observations: Tensor, actions: Tensor, forecasts: Tensor | None = None, *, forecast: float = 1,
        updates: int = 10_000, batch: int = 448, learning_rate: float = 3e-4, threads: int | None = None,
    ) -> list[float]:  # fmt: skip
        """Train as the authors do, and return each update's loss."""
        check_numbers(True, updates=updates, batch=batch)
        optimiser, losses = torch.optim.Adam(self.parameters(), learning_rate, fused=True), []
        clipped = [p for name, p in self.named_parameters() if not name.startswith(("offset", "forecast"))]
        self.memory.reset_until = int(self.memory.updates) + updates / 2
        self.train()
        with using_threads(threads, batch * actions.shape[1], self.width):
            for update in range(updates):
                rows = torch.randint(len(actions), (batch,))
                weight = forecast * fade((0.6, 0.8), update / updates)
                taught = None if forecasts is None else forecasts[rows]
                loss = self.loss(observations[rows], actions[rows], weight, taught)
                optimiser.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(clipped, 5)
                optimiser.step()
                losses.append(loss.item())
        self.eval()
        return losses


def errors(outputs: Tensor, actions: Tensor) -> Tensor:
    """At each step, the squared error of real actions, or the cross-entropy of whole ones."""
    if actions.is_floating_point():
        return (outputs - actions).square().sum(-1)
    return cross_entropy(outputs.movedim(-1, 1), actions.long(), reduction="none")
