"""The audit (§3): does a code hold what behavior needs, and how much more?"""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from bmem import progress
from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.exact import solver
from bmem.exact.certificate import Certificate
from bmem.exact.deadline import Deadline
from bmem.exact.result import Bounds, listed
from bmem.formats.text import aligned, describe, symbol_warnings
from bmem.measure.codes import follows_table, number_codes
from bmem.measure.estimates import sample_size, tail
from bmem.measure.scores import Score, Scorer
from bmem.measure.steps import Steps, select_groups, select_steps
from bmem.measure.success import best_success
from bmem.samples.coverage import coverage_of
from bmem.samples.rounding import check_rounding

THRESHOLD = 0.9
MOST_NAMED = 5
MOST_LOST = 0.1
"""Bits. The threshold allows as much where one bit is needed, and more bits are no excuse to lose more."""


def audit(
    episodes: Episodes,
    codes: Any = None,
    certificate: Certificate | None = None,
    estimator: str = "plug-in",
    time_limit: float | Deadline = 10,
) -> Audit:
    """Score `codes`: a row per episode, with a value per step. By default, the episodes' own.

    To score on a sample, pass `model.sample(...)` with the model's `certificate`. The classes then come
    from the model, and every entropy, `required` included, from the sample. `estimator` is "plug-in"
    or "miller-madow".

    >>> cued = Episodes.from_rows([[("a", "wait"), ("go", "left")], [("b", "wait"), ("go", "right")]])
    >>> audit(cued, [["x", "x"], ["y", "y"]]).sufficient, audit(cued, [["x", "x"], ["y", "x"]]).sufficient
    (True, False)
    """
    if not isinstance(episodes, Episodes):
        raise InputError(
            f"audit takes episodes, from a task or read_episodes, not a {type(episodes).__name__}"
        )
    if not isinstance(certificate, Certificate | None):
        raise InputError(f"the certificate must come from certify, not be a {type(certificate).__name__}")
    deadline, numbers = Deadline.of(time_limit), number_codes(episodes, codes)
    seconds = deadline.left()
    if certificate is None:
        half = deadline.share(0.5)
        certificate = solver.certify(episodes, replace(half, last=half.at), search=False)
        check_rounding(certificate.tree)
        certificate.coverage = coverage_of(certificate)
    progress.report("scoring the code")
    scorer = Scorer(certificate, episodes, numbers, estimator)
    scores = scorer.score(episodes, deadline.anew())
    return Audit(episodes, scores, follows_table(episodes, numbers), scorer, seconds)


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """A code's scores at every step. Read a rate only after a gate has passed."""

    episodes: Episodes
    steps: tuple[Score, ...]
    code_follows_table: bool
    _scorer: Scorer
    _time_limit: float

    def column(self, name: str) -> np.ndarray:
        """One score at every step, with NaN where it is undefined."""
        if name not in (known := [field.name for field in fields(Score)]):
            raise InputError(f"no score {name!r}; the scores are {', '.join(known)}")
        return np.array([getattr(step, name) for step in self.steps], float)

    def mean(self, name: str, at: Steps) -> float:
        """A score's mean over some phases or steps, where it is defined."""
        values = self._defined(name, select_steps(at, self.episodes.phases, len(self.steps)))
        return float(values.mean()) if values.size else np.nan

    def _defined(self, name: str, positions: list[int]) -> np.ndarray:
        values = self.column(name)[positions]
        return values[~np.isnan(values)]

    @property
    def sufficient(self) -> bool:
        """Can the expert's decisions be made from the code? That asks more than the paper's gates do."""
        return not self._short_steps and self.best_success > THRESHOLD

    @property
    def _short_steps(self) -> list[int]:
        return [
            s.t
            for s in self.steps
            if s.lost >= MOST_LOST or s.sufficiency is not None and s.sufficiency <= THRESHOLD
        ]

    @cached_property
    def _success(self) -> tuple[float, float]:
        choices = self._scorer.choices(self.episodes)
        return best_success(choices, self.episodes.probabilities, self._time_limit / 4)

    @property
    def best_success(self) -> float:
        """The share of the episodes that the best policy on this code gets right at every step."""
        return self._success[0]

    def strict_gate(self, threshold: float = THRESHOLD) -> bool:
        """The paper's gate: is sufficiency above the threshold at every step that needs memory?"""
        return self.full_gate(range(1, len(self.steps) + 1), threshold=threshold)

    def full_gate(self, waits: Steps, decisions: Steps = (), threshold: float = THRESHOLD) -> bool:
        """Sufficiency at each step of the waits, and action sufficiency where a decision first needs it."""
        held, used = self._gated(waits, decisions)
        return all(score > threshold for score in (*held, *(scores[0] for scores in used)))

    def relaxed_gate(self, waits: Steps, decisions: Steps = (), threshold: float = THRESHOLD) -> bool:
        """Mean sufficiency over the waits, and mean action sufficiency over each decision."""
        held, used = self._gated(waits, decisions)
        return all(scores.mean() > threshold for scores in (held, *used) if scores.size)

    def _gated(self, waits: Steps, decisions: Steps) -> tuple[np.ndarray, list[np.ndarray]]:
        layout = (self.episodes.phases, len(self.steps))
        waiting, deciding = select_steps(waits, *layout), select_groups(decisions, *layout)
        if not waiting and not deciding:
            raise InputError("a gate needs at least one wait or decision to look at")
        used = [self._defined("action_sufficiency", group) for group in deciding]
        return self._defined("sufficiency", waiting), [scores for scores in used if scores.size]

    def minimal(self, tolerance: float = 0.05) -> bool:
        """Is the code sufficient, and known to have at most this surplus, in bits, at every step?"""
        return self.sufficient and bool((self.column("surplus") <= tolerance).all())

    def information(self, name: str) -> np.ndarray:
        """I(code; nuisance | observation) at every step, in bits, for one of the episodes' hidden values."""
        if name not in self.episodes.hidden:
            known = ", ".join(self.episodes.hidden) or "not known for these episodes"
            raise InputError(f"no hidden value {name!r}; the hidden values are {known}")
        return self._scorer.information(self.episodes, self.episodes.hidden[name])

    def interval(self, name: str, draws: int = 200, level: float = 0.95, seed: int = 0) -> np.ndarray:
        """A score's percentile bootstrap over episodes, as two rows: the low ends and the high ends."""
        self.column(name)
        if draws < 2:
            raise InputError(f"a bootstrap needs at least 2 draws, not {draws}")
        ends, size = [tail(level), 1 - tail(level)], sample_size(self.episodes, "a bootstrap")
        random, budget = np.random.default_rng(seed), self._time_limit / draws

        def turn() -> Deadline:
            return Deadline(Deadline.of(budget).at)

        rescored = (self._scorer.score(self.episodes.sample(size, random), turn()) for _ in range(draws))
        values = np.array([[getattr(step, name) for step in steps] for steps in rescored], float)
        defined = [column[~np.isnan(column)] for column in values.T]
        return np.array([np.quantile(column, ends) if column.size else [np.nan] * 2 for column in defined]).T

    @property
    def status(self) -> str:
        """`thin` for a sample that leaves steps uncovered; else `bounded` if time ran out, or `exact`."""
        return "thin" if self._scorer.uncovered else "bounded" if self._unsettled else "exact"

    @property
    def _unsettled(self) -> list[Score]:
        return [step for step in self.steps if step.required_upper > step.required + 1e-9]

    @property
    def warnings(self) -> list[str]:
        warnings = symbol_warnings(self.episodes) + self._scorer.certificate.coverage.warnings(
            "certify --sampled"
        )
        warnings += [
            f"step {step.t}: time ran out with the minimum between {step.required:.3f} and "
            f"{step.required_upper:.3f} bits; the lower bound stands in for it"
            for step in self._unsettled[:MOST_NAMED]
        ]
        if later := listed(step.t for step in self._unsettled[MOST_NAMED:]):
            warnings.append(f"Time also ran out at {later}.")
        return warnings

    def summary(self) -> dict[str, Any]:
        """The per-step fields of an experiment's record."""
        names = ("rate", "required", "surplus", "sufficiency")
        phases = [[name, len(list(run))] for name, run in groupby(self.episodes.phases or ())]
        return {name: [getattr(step, name) for step in self.steps] for name in names} | {"phases": phases}

    def to_json(self) -> dict[str, Any]:
        return {
            "format": 1,
            "status": self.status,
            "sufficient": self.sufficient,
            "strict_gate": self.strict_gate(),
            "best_success": self._success[0],
            "best_success_upper": self._success[1],
            "code_follows_table": self.code_follows_table,
            "warnings": self.warnings,
            "steps": [asdict(step) for step in self.steps],
            "read": self.episodes.reading and asdict(self.episodes.reading),
        }

    def table(self) -> str:
        columns = {"t": [str(step.t) for step in self.steps]}
        for name in ("required", "rate", "sufficiency", "lost", "surplus"):
            columns[name] = ["-" if np.isnan(value) else f"{value:.3f}" for value in self.column(name)]
        lines, surplus = [*describe(self.episodes.reading), aligned(columns), ""], self.column("surplus")
        if not self.sufficient:
            where = (
                f"first at step {self._short_steps[0]}" if self._short_steps else "since small losses add up"
            )
            lines.append(f"Not sufficient, {where}. A low rate is no merit until it is.")
        elif np.isnan(surplus).any():
            unknown = listed((np.flatnonzero(np.isnan(surplus)) + 1).tolist())
            lines.append(f"Sufficient on these episodes. They do not show the surplus at {unknown}.")
        else:
            lines.append(f"Sufficient, with a surplus of at most {surplus.max():.3f} bits a step.")
        lines.append(f"The best success that the code allows is {Bounds(*self._success)}.")
        if not self.code_follows_table:
            lines.append(
                "The code does not follow the table: there is another carrier, or finer observations."
            )
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    __repr__ = table
