"""Adds the algorithms of plug-ins to `rossi.algorithms`, and their tables to `rossi.tables`."""

from __future__ import annotations

import json
import os

from rossi import algorithms, generate, running, tables
from rossi.declarations import Declaration, description, python_name
from rossi.errors import ConfigurationError


def load(path: str | os.PathLike[str]) -> None:
    """For Python on its own. Under `rossi --plugin FILE --sequence my.py` it is already done."""
    try:
        add(json.loads(running.output_of("algorithms", "--json", "--plugin", os.fspath(path))))
    except running.ProgramError as error:
        raise ConfigurationError(str(error)) from None


def add_described(descriptor: int) -> None:
    """Reads what the program says of its algorithms."""
    with open(descriptor, encoding="utf-8") as file:
        add(json.load(file))


def add(described: Declaration) -> None:
    known = description()
    new_tables = {name: t for name, t in described["tables"].items() if name not in known["tables"]}
    known["tables"].update(new_tables)
    exec(generate.tables_module({"tables": new_tables}), vars(tables))
    for algorithm in described["algorithms"]:
        if all(algorithm["name"] != entry["name"] for entry in known["algorithms"]):
            known["algorithms"].append(algorithm)
            source = "from __future__ import annotations\n" + generate.algorithm_source(algorithm)
            exec(compile(source, algorithms.__file__, "exec"), vars(algorithms))
            algorithms.__all__.append(python_name(algorithm["name"]))
