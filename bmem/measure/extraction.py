"""From anyone's recurrent policy to a machine: cluster its states, count their moves, and check by replay."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bmem.arrays import entropy, relabel
from bmem.episodes import ENDED, Episodes
from bmem.errors import InputError
from bmem.exact.solver import check_episodes
from bmem.formats.clusters import clustered
from bmem.formats.text import aligned
from bmem.samples.infer import FEWEST, HELD_OUT, Inference, infer
from bmem.symbols import native

SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
FAITHFUL = 0.99


@dataclass(frozen=True)
class Machine:
    """What so many clusters give. On held-out episodes, `fidelity` is the share in which the machine, on its
    own, gives the policy's action at every step. `codes` has its state after each observation.

    `rate`, `lost` and `surplus` are an audit's, in bits at each step.
    """

    clusters: int
    fidelity: float
    codes: np.ndarray
    rate: np.ndarray
    lost: np.ndarray
    surplus: np.ndarray


@dataclass(frozen=True, repr=False)
class Extraction:
    """A machine for each number of clusters, and the requirement as inferred from the same episodes."""

    machines: tuple[Machine, ...]
    inference: Inference

    @property
    def best(self) -> Machine:
        """The smallest machine that is faithful, or else the most faithful."""
        return max(self.machines, key=lambda machine: (min(machine.fidelity, FAITHFUL), -machine.clusters))

    @property
    def warnings(self) -> list[str]:
        unfaithful = f"No machine replays {FAITHFUL:.0%} of the episodes, so its bits are not the network's."
        return self.inference.warnings + ([unfaithful] if self.best.fidelity < FAITHFUL else [])

    def table(self) -> str:
        columns = {"clusters": [str(machine.clusters) for machine in self.machines]}
        columns["fidelity"] = [f"{machine.fidelity:.3f}" for machine in self.machines]
        for name in ("rate", "lost", "surplus"):
            peaks = (getattr(machine, name).max() for machine in self.machines)
            columns[f"most {name}"] = ["-" if np.isnan(peak) else f"{peak:.3f}" for peak in peaks]
        note = f"Rates are in bits. The best machine has {self.best.clusters} clusters."
        return "\n".join([aligned(columns), "", note, *(f"Warning: {text}" for text in self.warnings)])

    __repr__ = table


def extract(
    episodes: Episodes, states: Any, actions: Any = None, clusters: Iterable[int] = SIZES, seed: int = 0
) -> Extraction:
    """`states` [episode, step, unit] are the network's, after each observation of these episodes.

    `actions` [episode, step] are its choices, as any whole numbers. Left out, they are the episodes' own.
    """
    check_episodes(episodes)
    running, vectors = episodes.running, np.asarray(native(states), float)
    chosen = episodes.actions if actions is None else np.asarray(native(actions))
    if (
        vectors.ndim < 3
        or vectors.shape[:2] != running.shape
        or chosen.shape != running.shape
        or chosen.dtype.kind not in "iub"
    ):
        raise InputError(
            f"for {running.shape}, states are [episode, step, unit] and actions whole numbers [episode, step]"
        )
    if not np.isfinite(points := vectors[running].reshape(running.sum(), -1)).all():
        raise InputError("some of the states are not finite")
    if (episodes.weights != 1).any() or len(episodes) < FEWEST:
        raise InputError(
            f"extract needs a log of {FEWEST} episodes or more, with no weights, as Task.sample gives"
        )
    inference = infer(episodes, seed=seed)
    if len(inference.episodes) < len(episodes):
        raise InputError(f"this log is too large: give its first {len(inference.episodes):,} episodes")
    held = np.random.default_rng(seed).permutation(len(episodes)) < HELD_OUT * len(episodes)
    played = np.zeros(running.shape, np.int64)
    played[running] = relabel(chosen[running].astype(np.int64))
    machines = []
    for size in clusters:
        labels = np.full(running.shape, ENDED)
        labels[running] = clustered(points, size, seed)
        codes, right = _replayed(episodes, labels, played, ~held)
        scores = _scores(episodes, codes, inference)
        machines.append(Machine(size, float(right[held].mean()), codes, *scores))
    if not machines:
        raise InputError("give at least one number of clusters")
    return Extraction(tuple(machines), inference)


def _commonest(keys: np.ndarray, values: np.ndarray, known: np.ndarray, default: np.ndarray) -> np.ndarray:
    """For each key, the commonest value among the known rows, or else its default."""
    counts = np.zeros((len(default), values.max() + 1), np.int32)
    np.add.at(counts, (keys[known], values[known]), 1)
    return np.where(counts.any(axis=1), counts.argmax(axis=1), default)


def _replayed(
    episodes: Episodes, labels: np.ndarray, played: np.ndarray, taught: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The machine's states along each episode, and whether it gives all the policy's actions there."""
    running, size = episodes.running, labels.max() + 2  # The last state is the one before the first step.
    before = np.hstack([np.full((len(labels), 1), size - 1), labels[:, :-1]])
    previous = np.hstack([np.full((len(labels), 1), ENDED), episodes.actions[:, :-1]])
    inputs, seen = np.zeros(running.shape, np.int64), episodes.observations.clip(0)
    inputs[running] = relabel(previous[running], seen[running])
    kinds, sights, known = inputs.max() + 1, seen.max() + 1, running & taught[:, None]
    update = _commonest(before * kinds + inputs, labels, known, np.arange(size * kinds) // kinds)
    codes, state = np.full(running.shape, ENDED), before[:, 0]
    for t in range(episodes.steps):
        state = update[state * kinds + inputs[:, t]]
        codes[running[:, t], t] = state[running[:, t]]
    policy = _commonest(labels * sights + seen, played, known, np.full(size * sights, ENDED))
    return codes, ((policy[codes * sights + seen] == played) | ~running).all(axis=1)


def _scores(episodes: Episodes, codes: np.ndarray, inference: Inference) -> np.ndarray:
    scores = np.zeros((3, len(inference.steps)))
    for t in range(len(inference.steps)):
        rows = episodes.running[:, t]
        seen, code, needed = episodes.observations[rows, t], codes[rows, t], inference.classes[rows, t]
        ones = np.ones(len(seen))
        scores[:, t] = (
            entropy(code, ones, seen),
            entropy(needed, ones, relabel(seen, code)),
            entropy(code, ones, needed),
        )
    if not inference.explained:
        scores[1:] = np.nan
    return scores.round(12)
