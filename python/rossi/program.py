"""Finds and starts the `rossi` program that goes with this package."""

import os
import sys
from pathlib import Path


def program() -> str:
    """$ROSSI_PROGRAM, else the nearest one above the package."""
    if chosen := os.environ.get("ROSSI_PROGRAM"):
        return chosen
    for folder in Path(__file__).absolute().parents:
        for candidate in (folder / "bin" / "rossi", folder / "rossi"):
            if candidate.is_file() and os.access(candidate, os.X_OK):
                return str(candidate)
    raise FileNotFoundError("cannot find the program `rossi`: set ROSSI_PROGRAM to its path")


def shipped_constants() -> Path:
    """Where the program finds them: see base/resources.h."""
    if home := os.environ.get("ROSSI_HOME"):
        return Path(home, "constants")
    shares = (folder / "share" / "rossi" for folder in Path(program()).resolve().parents)
    return next(filter(Path.exists, shares), Path("share", "rossi")) / "constants"


def environment() -> dict[str, str]:
    """For the program: it then runs sequence files in this Python, unless told of another."""
    return {**os.environ, "ROSSI_PYTHON": os.environ.get("ROSSI_PYTHON") or sys.executable}


def main() -> None:
    """The `rossi` command of a wheel. The process becomes the program."""
    own = Path(__file__).with_name("bin") / "rossi"
    try:
        os.execve(own, ["rossi", *sys.argv[1:]], environment())
    except OSError as error:
        print(f"rossi: cannot run {own}: {error.strerror}", file=sys.stderr)
        sys.exit(2)
