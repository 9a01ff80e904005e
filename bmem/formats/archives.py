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
    return unchecked(value)


def unchecked(value: Any) -> Any:
    return value[()] if hasattr(value, "read_direct") else native(value)  # HDF5's indexing is its fast path.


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


def from_hdf5(root: Any, linked: bool = False) -> Arrays:
    """Every dataset by its path, and each group's attribute `weight`."""
    import h5py

    links: list[tuple[str, int]] = []
    root.id.links.visit(
        lambda path, link: links.append((path.decode(errors="replace"), link.type)), info=True
    )
    if outside := [path for path, kind in links if kind == h5py.h5l.TYPE_EXTERNAL]:
        raise InputError(f"{outside[0]!r} is stored in another file: give that file")
    groups = {path.rpartition("/")[0] for path, _ in links}
    found: dict[str, Any] = {}
    for path, _ in links:
        if path in groups:
            if h5py.h5a.exists(root.id, b"weight", obj_name=path.encode()):
                found.setdefault(f"{path}/weight", root[path].attrs["weight"])
        elif isinstance(item := h5py.h5o.open(root.id, path.encode()), h5py.h5d.DatasetID):
            storage = item.get_create_plist()
            if storage.get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL:
                raise InputError("some of its arrays are stored in other files")
            found[path] = h5py.Dataset(item, readonly=True)
        elif isinstance(item, h5py.h5g.GroupID) and len(item) and not linked:
            # A second name for a group, which the visit does not enter.
            found |= {
                f"{path}/{name}": array for name, array in from_hdf5(h5py.Group(item), linked=True).items()
            }
    return found
