"""The files that a command is given: what their names stand for, and checks before long work."""

import argparse
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from rossi import files, running


def without_scheme(name: str) -> str:
    """The path, as the program takes it."""
    return re.sub(r"^(mdf:)?(file://)?(file:)?", "", name, flags=re.IGNORECASE)


def expanded(names: list[str]) -> list[str]:
    """With each list's files in its place. The program is asked, unless there is a pipe."""
    nothing = ("--shard=0/1", "--events=0", "--sequence=velo", "--backend=cpu", "--streams=1")
    try:
        summary = json.loads(running.output_of("replay", *names, *nothing, "--json"))
    except running.ProgramError:
        return names
    found = summary["shard"]["files"]
    return found if all(found) else names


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


def blobs_of(folder: Path, below: str = "") -> list[Path]:
    """The files of a geometry or conditions folder that the trigger reads."""
    return [path for name in ("*.bin", "masked_channels.txt") for path in folder.glob(below + name)]


def inputs(
    events: Iterable[str], options: argparse.Namespace, configuration: running.Json
) -> list[str]:
    """All that a replay of these files reads, and so no output may replace."""
    named = list(map(without_scheme, events))
    beside = [name for path in named for name in side_files(path)]
    folders = [Path(folder) for folder in (options.geometry, options.conditions) if folder]
    blobs = [str(blob) for f in folders for blob in (*blobs_of(f), *blobs_of(f, "*/"))]
    values = (v for node in configuration["algorithms"] for v in node["properties"].values())
    constants = [value["file"] for value in values if isinstance(value, dict)]
    return [*named, *beside, *blobs, *constants, *options.plugin, options.sequence or ""]


def refuse_streams(names: Iterable[str], reason: str) -> None:
    for name in map(without_scheme, names):
        if name == "-" or files.is_stream(name):
            what = "standard input" if name == "-" else name
            raise ValueError(f"{what} can be read only once, and {reason}: save it as a file first")


def for_child(name: str) -> str:
    """A name under which the program reaches one of this process's own descriptors."""
    own = re.fullmatch(r"-|/dev/fd/(\d+)", name)
    return f"/proc/{os.getpid()}/fd/{own[1] or 0}" if own else name
