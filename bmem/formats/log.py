"""From any log to `Episodes`, with an account of how it was read."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from bmem import progress
from bmem.arrays import relabel
from bmem.episodes import ENDED, Episodes, Reading, check_size
from bmem.errors import InputError
from bmem.formats.coarsen import Coarsening, combined
from bmem.formats.column import Column
from bmem.formats.escapes import unescaped, version_of
from bmem.formats.files import naming
from bmem.formats.layouts import LAYOUTS
from bmem.formats.names import NEEDED, plain
from bmem.formats.options import Options
from bmem.formats.order import Order, arrange, number
from bmem.formats.sheet import Sheet, advice
from bmem.formats.sources import from_object, from_paths, is_path

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Log:
    """The episodes, with the source's rows that they kept and where each of those went."""

    episodes: Episodes
    options: Options
    rows: np.ndarray
    places: tuple[np.ndarray, np.ndarray]


def read_episodes(path: Any, **options: Any) -> Episodes:
    """Read a log: a file, a folder, a list of files, a table, named arrays or a list of episodes.

    The options are those of `read_log`.

    >>> log = [{"obs": [0.11, 0.52], "actions": ["wait", "left"]}]
    >>> read_episodes(log, decimals=1).row(0)
    [('0.1', 'wait'), ('0.5', 'left')]
    """
    return read_log(path, **options).episodes


def read_log(
    path: Any,
    *,
    episode: Names = None,
    step: str | None = None,
    observation: Names = None,
    action: Names = None,
    weight: str | bool | None = None,
    code: Names = None,
    end: Names = None,
    start: Names = None,
    layout: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    in_order: bool = False,
    allow_blank: bool = False,
    drop_last: bool = False,
    late_actions: bool = False,
    delay: Names = None,
    horizon: int | None = None,
    whole: bool = False,
    decimals: int | Mapping[Any, int] | None = None,
    bins: int | Sequence[float] | Mapping[Any, Any] | None = None,
    convert: Mapping[str, Callable[[Any], Any]] | None = None,
    as_symbols: bool = False,
    clusters: int | Mapping[Any, int] | None = None,
) -> Log:
    """The first eight options name columns. The manual's page on logs says what each of the others does."""
    roles = {"episode": episode, "step": step, "observation": observation, "action": action}
    roles |= {"code": code, "end": end, "start": start}
    chosen = {role: _listed(names) for role, names in roles.items() if names is not None}
    if weight not in (None, True):
        chosen["weight"] = [] if weight is False else _listed(weight)
    if layout is not None and (layout := str(layout).casefold()) not in LAYOUTS:
        raise InputError(f"there is no layout {layout!r}; the layouts are {', '.join(LAYOUTS)}")
    if horizon is not None and (not isinstance(horizon, Integral) or horizon < 1):
        raise InputError(f"the horizon must be a whole number from 1 up, not {horizon!r}")
    coarsening = Coarsening(decimals, bins, convert or {}, as_symbols, clusters)
    switches = in_order, allow_blank, drop_last, late_actions
    options = Options(
        chosen, coarsening, layout, sheet, encoding, *switches, _listed(delay or ()), horizon, whole
    )
    return read_with(path, options)


read_episodes.__wrapped__ = read_log  # type: ignore[attr-defined]  # So that help() shows the options.


def _listed(names: Any) -> list[str]:
    return list(map(str, names)) if isinstance(names, list | tuple) else [str(names)]


def read_with(source: Any, options: Options) -> Log:
    progress.report("reading the log")
    if isinstance(source, Iterator):
        source = list(source)
    paths = [source] if is_path(source) else source
    if not (isinstance(paths, list | tuple) and paths and all(map(is_path, paths))):
        return _assemble(from_object(source, options), options, [])
    sheet, files = from_paths(paths, options)
    with naming(files[0]) if len(files) == 1 else nullcontext():
        return _assemble(sheet, options, files)


