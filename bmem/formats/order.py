"""The order of an episode's rows: by a step that counts, by a time, or as they stand."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time
from functools import partial
from typing import Any

import numpy as np

from bmem.errors import InputError
from bmem.formats.ends import find_episodes
from bmem.formats.names import plain
from bmem.formats.options import Options
from bmem.formats.sheet import Sheet

TIMES = ("time", "timestamp", "timestamps", "datetime")
_DAY_OR_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d\d")


@dataclass(frozen=True)
class Order:
    """Each row's episode and step, from 0, with the episodes' names. `ends` and `by` say what told them."""

    episode: np.ndarray
    step: np.ndarray
    names: list[str]
    ends: str
    by: str


def number(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError("is ambiguous: its comma could mark decimals or thousands")
    try:
        return float(text.strip('"').replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None


def arrange(sheet: Sheet, options: Options) -> Order:
    written, counted = _written_steps(sheet, options) if "step" in sheet.roles else (None, False)
    episode, names, ends = find_episodes(sheet, options, written)
    order = np.argsort(episode, kind="stable") if written is None else np.lexsort((written, episode))
    lengths = np.bincount(episode)
    step = np.empty(len(order), np.int64)
    step[order] = np.arange(len(order)) - (lengths.cumsum() - lengths)[episode[order]]
    if written is None:
        _check_times(sheet, order, step, options)
        return Order(episode, step, names, ends, "the rows")
    again = np.flatnonzero((np.diff(written[order]) == 0) & (step[order][1:] > 0))
    if again.size:
        row = order[again[0] + 1]
        text = sheet.first("step").take(np.array([row])).symbols()[1][0]
        cure = "if another column tells episodes apart, add it to --episode-column"
        raise sheet.error(row, f"episode {names[episode[row]]!r} has step {text} repeated; {cure}")
    if counted and not options.in_order:
        _check_counted(sheet, written, order, episode, step, names)
    return Order(episode, step, names, ends, sheet.names("step")[0])


def _written_steps(sheet: Sheet, options: Options) -> tuple[np.ndarray | None, bool]:
    """Numbers in the order of the step column, and whether it counts steps and not time."""
    column, timed = sheet.first("step"), plain(sheet.names("step")[0]) in TIMES
    if (blank := column.blank()).any():
        raise sheet.error(blank.argmax(), "the step is missing")
    cells = column.values
    if isinstance(cells, list) and all(map(str.isdecimal, cells)) and max(map(len, cells)) < 19:
        cells = np.fromiter(map(int, cells), np.int64)
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "iu" and cells.min() >= 0:
        return cells[column.rows].astype(np.int64), not timed
    try:
        rows, values = _moments(sheet, "step", sheet.names("step")[0])
    except InputError:
        if options.in_order:
            return None, False
        raise
    if len({float if isinstance(value, int) else type(value) for value in values}) > 1:
        raise InputError(f"column {sheet.names('step')[0]!r} mixes numbers, dates and times")
    if all(isinstance(value, int) and 0 <= value < 2**63 for value in values):
        return np.array(values, np.int64)[rows], not timed
    mostly_fractions = len(values) > 2 and 2 * sum(isinstance(value, float) for value in values) > len(values)
    if isinstance(values[0], int | float) and not (timed or options.in_order or mostly_fractions):
        at = next(
            at for at, value in enumerate(values) if not isinstance(value, int) or not 0 <= value < 2**63
        )
        cause = f"step '{values[at]}' is not a whole number from 0 up"
        raise sheet.error(np.argmax(rows == at), f"{cause}; if steps only give an order, say --in-order")
    ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}
    return np.array([ranks[value] for value in values], np.int64)[rows], False


def _moments(sheet: Sheet, role: str, name: str) -> tuple[np.ndarray, list[Any]]:
    """A date such as 01/02/2026 has two readings, which matters only if they give two orders."""
    texts = sheet.roles[role][name].values
    dates = [match for match in map(_DAY_OR_MONTH.match, texts) if match] if isinstance(texts, list) else []
    ways = (
        [first for first in (False, True) if all(int(date[1 + first]) <= 12 for date in dates)]
        if dates
        else []
    )
    found = [sheet.parsed(role, partial(_moment, day_first=first), name) for first in ways or [False]]
    if len(found) > 1 and len({tuple(sorted(range(len(v)), key=v.__getitem__)) for _, v in found}) > 1:
        raise InputError(
            f"column {name!r} has dates such as {dates[0].string!r}, whose order depends on whether "
            "the day or the month comes first: write the year first, or keep the rows' order with --in-order"
        )
    return found[0]


def _moment(text: str, day_first: bool) -> Any:
    if text.isascii() and text.isdigit():
        return int(text)
    with suppress(ValueError):
        if math.isfinite(value := number(text)):
            return int(value) if value.is_integer() else value
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    with suppress(ValueError):
        return time.fromisoformat(text.zfill(len(text) + (text[1:2] == ":"))).replace(tzinfo=None)
    if re.search(r"\d{4}|\d/\d+/\d", text):
        from dateutil.parser import parse

        with suppress(ValueError, OverflowError):
            moment = parse(text, dayfirst=day_first, default=datetime(1, 1, 1))
            if moment.year > 1:
                return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise ValueError(
        "is not a number, or a time such as 2026-01-31 09:30:00; to keep the rows' order, say --in-order"
    )


def _check_counted(
    sheet: Sheet,
    written: np.ndarray,
    order: np.ndarray,
    episode: np.ndarray,
    step: np.ndarray,
    names: list[str],
) -> None:
    """Steps count from 0 or 1 in each episode, or run on through the whole log. A hole may be a lost row."""
    first = 0 if written.min() == 0 else 1
    if not (wrong := np.flatnonzero((written - step)[order] != first)).size:
        return
    runs_on = np.ptp(written) + 1 == len(written) == len(np.unique(written))
    if runs_on and len(np.unique(written - step)) == len(names) > 1 and np.bincount(episode).min() > 1:
        return
    row = order[wrong[0]]
    cause = f"episode {names[episode[row]]!r} is missing step {step[row] + first}"
    raise sheet.error(row, f"{cause}; if no row is lost and steps only give an order, say --in-order")


def _check_times(sheet: Sheet, order: np.ndarray, step: np.ndarray, options: Options) -> None:
    """Rows are taken in their order, unless a column that looks like time says otherwise."""
    for name in () if options.in_order else sheet.names("time"):
        try:
            rows, values = _moments(sheet, "time", name)
            ranks = {value: rank for rank, value in enumerate(sorted(set(values)))}
        except (InputError, TypeError):
            continue
        back = (np.diff(np.array([ranks[value] for value in values])[rows][order]) < 0) & (
            step[order][1:] > 0
        )
        if back.any():
            cause = f"{name!r} goes back within an episode: sort by it with --step-column {name}"
            raise sheet.error(order[back.argmax() + 1], f"{cause}, or keep the rows' order with --in-order")
