"""Builds configurations for the Rossi trigger.

    from rossi import Menu, algorithms as alg

    menu = Menu()
    menu.line("Hlt1Passthrough", alg.all_events().selected, prescale=1e-4)

`rossi.algorithms` and `rossi.tables` are generated from the C declarations by the build.
"""

from rossi.candidates import Candidates
from rossi.errors import ConfigurationError
from rossi.graph import EventList, Table
from rossi.menu import Menu

__all__ = ["Candidates", "ConfigurationError", "EventList", "Menu", "Table"]
