"""One column of a log, whatever its file. Each row points to a value: text, or an array of numbers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from bmem.arrays import relabel
from bmem.errors import InputError
from bmem.symbols import native, spell, symbolise

MAX_CHANNELS = 2**16
MAX_SPELLED = 2**25
_BINARY = re.compile(r"""(^|: "|\[")b\\?['"].*\\x[89a-f]""")
_ALL_NAN = re.compile(r"\[(?:nan|None)(?:, (?:nan|None))*\]")
_BRACKETS, _KEYS = re.compile(r"[\[\](){},;]"), re.compile(r"""(["'])[^"']*\1\s*:""")


def numbers_in(text: str) -> list[float] | None:
    """The numbers of a cell that is one number or a list of them.

    >>> numbers_in("0,5"), numbers_in("[1, [2.5 3]]"), numbers_in("left")
    ([0.5], [1.0, 2.5, 3.0], None)
    """
    plain = text.replace(",", ".") if re.fullmatch(r"-?\d+,\d+([eE][-+]?\d+)?", text) else text
    try:
        return [float(part) for part in _BRACKETS.sub(" ", _KEYS.sub("", plain)).split()] or None
    except ValueError:
        return None


class Numbering:
    """Numbers values in the order in which they first come, over any number of batches."""

    def __init__(self) -> None:
        self.known: defaultdict[Any, int] = defaultdict(count().__next__)

    def __call__(self, values: Iterable[Any]) -> np.ndarray:
        return np.fromiter(map(self.known.__getitem__, values), np.int32)


@dataclass(frozen=True)
class Column:
    """A blank cell has the text "". `examples` has the value behind each text, where Python gave one."""

    rows: np.ndarray
    values: list[str] | np.ndarray
    examples: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: Sequence[Any] | np.ndarray, blanks: bool = True) -> Column:
        """Cells that have types. With `blanks`, None and NaN are blank, and bytes must be text."""
        if isinstance(cells, np.ndarray):
            if cells.dtype.kind in "biuf":
                if not blanks and np.isnan(cells).any():
                    raise InputError("NaN cannot be a symbol, since it is not equal to itself")
                return cls(np.arange(len(cells)), cells)
            cells = np.datetime_as_string(cells).tolist() if cells.dtype.kind == "M" else cells.tolist()
        kinds = set(map(type, cells))
        if all(hasattr(kind, "__array__") and not issubclass(kind, str | bytes) for kind in kinds):
            arrays = list(map(native, cells))
            if len({(array.shape, array.dtype) for array in arrays}) == 1 and arrays[0].dtype != object:
                return cls.of(np.array(arrays), blanks)
        if kinds <= {float, int} and float in kinds and not any(abs(cell) >= 2**53 for cell in cells):
            return cls.of(np.array(cells, float), blanks)
        if blanks and not kinds <= {str, int, list, dict, bool}:
            cells = [("" if _is_missing(cell) else cell) for cell in cells]
        if blanks and len(cells) and _BINARY.search(spell(cells[0])):
            raise InputError("it holds bytes that are not text, such as an encoded image")
        if blanks and bytes in kinds:  # HDF5 gives text so.
            cells = [spell(cell) if isinstance(cell, bytes) else cell for cell in cells]
        rows, examples = symbolise(cells, allow_nan=blanks)
        texts = list(examples)
        if blanks and len(set(trimmed := [text.strip() for text in texts])) == len(texts):
            texts = trimmed
        return cls(rows, texts, dict(zip(texts, examples.values(), strict=True)))

    @classmethod
    def of_text(cls, rows: np.ndarray, texts: Iterable[str]) -> Column:
        """Typed text, in which the spaces around a cell mean nothing."""
        given = list(texts)
        if (trimmed := list(map(str.strip, given))) == given and isinstance(texts, Mapping):
            return cls(rows, given)
        numbering = Numbering()
        return cls(numbering(trimmed)[rows], list(numbering.known))

    @classmethod
    def joined(cls, columns: Sequence[Column]) -> Column:
        arrays = [column.values for column in columns if isinstance(column.values, np.ndarray)]
        if len(columns) == 1:
            return columns[0]
        if len(arrays) == len(columns) and len({(array.shape[1:], array.dtype) for array in arrays}) == 1:
            return cls.of(np.concatenate([a[column.rows] for a, column in zip(arrays, columns, strict=True)]))
        numbering = Numbering()
        rows = [numbering(texts)[rows] for rows, texts in map(Column.symbols, columns)]
        return cls(np.concatenate(rows), list(numbering.known))

    def take(self, rows: np.ndarray) -> Column:
        """Some of the rows, and only their values."""
        kept, first = by_first_row(self.rows[rows])
        used = self.rows[rows][first]
        values = (
            [self.values[at] for at in used.tolist()] if isinstance(self.values, list) else self.values[used]
        )
        return Column(kept, values, self.examples)

    def blank(self) -> np.ndarray:
        """Which rows hold nothing."""
        if isinstance(self.values, list):
            return np.array(
                [not text or text[0] == "[" and bool(_ALL_NAN.fullmatch(text)) for text in self.values]
            )[self.rows]
        return np.isnan(self.values.reshape(len(self.values), -1)).all(axis=1)[self.rows]

    def distinct(self) -> Column:
        """The same column, with each value listed once, in the order of its first row."""
        if isinstance(self.values, list):
            return self
        flat = self.values.reshape(len(self.values), -1)
        check_channels(flat.shape[1])
        if flat.shape[1] > 16:  # One sort of whole rows then beats a sort for each channel.
            flat = np.ascontiguousarray(flat).view(f"V{flat.shape[1] * flat.itemsize}")
        kinds = relabel(*(np.unique(channel, return_inverse=True)[1] for channel in flat.T))[self.rows]
        rows, first = by_first_row(kinds)
        return Column(rows, self.values[self.rows[first]])

    def symbols(self) -> tuple[np.ndarray, list[str]]:
        """Each row's place among the column's texts, and those texts."""
        column = self.distinct()
        if isinstance(column.values, list):
            return column.rows, column.values
        if column.values.size > MAX_SPELLED:
            raise InputError(
                f"its different values hold over {MAX_SPELLED:,} numbers: leave it out, or coarsen it"
            )
        numbering = Numbering()
        texts = ("" if text == "nan" else text for text in map(spell, column.values))
        return numbering(texts)[column.rows], list(numbering.known)

    def numbers(self) -> np.ndarray | None:
        """A row of floats for each value, if all are equally many numbers. A blank is a row of NaN."""
        if not isinstance(self.values, list):
            return self.values.reshape(len(self.values), -1).astype(float)
        found: list[list[float] | None] = []
        for text in self.values:
            found.append(numbers_in(text))
            if text and found[-1] is None:
                return None
        if len(widths := {len(row) for row in found if row}) != 1:
            return None
        blank = [np.nan] * widths.pop()
        return np.array([row or blank for row in found])


def _is_missing(cell: Any) -> bool:
    return cell is None or isinstance(cell, float | np.floating) and cell != cell


def check_channels(channels: int) -> None:
    if not 0 < channels <= MAX_CHANNELS:
        raise InputError(f"a cell holds {channels:,} numbers, and a symbol takes 1 to {MAX_CHANNELS:,}")


def by_first_row(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Renumber groups in the order in which they first come, and give each one's first row."""
    first = np.full(ids.max() + 1, len(ids))
    np.minimum.at(first, ids, np.arange(len(ids)))
    order = np.argsort(first)
    return np.argsort(order).astype(np.int32)[ids], first[order][: np.count_nonzero(first < len(ids))]
