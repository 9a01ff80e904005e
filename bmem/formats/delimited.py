"""Delimited text, read in batches so that only the distinct cells of the wanted columns are kept."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from bmem.errors import InputError
from bmem.formats.column import Column, Numbering
from bmem.formats.files import lines_of
from bmem.formats.names import Chosen, fit
from bmem.formats.sheet import MAX_COLUMNS, Table, check_rows

HEADER_WITHIN = 50
BATCH = 512  # Larger batches outlive the garbage collector's young generation, and are slower.
MAX_LINE = 2**23
MAX_CELLS = 2**28
SEPARATORS = ",;\t| "
# A row of units under the header: dashes, blanks, and words in brackets.
_UNITS = re.compile(r"(?:(?:[-–—]+|\[[^\d\0'\"]*\]|\([^\d\0'\"]*\))? *+(?:\0 *+|\r?\n|\r))+")


class Delimited:
    def __init__(self, data: bytes, chosen: Chosen, encoding: str | None = None) -> None:
        _check_size(data)
        self.open = lines_of(data, encoding)
        top = list(islice(self.open(), HEADER_WITHIN))
        if not "".join(top).strip():
            raise InputError("the file is empty")
        ways = [
            (number, separator, header[: MAX_COLUMNS + 1])
            for number, line in enumerate(top, 1)
            for separator in SEPARATORS
            if separator in line or separator == ","
            for header in csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
        ]

        def merit(way: tuple[int, str, list[str]]) -> tuple[float, int, int]:
            # A title may be a sentence that names the columns, so spaces are the last resort.
            names = list(dict.fromkeys(way[2]))
            return fit(names, chosen) - (way[1] == " ") / 2, -way[0], len(names)

        self.above, self.separator, _ = max(ways, key=merit)
        try:
            self.header = next(
                csv.reader([top[self.above - 1]], delimiter=self.separator, skipinitialspace=True)
            )
        except csv.Error as error:
            raise InputError(f"line {self.above}: this is no header ({error})") from error
        while self.above < len(top) and _UNITS.fullmatch(top[self.above].replace(self.separator, "\0")):
            self.above += 1
        self._columns: dict[int, Column] = {}

    def _reader(self) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # A cell may hold an image.
        below = islice(self.open(), self.above, None)
        return csv.reader(below, delimiter=self.separator, skipinitialspace=True, strict=True)

    def rows(self) -> Iterator[list[str]]:
        """The rows that are not blank, each as wide as the header."""
        reader, width = self._reader(), len(self.header)
        try:
            for row in filter(any, reader):
                if len(row) != width:
                    if row[0].startswith("```"):  # The table was pasted from Markdown.
                        continue
                    if "".join(row[width:]).strip():
                        cause = f"{len(row)} cells under {width} columns; quote any {self.separator!r}"
                        raise InputError(f"line {self.above + reader.line_num}: {cause}")
                    row = (row + [""] * width)[:width]
                if row[0].strip() or "".join(row).strip():
                    yield row
        except csv.Error as error:
            raise InputError(f"line {self.above + reader.line_num}: bad quoting ({error})") from error

    def place(self, row: int) -> str:
        reader = self._reader()
        next(islice((cells for cells in reader if "".join(cells).strip()), row, None))
        return f"line {self.above + reader.line_num}"

    def _prepare(self, places: Sequence[int]) -> None:
        numberings = {at: Numbering() for at in places}
        parts: dict[int, list[np.ndarray]] = {at: [np.zeros(0, np.int32)] for at in numberings}
        rows = self.rows()
        while batch := list(islice(rows, BATCH)):
            for at, numbering in numberings.items():
                parts[at].append(numbering(map(itemgetter(at), batch)))
        self._columns = {at: Column.of_text(np.concatenate(parts[at]), numberings[at].known) for at in parts}

    def table(self) -> Table:
        return Table(self.header, lambda at: self._columns[at], self.place, self._prepare)


def _check_size(data: bytes) -> None:
    """Count before parsing, so that a small archive of a huge text is refused at once."""
    for start in range(0, len(data) - MAX_LINE, MAX_LINE // 2):
        if all(data.find(end, start, start + MAX_LINE) < 0 for end in (b"\n", b"\r")):
            raise InputError(f"a line is too long: the limit is {MAX_LINE // 2**20} MiB")
    check_rows((data.count(b"\n") or data.count(b"\r")) - HEADER_WITHIN)
    if len(data) > MAX_CELLS and (gaps := re.search(rb"[,;\t|]", data)) and data.count(gaps[0]) > MAX_CELLS:
        raise InputError(f"there are too many cells: the limit is {MAX_CELLS:,}")


def as_text(rows: Iterable[Any], separator: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()
