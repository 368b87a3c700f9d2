"""For compare_simulation.py: runs the program, and reads its dumps and an event's truth."""

from __future__ import annotations

import csv
import os
import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ROSSI_BUILD", ROOT / "build")) / "rossi"

ODIN_BANK, PARTICLE_BANK = 16, 32
PARTICLE = struct.Struct("<2i7f9?4i3fI")


def rossi(*arguments: object) -> str:
    """Runs the program, and returns what it printed."""
    command = [str(PROGRAM), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def read_table(path: Path) -> dict[str, NDArray[Any]]:
    """A file of --dump or --dump-table, by column. Lists, such as `lhcbids`, stay text."""
    with path.open() as file:
        header, *rows = csv.reader(file)
    table = {}
    for index, name in enumerate(header):
        cells = np.array([row[index] for row in rows])
        try:
            table[name] = cells.astype(np.int64 if name in ("event", "row") else np.float64)
        except ValueError:
            table[name] = cells
    return table


@dataclass(eq=False)
class Particle:
    """A record of the truth bank, version 2. Units are MeV, mm and ps."""

    key: int
    pdg: int
    p: float
    pt: float
    eta: float
    phi: float
    x: float
    y: float
    z: float
    is_long: bool
    is_downstream: bool
    in_velo: bool
    in_ut: bool
    in_scifi: bool
    from_b: bool
    from_d: bool
    from_strange: bool
    from_signal: bool
    mother_key: int
    mother_pdg: int
    ancestor_key: int
    ancestor_pdg: int
    ancestor_pt: float
    ancestor_decay_time: float
    charge: float
    n_collisions: int
    lhcbids: tuple[int, ...] = ()


def parse_particles(stream: bytes) -> Iterator[Particle]:
    at = 4
    while at < len(stream):
        particle = Particle(*PARTICLE.unpack_from(stream, at))
        at += PARTICLE.size
        for _detector in range(3):
            (count,) = struct.unpack_from("<I", stream, at)
            particle.lhcbids += struct.unpack_from(f"<{count}I", stream, at + 4)
            at += 4 + 4 * count
        yield particle


def read_truth(path: Path) -> Iterator[tuple[int, list[Particle]]]:
    """The event number and the particles of each event of an uncompressed MDF file."""
    with path.open("rb") as file:
        while header := file.read(48):
            body = file.read(int.from_bytes(header[:4], "little") - len(header))
            at, number, pieces = 0, 0, {}
            while at < len(body):
                _, size, kind, version, source = struct.unpack_from("<HHBBH", body, at)
                if kind == PARTICLE_BANK:
                    pieces[source] = body[at + 8 : at + size]
                elif kind == ODIN_BANK:
                    (number,) = struct.unpack_from("<I", body, at + (24 if version == 6 else 40))
                at += (size + 3) & ~3
            yield number, list(parse_particles(b"".join(pieces[i] for i in sorted(pieces))))
