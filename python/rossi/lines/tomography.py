"""Collisions with the VELO's own matter, for mapping where it is."""

from rossi import algorithms as alg
from rossi import objects, reconstruction
from rossi.candidates import Candidates
from rossi.functions import between
from rossi.menu import Menu
from rossi.units import mm
from rossi.variables import sound, z


def material_vertices() -> Candidates:
    return Candidates(alg.material_vertices(states=reconstruction.velo_states()).vertices)


def add(menu: Menu) -> None:
    """The lines take any crossing, with the VELO open or closed."""
    timed = objects.events().where(sound, name="sound_timing").selected
    for name, start, prescale in (
        ("Downstreamz", 300 * mm, 0.5),
        ("_DWFS", 700 * mm, 1),  # around the downstream wake-field suppressor
        ("_zIntegrated", -550 * mm, 0.01),
    ):
        vertices = material_vertices().where(between(z, start, 1000 * mm))
        menu.line(f"Hlt1MaterialVertexSeeds{name}", vertices, requires=timed, prescale=prescale)
