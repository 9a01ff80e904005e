"""Runs as a pandas DataFrame, with every digit that their records have."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from bmem.errors import InputError
from bmem.runs.records import PER_STEP, Record, phases_of

if TYPE_CHECKING:
    from bmem.runs.results import Runs

NOT_COLUMNS = ("format", "parameters", "tuning", "seed", "phases", "trained_with")


def to_frame(runs: Runs, per: str) -> pd.DataFrame:
    if per not in ("seed", "step", "update"):
        raise InputError(f"per must be seed, step or update, not {per!r}")
    heads = [record["parameters"] | {"tuning": runs.tuning, "seed": record["seed"]} for record in runs]
    fields = [dict(_flat({k: v for k, v in record.items() if k not in NOT_COLUMNS})) for record in runs]
    series = _series(fields)
    if per == "seed":
        rows = [
            _joined(head, {k: v for k, v in own.items() if k not in series} | _current(record))
            for head, own, record in zip(heads, fields, runs, strict=True)
        ]
    elif per == "step":
        rows = [
            _joined(
                head, {"t": t + 1, "phase": phase, "sufficient": record["sufficient"]} | _at(own, series, t)
            )
            for head, own, record in zip(heads, fields, runs, strict=True)
            for t, phase in enumerate(_phases(record))
        ]
    else:
        rows = [
            _joined(head, {"update": t + 1} | _at(curves, list(curves), t))
            for head, curves in zip(heads, runs.losses(), strict=True)
            for t in range(max(map(len, curves.values())))
        ]
    return pd.DataFrame(rows)


def _flat(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _series(fields: list[Record]) -> list[str]:
    """The fields that are a number at each step, in every record that has them."""

    def fits(value: Any, steps: int) -> bool:
        numbers = isinstance(value, list) and all(isinstance(each, int | float | None) for each in value)
        return numbers and len(value) == steps

    names = dict.fromkeys(
        [*PER_STEP, *(key for own in fields for key, value in own.items() if value is not None)]
    )
    return [
        name
        for name in names
        if not name.startswith("settings.")
        and all(fits(own[name], len(own["rate"])) for own in fields if own.get(name) is not None)
    ]


def _phases(record: Record) -> list[str | None]:
    steps = len(record["rate"])
    return [*(phases_of(record) or ()), *[None] * steps][:steps]


def _at(fields: Mapping[str, Any], names: list[str], t: int) -> Record:
    lists = {name: () if fields.get(name) is None else fields[name] for name in names}
    return {
        name: each[t] if t < len(each) and each[t] is not None else float("nan")
        for name, each in lists.items()
    }


def _current(record: Record) -> Record:
    return {"current": getattr(record, "current", None)}


def _joined(head: Record, values: Record) -> Record:
    """A parameter keeps its name, and a result of the same name gives way."""
    return head | {f"result.{key}" if key in head else key: value for key, value in values.items()}
