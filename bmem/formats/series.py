"""Layouts in which each episode, or each batch of rows, has series of its own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from bmem.errors import InputError
from bmem.formats.archives import Arrays, check_arrays, is_series, leaves, read, shape_of, unchecked
from bmem.formats.column import Column
from bmem.formats.names import NEEDED, PLURAL, Chosen, assign, candidates, looks_related, plain
from bmem.formats.options import Options
from bmem.formats.sheet import Table, check_rows


def is_lengths(name: str) -> bool:
    return (
        re.fullmatch(r"(ep|episode|traj|trajectory|seq)?(lengths|lens)", plain(name.rpartition("/")[2]))
        is not None
    )


def from_series(parts: Mapping[str, Arrays], options: Options, divided_by: str, marks: bool = True) -> Table:
    """A last observation with no action after it is dropped. Without `marks`, a part is one episode."""
    if not parts:
        raise InputError("there are no episodes")
    names, first = list(parts), next(iter(parts.values()))
    header = list(dict.fromkeys(chain.from_iterable(parts.values())))
    roles = assign(header, options.chosen)
    # What has one value for a whole part says nothing of its steps, and a group's name outranks its labels.
    idle = [
        header[at]
        for role in ("episode", "step", *PLURAL)
        for at in roles.get(role, ())
        if role not in options.chosen
        and (not is_series(first.get(header[at])) or not marks and role in ("episode", "end", "start"))
    ]
    wanted = {header[at]: role for role in (*NEEDED, "code") for at in roles.get(role, ())}
    played, lengths, longer = header[roles["action"][0]], [], 0
    for name, part in parts.items():
        for key in wanted:
            if not is_series(part.get(key)):
                packed = ", but text: write it without compression" if isinstance(part.get(key), str) else ""
                raise InputError(f"episode {name!r} has no {key!r} for each step{packed}")
        lengths.append(shape_of(part[played])[0])
        if not lengths[-1]:
            raise InputError(f"episode {name!r} has no steps")
        longer += shape_of(part[header[roles["observation"][0]]])[0] > lengths[-1]
    check_rows(sum(lengths))
    owner, starts = np.repeat(np.arange(len(names)), lengths), np.cumsum(lengths) - lengths
    kept = [key for key in header if key not in idle]

    def load(at: int) -> Column:
        key = kept[at]
        for (name, part), steps in zip(parts.items(), lengths, strict=True):
            if key not in part:
                raise InputError(f"episode {name!r} has no {key!r} for each step")
            allowed = steps, steps + (wanted.get(key) not in ("action", "code"))
            if is_series(part[key]) and (size := shape_of(part[key])[0]) not in allowed:
                raise InputError(f"episode {name!r} has {steps} actions, but {size} of {key!r}")
        check_arrays(stored := [part[key] for part in parts.values()])
        values = zip(map(unchecked, stored), lengths, strict=True)
        return joined([v[:steps] if is_series(v) else [v] * steps for v, steps in values], options.blanks)

    return Table(
        kept,
        load,
        lambda row: f"episode {names[owner[row]]!r}, step {row - starts[owner[row]] + 1}",
        parts=Column(owner, names),
        divided_by=divided_by,
        arrays=True,
        ignored=[key for key in idle if is_series(first.get(key))],
        notes=["A last observation with no action after it was left out."] if longer else [],
    )


def joined(series: Sequence[Any], blanks: bool = True) -> Column:
    if all(isinstance(part, np.ndarray) for part in series):
        kinds = {
            (part.shape[1:], part.dtype if part.dtype.kind in "fu" else part.dtype.kind) for part in series
        }
        if len(kinds) == 1:
            return Column.of(np.concatenate(series), blanks)
    return Column.of(list(chain.from_iterable(series)), blanks)


def from_list(episodes: Sequence[Any], options: Options) -> Table:
    parts = {str(number): dict(leaves(_named(number, item))) for number, item in enumerate(episodes, 1)}
    return from_series(parts, options, "the list's entries")


def _named(number: int, episode: Any) -> Mapping[Any, Any]:
    """An episode as named series, from a mapping, a DataFrame, a library's object or a list of steps."""
    if hasattr(episode, "column_names"):
        return episode.to_pydict()
    if hasattr(episode, "columns"):
        return {name: np.asarray(episode[name]) for name in episode.columns}
    if isinstance(episode, Mapping):
        steps = episode.get("steps")
        if isinstance(steps, Mapping) or is_series(steps) and len(steps) and isinstance(steps[0], Mapping):  # type: ignore[arg-type,index]
            return {
                **{key: value for key, value in episode.items() if key != "steps"},
                **_named(number, steps),
            }
        return {
            key: _by_step(value) if "terminations" in episode else value for key, value in episode.items()
        }
    for seen, played in (("observations", "actions"), ("obs", "acts")):
        if hasattr(episode, seen) and hasattr(episode, played):
            return {name: _by_step(getattr(episode, name)) for name in (seen, played)}
    if is_series(episode) and len(episode) and all(isinstance(step, Mapping) for step in episode):
        return {name: [step.get(name) for step in episode] for name in dict.fromkeys(chain(*episode))}
    if is_series(episode) and all(is_series(step) and len(step) == 2 for step in episode):
        return {role: [step[side] for step in episode] for side, role in enumerate(NEEDED)}
    raise InputError(f"episode {number} is neither named series nor a list of (observation, action) pairs")


