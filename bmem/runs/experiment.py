"""An experiment's notebook: its parameters, their allowed values, and the grid of each profile."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bmem.errors import InputError

PROFILES = ("smoke", "book", "paper")
SET_BY_RUNNER = ("profile", "seeds")
Parameters = dict[str, Any]
Grid = list[tuple[Parameters, range]]


def cells(*, seeds: int | range = 8, **parameters: Any) -> Grid:
    """Every combination of the listed values, each to be trained on `seeds`: a range, or how many from 0.

    >>> cells(task="chain", delay=[10, 30], seeds=4)
    [({'task': 'chain', 'delay': 10}, range(0, 4)), ({'task': 'chain', 'delay': 30}, range(0, 4))]
    """
    axes = [value if isinstance(value, list | tuple | range) else [value] for value in parameters.values()]
    chosen = seeds if isinstance(seeds, range) else range(seeds)
    return [(dict(zip(parameters, values, strict=True)), chosen) for values in itertools.product(*axes)]


def checkout() -> Path:
    """The book's source folder: the one that we are working in, or else the one that holds the package."""
    here, beside_package = Path.cwd(), Path(__file__).resolve().parents[2]
    folders = (here, *here.parents, beside_package)
    return next((folder for folder in folders if (folder / "notebooks" / "experiments").is_dir()), here)


def materials() -> Path:
    """The folder with the experiments and their records: a checkout, or else the package's own copy."""
    found = checkout()
    return found if (found / "notebooks" / "experiments").is_dir() else Path(__file__).parents[1] / "_book"


def experiment_names() -> list[str]:
    return sorted(path.stem for path in (materials() / "notebooks" / "experiments").glob("*.md"))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Cell:
    """One setting of an experiment's parameters, and the seeds to train on it."""

    experiment: str
    profile: str
    parameters: Parameters
    seeds: tuple[int, ...]

    @property
    def label(self) -> str:
        """The parameters as text. Those that are None stay out, so that adding one keeps old records."""
        given = sorted((key, value) for key, value in self.parameters.items() if value is not None)
        return ",".join(f"{key}={value}" for key, value in given) or "defaults"

    @property
    def folder(self) -> Path:
        name = re.sub(r"[^a-zA-Z0-9_.,=-]", "_", self.label)
        if name != self.label or len(name) > 90:  # Windows limits a path's length and its characters.
            name = f"{name[:77]}-{digest(self.label)}"
        return Path(self.experiment, self.profile, name)

    def record_path(self, results: Path, seed: int) -> Path:
        return results / self.folder / f"seed-{seed}.json"


@dataclass(frozen=True)
class Experiment:
    """What the runner reads from a notebook. `source` is a digest of all its code but the grid."""

    name: str
    path: Path
    notebook: str
    source: str
    defaults: Parameters
    choices: Mapping[str, Collection[Any]]
    grids: Mapping[str, Grid]

    def cell(self, profile: str, given: Parameters, seeds: Sequence[int] | None = None) -> Cell:
        """The cell with these parameters and the others at their defaults."""
        parameters = self.defaults | {key: self._checked(key, value) for key, value in given.items()}
        if seeds is None:
            planned = (cell.seeds for cell in self.grid(profile) if cell.parameters == parameters)
            seeds = next(planned, range(2 if profile == "smoke" else 8))
        return Cell(self.name, profile, parameters, tuple(sorted(set(seeds))))

    def grid(self, profile: str, seeds: Sequence[int] | None = None) -> list[Cell]:
        """A profile's cells, each once, with `seeds` in place of their own if given."""
        if profile not in PROFILES:
            raise InputError(f"unknown profile {profile!r}; the profiles are {', '.join(PROFILES)}")
        merged: dict[str, Cell] = {}
        for given, own_seeds in self.grids[profile]:
            cell = self.cell(profile, given, own_seeds if seeds is None else seeds)
            if cell.label not in merged or len(cell.seeds) > len(merged[cell.label].seeds):
                merged[cell.label] = cell
        return list(merged.values())

    def _checked(self, key: str, value: Any) -> Any:
        if key in SET_BY_RUNNER:
            raise InputError(f"set {key} with --{key}, not as a parameter")
        if key not in self.defaults:
            known = ", ".join(self.defaults)
            raise InputError(f"experiment {self.name} has no parameter {key!r}; it has {known}")
        default, allowed = self.defaults[key], self.choices.get(key)
        number = type(value) in (int, float) and abs(value) < math.inf
        if number:  # 0 and 0.0 must name the same cell.
            value = float(value) if isinstance(default, float) or value % 1 else int(value)
        if value is None and default is None:
            return None
        if isinstance(allowed, range):
            fits, wanted = type(value) is int and value in allowed, _describe(allowed)
        elif allowed is not None:
            fits = any(
                value == choice and (type(value) is bool) == (type(choice) is bool) for choice in allowed
            )
            wanted = "one of " + ", ".join(map(str, allowed))
        elif isinstance(default, bool | str):
            fits, wanted = type(value) is type(default), "text" if type(default) is str else "true or false"
        elif isinstance(default, int):
            fits, wanted = type(value) is int and value >= 0, "a whole number from 0 up"
        else:
            fits, wanted = number and value >= 0, "a number from 0 up"
        if not fits:
            raise InputError(f"parameter {key} of experiment {self.name} must be {wanted}, not {value!r}")
        return value


