"""The authors' pixel learner, and its forecaster. Each trains a convolutional encoder of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, conv2d

from bmem.learn import Learner, Rate, forecast
from bmem.learn.data import spaces
from bmem.learn.forecaster import Forecasts
from bmem.learn.learner import EMBEDDING, Pass
from bmem.learn.network import Network
from bmem.learn.space import Space
from bmem.runs.recipes.bench import Bench
from bmem.runs.resuming import checkpoints

CHANNELS = [7, *range(17, 27)]
"""What is seen besides the image: the hand's opening, the cue and the phase."""
KERNELS, POOLED = (5, 5, 3), 4


@dataclass
class Album:
    """Frames are kept here as bytes, and an observation's first channel is its frame's number.

    As real numbers, one set of demonstrations would take gigabytes. A frame loses a `margin` of pixels all
    round, and each square of `shrink` pixels a side becomes its mean.
    """

    margin: int = 0
    shrink: int = 1
    frames: np.ndarray | None = None
    count: int = 0

    def encode(self, observations: np.ndarray, images: np.ndarray) -> np.ndarray:
        inside = slice(self.margin, images.shape[-2] - self.margin)
        side = (inside.stop - inside.start) // self.shrink
        squares = images[..., inside, inside, :].reshape(-1, side, self.shrink, side, self.shrink, 3)
        new = squares.sum(axis=(2, 4), dtype=np.uint16) // self.shrink**2
        start, self.count = self.count, self.count + len(new)
        if self.frames is None or self.count > len(self.frames):
            kept, self.frames = self.frames, np.zeros((2 * self.count, *new.shape[1:]), np.uint8)
            if kept is not None:
                self.frames[:start] = kept[:start]
        self.frames[start : self.count] = new
        numbers = np.arange(start, self.count).reshape(*observations.shape[:-1], 1)
        return np.concatenate([numbers, observations[..., CHANNELS]], axis=-1)

    def look_up(self, standardised: Tensor, space: Space) -> Tensor:
        """[..., height, width, color], from 0 to 1."""
        assert self.frames is not None
        numbers = standardised.cpu().numpy().astype(float) * space.scale[0] + space.mean[0]
        frames = torch.as_tensor(self.frames[numbers.round().astype(int)], device=standardised.device)
        return frames.float().div_(255)


@dataclass(frozen=True)
class PixelLearner(Learner):
    album: Album = field(default_factory=Album)
    filters: tuple[int, ...] = (32, 64, 64)

    def embed(self, network: Network, spaces: tuple[Space, Space], *tables: Tensor) -> list[Tensor]:
        observations, actions = tables
        seen = self._convolved(network, self.album.look_up(observations[..., 0], spaces[0]))
        halves = (("image", seen), ("channels", observations[..., 1:]))
        hidden = [(network.dense(name, values, self.width).relu(), None) for name, values in halves]
        size = self.embedding or EMBEDDING
        return [network.linear("observation", hidden, size), network.mlp("action", [(actions, None)], size)]

    def _convolved(self, network: Network, frames: Tensor) -> Tensor:
        """One seed at a time, and with color as the last axis in memory, is fastest on a CPU."""
        maps, inputs = list(frames.permute(0, 1, 4, 2, 3)), frames.shape[-1]
        for layer, (outputs, side) in enumerate(zip(self.filters, KERNELS, strict=True)):
            fan_in = inputs * side * side
            weights = network.weight(f"encoder.{layer}", outputs, fan_in, fan_in)
            biases = network.weight(f"encoder.bias{layer}", 1, outputs, fan_in)
            maps = [
                conv2d(each, weight.view(outputs, inputs, side, side), bias[0], 2, side // 2).relu_()
                for each, weight, bias in zip(maps, weights, biases, strict=True)
            ]
            inputs = outputs
        return torch.stack([_pooled(each) for each in maps])


def _pooled(maps: Tensor) -> Tensor:
    """A row of features for each frame, from at most `POOLED` places a side."""
    small = adaptive_avg_pool2d(maps, POOLED) if maps.shape[-1] > POOLED else maps
    return small.permute(0, 2, 3, 1).flatten(1)


@dataclass(frozen=True)
class BlindRate(Rate):
    """Its prior reads the plain channels alone."""

    def prior(self, run: Pass, size: int) -> Tensor:
        return run.network.mlp("prior", [(run.batch.observations[..., 1:], None)], size)


class FrameEncoder(nn.Module):
    """The forecaster's eyes: a frame's number gives way to what convolutions make of the frame."""

    def __init__(self, album: Album, space: Space, filters: Sequence[int], width: int) -> None:
        super().__init__()
        self.album, self.space, self.convolutions = album, space, nn.Sequential()
        for inputs, outputs, side in zip((3, *filters), filters, KERNELS, strict=False):
            self.convolutions.extend([nn.Conv2d(inputs, outputs, side, 2, side // 2), nn.ReLU()])
        self.linear = nn.LazyLinear(width)

    def forward(self, observations: Tensor) -> Tensor:
        frames = self.album.look_up(observations[..., 0], self.space).flatten(0, 1).permute(0, 3, 1, 2)
        seen = self.linear(_pooled(self.convolutions(frames))).relu()
        return torch.cat([seen.unflatten(0, observations.shape[:2]), observations[..., 1:]], dim=2)


@dataclass(frozen=True)
class PixelBench(Bench):
    """Its `encode` must be the album's. Its forecaster sees what the policy sees."""

    album: Album = field(default_factory=Album)

    def _forecasts(self, seed: int) -> Forecasts:
        sizes, data = self.settings, self.training_data
        return forecast(
            data,
            seed,
            updates=sizes["teacher"],
            batch=sizes["teacher_batch"],
            width=sizes["width"],
            learning_rate=sizes["teacher_rate"],
            decay=sizes["teacher_decay"],
            encoder=partial(FrameEncoder, self.album, spaces(data)[0], sizes["filters"], sizes["width"]),
            device=sizes["device"],
            checkpoints=checkpoints(),
        )
