"""What every layout becomes: a row for each step. A `Table` has all columns, a `Sheet` those in use."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np

from bmem.arrays import count, relabel
from bmem.errors import InputError
from bmem.formats.column import Column
from bmem.formats.names import NEEDED, Chosen, Roles, assign, looks_related, plain, siblings

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2**16


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"there are {rows:,} rows or more, and the limit is {MAX_ROWS:,}")


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Table:
    """Columns that are read only when wanted. `place` says where a row stands in the source.

    `parts` are the source's own divisions, such as groups or files, and `divided_by` their name. `cells`
    gives a column's Python values where they may be series. Rows of `arrays` are in order of time.
    """

    header: Sequence[str]
    load: Callable[[int], Column]
    place: Callable[[int], str] = row_number
    prepare: Callable[[Sequence[int]], None] = lambda places: None
    cells: Callable[[int], Sequence[Any]] | None = None
    layout: str = ""
    parts: Column | None = None
    divided_by: str = ""
    arrays: bool = False
    ignored: Sequence[str] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Sheet:
    """`roles` has each role's columns by name. The rest is as in `Table`."""

    roles: Mapping[str, Mapping[str, Column]]
    place: Callable[[int], str]
    layout: str = ""
    parts: Column | None = None
    divided_by: str = ""
    arrays: bool = False
    passed_over: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    filled_last: bool = False  # Each episode's last row has an observation, and mere filling for its action.

    def __len__(self) -> int:
        return len(self.first("action").rows)

    def first(self, role: str) -> Column:
        return next(iter(self.roles[role].values()))

    def names(self, role: str) -> list[str]:
        return list(self.roles.get(role, ()))

    def error(self, row: Any, cause: str) -> InputError:
        return InputError(f"{self.place(int(row))}: {cause}")

    def parsed(
        self, role: str, parse: Callable[[str], Any], name: str | None = None
    ) -> tuple[np.ndarray, list[Any]]:
        """Each row's place among a column's values, and what `parse` makes of each."""
        rows, texts = (self.roles[role][name] if name else self.first(role)).symbols()
        values = []
        for index, text in enumerate(texts):
            try:
                values.append(parse(text))
            except ValueError as error:
                raise self.error(np.argmax(rows == index), f"{name or role} {text[:40]!r} {error}") from error
        return rows, values


def gather(table: Table, chosen: Chosen) -> Sheet:
    """Read the columns that have a role."""
    header = [name.strip() for name in table.header]
    if len(header) > MAX_COLUMNS:
        raise InputError(f"there are {len(header):,} columns, and the limit is {MAX_COLUMNS:,}")
    roles = assign(table.header, chosen)
    rivals = {role: siblings(header, role, roles) for role in NEEDED if role not in chosen}
    roles = _in_use(header, roles, chosen, table)
    table.prepare([at for places in (*roles.values(), *rivals.values()) for at in places])
    columns: dict[str, dict[str, Column]] = {}
    for role, places in roles.items():
        for at in places:
            try:
                columns.setdefault(role, {})[header[at]] = table.load(at)
            except InputError as error:
                if str(error).startswith(("line ", "row ", "episode ", "there are")):
                    raise
                cure = advice(role, header[at], [header[other] for other in places])
                raise InputError(f"column {header[at]!r}: {error}{cure}") from None
    if not len(columns["action"][header[roles["action"][0]]].rows):
        raise InputError("there is a header but no rows")
    for role, places in rivals.items():
        _check_rivals(role, columns[role], {header[at]: at for at in places}, table)
    used = {at for places in roles.values() for at in places}
    unused = [name for at, name in enumerate(header) if at not in used]
    passed_over = [*filter(looks_related, unused), *table.ignored]
    known = table.layout, table.parts, table.divided_by, table.arrays
    return Sheet(columns, table.place, *known, passed_over, list(table.notes))


def advice(role: str, name: str, names: Sequence[str]) -> str:
    """How to leave one column out of a role."""
    others = ",".join(other for other in names if other != name)[:200]
    return f"; leave it out with --{role}-column {others or 'NAME'}" if role in NEEDED else ""


def _in_use(header: Sequence[str], roles: Roles, chosen: Chosen, table: Table) -> Roles:
    """Leave out what something more telling has settled."""
    unused = set()
    if "end" in chosen or "start" in chosen:
        unused |= {"end", "start", "episode"} - set(chosen)
    elif "episode" in roles and "step" in roles:
        unused |= {"end", "start"}
    if "episode" in roles and "episode" not in unused or table.parts is not None:
        unused.add("stream")
    if "step" in roles:
        unused.add("time")
    kept = {role: places for role, places in roles.items() if role not in unused}
    # In d3rlpy 1, `terminals` may also mark a lost life, and `episode_terminals` has the real ends.
    if "end" not in chosen and (
        real := [at for at in kept.get("end", ()) if plain(header[at]) == "episodeterminals"]
    ):
        kept["end"] = real
    return kept


def _check_rivals(role: str, columns: Mapping[str, Column], rivals: Mapping[str, int], table: Table) -> None:
    """A column that is named as a part of the role may be left out only if it adds nothing."""
    known, telling = None, []
    for name, at in rivals.items():
        with suppress(InputError):
            rival = table.load(at).distinct().rows
            if known is None:
                known = relabel(*(column.distinct().rows for column in columns.values()))
            if len(rival) == len(known) and count(relabel(known, rival)) > count(known):
                telling.append(name)
    if telling:
        some, more = ",".join(columns), ",".join([*columns, *telling])
        raise InputError(
            f"{telling[0]!r} may be a part of the {role}, and would change the episodes: "
            f"take it in with --{role}-column {more}, or leave it out with --{role}-column {some}"
        )


def join(sheets: Mapping[str, Sheet]) -> Sheet:
    """Several files' rows, one file after another."""
    (name, first), files = next(iter(sheets.items())), list(sheets)
    optional = ("stream", "time", "bmem_format", "bmem_sample")
    roles = [
        role
        for role in first.roles
        if all(set(first.names(role)) == set(s.names(role)) for s in sheets.values())
    ]
    for other, sheet in sheets.items():
        for role in sorted({*first.roles, *sheet.roles} - {*roles, *optional}):
            if set(first.names(role)) != set(sheet.names(role)):
                mine, theirs = (", ".join(s.names(role)) or "no column" for s in (first, sheet))
                raise InputError(
                    f"the {role} is {mine} in {name}, but {theirs} in {other}: the files must agree"
                )
    starts, parts = [0, *accumulate(map(len, sheets.values()))], []
    for file, sheet in sheets.items():
        rows, texts = (np.zeros(len(sheet), int), [""]) if sheet.parts is None else sheet.parts.symbols()
        parts.append(Column(rows, [f"{file} {text}".strip() for text in texts]))

    def place(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return f"{files[at]}, {sheets[files[at]].place(row - starts[at])}"

    return replace(
        first,
        roles={
            role: {
                name: Column.joined([s.roles[role][name] for s in sheets.values()])
                for name in first.roles[role]
            }
            for role in roles
        },
        place=place,
        parts=Column.joined(parts),
        divided_by=first.divided_by or "files",
        passed_over=list(dict.fromkeys(name for s in sheets.values() for name in s.passed_over)),
        notes=list(dict.fromkeys(note for s in sheets.values() for note in s.notes)),
    )
