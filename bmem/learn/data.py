"""What a learner trains on: symbolic `Episodes` or arrays of `Demonstrations`, cut into batches."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bmem.arrays import relabel, representatives
from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.learn.space import Space
from bmem.symbols import native


@dataclass(frozen=True, eq=False)
class Demonstrations:
    """Equally likely episodes with real observations [episode, step, channel].

    Actions are real [episode, step, channel] or whole numbers from 0 [episode, step]. Whatever lies
    beyond an episode's length is ignored. `hidden` gives variables' value indices [episode, step].
    Forecasting objectives aim at `forecasts` [episode, step, later step, channel] if there are any, and
    otherwise at the recorded actions.
    """

    observations: np.ndarray
    actions: np.ndarray
    lengths: np.ndarray | None = None
    hidden: Mapping[str, np.ndarray] = field(default_factory=dict)
    forecasts: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name in ("observations", "actions", "lengths", "forecasts"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, _numbers(name, getattr(self, name)))
        object.__setattr__(self, "hidden", {name: _numbers(name, each) for name, each in self.hidden.items()})
        shape = self.observations.shape
        if len(shape) != 3 or 0 in shape:
            raise InputError(f"observations must have the shape [episode, step, channel], not {shape}")
        whole = self.actions.dtype.kind in "iu" and self.actions.ndim == 2
        if self.actions.shape[:2] != shape[:2] or not (whole or self.actions.ndim == 3):
            raise InputError(f"actions must be whole numbers of shape {shape[:2]}, or have one more axis")
        if any(values.shape != shape[:2] for values in self.hidden.values()):
            raise InputError(f"hidden values must have the shape {shape[:2]}")
        if self.forecasts is not None:
            wanted = (*shape[:2], *self.actions.shape[1:])
            if whole or self.forecasts.shape != wanted or not np.isfinite(self.forecasts).all():
                raise InputError("forecasts must be finite real actions [episode, step, later step, channel]")
        if self.lengths is not None and (
            self.lengths.shape != shape[:1] or self.lengths.min() < 1 or self.lengths.max() > shape[1]
        ):
            raise InputError(f"there must be {shape[0]} lengths, each from 1 to {shape[1]}")
        bad = ~np.isfinite(self.observations).all(2)
        bad |= self.actions < 0 if whole else ~np.isfinite(self.actions).all(2)
        if (bad & self.running).any():
            episode, step = np.argwhere(bad & self.running)[0] + 1
            raise InputError(
                f"episode {episode}, step {step} has a value that is not finite, or an action below 0"
            )

    @property
    def running(self) -> np.ndarray:
        episodes, steps = self.actions.shape[:2]
        return (
            np.arange(steps) < (np.full(episodes, steps) if self.lengths is None else self.lengths)[:, None]
        )

    @property
    def probabilities(self) -> np.ndarray:
        return np.full(len(self.actions), 1 / len(self.actions))


Data = Episodes | Demonstrations


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        array = np.asarray(native(values))
    except ValueError:
        raise InputError(f"the rows of {name} differ in length: pad them, and give lengths") from None
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold numbers, not {array.dtype}")
    return array


def checked_seeds(data: object, seeds: Iterable[int]) -> list[int]:
    """The seeds as a list, if they and the data can be trained on."""
    if not isinstance(data, Data):
        raise InputError(f"training needs Episodes or Demonstrations, not {type(data).__name__}")
    seeds = list(seeds) if isinstance(seeds, Iterable) else []
    if not seeds or not all(isinstance(seed, Integral) and seed >= 0 for seed in seeds):
        raise InputError("training needs at least one seed, and seeds are a list of whole numbers from 0")
    return seeds


def spaces(data: Data) -> tuple[Space, Space]:
    """The observations' and the actions' spaces. A symbol's raw features are used as they are."""
    if isinstance(data, Demonstrations):
        observations, actions = data.observations[data.running], data.actions[data.running]
        discrete = actions.ndim == 1
        return Space.fitted(observations), (
            Space(tuple(map(str, range(int(actions.max()) + 1)))) if discrete else Space.fitted(actions)
        )
    given = {symbol: value for symbol, value in data.action_values.items() if symbol in data.action_symbols}
    acting = Space(data.action_symbols, values=given)
    if data.features is None:
        return Space(data.observation_symbols), acting
    channels = data.features.shape[1]
    return Space((), (0.0,) * channels, (1.0,) * channels), acting


@dataclass
class Batch:
    """Some episodes for each seed. Ids are [seed, episode, step]; they index tables [seed, row, channel].

    An *input* is an observation with the previous action: `pairs` lists both ids for each. Action 0 is
    the blank before the first step. `weights` sum to 1 for each seed, and are 0 after an episode's end.
    """

    observations: Tensor
    actions: Tensor
    pairs: np.ndarray
    observation_ids: np.ndarray
    action_ids: np.ndarray
    input_ids: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    corpus: Corpus

    def hidden(self, variable: str) -> np.ndarray:
        """One of the data's hidden variables, [seed, episode, step]."""
        known = self.corpus.data.hidden
        if variable not in known:
            raise InputError(f"there is no hidden variable {variable!r}; the data has {sorted(known)}")
        return known[variable][self.rows]


