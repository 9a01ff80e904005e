"""A finite POMDP and a finite-state expert: a task that need not be listed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bmem.errors import InputError

IMPOSSIBLE = -1
SUMS_TO_ONE = 1.001e-3  # Files give probabilities to a few digits.


@dataclass(frozen=True, eq=False, repr=False)
class Pomdp:
    """`start` is [state], `transitions` [action, state, next state], and `emissions` [action, next state,
    observation]. Each law is scaled to sum to 1.

    Rewards play no part in imitation. A file's `discount` and expected `rewards` [action, state] serve
    only to tell whether a solver's graph has converged.
    """

    start: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray
    states: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    observations: tuple[str, ...] = ()
    discount: float | None = None
    rewards: np.ndarray | None = None

    def __post_init__(self) -> None:
        start, moves, shows = (
            np.asarray(law, float) for law in (self.start, self.transitions, self.emissions)
        )
        if (
            shows.ndim != 3
            or 0 in shows.shape
            or (start.shape, moves.shape) != (shows.shape[1:2], (*shows.shape[:2], start.size))
        ):
            raise InputError(
                "start, transitions and emissions must be [state], [action, state, state] and [action, "
                f"state, observation], not {start.shape}, {moves.shape} and {shows.shape}"
            )
        for kind, size in zip(("actions", "states", "observations"), shows.shape, strict=True):
            names = tuple(map(str, getattr(self, kind) or range(size)))
            if not size == len(names) == len(set(names)):
                raise InputError(f"the {size} {kind} need as many different names")
            object.__setattr__(self, kind, names)
        for name, label, laws in (
            ("start", "start", start),
            ("transitions", "T", moves),
            ("emissions", "O", shows),
        ):
            sums = laws.sum(axis=-1, keepdims=True)
            if (wrong := ~(np.abs(sums - 1) <= SUMS_TO_ONE) | (laws < 0).any(axis=-1, keepdims=True)).any():
                at = tuple(np.argwhere(wrong)[0])
                where = (
                    f" for action {self.actions[at[0]]!r} and state {self.states[at[1]]!r}" if at[1:] else ""
                )
                raise InputError(
                    f"the probabilities of {label}{where} sum to {sums[at]:g}; they must sum to 1, with "
                    "none below 0"
                )
            object.__setattr__(self, name, laws / sums)

    def __repr__(self) -> str:
        return "<Pomdp: {1} states, {0} actions, {2} observations>".format(*self.emissions.shape)


@dataclass(frozen=True, eq=False)
class PolicyGraph:
    """In node n the expert plays `actions[n]`, and on seeing o it moves to `successors[n, o]`.

    A successor of -1 marks an observation that cannot happen there.
    """

    actions: np.ndarray
    successors: np.ndarray
    start: int = 0

    def __post_init__(self) -> None:
        actions, successors = np.asarray(self.actions), np.asarray(self.successors)
        whole = {actions.dtype.kind, successors.dtype.kind, np.asarray(self.start).dtype.kind} <= set("iu")
        if not (whole and successors.ndim == 2 and successors.size and actions.shape == successors.shape[:1]):
            raise InputError(
                "a policy graph needs whole numbers: actions [node], successors [node, observation]"
            )
        nodes = len(actions)
        if (
            actions.min() < 0
            or successors.min() < IMPOSSIBLE
            or successors.max() >= nodes
            or not 0 <= self.start < nodes
        ):
            raise InputError(f"a policy graph's actions count from 0, and its nodes from 0 to {nodes - 1}")
        object.__setattr__(self, "actions", actions.astype(np.int64))
        object.__setattr__(self, "successors", successors.astype(np.int64))
