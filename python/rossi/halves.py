"""Primary vertices as each half of the VELO sees them, for closing it and watching it."""

from typing import Literal

from rossi import algorithms as alg
from rossi import reconstruction, tables
from rossi.errors import ConfigurationError
from rossi.menu import Menu
from rossi.units import mm

REACH = 0.2 * mm  # of a half's vertices from the beam, which both halves together have found


def primary_vertices(side: Literal["A", "C"]) -> tables.PrimaryVertices:
    """Side A is at positive x."""
    if side not in ("A", "C"):
        raise ConfigurationError(f"the VELO's sides are 'A' and 'C', not {side!r}")
    halves = alg.velo_halves(hits=reconstruction.velo_hits(), tracks=reconstruction.velo_tracks())
    return alg.pv_finder(
        states=reconstruction.velo_states(),
        among=halves.side_a if side == "A" else halves.side_c,
        beam_width_mm=REACH,
        name=f"pvs_{side.lower()}",
    ).pvs


def offsets() -> tables.VertexOffsets:
    """Where side A sees each collision, less where side C does."""
    first, second = primary_vertices("A"), primary_vertices("C")
    return alg.pv_offsets(first=first, second=second, name="half_offsets").offsets


def add(menu: Menu) -> None:
    """Fills their histograms. Alarms, dumps and validation still take the whole VELO's vertices."""
    menu.run(reconstruction.primary_vertices(), offsets())
    menu.show(reconstruction.primary_vertices())
