"""Lead-lead collisions, and lead on the gas cell."""

from rossi import Menu
from rossi.lines import Setup, beam_gas, ions, technical

setup = Setup(global_event_cut=True, max_scifi_clusters=30_000, max_velo_clusters=60_000)
menu = Menu()
ions.add(menu, setup)
beam_gas.add(menu, setup)
technical.add(menu, setup)
