#!/usr/bin/env python3
"""Takes a million events through one daemon, in runs of alternating polarity.

Each run has a few simulated collisions, whose decisions depend on the polarity, among events with
only an ODIN bank. The script checks that every event is counted once, that the daemon's memory and
descriptors stay flat, and that each run's output equals a replay of that run alone.
"""

import argparse
import struct
import tempfile
import time
from pathlib import Path
from typing import Any

from processes import background, rossi, start_run, summary_of

SEQUENCE = """
from rossi import Menu, lines, objects
from rossi.variables import charge, pt

menu = Menu()
menu.line("Positive", objects.tracks().where((charge > 0) & (pt > 600)))
menu.line("Negative", objects.tracks().where((charge < 0) & (pt > 600)))
lines.passthrough(menu, prescale=0.03)
"""
COLLISIONS = 4
POLARITIES = {"down": -1, "up": 1}
BEAMLINE_MM = (0.0, 0.0)
MAX_GROWTH = 0.05  # of the resident memory, from the second quarter of the runs to the last

RECORD_HEADER = struct.Struct("<4I4B4I3I")
BANK_HEADER = struct.Struct("<HHBBH")
ODIN = struct.Struct("<6I2IQ")  # version 7: the run comes first, the event number last
ODIN_TYPE = 16


def banks_without_odin(path: Path) -> list[bytes]:
    """For each event of the file."""
    data, events, offset = path.read_bytes(), [], 0
    while offset < len(data):
        end, banks = offset + RECORD_HEADER.unpack_from(data, offset)[0], b""
        offset += RECORD_HEADER.size
        while offset < end:
            _, size, kind, _, _ = BANK_HEADER.unpack_from(data, offset)
            size += -size % 4
            banks += data[offset : offset + size] if kind != ODIN_TYPE else b""
            offset += size
        events.append(banks)
    return events


def record(run: int, number: int, banks: bytes) -> bytes:
    odin = BANK_HEADER.pack(0xCBCB, BANK_HEADER.size + ODIN.size, ODIN_TYPE, 7, 0)
    body = odin + ODIN.pack(run, *[0] * 7, number) + banks
    size = RECORD_HEADER.size + len(body)
    return RECORD_HEADER.pack(size, size, size, 0, 0, 0x37, 1, 0, 0, 0, 0, 0, run, 0, 0) + body


def polarity_of(run: int) -> str:
    return list(POLARITIES)[run % 2]


def write_runs(folder: Path, runs: range, events: int) -> None:
    collisions = {}
    for name in POLARITIES:
        rossi(
            "simulate",
            "--process",
            "minbias",
            "--events",
            COLLISIONS,
            "--seed",
            1,
            "--polarity",
            name,
            "--output",
            folder / name,
        )
        collisions[name] = banks_without_odin(folder / name)
    for run in runs:
        (conditions := folder / "conditions" / str(run)).mkdir(parents=True)
        (conditions / "polarity.bin").write_bytes(struct.pack("<f", POLARITIES[polarity_of(run)]))
        (conditions / "beamline.bin").write_bytes(struct.pack("<2f", *BEAMLINE_MM))
        full = {
            i * events // COLLISIONS: banks for i, banks in enumerate(collisions[polarity_of(run)])
        }
        (folder / f"{run}.mdf").write_bytes(
            b"".join(record(run, number, full.get(number, b"")) for number in range(events))
        )


def resources_of(pid: int) -> tuple[float, int]:
    """Resident megabytes, and open descriptors."""
    fields = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return int(fields["VmRSS"].split()[0]) / 1024, len(list(Path(f"/proc/{pid}/fd").iterdir()))


def serve(
    folder: Path, runs: range, trigger: list[object]
) -> tuple[Any, Any, dict[int, tuple[float, int]]]:
    """The summaries of the feeder and of the daemon, and the daemon's resources by run."""
    endpoint, control, resources = f"ipc://{folder}/events", f"ipc://{folder}/control", {}
    options = (
        "--control",
        control,
        "--conditions",
        folder / "conditions",
        "--output",
        folder / "out.mdf",
    )
    with background(
        folder / "daemon.log", "daemon", "--input", endpoint, *options, *trigger
    ) as daemon:
        start_run(control)
        with background(
            folder / "feed.log",
            "feed",
            *(folder / f"{run}.mdf" for run in runs),
            "--bind",
            endpoint,
        ) as feeder:
            while feeder.poll() is None:
                status = rossi("ctl", control, "status", "--timeout", 60)
                require(status["state"] == "RUNNING", f"the daemon runs on: {status['error']}")
                resources[status["run"]] = resources_of(daemon.pid)
                time.sleep(0.1)
            daemon.terminate()
            return summary_of(feeder), summary_of(daemon), resources


def require(holds: bool, claim: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {claim}")


def check_resources(resources: dict[int, tuple[float, int]], n_runs: int) -> None:
    peaks = []
    for quarter in range(4):
        seen = [used for run, used in resources.items() if 4 * (run - 1) // n_runs == quarter]
        require(bool(seen), "the soak is long enough to be watched")
        megabytes, descriptors = map(max, zip(*seen))
        peaks.append((megabytes, descriptors))
        print(f"quarter {quarter + 1}: at most {megabytes:.1f} MB, {descriptors} descriptors")
    require(peaks[3][0] <= (1 + MAX_GROWTH) * peaks[1][0], "memory is flat")
    require(peaks[3][1] <= peaks[1][1] + 2, "descriptors are flat")  # one may be a file just opened


def check_runs(folder: Path, runs: range, trigger: list[object], status: Any) -> None:
    def replay(run: int, polarity: str) -> tuple[Any, bytes]:
        summary = rossi(
            "replay",
            folder / f"{run}.mdf",
            *trigger,
            "--polarity",
            polarity,
            "--output",
            folder / "alone.mdf",
            "--force",
        )
        return summary, (folder / "alone.mdf").read_bytes()

    require(replay(1, "down")[1] != replay(1, "up")[1], "the polarity shows in the output")
    summaries = []
    for run in runs:
        summary, expected = replay(run, polarity_of(run))
        (written,) = folder.glob(f"out_{run:010}_*.mdf")
        require(written.read_bytes() == expected, f"run {run} equals its replay")
        summaries.append(summary)
    for key in ("events_in", "events_accepted", "events_rejected", "events_flagged", "bytes_out"):
        require(status[key] == sum(summary[key] for summary in summaries), f"{key} adds up")
        print(f"{key}: {status[key]}")
    for line, count in status["lines"].items():
        require(count == sum(summary["lines"][line] for summary in summaries), f"{line} adds up")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=101)
    parser.add_argument("--events", type=int, default=10_000, help="in each run")
    o = parser.parse_args()
    runs = range(1, o.runs + 1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_runs(folder, runs, o.events)
        (folder / "soak.py").write_text(SEQUENCE)
        rossi(
            "replay",
            folder / "1.mdf",
            "--sequence",
            folder / "soak.py",
            "--output",
            folder / "soak",
        )
        trigger: list[object] = ["--sequence", folder / "soak.yaml", "--streams", 2]
        fed, status, resources = serve(folder, runs, trigger)
        require(
            fed["events_acknowledged"] == status["events_in"] == o.runs * o.events,
            "every event is counted once",
        )
        print(f"{status['events_in']} events in {o.runs} runs took {fed['seconds']:.1f} s")
        check_resources(resources, o.runs)
        check_runs(folder, runs, trigger, status)
    print("Every run equals its replay, the counts are exact, and memory is flat.")


if __name__ == "__main__":
    main()
