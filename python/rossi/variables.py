"""Any name imported from here is a variable: `from rossi.variables import pt, first, is_muon`.

It is looked up when a cut is applied to candidates. `rossi algorithms NAME` lists the columns.
"""

from rossi.expressions import Variable


def __getattr__(name: str) -> Variable:
    if name.startswith("_"):
        raise AttributeError(name)
    return Variable(name)
