"""A staircase from a log that covers nothing, by way of a small machine that explains the expert."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from bmem import progress
from bmem.arrays import count, relabel, representatives
from bmem.episodes import ENDED, Episodes
from bmem.errors import InputError
from bmem.exact.clock_free import Policy, Update
from bmem.exact.controller import Controller
from bmem.exact.deadline import Deadline
from bmem.exact.layered import solve
from bmem.exact.result import Bounds, Result, listed, tidy
from bmem.exact.solver import check_episodes
from bmem.formats.text import aligned, describe, symbol_warnings
from bmem.samples import residuals
from bmem.samples.estimate import EstimatedStep, noise, slack_of
from bmem.samples.machine_graph import law_classes, layers_of
from bmem.samples.machines import Traces
from bmem.samples.search import find_machine, with_clock

HELD_OUT = 0.25
FEWEST = 20
ROUGH = 0.25
"""Bits of sampling error, both ways together, beyond which an estimate gets a warning."""
MOST_STEPS = 2**21
MOST_PAIRS = 2**12


@dataclass(frozen=True)
class HeldOut:
    """On episodes that the search never saw: how often the machine's likeliest action is the expert's, at
    a step and through an episode, and the bits that an action costs with the machine and with no memory."""

    episodes: int
    accuracy: float
    success: float
    bits: float
    bits_without_memory: float


@dataclass(frozen=True)
class Fit:
    """A machine on a log. `sight` has the observation behind each input, which may also tell the step."""

    traces: Traces
    table: np.ndarray
    sight: np.ndarray

    @cached_property
    def states(self) -> np.ndarray:
        return self.traces.states(self.table)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.traces.counts(self.table[None])[0]

    @cached_property
    def history(self) -> np.ndarray:
        return residuals.histories(self.traces)

    @cached_property
    def missed(self) -> str | None:
        return residuals.missed_clue(self.traces, self.states, self.history)


class Inference(Result):
    """The result of `infer`. Unless the machine has `explained` the log, the intervals rule nothing out.

    `episodes` are those that were used, a row for each draw, and `classes` has each one's class at each step.
    """

    band = "interval"
    status = "inferred"
    simultaneous = None
    episodes: Episodes
    classes: np.ndarray
    explained: bool
    states: int
    held_out: HeldOut
    level: float
    fit: Fit

    @cached_property
    def controller(self) -> Controller:
        """The machine, with a code that also holds what the present action needs."""
        fit, running = self.fit, self.fit.traces.running
        state, seen = fit.states[running], fit.traces.seen[running]
        after, law = fit.table[state, seen], law_classes(fit.counts)[state, seen]
        view, cell = relabel(after, seen), relabel(after, seen, law)
        rank = cell - np.searchsorted(view[representatives(cell)], view)
        codes = np.zeros((len(running) + 1, fit.traces.size), np.int64)
        codes[1:][running] = relabel(rank, after) + 1
        played = np.vstack([np.full_like(fit.traces.played[:1], -1), fit.traces.played])
        clocked = len(fit.sight) > len(self.episodes.observation_symbols)
        steps = np.nonzero(running)[0] + 1 if clocked else np.zeros(len(seen), np.int64)
        rows = np.array(
            [steps, codes[:-1][running], played[:-1][running], fit.sight[seen], codes[1:][running], cell]
        )
        laws = np.zeros((count(cell), fit.traces.moves))
        np.add.at(laws, (cell, fit.traces.played[running]), 1)
        sights, moves = self.episodes.observation_symbols, self.episodes.action_symbols
        update: Update = {}
        policy: Policy = {}
        for t, code, action, sight, new, at in rows[:, representatives(relabel(*rows))].T.tolist():
            update[t or None, code, moves[action] if action >= 0 else None, sights[sight]] = new
            policy[t or None, new, sights[sight]] = {
                moves[a]: n / laws[at].sum() for a, n in enumerate(laws[at].tolist()) if n
            }
        return Controller(update, policy)

    def to_json(self) -> dict[str, Any]:
        own = {"explained": self.explained, "states": self.states, "held_out": asdict(self.held_out)}
        return super().to_json() | own | {"episodes": len(self.episodes), "level": self.level}

    def table(self) -> str:
        columns = {"t": [str(step.t) for step in self.steps]}
        names = {"alive": "alive", "estimate": "estimate", "from": "lower", "to": "upper"}
        columns |= {title: [f"{value:.3f}" for value in self.column(name)] for title, name in names.items()}
        held, lines = self.held_out, describe(self.reading)
        if self.explained:
            lines += [
                aligned(columns),
                "",
                f"Rates are in bits, with {self.level:.0%} intervals. Status: inferred.",
            ]
        lines.append(
            f"States of the {'machine' if self.explained else 'best machine found'}: {self.states}. "
            f"On {held.episodes:,} held-out episodes it gets {held.accuracy:.3f} of the actions right, and "
            f"{held.success:.3f} of the episodes.\nAn action costs {held.bits:.3f} bits, against "
            f"{held.bits_without_memory:.3f} with no memory."
        )
        return "\n".join([*lines, *(f"Warning: {text}" for text in self.warnings)])


def infer(
    episodes: Episodes, level: float = 0.95, time_limit: float | Deadline = 30.0, seed: int = 0
) -> Inference:
    """Find a small machine that explains these independent episodes, and estimate its staircase.

    `seed` chooses the episodes that are held out.
    """
    check_episodes(episodes)
    deadline = Deadline.of(time_limit)
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"the level must lie between 0 and 1, not {level!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}")
    episodes = _drawn(episodes, random := np.random.default_rng(seed))
    sights, moves = len(episodes.observation_symbols), len(episodes.action_symbols)
    if sights * moves > MOST_PAIRS:
        raise InputError(
            f"{sights:,} observations and {moves:,} actions are too many for a small machine: the limit is "
            f"{MOST_PAIRS:,} pairs, so make coarser symbols with --round, --bins or --clusters"
        )
    held, training = np.split(random.permutation(len(episodes)), [math.ceil(HELD_OUT * len(episodes))])

    def fitted(seen: np.ndarray, sight: np.ndarray, turn: Deadline) -> tuple[Fit, HeldOut]:
        every, taught, tested = (
            Traces(seen[rows], episodes.actions[rows], len(sight), moves)
            for rows in (slice(None), training, held)
        )
        table = find_machine(taught, turn)
        return Fit(every, table, sight), _held_out(table, taught, tested)

    fit, held_out = fitted(episodes.observations, np.arange(sights), deadline.share(0.55))
    progress.report("checking the machine")
    if (
        fit.missed
        and len((clocked := with_clock(episodes))[1]) * moves <= MOST_PAIRS
        and len(clocked[1]) > sights
    ):
        # A controller has the step for free, so a machine that would have to count may read it instead.
        timed, timed_out = fitted(*clocked, deadline.share(0.6))
        fit, held_out = (timed, timed_out) if timed_out.bits < held_out.bits else (fit, held_out)
    explained, warnings = _judged(fit, episodes)
    result = _staircase(fit, explained, level, symbol_warnings(episodes) + warnings, deadline)
    result.episodes, result.explained, result.held_out, result.level = episodes, explained, held_out, level
    result.reading, result.phases = episodes.reading, episodes.phases
    return result


def _drawn(episodes: Episodes, random: np.random.Generator) -> Episodes:
    """A row for each draw, or for as many as there is room for."""
    counts, room = episodes.weights, max(FEWEST, MOST_STEPS // episodes.steps)
    if (counts % 1).any():
        raise InputError("a sample's weights must count its episodes; for a task, use certify")
    if counts.sum() < FEWEST:
        raise InputError(f"a machine cannot be found and checked with fewer than {FEWEST} episodes")
    if counts.sum() > room:
        counts = (
            random.multivariate_hypergeometric(counts.astype(np.int64), room)
            if counts.sum() < 1e9
            else random.multinomial(room, episodes.probabilities)
        )
    rows = np.repeat(np.arange(len(episodes)), counts.astype(np.intp))
    steps = episodes.lengths[rows].max()
    tables = {name: getattr(episodes, name)[rows, :steps] for name in ("observations", "actions")}
    phases = episodes.phases and episodes.phases[:steps]
    return replace(
        episodes, **tables, weights=np.ones(len(rows)), hidden={}, codes=None, names=None, phases=phases
    )


def _held_out(table: np.ndarray, taught: Traces, tested: Traces) -> HeldOut:
    counts, at = taught.counts(table[None])[0] + 0.01, tested.running
    laws = counts[tested.states(table)[at], tested.seen[at]]
    right = np.ones(at.shape, bool)
    right[at] = laws.argmax(axis=1) == tested.played[at]
    bits = [
        tidy(np.log2(law.sum(axis=1) / law[np.arange(len(law)), tested.played[at]]).mean())
        for law in (laws, counts.sum(axis=0)[tested.seen[at]])
    ]
    return HeldOut(tested.size, tidy(right[at].mean()), tidy(right.all(axis=0).mean()), *bits)


def _judged(fit: Fit, episodes: Episodes) -> tuple[bool, list[str]]:
    failure = "No small machine was found that explains this log, so there is no staircase to trust"
    if fit.missed:
        return False, [
            f"{failure}: {fit.missed} tells more about the expert's actions than the best machine does."
        ]
    sights, worst = residuals.unconfirmed(fit.traces, fit.states, fit.history)
    named = ", ".join(ascii(episodes.observation_symbols[at]) for at in np.unique(fit.sight[sights])[:5])
    coin = f"on seeing {named}, the expert seems to act at random, but no history repeats there to show it"
    if worst > residuals.GUESSES:
        return False, [f"{failure}: {coin}."]
    warnings = [f"The machine may have missed some memory: {coin}."] if worst else []
    counts = fit.counts.sum(axis=2)
    if (rare := counts[counts < 10].sum() / fit.traces.size) > 0.05 or fit.traces.size < 10 * FEWEST:
        cause = "the machine's rarer rules rest on a few episodes each" if rare > 0.05 else "it is short"
        warnings.append(f"The log may hide memory that more episodes would show, since {cause}.")
    return True, warnings


def _staircase(fit: Fit, explained: bool, level: float, warnings: list[str], deadline: Deadline) -> Inference:
    progress.report("finding the machine's staircase")
    traces, laws = fit.traces, law_classes(fit.counts)
    layers, nodes = layers_of(traces, fit.table, laws, fill=True)
    found, cells, _ = solve(layers, deadline.share(0.2) if explained else deadline.share(0))
    least, _, _ = solve(layers_of(traces, fit.table, laws, fill=False)[0], deadline.share(0))
    steps, rough, classes = [], [], np.full(traces.seen.shape, ENDED)
    for t, (step, layer) in enumerate(zip(found, layers, strict=True)):
        drawn, most = traces.size * step.alive, t * math.log2(traces.sights * traces.moves)
        below, above = noise(layer, cells[t], drawn, level)
        # What no episode showed may still be true of a few in so many.
        slack = slack_of(3 / drawn, count(cells[t]) + 1)
        lower, upper = (
            max(0.0, min(step.lower, least[t].upper) - below - slack),
            min(most, step.upper + above + slack),
        )
        ends: dict[str, Any] = (
            {"lower": tidy(lower), "upper": tidy(upper)} if explained else {"lower": 0.0, "upper": tidy(most)}
        )
        # A sample's entropy falls short by about this much (Miller and Madow).
        bias = (count(cells[t]) - len(np.unique(layer.observation))) / (2 * drawn * math.log(2))
        steps.append(EstimatedStep(**vars(step) | ends, estimate=tidy(min(step.upper + bias, upper))))
        if explained and below + above > ROUGH:
            rough.append(t + 1)
        classes[t, traces.running[t]] = cells[t][nodes[t]]
    total = Bounds(
        *(tidy(sum(step.alive * getattr(step, end) for step in steps)) for end in ("lower", "upper"))
    )
    if rough:
        warnings = [
            *warnings,
            f"At {listed(rough)}, too few episodes run for the estimate to be within 0.1 bit.",
        ]
    result = Inference(tuple(steps), total, warnings)
    result.fit, result.classes, result.states = fit, classes.T, len(np.unique(fit.states[traces.running]))
    return result
