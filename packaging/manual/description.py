"""The commands and their options as `--help --json` gives them, and what a shell may offer."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Offer:
    words: list[str] = field(default_factory=list)
    files: bool = False
    folders: bool = False


@dataclass
class Option:
    name: str
    value: str  # such as "NAME|FILE"; empty for a flag
    help: str
    repeated: bool = False
    offer: Offer = field(default_factory=Offer)


@dataclass
class Command:
    name: str
    summary: str
    operands: str
    offer: Offer
    options: list[Option]
    examples: list[str]


def ask(program: Sequence[str], *arguments: str) -> Any:
    environment = {**os.environ, "ROSSI_PYTHON": sys.executable, "ROSSI_HOME": ""}
    return json.loads(subprocess.check_output([*program, *arguments, "--json"], env=environment))


def installed_names(program: Sequence[str], share: Path) -> dict[str, list[str]]:
    """By the word that stands for them in a line of usage."""
    devices = ask(program, "devices")
    backends = {"auto", "cpu", *devices["unavailable"], *(d["backend"] for d in devices["devices"])}
    return {
        "ALGORITHM": sorted(each["name"] for each in ask(program, "algorithms")["algorithms"]),
        "BACKEND": sorted(backends),
        "SEQUENCE": sorted(path.stem for path in share.glob("sequences/*.yaml")),
    }


def read_commands(program: Sequence[str], share: Path) -> list[Command]:
    names = installed_names(program, share)

    def offer(value: str | None, choices: str | None) -> Offer:
        """A word in lower case stands for itself."""
        kinds = (value or "").strip("[.]").split("|")
        words = [word for kind in kinds for word in names.get(kind, [kind] * kind.islower())]
        files = any(kind.startswith("FILE") for kind in kinds)
        return Offer(choices.split(", ") if choices else words, files, "DIR" in kinds)

    def option(said: Any) -> Option:
        text = ": ".join(filter(None, [said["help"], said["choices"]]))
        text += " (required)" * said["required"]
        offered = offer(said["value"], said["choices"])
        return Option(said["name"], said["value"] or "", text, said["repeated"], offered)

    def command(name: str, summary: str) -> Command:
        said = ask(program, name, "--help")
        offered = offer(said["operands"], said["choices"])
        options, examples = list(map(option, said["options"])), said["examples"].splitlines()
        return Command(name, summary, said["operands"], offered, options, examples)

    return [command(*listed) for listed in ask(program, "--help")["commands"].items()]