class Corpus:
    """Data encoded once. Symbols keep one table row each; real values have a row for each visit."""

    def __init__(self, data: Data, observing: Space, acting: Space, device: torch.device) -> None:
        self.data, self.running, self.symbolic = data, data.running, isinstance(data, Episodes)
        self.acting, self.live = acting, self.running & (data.probabilities > 0)[:, None]
        if isinstance(data, Episodes):
            tables = (
                observing.encode_symbols(data.observation_symbols, "observation")
                if observing.symbols or data.features is None
                else observing.encode(data.features, "row of features"),
                acting.encode_symbols(data.action_symbols, "action"),
            )
            self.observation_ids, self.action_ids = data.observations.clip(0), data.actions + 1
        else:
            tables = (
                observing.encode(data.observations[self.running], "observation"),
                acting.encode(data.actions[self.running], "action"),
            )
            self.observation_ids = self.running.cumsum().reshape(self.running.shape) - 1
            self.action_ids = (self.observation_ids + 1) * self.running
        self.observations = torch.as_tensor(tables[0], dtype=torch.float32, device=device)
        self.actions = torch.as_tensor(
            np.pad(tables[1], ((1, 0), (0, 0))), dtype=torch.float32, device=device
        )
        pairs = np.stack([self.observation_ids.ravel(), delayed(self.action_ids).ravel()])
        inputs = relabel(*pairs)
        self.input_ids, self.pairs = inputs.reshape(self.running.shape), pairs[:, representatives(inputs)]

    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each kind of episode, in order, and each row's kind. Hidden values count."""
        data, lengths = self.data, self.running.sum(axis=1)
        arrays = [data.observations, data.actions, *data.hidden.values()]
        if isinstance(data, Demonstrations) and data.forecasts is not None:
            arrays.append(data.forecasts)
        kinds = [0] * len(lengths)
        for array in arrays:
            numbers: dict[tuple[int, bytes], int] = {}
            keys = zip(kinds, (row[:n].tobytes() for row, n in zip(array, lengths, strict=True)), strict=True)
            kinds = [numbers.setdefault(key, len(numbers)) for key in keys]
            if len(numbers) == len(kinds):
                break
        return np.unique(kinds, return_index=True)[1], np.array(kinds)

    @cached_property
    def forecasts(self) -> Tensor | None:
        """A standardised row for each (episode, step, later step), if the data has forecasts."""
        if isinstance(self.data, Episodes) or self.data.forecasts is None:
            return None
        rows = self.acting.encode(self.data.forecasts.reshape(-1, self.acting.size), "forecast")
        return torch.as_tensor(rows, dtype=torch.float32, device=self.actions.device)

    @cached_property
    def mean_episode(self) -> Tensor:
        """The mean standardised action at each step."""
        totals = self.actions[torch.as_tensor(self.action_ids)].sum(0)
        return totals / torch.as_tensor(self.running.sum(0).clip(1)[:, None]).to(totals)

    @cached_property
    def futures(self) -> np.ndarray:
        """Equal at a step for episodes that agree from that step to their ends."""
        ids = [np.zeros(len(self.running), int)]
        for observations, actions in zip(self.observation_ids.T[::-1], self.action_ids.T[::-1], strict=True):
            ids.append(relabel(ids[-1], observations, actions))
        return np.stack(ids[:0:-1], axis=1)

    def batch(self, rows: np.ndarray, masses: np.ndarray) -> Batch:
        """The episodes `rows[seed]`, with these weights."""
        weights = masses[..., None] * self.running[rows]
        weights = weights / weights.sum((1, 2), keepdims=True)
        ids = [self.observation_ids[rows], self.action_ids[rows], self.input_ids[rows]]
        if self.symbolic:
            tables = [table.expand(len(rows), -1, -1) for table in (self.observations, self.actions)]
            pairs = self.pairs
        else:
            wanted = ids[0].reshape(len(rows), -1), np.pad(ids[1].reshape(len(rows), -1), ((0, 0), (1, 0)))
            tables = [self.observations[torch.as_tensor(wanted[0])], self.actions[torch.as_tensor(wanted[1])]]
            visits = np.broadcast_to(np.arange(weights[0].size).reshape(weights.shape[1:]), weights.shape)
            ids, pairs = (
                [visits, visits + 1, visits],
                np.stack([visits[0].ravel(), delayed(visits[0] + 1).ravel()]),
            )
        pairs = np.repeat(pairs[:, None], len(rows), axis=1)
        return Batch(tables[0], tables[1], pairs, ids[0], ids[1], ids[2], weights, rows, self)


def delayed(ids: np.ndarray, first: np.ndarray | int = 0) -> np.ndarray:
    """Each step's previous value."""
    shifted = np.empty_like(ids)
    shifted[..., 0], shifted[..., 1:] = first, ids[..., :-1]
    return shifted
