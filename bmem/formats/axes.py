"""Which of an array's two leading axes is time."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from bmem.errors import InputError
from bmem.formats import series
from bmem.formats.archives import Arrays, read, shape_of
from bmem.formats.column import Column
from bmem.formats.names import NEEDED
from bmem.formats.options import Options
from bmem.formats.sheet import check_rows
from bmem.formats.stacked import by_role, flags_of


def two_ways(readings: Mapping[str, str]) -> InputError:
    ways = "; ".join(f"with --layout {layout}, {meaning}" for layout, meaning in readings.items())
    return InputError(f"it can be read in more than one way: {ways}")


def by_axes(
    arrays: Arrays, options: Options, played: tuple[int, ...], seen: tuple[int, ...], alone: bool
) -> str:
    """The layout of arrays whose actions and observations have these two leading axes."""
    first, second = played
    if any(map(series.is_lengths, arrays)):
        return "episode-step"
    if not isinstance(arrays[by_role(arrays, options, "action")[0]], list | tuple):
        check_rows(first * second)
    readings = {
        "episode-step": f"it has {first:,} episodes of up to {second:,} steps",
        "env-step": f"{first:,} environments play for {second:,} steps",
        "step-env": f"{second:,} environments play for {first:,} steps",
    }
    ends, starts = (flags_of(arrays, options, role, played) for role in ("end", "start"))
    counters = [name for name in by_role(arrays, options, "step") if shape_of(arrays[name]) == played]
    if starts is None and ends is None and counters:
        counter = np.asarray(read(arrays[counters[0]]))
        starts = restarts if (restarts := counter == counter.flat[0])[:, 1:].any() else None
    if starts is not None and (across := starts[:, 0].all()) != starts[0].all():
        return "env-step" if across else "step-env"
    if ends is not None and ends.any():
        if _is_padded(arrays, options, ends):
            return "episode-step"
        for fits in (_ends_fit, _ends_close):
            if fits(ends) != fits(ends.T):
                return "env-step" if fits(ends) else "step-env"
    if any(flags is not None and flags.any() for flags in (ends, starts)):
        raise two_ways(readings)
    if any(len(set(np.ravel(read(arrays[name])[0]))) > 1 for name in by_role(arrays, options, "episode")):
        raise two_ways(readings)
    del readings["env-step"]
    readings["one-episode"] = f"it has one episode of {first:,} steps"
    stacks = len(seen) > 1 and seen[0] == first and seen[1] - second in (0, 1)
    if not stacks and seen[0] - first in (0, 1):
        if not alone and seen[1:] != (second,):
            return "one-episode"
        del readings["episode-step"]
        if seen[1:] != (second,):
            name = by_role(arrays, options, "observation")[0]
            raise InputError(
                f"there are {second} actions, but {(*seen, 1)[1]} of {name!r} "
                "in each row, and nothing says where episodes end: name flags with --end-column, or "
                "give --layout one-episode"
            )
    elif not stacks or alone and not _repeats_across(arrays, options):
        return "episode-step"
    raise two_ways(readings)


def _ends_fit(ends: np.ndarray) -> bool:
    """Read across the wrong axis, flags give episodes of one step, and streams in which none ever ends."""
    return bool(ends.any(axis=1).all() and not ends[:, 0].any() and not (ends[:, 1:] & ends[:, :-1]).any())


def _ends_close(ends: np.ndarray) -> bool:
    return bool(ends[:, -1].all() and not ends[:, -2:-1].all())


def _is_padded(arrays: Arrays, options: Options, ends: np.ndarray) -> bool:
    """Is all that follows a row's first flag mere filling: more flags, or no flag and nothing new?"""
    after = ends.cumsum(axis=1) - ends > 0
    if not after.any():
        return bool(ends.any(axis=1).all() or not ends.any(axis=0).all())
    if ends[after].any():
        return bool(ends[after].all() and ends.any(axis=1).all() and not _ends_fit(ends.T))
    for name in by_role(arrays, options, "action"):
        values = np.asarray(read(arrays[name]))
        if (
            len(Column.of(values[after]).distinct().values) > 1
            and (values[after] != np.roll(values, 1, 1)[after]).any()
        ):
            return False
    seen = np.asarray(read(arrays[by_role(arrays, options, "observation")[0]]))[:, : ends.shape[1]]
    later = after & np.roll(after, 1, 1)  # The first observation after an end may be the episode's last.
    later[:, 0] = False
    constant = not later.any() or len(Column.of(seen[later]).distinct().values) == 1
    held = bool((seen[later] == np.roll(seen, 1, 1)[later]).all())
    # The start of a next episode looks like filling while the expert waits, but it shows what starts show.
    opening = {cell.tobytes() for cell in seen[:, 0]}
    restarted = all(cell.tobytes() in opening for cell in seen[after & ~later]) and not _is_one_value(
        seen[after]
    )
    return (constant or held) and not restarted and not _ends_fit(ends.T)


def _is_one_value(values: np.ndarray) -> bool:
    return len(Column.of(values).distinct().values) == 1


def _repeats_across(arrays: Arrays, options: Options) -> bool:
    """Episodes repeat and steps do not, so is it every column that has a twin, and not every row?"""
    values = [arrays[by_role(arrays, options, role)[0]] for role in NEEDED]
    if (
        any(isinstance(value, list | tuple) for value in values)
        or shape_of(values[0])[1] != shape_of(values[1])[1]
    ):
        return False
    first, second = shape_of(values[1])[:2]
    if first > second or first * second > 2**20:
        return False
    try:
        cells = [Column.of(v.reshape(first * second, -1)).distinct().rows for v in map(read, values)]
    except InputError:
        return False
    grid = np.stack(cells, axis=-1).reshape(first, second, 2)
    rows, columns = (np.unique(grid, axis=axis, return_counts=True)[1] for axis in (0, 1))
    return bool(len(columns) > 1 and columns.min() > 1 and rows.min() == 1)
