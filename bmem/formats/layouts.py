"""The named layouts, and which one a source is in. Where two fit and differ, the user chooses."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bmem.arrays import count, relabel
from bmem.errors import InputError
from bmem.formats import series, stacked
from bmem.formats.archives import Arrays, is_series, leaves, read, refuse_pickled, shape_of
from bmem.formats.axes import by_axes, two_ways
from bmem.formats.column import Column
from bmem.formats.names import NEEDED, candidates, plain
from bmem.formats.options import Options
from bmem.formats.sheet import Table, check_rows
from bmem.formats.stacked import by_role, flags_of

Source = Table | Arrays | list[Any]
"""A table, named arrays, or a list of episodes."""


def _one_episode(arrays: Arrays, options: Options) -> Table:
    return series.from_series({"1": arrays}, options, "files", marks=False)


LAYOUTS: dict[str, Callable[[Arrays, Options], Table]] = {
    "table": stacked.from_rows,
    "lerobot": stacked.from_rows,
    "flags": stacked.from_rows,
    "imitation": series.from_concatenated,
    "episode-step": stacked.from_padded,
    "env-step": partial(stacked.from_vectorised, time_first=False),
    "step-env": partial(stacked.from_vectorised, time_first=True),
    "groups": series.from_groups,
    "robomimic": series.from_groups,
    "minari": series.from_groups,
    "d3rlpy": series.from_suffixed,
    "one-episode": _one_episode,
    "aloha": _one_episode,
    "series": stacked.from_padded,
}
_OUTCOMES = "success|correct|solved|won|win|valid|train|test|mask"
OF_ROWS = ("table", "lerobot", "flags", "one-episode", "aloha")


def tabulate(source: Source, options: Options, alone: bool = True) -> Table:
    """A row for each step. A source is not `alone` if it is one file among several."""
    layout = options.layout
    if isinstance(source, Table):
        if layout not in OF_ROWS and (held := _held(source, options)) is not None:
            return tabulate(held, options, alone)
        if layout not in (None, *OF_ROWS):
            raise InputError(f"it has a row for each step, so its layout is one of {', '.join(OF_ROWS)}")
        return replace(source, layout=layout or source.layout)
    if isinstance(source, list):
        if layout not in (None, "series", "minari", "imitation"):
            raise InputError(f"it is a list of episodes, so its layout is series, not {layout}")
        return replace(series.from_list(source, options), layout=layout or "series")
    if layout not in ("groups", "robomimic", "minari"):
        source = _unwrapped(source, options)
    layout = layout or _recognise(source, options, alone)
    return replace(LAYOUTS[layout](source, options), layout=layout)


def _unwrapped(arrays: Arrays, options: Options) -> Arrays:
    """One group with no number, such as `data`, is no episode but the whole log."""
    if candidates(list(arrays), "action", options.chosen):
        return arrays
    groups = list(series.groups_of(arrays, options.chosen))
    if len(groups) != 1 or any(map(str.isdigit, groups[0])):
        return arrays
    return {name.removeprefix(f"{groups[0]}/"): array for name, array in arrays.items()}


def _held(table: Table, options: Options) -> Source | None:
    """What the records hold, if each is more than one step."""
    if table.cells is None or not len(table.header) or not (rows := len(table.cells(0))):
        return None
    header, cells = table.header, table.cells

    def found(role: str) -> list[int]:
        return [at for way in candidates(header, role, options.chosen) for at in way]

    def records() -> list[dict[str, Any]]:
        columns = [cells(at) for at in range(len(header))]
        return [
            {name: column[row] for name, column in zip(header, columns, strict=True)} for row in range(rows)
        ]

    if not found("action"):
        if "steps" in header and isinstance(cells(header.index("steps"))[0], list | dict):
            return records()
        if rows > 1:
            return None
        nested = [value for value in records()[0].values() if is_series(value) and len(value)]
        lists = [value for value in nested if isinstance(value[0], Mapping | list)]
        return list(lists[0]) if len(lists) == 1 else dict(leaves(records()[0]))
    played = cells(found("action")[0])
    if not _length(played[0]) or not all(_length(cells(at)[0]) for at in found("observation")):
        return None
    marks = [is_series(cells(at)[0]) for role in ("step", "episode", "end", "start") for at in found(role)]
    if rows == 1 and (any(marks) or options.layout) and options.layout != "series":
        return dict(leaves(records()[0]))
    if any(marks) or options.layout:
        return records()
    if not found("observation"):
        return None
    seen, some = cells(found("observation")[0]), range(min(rows, 200))
    lengths = [(_length(seen[row]), _length(played[row])) for row in some]
    # A column `steps` may give each episode's length.
    counts = all(
        plain(header[at]).endswith("s") and cells(at)[r] == lengths[r][1]
        for at in found("step")
        for r in some
    )
    if not counts:
        return None
    if marks and any(observations - actions not in (0, 1) for observations, actions in lengths):
        return None
    if found("episode"):  # An episode of series has one record, and one of steps has several.
        names = relabel(*(table.load(at).distinct().rows for at in found("episode")))
        return records() if count(names) == rows else None
    flags = [[bool(column[row]) for row in some] for column in map(cells, found("end") + found("start"))]
    if flags and len(set(lengths)) == 1 and not np.any(flags, axis=0).all():
        if lengths[0][1] == 1 or not header[found("action")[0]].lower().endswith("s"):
            return None
        steps = f"each of the {rows:,} records is a step"
        raise two_ways({"flags": steps, "series": f"each is an episode of {lengths[0][1]} steps"})
    return records()


def _length(value: Any) -> int:
    """How many steps a cell would hold, if it held an episode."""
    if isinstance(value, Mapping):
        lengths = {_length(part) for part in value.values()}
        return lengths.pop() if len(lengths) == 1 else 0
    return shape_of(value)[0] if is_series(value) else 0


def _recognise(arrays: Arrays, options: Options, alone: bool) -> str:
    header, chosen = list(arrays), options.chosen
    if not candidates(header, "action", chosen):
        first = next(iter(series.groups_of(arrays, chosen)), "")
        return "robomimic" if first.startswith("data/demo_") else "minari" if _is_minari(arrays) else "groups"
    if (layout := _by_suffix(arrays, options)) is not None:
        return layout
    played, seen = (shape_of(arrays[by_role(arrays, options, role)[0]]) for role in NEEDED[::-1])
    if not played or not seen:
        return "table"
    check_rows(rows := played[0])
    for name in by_role(arrays, options, *NEEDED):
        refuse_pickled(name, arrays[name])
    ids = [shape_of(arrays[name]) for name in by_role(arrays, options, "episode")]
    marks = [shape_of(arrays[name]) for name in by_role(arrays, options, "end", "start")]
    by_row = {(rows,), (rows, 1)}
    two_axes = len(played) > 1 and len(seen) > 1 and played[1] > 1 and seen[1] - played[1] in (0, 1)
    if by_row & {*ids, *marks} and (seen[0] == rows or not series.bounds_of(arrays, rows)):
        layout = "table" if by_row & set(ids) else "flags"
        if two_axes and _has_single_steps(arrays, options, layout, rows):
            steps = f"{rows:,} episodes of {played[1]} steps"
            raise two_ways(
                {layout: f"its {rows:,} rows are steps, and some are whole episodes", "episode-step": steps}
            )
        return layout
    if (found := series.bounds_of(arrays, rows)) and not (two_axes and len(found[1]) == rows + 1):
        return "imitation"
    if two_axes and (hint := _per_step(arrays, rows)):
        raise InputError(
            f"it can be read in more than one way: with --layout episode-step, it has {rows:,} episodes of "
            f"{played[1]} steps; but {hint!r} suggests {rows:,} steps, which are one episode with --layout "
            "one-episode, or several with --end-column NAME"
        )
    if "observations/qpos" in arrays and "action" in arrays:
        return "aloha"
    if len(played) > 1:
        return by_axes(arrays, options, played[:2], seen[:2], alone)
    restarts = by_role(arrays, options, "step")
    return "table" if ids or restarts else "episode-step" if alone else "one-episode"


def _per_step(arrays: Arrays, rows: int) -> str | None:
    """An array with one value a row, which would be odd for a whole episode."""
    for name, array in arrays.items():
        if shape_of(array) in ((rows,), (rows, 1)) and "observations/qpos" not in arrays:
            is_flag = getattr(array, "dtype", None) == np.dtype(bool) and not re.search(
                _OUTCOMES, name.lower()
            )
            if is_flag or plain(name) in ("reward", "rewards", "rews", "discount", "discounts", "timestamps"):
                return name
    return None


def _is_minari(arrays: Arrays) -> bool:
    return any(path.startswith("episode_") and path.endswith("/terminations") for path in arrays)


def _by_suffix(arrays: Arrays, options: Options) -> str | None:
    """Do the numbers in `obs_0` and `action_0` count episodes, and not channels?"""
    parts = series.suffixed(arrays)
    named = (candidates(list(part), role, options.chosen) for part in parts.values() for role in NEEDED)
    if not parts or not all(named) or by_role(arrays, options, "episode", "end", "start"):
        return None
    shapes = {shape_of(arrays[name]) for name in by_role(arrays, options, "action")}
    if "num_episodes" in arrays or len(shapes) > 1 or (shape := min(shapes))[1:] in ((), (1,)):
        return "d3rlpy"
    if any(map(series.is_lengths, arrays)) or len(parts) == 1:
        return None
    raise two_ways(
        {
            "d3rlpy": f"it has {len(parts)} episodes of {shape[0]} steps",
            "episode-step": f"{shape[0]} episodes of {shape[1]} steps",
        }
    )


def _has_single_steps(arrays: Arrays, options: Options, layout: str, rows: int) -> bool:
    if layout == "table":
        return len(Column.of(read(arrays[by_role(arrays, options, "episode")[0]])).distinct().values) == rows
    flags = [flags_of(arrays, options, role, (rows,)) for role in ("end", "start")]
    return any(flag is not None and 10 * (flag[1:] & flag[:-1]).sum() > flag.sum() for flag in flags)
