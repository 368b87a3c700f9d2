"""What the stages of one training share."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rossi import files, running
from rossi.options import words
from rossi.program import shipped_constants
from rossi.training.events import Events

Array = NDArray[Any]
MENU = "hlt1_pp"


class TooFewError(ValueError):
    """The events hold too little to fit a stage. The text says what is missing."""


class Session:
    """`constants` is a folder of the files that are new so far, which each stage runs with."""

    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options, self.work, self.constants = options, work, work / "constants"
        self.menu = running.configuration(MENU, words(options, ["constants"]))
        self.constants.mkdir()
        self.events = Events(options, work, self.constants)

    def file(self, name: str) -> Path:
        """As it stands now: a stage finds its own file as it was before the training."""
        own = self.constants / f"{name}.txt"
        return own if own.exists() else shipped_constants() / own.name

    def numbers(self, name: str) -> Array:
        text = self.file(name).read_text(encoding="utf-8-sig", errors="replace")
        return np.array(re.sub("#.*", "", text).split(), float)

    def trial(self, *numbers: float) -> str:
        """The name of a new file of constants with these numbers."""
        path = self.work / f"trial{len(list(self.work.iterdir()))}.txt"
        files.write_text(path, " ".join(str(float(number)) for number in numbers))
        return str(path)

    def cuts(self, pattern: str) -> list[float]:
        """The values that the menu has for the properties whose NODE.PROPERTY matches."""
        values = (
            float(value)
            for node in self.menu["algorithms"]
            for name, value in node["properties"].items()
            if re.fullmatch(pattern, f"{node['name']}.{name}")
        )
        return sorted(set(values))
