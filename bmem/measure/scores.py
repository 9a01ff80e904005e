"""One step's scores, from a model's classes, a policy's codes, and any weights on the model's episodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from bmem.arrays import count, entropy, members, relabel, representatives
from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.exact.certificate import Certificate
from bmem.exact.colouring import colour
from bmem.exact.compatibility import Relation
from bmem.exact.deadline import Deadline, OutOfTime
from bmem.measure.estimates import confusion, miller_madow, sample_size
from bmem.measure.success import Choice, best_answers

ESTIMATORS: dict[str, Callable[..., float]] = {"plug-in": entropy, "miller-madow": miller_madow}
NOTHING = 1e-9


@dataclass(frozen=True)
class Score:
    """One step's scores. Rates are in bits, given the observation and given that the episode is running.

    A sufficiency is None where nothing is needed. `required_upper` exceeds `required` only if the search
    for a non-transitive step's minimum ran out of time. `lost` is the bits that are needed and that the code
    lacks. There is no `surplus` where too few episodes, or too little time, hide what is needed.
    """

    t: int
    alive: float
    transitive: bool
    required: float = 0.0
    required_upper: float = 0.0
    rate: float = 0.0
    sufficiency: float | None = None
    action_sufficiency: float | None = None
    surplus: float | None = 0.0
    lost: float = 0.0
    best_success: float = 1.0


class Scorer:
    def __init__(
        self, certificate: Certificate, episodes: Episodes, codes: np.ndarray, estimator: str
    ) -> None:
        if estimator not in ESTIMATORS:
            raise InputError(f"unknown estimator {estimator!r}; the estimators are {', '.join(ESTIMATORS)}")
        model = certificate.episodes
        if not all(
            np.array_equal(getattr(model, a), getattr(episodes, a)) for a in ("observations", "actions")
        ):
            raise InputError("the certificate is for other episodes: audit its own, or a sample of them")
        if (extra := np.flatnonzero((episodes.probabilities > 0) & (model.probabilities == 0))).size:
            raise InputError(f"episode {episodes.name(extra[0])} cannot happen in the certificate's model")
        self.counted = estimator == "miller-madow"
        if self.counted:
            sample_size(episodes, "the Miller-Madow estimate")
        self.certificate, self.codes, self.entropy = certificate, codes, ESTIMATORS[estimator]
        self.uncovered = set(certificate.coverage.uncovered)
        self.classes, self.quotient = certificate.labels("class"), certificate.labels("quotient")

    def _steps(self, episodes: Episodes) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each step's position, with the rows that reach it and their weights."""
        weights = episodes.weights if self.counted else episodes.probabilities
        for t in range(len(self.certificate.steps)):
            rows = np.flatnonzero((weights > 0) & (self.classes[:, t] >= 0))
            yield t, rows, weights[rows]

    def score(self, episodes: Episodes, deadline: Deadline) -> tuple[Score, ...]:
        whole = float(next(self._steps(episodes))[2].sum())
        searches = sum(not step.transitive for step in self.certificate.steps)
        scores = []
        for t, rows, weights in self._steps(episodes):
            transitive = bool(self.certificate.steps[t].transitive)
            turn = deadline.share(1 / max(searches, 1))
            found = self._measure(t, rows, weights, turn) if rows.size else {}
            searches -= not transitive
            tidy = {name: value and round(value, 12) for name, value in found.items()}
            scores.append(Score(t + 1, float(weights.sum()) / whole, transitive, **tidy))  # type: ignore[arg-type]
        return tuple(scores)

    def _measure(
        self, t: int, rows: np.ndarray, weights: np.ndarray, deadline: Deadline
    ) -> dict[str, float | None]:
        seen, code = self.certificate.episodes.observations[rows, t], self.codes[rows, t]
        both, classes, quotient = relabel(seen, code), self.classes[rows, t], self.quotient[rows, t]
        rate = self.entropy(code, weights, seen)
        surplus: float | None
        if self.certificate.steps[t].transitive:
            before, after = self.entropy(classes, weights, seen), self.entropy(classes, weights, both)
            lower = upper = before
            surplus = self.entropy(code, weights, relabel(seen, classes))
        else:
            try:
                before, after, lower, upper = self._without_classes(
                    t, rows, weights / weights.sum(), deadline
                )
                surplus = max(0.0, rate - lower)
            except OutOfTime:  # Only the conflicts that sorting found are known.
                parts = self.certificate.components(t + 1)[rows]
                before, after = self.entropy(parts, weights, seen), self.entropy(parts, weights, both)
                lower, upper, surplus = before, self.entropy(classes, weights, seen), None
        if t + 1 in self.uncovered:
            surplus = None
        acting = _share_removed(self.entropy(quotient, weights, seen), self.entropy(quotient, weights, both))
        rates = {"required": lower, "required_upper": upper, "rate": rate, "surplus": surplus}
        right = float(weights[best_answers(both, quotient, weights)].sum() / weights.sum())
        shares = {"sufficiency": _share_removed(before, after), "action_sufficiency": acting}
        return {**rates, **shares, "lost": after, "best_success": right}

    def choices(self, episodes: Episodes) -> list[Choice]:
        seen = episodes.observations
        return [
            (rows, relabel(seen[rows, t], self.codes[rows, t]), self.quotient[rows, t])
            for t, rows, _ in self._steps(episodes)
            if rows.size
        ]

    def _without_classes(
        self, t: int, rows: np.ndarray, masses: np.ndarray, deadline: Deadline
    ) -> list[float]:
        """The confusion without the code and with it, then bounds on the minimum under these masses."""
        totals = np.zeros(4)
        groups = members(self.certificate.episodes.observations[rows, t])
        for done, group in enumerate(groups):
            inside, mass = rows[group], masses[group]
            classes = relabel(self.classes[inside, t])
            if not (
                self.certificate.is_compared(t + 1)
                and replace(deadline, at=deadline.last).allows(count(classes))
            ):
                raise OutOfTime
            compatible = self.certificate.compatible(t + 1, inside[representatives(classes)])
            if compatible.all():
                continue
            before, after = (
                confusion(classes, mass, c, compatible) for c in (0 * classes, self.codes[inside, t])
            )
            relation, shares = Relation.from_bits(np.packbits(compatible, axis=1)), np.bincount(classes, mass)
            [best] = colour([(relation, shares / mass.sum())], deadline.share(1 / (len(groups) - done)))
            upper = entropy(best.cells, shares)
            totals += mass.sum() * np.array([before, after, max(0.0, upper - best.gaps.sum()), upper])
        return totals.tolist()

    def information(self, episodes: Episodes, values: np.ndarray) -> np.ndarray:
        bits = np.zeros(len(self.certificate.steps))
        for t, rows, weights in self._steps(episodes):
            if rows.size:
                seen, value = episodes.observations[rows, t], values[rows, t]
                both = relabel(seen, self.codes[rows, t])
                bits[t] = self.entropy(value, weights, seen) - self.entropy(value, weights, both)
        return bits.clip(0).round(12)


def _share_removed(before: float, after: float) -> float | None:
    return max(0.0, 1 - after / before) if before >= NOTHING else None
