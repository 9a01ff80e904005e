"""Version 2 of the episode table: a cell that would not come back as it was is written as a JSON string."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from bmem.errors import InputError
from bmem.formats.column import Column, Numbering
from bmem.formats.order import number
from bmem.formats.sheet import Sheet

_NUMBER = re.compile(r"[-+]((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|inf)?")


def is_formula(text: str) -> bool:
    """Would a spreadsheet compute this cell?"""
    return text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text.strip())


def is_fragile(text: str) -> bool:
    return is_formula(text) or not text or text != text.strip() or "\0" in text


def escaped(text: str) -> str:
    """
    >>> [escaped(text) for text in ("left", "-1", "=1+1", "a ", '"b"')]
    ['left', '-1', '"=1+1"', '"a "', '"\\\\"b\\\\""']
    """
    return json.dumps(text, ensure_ascii=False) if is_fragile(text) or text.startswith('"') else text


def version_of(text: str) -> int:
    if text and number(text) not in (1, 2):
        raise ValueError("is not one that this bmem reads (it reads formats 1 and 2)")
    return int(number(text)) if text else 0


def unescaped(sheet: Sheet) -> Sheet:
    def restored(text: str) -> str:
        try:
            return json.loads(text) if text.startswith('"') else text
        except ValueError:
            raise InputError(f"the cell {text[:40]!r} opens a quotation that it does not close") from None

    def column(of: Column) -> Column:
        rows, texts = of.symbols()
        numbering = Numbering()
        return Column(numbering(map(restored, texts))[rows], list(numbering.known))

    roles = {
        role: {restored(name): column(of) for name, of in named.items()}
        for role, named in sheet.roles.items()
    }
    return replace(sheet, roles=roles)
