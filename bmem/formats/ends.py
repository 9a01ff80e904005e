"""Which rows make one episode: by its name, the source's own parts, flags, or a step that restarts."""

from __future__ import annotations

import unicodedata
from contextlib import suppress

import numpy as np

from bmem.arrays import count, relabel
from bmem.errors import InputError
from bmem.formats.coarsen import combined
from bmem.formats.column import Column, by_first_row
from bmem.formats.names import plain
from bmem.formats.options import Options
from bmem.formats.sheet import Sheet

FLAGS = dict.fromkeys(["1", "1.0", "1,0", "1.", "true", "t", "yes", "y"], True)
FLAGS |= dict.fromkeys(["", "0", "0.0", "0,0", "0.", "false", "f", "no", "n"], False)

Division = tuple[np.ndarray, list[str], str]
"""Each row's group, the groups' names, and what told them apart."""


def find_episodes(sheet: Sheet, options: Options, written: np.ndarray | None) -> Division:
    """`written` has each row's step as the log gives it, if it does."""
    if options.layout in ("one-episode", "aloha") or sheet.filled_last:
        return _parts(sheet)[:2] + ("files",)
    if "episode" not in sheet.roles or options.layout == "flags":
        found = _cut(sheet, _parts(sheet), written, options)
        if not found[2]:
            raise InputError(
                "nothing says where episodes end: name a column with --episode-column or --end-column, "
                "or give --layout one-episode"
            )
        return found
    named = _named(sheet, written)
    if options.chosen.keys() & {"end", "start"}:
        return _cut(sheet, named, written, options)
    if written is None and not (sheet.arrays or options.in_order):
        _check_unordered(sheet, named, options)
    return named


def _parts(sheet: Sheet) -> Division:
    columns = [*sheet.roles.get("stream", {}).items(), *([] if sheet.parts is None else [("", sheet.parts)])]
    if not columns:
        return np.zeros(len(sheet), np.int32), ["1"], ""
    rows, names = combined({name: column.symbols() for name, column in columns})
    return rows, names, sheet.divided_by


def _named(sheet: Sheet, written: np.ndarray | None) -> Division:
    """An episode goes on in a later file or batch only if the names never clash."""
    columns = {name: _episode_names(sheet, column) for name, column in sheet.roles["episode"].items()}
    (ids, names), source = combined(columns), ", ".join(columns)
    if sheet.parts is None:
        return ids, names, source
    part, called = sheet.parts.symbols()
    piece, first = by_first_row(relabel(part, ids))
    if len(first) == len(names):
        return ids, names, source
    if written is not None:
        goes_on = count(relabel(ids, written)) == len(ids)
    else:
        seams = np.flatnonzero((np.diff(part) != 0) & (np.diff(ids) == 0))
        flags = _flags(sheet, "end")
        at_seams = len(first) - len(seams) == len(names) and sheet.divided_by != "environments"
        goes_on = at_seams and bool(
            len(names) > 1 if flags is None else flags.any() and not flags[seams].any()
        )
    if goes_on:
        return ids, names, source
    return (
        piece,
        [f"{called[part[row]]}:{names[ids[row]]}" for row in first],
        f"{source}, in each of {sheet.divided_by}",
    )


def _episode_names(sheet: Sheet, column: Column) -> tuple[np.ndarray, list[str]]:
    rows, texts = column.symbols()
    if "" in texts:
        raise sheet.error(np.argmax(rows == texts.index("")), "the episode is missing")
    if "bmem_format" in sheet.roles:
        return rows, texts
    rows, texts = Column.of_text(rows, (_plain_digits(text) for text in texts)).symbols()
    words, sizes = [at for at, text in enumerate(texts) if not text.isdigit()], np.bincount(rows)
    # A damaged name would take its row away from its episode.
    if len(words) == 1 and len(texts) > 2 and sizes[words[0]] == 1 and np.median(sizes) > 1:
        cause = f"the episode {texts[words[0]][:40]!r} has only this row, and all the others are numbered"
        raise sheet.error(np.argmax(rows == words[0]), cause)
    return rows, texts


def _plain_digits(text: str) -> str:
    return unicodedata.normalize("NFKC", text) if text.isdecimal() else text


