"""An experiment's notebook: where it is, its parameters, and the grid of each profile."""

from __future__ import annotations

import dis
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bmem.errors import InputError
from bmem.runs.parameters import Parameter, Parameters, identity, label
from bmem.runs.sources import PACKAGE, Snapshot, Source, read_source

PROFILES = ("smoke", "book", "paper")
SET_BY_RUNNER = ("profile", "seeds")
FIRST_TUNING_SEED = 100
EXPERIMENTS = Path("notebooks", "experiments")
SUFFIXES = (".md", ".ipynb", ".py")
Grid = list[tuple[Parameters, Sequence[int]]]


def cells(*, seeds: int | Sequence[int] = 8, **parameters: Any) -> Grid:
    """Every combination of the listed values, each to be trained on `seeds`: a list, or how many from 0.

    >>> cells(task="chain", delay=[10, 30], seeds=4)
    [({'task': 'chain', 'delay': 10}, range(0, 4)), ({'task': 'chain', 'delay': 30}, range(0, 4))]
    """
    axes = [
        each if isinstance(each, list | tuple | range | np.ndarray) else [each]
        for each in parameters.values()
    ]
    chosen = range(seeds) if isinstance(seeds, int) else seeds
    if not len(chosen) or not all(isinstance(seed, int | np.integer) and seed >= 0 for seed in chosen):
        raise InputError(f"seeds must be a count, or whole numbers from 0 up, not {seeds!r}")
    return [(dict(zip(parameters, values, strict=True)), chosen) for values in itertools.product(*axes)]


def tuning_seeds(parameters: Parameters, seeds: Collection[int]) -> set[int]:
    """All of a cell marked `tuning`. Else those from 100 up, unless they only carry on a range from below.

    >>> tuning_seeds({}, [0, 1, 100]), tuning_seeds({}, range(128)), tuning_seeds({"tuning": True}, [0])
    ({100}, set(), {0})
    """
    if parameters.get("tuning") is True:
        return set(seeds)
    end = next(seed for seed in itertools.count(FIRST_TUNING_SEED - 1) if seed not in seeds)
    return {seed for seed in seeds if seed > end}


def _around() -> tuple[Path, ...]:
    return Path.cwd(), *Path.cwd().parents, PACKAGE.parent


def checkout() -> Path:
    """The nearest folder that has notebooks/experiments, be it the book's or not; else the working folder."""
    return next((folder for folder in _around() if (folder / EXPERIMENTS).is_dir()), Path.cwd())


def materials() -> Path:
    """The folder with the book's experiments and their records: a checkout, or the package's own copy."""
    checkouts = (f for f in _around() if (f / "bmem" / "runs").is_dir() and (f / EXPERIMENTS).is_dir())
    return next(checkouts, PACKAGE / "_book")


def book_results() -> Path:
    return materials() / "book" / "results"


def default_out() -> Path:
    return checkout() / "scratch" / "runs"


def experiment_names() -> list[str]:
    return sorted(path.stem for path in (materials() / EXPERIMENTS).glob("*.md"))


def find_notebook(name: str | Path, books_first: bool = False) -> Path | None:
    """A path, or a name: one of the project's experiments or of the book's, or a notebook in this folder."""
    if Path(name).suffix in SUFFIXES or Path(name).is_file():
        return Path(name)
    if Path(name).name != str(name):
        return None
    homes = (materials(), checkout()) if books_first else (checkout(), materials())
    folders = (*(home / EXPERIMENTS for home in homes), Path())
    paths = (folder / f"{name}{suffix}" for folder in folders for suffix in SUFFIXES[:2])
    return next((path for path in paths if path.is_file()), None)


@dataclass(frozen=True)
class Cell:
    """One setting of an experiment's parameters, and seeds to train on it: all for tuning, or none."""

    experiment: str
    profile: str
    parameters: Parameters
    seeds: tuple[int, ...]
    tuning: bool = False

    @property
    def label(self) -> str:
        return label(self.parameters) + (" (tuning)" if self.tuning else "")


