"""Open a log by what it holds, whatever it is called: a file, a folder, several files or a Python object."""

from __future__ import annotations

import gzip
import io
import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from bmem.errors import InputError
from bmem.formats import archives, frames, records
from bmem.formats.delimited import Delimited
from bmem.formats.files import STRANGERS, naming, opened, read_text, read_whole, refuse_strangers
from bmem.formats.layouts import Source, tabulate
from bmem.formats.names import NotALog
from bmem.formats.options import Options
from bmem.formats.sheet import Sheet, check_rows, gather, join
from bmem.formats.workbook import from_workbook

STARTS = {
    b"PAR1": "Parquet",
    b"ARROW1": "Arrow",
    b"\xff\xff\xff\xff": "Arrow",
    b"\x89HDF": "HDF5",
    b"PK\x03\x04": "zip",
    b"\x1f\x8b": "gzip",
}
NOT_LOGS = {
    rb"\s*(#.*\n\s*)*(discount|values|states)\s*:(?s:.*)\n\s*actions\s*:": (
        "this is a POMDP, which needs its expert: give --policy GRAPH and --horizon T"
    ),
    rb"\d+ \d+\s*\n(-?\d+ \d+\s*\n)*-?\d+ \d+ [^\s/]+/\S+\s": (
        "these are a Mealy machine's traces, in Abbadingo's format: write a table with the columns episode, "
        "observation and action, and a row for each input/output pair"
    ),
}
SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".log", ".json", ".jsonl", ".ndjson", ".xlsx", ".gz"}
SUFFIXES |= {".parquet", ".pq", ".arrow", ".feather", ".npz", ".h5", ".hdf5", ".hdf"}


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def kind_of(file: IO[bytes]) -> str:
    start = file.read(4096)
    file.seek(0)
    refuse_strangers(start, STRANGERS | NOT_LOGS)
    if kinds := [kind for magic, kind in STARTS.items() if start.startswith(magic)]:
        return kinds[0]
    letters = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
    return "JSON" if re.match(rb'\s*((```|//|#).*\n\s*)*(\[\s*)?\{\s*"', letters) else "text"


@contextmanager
def _source(file: IO[bytes], options: Options) -> Iterator[Source]:
    kind = kind_of(file)
    try:
        if kind == "gzip":
            file = io.BytesIO(read_whole(gzip.GzipFile(fileobj=file)))
            kind = kind_of(file)
        with ExitStack() as stack:
            yield _open(file, kind, options, stack)
    except InputError:
        raise
    except MemoryError:
        raise InputError("there is not enough memory to read it: name fewer columns, or split it") from None
    except Exception as error:  # Each library has its own ways to fail on a damaged file.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"this is not a text file or a readable {kind} file ({cause})") from error


def _open(file: IO[bytes], kind: str, options: Options, stack: ExitStack) -> Source:
    if kind == "zip" and any(name.startswith("xl/") for name in zipfile.ZipFile(file).namelist()):
        return from_workbook(file, options.chosen, options.sheet)
    if options.sheet is not None:
        raise InputError("only a workbook has sheets")
    file.seek(0)
    if kind == "HDF5":
        import h5py

        return archives.from_hdf5(stack.enter_context(h5py.File(file)))
    if kind == "zip":
        return archives.from_npz(file)
    if kind in ("Parquet", "Arrow"):
        return (frames.from_parquet if kind == "Parquet" else frames.from_arrow_file)(file, options.blanks)
    if kind == "JSON":
        return records.from_json(read_whole(file), options.encoding)
    return Delimited(read_whole(file), options.chosen, options.encoding).table()


def from_file(path: str | Path, options: Options, alone: bool = True) -> Sheet:
    with opened(path) as file, _source(file, options) as source:
        return gather(tabulate(source, options, alone), options.chosen)