def _check_unordered(sheet: Sheet, named: Division, options: Options) -> None:
    """With no step to repeat, two episodes of one name would pass for one."""
    ids, names, _ = named
    changes = np.flatnonzero(np.diff(ids, prepend=-1))
    if len(changes) > len(names):
        row = changes[np.argmax(ids[changes] != np.arange(len(changes)))]
        raise sheet.error(
            row,
            f"episode {names[ids[row]]!r} comes back after other rows, and no step column orders them: "
            + "".join(f"sort them with --step-column {name}; or, " for name in sheet.names("time")[:1])
            + "if it is one episode, say --in-order; if not, add a column to --episode-column",
        )
    flags = None
    with suppress(InputError):  # Beside the episodes' names, a column `timeout` need not be a flag.
        flags = _flags(sheet, "end") if options.layout is None else None
    if flags is not None and (inside := flags[:-1] & ~flags[1:] & (np.diff(ids) == 0)).any():
        ends = ",".join(sheet.names("end"))
        raise sheet.error(
            inside.argmax(),
            f"{ends} is set inside episode {names[ids[inside.argmax()]]!r}: --layout table gives "
            f"{len(names):,} episodes by name, and --layout flags {flags[:-1].sum() + 1:,} by the flags",
        )


def _flag(text: str) -> bool:
    if (word := text.strip('[]"').casefold()) not in FLAGS:
        raise ValueError("is neither true nor false; name the column that marks ends with --end-column")
    return FLAGS[word]


def _is_first(text: str) -> bool:
    """dm_env's step types are FIRST, MID and LAST, or 0, 1 and 2."""
    return text == "0" or text.upper().endswith("FIRST")


def _flags(sheet: Sheet, role: str) -> np.ndarray | None:
    parsed = [
        sheet.parsed(role, _is_first if plain(name) == "steptype" else _flag, name)
        for name in sheet.names(role)
    ]
    return np.any([np.array(values)[rows] for rows, values in parsed], axis=0) if parsed else None


def _cut(sheet: Sheet, streams: Division, written: np.ndarray | None, options: Options) -> Division:
    """Divide each stream of rows where flags say so, or where its step starts again."""
    stream, names, source = streams
    repeats = written is not None and count(relabel(stream, written)) < len(stream)
    order = np.argsort(stream, kind="stable") if written is None or repeats else np.lexsort((written, stream))
    opens = np.diff(stream[order], prepend=-1) != 0
    cuts, marks = _flagged(sheet, order, opens, options)
    if written is not None and repeats and count(relabel(cuts.cumsum(), written[order])) < len(stream):
        cuts = cuts | (written[order] == written.min())
        marks = [*marks, f"{sheet.names('step')[0]} starting again"]
    if (cuts == opens).all() and source:
        return stream, names, ", ".join([source, *marks])
    episode = np.empty(len(order), np.int64)
    episode[order] = cuts.cumsum() - 1
    within = " or ".join(marks) + (f", in each of {source}" if source else "")
    return episode, [str(number + 1) for number in range(count(episode))], within if marks else ""


def _flagged(
    sheet: Sheet, order: np.ndarray, opens: np.ndarray, options: Options
) -> tuple[np.ndarray, list[str]]:
    """Which of the ordered rows open an episode, and the flags that say so."""
    ends, starts = (
        None if flags is None else flags[order] for flags in (_flags(sheet, "end"), _flags(sheet, "start"))
    )
    closes = np.roll(opens, -1)
    if starts is not None and starts.any():
        cuts = opens | starts
        if ends is not None and (extra := np.roll(ends, 1) & ~cuts).any():
            start, end = (",".join(sheet.names(role)) for role in ("start", "end"))
            raise sheet.error(
                order[extra.argmax()],
                f"the flags disagree: --start-column {start} gives {cuts.sum():,} episodes, and "
                f"--end-column {end} {(opens | np.roll(ends, 1)).sum():,}",
            )
        if late := np.count_nonzero(opens & ~starts):
            sheet.notes.append(f"Episodes whose start is not in the log, but were kept: {late:,}.")
        if any(plain(name) == "islast" for name in sheet.names("end")):
            sheet.notes.append("The last rows' actions were kept; if they are filling, say --drop-last.")
        return cuts, sheet.names("start") + sheet.names("end")
    if ends is None or not ends.any():
        return opens, []
    cuts = opens | np.roll(ends, 1)
    if (
        sheet.parts is not None
        and sheet.divided_by != "environments"
        and not (ends & ~np.roll(ends, -1) & ~closes).any()
    ):
        return opens, []  # Flags that stay set until a part ends mark a success, and no new episodes.
    if unfinished := np.count_nonzero(closes & ~ends):
        if "end" not in options.chosen and _is_even(opens | ends) and not _is_even(cuts) and ends.sum() > 1:
            end = ",".join(sheet.names("end"))
            raise InputError(
                f"the flags may stand on each episode's first row: --start-column {end} gives episodes of "
                f"one length, and --end-column {end} a longer first one"
            )
        sheet.notes.append(f"Episodes whose end is not in the log, but were kept: {unfinished:,}.")
    return cuts, sheet.names("end")


def _is_even(cuts: np.ndarray) -> bool:
    return len(set(np.diff(np.flatnonzero(np.append(cuts, True))).tolist())) == 1