@dataclass(frozen=True)
class Experiment:
    """What the runner reads from a notebook's two tagged cells."""

    source: Source
    parameters: Mapping[str, Parameter]
    grids: Mapping[str, Grid]
    takes_profile: bool

    @property
    def name(self) -> str:
        return self.source.path.stem

    @property
    def defaults(self) -> Parameters:
        return {name: parameter.default for name, parameter in self.parameters.items()}

    @property
    def is_the_books(self) -> bool:
        return self.source.path.resolve().parent == (materials() / EXPERIMENTS).resolve()

    def profile(self, name: str | None) -> str:
        """By default `book`, or the only profile that there is."""
        name = name or (min(self.grids) if len(self.grids) == 1 else "book")
        if name not in self.grids:
            raise InputError(
                f"experiment {self.name} has no profile {name!r}; it has {', '.join(self.grids)}"
            )
        return name

    def grid(self, profile: str | None = None, seeds: Sequence[int] | None = None) -> list[Cell]:
        """A profile's cells, with `seeds` in place of their own if given."""
        profile = self.profile(profile)
        return self._cells(profile, [(given, seeds or own) for given, own in self.grids[profile]])

    def chosen(
        self, profile: str | None, texts: Mapping[str, str], seeds: Sequence[int] | None
    ) -> list[Cell]:
        """Every combination of the values that `-p` names, by default on the seeds that the grid reports."""
        profile, grid = self.profile(profile), []
        planned: dict[str, Sequence[int]] = {}
        for cell in sorted(self.grid(profile), key=lambda cell: cell.tuning):
            planned.setdefault(identity(cell.parameters), cell.seeds)
        for given, usual in cells(
            seeds=2 if profile == "smoke" else 8,
            **{key: self._parameter(key).parsed(text) for key, text in texts.items()},
        ):
            grid.append((given, seeds or planned.get(identity(self.defaults | given), usual)))
        return self._cells(profile, grid)

    def _cells(self, profile: str, grid: Grid) -> list[Cell]:
        """A setting that is named twice gets the seeds of both."""
        settings: dict[str, Parameters] = {}
        merged: dict[tuple[str, bool], set[int]] = defaultdict(set)
        for given, seeds in grid:
            parameters = self.defaults | {key: self._parameter(key).checked(given[key]) for key in given}
            settings[key := identity(parameters)] = parameters
            tuning = tuning_seeds(parameters, set(seeds))
            for seed in sorted(seeds):
                if not any(seed in merged.get((key, side), ()) for side in (False, True)):
                    merged[key, seed in tuning].add(int(seed))
        return [
            Cell(self.name, profile, settings[key], tuple(sorted(seeds)), tuning)
            for (key, tuning), seeds in merged.items()
        ]

    def _parameter(self, key: str) -> Parameter:
        if key in SET_BY_RUNNER:
            raise InputError(f"set {key} with --{key}, not as a parameter")
        if key not in self.parameters:
            raise InputError(
                f"experiment {self.name} has no parameter {key!r}; it has {', '.join(self.parameters)}"
            )
        return self.parameters[key]


def read_experiment(name: str | Path) -> Experiment:
    """An experiment by its name, or by the path of its notebook. This executes its two tagged cells."""
    if (path := find_notebook(name)) is None:
        known = ", ".join(experiment_names())
        raise InputError(f"unknown experiment {str(name)!r}: give a notebook's path, or one of {known}")
    source = read_source(path)
    names: dict[str, Any] = {}
    with Snapshot(source.modules):
        _execute_tagged(source, "parameters", names)
        declared = {key: value for key, value in names.items() if not key.startswith("_")}
        if clobbered := _execute_tagged(source, "grid", names) & set(declared):
            raise InputError(f"{path}: the grid cell sets {min(clobbered)}, which every run would then have")
    if "seeds" not in declared:
        raise InputError(f"{path}: the parameters cell must set seeds")
    defaults = {key: value for key, value in declared.items() if key not in SET_BY_RUNNER}
    for key, value in defaults.items():
        if not isinstance(value, int | float | str | None):
            raise InputError(f"{path}: parameter {key} must be a number, text, a truth value or None")

    grids = names.get("GRID")
    grids = dict.fromkeys(PROFILES, grids) if isinstance(grids, list) else grids
    if not isinstance(grids, dict) or not grids or not all(map(_is_grid, grids.values())):
        raise InputError(f"{path}: the grid cell must set GRID to cells(...), or to a dictionary of them")
    if odd := [key for key in grids if not (isinstance(key, str) and re.fullmatch(r"\w{1,20}", key, re.A))]:
        raise InputError(f"{path}: a profile's name is up to 20 letters and digits, not {odd[0]!r}")
    choices = {"updates": range(1, 10**9 + 1), **names.get("CHOICES", {})}
    if unknown := set(choices) - {"updates", *defaults}:
        raise InputError(f"{path}: CHOICES names {min(unknown)!r}, which is no parameter")
    settings = [given for grid in grids.values() for given, _ in grid]
    parameters = {
        key: Parameter(key, default, choices.get(key), [given[key] for given in settings if key in given])
        for key, default in defaults.items()
    }
    return Experiment(source, parameters, grids, "profile" in declared)


def _is_grid(grid: Any) -> bool:
    return isinstance(grid, list) and all(isinstance(each, tuple) and len(each) == 2 for each in grid)


def _execute_tagged(source: Source, tag: str, names: Parameters) -> set[str]:
    """Returns the names that the cell assigns."""
    tagged = [text for tags, text in source.cells if tag in tags]
    if len(tagged) != 1:
        raise InputError(f"{source.path} must have one code cell tagged {tag}, not {len(tagged)}")
    try:
        exec(code := compile(tagged[0], f"<{tag}>", "exec", dont_inherit=True), names)
    except Exception as error:
        raise InputError(f"{source.path}: the {tag} cell raised {type(error).__name__}: {error}") from None
    return {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_NAME"}


def plan_cells(
    name: str | Path | None, profile: str | None, texts: Mapping[str, str], seeds: Sequence[int] | None
) -> list[tuple[Experiment, Cell]]:
    """The cells that `-p` names, or else the whole grid, for one experiment or for all."""
    home = checkout() if (checkout() / EXPERIMENTS).is_dir() else materials()
    paths: Iterable[str | Path] = [name] if name else sorted((home / EXPERIMENTS).glob("*.md"))
    if not paths:
        raise InputError(f"{home} has no experiments: run this in the book's folder, or name a notebook")
    return [
        (experiment, cell)
        for experiment in map(read_experiment, paths)
        for cell in (experiment.chosen(profile, texts, seeds) if texts else experiment.grid(profile, seeds))
    ]
