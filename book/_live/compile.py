"""Run by build.mjs, in the browser's Python: compile the modules that every reader's start imports."""

import marshal
import sys
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import charset_normalizer  # noqa: F401
import numpy.ma
import numpy.random

import bmem.course.live.worker  # noqa: F401

UNCHECKED = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
imported = {getattr(module, "__file__", None) for module in list(sys.modules.values())}


def compiled(source: bytes, path: str) -> bytes:
    return UNCHECKED + marshal.dumps(compile(source, path, "exec", dont_inherit=True))


library = next(path for path in sys.path if path.endswith(".zip"))
with ZipFile(library) as old, ZipFile("/tmp/python_stdlib.zip", "w", ZIP_DEFLATED) as new:
    for name in old.namelist():
        new.writestr(name, source := old.read(name))
        if f"{library}/{name}" in imported:
            new.writestr(f"{name}c", compiled(source, f"{library}/{name}"))

packages = Path(numpy.__file__).parents[1]
with ZipFile("/tmp/packages.zip", "w", ZIP_DEFLATED) as new:
    for path in sorted(packages.rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            new.writestr(name := str(path.relative_to(packages)), source := path.read_bytes())
            if path.suffix == ".py" and str(path) in imported:
                new.writestr(cache_from_source(name), compiled(source, str(path)))
