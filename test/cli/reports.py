"""For tests of the output: sequences of a few lines, and what `inspect` reads back."""

LUMINOSITY_EVENT = 1 << 3  # of ODIN's event type

PREAMBLE = """
from rossi import Menu, objects
from rossi.variables import bunch, first, muon, n_hits, p, pt
menu = Menu()
"""


def sequence(folder, lines):
    (folder / "my.py").write_text(PREAMBLE + lines)
    return "--sequence", folder / "my.py"


def listed(rossi, path, **options):
    return rossi.json("inspect", path, "--candidates", **options)["events"]
