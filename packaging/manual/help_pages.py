"""Reads the commands and their options from the program's --help.

That is printed from the tables that drive the parsers, in C and in Python alike.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

USAGE = re.compile(r"[Uu]sage: rossi \S+ ?(.*?) ?\[OPTION\.\.\.\]")
OPTION = re.compile(r"  (?:-h, )?(--[\w-]+)(?: (\S+(?: \S+)*))?(?: {2,}(.*))?")


@dataclass
class Option:
    name: str
    value: str  # such as "NAME|FILE"; empty for a flag
    help: str


@dataclass
class Command:
    name: str
    summary: str
    operands: str
    options: list[Option]
    examples: list[str]


def output_of(program: Sequence[str], *arguments: str) -> str:
    environment = {**os.environ, "ROSSI_PYTHON": sys.executable, "COLUMNS": "1000", "NO_COLOR": "1"}
    environment.pop("ROSSI_HOME", None)
    return subprocess.check_output([*program, *arguments], env=environment, encoding="utf-8")


def read_options(text: str) -> list[Option]:
    options: list[Option] = []
    for line in text.splitlines():
        if match := OPTION.fullmatch(line):
            options.append(Option(*match.groups("")))
        elif line.startswith("  -"):
            raise ValueError(f"cannot read the option in {line!r}")
        elif line.startswith("   ") and options:  # argparse's help for a long option
            options[-1].help = f"{options[-1].help} {line.strip()}".strip()
    return [option for option in options if option.name != "--help"]


def read_command(name: str, summary: str, text: str) -> Command:
    body, _, examples = text.partition("\nExamples:\n")
    usage = USAGE.match(body)
    if not usage or f"rossi {name}" not in examples:
        raise ValueError(f"`rossi {name} --help` needs a line of usage, and examples")
    lines = [line.removeprefix("  ") for line in examples.splitlines()]
    return Command(name, summary, usage[1], read_options(body), lines)


def read_commands(program: Sequence[str]) -> list[Command]:
    listed = re.findall(r"^  ([a-z][\w-]*) +(.*)$", output_of(program, "--help"), re.MULTILINE)
    return [
        read_command(name, summary, output_of(program, name, "--help")) for name, summary in listed
    ]
