"""From a role's columns to its symbols. Real numbers are rounded, binned or refused, never passed over."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from bmem.arrays import relabel, representatives
from bmem.errors import InputError
from bmem.formats.clusters import clustered
from bmem.formats.column import Column, by_first_row, numbers_in
from bmem.formats.names import plain

FEWEST_CONTINUOUS = 12
ROLES = ("observation", "action", "code")
_ELIDED = re.compile(r"[\d.\])][,\s]+\.\.\.[,\s]+[-\d\[(]|(?:True|False|nan),? \.\.\.")
_MEDIA = re.compile(
    r"\w\.(?:png|jpe?g|bmp|tiff?|webp|gif|mp4|avi|mkv|mov|webm|wav|np[yz]|pt|ply|pcd)\b", re.I
)


def has_fractions(numbers: np.ndarray | None) -> bool:
    return numbers is not None and bool((numbers[np.isfinite(numbers)] % 1).any())


@dataclass(frozen=True)
class Coarsening:
    """`decimals`, `bins` and `clusters` hold for all columns with fractions, or go by column or role."""

    decimals: Any = None
    bins: Any = None
    convert: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    as_symbols: bool = False
    clusters: Any = None

    def check(self, roles: Mapping[str, Mapping[str, Column]]) -> None:
        if not isinstance(self.convert, Mapping) or not all(map(callable, self.convert.values())):
            raise InputError("convert must map names of columns or roles to functions")
        known = [name for role in ROLES if role in roles for name in (role, *roles[role])]
        for setting in (self.decimals, self.bins, self.clusters, self.convert):
            for name in setting if isinstance(setting, Mapping) else ():
                if name is not None and plain(str(name)) not in map(plain, known):
                    raise InputError(
                        f"there is no {name!r} to round, bin or convert, only {', '.join(known)}"
                    )

    def apply(self, role: str, name: str, column: Column, episode: np.ndarray) -> Column:
        """The column as it will be spelled. `episode` has each row's episode."""
        for key in (name, role):
            for method, setting in (
                (_converted, self.convert),
                (_rounded, self.decimals),
                (_binned, self.bins),
                (_clustered, self.clusters),
            ):
                for given, value in setting.items() if isinstance(setting, Mapping) else ():
                    if given is not None and plain(str(given)) == plain(key):
                        return method(column, value)
        if not self.as_symbols and isinstance(column.values, list):
            _check_text(column.values, column.rows, episode)
        general = [
            (method, value)
            for method, setting in (
                (_rounded, self.decimals),
                (_binned, self.bins),
                (_clustered, self.clusters),
            )
            if (value := setting.get(None) if isinstance(setting, Mapping) else setting) is not None
        ]
        if len(general) > 1:
            raise InputError(
                "more than one of rounding, bins and clusters applies: name the columns that each is for"
            )
        is_whole = isinstance(column.values, np.ndarray) and column.values.dtype.kind != "f"
        if general and not is_whole and has_fractions(column.numbers()):
            return general[0][0](column, general[0][1])
        column = column.distinct()
        levels, rows = len(column.values), len(column.rows)
        if (
            not self.as_symbols
            and levels >= FEWEST_CONTINUOUS
            and 2 * levels > rows
            and looks_continuous(column.values)
        ):
            if general:
                _numbers(column)  # Says why the rounding or the bins did not apply.
            raise InputError(
                f"it looks continuous, with {levels:,} different values in {rows:,} rows. Make symbols of "
                "it with --round DIGITS, --bins N, --clusters N or a function; --as-symbols takes it as it is"
            )
        return column


