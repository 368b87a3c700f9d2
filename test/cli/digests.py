"""Digests of all that the trigger computes on a few samples, which test/digests/ stores.

As a program, `digests.py BUILD SAMPLES` renews them and the revision. See scripts/renew-digests.
"""

import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import mdf

ROOT = Path(__file__).resolve().parents[2]
STORE = ROOT / "test" / "digests"
REVISION = ROOT / "configuration" / "revision.h"
DETECTOR_BANKS = (mdf.ODIN, mdf.VELO_PIXELS, mdf.VELO_CLUSTERS, mdf.UT, mdf.SCIFI, mdf.MUON)
DETECTOR_BANKS += (mdf.ECAL_PACKED, mdf.CALO, mdf.PLUME)

# The trigger adds these to a sequence, for its alarms.
MONITORS = ["velo_monitor.sums", "scifi_monitor.sums", "ecal_monitor.loud"]


@dataclass(frozen=True)
class Case:
    sequence: str
    real: str = ""  # a file of the samples
    simulated: str = ""  # or else options of `rossi simulate`
    options: str = ""  # of the trigger
    detector: str = ""  # options of both


CASES = {
    "real": Case("hlt1_pp", real="minbias_scifi_v6.mdf"),
    "real_fast": Case(
        "hlt1_pp_fast", real="minbias.mdf", options="velo_decode.from_super_pixels=true"
    ),
    "real_velo": Case("velo", real="velo_minbias.mdf"),
    "muons": Case("hlt1_pp", simulated="--process=b2kstmumu --events=24 --lumi-share=0.2"),
    "electrons_field_up": Case(
        "hlt1_pp",
        simulated="--process=b2kstee --events=24 --seed=2",
        detector="--polarity=up --run3-cabling",
    ),
    "charm_without_ut": Case("hlt1_pp_no_ut", simulated="--process=d2kpi --events=16 --seed=3"),
    "gas_cell": Case("hlt1_pp", simulated="--process=smog2 --events=16 --seed=4 --all-slots"),
    "lead_menu": Case("hlt1_pbpb", simulated="--events=8 --seed=6 --pileup=1"),
    "extended_menu": Case("hlt1_pp_extended", simulated="--process=b2kstmumu --events=12 --seed=7"),
    "tomography": Case("hlt1_velo_tomography", simulated="--events=12 --seed=8"),
    "velo_halves": Case("velo_halves", real="velo_minbias.mdf"),
    "cosmics_menu": Case("hlt1_cosmics", simulated="--process=z2mumu --events=8 --seed=5"),
    "long_lived": Case(
        str(Path(__file__).with_name("digested_decays.py")),
        simulated="--decay='X[mass=2.5GeV,ctau=100mm] -> mu+ mu-' --events=12 --seed=7",
    ),
}


def digest(data):
    return hashlib.sha256(data).hexdigest()[:12]


class Measurement:
    """`found` has the rows and the digest of each table, in the order that they are made."""

    def __init__(self, program, case, samples, folder):
        self.program, self.folder, self.found = program, folder, {}
        self.events, detector = folder / "in.mdf", case.detector.split()
        if case.real:
            self.events, detector = samples / case.real, ["--geometry", samples / "geometry"]
        else:
            self.run("simulate", *shlex.split(case.simulated), *detector, "--output", self.events)
        self.sequence = case.sequence
        self.replay = ["replay", self.events, *detector, "--sequence", case.sequence]
        self.replay += ["--backend=cpu", *(f"--set={each}" for each in case.options.split())]
        self.add_input()
        self.add_tables()
        self.add_decisions()

    def run(self, *arguments):
        command = [self.program, *map(str, arguments), "--json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def add(self, name, rows, data):
        self.found[name] = f"{rows} {digest(data)}"

    def add_input(self):
        """It tells a change of the simulator from one of the trigger."""
        events = mdf.read(self.events)
        banks = [bytes(bank) for event in events for bank in event.of_type(*DETECTOR_BANKS)]
        self.add("input", len(events), b"".join(banks))

    def add_tables(self):
        algorithms = self.run("algorithms")["algorithms"]
        outputs = {each["name"]: [o["name"] for o in each["outputs"]] for each in algorithms}
        outputs["select"] = ["chosen", "selected"]
        nodes = self.run("inspect", self.sequence, "--configuration")["algorithms"]
        names = [f"{node['name']}.{output}" for node in nodes for output in outputs[node["type"]]]
        names += MONITORS if self.sequence == "hlt1_pp" else []
        dump = self.folder / "dump"
        self.run(*self.replay, "--dump", dump, *(f"--dump-table={name}" for name in names))
        for name in names:
            text = (dump / f"{name}.csv").read_bytes()
            self.add(name, text.count(b"\n") - 1, text)

    def add_decisions(self):
        """From a run of its own, since a dump runs every algorithm on every event."""
        summary = self.run(*self.replay, "--keep-all", "--output", self.folder / "out.mdf")
        events = mdf.read(self.folder / "out.mdf")
        accepting = [event.accepted_lines for event in events]
        for index, line in enumerate(summary["lines"]):
            decisions = [index in lines for lines in accepting]
            self.add(f"line:{line}", sum(decisions), bytes(decisions))
        bits = [bank.payload for event in events for bank in event.of_type(mdf.ROUTING_BITS)]
        self.add("routing_bits", len(bits), b"".join(bits))


def measure(program, case, samples):
    with tempfile.TemporaryDirectory() as folder:
        return Measurement(program, CASES[case], samples, Path(folder)).found


def stored(case):
    path = STORE / f"{case}.txt"
    return (
        dict(line.split(" ", 1) for line in path.read_text().splitlines()) if path.exists() else {}
    )


def differences(old, new):
    """A line for each table that differs, the earliest in the sequence first."""

    def rows(entry):
        return f"{entry.split()[0]} rows" if entry else "absent"

    names = [name for name in {**new, **old} if old.get(name) != new.get(name)]
    return [f"{name}: {rows(old.get(name))} -> {rows(new.get(name))}" for name in names]


def hash_of_store():
    return digest(b"".join(p.name.encode() + p.read_bytes() for p in sorted(STORE.glob("*.txt"))))


def revision():
    """Its number, and the hash of the store that it was made with."""
    number, store = re.findall(r'#define RESULTS_\w+ "?(\w+)', REVISION.read_text())
    return int(number), store


def renew(program, samples):
    if not (samples / "geometry").is_dir():
        sys.exit(f"No real samples in {samples}: set ROSSI_SAMPLES to their folder.")
    found = {case: measure(program, case, samples) for case in CASES}
    for case, tables in found.items():
        for line in differences(stored(case), tables):
            print(f"{case}: {line}")
    for path in STORE.glob("*.txt"):
        path.unlink()
    for case, tables in found.items():
        (STORE / f"{case}.txt").write_text("".join(f"{n} {entry}\n" for n, entry in tables.items()))
    number, store = revision()
    if store == hash_of_store():
        print(f"Nothing has changed: the revision stays {number}.")
        return
    text = REVISION.read_text().replace(f"REVISION {number}", f"REVISION {number + 1}")
    REVISION.write_text(text.replace(f'"{store}"', f'"{hash_of_store()}"'))
    print(f"The revision is now {number + 1}. Commit test/digests/ and configuration/revision.h.")


if __name__ == "__main__":
    renew(Path(sys.argv[1]) / "rossi", Path(sys.argv[2]))
