"""What a shell may offer as the value of an option, or as an operand."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from help_pages import Command, Option, output_of


@dataclass
class Offer:
    words: list[str]
    files: bool = False
    folders: bool = False


def enumerated(text: str) -> list[str]:
    """The words of a sentence that ends as in "zstd (default), lz4 or zlib"."""
    match = re.search(r"(\w+, )+\w+ or \w+$", text.replace(" (default)", ""))
    return re.split(", | or ", match[0]) if match else []


class Values:
    def __init__(self, program: Sequence[str], share: Path, commands: list[Command]) -> None:
        devices = json.loads(output_of(program, "devices", "--json"))
        backends = {device["backend"] for device in devices["devices"]}
        self.backends = ["auto", *sorted({"cpu", *backends, *devices["unavailable"]})]
        self.sequences = sorted(path.stem for path in share.glob("sequences/*.yaml"))
        described = json.loads(output_of(program, "algorithms", "--json"))
        self.algorithms = sorted(algorithm["name"] for algorithm in described["algorithms"])
        # One command's help may list the choices of an option that others have too.
        self.choices = {
            option.name: words
            for command in commands
            for option in command.options
            if option.value in ("NAME", "CODEC") and (words := enumerated(option.help))
        }

    def of_option(self, option: Option) -> Offer:
        kinds = option.value.split("|")
        if option.name == "--sequence" or "SEQUENCE" in kinds:
            words = self.sequences
        elif option.name in ("--backend", "--against"):
            words = self.backends
        else:
            words = self.choices.get(option.name, [kind for kind in kinds if kind.islower()])
        return Offer(words, any(kind.startswith("FILE") for kind in kinds), "DIR" in kinds)

    def of_operands(self, command: Command) -> Offer:
        if command.name == "algorithms":
            return Offer(self.algorithms)
        if "COMMAND" in command.operands:
            return Offer(enumerated(command.summary))
        return Offer([], bool(re.search(r"FILE|\.csv", command.operands)))
