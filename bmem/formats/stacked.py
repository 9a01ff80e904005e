"""Layouts of plain arrays: a row for each step, or two leading axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bmem.errors import InputError
from bmem.formats.archives import Arrays, is_series, read, shape_of
from bmem.formats.column import Column
from bmem.formats.names import NEEDED, assign, looks_related, plain, siblings
from bmem.formats.options import Options
from bmem.formats.series import from_series, is_lengths, joined
from bmem.formats.sheet import Table, check_rows
from bmem.symbols import spell


def by_role(arrays: Arrays, options: Options, *roles: str) -> list[str]:
    header = list(arrays)
    found = assign(header, options.chosen)
    return [header[at] for role in roles for at in found.get(role, ())]


def _played(arrays: Arrays, options: Options) -> tuple[int, ...]:
    """The actions' shape."""
    for name in by_role(arrays, options, *NEEDED):
        if not is_series(arrays[name]):
            raise InputError(f"{name!r} is one value, not an array")
    return shape_of(arrays[by_role(arrays, options, "action")[0]])


def from_rows(arrays: Arrays, options: Options) -> Table:
    rows = _played(arrays, options)[0]
    check_rows(rows)
    needed = by_role(arrays, options, *NEEDED, "episode", "code", "weight", "end", "start")
    header = [name for name in arrays if name in needed or shape_of(arrays[name])[:1] == (rows,)]

    def load(at: int) -> Column:
        if (size := (shape_of(arrays[header[at]]) or (1,))[0]) != rows:
            raise InputError(f"there are {rows} actions, but {size} of {header[at]!r}")
        values = read(arrays[header[at]])
        one_value = header[at] not in by_role(arrays, options, *NEEDED) and shape_of(values)[1:] == (1,)
        return Column.of(np.asarray(values)[:, 0] if one_value else values)

    return Table(
        header, load, arrays=True, ignored=[n for n in arrays if n not in header and looks_related(n)]
    )


def flags_of(arrays: Arrays, options: Options, role: str, shape: Sequence[int]) -> np.ndarray | None:
    """Where any of a role's flags is set, from those that have this shape."""
    names = [n for n in by_role(arrays, options, role) if shape_of(arrays[n]) in ((*shape,), (*shape, 1))]
    names = [name for name in names if plain(name) == "episodeterminals"] or names
    flags = [(np.asarray(read(arrays[n])).reshape(shape) != 0) ^ (plain(n) == "steptype") for n in names]
    return np.any(flags, axis=0) if flags else None


def from_padded(arrays: Arrays, options: Options) -> Table:
    """[episode, step]. An episode ends at its length, at its first end flag, or with its row."""
    shape = _played(arrays, options)
    if len(shape) < 2:
        raise InputError(
            "nothing says where episodes end: add an array `episode`, or name flags with --end-column"
        )
    given = [name for name in arrays if is_lengths(name)]
    masks = [
        name for name in arrays if plain(name) in ("mask", "valid") and shape_of(arrays[name]) == shape[:2]
    ]
    stored = not isinstance(arrays[by_role(arrays, options, "action")[0]], list | tuple)
    check_rows(shape[0] * (shape[1] if stored and not given else 1))
    lengths, source = None, "the first axis"
    if given:
        lengths, source = np.ravel(read(arrays[given[0]])), given[0]
    elif (over := flags_of(arrays, options, "end", shape[:2])) is not None:
        lengths = np.where(over.any(axis=1), over.argmax(axis=1) + 1, shape[1])
        source = " or ".join(by_role(arrays, options, "end"))
    elif masks and ((valid := np.asarray(read(arrays[masks[0]])) != 0)[:, 1:] <= valid[:, :-1]).all():
        lengths, source = valid.sum(axis=1), masks[0]
    wanted = by_role(arrays, options, *NEEDED, "code", "weight")
    wanted += [n for n in arrays if n not in wanted and shape_of(arrays[n])[:2] == shape[:2] and _is_rival(n)]
    data = {name: _read(arrays, name) for name in wanted}
    for name, values in [*data.items(), *([] if lengths is None else [(source, lengths)])]:
        if (size := len(values) if is_series(values) else 1) != shape[0]:
            raise InputError(f"there are actions for {shape[0]} episodes, but {name!r} for {size}")
    parts, cut = {}, 0
    for index, actions in enumerate(data[by_role(arrays, options, "action")[0]]):
        part = {name: values[index] for name, values in data.items()}
        series = [name for name in part if is_series(part[name])]
        if lengths is not None:
            if not is_series(actions) or lengths[index] not in range(1, len(actions) + 1):
                raise InputError(f"episode {index + 1} has length {lengths[index]}, out of {shape[1]}")
            part |= {name: part[name][: int(lengths[index])] for name in series}
            cut += len(actions) - int(lengths[index])
        elif series and all(len(part[name]) and _is_padding(part[name][-1]) for name in series):
            raise InputError(f"episode {index + 1} seems to end in padding: add an array `lengths`")
        parts[str(index + 1)] = part
    table = from_series(parts, options, source)
    return replace(
        table,
        ignored=[name for name in arrays if name not in (*wanted, *source.split()) and looks_related(name)],
        notes=[*table.notes, *([f"Padding was left out: {cut:,} steps."] if cut else [])],
    )


def _is_rival(name: str) -> bool:
    return bool(siblings([name], "observation", {}) or siblings([name], "action", {}))


def _read(arrays: Arrays, name: str) -> Any:
    try:
        return read(arrays[name])
    except InputError as error:
        raise InputError(f"column {name!r}: {error}") from None


def _is_padding(value: Any) -> bool:
    if is_series(value):
        return bool(len(value)) and all(map(_is_padding, value))
    return value is None or spell(value).strip() in ("", "-1", "nan")


def from_vectorised(arrays: Arrays, options: Options, time_first: bool) -> Table:
    """[environment, step] or [step, environment]. Each environment plays one episode after another."""
    shape = _played(arrays, options)[:2]
    if len(shape) < 2:
        raise InputError("the actions of a vectorised buffer have two axes or more")
    check_rows(shape[0] * shape[1])
    steps, streams = shape if time_first else shape[::-1]
    longer = (shape[0] + time_first, shape[1] + (not time_first))
    needed = by_role(arrays, options, *NEEDED, "code")
    header = [name for name in arrays if name in needed or shape_of(arrays[name])[:2] == shape]

    def load(at: int) -> Column:
        if (found := shape_of(arrays[header[at]])[:2]) not in (shape, longer):
            raise InputError(f"there are actions in the shape {shape}, but {header[at]!r} in {found}")
        values = read(arrays[header[at]])
        if time_first:
            values = (
                values.swapaxes(0, 1) if isinstance(values, np.ndarray) else list(zip(*values, strict=True))
            )
        if header[at] not in needed and shape_of(values)[2:] == (1,):
            values = np.asarray(values)[..., 0]
        return joined([stream[:steps] for stream in values])

    return Table(
        header,
        load,
        lambda row: f"environment {row // steps + 1}, step {row % steps + 1}",
        parts=Column.of(np.repeat(np.arange(1, streams + 1), steps)),
        divided_by="environments",
        arrays=True,
        ignored=[name for name in arrays if name not in header and looks_related(name)],
    )
