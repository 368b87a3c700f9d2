"""Builds configurations for the Rossi trigger.

    from rossi import Menu, algorithms as alg

    menu = Menu()
    menu.line("Hlt1Passthrough", alg.all_events().selected, prescale=1e-4)

`rossi.read`, `rossi.trigger` and `rossi.read_tuple` give Awkward Arrays, and need that package.
`rossi.algorithms` and `rossi.tables` are generated from the C declarations by the build.
`rossi.clue` and `rossi.split` run the shipped plug-ins on NumPy arrays. `rossi.CLUE` is the
first as a scikit-learn estimator, and `rossi.plot_decision_graph` helps to choose its cuts.
"""

import importlib
from typing import TYPE_CHECKING

from rossi.candidates import Candidates
from rossi.errors import ConfigurationError, require
from rossi.graph import EventList, Table
from rossi.menu import Menu

if TYPE_CHECKING:
    from rossi.analysis.events import read as read
    from rossi.analysis.events import trigger as trigger
    from rossi.analysis.tuples import read_tuple as read_tuple
    from rossi.arrays import clue as clue
    from rossi.arrays import split as split
    from rossi.clustering import CLUE as CLUE
    from rossi.decision_graph import plot_decision_graph as plot_decision_graph
else:

    def __getattr__(name):
        """These are imported on first use, so that sequences need only the standard library."""
        if name in ("read", "trigger"):
            return getattr(importlib.import_module("rossi.analysis.events"), name)
        if name == "read_tuple":
            require("reading a tuple", "pyarrow")
            return importlib.import_module("rossi.analysis.tuples").read_tuple
        if name in ("clue", "split"):
            return getattr(importlib.import_module("rossi.arrays"), name)
        if name == "CLUE":
            require("rossi.CLUE", "sklearn")
            return importlib.import_module("rossi.clustering").CLUE
        if name == "plot_decision_graph":
            require("a decision graph", "matplotlib")
            return importlib.import_module("rossi.decision_graph").plot_decision_graph
        raise AttributeError(f"module 'rossi' has no attribute '{name}'")


__all__ = ["Candidates", "ConfigurationError", "EventList", "Menu", "Table"]
