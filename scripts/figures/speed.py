"""Rates and times on a CPU, and the counts that stand in for them where there is no GPU."""

from __future__ import annotations

import os
import statistics
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import physics
import rate as daemon
from events import GEOMETRY, REAL, SCRATCH, simulated
from page import Table
from processes import rossi

ROUNDS = 3
ONE_CORE = ("--backend", "cpu", "--streams", 1)
STAGES = {
    "SciFi seeding": ("scifi_seeding",),
    "VELO tracking": ("velo_tracking",),
    "forward tracking": ("scifi_forward",),
    "SciFi decoding": ("scifi_decode",),
    "the other decoders": ("velo_decode", "ut_decode", "muon_decode", "ecal_decode"),
    "matching": ("scifi_matching", "scifi_matching_2"),
    "downstream tracking": ("downstream_tracking",),
}
HOT_KERNELS = 5


def rate_of(*command: object) -> float:
    return float(rossi(*command)["events_per_second"])


def in_turn(cases: dict[Any, Callable[[], float]]) -> dict[Any, float]:
    """Medians over rounds of all cases, so that a change of the machine's pace hits them alike."""
    rounds = [[case() for case in cases.values()] for _ in range(ROUNDS)]
    return dict(zip(cases, map(statistics.median, zip(*rounds))))


def rate() -> Table:
    backends = [d["backend"] for d in rossi("devices")["devices"] if d["backend"][:4] == "cpu-"]
    sequences = ("hlt1_pp", "hlt1_pp_fast", "velo")

    def bench(sequence: str, backend: str) -> float:
        events = 200 if backend == "cpu-scalar" else 1000
        options = ("--sequence", sequence, "--backend", backend, "--events", events, "--repeat", 2)
        return rate_of("bench", *REAL, *options)

    rates = in_turn({(s, b): partial(bench, s, b) for s in sequences for b in backends})
    rows = [[f"`{s}`", *(f"{rates[s, b]:.0f}" for b in backends)] for s in sequences]
    return [["sequence", *(f"`{b}`" for b in backends)], *rows]


def ways() -> Table:
    file = simulated(1000, *GEOMETRY)
    bench = partial(rate_of, "bench", *GEOMETRY, "--backend", "cpu", "--repeat", 2)
    served = partial(daemon.daemon_rate, [file, "--repeat", 3], [*ONE_CORE, *GEOMETRY], SCRATCH)
    rates = in_turn(
        {
            "`bench`": partial(bench, file),
            "`bench` on two streams": partial(bench, file, "--streams", 2, "--batch", 100),
            "`replay` from a cached file": partial(rate_of, "replay", file, *GEOMETRY, *ONE_CORE),
            "`daemon`, through shared memory": partial(served, shared=True),
            "`daemon`, through TCP": partial(served, shared=False),
            "`simulate`": partial(
                rate_of, "simulate", "--events", 200, "--streams", 1, "--output", os.devnull
            ),
        }
    )
    return [["", "events/s"], *([name, f"{value:.0f}"] for name, value in rates.items())]


def stages() -> Table:
    summary = rossi("bench", *REAL, *ONE_CORE, "--events", 1000, "--repeat", 5)
    seconds = Counter({s: sum(summary["algorithms"][n] for n in STAGES[s]) for s in STAGES})
    rows = [*seconds.most_common(), ("all else", summary["seconds"] - sum(seconds.values()))]
    events = summary["events_in"] * summary["repeat"]
    return [["", "µs an event"], *([name, f"{1e6 * time / events:.0f}"] for name, time in rows)]


def pile_up() -> Table:
    found = ["VELO tracks found", "primary vertices found", "long tracks found above 5 GeV"]
    found += ["long ghosts"]
    table: Table = [["collisions", "ms an event", "MB of pool", *found, "accepted", "flagged"]]
    for pileup, events in ((3.8, 400), (7.6, 400), (15, 200), (30, 100), (57, 40), (76, 40)):
        file = simulated(events, "--pileup", pileup)
        timed, judged = rossi("bench", file, *ONE_CORE, "--repeat", 3), physics.replay(file)
        cost = 1e3 / timed["events_per_second"], timed["pool_bytes_per_event"] / 1e6
        shares = [physics.figure(judged, name) for name in found]
        outcome = f"{judged['events_accepted']} of {events}", judged["events_flagged"]
        table.append([pileup, *(f"{each:.2f}" for each in cost), *shares, *outcome])
    return table


def idle_threads() -> Table:
    with mock.patch.dict(os.environ, ROSSI_SIMT="fibres=own,warp=32"):
        use = rossi("bench", *REAL, "--backend", "simt", "--repeat", 1)["thread_use"]
    keys = ("share", "busy_in_warp", "busy_in_block")
    hot = sorted(use, key=lambda kernel: -use[kernel]["share"])[:HOT_KERNELS]
    rows = [[f"`{kernel}`", *(f"{use[kernel][key]:.0%}" for key in keys)] for kernel in hot]
    return [["kernel", *(f"`{key}`" for key in keys)], *rows]


def launches() -> Table:
    summary = rossi("bench", *REAL, "--backend", "simt", "--repeat", 1)
    keys = ("host_waits_per_batch", "launches_per_batch", "fills_per_batch")
    rows = [[f"`{key}`", f"{summary[key]:.0f}"] for key in keys]
    return [["JSON key", "`hlt1_pp`"], *rows]
