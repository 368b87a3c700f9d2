"""Reads the CSV files of `rossi replay --tuple`, with each float as the trigger had it."""

from __future__ import annotations

import csv
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import awkward as ak
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rossi.running import Files, listed

LEADING_COLUMNS = ["run", "event", "row", "cuts_passed", "chosen"]
INTEGER = "^-?[0-9]+$"
KNOWN_INTEGERS = (
    rf"^({'|'.join(LEADING_COLUMNS)})$|\btrue_(reconstructible|signal|whole|key|\w*pdg)$"
)
MAX_LINE_BYTES = 1 << 20  # which is also what Arrow parses at a time
PIECE_BYTES = 32 << 20  # of numbers: a row group of Parquet, or a cluster of ROOT's baskets


def blocks(path: str, types: dict[str, Any]) -> Iterator[Any]:
    """These columns, as Arrow's record batches."""
    try:
        yield from pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(block_size=MAX_LINE_BYTES, use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=[]
            ),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is no sound tuple: {str(error)[:200]}") from None


def first_row(path: str) -> dict[str, str]:
    """Its cells are empty if there is only the header."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"{path} must be a regular file, since a tuple is read twice")
    with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = filter(str.strip, iter(lambda: file.readline(MAX_LINE_BYTES), ""))
        try:
            rows = list(csv.reader(itertools.islice(lines, 2)))
        except csv.Error:
            rows = []
    names, cells = rows[0] if rows else [], rows[1] if len(rows) > 1 else []
    if names[: len(LEADING_COLUMNS)] != LEADING_COLUMNS or len(set(names)) < len(names):
        raise ValueError(
            f"{path} is no tuple of `rossi replay --tuple`: its header must begin with "
            f"{','.join(LEADING_COLUMNS)}, and name no column twice"
        )
    return dict(zip(names, itertools.chain(cells, itertools.repeat(""))))


def float_columns(path: str, row: dict[str, str]) -> set[str]:
    """Those with a cell that is no integer. In 0.2.0, the first cell could look like one."""
    unknown = [name for name in row if not re.search(KNOWN_INTEGERS, name)]
    floats = {name for name in unknown if row[name] and not re.match(INTEGER, row[name])}
    if doubtful := {name: pa.string() for name in unknown if name not in floats}:
        for block in blocks(path, doubtful):
            for name, cells in zip(block.schema.names, block.columns):
                if pc.all(pc.match_substring_regex(cells, INTEGER)).as_py() is False:
                    floats.add(name)
    return floats


def column_types(paths: Sequence[str]) -> dict[str, Any]:
    """Without any row to go by, a variable is taken for a float."""
    if not paths:
        raise ValueError("no tuple is given")
    rows = [first_row(path) for path in paths]
    for path, row in zip(paths, rows):
        if list(row) != list(rows[0]):
            raise ValueError(f"{path} has other columns than {paths[0]}")
    floats = {name for path, row in zip(paths, rows) for name in float_columns(path, row)}
    if not any(row["run"] for row in rows):
        floats = {name for name in rows[0] if not re.search(KNOWN_INTEGERS, name)}
    return {name: pa.float32() if name in floats else pa.int64() for name in rows[0]}


def pieces(files: Files) -> Iterator[Any]:
    """Arrow tables of a bounded size. There is at least one, which may have no rows."""
    paths = listed(files)
    types = column_types(paths)
    schema = pa.schema(pa.field(name, kind, nullable=False) for name, kind in types.items())
    held: list[Any] = []
    size = 0
    for block in (block for path in paths for block in blocks(path, types)):
        if size >= PIECE_BYTES:
            yield pa.Table.from_batches(held, schema)
            held, size = [], 0
        held.append(pa.RecordBatch.from_arrays(block.columns, schema=schema))
        size += block.nbytes
    yield pa.Table.from_batches(held, schema)


def read_tuple(files: Files) -> ak.Array:
    """A record for each row, with a field for each column, such as `rows["first.pt"]`."""
    table = pa.concat_tables(pieces(files))
    return ak.Array({name: table[name].to_numpy() for name in table.column_names})