def _assemble(sheet: Sheet, options: Options, files: list[str]) -> Log:
    # Taken first, since in version 2 the empty symbol is quoted and no blank.
    idle = np.all([column.blank() for column in sheet.roles["action"].values()], axis=0) & options.blanks
    if "bmem_format" in sheet.roles and (version := max(sheet.parsed("bmem_format", version_of)[1])):
        # We wrote this table, from symbols.
        options = replace(options, coarsening=replace(options.coarsening, as_symbols=True))
        if version > 1:
            sheet, options = unescaped(sheet), replace(options, allow_blank=True)
    options.coarsening.check(sheet.roles)
    order = arrange(sheet, options)
    rows, sources = _kept_rows(sheet, order, idle, options)
    places = order.episode[rows], order.step[rows]
    lengths = np.bincount(places[0])
    check_size(len(lengths), int(lengths.max()))

    def spread(column: np.ndarray) -> np.ndarray:
        table = np.full((len(lengths), lengths.max()), ENDED, np.int32, order="F")
        table[places] = column
        return table

    found = {
        role: _symbols(sheet, role, rows, sources, places, options)
        for role in (*NEEDED, "code")
        if role in sheet.roles
    }
    (observations, seen, _), (actions, played, values) = (found[role] for role in NEEDED)
    weights = _weights(sheet, order)
    reading = Reading(
        layout=sheet.layout or ("table" if "episode" in sheet.roles else "flags"),
        episodes=len(lengths),
        shortest=int(lengths.min()),
        longest=int(lengths.max()),
        **{role: sheet.names(role) for role in (*NEEDED, "code")},
        weight=None if weights is None else sheet.names("weight")[0],
        ends=order.ends,
        order=order.by,
        passed_over=[*sheet.passed_over, *(n for n in sheet.names("end") if n not in order.ends)],
        notes=sheet.notes,
        files=files,
    )
    stated = None if weights is None else True
    episodes = Episodes(
        spread(observations),
        spread(actions),
        np.ones(len(lengths)) if weights is None else weights,
        tuple(seen),
        tuple(played),
        codes=spread(_code_numbers(found["code"][1])[found["code"][0]]) if "code" in found else None,
        names=tuple(order.names),
        action_values=values,
        whole=True if options.whole else False if "bmem_sample" in sheet.roles else stated,
        reading=reading,
    )
    return Log(episodes, options, rows, places)


