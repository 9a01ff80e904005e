"""Two learners that first label each step with a code, and then teach those labels one step at a time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch

from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.exact.solver import certify
from bmem.learn.counting import counted, turns
from bmem.learn.cuts import contexts, with_cuts
from bmem.learn.data import Corpus, Data, checked_seeds, delayed, spaces
from bmem.learn.hardening import harden
from bmem.learn.network import usable_device
from bmem.learn.policy import Policy
from bmem.learn.propagation import Propagation
from bmem.learn.settings import Checked
from bmem.learn.space import Space
from bmem.learn.stepwise import Teaching
from bmem.learn.threads import using_threads


@dataclass(frozen=True, kw_only=True)
class Labelled(Checked):
    """What both learners share. `cuts` and `counting` switch two of their ingredients."""

    teaching: Teaching = Teaching()
    cuts: bool = True
    counting: bool = True

    def _spaces(self, data: Data, labels: np.ndarray | None = None) -> tuple[Space, Space]:
        return with_cuts(data, labels) if self.cuts else spaces(data)


@dataclass(frozen=True, kw_only=True)
class Guided(Labelled):
    """The labels are the codes of the certificate's clock-free controller.

    >>> cues = Episodes.from_rows([[(cue, "wait"), ("blank", "wait"), ("go", cue)] for cue in "ab"])
    >>> (policy,) = Guided(teaching=Teaching(updates=100)).train(cues)
    >>> policy.success(cues)
    1.0
    """

    def train(
        self,
        data: Data,
        seeds: Iterable[int] = (0,),
        symbols: Episodes | None = None,
        device: str = "cpu",
        threads: int = 1,
    ) -> list[Policy]:
        """`symbols` are the same episodes in symbols. `Episodes` are their own."""
        seeds, symbols = checked_seeds(data, seeds), data if symbols is None else symbols  # type: ignore[assignment]
        if not isinstance(symbols, Episodes):
            raise InputError("guided training on Demonstrations needs symbols: the same episodes as Episodes")
        if not np.array_equal(symbols.running, data.running):
            raise InputError("the symbols must have the same episodes as the data, each of the same length")
        labels = certify(symbols).controller.clock_free().codes(symbols).clip(0)
        shapes = self._spaces(data, labels)
        if self.counting:
            corpus = Corpus(data, *shapes, torch.device("cpu"))
            labels = counted(labels, contexts(corpus, shapes[0]), corpus.live, turns(corpus))
        with using_threads(threads):
            return self.teaching.teach(data, labels, shapes, seeds, device)


@dataclass(frozen=True, kw_only=True)
class Marginal(Labelled):
    """The labels are hardened from a distribution over codes. A bit must save `price` nats to be kept."""

    propagation: Propagation = Propagation()
    price: float = 0.25

    def train(
        self, data: Data, seeds: Iterable[int] = (0,), device: str = "cpu", threads: int = 1
    ) -> list[Policy]:
        seeds, shapes = checked_seeds(data, seeds), self._spaces(data)
        corpus = Corpus(data, *shapes, usable_device(device))
        seen = contexts(corpus, shapes[0])
        masses = corpus.live * data.probabilities[:, None]

        def trained(seed: int) -> Policy:
            following, costs, losses = self.propagation.draft(corpus, seed)
            labels = harden(following, costs, seen, masses, self.price)
            if self.counting:
                changes = ((labels != delayed(labels)) & corpus.live).any(axis=0)
                labels = counted(labels, seen, corpus.live, turns(corpus) | changes)
            (policy,) = self.teaching.teach(data, labels, shapes, [seed], device)
            return replace(policy, losses={"Propagation": losses, **policy.losses})

        with using_threads(threads):
            return [trained(seed) for seed in seeds]
