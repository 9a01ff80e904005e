"""An experiment's parameters: the values that each may take, and when two settings are the same."""

from __future__ import annotations

import csv
import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bmem.errors import InputError

Parameters = dict[str, Any]


def identity(parameters: Mapping[str, Any]) -> str:
    """Equal for equal settings. Parameters that are None do not count.

    >>> identity({"beta": 1.0, "name": "1", "new": None})
    '{"beta": 1, "name": "1"}'
    """
    given = {key: _whole(value) for key, value in parameters.items() if value is not None}
    return json.dumps(given, sort_keys=True)


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def label(parameters: Mapping[str, Any]) -> str:
    given = sorted((key, value) for key, value in parameters.items() if value is not None)
    return ",".join(f"{key}={value}" for key, value in given) or "defaults"


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < math.inf


@dataclass(frozen=True)
class Parameter:
    """Without `choices`, it takes values like its default, or like those that the grids give it."""

    name: str
    default: Any
    choices: Collection[Any] | None
    in_grids: Sequence[Any]

    def checked(self, value: Any) -> Any:
        value = value.item() if hasattr(value, "item") else value
        if is_number(value):
            value = float(value) if isinstance(self.default, float) else _whole(value)
        fits, wanted = self._by_example(value) if self.choices is None else _by_choice(value, self.choices)
        if not fits and not (value is None and self.default is None):
            raise InputError(f"parameter {self.name} must be {wanted}, not {value!r}")
        return value

    def _by_example(self, value: Any) -> tuple[bool, str]:
        examples = [each.item() if hasattr(each, "item") else each for each in (self.default, *self.in_grids)]
        kinds = set(map(type, examples))
        signed = any(is_number(each) and each < 0 for each in examples)
        number, least = is_number(value) and (signed or value >= 0), "" if signed else " from 0 up"
        allowed = {"text": type(value) is str} if str in kinds else {}
        if bool in kinds:
            allowed["true or false"] = type(value) is bool
        if float in kinds or (self.default is None and (int in kinds or not allowed)):
            allowed[f"a number{least}"] = number
        elif int in kinds:
            allowed[f"a whole number{least}"] = number and type(value) is int
        if None in examples:
            allowed["none"] = value is None
        return any(allowed.values()), " or ".join(allowed)

    def parsed(self, text: str) -> list[Any]:
        """The values that `-p` names. Commas part them, unless quoted or in a value of the notebook's.

        >>> Parameter("size", 1, None, []).parsed("3, 4"), Parameter("name", "a", None, []).parsed('3,"4,5"')
        ([3, 4], ['3', '4,5'])
        """
        choices = () if isinstance(self.choices, range) else self.choices or ()
        known = [self.default, *self.in_grids, *choices]
        words = [text] if text in known else next(csv.reader(text.splitlines()[:1], skipinitialspace=True))
        if "" in words or "\n" in text:
            raise InputError(
                f"parameter {self.name} takes values with a comma between each two, not {text!r}"
            )
        only_text = {type(each) for each in known} - {type(None)} == {str}
        values = []
        for word in map(str.strip, words):
            value = word if word in known else _literal(word)
            values.append(
                self.checked(word if only_text and not (value is None and None in known) else value)
            )
        return values


def _literal(word: str) -> Any:
    for number in (int, float):
        try:
            return number(word)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(word.lower(), word)


def _by_choice(value: Any, choices: Collection[Any]) -> tuple[bool, str]:
    if isinstance(choices, range):
        steps = "" if choices.step == 1 else f" in steps of {choices.step}"
        wanted = f"a whole number from {choices[0]:,} to {choices[-1]:,}{steps}"
        return type(value) is int and value in choices, wanted
    fits = any(value == choice and (type(value) is bool) == (type(choice) is bool) for choice in choices)
    return fits, "one of " + ", ".join(map(str, choices))
