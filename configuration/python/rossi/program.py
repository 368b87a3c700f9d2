"""Finds the `rossi` program that goes with this package."""

from __future__ import annotations

import os
import shutil
from pathlib import Path


def program() -> str:
    """$ROSSI_PROGRAM, else the nearest one above the package, else the one on the PATH."""
    if chosen := os.environ.get("ROSSI_PROGRAM"):
        return chosen
    for folder in Path(__file__).absolute().parents:
        for candidate in (folder / "bin" / "rossi", folder / "rossi"):
            if candidate.is_file() and os.access(candidate, os.X_OK):
                return str(candidate)
    if found := shutil.which("rossi"):
        return found
    raise FileNotFoundError("cannot find the program `rossi`: set ROSSI_PROGRAM to its path")
