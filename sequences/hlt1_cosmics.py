"""Without beams: any track or cluster in one detector."""

from rossi import Menu
from rossi.lines import Setup, activity, technical

menu = Menu()
activity.add(menu)
technical.add_timing_lines(menu, Setup())
technical.add_fault_lines(menu)
technical.passthrough(menu)
