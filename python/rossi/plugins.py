"""Adds the algorithms of plug-ins to `rossi.algorithms`, and their tables to `rossi.tables`."""

from __future__ import annotations

import json
import os
import subprocess

from rossi import algorithms, generate, tables
from rossi.declarations import Declaration, description, python_name
from rossi.errors import ConfigurationError
from rossi.program import program


def load(path: str | os.PathLike[str]) -> None:
    """For Python on its own. Under `rossi --plugin FILE --sequence my.py` it is already done."""
    command = [program(), "algorithms", "--json", "--plugin", os.fspath(path)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ConfigurationError(done.stderr.strip().removeprefix("rossi: "))
    add(json.loads(done.stdout))


def add_described(descriptor: int) -> None:
    """Reads what the program says of its algorithms, which is nothing if it has no plug-in."""
    with open(descriptor, encoding="utf-8") as file:
        text = file.read()
    if text:
        add(json.loads(text))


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
