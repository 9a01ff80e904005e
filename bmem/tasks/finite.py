"""State a finite task in a few lines, and list all its episodes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from bmem.arrays import relabel, representatives
from bmem.episodes import Episodes, check_size
from bmem.errors import InputError
from bmem.symbols import Symbols, Values
from bmem.tasks.laws import Law, as_prior, chances, is_plain, outcomes_of, reads
from bmem.tasks.states import Chain
from bmem.tasks.walks import walk

RESERVED = ("t", "i", "observation", "action")


@dataclass(frozen=True)
class Phase:
    """A named stretch of steps. At each, the world shows `observe`, the expert plays `act`, and
    then the laws in `update`, in order, give hidden variables their next values.

    A law that is a function names what it reads in its arguments: any hidden variable, `t` (the step,
    from 1), `i` (the step within the phase, from 0), and the latest `observation` and `action`.
    `steps` may be random: a range of equally likely lengths, or a law, which may read hidden variables.
    """

    name: str
    observe: Law
    act: Law
    steps: int | Law = 1
    update: Mapping[str, Law] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", as_prior(self.steps))


@dataclass(frozen=True)
class Task:
    """Hidden variables, each with its equally likely values or a law, and the phases of an episode.

    >>> task = Task({"cue": ["left", "right"]}, [
    ...     Phase("show", observe=lambda cue: cue, act="wait"),
    ...     Phase("use", observe="junction", act=lambda cue: cue)])
    >>> task.episodes().row(1)
    [('right', 'wait'), ('junction', 'right')]
    """

    hidden: Mapping[str, Iterable[Any] | Law]
    phases: Sequence[Phase]

    def __post_init__(self) -> None:
        # A generator can be read only once, and a task any number of times.
        object.__setattr__(self, "hidden", {name: as_prior(law) for name, law in self.hidden.items()})
        object.__setattr__(self, "phases", list(self.phases))

    def episodes(self) -> Episodes:
        """Every possible episode, weighted by its probability."""
        self._check()
        if not self.is_fixed:
            return walk(self.chain(forget=False))
        steps = sum(phase.steps for phase in self.phases)
        check_size(math.prod(_length(p) for p in self.hidden.values() if isinstance(p, list | range)), steps)
        worlds = _Worlds(steps)
        for name, prior in self.hidden.items():
            worlds.draw_hidden(name, prior)
        for phase in self.phases:
            for i in range(phase.steps):
                worlds.step(phase, i)
        return worlds.episodes()

    def sample(self, count: int, seed: int | np.random.Generator = 0) -> Episodes:
        """A log of independent episodes, drawn without listing the rest."""
        whole("the number of episodes", count)
        check_size(count, 1)
        episodes = walk(self.chain(forget=False), count, np.random.default_rng(seed))
        names = (phase.name for phase in self.phases for _ in range(phase.steps))
        return replace(episodes, phases=tuple(names)) if self.is_fixed else episodes

    @property
    def is_fixed(self) -> bool:
        """Does every phase have one length?"""
        return not any(
            callable(phase.steps) or isinstance(phase.steps, list | range | Mapping) for phase in self.phases
        )

    def chain(self, forget: bool = True) -> Chain:
        self._check()
        return Chain(self.hidden, self.phases, forget)

    def _check(self) -> None:
        for name in set(self.hidden) & set(RESERVED):
            raise InputError(f"a hidden variable cannot be called {name!r}: that name is taken")
        for phase in self.phases:
            if not isinstance(phase, Phase):
                raise InputError(
                    f"the phases must be one list of Phase, but it holds a {type(phase).__name__}"
                )
            if not (callable(phase.steps) or isinstance(phase.steps, list | range | Mapping)):
                whole(f"the number of steps in phase {phase.name!r}", phase.steps, least=0)
            for name in set(phase.update) - set(self.hidden):
                raise InputError(f"phase {phase.name!r} updates {name!r}, which is not a hidden variable")
        if not any(phase.steps for phase in self.phases):
            raise InputError("a task needs at least one step")


def _length(values: Sequence[Any]) -> int:
    # len() overflows on an absurd range, which deserves the same refusal as a merely huge one.
    return (
        (values[-1] - values[0]) // values.step + 1 if isinstance(values, range) and values else len(values)
    )


def whole(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}")


def probability(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a probability from 0 to 1, not {value!r}")


class _Worlds:
    """All the ways an episode can have gone so far, a row each. A random law splits rows.

    A law is called once per distinct combination of its arguments, not once per row.
    """

    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.weights = np.ones(1)
        self.symbols = {"observation": Symbols(), "action": Symbols()}
        self.values: dict[str, Values] = dict(self.symbols)
        self.now: dict[str, np.ndarray] = {}
        self.past: list[dict[str, np.ndarray]] = []
        self.phases: list[str] = []

    def draw_hidden(self, name: str, prior: Law) -> None:
        self.values[name] = Values()
        self._draw(name, prior, {}, f"hidden variable {name!r}", "prior")

    def step(self, phase: Phase, i: int) -> None:
        clock = {"t": len(self.past) + 1, "i": i}
        where = f"phase {phase.name!r}, step {clock['t']}"
        self.phase = phase
        self._draw("observation", phase.observe, clock, f"{where}: the observation law", "symbol")
        self._draw("action", phase.act, clock, f"{where}: the expert's law", "symbol")
        self.past.append(dict(self.now))
        self.phases.append(phase.name)
        for name, law in phase.update.items():
            self._draw(name, law, clock, f"{where}: the update of {name!r}", "update")

    def episodes(self) -> Episodes:
        def table(name: str) -> np.ndarray:
            columns = [step.pop(name) for step in self.past]
            if all(column is columns[0] for column in columns):
                return np.broadcast_to(columns[0][:, None], (len(self.weights), self.steps))
            return np.stack(columns).T

        def named(name: str) -> tuple[np.ndarray, dict[str, Any]]:
            numbers, (places, values) = table(name), self.symbols[name].named()
            return numbers if len(values) == len(places) else places[numbers], values

        (observations, seen), (actions, played) = map(named, self.symbols)
        hidden = {name: table(name) for name in self.values if name not in self.symbols}
        listing = observations, actions, self.weights, tuple(seen), tuple(played), hidden, tuple(self.phases)
        return Episodes(*listing, action_values=played, whole=True)

    def _draw(self, name: str, law: Law, clock: dict[str, int], where: str, use: str) -> None:
        try:
            case, outcomes = self._evaluate(law, clock)
            if is_plain(outcomes):
                self.now[name] = self.values[name].number(outcomes)[case]
                return
            laws = [chances(outcome, use) for outcome in outcomes]
            numbers = self.values[name].number([value for law in laws for value, _ in law])
        except InputError as error:
            raise InputError(f"{where} cannot be used: {error}") from None
        sizes = np.array([len(law) for law in laws])
        branches = sizes[case]
        check_size(int(branches.sum(dtype=np.int64)), self.steps)
        source = np.repeat(np.arange(len(case)), branches)
        choice = np.arange(len(source)) + (sizes.cumsum()[case] - branches.cumsum())[source]
        if len(source) > len(case):
            self._split(source)
        self.weights = self.weights[source] * np.array([p for law in laws for _, p in law])[choice]
        self.now[name] = numbers[choice]

    def _split(self, source: np.ndarray) -> None:
        tables = [*self.past, self.now]
        # A variable that has not changed is one array shared between steps, and stays so.
        distinct = {id(column): column for table in tables for column in table.values()}
        copies = {key: column[source] for key, column in distinct.items()}
        for table in tables:
            table.update({name: copies[id(column)] for name, column in table.items()})

    def _evaluate(self, law: Law, clock: dict[str, int]) -> tuple[np.ndarray, list[Any]]:
        """Each row's case, and the law's outcome in each case."""
        case = np.zeros(len(self.weights), np.int64)
        if not callable(law):
            return case, [law]
        names = reads(law, [*self.now, *clock], one_step=bool(clock) and self.phase.steps == 1)
        case = relabel(case, *(self.now[name] for name in names if name in self.now))
        rows = representatives(case)
        inputs = {
            name: [self.values[name].examples[number] for number in self.now[name][rows].tolist()]
            if name in self.now
            else [clock[name]] * len(rows)
            for name in names
        }
        return case, outcomes_of(law, inputs, test=not clock.get("i"))
