"""State an arm task in a few lines. Its laws are worked out at once, and what cannot work is refused."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from bmem.arrays import relabel
from bmem.errors import InputError
from bmem.symbols import identity, spell, symbolise
from bmem.tasks import finite, laws
from bmem.tasks.arm.phases import CUES, DECISIONS, Cue, Display, Grasp, Law, Phase, Place, Wait, Weigh
from bmem.tasks.arm.task import DISPLAY_BITS, SIDES, SLOTS, ArmTask, Stage, determines

MAX_CONFIGURATIONS, MAX_CARDS, MAX_STEPS = 2**12, 2**16, 1000
# In kilograms: what the fingers can hold, and the least difference whose sag the binner reads.
LIGHTEST, HEAVIEST, WEIGHABLE = 0.05, 2.5, 0.8

Configuration = dict[str, Any]


def make_task(
    hidden: Mapping[str, Any], phases: Iterable[Phase], mass: Law = None, friction: bool | None = None
) -> ArmTask:
    """An arm task from hidden variables, given as to a `Task`, and its cues, waits and decisions.

    `mass` is the law of the cube's mass in kilograms. A cube that has one is held by `friction`.

    >>> make_task({"goal": ["near", "far"]}, [Cue("sign", "goal"), Wait("hall", 5), Grasp("grasp", "goal")])
    <ArmTask: 2 configurations, 21 steps: sign, hall, grasp>
    """
    phases = _checked_phases(phases)
    configurations, cards = _configurations(hidden)
    masses = _masses(0.1 if mass is None else mass, configurations)
    stages: list[Stage] = []
    for phase in phases:
        stages.append(_stage(phase, configurations, masses, stages))
    stages = [stage for stage in stages if stage.kind is not Wait or stage.steps]
    friction = mass is not None if friction is None else bool(friction)
    _check_order(stages)
    if any(stage.kind is Weigh for stage in stages):
        _check_weighable(masses, friction)
    variables: dict[str, tuple[float | str, ...]] = {"mode": tuple(range(len(cards)))}
    variables |= {name: _plain([each[name] for each in configurations]) for name in hidden}
    return ArmTask(tuple(variables.items()), cards, masses, tuple(stages), friction)


def _checked_phases(phases: Iterable[Phase]) -> list[Phase]:
    kinds = "arm.Cue, Display, Weigh, Wait, Point, Grasp or Place"
    if not isinstance(phases, Iterable):
        raise InputError(f"phases must be a list of {kinds}, not {phases!r}")
    phases = list(phases)
    for phase in phases:
        if type(phase) not in (Wait, *CUES, *DECISIONS):
            raise InputError(f"a phase of an arm task must be an {kinds}, not {phase!r}")
        if not isinstance(phase.name, str) or not phase.name:
            raise InputError(f"a {type(phase).__name__} takes its name first, as text, not {phase.name!r}")
    return phases


def _configurations(hidden: Mapping[str, Any]) -> tuple[list[Configuration], tuple[int, ...]]:
    """Each combination of hidden values, and its share of a deck. A one-step `Task` lists them."""
    if not isinstance(hidden, Mapping) or not hidden:
        raise InputError('hidden must be a dictionary of variables, such as {"side": range(2)}')
    for name in hidden:
        if not isinstance(name, str) or not name.isidentifier() or name == "hover":
            raise InputError(f"a hidden variable cannot be called {name!r}: give it another Python name")
    found: dict[str, Configuration] = {}

    def note(*values: Any) -> str:
        configuration = dict(zip(hidden, values, strict=True))
        found[key := spell(configuration)] = configuration
        return key

    arguments = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in hidden]
    note.__signature__ = inspect.Signature(arguments)  # type: ignore[attr-defined]
    task = finite.Task(hidden, [finite.Phase("start", observe="nothing", act="wait")])
    if (count := len(task.episodes())) > MAX_CONFIGURATIONS:
        raise InputError(f"an arm task has room for {MAX_CONFIGURATIONS:,} configurations, not {count:,}")
    listing = finite.Task(task.hidden, [finite.Phase("start", observe=note, act="wait")]).episodes()
    configurations = [found[listing.observation_symbols[symbol]] for symbol in listing.observations[:, 0]]
    return configurations, _cards(listing.probabilities)


def _cards(probabilities: np.ndarray) -> tuple[int, ...]:
    """The smallest deck in which the configurations have these probabilities."""
    for rarest in range(1, int(MAX_CARDS * probabilities.min()) + 1):
        cards = rarest * probabilities / probabilities.min()
        if np.allclose(cards, cards.round(), rtol=0, atol=1e-6):
            return tuple(cards.round().astype(int).tolist())
    raise InputError(
        f"hidden values are dealt from a deck of at most {MAX_CARDS:,} cards, "
        "so their probabilities must be simple fractions, such as 0.75 or 1 / 3"
    )


def _evaluate(law: Law, configurations: list[Configuration], where: str) -> tuple[list[str], list[Any]]:
    """The variables that a law reads, and its value in each configuration."""
    known = configurations[0]
    if isinstance(law, str):
        if law not in known:
            raise InputError(f"{where} reads {law!r}, but it can read only {', '.join(known)}")
        return [law], [each[law] for each in configurations]
    if not callable(law):
        if not isinstance(law, Real):
            raise InputError(f"{where} needs a hidden variable's name, a function or a number, not {law!r}")
        return [], [law] * len(configurations)
    try:
        names = laws.reads(law, list(known), one_step=False)
        inputs = {name: [each[name] for each in configurations] for name in names}
        values = laws.outcomes_of(law, inputs, test=True) * (1 if names else len(configurations))
    except InputError as error:
        raise InputError(f"{where} cannot be used: {error}") from None
    if any(value is None for value in values):
        raise InputError(f"{where} gives None: return a value in every case")
    if any(isinstance(value, Mapping) for value in values):
        raise InputError(f"{where} is random: draw the value in a hidden variable, and read that")
    return names, values


def _classes(values: list[Any], limit: int, where: str) -> tuple[int, ...]:
    """Whole numbers below the limit stand for themselves. Other values are numbered in sorted order."""
    if set(map(identity, values)) <= set(range(limit)):
        return tuple(map(int, values))
    numbers = np.unique(_plain(values), return_inverse=True)[1]
    if numbers.max() >= limit:
        raise InputError(f"{where} has {numbers.max() + 1:,} values, and there is room for {limit:,}")
    return tuple(numbers.tolist())


def _plain(values: list[Any]) -> tuple[float | str, ...]:
    """A variable's values for an array: numbers as they are, and anything else as its symbol."""
    places, symbols = symbolise(values)
    numbers: list[Any] = list(map(identity, values))
    if all(isinstance(number, int | float) for number in numbers):
        return tuple(numbers)
    return tuple(np.array(list(symbols))[places].tolist())


