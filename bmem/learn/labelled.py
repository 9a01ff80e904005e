"""Two learners that first label each step with a code, and then teach those labels one step at a time."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch

from bmem.arrays import relabel
from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.exact.controller import Controller
from bmem.exact.solver import certify
from bmem.learn.counting import counted, turns
from bmem.learn.cuts import contexts, with_cuts
from bmem.learn.data import Corpus, Data, checked_seeds, delayed, spaces
from bmem.learn.fitting import MOST_MISSED, NotFitted, check_fit
from bmem.learn.hardening import harden
from bmem.learn.network import usable_device
from bmem.learn.policy import Policy
from bmem.learn.propagation import Drafted, Propagation
from bmem.learn.settings import Checked
from bmem.learn.space import Space
from bmem.learn.stepwise import Teaching
from bmem.learn.threads import using_threads
from bmem.samples.coverage import coverage_of
from bmem.samples.infer import infer


def _controller(symbols: Episodes) -> Controller:
    """The certificate's, unless the episodes are a thin sample and a small machine explains them."""
    certificate = certify(symbols)
    certificate.coverage = coverage_of(certificate)
    if certificate.status != "thin":
        return certificate.controller
    try:
        inference = infer(symbols)
        explained, doubts = inference.explained, inference.warnings
    except InputError as error:
        explained, doubts = False, [f"No machine can be inferred: {error}."]
    if doubts:
        source = "inferred machine" if explained else "certificate"
        opening = f"Guided learns from the {source} of a thin sample, and may fail on new episodes."
        warnings.warn(" ".join([opening, *doubts]), NotFitted, stacklevel=3)
    return inference.controller if explained else certificate.controller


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
    """The labels are the codes of the certificate's clock-free controller, or of a thin log's machine.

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
        labels = _controller(symbols).clock_free().codes(symbols).clip(0)
        cases = relabel(labels.ravel(), symbols.observations.clip(0).ravel()).reshape(labels.shape)
        shapes = self._spaces(data, labels)
        if self.counting:
            corpus = Corpus(data, *shapes, torch.device("cpu"))
            labels = counted(labels, contexts(corpus, shapes[0]), corpus.live, turns(corpus))
        with using_threads(threads):
            policies = self.teaching.teach(data, labels, shapes, seeds, device)
        advice = "Give Teaching more updates, or check that the symbols tell what the actions depend on."
        for seed, policy in zip(seeds, policies, strict=True):
            check_fit(policy, data, f"Guided's seed {seed}", advice, cases)
        return policies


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
            draft = self._draft(corpus, seed)
            labels = harden(draft.following, draft.costs, seen, masses, self.price)
            if self.counting:
                changes = ((labels != delayed(labels)) & corpus.live).any(axis=0)
                labels = counted(labels, seen, corpus.live, turns(corpus) | changes)
            (policy,) = self.teaching.teach(data, labels, shapes, [seed], device)
            return replace(policy, losses={"Propagation": draft.losses, **policy.losses})

        with using_threads(threads):
            policies = [trained(seed) for seed in seeds]
        advice = "Unless the expert acts at random there, try other seeds, more updates or more codes."
        for seed, policy in zip(seeds, policies, strict=True):
            check_fit(policy, data, f"Marginal's seed {seed}", advice)
        return policies

    def _draft(self, corpus: Corpus, seed: int) -> Drafted:
        """The plain draft, unless it misses actions and a bridged one misses under half as many."""
        first = self.propagation.draft(corpus, seed)
        # The bridge is tuned with both ingredients, and a second try would blur a test of either.
        is_ablated = not (self.propagation.bonus and self.propagation.commit)
        if is_ablated or (missed := first.missed(corpus)) <= MOST_MISSED:
            return first
        second = self.propagation.draft(corpus, seed, bridge=True)
        return second if second.missed(corpus) < missed / 2 else first