def from_object(source: Any, options: Options) -> Sheet:
    held: Source
    if hasattr(source, "column_names") and hasattr(source, "schema"):
        held = frames.from_arrow(source)
    elif hasattr(source, "columns"):
        held = frames.from_frame(source)
    elif isinstance(source, Mapping):
        held = dict(archives.leaves(source))
    elif isinstance(source, np.ndarray) and source.dtype.names:
        held = {name: source[name] for name in source.dtype.names}
    elif (
        isinstance(source, Iterable)
        and not isinstance(source, bytes | io.IOBase)
        and getattr(source, "shape", None) != ()
    ):
        held = list(source)
        if held and all(isinstance(item, Mapping) for item in held) and options.blanks:
            held = records.from_records(held)
    else:
        raise InputError(
            f"expected a path, a DataFrame, arrays or a list of episodes, not {type(source).__name__}"
        )
    return gather(tabulate(held, options), options.chosen)


def from_paths(paths: Sequence[Any], options: Options) -> tuple[Sheet, list[str]]:
    """The rows of these files and folders, and the files that were read."""
    files: dict[Path, bool] = {}  # Whether the user named it.
    skipped: list[str] = []
    minari = False
    for path in map(Path, paths):
        if path.is_dir():
            found, others = _files_in(path)
            files |= dict.fromkeys(found, False)
            skipped += others
            minari |= _minari_folder(path) is not None
        elif any(path.resolve() == other.resolve() for other in files if other.name == path.name):
            raise InputError(f"{path} is named twice")
        else:
            files[path] = True
    # Minari's Arrow files hold an episode each, and give its last observation a row. Images are JPEG bytes.
    if filled_last := minari and not any(path.suffix == ".hdf5" for path in files):
        options = replace(options, layout="one-episode", blanks=False)
    sheets, strangers, rows = {}, {}, 0
    for path, named in files.items():
        try:
            sheets[str(path)] = from_file(path, options, alone=len(files) == 1)
            check_rows(rows := rows + len(sheets[str(path)]))
        except NotALog as error:
            if named:
                raise
            strangers[path] = error
    for path, failure in strangers.items():
        if not sheets or any(path.suffix == Path(name).suffix for name in sheets):
            raise failure
    sheet = join(sheets) if len(sheets) > 1 or filled_last else next(iter(sheets.values()))
    layout = "minari" if minari else "lerobot" if any(map(_is_lerobot, map(Path, paths))) else sheet.layout
    passed_over = [*sheet.passed_over, *skipped, *(path.name for path in strangers)]
    return replace(sheet, layout=layout, passed_over=passed_over, filled_last=filled_last), list(sheets)


def _is_lerobot(folder: Path) -> bool:
    return (folder / "meta" / "info.json").is_file() and (folder / "data").is_dir()


def _minari_folder(folder: Path) -> Path | None:
    for data in (folder / "data", folder):
        if (data / "metadata.json").is_file() and "observation_space" in read_text(data / "metadata.json"):
            return data
    return None


def _files_in(folder: Path) -> tuple[list[Path], list[str]]:
    """A folder's logs in natural order, and what else it holds that might be data."""
    others, about = [], {"dataset_info.json", "state.json"}  # The notes of a saved Hugging Face dataset.
    if _is_lerobot(folder):
        with naming(info := folder / "meta" / "info.json"):
            try:
                features = json.loads(read_text(info)).get("features", {})
                others = [
                    f"{name} (video)" for name, kind in features.items() if kind.get("dtype") == "video"
                ]
            except (ValueError, AttributeError):
                raise InputError("this is not LeRobot's description of a dataset") from None
        folder = folder / "data"
    elif data := _minari_folder(folder):
        folder, about = data, {"metadata.json"}
    with naming(folder):
        paths = [path for path in folder.rglob("*") if path.is_file() and path.name not in about]
    paths = [
        p
        for p in paths
        if not any(part.startswith((".", "~$", "__MACOSX")) for part in p.relative_to(folder).parts)
    ]
    logs = [path for path in paths if path.suffix.lower() in SUFFIXES]
    if not logs:
        raise InputError(
            f"cannot read {folder}: no file in it has a name that ends in {', '.join(sorted(SUFFIXES))}"
        )
    others += sorted({f"*{path.suffix}" if path.suffix else path.name for path in set(paths) - set(logs)})
    return sorted(
        logs, key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(20), path.as_posix())
    ), others
