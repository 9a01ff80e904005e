"""Plain text for people: tables for the terminal, and symbols that a reader would take for one."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bmem.episodes import Episodes, Reading
from bmem.formats.coarsen import looks_continuous
from bmem.formats.column import numbers_in

MANY_LEVELS = 20
MOST_COMPARED = 200_000


def aligned(columns: Mapping[str, Sequence[str]]) -> str:
    """Named columns, right-aligned.

    >>> print(aligned({"t": ["1", "10"], "bits": ["0", "2"]}))
     t  bits
     1     0
    10     2
    """
    filled = [[name, *cells] for name, cells in columns.items()]
    widths = [max(map(len, column)) for column in filled]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in zip(*filled, strict=True))


def describe(reading: Reading | None) -> list[str]:
    """Lines that let a user see a misreading at a glance."""
    if reading is None:
        return []

    def named(names: Sequence[str]) -> str:
        shown = ", ".join(name[:40] if name.isprintable() else ascii(name[:40]) for name in names[:8])
        return shown + (f" and {len(names) - 8} more" if len(names) > 8 else "")

    steps = f"{reading.shortest:,}" + (
        f" to {reading.longest:,}" if reading.longest > reading.shortest else ""
    )
    files = f" from {len(reading.files):,} files" if len(reading.files) > 1 else ""
    weight = f"{named([reading.weight])} (--no-weights uses none)" if reading.weight else "none"
    roles = {
        "Observation": named(reading.observation),
        "Action": named(reading.action),
        "Code": named(reading.code),
    }
    roles |= {"Weight": weight, "Episode ends": named([reading.ends]), "Order": named([reading.order])}
    size = f"{reading.episodes:,} episode{'' if reading.episodes == 1 else 's'} of {steps} step"
    lines = [
        f"Read {size}{'' if steps == '1' else 's'}{files} (layout: {reading.layout}).",
        " ".join(f"{role}: {names}." for role, names in roles.items() if names),
    ]
    left_out = [f"Passed over: {named(reading.passed_over)}."] if reading.passed_over else []
    return [*lines, *filter(None, [" ".join([*left_out, *reading.notes])]), ""]


def look_alikes(symbols: Iterable[str]) -> list[list[str]]:
    """Groups that differ only in case, spacing, Unicode form, a final full stop or a number's spelling.

    >>> look_alikes(["Left", "1", "right", "left.", "01", "1.0", "10"])
    [['01', '1', '1.0'], ['Left', 'left.']]
    """
    groups: dict[str | tuple[float, ...], list[str]] = defaultdict(list)
    for symbol in sorted(symbols):
        plain = " ".join(unicodedata.normalize("NFKC", symbol).casefold().split()).removesuffix(".")
        numbers = numbers_in(plain) if plain[:1] in "[(+-.0123456789" else None
        exact = numbers and all(abs(number) < 1e15 for number in numbers)  # Longer digits would round.
        groups[tuple(numbers or ()) if exact else plain].append(symbol)
    return [group for group in groups.values() if len(group) > 1]


def symbol_warnings(episodes: Episodes) -> list[str]:
    """Sentences on symbols that may not be what their author meant."""
    warnings, many = [], min(MANY_LEVELS, max(3, episodes.running.sum() // 2))
    for role, symbols in (("observation", episodes.observation_symbols), ("action", episodes.action_symbols)):
        if groups := look_alikes(symbols[:MOST_COMPARED]):
            named = "; ".join(" and ".join(map(ascii, group[:4])) for group in groups[:5])
            warnings.append(f"These symbols look alike but count as different: {named}.")
        if episodes.features is None and len(symbols) > many and looks_continuous(list(symbols)):
            warnings.append(
                f"The {role}s look continuous, yet each of their {len(symbols):,} values counts as a symbol. "
                "If some differ only by noise, use --round or --bins."
            )
    return warnings
