"""How observations and actions become vectors, and how a chosen action becomes a value again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bmem.errors import InputError
from bmem.symbols import Lookup, native, spell, value_of

MAX_SYMBOLS = 4096


@dataclass(frozen=True)
class Space:
    """How observations or actions become vectors: `symbols` one-hot, or else numbers standardised.

    Numbers are followed by an entry for each cut, which says whether that channel lies above that level.
    `values` maps an action's symbol to what the expert gave, where that is known.
    """

    symbols: tuple[str, ...] = ()
    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    cut_channels: tuple[int, ...] = ()
    cut_levels: tuple[float, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        if len(self.symbols) > MAX_SYMBOLS:
            raise InputError(
                f"there are {len(self.symbols):,} symbols, and a policy takes at most {MAX_SYMBOLS:,}: "
                "give the episodes features, or train on Demonstrations"
            )
        if len(self.scale) != len(self.mean) or not all(scale > 0 for scale in self.scale):
            raise InputError("each channel needs a mean and a positive scale")
        if len(self.cut_channels) != len(self.cut_levels) or set(self.cut_channels) - set(
            range(len(self.mean))
        ):
            raise InputError("each cut needs a channel and a level")

    @classmethod
    def fitted(cls, values: np.ndarray) -> Space:
        std = values.std(0, dtype=float)
        return cls(
            (),
            tuple(values.mean(0, dtype=float).tolist()),
            tuple(np.where(std > 1e-8, std, 1).tolist()),
        )

    @property
    def size(self) -> int:
        return len(self.symbols or self.mean)

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.symbols)

    def encode(self, values: Any, what: str) -> np.ndarray:
        """A vector for each value, or for each row of numbers."""
        if not self.symbols:
            return self._standardised(values, what)
        values = native(values)
        if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray):
            raise InputError(f"the policy needs a list, with one {what} for each episode")
        order: Any = slice(None)
        if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "iu":
            values, order = np.unique(values, return_inverse=True)
        return self._one_hot([self.lookup.index(value) for value in values], values, what)[order]

    def encode_symbols(self, symbols: Sequence[str], what: str) -> np.ndarray:
        """A vector for each symbol of some episodes."""
        if not self.symbols:
            raise InputError(f"the policy needs each {what} as {self.size} numbers")
        return self._one_hot(self.lookup.translate(symbols), symbols, what)

    def _one_hot(self, places: list[int | None], values: Any, what: str) -> np.ndarray:
        if None in places:
            raise InputError(
                f"the policy does not know the {what} {spell(values[places.index(None)])[:60]!r}"
            )
        return np.array(places)[:, None] == np.arange(self.size)

    def _standardised(self, values: Any, what: str) -> np.ndarray:
        try:
            numbers = np.asarray(native(values))
        except ValueError:  # The rows differ in length.
            numbers = np.empty(0)
        if numbers.dtype.kind not in "fiub" or numbers.shape[1:] != (self.size,):
            raise InputError(f"the policy needs each {what} as {self.size} numbers")
        standard = self.standardise(numbers)
        if (bad := ~(np.abs(standard) <= np.finfo(np.float32).max)).any():
            row, channel = np.argwhere(bad)[0]
            raise InputError(
                f"{what} {row + 1} has {numbers[row, channel]} in channel {channel}: "
                "a policy needs finite numbers"
            )
        if not self.cut_channels:
            return standard
        return np.hstack([standard, standard[:, list(self.cut_channels)] > self.cut_levels])

    def standardise(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers - np.array(self.mean)) / np.array(self.scale)

    def value(self, symbol: str) -> Any:
        """What the expert gave for a symbol, or else what it spells. An array is printed without commas."""
        if symbol in self.values:
            return self.values[symbol]
        value = value_of(symbol)
        return np.array(value) if isinstance(value, list) and "," not in symbol else value
