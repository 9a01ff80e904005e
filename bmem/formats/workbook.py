"""A sheet of an xlsx workbook."""

from __future__ import annotations

import warnings
import zipfile
from itertools import islice
from typing import IO, Any

from bmem.errors import InputError
from bmem.formats.column import Column, Numbering
from bmem.formats.delimited import HEADER_WITHIN
from bmem.formats.names import NEEDED, Chosen, candidates, fit
from bmem.formats.sheet import Table
from bmem.symbols import spell

LAST_ROW = 2**20
MAX_UNPACKED = 2**29


def _text(cell: Any) -> str:
    return "" if cell is None else spell(cell).strip()


def from_workbook(file: IO[bytes], chosen: Chosen, sheet: str | None) -> Table:
    import openpyxl

    if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
        raise InputError(
            f"it is too large: the limit for a workbook is {MAX_UNPACKED // 2**20} MiB, unpacked"
        )
    with warnings.catch_warnings(action="ignore"):  # They are about styles, which we do not read.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        pages = [page for page in book.worksheets if sheet in (None, page.title)]
        if not pages:
            raise InputError(f"there is no sheet {sheet!r} among {', '.join(map(repr, book.sheetnames))}")
        found = [(*_header(page, chosen), page) for page in pages]
        logs = [entry for entry in found if all(candidates(entry[2], role, chosen) for role in NEEDED)]
        score, above, header, page = max(logs or found, key=lambda entry: entry[0])
        if len(full := [entry[3].title for entry in logs if entry[0] == score]) > 1:
            raise InputError(
                f"the sheets {full[0]!r} and {full[1]!r} both hold episodes: choose with --sheet"
            )
        rows = {}
        # Cells beyond the header have no name, and a stray one would widen its row to thousands.
        below = page.iter_rows(min_row=above + 1, max_col=max(1, len(header)), values_only=True)
        for number, row in enumerate(below, above + 1):
            if number > LAST_ROW:
                raise InputError(f"it has a row beyond {LAST_ROW:,}, which is a sheet's last")
            if row.count(None) < len(row) and any(map(_text, row)):
                rows[number] = row

    def load(at: int) -> Column:
        numbering = Numbering()
        return Column(numbering(_text(row[at]) for row in rows.values()), list(numbering.known))

    others = [f"sheet {entry[3].title}" for entry in logs if entry[3] is not page]
    return Table(header, load, lambda row: f"row {list(rows)[row]}", ignored=others)


def _header(page: Any, chosen: Chosen) -> tuple[int, int, list[str]]:
    """How well the best row near the top fits, its number, and its names."""
    page.reset_dimensions()  # Some programs write them wrongly.
    top = [list(map(_text, row)) for row in islice(page.values, HEADER_WITHIN)] or [[]]
    scores = [fit(list(filter(None, row)), chosen) for row in top]
    header = top[at := scores.index(max(scores))]
    return (
        scores[at],
        at + 1,
        header[: max((place + 1 for place, name in enumerate(header) if name), default=0)],
    )
