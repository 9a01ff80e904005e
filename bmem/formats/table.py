"""Writing the episode table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bmem.episodes import ENDED, Episodes
from bmem.errors import InputError
from bmem.formats.delimited import Delimited, as_text
from bmem.formats.escapes import escaped, is_formula, is_fragile
from bmem.formats.files import check_target, opened, read_whole, write_atomically
from bmem.formats.log import Log
from bmem.formats.names import NEEDED, assign, plain
from bmem.formats.sources import SUFFIXES, kind_of
from bmem.symbols import native

NOT_TEXT = SUFFIXES - {".csv", ".tsv", ".txt", ".dat", ".log"} | {".xls", ".ods", ".npy", ".pkl", ".zip"}


def check_table_name(path: str | Path) -> None:
    check_target(path)
    if Path(path).suffix.lower() in NOT_TEXT:
        raise InputError(f"cannot write {path}: an episode table is delimited text, so end its name in .csv")


def write_episodes(episodes: Episodes, path: str | Path, codes: np.ndarray | None = None) -> None:
    """Write the table, with a code column if there are codes. Hidden values and phases are left out."""
    check_table_name(path)
    codes = episodes.codes if codes is None else np.asarray(native(codes))
    if codes is not None and codes.shape != episodes.observations.shape:
        raise InputError(f"codes have shape {codes.shape}, but the episodes {episodes.observations.shape}")
    cells = [] if codes is None else [["" if c == ENDED else str(c) for c in row] for row in codes.tolist()]
    texts = [
        list(map(episodes.name, range(len(episodes)))),
        episodes.observation_symbols,
        episodes.action_symbols,
    ]
    fragile = any(
        is_fragile(text) for group in (*texts, {c for row in cells for c in row} - {""}) for text in group
    )
    names, seen, played = ([escaped(text) if fragile else text for text in group] for group in texts)
    # Weights say that a table is whole, so a log that stated none gets none, and a sample is marked.
    whole = episodes.is_listed or episodes.whole is None and (episodes.weights != 1).any()
    marks = {"bmem_format": 2 if fragile else 1} | ({"bmem_sample": 1} if episodes.whole is False else {})
    weighted = whole or episodes.whole is False

    def rows() -> Iterator[Sequence[object]]:
        yield ["episode", "step", *NEEDED, *["weight"][:weighted], *["code"][: codes is not None], *marks]
        for index, (weight, length) in enumerate(
            zip(episodes.weights.tolist(), episodes.lengths, strict=True)
        ):
            mass = [repr(weight).removesuffix(".0")] if weighted else []
            pairs = zip(
                episodes.observations[index, :length].tolist(), episodes.actions[index].tolist(), strict=False
            )
            for t, (o, a) in enumerate(pairs):
                code = (
                    [cells[index][t] and (escaped(cells[index][t]) if fragile else cells[index][t])]
                    if cells
                    else []
                )
                yield [names[index], t + 1, seen[o], played[a], *mass, *code, *marks.values()]

    write_atomically(path, as_text(rows(), "\t" if Path(path).suffix.lower() == ".tsv" else ","))


def copy_with_codes(log: Log, path: str, codes: np.ndarray) -> None:
    """Copy a file of delimited text, in its order and with all its columns, and set the code column.

    Any other log is written as an episode table.
    """
    files, table = log.episodes.reading.files if log.episodes.reading else [], None
    if len(files) == 1 and Path(files[0]).is_file():
        with opened(files[0]) as file:
            if kind_of(file) == "text":
                table = Delimited(read_whole(file), log.options.chosen, log.options.encoding)
    if table is None:
        write_episodes(log.episodes, path, codes)
        return
    header, rows = list(table.header), list(table.rows())
    roles = assign(header, log.options.chosen)

    def place(name: str, at: int | None) -> int:
        if at is None:
            header.append(name)
            for row in rows:
                row.append("")
        return len(header) - 1 if at is None else at

    taken = any(plain(name) == "code" for name in header)  # It may be an observation.
    column = place("bmem_code" if taken else "code", roles.get("code", [None])[0])
    numbered = dict(zip(log.rows.tolist(), codes[log.places].tolist(), strict=True))
    for number, row in enumerate(rows):
        row[column] = str(numbered.get(number, ""))
    version = roles.get("bmem_format", [None])[0]
    used = {at for places in roles.values() for at in places}
    # In a column that we only carry along, a lone word after the sign computes nothing.
    risky = (
        is_formula(c) and (at in used or not c[1:].isalpha())
        for row in [header, *rows]
        for at, c in enumerate(row)
    )
    if (version is None or rows[0][version].strip() != "2") and any(risky):
        version = place("bmem_format", version)
        for row in [header, *rows]:
            row[:] = [escaped(cell.strip()) if cell.strip() else "" for cell in row]
        for row in rows:
            row[version] = "2"
    write_atomically(path, as_text([header, *rows], table.separator))
