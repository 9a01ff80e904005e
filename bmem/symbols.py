"""The one way from a value to a symbol, and back.

Equal values are one symbol, whether Python, numpy or torch holds them. Unequal values never are, and what
cannot be told is refused.
"""

from __future__ import annotations

import ast
import dataclasses
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from bmem.errors import InputError

_NOT_A_LITERAL = re.compile(r"\w\(|<")


def native(value: Any) -> Any:
    """A tensor, or any other array, as numpy holds it. One with no axes becomes a scalar."""
    if hasattr(value, "detach") and hasattr(value, "cpu"):
        value = value.detach().cpu()
        value = (value.float() if "bfloat" in str(value.dtype) else value).numpy()
    if hasattr(value, "__array__") and not isinstance(value, np.generic | type):
        return np.asarray(value)[()]
    return value


def identity(value: Any) -> Hashable:
    """A key that is equal for equal values. Lists, tuples and arrays are alike.

    >>> identity(np.array([1.0, 2.0])) == identity([1, 2]) != identity("[1, 2]")
    True
    """
    value = native(value)
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "mM":
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        flat = set(map(type, value)) <= {int, float, bool, str}
        return tuple(value if flat else map(identity, value))
    if isinstance(value, Mapping):
        return Mapping, frozenset((identity(name), identity(item)) for name, item in value.items())
    if isinstance(value, Set):
        return frozenset(map(identity, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return type(value), identity(_fields(value))
    if not isinstance(value, Hashable):
        raise InputError(f"a {type(value).__name__} cannot be compared: give a number, text or a tuple")
    return value


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.compare}


def has_nan(key: Any) -> bool:
    return any(map(has_nan, key)) if isinstance(key, tuple | frozenset) else bool(key != key)


def spell(value: Any) -> str:
    """A value as text, with nothing left out.

    >>> [spell(value) for value in ("NA", 2.0, np.float32(0.1), [1, (2.5, "a")], {"y": 1, "x": True})]
    ['NA', '2', '0.1', '[1, [2.5, "a"]]', '{"x": True, "y": 1}']
    """
    value = native(value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return repr(value)
    if isinstance(value, float | np.floating):
        return str(int(value)) if value.is_integer() else str(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biu":
        return str(value.tolist())
    if isinstance(value, list | tuple | range | np.ndarray):
        return "[" + ", ".join(map(_quoted, value)) + "]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{_quoted(name)}: {_quoted(v)}" for name, v in value.items())) + "}"
    if isinstance(value, Set):
        return "{" + ", ".join(sorted(map(_quoted, value))) + "}" if value else "set()"
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return f"{type(value).__name__}({', '.join(f'{k}={_quoted(v)}' for k, v in _fields(value).items())})"
    text = str(value)
    if not isinstance(value, str) and re.search(r" at 0x[0-9a-fA-F]+>", text):
        raise InputError(f"a {type(value).__name__} has no value to compare: give a number, text or a tuple")
    return text


def _quoted(value: Any) -> str:
    return json.dumps(spell(value), ensure_ascii=False) if isinstance(value, str | bytes) else spell(value)


class Values:
    """Numbers values in the order in which they first come, over any number of calls."""

    def __init__(self) -> None:
        self.examples: list[Any] = []
        self._numbers: dict[Hashable, int] = {}

    def number(self, values: Sequence[Any]) -> np.ndarray:
        marks = _marks(values)
        numbers = {mark: self._add(value) for mark, value in dict(zip(marks, values, strict=True)).items()}
        return np.fromiter(map(numbers.__getitem__, marks), np.int32, len(marks))

    def _add(self, value: Any) -> int:
        number = self._numbers.setdefault(identity(value), len(self.examples))
        if number == len(self.examples):
            self.examples.append(value)
        return number


def _marks(values: Sequence[Any]) -> Sequence[Hashable]:
    """Cheap keys that no two unequal values share, so that each value is looked into only once."""
    kinds = set(map(type, values))
    if kinds <= {str, int, type(None)}:
        return values
    if kinds <= {list, tuple, dict} and not _NOT_A_LITERAL.search(repr(values[0])):
        texts = list(map(repr, values))
        if not any(map(_NOT_A_LITERAL.search, set(texts))):
            return texts
    return [_mark(native(value), at) for at, value in enumerate(values)]


def _mark(value: Any, unique: int) -> Any:
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return value.dtype.str, value.shape, value.tobytes()
    if type(value) in (list, tuple):
        return tuple, *(_mark(native(item), unique) for item in value)
    if type(value) is dict:
        return dict, _mark(list(value.items()), unique)
    return (type(value), value) if type(value) in (str, int, float, bool, bytes, type(None)) else unique


class Symbols(Values):
    """Values with their spellings. NaN equals nothing, so it is refused, unless it stands for a blank."""

    def __init__(self, allow_nan: bool = False) -> None:
        super().__init__()
        self._allow_nan = allow_nan
        self._spellings: dict[int, set[str]] = defaultdict(set)

    def _add(self, value: Any) -> int:
        number, text = super()._add(value), spell(value)
        if "nan" in text.lower() and not self._allow_nan and has_nan(identity(value)):
            raise InputError(f"{text[:40]} cannot be a symbol, since NaN is not equal to itself")
        self._spellings[number].add(text)
        return number

    def named(self) -> tuple[np.ndarray, dict[str, Any]]:
        """For each number, the place of its symbol; and the symbols, each with a value that it stands for."""
        names = [min(texts, key=lambda text: (len(text), text)) for texts in self._spellings.values()]
        sharing = defaultdict(list)
        for number, name in enumerate(names):
            sharing[name].append(number)
        for name, numbers in sharing.items():
            if len(numbers) > 1:
                self._part(name, numbers, names, sharing)
        values = dict(zip(names, self.examples, strict=True))
        places = {name: place for place, name in enumerate(values)}
        return np.array([places[name] for name in names], np.int32), values

    def _part(self, name: str, numbers: list[int], names: list[str], taken: Mapping[str, Any]) -> None:
        """Text is quoted where it looks like another value. Only a float's precisions may share a name."""
        for number in numbers:
            if isinstance(self.examples[number], str):
                names[number] = _quoted(name)
        rest = [number for number in numbers if names[number] == name]
        alike = len({_without_fractions(identity(self.examples[number])) for number in rest}) == 1
        clear = len(rest) < 2 or alike and all(len(self._spellings[number]) == 1 for number in rest)
        if _quoted(name) in taken or not clear:
            raise InputError(f"unequal values are all written {name[:40]}: give them as different text")


def _without_fractions(key: Any) -> Any:
    if isinstance(key, tuple | frozenset):
        return type(key)(map(_without_fractions, key))
    return float if isinstance(key, float) and not key.is_integer() else key


def symbolise(values: Sequence[Any], allow_nan: bool = False) -> tuple[np.ndarray, dict[str, Any]]:
    """Each value's place among the symbols; and the symbols, each with a value that it stands for.

    >>> places, symbols = symbolise([1, "a", np.float32(1), "1"])
    >>> places.tolist(), symbols
    ([0, 1, 0, 2], {'1': 1, 'a': 'a', '"1"': '1'})
    """
    found = Symbols(allow_nan)
    numbers = found.number(values)
    places, symbols = found.named()
    return places[numbers], symbols


def value_of(symbol: str) -> Any:
    """The value that a symbol spells, also as `str` prints tuples, arrays and tensors. Other text stays text.

    >>> [value_of(symbol) for symbol in ("2", "[1, 0.5]", "[1. 0.]", "(np.int64(1), 2)", "left", "01")]
    [2, [1, 0.5], [1.0, 0.0], (1, 2), 'left', '01']
    """
    bare = re.sub(r"\b(?:np\.\w+|tensor|array)\(|, dtype=[\w.]+", lambda m: "(" * (m[0][-1] == "("), symbol)
    for text in (symbol, re.sub(r"(?<=[\w.\]])\s+(?=[-\w\[])", ", ", bare) if bare[:1] in "[(" else ""):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            continue
        return symbol if symbol != symbol.strip() or "..." in symbol else value
    return symbol


class Lookup:
    """Finds values among symbols that were written down before, as a controller's or a policy's were.

    >>> known = Lookup(["left", "(0, 1)", "2.0"])
    >>> known.index(np.array([0, 1])), known.index(2), known.index("right")
    (1, 2, None)
    """

    def __init__(self, symbols: Iterable[str]) -> None:
        self.symbols = tuple(symbols)
        self._places = {symbol: place for place, symbol in enumerate(self.symbols)}
        self._by_value: dict[Hashable, int | None] = {}

    def index(self, value: Any) -> int | None:
        """The place of this value's symbol, if it has one."""
        text = spell(value)
        for name in (_quoted(value), text) if text in self._places else (str(value),):
            if name in self._places:
                return self._places[name]
        return self._find(text if isinstance(value, str) else value_of(text))

    def translate(self, symbols: Iterable[str]) -> list[int | None]:
        """The places of other episodes' symbols, which may spell the same values in another way."""
        others = list(symbols)
        places = [self._places.get(symbol) for symbol in others]
        taken = set(places)
        for at, symbol in enumerate(others):
            if places[at] is None and (place := self._find(value_of(symbol))) not in taken:
                places[at] = place
                taken.add(place)
        return places

    def _find(self, value: Any) -> int | None:
        if not self._by_value:
            for place, symbol in enumerate(self.symbols):
                key = identity(value_of(symbol))
                self._by_value[key] = None if key in self._by_value else place
        return self._by_value.get(identity(value))
