"""The forecaster (the paper's §5.2): a teacher that predicts every later action from the whole history."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bmem.errors import InputError
from bmem.learn.checkpoints import Checkpoint
from bmem.learn.data import Demonstrations, spaces
from bmem.learn.network import usable_device
from bmem.learn.settings import Schedule, check_number, check_numbers, fade
from bmem.learn.threads import using_threads

HEADS, LAYERS = 4, 2
MAX_BYTES = 2**32


@dataclass(frozen=True, eq=False)
class Forecasts:
    """What a trained forecaster makes of each history in its demonstrations.

    `actions[episode, t, s]` is its prediction, made at step t, of the action at step s. It means nothing
    for s before t. `states` [episode, step, width] are what it made them from.
    """

    actions: np.ndarray
    states: np.ndarray


class _Forecaster(nn.Module):
    def __init__(self, encoder: nn.Module, inputs: int, steps: int, channels: int, width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.token = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width))
        self.positions = nn.Parameter(0.02 * torch.randn(steps, width))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(width, HEADS, 2 * width, dropout=0, batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        )
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, steps * channels)

    def forward(self, observations: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        inputs = torch.cat([self.encoder(observations), previous], dim=2)
        stream, steps = self.token(inputs) + self.positions, inputs.shape[1]
        mask = nn.Transformer.generate_square_subsequent_mask(steps, inputs.device)
        for block in self.blocks:
            stream = block(stream, mask, is_causal=True)
        states = self.norm(stream)
        return self.head(states).unflatten(-1, (steps, -1)), states


@torch.enable_grad()
def forecast(
    data: Demonstrations,
    seed: int = 0,
    *,
    updates: int = 1000,
    batch: int = 16,
    width: int = 64,
    learning_rate: float = 2e-3,
    decay: Schedule | None = (0.5, 1),
    horizon: int | None = None,
    encoder: Callable[[], nn.Module] = nn.Identity,
    device: str = "cpu",
    threads: int | None = None,
    checkpoints: str | Path | None = None,
) -> Forecasts:
    """Train a causal Transformer on real actions, told of no cue or event, and keep its predictions.

    With a `horizon` it learns only that many actions, from the present one on. At 1 it merely imitates.
    `encoder` makes a module that turns standardised observations [episode, step, channel] into features, and
    is trained with the rest. `decay` and `checkpoints` are as in `train`.
    """
    if not isinstance(data, Demonstrations) or data.actions.ndim != 3:
        raise InputError("a forecaster needs Demonstrations with real actions")
    horizon = data.actions.shape[1] if horizon is None else horizon
    check_numbers(True, updates=updates, batch=batch, width=width, horizon=horizon)
    check_number("learning_rate", learning_rate, whole=False)
    episodes, steps, channels = data.actions.shape
    if width % HEADS or 4 * data.actions.size * steps > MAX_BYTES:
        limit = f"{MAX_BYTES // 2**30} GiB"
        raise InputError(f"a forecaster needs a width that {HEADS} divides, and forecasts of at most {limit}")
    target, (observing, acting) = usable_device(device), spaces(data)
    seen, done = (
        np.where(data.running[..., None], space.standardise(values), 0)
        for values, space in ((data.observations, observing), (data.actions, acting))
    )
    observations, previous, actions, running = (
        torch.as_tensor(array, dtype=torch.float32, device=target)
        for array in (seen, np.pad(done, ((0, 0), (1, 0), (0, 0)))[:, :-1], done, data.running)
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        front = encoder().to(target)
        features = front(observations[:1]).shape[2]
        model = _Forecaster(front, features + channels, steps, channels, width).to(target)
    optimiser, stream = torch.optim.Adam(model.parameters(), fused=True), np.random.default_rng(seed)
    ahead = torch.ones(steps, steps, device=target).triu().tril(horizon - 1)
    options = updates, batch, width, learning_rate, decay, horizon
    checkpoint = Checkpoint(checkpoints, data, seed, options, encoder)
    with using_threads(threads, batch * steps, width):
        for update in range(_resume(checkpoint, model, optimiser, stream), updates):
            rows = torch.as_tensor(stream.integers(episodes, size=batch))
            errors = (model(observations[rows], previous[rows])[0] - actions[rows, None]).square().sum(-1)
            weights = ahead * running[rows, None]
            optimiser.zero_grad()
            ((errors * weights).sum() / weights.sum()).backward()
            optimiser.param_groups[0]["lr"] = learning_rate * fade(decay, update / updates)
            optimiser.step()
            if checkpoint.is_due(last=update + 1 == updates):
                moments = optimiser.state_dict()["state"]
                tensors = {f"{at}/{key}": value for at in moments for key, value in moments[at].items()}
                checkpoint.write(
                    model.state_dict() | tensors, done=update + 1, stream=stream.bit_generator.state
                )
        with torch.no_grad():
            outputs = map(model, observations.split(64), previous.split(64))
            predicted, states = (torch.cat(parts).cpu().numpy() for parts in zip(*outputs, strict=True))
    scale, mean = np.array([acting.scale, acting.mean], np.float32)
    return Forecasts(predicted * scale + mean, states)


def _resume(
    checkpoint: Checkpoint, model: nn.Module, optimiser: torch.optim.Optimizer, stream: np.random.Generator
) -> int:
    """Put back whatever the checkpoint holds, and return the number of updates made."""
    if (found := checkpoint.read()) is None:
        return 0
    saved, state = found
    model.load_state_dict({name: saved.pop(name) for name in model.state_dict()})
    moments: dict[int, dict[str, Tensor]] = {}
    for name, value in saved.items():
        at, key = name.split("/")
        moments.setdefault(int(at), {})[key] = value
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    stream.bit_generator.state = state["stream"]
    return state["done"]
