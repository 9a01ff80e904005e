"""Runs, selected and summarised for chapters, claims and papers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bmem.errors import InputError
from bmem.measure import wilson
from bmem.measure.steps import Steps, select_steps
from bmem.runs.parameters import Parameters
from bmem.runs.policies import load_losses, load_policy
from bmem.runs.records import Record, StoredRecord, phases_of

if TYPE_CHECKING:
    import pandas as pd

Planned = tuple[tuple[Parameters, Record | None], ...]
SEED_MARGIN, SUCCESS_MARGIN, CONTROL_SHARE = 0.25, 0.2, 0.5
ROUNDING = 1e-9


class NotRun(Exception):
    """A claim needs a run that has no record."""


@dataclass(frozen=True)
class Count:
    """Seeds that passed, out of those tried. It prints with its 95% Wilson interval.

    >>> print(Count(6, 8))
    6/8 (0.41–0.93)
    """

    passed: int
    total: int

    def __str__(self) -> str:
        if not self.total:
            return "not run"
        low, high = self.interval
        return f"{self.fraction} ({low:.2f}–{high:.2f})"

    @property
    def fraction(self) -> str:
        return f"{self.passed}/{self.total}"

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.passed, self.total)

    @property
    def share(self) -> float:
        return self.passed / self.total if self.total else np.nan

    @property
    def works(self) -> bool:
        """Did at least half of the seeds pass, as a positive control must?"""
        return self.share >= CONTROL_SHARE

    def beats(self, other: Count) -> bool:
        """Is this ahead by at least a quarter of the seeds?"""
        return self.share - other.share >= SEED_MARGIN - ROUNDING

    def fails_beside(self, control: Count, at_most: float = 1 / 8) -> bool:
        """Did at most this share pass, while a positive control works?"""
        return self.share <= at_most and control.works


@dataclass(frozen=True, repr=False)
class Runs:
    """Planned runs, each with its record or None. If `strict`, a missing record raises NotRun.

    They are all reported runs, or all `tuning` runs; those of the other kind wait in `apart`. `dropped` has
    the parameters of the runs that `keep` has left out, so that asking for them is no mistake.
    """

    planned: Planned
    strict: bool = False
    tuning: bool = False
    apart: Planned = ()
    dropped: tuple[Parameters, ...] = ()

    @property
    def records(self) -> list[Record]:
        found = [record for _, record in self.planned if record is not None]
        if self.strict and (not found or self.missing):
            raise NotRun(f"{self.missing} of {len(self.planned)} runs have no record")
        return found

    @property
    def missing(self) -> int:
        return sum(record is None for _, record in self.planned)

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)

    def __len__(self) -> int:
        return len(self.records)

    @property
    def outdated(self) -> int:
        """How many records are not known to come from their notebook's present code."""
        return sum(not getattr(record, "current", None) for record in self.records)

    def __repr__(self) -> str:
        runs = replace(self, strict=False)
        counts = {"missing": runs.missing, "not known to come from the present code": runs.outdated}
        counts[f"{'reported' if self.tuning else 'tuning'} runs apart"] = len(self.apart)
        remarks = "".join(f", {count} {what}" for what, count in counts.items() if count)
        return f"<Runs: {len(runs)} {'tuning ' if self.tuning else ''}records{remarks}>"

    def where(self, **wanted: Any) -> Runs:
        """The runs with these parameters. A list allows any of its values. Matching nothing is an error."""
        lists = list | tuple | range | set | frozenset | np.ndarray
        allowed = {key: list(value) if isinstance(value, lists) else [value] for key, value in wanted.items()}
        runs = self
        if (sides := allowed.get("tuning")) and all(isinstance(side, bool) for side in sides):
            if len(set(allowed.pop("tuning"))) > 1:
                raise InputError("tuning runs are never pooled with reported ones: take each kind by itself")
            runs = self._side(bool(sides[0]))
        self._check_names(*allowed)
        chosen = runs._select(lambda parameters: all(parameters[key] in allowed[key] for key in allowed))
        unmatched = [
            {key: value} for key in allowed for value in allowed[key] if value not in runs._taken(key)
        ]
        if unmatched or not (chosen.planned or chosen.dropped):
            problem = runs._no_match(unmatched[0] if unmatched else wanted)
            raise NotRun(problem) if self.strict else InputError(problem)
        return chosen

    def _side(self, tuning: bool) -> Runs:
        return self if tuning == self.tuning else Runs(self.apart, self.strict, tuning, self.planned)

    def _select(self, test: Callable[[Parameters], bool]) -> Runs:
        planned, apart = (tuple(run for run in runs if test(run[0])) for runs in (self.planned, self.apart))
        return replace(self, planned=planned, apart=apart, dropped=tuple(filter(test, self.dropped)))

    def _taken(self, key: str) -> list[Any]:
        settings = (*(parameters for parameters, _ in self.planned), *self.dropped)
        return list(dict.fromkeys(parameters[key] for parameters in settings))

    def _check_names(self, *names: str) -> None:
        known = next((parameters for parameters, _ in (*self.planned, *self.apart)), None)
        known = self.dropped[0] if self.dropped else known
        if known is not None and (unknown := set(names) - set(known)):
            raise InputError(f"no parameter {min(unknown)!r}; there are {', '.join(known)}")

    def _no_match(self, wanted: Mapping[str, Any]) -> str:
        asked = ", ".join(f"{key}={value!r}" for key, value in wanted.items())
        taken = [
            f"; {key} takes {', '.join(map(repr, self._taken(key)))}" for key in wanted if key != "tuning"
        ]
        others = f". where(tuning={not self.tuning}) has {len(self.apart)} more runs" if self.apart else ""
        return f"none of these runs has {asked}{''.join(taken)}{others}"

    def by(self, *names: str) -> dict[Any, Runs]:
        """The runs for each value of a parameter, or each tuple of values of several, in the grid's order."""
        self._check_names(*set(names) - {"tuning"})
        members: dict[tuple[Any, ...], dict[bool, list[Any]]] = defaultdict(lambda: {False: [], True: []})
        for side in (self.tuning, not self.tuning):
            for run in self._side(side).planned:
                members[tuple(side if name == "tuning" else run[0][name] for name in names)][side].append(run)
        groups = {}
        for key, sides in members.items():
            side = key[names.index("tuning")] if "tuning" in names else self.tuning
            if sides[side]:
                dropped = tuple(each for each in self.dropped if tuple(map(each.get, names)) == key)
                runs = Runs(tuple(sides[side]), self.strict, side, tuple(sides[not side]), dropped)
                groups[key if len(names) > 1 else key[0]] = runs
        if self.strict and not groups:
            raise NotRun("the grid has no such runs")
        return groups

    def keep(self, test: Callable[[Record], Any]) -> Runs:
        """The runs whose records pass a test. There may be none, and then their means are NaN."""
        kept = tuple((record["parameters"], record) for record in self.records if test(record))
        dropped = (*self.dropped, *(parameters for parameters, _ in self.planned))
        return Runs(kept, tuning=self.tuning, dropped=dropped)

    @property
    def passing(self) -> Runs:
        return self.keep(lambda record: record["sufficient"])

    def count(self, test: Callable[[Record], Any] = lambda record: record["sufficient"]) -> Count:
        return Count(len(self.keep(test)), len(self))

    def values(self, field: str, at: Steps | None = None) -> np.ndarray:
        """A field of each record. With `at`, each record's mean over those phases or steps."""
        for record in self.records:
            if field not in record:
                raise InputError(f"no field {field!r} in a record; it has {', '.join(record)}")
        rows = [np.array(record[field], float) for record in self.records]
        if at is not None:
            places = (select_steps(at, phases_of(record), len(record[field])) for record in self.records)
            rows = [np.nanmean(row[steps]) for row, steps in zip(rows, places, strict=True)]
        return np.array(rows)

    def mean(self, field: str, at: Steps | None = None) -> float:
        return float(self.values(field, at).mean()) if len(self) else np.nan

    def succeeds_more_than(self, other: Runs) -> bool:
        """Is the mean closed-loop success ahead by at least 0.2?"""
        return self.mean("success") - other.mean("success") >= SUCCESS_MARGIN - ROUNDING

    def policies(self) -> list[Any]:
        """The policy that was kept with each record. Of an `nn.Module`, its state dictionary."""
        return [load_policy(_path(record)) for record in self.records]

    def losses(self) -> list[dict[str, np.ndarray]]:
        """The loss curves that were kept with each record, by name."""
        return [load_losses(_path(record)) for record in self.records]

    def to_frame(self, per: str = "seed") -> pd.DataFrame:
        """A row for each seed, for each step of each seed, or for each update of each seed's training."""
        from bmem.runs.frames import to_frame

        return to_frame(self, per)


