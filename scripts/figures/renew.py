"""Measures and rewrites tables of docs/performance.md. Run it through scripts/renew-figures."""

from __future__ import annotations

import datetime
import os
import subprocess
import sys
from collections.abc import Callable

import clue
import mending
import physics
import speed
import split
from page import PAGE, README, ROOT, Table, headline, markdown, rewrite
from processes import rossi

import host

COUNTS: dict[str, Callable[[], Table]] = {
    "tracks": physics.tracks,
    "velo": physics.velo,
    "simulated-tracks": physics.simulated_tracks,
    "lines": physics.lines,
    "calibration": mending.table,
    "simulator": physics.simulator,
    "launches": speed.launches,
    "idle-threads": speed.idle_threads,
    "clue-showers": clue.separation,
    "split-resolution": split.resolution,
}
TIMINGS: dict[str, Callable[[], Table]] = {
    "rate": speed.rate,
    "ways": speed.ways,
    "stages": speed.stages,
    "pile-up": speed.pile_up,
    "host": host.table,
    "clue-speed": clue.speed,
    "clue-dbscan": clue.against_dbscan,
    "split-speed": split.speed,
}
TABLES = {**TIMINGS, **COUNTS, "pythia": physics.pythia}
GROUPS = {"counts": COUNTS, "timings": TIMINGS}


def provenance(timed: bool) -> str:
    commit = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "--short", "HEAD"], text=True)
    text = f"Measured on {datetime.date.today()} at commit {commit.strip()}"
    if timed:
        cpu = next(d for d in rossi("devices")["devices"] if d["backend"].startswith("cpu-"))
        text += f", on {cpu['name']} ({os.cpu_count()} cores, `{cpu['backend']}`)"
    return text + "."


def main(words: list[str]) -> None:
    names = [name for word in words for name in GROUPS.get(word, [word])] or [*TIMINGS, *COUNTS]
    for name in names:
        if name not in TABLES:
            sys.exit(f"There is no table '{name}'. Choose from: {', '.join([*GROUPS, *TABLES])}")
    for name in names:
        text = f"{markdown(TABLES[name]())}\n{provenance(name in TIMINGS)}\n"
        rewrite(PAGE, name, text)
        print(f"{name}:\n{text}", flush=True)
    rewrite(README, "headline", headline())


if __name__ == "__main__":
    main(sys.argv[1:])
