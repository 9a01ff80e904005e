"""Named arrays: NPZ, HDF5 and nested mappings. An array's size is checked before it is read."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import IO, Any

import numpy as np

from bmem.errors import InputError
from bmem.symbols import native

MAX_NUMBERS = 2**28
MAX_ARRAY_BYTES = 2**31
Arrays = Mapping[str, Any]


def check_array(numbers: int, size: int) -> None:
    if numbers > MAX_NUMBERS or size > MAX_ARRAY_BYTES:
        raise InputError(
            f"it is too large to read, with {numbers:,} values in {size:,} bytes: "
            f"the limits are {MAX_NUMBERS:,} and {MAX_ARRAY_BYTES // 2**30} GiB"
        )


def check_arrays(arrays: list[Any]) -> None:
    stored = [array for array in arrays if hasattr(array, "shape") and hasattr(array, "dtype")]
    sizes = [(math.prod(array.shape), getattr(array.dtype, "itemsize", 8)) for array in stored]
    check_array(sum(numbers for numbers, _ in sizes), sum(numbers * each for numbers, each in sizes))


def is_series(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or bool(getattr(value, "shape", ()))


def shape_of(value: Any) -> tuple[int, ...]:
    """An array's shape, or the length of a list and of its first items."""
    if isinstance(value, list | tuple | range):
        return (len(value), *(shape_of(value[0]) if value else ()))
    return tuple(getattr(value, "shape", None) or ())


def read(value: Any) -> Any:
    """A stored array or a tensor as numpy's. Anything else stays as it is."""
    check_arrays([value])
    return native(value)


def leaves(group: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """What a nested mapping holds, under names such as `obs/position`."""
    for name, value in group.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{name}/")
        else:
            yield f"{prefix}{name}", value


class _Packed:
    """One array of an NPZ file, which is unpacked only if it is wanted."""

    def __init__(self, archive: zipfile.ZipFile, member: str) -> None:
        self.archive, self.member = archive, member
        with archive.open(member) as file:
            first = np.lib.format.read_magic(file) == (1, 0)
            header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
            self.shape, _, self.dtype = header(file)

    @cached_property
    def values(self) -> np.ndarray:
        refuse_pickled(self.member[:-4], self)
        with self.archive.open(self.member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        return self.values


def refuse_pickled(name: str, array: Any) -> None:
    if isinstance(array, _Packed) and array.dtype.hasobject:
        raise InputError(f"{name!r} holds pickled objects, which could run code: save it as numbers or text")


def from_npz(file: IO[bytes]) -> Arrays:
    archive = zipfile.ZipFile(file)
    members = archive.namelist()
    if any(name.endswith(".pkl") for name in members):
        raise InputError("this holds a pickle, which could run code: save the log as Parquet, NPZ or CSV")
    arrays = {name[:-4]: _Packed(archive, name) for name in members if name.endswith(".npy")}
    if not arrays:
        raise InputError("this zip file holds no arrays: unpack it, and give the folder")
    if len(arrays) == 1 and (only := next(iter(arrays.values()))).dtype.names:
        return {name: read(only)[name] for name in only.dtype.names}
    return arrays


def from_hdf5(root: Any) -> Arrays:
    """Every dataset by its path, and each group's attribute `weight`."""
    import h5py

    found: dict[str, Any] = {}
    weights: dict[str, Any] = {}

    def visit(path: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            if item.external or item.is_virtual:
                raise InputError("some of its arrays are stored in other files")
            found[path] = item
        elif "weight" in item.attrs:
            weights[f"{path}/weight"] = item.attrs["weight"]

    def visit_link(path: str, link: Any) -> None:
        if isinstance(link, h5py.ExternalLink):
            raise InputError(f"{path!r} is stored in another file: give that file")
        if isinstance(link, h5py.SoftLink) or path not in found:
            aliases.append(path)

    # Unlike indexing, visiting follows no link out of the file. It meets an object once, whatever its names.
    aliases: list[str] = []
    root.visititems(visit)
    root.visititems_links(visit_link)
    groups = {path.rpartition("/")[0] for path in found}
    for path in aliases:
        if path not in groups and isinstance(item := root.get(path), h5py.Dataset):
            visit(path, item)
    return weights | found