def _path(record: Record) -> Path:
    if not isinstance(record, StoredRecord):
        raise InputError("these runs were not loaded from a folder, so nothing is kept beside them")
    return record.path


def beside(
    runs: Runs,
    by: str | Sequence[str],
    paper: Mapping[Any, Any],
    columns: Mapping[str, Callable[[Runs], Any]] | None = None,
) -> list[dict[str, str]]:
    """Rows that set our sufficient seeds beside the paper's, one for each value of the parameters `by`.

    `paper` has the keys of `runs.by`, and gives (passed, total) or any text. Each of `columns` computes
    one more entry from a row's runs.
    """
    names = [by] if isinstance(by, str) else list(by)
    rows = []
    for key, group in runs.by(*names).items():
        theirs = paper.get(key)
        row = {name: str(value) for name, value in zip(names, key if len(names) > 1 else [key], strict=True)}
        partly = f", {group.missing} not run" if len(group) and group.missing else ""
        row["sufficient, ours"] = f"{group.count()}{partly}"
        row["sufficient, paper"] = _entry(Count(*theirs) if isinstance(theirs, tuple) else theirs)
        row |= {
            title: _entry(column(group) if len(group) else None) for title, column in (columns or {}).items()
        }
        rows.append(row)
    return rows


def _entry(value: Any) -> str:
    if value is None or value != value:
        return "–"
    return f"{value:.2f}" if isinstance(value, float) else str(value)
