"""Estimate a task's staircase from a sample of its episodes, with intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from bmem import progress
from bmem.arrays import bits, count, relabel, representatives
from bmem.episodes import Episodes
from bmem.errors import InputError
from bmem.exact.deadline import Deadline
from bmem.exact.graph import Layer, Tree
from bmem.exact.layered import solve
from bmem.exact.result import Bounds, Result, Step, listed, tidy
from bmem.exact.solver import check_episodes
from bmem.formats.text import aligned, describe, symbol_warnings
from bmem.samples.coverage import THIN, unseen_share
from bmem.samples.laws import LawTests


@dataclass(frozen=True)
class EstimatedStep(Step):
    """`lower` and `upper` are the interval about `estimate`. The other rates are the sample's."""

    estimate: float


class Estimate(Result):
    """The result of `estimate`. `unseen` is the estimated chance that one more episode is a new one.

    The intervals hold for laws that are equal or differ by `resolution`, which is 0 if none were merged.
    """

    band = "interval"
    status = "estimate"
    simultaneous = None
    size: int
    unseen: float
    level: float
    resolution: float

    def to_json(self) -> dict[str, Any]:
        own = {
            "episodes": self.size,
            "unseen": self.unseen,
            "level": self.level,
            "resolution": self.resolution,
        }
        return super().to_json() | own

    def table(self) -> str:
        columns = {name: [f"{value:,}" for value in self.column(name)] for name in ("t", "histories")}
        names = {"alive": "alive", "estimate": "estimate", "from": "lower", "to": "upper"}
        columns |= {title: [f"{value:.3f}" for value in self.column(name)] for title, name in names.items()}
        note = (
            f"Rates are in bits, with {self.level:.0%} intervals from {self.size:,} episodes. "
            f"Unseen share: {self.unseen:.3f}. Total: {self.total}. Status: estimate."
        )
        if self.resolution:
            note += f"\nThey hold for action laws that are equal, or differ by at least {self.resolution:g}."
        warnings = (f"Warning: {text}" for text in self.warnings)
        return "\n".join([*describe(self.reading), aligned(columns), "", note, *warnings])


def estimate(
    episodes: Episodes, level: float = 0.95, time_limit: float | Deadline = 10.0, resolution: float = 0.1
) -> Estimate:
    """The staircase of the task that these independent episodes were drawn from. Weights are counts.

    No sample tells equal laws from all unequal ones. The intervals hold if any two of the expert's laws are
    equal, or differ by `resolution` in some action's probability; the result may state a finer one.
    """
    check_episodes(episodes)
    deadline = Deadline.of(time_limit)
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"the level must lie between 0 and 1, not {level!r}")
    if not isinstance(resolution, Real) or not 0 <= resolution <= 1:
        raise InputError(f"the resolution must lie between 0 and 1, not {resolution!r}")
    if (episodes.weights % 1).any() or episodes.weights.max() > 2**36:
        raise InputError("a sample's weights must count its episodes, so they are whole numbers")
    tree, size = Tree(episodes, deadline), int(episodes.weights.sum())
    progress.report("testing the expert's laws")
    tests = LawTests(tree, level)
    quotients, doubts, leeways = zip(*(tests.at(t, deadline) for t in range(len(tree.layers))), strict=True)
    layers, parted = [], []
    for layer, quotient, doubtful, leeway in zip(
        tree.layers, quotients, [*doubts[1:], doubts[-1]], leeways, strict=True
    ):
        kept = ~doubtful[layer.target]  # A law in doubt is no evidence that two earlier histories differ.
        edges = {name: getattr(layer, name)[kept] for name in ("source", "continuation", "target")}
        layers.append(replace(layer, quotient=quotient, **edges))
        # For the upper end, a history that is not shown to be near its class has a law of its own.
        own = np.where(2 * leeway >= resolution, np.arange(len(leeway)) + 1, 0) * (leeway > 0)
        parted.append(replace(layer, quotient=relabel(quotient, own)))
    unresolved = any(count(a.quotient) < count(b.quotient) for a, b in zip(layers, parted, strict=True))
    found, cells, _ = solve(layers, deadline.share(0.8))
    highest, finest, _ = solve(parted, deadline.share(0)) if unresolved else (found, cells, None)

    unseen, steps = unseen_share(tree), []
    in_doubt = [float(layer.mass[doubtful].sum()) for layer, doubtful in zip(layers, doubts, strict=True)]
    for t, (step, layer) in enumerate(zip(found, layers, strict=True)):
        drawn, every = size * step.alive, np.arange(len(layer.mass))
        slack = slack_of((unseen + sum(in_doubt[t:])) / step.alive, len(every))
        below, above = noise(layer, cells[t], drawn, level)
        above = max(above, highest[t].upper + noise(layer, finest[t], drawn, level)[1] - step.upper)
        # Nothing needs more than the whole history, whose own rate depends only on the steps so far.
        rare = np.isclose(layer.mass * size, 1).sum() / drawn if t else 0.0
        most = layer.full_rate() + noise(layer, every, drawn, level)[1] + slack_of(rare, len(every))
        changes = {
            "lower": tidy(max(0.0, step.lower - below - slack)),
            "upper": tidy(max(step.upper, min(most, step.upper + above + slack))),
            "histories": len(every),
            "history": tidy(layer.full_rate()),
        }
        steps.append(EstimatedStep(**vars(step) | changes, estimate=step.upper))
    total = Bounds(
        tidy(sum(step.alive * step.lower for step in steps)),
        tidy(sum(step.alive * (step.upper + step.achieved - step.estimate) for step in steps)),
    )
    result = Estimate(tuple(steps), total, symbol_warnings(episodes) + _warnings(unseen, in_doubt))
    result.size, result.unseen, result.level, result.phases = size, unseen, level, episodes.phases
    merged = np.concatenate(leeways)
    result.resolution = min(resolution, math.ceil(2000 * merged.max()) / 1000)
    result.reading = episodes.reading
    return result


def noise(layer: Layer, cells: np.ndarray, drawn: float, level: float) -> tuple[float, float]:
    """How far below and above the sample's rate the true rate of these same cells may lie.

    The sample's rate is a mean of true surprises, less a divergence that is about χ² / (2 n ln 2).
    """
    from scipy.special import chdtri, ndtri

    mass, seen = np.bincount(cells, layer.mass), layer.observation[representatives(cells)]
    surprises, shares = -np.log2(mass / np.bincount(seen, mass)[seen]), mass / mass.sum()
    spread = ndtri((1 + level) / 2) * math.sqrt(shares @ (surprises - shares @ surprises) ** 2 / drawn)
    freedom = len(mass) - len(np.unique(seen))
    divergence = chdtri(freedom, (1 - level) / 2) / (2 * drawn * math.log(2)) if freedom else 0.0
    return spread, spread + divergence


def slack_of(share: float, histories: int) -> float:
    """Fano's bound on how far an entropy moves when this share of the mass is in the wrong cell."""
    return bits(np.array([half := min(share, 0.5), 1 - half])) + min(share, 1) * math.log2(histories)


def _warnings(unseen: float, in_doubt: list[float]) -> list[str]:
    warnings = []
    if unseen > THIN:
        warnings.append(
            f"Coverage is thin: about {unseen:.0%} of further episodes would be new. Histories that were "
            "never seen to differ count as alike, so the estimate may be far too low. Record more, or use "
            "coarser symbols."
        )
    if steps := listed(t for t, share in enumerate(in_doubt, 1) if share > THIN):
        warnings.append(f"At {steps}, there are too few episodes to tell the expert's action laws apart.")
    return warnings
