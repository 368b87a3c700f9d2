"""Checks the alarms on many events: python scripts/alarms.py ROSSI [--samples DIR].

No sound run may raise one, and each fault must raise its own within 500 events. It takes about ten
minutes of one core. test/cli/test_alarms.py has short forms of the same cases.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SIGNALS = [
    "bs2phiphi",
    "b2kstmumu",
    "b2kstee",
    "bs2gammagamma",
    "d2kpi",
    "jpsi2mumu",
    "z2mumu",
    "smog2",
]
PP = ["hlt1_pp"]

# The options of `rossi simulate`, and the sequences that must stay quiet on its events.
SOUND = [
    ("--events 4000", [*PP, "hlt1_pp_fast", "hlt1_pbpb", "velo"]),
    *((f"--events 2000 --process {process}", PP) for process in SIGNALS),
    ("--events 2000 --fault usual_fill", PP),
    ("--events 500 --fault usual_fill --run3-cabling --polarity up", [*PP, "hlt1_cosmics"]),
    ("--events 2000 --pileup 1", [*PP, "hlt1_cosmics"]),
    ("--events 1000 --pileup 1 --process bs2gammagamma --run3-cabling", PP),
    ("--events 500 --pileup 30", [*PP, "hlt1_pp_gec", "hlt1_pbpb"]),
    ("--events 60 --pileup 76", ["hlt1_pbpb"]),
    ("--events 1000 --pileup 0 --fault usual_fill", [*PP, "hlt1_cosmics"]),
    ("--events 1000 --pileup 0 --process smog2", [*PP, "hlt1_pbpb"]),
    ("--events 500 --all-slots", PP),
    ("--events 300 --beam-x 0.7 --beam-y -0.7", PP),
    ("--events 300 --fault magnet_off", ["hlt1_magnet_off"]),
    ("--events 300 --fault open_velo", [*PP, "hlt1_pp_velo_open"]),
]

# Each follows a sound start, and must raise an alarm of this kind and subject.
SOUND_START, MOST_EVENTS = 333, 500
FAULTS = [
    ("silent:velo", "absent velo"),
    ("silent:ut,count=18", "sources ut"),
    ("error:scifi,count=24", "sources scifi"),
    ("hot:ecal,id=1234,share=0.1", "hot_channel ecal 1234"),
    ("magnet_off", "collapse momenta"),
    ("move:velo_half,id=1,x=0.1", "misaligned velo"),
    ("move:velo_half,id=0,y=0.1", "misaligned velo"),
    ("move:scifi_half_layer,id=9,x=0.5", "misaligned scifi"),
]


class Trial:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder, self.seed = program, folder, 100

    def simulate(self, name: str, options: str) -> Path:
        self.seed += 1
        path = self.folder / name
        words = [*options.split(), f"--seed={self.seed}", f"--output={path}", "--force", "--json"]
        subprocess.run([self.program, "simulate", *words], check=True, stdout=subprocess.DEVNULL)
        return path

    def alarms(self, *arguments: object) -> list[dict[str, Any]]:
        command = [str(self.program), "replay", *map(str, arguments), "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        if not done.stdout:
            sys.exit(done.stderr)
        return list(json.loads(done.stdout)["alarms"])

    def stays_quiet(self, case: str, *arguments: object) -> bool:
        raised = [f"{a['message']} ({a['evidence']})" for a in self.alarms(*arguments)]
        print(f"{case}: {'; '.join(raised) or 'quiet'}", flush=True)
        return not raised

    def sound_runs(self) -> Iterator[bool]:
        for options, sequences in SOUND:
            path = self.simulate("sound.mdf", options)
            for sequence in sequences:
                yield self.stays_quiet(f"{sequence} on {options}", path, "--sequence", sequence)

    def real_samples(self, samples: Path) -> Iterator[bool]:
        geometry = f"--geometry={samples / 'geometry'}"
        for name in ("minbias.mdf", "minbias_scifi_v6.mdf", "minbias.mep"):
            yield self.stays_quiet(f"{name}, 100 times", *[samples / name] * 100, geometry)
        for name in ("velo_minbias.mdf", "velo_upgrade2.mdf"):
            files = [samples / name] * 10
            yield self.stays_quiet(f"{name}, 10 times", *files, geometry, "--sequence=velo")

    def faulty_runs(self) -> Iterator[bool]:
        start = self.simulate("start.mdf", f"--events {SOUND_START}")
        for fault, expected in FAULTS:
            path = self.simulate("faulty.mdf", f"--events {MOST_EVENTS} --fault {fault}")
            raised = {f"{a['kind']} {a['subject']}": a["event"] for a in self.alarms(start, path)}
            found = ", ".join(f"{name} at event {event}" for name, event in raised.items())
            print(f"{fault}: {found or 'no alarm'}", flush=True)
            yield expected in raised


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--samples", type=Path, help="the folder of real samples")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(options.program.resolve(), Path(folder))
        verdicts = [*trial.faulty_runs(), *trial.sound_runs()]
        verdicts += trial.real_samples(options.samples) if options.samples else []
    print(f"alarms: {len(verdicts)} cases, {verdicts.count(False)} wrong")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
