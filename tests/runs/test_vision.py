"""The pixel learner's encoders, against plain PyTorch."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from bmem import learn
from bmem.learn.data import Corpus, spaces
from bmem.runs.recipes.vision import CHANNELS, KERNELS, Album, BlindRate, FrameEncoder, PixelLearner

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.integers(256, size=(6, 3, 40, 40, 3), dtype=np.uint8)
OBSERVATIONS, ACTIONS = RANDOM.normal(size=(6, 3, 27)), RANDOM.normal(size=(6, 3, 2))


@pytest.fixture(scope="module")
def trained():
    album = Album()
    album.encode(OBSERVATIONS[:1], 255 - IMAGES[:1])  # Numbers need not start at 0, and the album must grow.
    data = learn.Demonstrations(album.encode(OBSERVATIONS, IMAGES), ACTIONS)
    learner = PixelLearner(learn.Code(), [learn.Imitation(), BlindRate()], 8, album=album, filters=(3, 4, 5))
    return data, [learn.train(learner, data, [0, 1], updates=3, learning_rate=step) for step in (0, 0.01)]


def test_the_encoder_is_trained_and_the_prior_reads_no_frame(trained):
    _, (before, after) = trained
    for layer in range(3):
        assert not torch.equal(*(each[1].weights[f"encoder.{layer}"] for each in (before, after)))
    assert after[0].weights["prior.hidden0.0"].shape[1] == len(CHANNELS)


def test_a_seed_of_a_stack_sees_its_own_frames_through_a_plain_convolutional_network(trained):
    data, (_, policies) = trained
    policy, rows = policies[1], np.array([[0, 1], [4, 2]])
    network = policy.network
    network.weights = {name: torch.cat([each.weights[name] for each in policies]) for name in policy.weights}
    batch = Corpus(data, *policy.spaces, network.device).batch(rows, np.ones((2, 2)))
    frames = policy.learner.album.look_up(batch.observations[..., 0], policy.spaces[0])
    maps = torch.as_tensor(IMAGES[[4, 2]] / 255).float().flatten(0, 1).permute(0, 3, 1, 2)
    for layer, (outputs, side) in enumerate(zip((3, 4, 5), KERNELS, strict=True)):
        plain = nn.Conv2d(maps.shape[1], outputs, side, stride=2, padding=side // 2)
        plain.weight.data = policy.weights[f"encoder.{layer}"].view_as(plain.weight)
        plain.bias.data = policy.weights[f"encoder.bias{layer}"].flatten()
        maps = plain(maps).relu()
    expected = nn.AdaptiveAvgPool2d(4)(maps).permute(0, 2, 3, 1).flatten(1)
    assert expected.any() and torch.allclose(
        policy.learner._convolved(network, frames)[1], expected, atol=1e-6
    )


def test_an_album_keeps_the_middle_of_a_frame_and_averages_its_squares():
    album = Album(margin=4, shrink=2)
    album.encode(OBSERVATIONS, IMAGES)
    middle = torch.as_tensor(IMAGES[..., 4:36, 4:36, :]).float().flatten(0, 1).permute(0, 3, 1, 2)
    assert np.array_equal(album.frames[: album.count], nn.AvgPool2d(2)(middle).floor().permute(0, 2, 3, 1))


def test_a_forecaster_learns_a_cue_that_only_the_frames_show():
    sides = RANDOM.integers(2, size=64)
    images, actions = np.zeros((64, 3, 8, 8, 3), np.uint8), np.zeros((64, 3, 1))
    images[sides == 1, 0, :4], actions[:, 2, 0] = 255, 2 * sides - 1

    def error(shown):
        album = Album()
        data = learn.Demonstrations(album.encode(np.zeros((64, 3, 27)), shown), actions)
        encoder = partial(FrameEncoder, album, spaces(data)[0], (4, 4, 4), 8)
        forecasts = learn.forecast(data, updates=150, width=16, learning_rate=1e-2, encoder=encoder)
        return np.abs(forecasts.actions[:, 1, 2] - actions[:, 2]).mean()

    assert error(images) < 0.1 and error(0 * images) > 0.9
