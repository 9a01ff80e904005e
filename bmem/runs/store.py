"""A folder of records. A record is found by what it says, not by its path, and is never lost to another."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bmem.errors import InputError
from bmem.formats.files import write_atomically
from bmem.runs.experiment import Cell, Experiment
from bmem.runs.parameters import Parameters, identity, label
from bmem.runs.policies import LOSSES, POLICY
from bmem.runs.records import DamagedRecord, Record, StoredRecord, read_record, stored, write_record
from bmem.runs.sources import Source, digest

ASIDE = "set-aside"
LONGEST_LABEL = 27


def folder_name(parameters: Parameters, defaults: Parameters, code: str) -> str:
    """Short, for Windows, and distinct for each setting and each version of the code.

    >>> folder_name({"task": "a/b", "size": 1}, {"task": "", "size": 1}, "code")[:-8]
    'task=a_b-'
    """
    changed = label({key: value for key, value in parameters.items() if value != defaults.get(key)})
    readable = re.sub(r"[^a-zA-Z0-9_.,=-]", "_", changed)[:LONGEST_LABEL]
    return f"{readable}-{digest(identity(parameters) + code)[:8]}"


def scan(folder: Path) -> tuple[list[StoredRecord], dict[Path, DamagedRecord]]:
    """The records at any depth, and the files that have a record's name but are damaged."""
    records, damaged = [], {}
    for path in sorted(folder.rglob("seed-*.json")):
        try:
            record = read_record(path)
            if re.fullmatch(r"seed-\d+", path.stem) and path.stem != f"seed-{record['seed']}":
                raise DamagedRecord(f"the record in {path} is that of another run")
            records.append(record)
        except DamagedRecord as damage:
            if not is_aside(path, folder):
                damaged[path] = damage
    return records, damaged


def is_aside(path: Path, folder: Path) -> bool:
    return ASIDE in path.parts[len(folder.parts) :]


def notebook_of(record: StoredRecord) -> Path | None:
    """The notebook that made a record, if it is still where it was."""
    relative = record["made_by"].get("notebook") if record["format"] > 1 else None
    if relative:
        home = Path(*(part for part in record.path.resolve().parent.parts if part != ASIDE))
        if os.path.isfile(path := os.path.normpath(home / relative)):  # noqa: PTH113  It never raises.
            return Path(path)
    return None


def is_anothers(record: StoredRecord, source: Source) -> bool:
    """Is it another notebook's, and not that of an earlier version of this one?"""
    notebook = notebook_of(record)
    return not record.made_by(source) and notebook is not None and not notebook.samefile(source.path)


class Store:
    """One experiment's part of a folder of records."""

    def __init__(self, results: Path, experiment: Experiment) -> None:
        self.folder, self.experiment = results / experiment.name, experiment
        records, self.damaged = scan(self.folder)
        self.runs = by_run(records, self.folder)

    def cell_folder(self, cell: Cell) -> Path:
        name = folder_name(cell.parameters, self.experiment.defaults, self.experiment.source.digest)
        return self.folder / cell.profile / name

    def records(self, cell: Cell, seed: int) -> list[StoredRecord]:
        return self.runs[cell.profile, identity(cell.parameters), seed]

    def own(self, cell: Cell, seed: int) -> StoredRecord | None:
        """The record that the present code made of a run, even if it has been set aside."""
        return next((each for each in self.records(cell, seed) if each.made_by(self.experiment.source)), None)

    def others(self, cell: Cell, seed: int) -> list[StoredRecord]:
        """The records of other code that stand in this run's place."""
        standing = (each for each in self.records(cell, seed) if not is_aside(each.path, self.folder))
        return [each for each in standing if not each.made_by(self.experiment.source)]

    def notebook_from(self, cell: Cell) -> dict[str, str]:
        """The way from a cell's folder to the notebook, which holds when the two move together."""
        try:
            way = os.path.relpath(self.experiment.source.path.resolve(), self.cell_folder(cell).resolve())
        except ValueError:  # They are on two drives.
            return {}
        return {"notebook": Path(way).as_posix()}

    def write(self, cell: Cell, record: Record, files: Mapping[str, bytes]) -> StoredRecord:
        """Only a record of the same run by the same code is replaced. The record is written last."""
        path = self.cell_folder(cell) / f"seed-{record['seed']}.json"
        replaced = [each for each in self.records(cell, record["seed"]) if each.path == path]
        same_code = all(each.made_by(self.experiment.source) for each in replaced)
        self._clear(cell, record["seed"], but=path if same_code else None)
        path.unlink(missing_ok=True)
        for beside in (path.with_suffix(POLICY), path.with_suffix(LOSSES)):
            beside.unlink(missing_ok=True)
            if beside.name in files:
                write_atomically(beside, files[beside.name])
        write_record(path, record)
        return stored(record, path)

    def bring_forward(self, cell: Cell, record: StoredRecord) -> None:
        """Make this the one record that stands in its run's place."""
        self._clear(cell, record["seed"], but=record.path)
        if is_aside(record.path, self.folder):
            record.path = _move(record.path, self.cell_folder(cell))

    def _clear(self, cell: Cell, seed: int, but: Path | None) -> None:
        for record in self.records(cell, seed):
            if record.path != but and not is_aside(record.path, self.folder):
                record.path = self.set_aside(record.path)

    def set_aside(self, path: Path) -> Path:
        first = self.folder / ASIDE / path.parent.relative_to(self.folder)
        folders = itertools.chain([first], (Path(f"{first}-{number}") for number in itertools.count(2)))
        return _move(path, next(folder for folder in folders if not (folder / path.name).exists()))


def by_run(records: Iterable[StoredRecord], folder: Path) -> dict[Any, list[StoredRecord]]:
    """Each run's records: those in place before those set aside, and of these the latest first."""
    runs: dict[Any, list[StoredRecord]] = defaultdict(list)
    for record in records:
        runs[record.run].append(record)
    for several in (each for each in runs.values() if len(each) > 1):
        several.sort(key=lambda record: (is_aside(record.path, folder), -record.path.stat().st_mtime))
    return runs


def _move(record: Path, folder: Path) -> Path:
    """A record goes with its policy and losses, and a folder's last takes the executed notebooks."""
    paths = [record.with_suffix(POLICY), record.with_suffix(LOSSES), record]
    if list(record.parent.glob("seed-*.json")) == [record]:
        paths += [path for path in record.parent.glob("seeds-*.ipynb") if not (folder / path.name).exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            with contextlib.suppress(FileNotFoundError):  # There is none, or another sweep has moved it.
                path.replace(folder / path.name)
    except OSError as error:
        raise InputError(f"cannot move {record} to {folder}: {error.strerror}") from None
    with contextlib.suppress(OSError):
        record.parent.rmdir()
    return folder / record.name