def _masses(law: Law, configurations: list[Configuration]) -> tuple[float, ...]:
    masses: list[Any] = list(map(identity, _evaluate(law, configurations, "the mass")[1]))
    for mass in masses:
        if not isinstance(mass, Real) or not LIGHTEST <= float(mass) <= HEAVIEST:
            raise InputError(f"the mass must be from {LIGHTEST} to {HEAVIEST} kilograms, not {mass!r}")
    return tuple(map(float, masses))


def _stage(
    phase: Phase, configurations: list[Configuration], masses: tuple[float, ...], earlier: list[Stage]
) -> Stage:
    kind, where = type(phase), f"phase {phase.name!r}"
    if isinstance(phase, Wait):
        return Stage(kind, phase.name, _steps(phase.steps, 0, where))
    if isinstance(phase, Weigh):
        return Stage(kind, phase.name, classes=tuple(np.unique(masses, return_inverse=True)[1].tolist()))
    if isinstance(phase, Cue):
        classes = _classes(_evaluate(phase.show, configurations, where)[1], MAX_CONFIGURATIONS, where)
        return Stage(kind, phase.name, max(1, max(classes).bit_length()), classes=classes)
    if isinstance(phase, Display):
        classes = _classes(_evaluate(phase.show, configurations, where)[1], 2**DISPLAY_BITS, where)
        return Stage(kind, phase.name, _steps(phase.steps, 1, where), classes=classes)
    law, limit = (phase.slot, len(SLOTS)) if isinstance(phase, Place) else (phase.side, len(SIDES))
    reads, values = _evaluate(law, configurations, where)
    classes = _classes(values, limit, where)
    # A decision goes by the name of the variable that it copies, and otherwise by its phase's.
    copies = len(reads) == 1 and identity(values) == identity([each[reads[0]] for each in configurations])
    name = reads[0] if copies else phase.name
    taken = {"sag", "hover", *(stage.variable for stage in earlier if stage.classes != classes)}
    while name in taken or (not copies and name in ("mode", *configurations[0])):
        name += "'"
    return Stage(kind, phase.name, variable=name, classes=classes)


def _steps(steps: int, least: int, where: str) -> int:
    finite.whole(f"the number of steps in {where}", steps, least)
    if steps > MAX_STEPS:
        raise InputError(f"the number of steps in {where} must be at most {MAX_STEPS:,}, not {steps:,}")
    return int(steps)


def _check_order(stages: list[Stage]) -> None:
    """The hand can do each phase when it comes, and the robot has been shown what each decision needs."""
    if not any(stage.kind in DECISIONS for stage in stages):
        raise InputError("an arm task needs a decision: a Point, a Grasp or a Place")
    holding, shown = False, np.zeros(max(len(stage.classes) for stage in stages), np.int64)
    for stage in stages:
        where = f"phase {stage.name!r}"
        if stage.kind is Place and not holding:
            raise InputError(f"{where} has no cube to place: put a Grasp before it, or use a Point")
        if stage.kind in (Grasp, Weigh) and holding:
            raise InputError(f"{where} needs an empty hand: put a Place before it, or use a Point")
        if stage.kind in (Grasp, Place):
            holding = stage.kind is Grasp
        if stage.kind in CUES:
            shown = relabel(shown, np.array(stage.classes))
        elif stage.kind in DECISIONS and not determines(shown, np.array(stage.classes)):
            raise InputError(
                f"{where} decides by what the robot has not been shown, so no policy could follow it: "
                "put a Cue before it"
            )


def _check_weighable(masses: tuple[float, ...], friction: bool) -> None:
    differences = np.diff(np.unique(masses))
    if not friction or not differences.size:
        raise InputError("a Weigh needs a cube that is held by friction, and a `mass` that varies")
    if differences.min() < WEIGHABLE - 1e-9:
        raise InputError(
            f"the arm cannot feel a difference of {differences.min():.3g} kilograms: "
            f"keep the masses {WEIGHABLE} apart"
        )