def _by_step(value: Any) -> Any:
    """Minari holds a Tuple space as a tuple of series, and not as a series of tuples."""
    if isinstance(value, tuple) and all(
        isinstance(part, np.ndarray | list | tuple | Mapping) for part in value
    ):
        value = {f"_index_{at}": part for at, part in enumerate(value)}
    return {name: _by_step(part) for name, part in value.items()} if isinstance(value, Mapping) else value


def _in_order(names: Any) -> list[str]:
    return sorted(names, key=lambda name: (len(name), name))


def _splits(path: str) -> Iterator[tuple[str, str]]:
    return ((path[: slash.start()], path[slash.end() :]) for slash in re.finditer("/", path))


def _stem(group: str) -> str:
    """The name without its number, as `demo_#`."""
    return group.rstrip("0123456789") + "#" if group[-1:].isdigit() else group


def groups_of(arrays: Arrays, chosen: Chosen) -> dict[str, dict[str, Any]]:
    """The outermost groups that hold an action, and the numbered groups beside them."""
    inner = list({rest for path in arrays for _, rest in _splits(path)})
    actions = {inner[at] for way in candidates(inner, "action", chosen) for at in way}
    acting = {group for path in arrays for group, rest in _splits(path) if rest in actions}
    stems = {_stem(group) for group in acting}
    groups: dict[str, dict[str, Any]] = {}
    for path, array in arrays.items():
        for group, rest in _splits(path):
            if group in acting or _stem(group) in stems:
                groups.setdefault(group, {})[rest] = array
                break
    numbered = {name: group for name, group in groups.items() if re.search(r"\d", name)} or groups
    # A group of statistics may also have an action, but it lacks what the episodes all have.
    shared = set.intersection(*map(set, numbered.values())) if numbered else set()
    needed = {name for name in shared if any(candidates([name], role, chosen) for role in NEEDED)}
    return {
        name: groups[name] for name in _in_order(groups) if name in numbered or needed <= set(groups[name])
    }


def from_groups(arrays: Arrays, options: Options) -> Table:
    """robomimic's `dones` mark success and not the end, so a group is one episode whatever its flags say."""
    groups = groups_of(arrays, options.chosen)
    if not groups:
        assign(list(arrays), options.chosen)
    outside = [path for path in arrays if not any(group in groups for group, _ in _splits(path))]
    parts = {name.removeprefix("data/"): group for name, group in groups.items()}
    table = from_series(parts, options, "the groups", marks=False)
    ignored = dict.fromkeys(path.rpartition("/")[0] or path for path in outside)
    return replace(table, ignored=[*table.ignored, *ignored])


def suffixed(arrays: Arrays) -> dict[str, dict[str, Any]]:
    """`observations_3` is episode 3's, and `observations_3_0` the first part of a tuple of them."""
    parts: dict[str, dict[str, Any]] = {}
    for name, array in arrays.items():
        if match := re.fullmatch(r"(\D+)_(\d+)(_\d+)?", name):
            parts.setdefault(match[2], {})[match[1] + (match[3] or "")] = array
    return {name: parts[name] for name in _in_order(parts)}


def from_suffixed(arrays: Arrays, options: Options) -> Table:
    return from_series(suffixed(arrays), options, "the arrays' numbers", marks=False)


def bounds_of(arrays: Arrays, rows: int) -> tuple[str, np.ndarray] | None:
    """The array that says where to cut so many rows into episodes, and the places, from 0 to `rows`."""
    for name, array in arrays.items():
        if (is_lengths(name) or plain(name.rpartition("/")[2]) in ("indices", "episodeends")) and is_series(
            array
        ):
            given = np.asarray(read(array)).ravel()
            if given.dtype.kind not in "iuf" or (given % 1).any():
                continue
            ends = given.cumsum() if is_lengths(name) else given
            bounds = np.concatenate([[0], ends, [rows] * (plain(name) == "indices")]).astype(np.int64)
            if bounds[-1] == rows and (np.diff(bounds) > 0).all():
                return name, bounds
    return None


def from_concatenated(arrays: Arrays, options: Options) -> Table:
    """Episodes end to end. In `imitation`'s rollouts, each has one more observation than actions."""
    header = list(arrays)
    rows = (shape_of(arrays[header[assign(header, options.chosen)["action"][0]]]) or (0,))[0]
    check_rows(rows)
    if not (found := bounds_of(arrays, rows)):
        raise InputError(f"no array `indices`, `lengths` or `episode_ends` divides the {rows:,} actions")
    source, bounds = found
    count = len(bounds) - 1
    roles, parts = assign(header, options.chosen), {str(number + 1): {} for number in range(count)}  # type: ignore[var-annotated]
    wanted = [header[at] for role in (*NEEDED, "code", "weight") for at in roles.get(role, ())]
    for name in wanted:
        values = read(arrays[name])
        size = len(values) if is_series(values) else 0
        if size == count and name == header[roles.get("weight", [-1])[0]] and "weight" in roles:
            pieces = list(values)
        elif size in (rows, rows + count):
            pieces = [values[a:b] for a, b in pairwise(bounds + (size > rows) * np.arange(count + 1))]
        else:
            raise InputError(f"there are {rows} actions in {count} episodes, but {size} of {name!r}")
        for part, piece in zip(parts.values(), pieces, strict=True):
            part[name] = piece
    table = from_series(parts, options, source)
    return replace(
        table, ignored=[name for name in header if name not in (*wanted, source) and looks_related(name)]
    )
