"""For alignment with straight tracks. No line depends on a track's momentum."""

from rossi import Menu
from rossi.lines import Setup, activity, beam_gas, photons, technical
from rossi.lines.setup import adder

setup = Setup()
menu = Menu()
activity.add(menu, prescale=0.005)
photons.add_photons(adder(menu, setup.colliding()))
beam_gas.add(menu, setup)
technical.add(menu, setup)