def _check_text(texts: list[str], rows: np.ndarray, episode: np.ndarray) -> None:
    """Refuse cells that only point to the data, or show a part of it."""
    if cut := next((text for text in texts if "..." in text and _ELIDED.search(text)), None):
        raise InputError(
            f"{cut[:40]!r} is an array printed with its middle left out: save the numbers in full"
        )
    if all(_MEDIA.search(text) for text in texts[:: len(texts) // 50 + 1]):
        # A stimulus that many episodes show is a symbol. A recording of one episode is not.
        pairs = representatives(relabel(rows, episode))
        if (np.bincount(rows[pairs])[rows] == 1).mean() > 0.9:
            raise InputError(
                f"it holds the paths of recordings, as in {texts[0][:60]!r}, and not what they show; "
                "--as-symbols takes each path as a symbol"
            )


def looks_continuous(values: list[str] | np.ndarray) -> bool:
    """Most of a part of the values must have fractions: a log may have a few words among them."""
    some = values[:: len(values) // 500 + 1]
    if not isinstance(some, list):
        return has_fractions(some.astype(float))
    numbers = [np.array(found) for found in map(numbers_in, some) if found]
    return 2 * sum(map(has_fractions, numbers)) > len(some)


def combined(parts: Mapping[str, tuple[np.ndarray, list[str]]]) -> tuple[np.ndarray, list[str]]:
    """One symbol for each row of several columns' symbols."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    rows, first = by_first_row(relabel(*(rows for rows, _ in parts.values())))
    # Sorting the names makes the symbols independent of the columns' order.
    cells = [
        [f"{name}={_guarded(texts[index])}" for index in indices[first].tolist()]
        for name, (indices, texts) in sorted(parts.items())
    ]
    return rows, list(map(" | ".join, zip(*cells, strict=True)))


def _guarded(text: str) -> str:
    return text.replace("\\", "\\\\").replace("|", "\\|")


def _numbers(column: Column) -> np.ndarray:
    if (numbers := column.numbers()) is None:
        words = [text for text in column.values if text and numbers_in(text) is None]
        cause = f"{words[0][:40]!r} is not a number" if words else "its cells differ in length"
        raise InputError(f"it cannot be rounded or binned, since {cause}")
    return numbers


def _shaped(column: Column, numbers: np.ndarray) -> Column:
    return Column(column.rows, numbers[:, 0] if numbers.shape[1] == 1 else numbers)


def _rounded(column: Column, decimals: Any) -> Column:
    if not isinstance(decimals, Integral) or abs(int(decimals)) > 15:
        raise InputError(f"the digits to round to must be a whole number from -15 to 15, not {decimals!r}")
    return _shaped(column, _numbers(column).round(int(decimals)))


def _binned(column: Column, bins: Any) -> Column:
    """Each channel is cut into bins of equal width, or at the given edges."""
    numbers = _numbers(column)
    if isinstance(bins, Integral) and 1 <= int(bins) <= 2**31:
        finite = np.ma.masked_invalid(numbers)
        low, span = finite.min(axis=0).filled(0), np.ma.ptp(finite, axis=0).filled(0)
        cells = np.floor((numbers - low) / np.where(span, span, 1) * int(bins)).clip(0, int(bins) - 1)
    elif np.ndim(bins) == 1 and np.asarray(bins).dtype.kind in "iuf" and (np.diff(bins) > 0).all():
        cells = np.digitize(numbers, bins).astype(float)
    else:
        raise InputError(f"bins must be a whole number from 1 up, or rising edges, not {bins!r}")
    return _shaped(column, np.where(np.isnan(numbers), np.nan, cells))


def _clustered(column: Column, clusters: Any) -> Column:
    points = _numbers(column)[column.rows]
    found, finite = np.full(len(points), np.nan), np.isfinite(points).all(axis=1)
    if finite.any():
        found[finite] = clustered(points[finite], clusters)
    return Column.of(found)


def _converted(column: Column, function: Callable[[Any], Any]) -> Column:
    """The function gets a number or an array where all cells are such, and otherwise the text."""
    numbers = column.numbers() if isinstance(column.values, list) else None
    values = column.values if numbers is None else _shaped(column, numbers).values
    found = Column.of([function(value) for value in values])
    return Column(found.rows[column.rows], found.values, found.examples)
