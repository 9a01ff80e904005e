"""How a notebook hands over its results, and how they are read from its executed copy."""

from __future__ import annotations

import ast
import contextlib
import json
import math
import os
import platform
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bmem.errors import InputError
from bmem.runs.experiment import SET_BY_RUNNER, tuning_seeds
from bmem.runs.policies import save_losses, save_policy
from bmem.runs.records import FORMAT, ORIGIN_FIELDS, RUNNER_FIELDS, Record, StoredRecord, fault_in, stored

MIME_TYPE = "application/vnd.bmem.report+json"
# A sweep names in this variable the folder from which it collects policies and loss curves.
KEEP_IN = "BMEM_KEEP_IN"


def report(
    results: Iterable[Mapping[str, Any]],
    settings: Mapping[str, Any] | None = None,
    policies: Sequence[Any] | None = None,
    losses: Sequence[Any] | None = None,
) -> None:
    """End an experiment's notebook: show one result per seed, and leave them for `bmem run` to record.

    `settings` are the sizes that the notebook chose. `policies` and `losses` have an entry for each result,
    which a sweep keeps beside the record. A `Policy` brings its own losses.
    """
    from IPython.display import display

    rows = [_plain(result) for result in results]
    for row in rows:
        if fault := fault_in(row):
            raise ValueError(f"the result for seed {row.get('seed')} {fault}")
    for name, given in (("policies", policies), ("losses", losses)):
        if given is not None and len(given) != len(rows):
            raise ValueError(f"there are {len(rows)} results, but {len(given)} {name}")
    libraries: list[str] = [name for name in ("numpy", "torch", "mujoco") if name in sys.modules]
    versions = {"bmem": version("bmem"), "python": platform.python_version()}
    versions |= {name: str(sys.modules[name].__version__) for name in libraries}
    payload = {
        "format": FORMAT,
        "results": rows,
        "settings": _plain(settings or {}),
        "versions": versions,
        "processor": _processor(),
        "notes": _keep([row["seed"] for row in rows], policies, losses),
        "cpu_clock": time.process_time(),
    }
    display({MIME_TYPE: payload, "text/plain": "\n".join(map(_describe, rows))}, raw=True)


def _describe(row: Record) -> str:
    lines = [f"seed {row['seed']}: {'' if row['sufficient'] else 'not '}sufficient, success {row['success']}"]
    for key in ("rate", "required"):
        lines.append(f"  {key:9}" + " ".join("   -" if bits is None else f"{bits:.2f}" for bits in row[key]))
    return "\n".join(lines)


def _keep(seeds: list[int], policies: Sequence[Any] | None, losses: Sequence[Any] | None) -> list[str]:
    """Returns why something could not be kept. That must not cost a finished training its results."""
    if not (folder := os.environ.get(KEEP_IN)):
        return []
    if losses is None and policies is not None:
        losses = [getattr(policy, "losses", None) for policy in policies]
    notes = set()
    for what, save, values in (("policies", save_policy, policies), ("losses", save_losses, losses)):
        for seed, value in zip(seeds, () if values is None else values, strict=False):
            try:
                save(value, Path(folder, f"seed-{seed}.json"))
            except (InputError, TypeError, ValueError, RuntimeError) as error:
                notes.add(f"its {what} were not kept: {error}")
    return sorted(notes)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value + 0.0 if math.isfinite(value) else None  # Adding 0 turns -0.0 into 0.0.
    if not isinstance(value, int | str | None):
        raise TypeError(f"a record cannot hold a {type(value).__name__}")
    return value


def _processor() -> str:
    with contextlib.suppress(OSError, IndexError):
        text = Path("/proc/cpuinfo").read_text(encoding="utf-8")
        return text.split("model name")[1].splitlines()[0].strip("\t :")
    return platform.processor() or platform.machine()


def reports_in(notebook: Mapping[str, Any]) -> list[Record]:
    outputs = (output for cell in notebook["cells"] for output in cell.get("outputs", ()))
    return [output["data"][MIME_TYPE] for output in outputs if MIME_TYPE in output.get("data", ())]


def records_from(report: Record, run: Record, origin: Record) -> list[Record]:
    """`run` says what was trained, and `origin` by what. A result's field of the same name is renamed."""
    head = {"format": FORMAT, **run, "settings": report["settings"]}
    tail = {"trained_with": sorted(result["seed"] for result in report["results"]), **origin}
    tail |= {key: report[key] for key in ("versions", "processor")}
    taken = (*RUNNER_FIELDS, *ORIGIN_FIELDS)
    return [
        head | {f"own_{key}" if key in taken else key: value for key, value in result.items()} | tail
        for result in report["results"]
    ]


def read_executed(path: Path) -> list[StoredRecord] | None:
    """The records in a notebook that papermill has executed. None for any other file."""
    try:
        notebook = json.loads(path.read_bytes())
        papermill = notebook["metadata"]["papermill"]
        name = Path(papermill["input_path"] or "-").stem
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    try:
        if len(reports := reports_in(notebook)) != 1:
            raise InputError(f"{path} holds {len(reports)} reports, not 1: did the notebook fail?")
        (report,), values = reports, _defaults(notebook) | papermill["parameters"]
        if report.get("format", 1) > FORMAT:
            raise InputError(f"{path} has format {report['format']}, and this bmem reads 1 to {FORMAT}")
        for fault in filter(None, map(fault_in, report["results"])):
            raise InputError(f"a result in {path} {fault}")
        parameters = {key: value for key, value in values.items() if key not in SET_BY_RUNNER}
        tuning = tuning_seeds(parameters, {result["seed"] for result in report["results"]})
        run = {"experiment": name, "profile": str(values.get("profile", "book")), "parameters": parameters}
        origin = {"cpu_seconds": report["cpu_clock"] / len(report["results"]), "made_by": {"code": ""}}
        records = records_from(report, run, origin)
    except (KeyError, TypeError, AttributeError, SyntaxError, ZeroDivisionError) as error:
        raise InputError(f"{path} is a damaged notebook: {type(error).__name__}: {error}") from None
    return [stored(record | {"tuning": record["seed"] in tuning}, path) for record in records]


def _defaults(notebook: Mapping[str, Any]) -> Record:
    """The parameters cell's plain values. Reading results must execute nothing."""
    values = {}
    for cell in notebook["cells"]:
        if "parameters" in cell["metadata"].get("tags", ()):
            for line in ast.parse("".join(cell["source"])).body:
                if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
                    name = ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target)
                    with contextlib.suppress(ValueError):
                        values[name] = ast.literal_eval(line.value)
    return {name: value for name, value in values.items() if name.isidentifier() and name[0] != "_"}
