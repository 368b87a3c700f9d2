"""Writes events and tuples for other tools. Only `force=True` replaces a file."""

import contextlib
import re

import awkward as ak
import numpy as np

from rossi import files
from rossi.errors import require
from rossi.running import File, Files, listed


def to_parquet(events: ak.Array, path: File, *, force: bool = False) -> None:
    """One file with the events as they are. `awkward.from_parquet` reads it back."""
    require("writing Parquet", "pyarrow")
    if not events.decisions.fields:  # Parquet has no record without members
        events = ak.without_field(events, "decisions")
    with files.writing(path, force=force) as file:
        ak.to_parquet(events, file.name)


def without_brackets(rows: ak.Array) -> ak.Array:
    """ROOT takes a branch named `x[3]` for an array, so it becomes `x(3)`."""
    renamed = {name.replace("[", "(").replace("]", ")"): rows[name] for name in rows.fields}
    if len(renamed) < len(rows.fields):
        raise ValueError("two names differ only in their kind of brackets, which ROOT cannot keep")
    return ak.zip(renamed)


def branches(rows: ak.Array) -> dict[str, ak.Array]:
    """The members that a TTree can hold: numbers, text, and lists of numbers."""
    members = {name: rows[name] for name in rows.fields}
    return {
        name: ak.to_packed(member)
        for name, member in members.items()
        if not member.fields and (member.ndim == 1 or "string" not in str(member.type))
    }


def unnested(parents: ak.Array, name: str, index: str) -> tuple[ak.Array, dict[str, ak.Array]]:
    """The items of a member that is a list, and their branches, with each one's parent's entry."""
    items = ak.flatten(parents[name])
    entries = np.repeat(np.arange(len(parents)), ak.to_numpy(ak.num(parents[name])))
    return items, {index: ak.Array(entries), **branches(items)}


def to_root(events: ak.Array, path: File, *, force: bool = False) -> None:
    """Flat TTrees. `events`, `decisions` and `luminosity` have an entry for each event."""
    require("writing ROOT files", "uproot")
    import uproot

    trees = {"events": branches(events)}
    for name in ("decisions", "luminosity"):
        if name in events.fields and events[name].fields:
            trees[name] = branches(without_brackets(events[name]))
    candidates, trees["candidates"] = unnested(events, "candidates", "event_entry")
    for name in ("tracks", "clusters"):
        trees[name] = unnested(candidates, name, "candidate_entry")[1]
    for name in ("signal", "decay"):
        if name in events.fields:
            trees[name] = unnested(events, name, "event_entry")[1]
    with files.writing(path, force=force) as sink, uproot.recreate(sink) as file:
        for name, tree in trees.items():
            written = file.mktree(name, {key: column.type.content for key, column in tree.items()})
            if len(next(iter(tree.values()))):
                written.extend(tree)


def tuple_to_parquet(sources: Files, path: File, *, force: bool = False) -> int:
    """Files of `rossi replay --tuple`, piece by piece. Returns the number of rows."""
    require("writing Parquet", "pyarrow")
    import pyarrow.parquet

    from rossi.analysis import tuples

    files.check_outputs([path], listed(sources), force=force)
    pieces = tuples.pieces(sources)
    piece, rows = next(pieces), 0
    with contextlib.ExitStack() as opened:
        sink = opened.enter_context(files.writing(path, force=force))
        writer = pyarrow.parquet.ParquetWriter(sink, piece.schema, use_dictionary=False)
        opened.enter_context(writer)
        while piece is not None:
            writer.write_table(piece)
            rows += len(piece)
            piece = next(pieces, None)
    return rows


def tuple_to_root(sources: Files, path: File, *, force: bool = False) -> int:
    """The same as a TTree, `tuple`. In ROOT a dot leads to a member, so first.pt is first_pt."""
    require("writing ROOT files", "pyarrow", "uproot")
    import uproot

    from rossi.analysis import tuples

    files.check_outputs([path], listed(sources), force=force)
    tree, rows = None, 0
    with files.writing(path, force=force) as sink, uproot.recreate(sink) as file:
        for piece in tuples.pieces(sources):
            columns = {
                re.sub(r"\W", "_", name): piece[name].to_numpy() for name in piece.column_names
            }
            if len(columns) < piece.num_columns:
                raise ValueError("two columns' names differ only in signs that ROOT cannot keep")
            if tree is None:
                tree = file.mktree("tuple", {name: each.dtype for name, each in columns.items()})
            if len(piece):
                tree.extend(columns)
            rows += len(piece)
    return rows
