"""The host's own work for a GPU, timed with a stand-in driver whose kernels do nothing."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from unittest import mock

from events import GEOMETRY, SAMPLES, SCRATCH
from page import ROOT, Table
from processes import rossi

BUILD = Path(os.environ["ROSSI_BUILD"])


def stand_in() -> dict[str, str]:
    """Its environment. The modules that it loads may be empty."""
    home = SCRATCH / "home"
    (home / "cuda").mkdir(parents=True)
    for part in ("sequences", "constants", "migrations"):
        (home / part).symlink_to(BUILD / "share/rossi" / part)
    for kernel in rossi("devices")["kernels"]:
        (home / "cuda" / f"{kernel['module']}.fatbin").touch()
    driver = str(BUILD / "test/stand_in/cuda.so")
    return {
        "ROSSI_HOME": str(home),
        "ROSSI_CUDA_DRIVER": driver,
        "STAND_IN_IDLE": "1",
        "STAND_IN_THREADS": "1",
    }


def rejected_packet() -> Path:
    """The real events that no line accepts, as a production MEP."""
    sys.path.append(str(ROOT / "test/cli"))
    mdf = __import__("mdf")
    rossi("replay", SAMPLES / "minbias.mdf", *GEOMETRY, "--output", SCRATCH / "accepted.mdf")
    accepted = {event.number for event in mdf.read(SCRATCH / "accepted.mdf")}
    events = [event for event in mdf.read(SAMPLES / "minbias.mdf") if event.number not in accepted]
    (SCRATCH / "rejected.mep").write_bytes(mdf.production_mep(events))
    return SCRATCH / "rejected.mep"


def table() -> Table:
    inputs = {"none": rejected_packet(), "one in ten": SAMPLES / "minbias.mep"}
    options = (
        "--backend",
        "cuda",
        "--streams",
        1,
        "--events",
        1000,
        "--memory",
        800,
        "--repeat",
        3,
    )
    rows: Table = [["events accepted", "µs an event", "`driver_calls_per_batch`"]]
    with mock.patch.dict(os.environ, stand_in()):
        for name, path in inputs.items():
            summary = rossi("bench", path, *GEOMETRY, *options)
            time, calls = 1e6 / summary["spread"]["median"], summary["driver_calls_per_batch"]
            rows.append([name, f"{time:.1f}", f"{calls:.0f}"])
    return rows
