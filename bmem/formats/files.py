"""Open and replace files so that a failure has a clear cause and loses nothing."""

from __future__ import annotations

import codecs
import io
import math
import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bmem.errors import InputError

MAX_BYTES = 2**30
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
STRANGERS = {
    rb"\xd0\xcf\x11\xe0": "this is an old or a locked workbook: save it as xlsx or CSV",
    rb"\x93NUMPY": "one array cannot hold a log: save named arrays with numpy.savez",
    rb"\x80[\x02-\x05]": "this is a pickle, which could run code: save the log as Parquet, NPZ or CSV",
    rb"version \S+git-lfs": "this is a Git LFS pointer, and not the data: fetch that with `git lfs pull`",
    rb"(?s)\s*<.*<pomdpx|\s*<pomdpx": "this is a POMDPX model, in XML: convert it to a .pomdp file",
    rb"(?s)\s*<.*<Policy\b|\s*<Policy\b": (
        "this is a SARSOP policy, which has value vectors and no graph: give a .pg file from pomdp-solve"
    ),
}


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Any complaint about a file gets its name."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except InputError as error:
        joint = ", " if str(error).startswith(("line ", "row ", "record ", "column ")) else ": "
        raise type(error)(f"{path}{joint}{error}") from error.__cause__


@contextmanager
def opened(path: str | Path) -> Iterator[IO[bytes]]:
    """A file that can be read twice."""
    with naming(path), Path(path).open("rb") as file:
        yield file if file.seekable() else io.BytesIO(read_whole(file))


def read_whole(file: IO[bytes] | io.BufferedIOBase) -> bytes:
    size = os.fstat(file.fileno()).st_size if isinstance(file, io.BufferedReader) else 0
    data = b"" if size > MAX_BYTES else file.read(size + 1 if size else MAX_BYTES + 1)
    if max(size, len(data)) > MAX_BYTES:
        raise InputError(f"it is too large: the limit is {MAX_BYTES // 2**20:,} MiB")
    return data


def refuse_strangers(data: bytes, known: Mapping[bytes, str] = STRANGERS) -> None:
    """Say what a file is, if it is of a kind that people mistake for one that we read."""
    for pattern, cause in known.items():
        if re.match(pattern, data[:4096].removeprefix(codecs.BOM_UTF8)):
            raise InputError(cause)


def lines_of(data: bytes, encoding: str | None = None) -> Callable[[], IO[str]]:
    """A way to read the text from its start. Unless it is given, the encoding is UTF-8, UTF-16 or cp1252."""
    if encoding is None:
        from charset_normalizer import from_bytes

        # A table of symbols is no prose, so no reading is ruled out for looking odd.
        fits = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        encoding = min((fit.encoding for fit in fits), key=ENCODINGS.index, default="utf_8")
    try:
        encoding = {"utf-8": "utf-8-sig"}.get(codecs.lookup(encoding).name, encoding)
        if "\0" not in data.decode(encoding):
            return lambda: io.TextIOWrapper(io.BytesIO(data), encoding, newline="")
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}") from None
    except UnicodeError:
        pass
    raise InputError("it is not a text file, or not in the expected encoding: name that with --encoding")


def read_text(path: str | Path) -> str:
    with opened(path) as file:
        return lines_of(read_whole(file))().read()


def check_target(path: str | Path) -> None:
    if not str(path).strip() or str(path).endswith(("/", os.sep)) or Path(path).is_dir():
        raise InputError(f"cannot write {str(path)!r}: give the name of a file, not of a folder")


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Replace the file whole or leave it as it was."""
    check_target(path)
    data = content.encode("utf-8") if isinstance(content, str) else content
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A pipe or a device must not be replaced.
            target.write_bytes(data)
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
