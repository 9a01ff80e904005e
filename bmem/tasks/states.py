"""A task as a chain of hidden states, so that it can be solved and sampled without listing its episodes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from bmem.episodes import MAX_STEPS
from bmem.errors import InputError
from bmem.symbols import Symbols, Values
from bmem.tasks.laws import Law, chances, lengths_of, outcomes_of, reads

if TYPE_CHECKING:
    from bmem.tasks.finite import Phase

MAX_STATES = 2**20
TOO_MANY = f"the task has too many hidden states: the limit is {MAX_STATES:,} at a step"
UNSET = -1
Chances = list[tuple[int, float]]


class State(NamedTuple):
    """Before a step: its phase, that phase's law of lengths, the step within it, and all the values."""

    phase: int
    lengths: int
    i: int
    values: tuple[int, ...]


class Chain:
    """Values are numbered. With `forget`, a variable is unset once no law can read it any more."""

    def __init__(self, hidden: Mapping[str, Law], phases: Sequence[Phase], forget: bool = True) -> None:
        self.hidden, self.phases = hidden, phases
        self.names = [*hidden, "observation", "action"]
        self.symbols = {"observation": Symbols(), "action": Symbols()}
        self.values: dict[str, Values] = {name: Values() for name in hidden} | self.symbols
        self._outcomes: dict[tuple[Any, ...], Any] = {}
        self._arguments: dict[tuple[int, str], list[str]] = {}
        self._stops: list[dict[int, float]] = []
        self._kept = [
            self._read_from(at) if forget else {*hidden, *self._read_from(at)} for at in range(len(phases))
        ]

    def _laws(self, at: int) -> dict[str, Law]:
        phase = self.phases[at]
        return {
            "steps": phase.steps,
            "observation": phase.observe,
            "action": phase.act,
            **{f"new {n}": law for n, law in phase.update.items()},
        }

    def _reads(self, at: int, slot: str, law: Law) -> list[str]:
        if (at, slot) not in self._arguments:
            known = (
                self.names[: self.names.index(slot)]
                if at < 0
                else [*self.hidden]
                if slot == "steps"
                else [*self.names, "t", "i"]
            )
            try:
                self._arguments[at, slot] = (
                    reads(law, known, at >= 0 and self.phases[at].steps == 1) if callable(law) else []
                )
            except InputError as error:
                raise InputError(f"{self._where(at, slot)} cannot be used: {error}") from None
        return self._arguments[at, slot]

    def _where(self, at: int, slot: str) -> str:
        what = {
            "steps": "the number of steps",
            "observation": "the observation law",
            "action": "the expert's law",
        }
        return (
            f"hidden variable {slot!r}"
            if at < 0
            else f"phase {self.phases[at].name!r}: {what.get(slot, f'the update of {slot[4:]!r}')}"
        )

    def _read_from(self, start: int) -> set[str]:
        """What a step of this phase, or of a later one, may read before it has set it."""
        needed: set[str] = set()
        for at in range(start, len(self.phases)):
            fresh: set[str] = set()
            for slot, law in self._laws(at).items():
                needed |= set(self._reads(at, slot, law)) - fresh
                fresh.add(slot.removeprefix("new "))
        return needed

    def _evaluate(
        self,
        at: int,
        slot: str,
        law: Law,
        values: tuple[int, ...],
        t: int,
        i: int,
        read: Callable[[Any], Any],
    ) -> Any:
        names = self._reads(at, slot, law)
        case = [t if name == "t" else i if name == "i" else values[self.names.index(name)] for name in names]
        if (key := (at, slot, *case)) not in self._outcomes:
            try:
                if UNSET in case:
                    raise InputError(f"it reads {names[case.index(UNSET)]!r} before there is one")
                inputs = {
                    n: [self.values[n].examples[v] if n in self.values else v]
                    for n, v in zip(names, case, strict=True)
                }
                is_first = (at, slot, None) not in self._outcomes
                self._outcomes[at, slot, None] = None
                self._outcomes[key] = read(outcomes_of(law, inputs, is_first)[0] if callable(law) else law)
            except InputError as error:
                raise InputError(f"{self._where(at, slot)} cannot be used: {error}") from None
        return self._outcomes[key]

    def _draw(self, at: int, slot: str, law: Law, values: tuple[int, ...], t: int = 0, i: int = 0) -> Chances:
        def read(outcome: Any) -> Chances:
            use = "prior" if at < 0 else "symbol" if slot in self.symbols else "update"
            drawn, masses = zip(*chances(outcome, use), strict=True)
            numbers = self.values[slot.removeprefix("new ")].number(drawn).tolist()
            return list(summed(zip(numbers, masses, strict=True)).items())

        return self._evaluate(at, slot, law, values, t, i, read)

    def _set(
        self, at: int, slots: Mapping[str, Law], values: tuple[int, ...], t: int, i: int
    ) -> dict[tuple[int, ...], float]:
        worlds = {values: 1.0}
        for slot, law in slots.items():
            place = self.names.index(slot.removeprefix("new "))
            worlds = summed(
                ((*old[:place], new, *old[place + 1 :]), mass * chance)
                for old, mass in worlds.items()
                for new, chance in self._draw(at, slot, law, old, t, i)
            )
        return worlds

    def _hazards(self, outcome: Any) -> int:
        """Number a law of lengths, kept as the chance of stopping after each length that it allows."""
        left, stops = 0.0, {}
        for length, mass in sorted(lengths_of(outcome, MAX_STEPS).items(), reverse=True):
            left += mass
            stops[length] = mass / left
        if stops not in self._stops:
            self._stops.append(stops)
        return self._stops.index(stops)

    def _settle(
        self, at: int, lengths: int | None, i: int, values: tuple[int, ...]
    ) -> list[tuple[State | None, float]]:
        """Where an episode stands once phase `at` has had `i` steps. None is its end."""
        found: list[tuple[State | None, float]] = []
        left = 1.0
        while left and at < len(self.phases):
            if lengths is None:
                lengths = self._evaluate(at, "steps", self.phases[at].steps, values, 0, 0, self._hazards)
            stop = self._stops[lengths].get(i, 0.0)
            if stop < 1:
                kept = tuple(
                    v if name in self._kept[at] else UNSET for name, v in zip(self.names, values, strict=True)
                )
                found.append((State(at, lengths, i, kept), left * (1 - stop)))
            at, lengths, i, left = at + 1, None, 0, left * stop
        return [*found, (None, left)] if left else found

    def start(self) -> dict[State, float]:
        listed = (
            len(prior[: MAX_STATES + 1]) for prior in self.hidden.values() if isinstance(prior, list | range)
        )
        if math.prod(listed) > MAX_STATES:
            raise InputError(TOO_MANY)
        worlds = self._set(-1, self.hidden, (UNSET,) * len(self.names), 0, 0)
        states = summed(
            (state, mass * p)
            for values, mass in worlds.items()
            for state, p in self._settle(0, None, 0, values)
        )
        if None in states:
            raise InputError("a task needs at least one step, however its phases' lengths fall")
        return states

    def observe(self, state: State, t: int) -> Chances:
        return self._draw(
            state.phase, "observation", self.phases[state.phase].observe, state.values, t, state.i
        )

    def act(self, state: State, seen: int, t: int) -> Chances:
        values = (*state.values[:-2], seen, state.values[-1])
        return self._draw(state.phase, "action", self.phases[state.phase].act, values, t, state.i)

    def advance(self, state: State, seen: int, played: int, t: int) -> list[tuple[State | None, float]]:
        updates = {f"new {name}": law for name, law in self.phases[state.phase].update.items()}
        worlds = self._set(state.phase, updates, (*state.values[:-2], seen, played), t, state.i)
        settled = (self._settle(state.phase, state.lengths, state.i + 1, values) for values in worlds)
        return [
            (new, mass * p) for mass, ways in zip(worlds.values(), settled, strict=True) for new, p in ways
        ]

    def branches(self, state: State, t: int) -> list[tuple[int, int, State | None, float]]:
        """Each observation, action and next state, with its chance."""
        return [
            (seen, played, new, p * q * r)
            for seen, p in self.observe(state, t)
            for played, q in self.act(state, seen, t)
            for new, r in self.advance(state, seen, played, t)
        ]


def summed(pairs: Any) -> dict[Any, float]:
    """The masses of equal keys, added up."""
    sums: dict[Any, float] = defaultdict(float)
    for key, mass in pairs:
        sums[key] += mass
        if len(sums) > MAX_STATES:
            raise InputError(TOO_MANY)
    return sums
