"""What `rossi calibrate` finds in 2000 events, and mends. It fails if an aim is missed."""

from __future__ import annotations

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from events import SCRATCH, UNSEEN_SEED
from page import Table
from processes import PROGRAM, rossi

BEAM, HALF_A = (0.6, -0.8), (0.1, -0.05)
HALF_LAYERS = [0.5 if 0xB4693A >> i & 1 else -0.5 for i in range(24)]
MOVED_BEAM = ["move:beam,x={},y={}".format(*BEAM)]
BROKEN = [
    "hot:ecal,count=5",
    "hot:ecal,count=5,seed=2,occupancy=0.02",
    *MOVED_BEAM,
    "move:velo_half,id=1,x={},y={}".format(*HALF_A),
    *(f"move:scifi_half_layer,id={i},x={x}" for i, x in enumerate(HALF_LAYERS)),
]
EVENTS = {"minbias": 2000, "bs2phiphi": 1000}


def simulate(name: str, process: str, faults: list[str]) -> tuple[Path, Any]:
    path = SCRATCH / f"{name}_{process}.mdf"
    options = ["--process", process, "--events", EVENTS[process], "--seed", UNSEEN_SEED]
    options += ["--output", path, "--true-geometry", path.with_suffix("")]
    return path, rossi("simulate", *options, *(f"--fault={fault}" for fault in faults))


def largest_misses(found: Any) -> list[float]:
    """Of the beam, the VELO's halves and the SciFi, in micrometres."""
    places = [found["beam"], found["velo_halves"]["A"], found["velo_halves"]["C"]]
    beam, *halves = (
        max(abs(place[axis]["applied"] - true) for axis, true in zip("xy", truth))
        for place, truth in zip(places, (BEAM, HALF_A, (0, 0)))
    )
    scifi = max(
        abs(q["x"]["applied"] - HALF_LAYERS[2 * q["layer"] + (q["side"] == "A")])
        for q in found["scifi_quarters"]
    )
    return [1000 * miss for miss in (beam, max(halves), scifi)]


def replay(*options: object) -> Any:
    """Its status is 1 if it raised an alarm."""
    command = [str(PROGRAM), "replay", "--validate", "--json", *map(str, options)]
    return json.loads(subprocess.run(command, capture_output=True).stdout)


def shares(minbias: Path, signal: Path, *options: object) -> list[float]:
    rate, report = replay(minbias, *options), replay(signal, *options)
    checked = report["validation"]
    return [
        *(run["events_accepted"] / run["events_in"] for run in (rate, report)),
        checked["tracks"]["long"]["categories"]["long"]["efficiency"]["rate"],
        checked["pvs"]["efficiency"]["rate"],
    ]


def table() -> Table:
    (minbias, truth), (signal, _) = (simulate("broken", process, BROKEN) for process in EVENTS)
    (sound, _), (sound_signal, _) = (simulate("sound", process, MOVED_BEAM) for process in EVENTS)
    known = ("--geometry", sound.with_suffix(""))
    assert not rossi("calibrate", sound, *known, "--output", SCRATCH / "same")["changed"]
    found = rossi("calibrate", minbias, "--output", SCRATCH / "calibrated")
    hot = {cell for fault in truth["faults"][:2] for cell in fault["ids"]}
    assert set(found["hot_channels"]["ecal"]) == hot
    misses = largest_misses(found)
    assert all(miss < aim for miss, aim in zip(misses, (10, 10, 50))), misses

    best, stale = shares(sound, sound_signal, *known), shares(minbias, signal)
    mended = shares(minbias, signal, "--geometry", SCRATCH / "calibrated")
    # Moved sensors round their hits differently, which alone changes a point of the signal. So the
    # aims are held against the same hits with their true geometry.
    shutil.copy(SCRATCH / "calibrated/masked_channels.txt", minbias.with_suffix(""))
    true = shares(minbias, signal, "--geometry", minbias.with_suffix(""))
    assert abs(mended[0] / true[0] - 1) < 0.1, (mended, true)
    assert all(abs(a - b) < 0.01 for a, b in zip(mended[1:], true[1:])), (mended, true)
    names = ("minimum bias accepted", "`bs2phiphi` accepted", "its long tracks", "its vertices")
    rows = zip(names, best, stale, mended, true)
    parts = zip(("the beam", "a VELO half", "a SciFi quarter"), (800, 100, 500), misses)
    return [
        ["", "sound", "broken", "calibrated", "with the true geometry"],
        *([name, *(f"{x:.1%}" for x in row)] for name, *row in rows),
        *([f"largest error of {name}, µm", "", was, f"{now:.1f}", ""] for name, was, now in parts),
        ["hot ECal cells that are not masked", "", len(hot), 0, ""],
    ]