def _describe(allowed: range) -> str:
    steps = "" if allowed.step == 1 else f" in steps of {allowed.step}"
    return f"a whole number from {allowed[0]:,} to {allowed[-1]:,}{steps}"


def read_experiment(name: str | Path) -> Experiment:
    """An experiment of the book by its name, or any experiment by the path of its notebook."""
    try:
        import jupytext
    except ImportError:
        raise InputError('jupytext is not installed: in the checkout, run pip install -e ".[run]"') from None

    path = Path(name)
    if not path.suffix:
        path = materials() / "notebooks" / "experiments" / f"{name}.md"
        if not path.is_file():
            known = ", ".join(experiment_names()) or "in the book's folder notebooks/experiments, not here"
            raise InputError(f"unknown experiment {str(name)!r}; the experiments are {known}")
    try:
        notebook = jupytext.read(path)
    except Exception as error:  # Jupytext passes on the errors of several parsers.
        raise InputError(f"{path} cannot be read as a notebook: {error}") from None
    code = [
        (cell.metadata.get("tags", ()), cell.source) for cell in notebook.cells if cell.cell_type == "code"
    ]

    names: dict[str, Any] = {}
    _execute_tagged(path, code, "parameters", names)
    defaults = {key: value for key, value in names.items() if not key.startswith("_")}
    for key in ("updates", *SET_BY_RUNNER):
        if key not in defaults:
            raise InputError(f"{path}: the parameters cell must set {key}")
    defaults = {key: value for key, value in defaults.items() if key not in SET_BY_RUNNER}
    for key, value in defaults.items():
        if not isinstance(value, int | float | str | None):
            raise InputError(f"{path}: parameter {key} must be a number, text, a truth value or None")
    _execute_tagged(path, code, "grid", names)
    if not isinstance(names.get("GRID"), dict) or set(names["GRID"]) != set(PROFILES):
        raise InputError(f"{path}: the grid cell must set GRID, with the keys {', '.join(PROFILES)}")

    choices = {"updates": range(1, 10**9 + 1), **names.get("CHOICES", {})}
    source = digest("\n".join(text for tags, text in code if "grid" not in tags))
    return Experiment(path.stem, path, json.dumps(notebook), source, defaults, choices, names["GRID"])


def _execute_tagged(path: Path, code: list[tuple[Sequence[str], str]], tag: str, names: Parameters) -> None:
    tagged = [text for tags, text in code if tag in tags]
    if len(tagged) != 1:
        raise InputError(f"{path} must have one code cell tagged {tag}, not {len(tagged)}")
    try:
        exec(tagged[0], names)
    except Exception as error:
        raise InputError(f"{path}: the {tag} cell raised {type(error).__name__}: {error}") from None


def plan_cells(
    name: str | Path | None, profile: str, parameters: Parameters, seeds: Sequence[int] | None
) -> list[tuple[Experiment, Cell]]:
    """The one cell that has `parameters`, or else the whole grid, for one experiment or for all."""
    experiments = [read_experiment(each) for each in ([name] if name else experiment_names())]
    if not experiments:
        raise InputError(
            f"{checkout()} has no experiments: run this in the book's folder, or name a notebook"
        )
    if parameters:
        return [(experiment, experiment.cell(profile, parameters, seeds)) for experiment in experiments]
    return [(experiment, cell) for experiment in experiments for cell in experiment.grid(profile, seeds)]
