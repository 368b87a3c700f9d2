"""A user's sequence: the standard menu, with a line and an algorithm of their own."""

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
