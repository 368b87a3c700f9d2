"""The command `rossi export`."""

import json
from collections.abc import Sequence
from pathlib import Path

from rossi.options import Parser


def run_export(arguments: Sequence[str]) -> None:
    parser = Parser(
        "export",
        "Writes tuples of `rossi replay --tuple` as Parquet or ROOT, with their exact floats and\n"
        "in constant memory.",
        "rossi export Hlt1D2KPi.csv --output d0.parquet",
        "rossi export Hlt1D2KPi.csv --output d0.root",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="tuples of one line, to be joined")
    about = "its name ends in .parquet or .root"
    parser.add_argument("--output", required=True, metavar="FILE", help=about)
    parser.add_from_replay("force")
    options = parser.read(arguments)
    kind = Path(options.output).suffix.lower()
    if kind not in (".parquet", ".root"):
        parser.error(f"the name of the output must end in .parquet or .root: {options.output}")
    from rossi.analysis import export

    write = export.tuple_to_root if kind == ".root" else export.tuple_to_parquet
    rows = write(options.files, options.output, force=options.force)
    print(json.dumps({"rows": rows}) if options.json else f"Wrote {rows} rows")
