"""What the solver found: the staircase, a controller that achieves it, and the evidence."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bmem.arrays import representatives
from bmem.episodes import ENDED, Episodes
from bmem.errors import InputError
from bmem.exact.colouring import Colouring
from bmem.exact.compatibility import Relation
from bmem.exact.controller import Controller, realise
from bmem.exact.crossing import crossings
from bmem.exact.graph import SAME_LAW, Tree
from bmem.exact.result import Bounds, Result, Step, listed
from bmem.formats.certificate import digest, write_certificate
from bmem.formats.text import symbol_warnings


@dataclass(frozen=True)
class Solution:
    """The solver's partitions of each step's histories."""

    tree: Tree
    strong: list[np.ndarray]
    relations: list[Relation]
    minima: list[Colouring]
    cells: list[np.ndarray]
    seconds_left: float


class Certificate(Result):
    """The result of `certify`. It also has a controller, and labels for the histories."""

    def __init__(self, steps: tuple[Step, ...], total: Bounds, solution: Solution) -> None:
        super().__init__(steps, total)
        self._solution, self.phases = solution, solution.tree.episodes.phases
        self.tree, self.reading = solution.tree, solution.tree.episodes.reading
        self.find_crossings = partial(
            crossings, self.tree.layers, solution.relations, self.tree.played, solution.seconds_left
        )

    @property
    def episodes(self) -> Episodes:
        return self._solution.tree.episodes

    @property
    def warnings(self) -> list[str]:
        warnings = super().warnings
        warnings += symbol_warnings(self.episodes)
        warnings += self.coverage.warnings()
        if close := listed(self._solution.tree.nearly_equal_laws):
            warnings.append(
                f"At {close}, some action probabilities nearly agree but count as different. If the weights "
                f"were rounded, write them more exactly: laws must agree to a relative {SAME_LAW:g}."
            )
        if rough := listed(t for t, found in enumerate(self._solution.relations, 1) if not found.complete):
            warnings.append(
                f"At {rough}, there was no time or room to compare all histories, so bounds are loose."
            )
        if not self.bounds_meet:
            warnings.append(
                "The search stopped before its bounds met. They are proven; more time may close them."
            )
        return warnings

    @cached_property
    def controller(self) -> Controller:
        """A zero-distortion controller, with the rates in `achieved`."""
        return realise(self._solution.tree, self._solution.cells)

    def labels(self, kind: str) -> np.ndarray:
        """A label for each episode at each step, and -1 where it has ended or has no weight.

        The kinds are `history`, `quotient` (G), `strong`, `class` and `cell` (the controller's code).
        Histories share a class when they are compatible with the same histories. If Γ exists, that is Γ.
        """
        found = self._solution
        kinds: dict[str, Iterable[np.ndarray]] = {
            "history": (np.arange(len(layer.mass)) for layer in found.tree.layers),
            "quotient": (layer.quotient for layer in found.tree.layers),
            "strong": found.strong,
            "class": (relation.classes for relation in found.relations),
            "cell": found.cells,
        }
        if kind not in kinds:
            raise InputError(f"unknown kind of label {kind!r}; the kinds are {', '.join(kinds)}")
        table = np.full(self.episodes.observations.shape, ENDED, order="F")
        for t, labels in enumerate(kinds[kind]):
            table[:, t] = found.tree.by_episode(t, labels)
        return table

    def compatible(self, t: int, rows: ArrayLike) -> np.ndarray:
        """Which of these episodes' step-t histories are compatible, as a matrix."""
        nodes = self._solution.tree.nodes[self._index(t)][np.asarray(rows, int)]
        relation = self._solution.relations[t - 1]
        if (nodes == ENDED).any():
            raise InputError(f"an episode that has ended or has no weight has no history at step {t}")
        if not relation.complete:
            raise InputError(f"there was no time or room to compare all the histories at step {t}")
        return relation.among(relation.classes[nodes])

    def components(self, t: int) -> np.ndarray:
        """A label for each episode at step t. Histories with different labels are surely incompatible."""
        relation = self._solution.relations[self._index(t)]
        return self.tree.by_episode(t - 1, relation.component[relation.classes])

    def is_compared(self, t: int) -> bool:
        """Was there time and room to compare all of this step's histories?"""
        return self._solution.relations[self._index(t)].complete

    def action_laws(self, t: int) -> np.ndarray:
        """The expert's law after each episode's step-t history. Rows with no such history are zero."""
        tree = self._solution.tree
        quotient = tree.layers[self._index(t)].quotient
        laws = tree.laws(t - 1, quotient)
        table = np.zeros((len(laws) + 1, len(self.episodes.action_symbols)))
        for row, law in zip(table, laws, strict=False):
            row[list(law)] = list(law.values())
        return table[tree.by_episode(t - 1, quotient)]

    def _index(self, t: int) -> int:
        if not 1 <= t <= len(self.steps):
            raise InputError(f"there is no step {t}: steps run from 1 to {len(self.steps)}")
        return t - 1

    def save(self, path: str | Path, clock_free: bool = False) -> None:
        """Write the figures, the controller and the evidence, for `verify`."""
        evidence = []
        for step, relation, minimum in zip(
            self.steps, self._solution.relations, self._solution.minima, strict=True
        ):
            if not step.transitive:
                history = representatives(relation.classes)
                cliques = [history[clique].tolist() for clique in minimum.cliques]
                colouring = minimum.cells.tolist() if step.upper < step.achieved else []
                evidence.append({"t": step.t, "cliques": cliques, "colouring": colouring})
        controller = self.controller.clock_free() if clock_free else self.controller
        proof = {"digest": digest(self.episodes), "controller": controller.to_json(), "evidence": evidence}
        write_certificate(self.claims() | {"whole": self.coverage.whole} | proof, path)
