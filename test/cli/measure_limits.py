"""Measures what input near a limit costs: python test/cli/measure_limits.py [refusals] [growth].

It needs GNU time and Valgrind. It fails if a refusal takes over a second, or if ten times the input
costs over eleven times the work or, where events stream through, more memory. CPU time depends on
the caches and the disk, so where it grows by more than that, instructions are counted and decide.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import mdf
from conftest import Rossi
from limit_cases import PAST_LIMIT, QUADRATIC
from test_limits import cap_memory, instructions

REPEATS = 5
MEMORY_NOISE = 1.05


def run_once(arguments, status, folder, **options):
    report = folder / "time"
    command = ["/usr/bin/time", "-qf%M", "-o", report, Rossi.program, *map(str, arguments)]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert subprocess.run(command, **quiet, **options).returncode == status, arguments[:9]
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, int(report.read_text()) / 1024


def cost(arguments, status, folder, **options):
    """The medians of the CPU seconds and of the peak resident MiB."""
    runs = [run_once(arguments, status, folder, **options) for _ in range(REPEATS)]
    return [sorted(values)[REPEATS // 2] for values in zip(*runs, strict=True)]


def refusals(folder):
    for name, case in PAST_LIMIT.items():
        arguments = case.make(folder / "input")
        seconds, mib = cost(arguments, case.status, folder, preexec_fn=cap_memory)
        print(f"{name:42} {seconds:6.3f} s {mib:5.0f} MiB", flush=True)
        yield seconds <= 1


def streaming_cases(folder):
    events = folder / "events.mdf"
    Rossi()("simulate", "--events", 50, "--seed", 1, "--output", events)
    output = ("--output", folder / "output.mdf", "--force")

    def listed(path, scale):
        path.write_text(f"{events}\n" * 20 * scale)
        return path

    def merge(path, scale):
        with path.open("wb") as file:
            for i in range(50_000 * scale):
                odin = mdf.odin_bank(run=1, event_number=i * 7919 % (50_000 * scale))
                file.write(mdf.record(bytes(odin) + bytes(mdf.Bank(mdf.RICH, payload=bytes(900)))))
        return ("merge", path, *output)

    options = ("--backend", "cpu", "--streams", 2, "--batch", 100, *output)
    return {
        "replay": (lambda path, scale: ("replay", listed(path, scale), *options), 0),
        "inspect": (lambda path, scale: ("inspect", listed(path, scale)), 0),
        "merge": (merge, 0),
    }


def growth(folder):
    streaming = streaming_cases(folder)
    for name, (make, status) in {**streaming, **QUADRATIC}.items():
        small, large = (cost(make(folder / "input", scale), status, folder) for scale in (1, 10))
        ratio = large[0] / small[0]
        times = f"{small[0]:6.3f} s to {large[0]:6.3f} s, x{ratio:4.1f}"
        print(f"{name:42} {times}; {small[1]:4.0f} MiB to {large[1]:4.0f} MiB", flush=True)
        if ratio > 11:
            few, many = (instructions(make(folder / "input", scale), status) for scale in (1, 10))
            ratio = many / few
            print(f"{'':42} {few:.3g} to {many:.3g} instructions, x{ratio:4.1f}", flush=True)
        yield ratio <= 11 and (name not in streaming or large[1] <= MEMORY_NOISE * small[1])


if __name__ == "__main__":
    parts = [part for part in (refusals, growth) if part.__name__ in sys.argv or not sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        verdicts = [verdict for part in parts for verdict in part(Path(scratch))]
    sys.exit(not all(verdicts))
