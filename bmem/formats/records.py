"""Records with named values: JSON in any arrangement, or a list of mappings."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from bmem.errors import InputError
from bmem.formats.column import Column
from bmem.formats.delimited import BATCH
from bmem.formats.files import lines_of
from bmem.formats.sheet import MAX_COLUMNS, Table, check_rows, row_number

NOT_JSON = ("```", "//", "#")
"""Lines that open so are a Markdown fence or a comment."""


def from_records(records: Iterable[Any], place: Callable[[int], str] = row_number) -> Table:
    columns: dict[Any, list[Any]] = {}
    remaining, done = iter(records), 0
    while batch := list(islice(remaining, BATCH)):
        for row, record in enumerate(batch, done) if set(map(type, batch)) != {dict} else ():
            if not isinstance(record, Mapping):
                raise InputError(f"{place(row)}: expected named values, not {type(record).__name__}")
        for name in dict.fromkeys(chain.from_iterable(batch)):
            if name not in columns:
                columns[name] = [None] * done
        for name, cells in columns.items():
            cells += [record.get(name) for record in batch]
        check_rows(done := done + len(batch))
        if len(columns) > MAX_COLUMNS or len(columns) * done > 2**27:
            raise InputError(f"there are too many names and rows: {len(columns):,} by {done:,}, or more")
    if not columns:
        raise InputError("there are no rows")
    by_position = list(columns.values())
    return Table(
        list(map(str, columns)), lambda at: Column.of(by_position[at]), place, cells=by_position.__getitem__
    )


def from_json(data: bytes, encoding: str | None) -> Table:
    """JSON Lines, or any other series of JSON objects or arrays of them."""
    check_rows(data.count(b"\n") - 1)
    text = lines_of(data, encoding)

    def lines() -> Iterator[str]:
        return ("\n" if line.startswith(NOT_JSON) else line for line in text())

    first = next(line for line in lines() if line.strip()).strip()
    if not (first.startswith("{") and first.endswith("}")):
        return from_records(_values("".join(lines())), lambda row: f"record {row + 1}")

    def place(row: int) -> str:
        return f"line {next(islice((n for n, line in enumerate(lines(), 1) if line.strip()), row, None))}"

    def records() -> Iterator[Any]:
        filled, done = filter(str.strip, lines()), 0
        while batch := list(islice(filled, BATCH)):
            try:
                parsed = json.loads(f"[{','.join(batch)}]")  # One call is several times quicker than many.
            except ValueError:
                parsed = []
            for row, line in enumerate(batch, done) if len(parsed) != len(batch) else ():
                try:
                    json.loads(line)
                except json.JSONDecodeError as error:
                    raise InputError(f"{place(row)}: not valid JSON ({error.msg})") from None
            done += len(batch)
            yield from parsed

    return from_records(records(), place)


def _values(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while True:
        while text[at : at + 1].isspace():
            at += 1
        if at == len(text):
            return
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise InputError(f"line {error.lineno}: not valid JSON ({error.msg})") from None
        yield from value if isinstance(value, list) else [value]
