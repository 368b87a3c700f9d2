#!/usr/bin/env python3
"""Compares the daemon's rate, through shared memory and through TCP, with that of `rossi bench`.

    scripts/daemon/rate.py run.mdf --geometry geometry/

All three get the same events, held in memory, and build their output without writing it. The input
is first rewritten without checksums and compression, which `bench` does not time either. The
daemon's rate is the feeder's, from the first batch sent to the last one acknowledged. Options that
are not listed here go to the trigger.
"""

import argparse
import socket
import statistics
import tempfile
from pathlib import Path

from processes import background, rossi, start_run, summary_of

KEEP_ALL = """
format: 1
algorithms: [{name: all, type: all_events}]
lines: [{name: All, decision: all.selected}]
"""


def plain_copy(path: Path, events: int, folder: Path) -> Path:
    """Goes round the input until there are enough events."""
    (folder / "all.yaml").write_text(KEEP_ALL)
    rounds = -(-events // rossi("inspect", path)["events"])
    output = folder / "events.mdf"
    rossi(
        "replay",
        *[path] * rounds,
        "--events",
        events,
        "--sequence",
        folder / "all.yaml",
        "--output",
        output,
    )
    return output


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def daemon_rate(feed: list[object], trigger: list[object], folder: Path, shared: bool) -> float:
    endpoint, control = f"tcp://127.0.0.1:{free_port()}", f"ipc://{folder}/control"
    transport = [] if shared else ["--no-shared-memory"]
    with background(
        folder / "log",
        "daemon",
        "--input",
        endpoint,
        "--control",
        control,
        "--discard",
        *trigger,
        *transport,
    ) as daemon:
        start_run(control)
        fed = rossi("feed", *feed, "--bind", endpoint)
        daemon.terminate()
        status = summary_of(daemon)
    if status["events_in"] != fed["events_in"] or bool(status["batches_shared"]) != shared:
        raise SystemExit(f"the events did not come as planned: {status}")
    return float(fed["events_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("file", type=Path)
    parser.add_argument("--events", type=int, default=2000, help="in memory (default: 2000)")
    parser.add_argument("--repeat", type=int, default=10, help="passes over them (default: 10)")
    parser.add_argument("--rounds", type=int, default=3, help="of all three in turn (default: 3)")
    parser.add_argument("--streams", type=int, default=1, help="(default: 1)")
    parser.add_argument("--batch", type=int, default=1000, help="(default: 1000)")
    o, others = parser.parse_known_args()
    trigger: list[object] = ["--streams", o.streams, "--batch", o.batch, *others]
    rounds = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        passes: list[object] = [plain_copy(o.file, o.events, folder), "--repeat", o.repeat]
        print(f"{'events/s':10}{'bench':>10}{'shared':>10}{'TCP':>10}")
        for number in range(1, o.rounds + 1):
            rates = [rossi("bench", *passes, *trigger)["events_per_second"]]
            rates += [
                daemon_rate([*passes, "--batch", o.batch], trigger, folder, shared)
                for shared in (True, False)
            ]
            print(f"round {number:<4}" + "".join(f"{rate:10.0f}" for rate in rates), flush=True)
            rounds.append(rates)
    shares = [statistics.median(rates[i] / rates[0] for rates in rounds) for i in range(3)]
    print(f"{'median':10}" + "".join(f"{share:10.1%}" for share in shares))


if __name__ == "__main__":
    main()
