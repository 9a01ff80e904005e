"""A staircase with its bounds: what every way of solving gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from bmem.episodes import Reading
from bmem.errors import InputError
from bmem.exact.crossing import Crossing
from bmem.formats.certificate import FORMAT
from bmem.formats.text import aligned, describe

SAME_BITS = 1e-10
CROSSING = {"carried": "upper", "carried_lower": "lower", "states": "states"}


class Bounds(NamedTuple):
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.upper:.3f}" if self.lower == self.upper else f"{self.lower:.3f} to {self.upper:.3f}"


@dataclass(frozen=True)
class Step:
    """One step's rates, in bits, given the observation and given that the episode is still running.

    `lower` and `upper` bound the step's own minimum, and `achieved` is the certified controller's rate.
    `transitive` is None if there was no time or room to find out, and `a2` if hidden values are unknown.
    A model that is not listed has no `history`, and no `histories` once they pass 2^53.
    """

    t: int
    alive: float
    histories: int | None
    transitive: bool | None
    instantaneous: float
    lower: float
    upper: float
    achieved: float
    strong: float
    history: float | None
    a2: bool | None
    a4: bool


@dataclass(frozen=True)
class Coverage:
    """What a log of `size` episodes shows of its task. A task's own episodes are `whole`.

    The rates at `uncovered` steps are only the sample's. Those in `at_least` are near log2 of the size,
    which no rate can pass. `unseen` is the share of episodes that occur once, and `noisy` whether chance
    may have parted two laws.
    """

    whole: bool = False
    size: int = 0
    unseen: float = 0.0
    uncovered: tuple[int, ...] = ()
    at_least: tuple[int, ...] = ()
    noisy: bool = False

    def ceiling(self) -> str:
        return (
            f"At {listed(self.at_least)}, the rate has reached about log2 of the {self.size:,} episodes, "
            'the most that they can show. For a task that they are a sample of, it reads "at least".'
        )

    def warnings(self, estimating: str = "--sampled") -> list[str]:
        if not self.uncovered:
            return []
        causes = [f"{self.unseen:.0%} of the episodes occur only once"] if self.unseen >= 0.005 else []
        causes += ["some action laws differ by no more than chance"] if self.noisy else []
        cause = (
            "one episode shows nothing"
            if self.size == 1
            else " and ".join(causes) or "few episodes last so long"
        )
        thin = (
            f"Coverage is thin: {cause}. At {listed(self.uncovered)}, the figures are this sample's, and "
            f"may be far from the task's. {estimating} gives intervals, and bmem infer looks for a small "
            "machine; if the log lists all that can happen, say --whole."
        )
        return [thin, *([self.ceiling()] if self.at_least else [])]


class Result:
    """In a notebook it shows itself as a staircase and a table."""

    phases: tuple[str, ...] | None = None
    by_phase: dict[str, float] | None = None
    reading: Reading | None = None
    coverage = Coverage(whole=True)
    find_crossings: Callable[[], list[Crossing | None]] | None = None
    band = "proven bounds"

    def __init__(self, steps: tuple[Step, ...], total: Bounds, warnings: Sequence[str] = ()) -> None:
        self.steps, self.total, self._warnings = steps, total, list(warnings)

    @property
    def warnings(self) -> list[str]:
        broken = listed(step.t for step in self.steps if step.a2 is False)
        informed = (
            f"(A2) fails at {broken}: the expert acts on hidden values that the history does not show. "
            "The rates are those of the observational expert, whose law depends on the history alone."
        )
        return [informed, *self._warnings] if broken else list(self._warnings)

    @property
    def status(self) -> str:
        """`thin` for a sample that leaves steps uncovered; else `exact` if all bounds meet, or `bounded`."""
        return "thin" if self.coverage.uncovered else "exact" if self.bounds_meet else "bounded"

    @property
    def bounds_meet(self) -> bool:
        return self.total.lower == self.total.upper and all(step.lower == step.upper for step in self.steps)

    @cached_property
    def crossings(self) -> list[Crossing | None]:
        """What must cross into each step, or None where time ran out. It is found when first asked for."""
        return self.find_crossings() if self.find_crossings else [None] * len(self.steps)

    @property
    def simultaneous(self) -> bool | None:
        """Whether one controller attains every step's minimum. None if the bounds leave it open."""
        if all(step.achieved <= step.lower + SAME_BITS for step in self.steps):
            return True
        return False if self.total.lower > self.column("alive") @ self.column("upper") + SAME_BITS else None

    def column(self, name: str) -> np.ndarray:
        """One field of `Step`, or `carried`, `carried_lower` or `states`, at every step."""
        if name in CROSSING:
            return np.array([getattr(found, CROSSING[name], None) for found in self.crossings])
        if not hasattr(self.steps[0], name):
            raise InputError(
                f"no column {name!r}; the columns are {', '.join([*vars(self.steps[0]), *CROSSING])}"
            )
        return np.array([getattr(step, name) for step in self.steps])

    def claims(self) -> dict[str, Any]:
        """The part of the result that a saved certificate holds."""
        return {
            "format": FORMAT,
            "status": self.status,
            "simultaneous": self.simultaneous,
            "total": self.total._asdict(),
            "warnings": self.warnings,
            "steps": [dict(vars(step)) for step in self.steps],
        }

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = self.claims() | {"read": self.reading and asdict(self.reading)}
        if self.by_phase:
            document["by_phase"] = self.by_phase
        if self.find_crossings:
            uncovered, at_least = set(self.coverage.uncovered), set(self.coverage.at_least)
            for step, found in zip(document["steps"], self.crossings, strict=True):
                step |= {name: getattr(found, field, None) for name, field in CROSSING.items()}
                step |= {"covered": step["t"] not in uncovered, "at_least": step["t"] in at_least}
        return document

    def table(self) -> str:
        """The staircase as plain text."""
        columns: dict[str, list[str]] = {"t": [str(step.t) for step in self.steps]}
        if self.phases:
            columns["phase"] = list(self.phases[: len(self.steps)])
        if self.steps[-1].alive < 1:
            columns["alive"] = [f"{step.alive:.3f}" for step in self.steps]
        columns["histories"] = [f"{step.histories:,}" if step.histories else "many" for step in self.steps]
        columns["transitive"] = [
            {True: "yes", False: "no", None: "?"}[step.transitive] for step in self.steps
        ]
        thin = self.status == "thin"
        columns["sample's minimum" if thin else "minimum"] = [
            f"at least {step.lower:.3f}"
            if thin and step.t in self.coverage.at_least
            else str(Bounds(step.lower, step.upper))
            for step in self.steps
        ]
        for name in ("achieved", "instantaneous", "strong", "history"):
            if getattr(self.steps[0], name) is not None:
                columns[name] = [f"{rate:.3f}" for rate in self.column(name)]
        columns["carried"] = [str(Bounds(c.lower, c.upper)) if c else "?" for c in self.crossings]
        columns["states"] = [f"{c.states:,}" if c else "?" for c in self.crossings]
        total = f"Least total for one controller{' on this sample' if thin else ''}: {self.total}"
        notes = [f"Rates are in bits. {total}. Status: {self.status}."]
        if self.by_phase:
            notes.append(
                "By phase: " + ", ".join(f"{name} {bits:.3f}" for name, bits in self.by_phase.items()) + "."
            )
        if self.coverage.at_least and not thin:
            notes.append(f"The table is taken for a full listing of cases. {self.coverage.ceiling()}")
        if steps := listed(step.t for step in self.steps if step.transitive is False):
            notes.append(
                f"Compatibility is not transitive at {steps}, so the minimum there is a colouring's."
            )
        notes.append(
            {
                True: "One controller attains every step's minimum.",
                False: "No one controller attains every step's minimum.",
                None: "Whether one controller attains every step's minimum is not known.",
            }[self.simultaneous]
        )
        notes += [f"Warning: {text}" for text in self.warnings]
        return "\n".join([*describe(self.reading), aligned(columns), "", *notes])

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        from bmem.show import display_html

        return display_html(self)


def listed(steps: Iterable[int]) -> str:
    """Steps in words: "step 4", "steps 2-5, 9", or nothing."""
    runs = [[t for _, t in run] for _, run in groupby(enumerate(steps), key=lambda pair: pair[1] - pair[0])]
    text = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return text and f"{'step' if text.isdigit() else 'steps'} {text}"


def tidy(bits: float) -> float:
    """Drop the rounding noise of sums, so that 2 bits read 2.0."""
    return round(float(bits), 12)
