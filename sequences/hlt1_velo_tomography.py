"""For mapping the VELO's matter: vertices in it, beam gas and technical lines."""

from rossi import Menu
from rossi.lines import Setup, beam_gas, technical, tomography

setup = Setup()
menu = Menu()
tomography.add(menu)
beam_gas.add(menu, setup)
technical.add(menu, setup)
