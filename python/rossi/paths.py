"""The files that a command is given: what their names stand for, and checks before long work."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from rossi import running


def without_scheme(name: str) -> str:
    """The path, as the program takes it."""
    return re.sub(r"^(mdf:)?(file://)?(file:)?", "", name, flags=re.IGNORECASE)


def expanded(names: list[str]) -> list[str]:
    """With each list's files in its place. The program is asked, unless there is a pipe."""
    nothing = ("--shard=0/1", "--events=0", "--sequence=velo", "--backend=cpu", "--streams=1")
    try:
        files = json.loads(running.output_of("replay", *names, *nothing, "--json"))["shard"][
            "files"
        ]
    except running.ProgramError:
        return names
    return files if all(files) else names


def side_files(output: str) -> list[str]:
    """Those that exist. A merged file has further configurations in OUTPUT.2.yaml and so on."""
    found = []
    for ending in ("yaml", "json", "journal"):
        number, name = 1, f"{output}.{ending}"
        while os.path.exists(name) and (number == 1 or not os.path.exists(f"{output}.{number}")):
            found.append(name)
            number += 1
            name = f"{output}.{number}.{ending}"
    return found


def refuse_streams(names: Iterable[str], reason: str) -> None:
    for name in map(without_scheme, names):
        if name == "-" or (
            os.path.exists(name) and not (Path(name).is_file() or Path(name).is_dir())
        ):
            what = "standard input" if name == "-" else name
            raise ValueError(f"{what} can be read only once, and {reason}: save it as a file first")


def for_child(name: str) -> str:
    """A name under which the program reaches one of this process's own descriptors."""
    own = re.fullmatch(r"-|/dev/fd/(\d+)", name)
    return f"/proc/{os.getpid()}/fd/{own[1] or 0}" if own else name
