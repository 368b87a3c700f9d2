"""Keeps the files and the names of a release: record.py BUILD FOLDER

test/cli/test_compatibility.py then holds every later build to them.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import names

SEED = 2  # with which lines with candidates accept, and there is a luminosity event
SEQUENCE = '''"""A user's sequence: the standard menu, with a line and an algorithm of their own."""

from hlt1_pp import menu
from rossi import algorithms as alg
from rossi import objects, reconstruction
from rossi.functions import both, mass_as
from rossi.masses import KAON
from rossi.units import GeV, MeV, mm, um
from rossi.variables import charge, doca, pt

pairs = objects.displaced_pairs().where(
    charge == 0, pt > 1 * GeV, doca < 0.2 * mm, both(pt > 300 * MeV), mass_as(KAON, KAON) < 6 * GeV
)
menu.line("MyPairs", pairs, routing_bits=[14])
menu.line("MyHalf", alg.all_events().selected, prescale=0.5)
menu.run(alg.velo_tracking(hits=reconstruction.velo_hits(), hit_error_mm=50 * um, name="t").tracks)
'''


def write_files(rossi):
    """Into the program's folder."""
    folder, cpu = rossi.folder, ("--backend", "cpu", "--streams", 1)
    (folder / "sequence.py").write_text(SEQUENCE)
    physics = ("--process", "bs2phiphi", "--pileup", 0, "--lumi-share", 0.5, "--seed", SEED)
    rossi("simulate", *physics, "--events", 2, "--output", "events.mdf")
    output = ("--output", "output.mdf", "--compress", "zstd", "--checksum", "--histograms", ".")
    rossi("replay", "events.mdf", "--sequence", "sequence.py", *cpu, *output)
    (folder / f"{SEED}.json").rename(folder / "histograms.json")
    bench = ("bench", "events.mdf", "--sequence", "velo", *cpu, "--repeat", 1, "--scan", "--json")
    (folder / "bench.json").write_text(rossi(*bench))
    next((folder / "profiles").iterdir()).rename(folder / "profile.json")
    shutil.rmtree(folder / "profiles")
    for name in ("events", "output"):
        summary = rossi.json("inspect", f"{name}.mdf")
        listing = rossi.json("inspect", f"{name}.mdf", "--truth")
        contents = json.dumps({"summary": summary, "listing": listing}, separators=(",", ":"))
        (folder / f"{name}.contents.json").write_text(contents + "\n")


def write_names(build, folder):
    lists = folder / "names"
    lists.mkdir()
    for title, survey in names.SURVEYS.items():
        with tempfile.TemporaryDirectory() as scratch:
            found = survey(names.Program(build, Path(scratch)))
        (lists / f"{title}.txt").write_text(names.to_text(found))
    package = build / "share" / "rossi" / "python" / "rossi"
    sys.path.insert(0, str(package.parent))
    (lists / "python.txt").write_text(names.to_text(names.python_names(package)))


def main(build, folder):
    if folder.exists():
        sys.exit(f"{folder} exists, and what a release has stored is never written again")
    folder.mkdir()
    os.environ["ROSSI_PROFILES"] = str(folder / "profiles")
    os.environ.setdefault("ROSSI_PYTHON", sys.executable)
    write_files(names.Program(build, folder))
    write_names(build, folder)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
