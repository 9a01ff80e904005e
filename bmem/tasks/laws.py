"""What a law in a task means. Where Python allows two readings, it is refused with the way to write each."""

from __future__ import annotations

import inspect
import math
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Sequence, Set
from enum import EnumType
from functools import partial
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from bmem.episodes import MAX_CELLS, check_size
from bmem.errors import InputError
from bmem.symbols import Values, identity, native, spell

Law = Any
"""A value, a dict from values to probabilities, or a function that returns either."""

MOST_GENERATED = MAX_CELLS // 16
REPEATS = 12
AS_LAW = "for a random choice, write a dict from values to probabilities"


def as_prior(prior: Any) -> Any:
    """Any collection of equally likely values as a list or a range. A law stays as it is."""
    prior = native(prior)
    is_function = callable(prior) and not isinstance(prior, EnumType)
    if is_function or isinstance(prior, str | bytes | Mapping | range) or not isinstance(prior, Iterable):
        return prior
    if isinstance(prior, set | frozenset):
        return sorted(prior, key=repr)  # A set's own order changes from run to run.
    if isinstance(prior, np.ndarray) and prior.ndim == 1:
        return prior.tolist() if prior.dtype.kind != "f" else list(prior)
    values = list(islice(prior, MOST_GENERATED + 1) if isinstance(prior, Iterator) else prior)
    if isinstance(prior, Iterator) and len(values) > MOST_GENERATED:
        raise InputError(f"too many histories to list: a generator gave over {MOST_GENERATED:,} values")
    return values


def reads(function: Callable[..., Any], readable: Sequence[str], one_step: bool) -> list[str]:
    """The names that a function reads. An argument with a default of its own keeps it."""
    try:
        arguments = inspect.signature(function).parameters.values()
    except ValueError:
        raise InputError(f"it is {function!r}, whose arguments have no names: write a lambda") from None
    bound = function.keywords if isinstance(function, partial) else {}
    names = []
    for argument in arguments:
        name, has_default = argument.name, argument.default is not argument.empty
        # A phase of one step has no use for its clock, so there `i=i` can only capture a loop's variable.
        if has_default and name in readable and name not in bound and not (name == "i" and one_step):
            raise InputError(
                f"it gives {name!r} a default, but the task has its own {name!r}: to capture a value, "
                f"rename the argument, as in k={name}; to read the task's, drop the default"
            )
        if not has_default:
            if name not in readable:
                raise InputError(
                    f"it reads {name!r}, but it can read only {', '.join(readable) or 'nothing'}"
                )
            names.append(name)
    return names


def outcomes_of(function: Callable[..., Any], inputs: Mapping[str, list[Any]], test: bool) -> list[Any]:
    """A function's outcome in each case. With `test`, one that draws at random or keeps state is refused."""
    parameters = inspect.signature(function).parameters.values()
    by_name = any(each.kind is each.KEYWORD_ONLY and each.name in inputs for each in parameters)

    def call(*values: Any) -> Any:
        return function(**dict(zip(inputs, values, strict=True))) if by_name else function(*values)

    before = _random_states(function) if test else None
    outcomes = list(map(call if by_name else function, *inputs.values())) if inputs else [function()]
    if test:
        cases = [repeat * len(outcomes) // REPEATS for repeat in range(REPEATS)]
        changed = _random_states(function) != before or any(
            _differ(outcomes[case], call(*(values[case] for values in inputs.values()))) for case in cases
        )
        if changed:
            raise InputError(f"it draws random numbers or keeps state; {AS_LAW}, and keep state in `update`")
    return outcomes


def _differ(first: Any, second: Any) -> bool:
    if first is second or isinstance(first, Iterator | MappingView) or callable(first):
        return False
    return identity(first) != identity(second) and "nan" not in repr(first)


def _random_states(function: Callable[..., Any]) -> list[Any]:
    """The state of each generator that the function is likely to reach."""
    reached: list[Any] = [getattr(function, "__self__", None)]
    if inspect.isfunction(function):
        named = inspect.getclosurevars(function)
        reached += [*named.nonlocals.values(), *named.globals.values(), *(function.__defaults__ or ())]
    states: list[Any] = [random.getstate(), np.random.get_state()[1:3]]  # type: ignore[index]  # noqa: NPY002
    states[1] = states[1][0].tobytes(), states[1][1]
    if torch := sys.modules.get("torch"):
        states.append(torch.get_rng_state().numpy().tobytes())
    for value in reached:
        if isinstance(value, np.random.Generator):
            states.append(repr(value.bit_generator.state))
        elif isinstance(value, np.random.RandomState):
            states.append(repr(value.get_state()))
        elif type(value) is random.Random:
            states.append(value.getstate())
    return states


def is_plain(outcomes: Iterable[Any]) -> bool:
    """Is each of these one value, wherever it stands?"""
    return all(issubclass(kind, str | Real | tuple | np.generic) for kind in set(map(type, outcomes)))


def chances(outcome: Any, use: str) -> list[tuple[Any, float]]:
    """An outcome's possible values, with their probabilities. `use` is `prior`, `update` or `symbol`."""
    if isinstance(outcome, Mapping):
        return _stated(outcome)
    kind, many = type(outcome).__name__, isinstance(outcome, range | Iterator | MappingView)
    if use == "prior" and (many or isinstance(outcome, list)):
        values = as_prior(outcome)
        check_size(len(values[: MAX_CELLS + 1]), 1)
        if not len(values) or Values().number(list(values))[-1] < len(values) - 1:
            raise InputError("it needs at least one value, and none twice")
        return _stated_pairs([(value, 1 / len(values)) for value in values])
    unclear = {"prior": Set | np.ndarray, "update": list | set, "symbol": Iterator}[use]
    if many or isinstance(native(outcome), unclear):
        raise InputError(f"its {kind} may be one value or several: for one, write a tuple; {AS_LAW}")
    if use == "prior" and not callable(outcome):
        spell(outcome)  # Refuses an object, such as a distribution, that would pass for one constant.
    return [(outcome, 1.0)]


def lengths_of(steps: Any, longest: int) -> dict[int, float]:
    """A phase's possible lengths, from a number, equally likely numbers, or a law."""
    steps = as_prior(steps)
    if isinstance(steps, list | range):
        check_size(1, len(steps[: longest + 2]) - 1)
    lengths = dict(chances(steps, "prior"))
    for length in lengths:
        if isinstance(length, bool) or not isinstance(length, Integral) or int(length) < 0:
            raise InputError(f"it must be a whole number from 0 up, not {length!r}")
        check_size(1, int(length))
    return {int(length): mass for length, mass in lengths.items()}


def _stated(law: Mapping[Any, Any]) -> list[tuple[Any, float]]:
    pairs = [(value, native(chance)) for value, chance in law.items()]
    for value, chance in pairs:
        if not isinstance(chance, float | Real) or not float(chance) >= 0:
            raise InputError(f"it gives {value!r} the probability {chance!r}; a dict is a law, not one value")
    return _stated_pairs(pairs)


def _stated_pairs(pairs: list[tuple[Any, float]]) -> list[tuple[Any, float]]:
    total = math.fsum(chance for _, chance in pairs)
    if abs(total - 1) > 1e-9:
        raise InputError(f"it has probabilities that sum to {total:.10g}, not 1")
    return [(value, float(chance) / total) for value, chance in pairs if chance > 0]