def _kept_rows(
    sheet: Sheet, order: Order, idle: np.ndarray, options: Options
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """The rows that become steps, and for a shift of -1 or 1, the row that each takes a cell from.

    `idle` rows have no action.
    """
    lengths = np.bincount(order.episode)
    last = order.step == lengths[order.episode] - 1
    blank = idle & last
    dropped = np.zeros(len(last), bool)
    if options.late_actions or sheet.filled_last:
        dropped = last
    elif options.drop_last:
        dropped = blank if blank.any() else last
    elif blank.sum() >= max(1, len(lengths) - (len(lengths) > 2)) and lengths.min() > 1:
        dropped = blank  # One episode may lack it, where the log was cut off.
    if (empty := dropped & (order.step == 0)).any():
        raise sheet.error(
            empty.argmax(), f"episode {order.names[order.episode[empty.argmax()]]!r} has no action"
        )
    if dropped.any():
        sheet.notes.append(f"Last observations with no action after them, left out: {dropped.sum():,}.")
    if options.horizon is not None and (beyond := ~dropped & (order.step >= options.horizon)).any():
        sheet.notes.append(
            f"Episodes cut to {options.horizon:,} steps: {len(np.unique(order.episode[beyond])):,}."
        )
        dropped = dropped | beyond
    rows, sources = np.flatnonzero(~dropped), {}
    if options.late_actions or options.delay:
        position = (lengths.cumsum() - lengths)[order.episode] + order.step
        ordered = np.argsort(position)
        sources = {shift: ordered[(position[rows] + shift) % len(ordered)] for shift in (-1, 1)}
    known = ["observation", *sheet.names("observation")]
    for name in options.delay:
        if plain(name) not in map(plain, known):
            raise InputError(
                f"{name!r} is not delayed, since it is not observed: add it to --observation-column"
            )
        sheet.notes.append(f"{name} was delayed by a row.")
    if options.late_actions:
        sheet.notes.append("Each action was taken from the next row.")
    return rows, sources


def _symbols(
    sheet: Sheet,
    role: str,
    rows: np.ndarray,
    sources: Mapping[int, np.ndarray],
    places: tuple[np.ndarray, np.ndarray],
    options: Options,
) -> tuple[np.ndarray, list[str], Mapping[str, Any]]:
    """Each step's place among a role's symbols, those symbols, and the values behind them."""
    parts, delays = {}, {plain(name) for name in options.delay}
    for name, column in sheet.roles[role].items():
        delayed = role == "observation" and bool({role, plain(name)} & delays)
        shown = places[1] > 0 if delayed else np.ones(len(rows), bool)
        taken = (
            sources[-1][shown]
            if delayed
            else sources[1]
            if role == "action" and options.late_actions
            else rows
        )
        try:
            if not len(taken):
                raise InputError("no episode is long enough to show it after a delay")
            column = column if taken is rows and len(rows) == len(sheet) else column.take(taken)
            column = options.coarsening.apply(role, name, column, places[0][shown])
            indices, texts = column.symbols()
        except InputError as error:
            cure = advice(role, name, sheet.names(role)) if len(sheet.roles[role]) > 1 else ""
            raise InputError(f"column {name!r}: {error}{cure}") from error.__cause__
        if role != "code" and options.blanks and not options.allow_blank and "" in texts:
            raise _missing(sheet, role, name, taken, indices == texts.index(""), places[1][shown])
        if delayed:
            texts = texts if "" in texts else [*texts, ""]
            indices, some = np.full(len(rows), texts.index("")), indices
            indices[shown] = some
        parts[name] = indices, texts
    indices, texts = combined(parts)
    return indices, texts, _values(column, texts) if len(parts) == 1 and role == "action" else {}


def _values(column: Column, texts: list[str]) -> Mapping[str, Any]:
    if isinstance(column.values, list):
        return column.examples
    values = column.distinct().values
    return dict(zip(texts, values, strict=True)) if len(values) == len(texts) else {}


def _missing(
    sheet: Sheet, role: str, name: str, rows: np.ndarray, blank: np.ndarray, step: np.ndarray
) -> InputError:
    cure = 'if a blank means "nothing", say --allow-blank'
    if role == "action" and (blank == (step == 0)).all() and not blank.all():
        cure = "if each row has the action that led to it, say --late-actions"
    elif role == "action" and (step[blank] > 0).all():
        cure += "; if it marks an episode's last observation, say --drop-last"
    which = f" in column {name!r}" if len(sheet.roles[role]) > 1 else ""
    return sheet.error(rows[blank.argmax()], f"the {role} is missing{which}; {cure}")


def _weight(text: str) -> float:
    try:
        value = number(text) if text else math.nan
        if text and not 0 <= value < math.inf:
            raise ValueError("is negative" if value < 0 else "is not finite")
    except ValueError as error:
        raise ValueError(f"{error}; if the column is no weight, say --no-weights") from None
    return value


def _weights(sheet: Sheet, order: Order) -> np.ndarray | None:
    if "weight" not in sheet.roles:
        return None
    indices, values = sheet.parsed("weight", _weight)
    given, episode = np.array(values)[indices], order.episode
    rows = np.flatnonzero(~np.isnan(given))[::-1]
    if not rows.size:
        return None
    weights = np.full(len(order.names), np.nan)
    weights[episode[rows]] = given[rows]
    if (wrong := np.flatnonzero(np.isnan(weights[episode]) | (abs(given - weights[episode]) > 0))).size:
        row = wrong[0]
        cause = (
            "no weight" if np.isnan(given[row]) else f"two weights, {weights[episode[row]]} and {given[row]}"
        )
        cure = "if the column is no weight, say --no-weights"
        raise sheet.error(row, f"episode {order.names[episode[row]]!r} has {cause}; {cure}")
    return weights


def _code_numbers(texts: list[str]) -> np.ndarray:
    """Codes keep their values if all are plain numerals. Otherwise they are numbered in sorted order."""
    blank = np.array(
        [re.search(r"^$|^-1$|(^|[\[ ])nan($|[,\]])|=($| \|)", text) is not None for text in texts]
    )
    if all(gap or re.fullmatch(r"0|[1-9][0-9]{0,8}", text) for gap, text in zip(blank, texts, strict=True)):
        return np.array([ENDED if gap else int(text) for gap, text in zip(blank, texts, strict=True)])
    numbers = np.full(len(texts), ENDED)
    numbers[~blank] = relabel(np.unique(np.array(texts, object)[~blank], return_inverse=True)[1])
    return numbers
