"""For the fitting scripts: runs the program, reads its dumps, and matches tracks to truth."""

from __future__ import annotations

import csv
import os
import struct
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ROSSI_BUILD", ROOT / "build")) / "rossi"
CONSTANTS = ROOT / "constants"

ODIN_BANK, PARTICLE_BANK = 16, 32
VELO, UT, SCIFI = 2, 3, 5  # the top four bits of an LHCbID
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


def match(lhcbids: Sequence[int], owners: dict[int, list[Particle]]) -> Particle | None:
    """The particle that made 70% of a track's VELO hits and of its SciFi hits.

    A track without VELO hits may also have at most one UT hit of another particle.
    """
    hits = Counter(lhcbid >> 28 for lhcbid in lhcbids)
    shared: dict[Particle, Counter[int]] = defaultdict(Counter)
    for lhcbid in lhcbids:
        for particle in owners.get(lhcbid, ()):
            shared[particle][lhcbid >> 28] += 1
    for particle, own in shared.items():
        pure = all(hits[d] <= 2 or 10 * own[d] >= 7 * hits[d] for d in (VELO, SCIFI))
        if pure and (hits[VELO] >= 3 or own[UT] >= hits[UT] - 1):
            return particle
    return None


def true_particles(events: Path, tracks: dict[str, NDArray[Any]]) -> list[Particle | None]:
    """For each row of a dump of these events' tracks: its particle, or None for a ghost."""
    rows = defaultdict(list)
    for row, event in enumerate(tracks["event"].tolist()):
        rows[event].append(row)
    matches: list[Particle | None] = [None] * len(tracks["event"])
    for event, particles in read_truth(events):
        owners = defaultdict(list)
        for particle in particles:
            for lhcbid in particle.lhcbids:
                owners[lhcbid].append(particle)
        for row in rows[event]:
            matches[row] = match([int(word) for word in tracks["lhcbids"][row].split()], owners)
    return matches
