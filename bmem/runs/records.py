"""A record: one seed's result, with what is needed to tell where it came from."""

from __future__ import annotations

import json
import math
from functools import cached_property
from pathlib import Path
from typing import Any

from bmem.episodes import MAX_STEPS
from bmem.errors import InputError
from bmem.formats.files import write_atomically
from bmem.runs.experiment import tuning_seeds
from bmem.runs.parameters import identity, is_number
from bmem.runs.sources import Source

FORMAT = 2
PER_STEP = ("rate", "required", "surplus")
RESULT_FIELDS = ("seed", "sufficient", "success", *PER_STEP)
RUNNER_FIELDS = ("format", "experiment", "profile", "parameters", "settings", "tuning", "cpu_seconds")
ORIGIN_FIELDS = ("trained_with", "commit", "edited", "source", "made_by", "versions", "processor")
NUMBER_OR_NULL, INFINITIES = {int, float, type(None)}, {math.inf, -math.inf}
Record = dict[str, Any]


class DamagedRecord(InputError):
    """A file that is not a record. A sweep sets it aside."""


class StoredRecord(Record):
    """A record that knows its file and, once loaded, whether its notebook's present code made it."""

    path: Path
    current: bool | None = None

    @cached_property
    def run(self) -> tuple[Any, str, int]:
        return self.get("profile"), identity(self["parameters"]), self["seed"]

    @property
    def tuning(self) -> bool:
        if self["format"] > 1:
            return self["tuning"]
        return self["seed"] in tuning_seeds(self["parameters"], {self["seed"], *self.get("trained_with", ())})

    def made_by(self, source: Source) -> bool | None:
        """None if it cannot be told: format 1 has a digest of the notebook, but none of what that imports."""
        if self["format"] > 1:
            return self["made_by"]["code"] == source.digest
        if self.get("source") != source.text_digest:
            return False
        return None if source.modules else True


def stored(record: Record, path: Path) -> StoredRecord:
    result = StoredRecord(record)
    result.path = path
    return result


def phases_of(record: Record) -> list[str] | None:
    """The name of each step's phase, if the record has them."""
    return [name for name, steps in record.get("phases") or () for _ in range(steps)] or None


def fault_in(result: Record) -> str | None:
    if lacking := [key for key in RESULT_FIELDS if key not in result]:
        return f"lacks {', '.join(lacking)}"
    if type(result["seed"]) is not int or not isinstance(result["sufficient"], bool):
        return "needs a whole number for seed, and true or false for sufficient"
    if result["success"] is not None and not is_number(result["success"]):
        return "needs a number or null for success"
    for key in PER_STEP:
        series = result[key]
        if (
            not isinstance(series, list)
            or set(map(type, series)) - NUMBER_OR_NULL
            or INFINITIES & set(series)
        ):
            return f"needs a list of numbers for {key}"
        if len(series) != len(result["rate"]):
            return f"has {len(series)} steps in {key} and {len(result['rate'])} in rate"
    phases = result.get("phases") or []
    if not isinstance(phases, list) or not all(map(_is_phase, phases)):
        return "needs pairs of a name and a number of steps for phases"
    return None


def _is_phase(pair: Any) -> bool:
    return isinstance(pair, list) and list(map(type, pair)) == [str, int] and 0 < pair[1] <= MAX_STEPS


def write_record(path: Path, record: Record) -> None:
    lines = [f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}" for key, value in record.items()]
    write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON number")


def read_record(path: Path) -> StoredRecord:
    """The record in a file, checked."""
    try:
        record = json.loads(path.read_bytes(), parse_constant=_refuse)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise DamagedRecord(f"{path} is not a record: {error}") from None
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        raise DamagedRecord(f"{path} is not a record: it names no format")
    if not 1 <= record["format"] <= FORMAT:
        raise InputError(
            f"{path} has format {record['format']}, and this version of bmem reads 1 to {FORMAT}"
        )
    if fault := _fault_in_origin(record) or fault_in(record):
        raise DamagedRecord(f"the record in {path} {fault}")
    return stored(record, path)


def _fault_in_origin(record: Record) -> str | None:
    if not isinstance(record.get("parameters"), dict) or not is_number(record.get("cpu_seconds")):
        return "lacks its parameters or its CPU seconds"
    if not isinstance(record.get("profile"), str) or not isinstance(record.get("experiment", ""), str):
        return "needs text for its experiment and its profile"
    together = record.get("trained_with", [])
    if not isinstance(together, list) or not all(type(seed) is int for seed in together):
        return "needs a list of seeds for trained_with"
    if record["format"] > 1:
        made_by = record.get("made_by")
        texts = isinstance(made_by, dict) and all(isinstance(value, str) for value in made_by.values())
        if not texts or "code" not in record["made_by"] or not isinstance(record.get("tuning"), bool):
            return "does not say what made it, or whether it was for tuning"
    return None
