"""Checks calls of the generated wrappers against what the algorithms declare in C."""

from __future__ import annotations

import functools
import json
import keyword
import numbers
import os
import re
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Callable, cast

from rossi.errors import ConfigurationError, Function, suggests_keywords
from rossi.graph import Node, Setting, Table, expect

Declaration = Mapping[str, Any]  # a part of `rossi algorithms --json`

MAX_NAME_LENGTH = 128
FLOAT_MAX = 3.4028235e38


@functools.cache
def description() -> Declaration:
    text = Path(__file__).with_name("algorithms.json").read_text(encoding="utf-8")
    return cast(Declaration, json.loads(text))


def declaration(algorithm: str) -> Declaration:
    algorithms: list[Declaration] = description()["algorithms"]
    return next(entry for entry in algorithms if entry["name"] == algorithm)


def python_name(name: str) -> str:
    """A C name that Python or the wrappers reserve gets an underscore."""
    return f"{name}_" if keyword.iskeyword(name) or name == "name" else name


def single_precision(number: float) -> float:
    """The number as a kernel will see it."""
    return cast(float, struct.unpack("f", struct.pack("f", number))[0])


def float_text(number: float) -> str:
    """The shortest text of a single-precision number, which nine digits always hold."""
    texts = (f"{number:.{digits}g}" for digits in range(6, 10))
    return next(text for text in texts if single_precision(float(text)) == number)


def checked_number(value: object, what: str, declared: Declaration) -> float:
    """`declared` gives "type" (int or float), "min", "max" and perhaps "unit"."""
    whole = declared["type"] == "int"
    kind, noun = (numbers.Integral, "a whole number") if whole else (numbers.Real, "a number")
    if isinstance(value, bool) or not isinstance(value, kind):
        raise ConfigurationError(f"{what} must be {noun}, not {value!r}")
    number = cast(float, value)
    low, high = declared["min"], declared["max"]
    if whole and low <= number <= high:
        return int(number)
    if not whole and abs(number) <= FLOAT_MAX:
        rounded = single_precision(number)
        if single_precision(low) <= rounded <= single_precision(high):
            return rounded
    limits = f"{low} to {high} {declared.get('unit', '')}".rstrip()
    raise ConfigurationError(f"{what} is {value}, outside its range of {limits}")


def checked_setting(value: object, what: str, declared: Declaration) -> Setting | None:
    """The value of a property, or None if it is the default."""
    kind, default = declared["type"], declared["default"]
    if kind in ("int", "float"):
        number = checked_number(value, what, declared)
        return None if number == checked_number(default, what, declared) else number
    if kind == "constants":
        if value is None or isinstance(value, (str, os.PathLike)):
            return None if value is None else os.fsdecode(value)
        raise ConfigurationError(f"{what} must be the name of a file, not {value!r}")
    if not isinstance(value, bool if kind == "bool" else str):
        noun = "True or False" if kind == "bool" else "text"
        raise ConfigurationError(f"{what} must be {noun}, not {value!r}")
    return None if value == default else cast(Setting, value)


def checked_name(name: object) -> str | None:
    if name is None:
        return None
    if isinstance(name, str) and re.fullmatch(rf"\w{{1,{MAX_NAME_LENGTH}}}", name, re.ASCII):
        return name
    raise ConfigurationError(
        f"the name {name!r} must be 1 to {MAX_NAME_LENGTH} letters, digits and underscores"
    )


def instance(algorithm: str, arguments: Mapping[str, object], *types: type[Table]) -> Node:
    """The node for a wrapper's arguments. `types` are those of the algorithm's inputs."""
    declared = declaration(algorithm)
    inputs: dict[str, Table] = {}
    for entry, kind in zip(declared["inputs"], types):
        table = arguments[python_name(entry["name"])]
        if table is not None or not entry["optional"]:
            inputs[entry["name"]] = expect(table, kind, f"{algorithm}'s input '{entry['name']}'")
    properties: dict[str, Setting] = {}
    for entry in declared["properties"]:
        value = arguments[python_name(entry["name"])]
        setting = checked_setting(value, f"{algorithm}.{entry['name']}", entry)
        if setting is not None:
            properties[entry["name"]] = setting
    return Node(algorithm, inputs, properties, checked_name(arguments["name"]))


def wraps_algorithm(algorithm: str) -> Callable[[Function], Function]:
    """Replaces Python's own complaints about a call by ones that name the way out."""

    def decorate(wrapper: Function) -> Function:
        @suggests_keywords
        @functools.wraps(wrapper)
        def call(*positional: object, **arguments: object) -> object:
            if positional:
                raise ConfigurationError(f"{algorithm} takes its arguments by name")
            for entry in declaration(algorithm)["inputs"]:
                if not entry["optional"] and python_name(entry["name"]) not in arguments:
                    raise ConfigurationError(
                        f"{algorithm} lacks its input '{entry['name']}', of type {entry['type']}"
                    )
            return wrapper(**arguments)

        return cast(Function, call)

    return decorate
