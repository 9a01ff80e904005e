"""Tables whose columns have types: Parquet, Arrow and DataFrames."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

import numpy as np

from bmem.errors import InputError
from bmem.formats.archives import check_array
from bmem.formats.column import Column
from bmem.formats.sheet import Table, check_rows


def from_parquet(file: IO[bytes], blanks: bool) -> Table:
    from pyarrow.parquet import ParquetFile

    schema = ParquetFile(file).schema_arrow
    header, texts = schema.names, [f.name for f in schema if str(f.type).endswith(("string", "binary"))]
    # Text stays a dictionary, so that a long cell on many rows is held once.
    table = ParquetFile(file, read_dictionary=texts)
    check_rows(table.metadata.num_rows)
    groups = [table.metadata.row_group(number) for number in range(table.num_row_groups)]
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]

    def read(at: int) -> Any:
        own = [chunk for chunk in chunks if f"{chunk.path_in_schema}.".startswith(f"{header[at]}.")]
        own = [
            c
            for c in own
            if not any(
                f"{c.path_in_schema}.".startswith(f"{name}.")
                for name in header
                if len(name) > len(header[at])
            )
        ]
        check_array(sum(c.num_values for c in own), sum(c.total_uncompressed_size for c in own))
        return table.read([header[at]], use_threads=False).column(0)

    return _of_arrow(table.schema_arrow, read, blanks)


def from_arrow_file(file: IO[bytes], blanks: bool) -> Table:
    from pyarrow import ipc

    is_stream = file.read(4) == b"\xff" * 4
    file.seek(0)
    return from_arrow((ipc.open_stream if is_stream else ipc.open_file)(file).read_all(), blanks)


def from_arrow(table: Any, blanks: bool = True) -> Table:
    check_rows(table.num_rows)
    return _of_arrow(table.schema, table.column, blanks)


def _of_arrow(schema: Any, read: Callable[[int], Any], blanks: bool) -> Table:
    from pyarrow import types

    table = Table(schema.names, lambda at: _arrow_column(read(at), blanks))
    if any(types.is_nested(field.type) for field in schema):
        return replace(table, cells=lambda at: _Cells(read(at)))  # type: ignore[arg-type,return-value]
    return table


class _Cells:
    """An Arrow column's cells, which become Python's only when they are looked at."""

    def __init__(self, column: Any) -> None:
        self.column = column

    def __len__(self) -> int:
        return len(self.column)

    def __getitem__(self, row: int) -> Any:
        return self.column[row].as_py()


def _arrow_column(cells: Any, blanks: bool) -> Column:
    from pyarrow import types

    cells = cells.combine_chunks() if hasattr(cells, "combine_chunks") else cells
    cells.validate(full=True)
    if types.is_string(cells.type) or types.is_large_string(cells.type):
        cells = cells.dictionary_encode()
    if types.is_dictionary(cells.type) and len(cells):
        indices = cells.indices.cast("int32").fill_null(len(cells.dictionary)).to_numpy()
        used, rows = np.unique(indices, return_inverse=True)
        values = [*cells.dictionary.to_pylist(), None]
        return Column.of([values[at] for at in used.tolist()], blanks).take(rows)
    flat, shape = cells, [len(cells)]
    while hasattr(flat, "value_lengths") and not flat.null_count and not types.is_map(flat.type):
        if len(widths := flat.value_lengths().unique()) != 1:
            break
        flat, shape = flat.flatten(), [*shape, widths[0].as_py()]
    numeric = types.is_integer, types.is_floating, types.is_boolean, types.is_timestamp
    if any(is_kind(flat.type) for is_kind in numeric) and not flat.null_count:
        return Column.of(flat.to_numpy(zero_copy_only=False).reshape(shape))
    return Column.of(cells.to_pylist(), blanks)


def from_frame(frame: Any) -> Table:
    """A DataFrame of pandas or of Polars. The named levels of an index count as columns."""
    if levels := [name for name in getattr(getattr(frame, "index", None), "names", ()) if name]:
        frame = frame.reset_index([name for name in levels if name not in frame.columns])
    check_rows(len(frame))
    names = list(frame.columns)

    def cells(at: int) -> Any:
        series = frame[names[at]]
        if getattr(series, "ndim", 1) > 1:
            raise InputError(f"there are two columns called {names[at]!r}")
        if hasattr(series, "isna") and series.dtype.kind != "f" and series.isna().any():
            return np.where(series.isna(), None, series.astype(object))
        return np.asarray(series)

    return Table(list(map(str, names)), lambda at: Column.of(cells(at)), cells=cells)
