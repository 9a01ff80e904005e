"""Cuts: yes-or-no features that set apart the levels of a noise-free channel, however close they lie."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from bmem.arrays import relabel
from bmem.learn.data import Corpus, Data, delayed, spaces
from bmem.learn.space import Space

MOST_CUTS = 15
LEAST_JUMP = 0.1


def with_cuts(data: Data, labels: np.ndarray | None = None) -> tuple[Space, Space]:
    """The data's spaces, with cuts in each observation channel whose values recur.

    A channel with few levels is cut between all of them. One with many is cut where the mean action, or the
    chance that the label changes, jumps most.
    """
    observing, acting = spaces(data)
    if observing.symbols:
        return observing, acting
    corpus = Corpus(data, observing, acting, torch.device("cpu"))
    live = corpus.live
    masses = np.broadcast_to(data.probabilities[:, None], live.shape)[live]
    targets = list(corpus.actions.numpy()[corpus.action_ids[live]].T)
    if labels is not None:
        targets.append((labels != delayed(labels))[live])
    cuts: list[tuple[int, float]] = []
    for channel, values in enumerate(corpus.observations.numpy()[corpus.observation_ids[live]].T):
        levels, level = np.unique(values, return_inverse=True)
        if not corpus.symbolic and len(levels) > max(2, len(values) // 16):
            continue
        gaps = np.arange(len(levels) - 1)
        if len(gaps) > MOST_CUTS:
            means = [np.bincount(level, masses * target) / np.bincount(level, masses) for target in targets]
            jumps = np.abs(np.diff(means)).max(axis=0)
            gaps = np.sort(np.argsort(-jumps, kind="stable")[: min(MOST_CUTS, (jumps > LEAST_JUMP).sum())])
        cuts += [(channel, float(levels[gap] / 2 + levels[gap + 1] / 2)) for gap in gaps]
    channels, places = zip(*cuts, strict=True) if cuts else ((), ())
    return replace(observing, cut_channels=channels, cut_levels=places), acting


def contexts(corpus: Corpus, observing: Space) -> np.ndarray:
    """Number each visit [episode, step] by what it shows for certain: its symbol, or its side of each cut."""
    if observing.symbols:
        return corpus.observation_ids
    sides = corpus.observations[:, observing.size :].cpu().numpy().astype(np.int8)
    return relabel(np.zeros(len(sides), int), *sides.T)[corpus.observation_ids]
