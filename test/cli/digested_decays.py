"""A sequence for the stored digests, with the algorithms that no shipped menu has."""

from rossi import Menu, objects
from rossi.decays import combine
from rossi.variables import chi2, pt

muons = objects.long_lived_muons(in_pairs=True)
hard = objects.long_lived_tracks().where(pt > 1000)
menu = Menu()
menu.line("Dimuons", combine("X -> mu+ mu-", muons, max_doca=30).where(chi2 < 100))
menu.line("Overlapping", combine("X -> pi+ pi-", hard, hard.where(pt > 1500), max_doca=5))
