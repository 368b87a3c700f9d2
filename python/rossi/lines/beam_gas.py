"""Collisions with the residual gas, for aligning the VELO and imaging the beams."""

from rossi import algorithms as alg
from rossi import objects, reconstruction
from rossi.functions import between, count, named, sqrt
from rossi.lines import routing
from rossi.lines.setup import AddLine, Setup, adder
from rossi.menu import Menu
from rossi.units import mm
from rossi.variables import beam1, beam2, centre, downstream, n_hits, n_tracks, upstream, x, y, z

MIN_TRACKS, MIN_TRACKS_AMONG_COLLISIONS = 10, 28


def add_vertex_lines(line: AddLine) -> None:
    """As the `BGIPseudoPVs` lines, with fitted vertices in place of counts of tracks."""
    vertices = objects.primary_vertices().where(
        named("radius", sqrt(x**2 + y**2)) < 3 * mm, n_tracks >= MIN_TRACKS, name="imaging_pvs"
    )
    central = vertices.where(abs(z) < 250 * mm, n_tracks >= MIN_TRACKS_AMONG_COLLISIONS)
    for name, beams, found in (
        ("NoBeam", ~beam1 & ~beam2, vertices),
        ("BeamOne", beam1 & ~beam2, vertices),
        ("BeamTwo", ~beam1 & beam2, vertices),
        ("UpBeamBeam", beam1 & beam2, vertices.where(z < -250 * mm)),
        ("DownBeamBeam", beam1 & beam2, vertices.where(z > 250 * mm)),
        ("IRBeamBeam", beam1 & beam2, central),
    ):
        events = objects.events().where(beams, count(found, "pvs") >= 1)
        line(f"Hlt1BGIPVsCyl{name}", events, routing_bits=[routing.BEAM_IMAGING])


def add_crossing_types(line: AddLine) -> None:
    for name, beams in (
        ("NoBeam", ~beam1 & ~beam2),
        ("BeamOne", beam1 & ~beam2),
        ("BeamTwo", ~beam1 & beam2),
        ("BothBeams", beam1 & beam2),
    ):
        line(f"Hlt1{name}", objects.events().where(beams), postscale=0.001)


def add(menu: Menu, setup: Setup) -> None:
    beam1_alone = objects.events().where(beam1, ~beam2, name="beam1_alone").selected
    menu.line(
        "Hlt1BeamGas",
        objects.velo_tracks().where(between(z, -550 * mm, -300 * mm), n_hits >= 12),
        requires=setup.any_crossing() & beam1_alone,
        postscale=0.001,
        routing_bits=[routing.VELO_ALIGNMENT],
    )

    activity = alg.beam_activity(states=reconstruction.velo_states()).activity
    events = objects.events().beside(activity=activity)
    anywhere = (upstream >= MIN_TRACKS) | (centre >= MIN_TRACKS) | (downstream >= MIN_TRACKS)
    line = adder(menu, setup.any_crossing())
    for name, cuts, prescale in (
        ("NoBeam", ~beam1 & ~beam2 & anywhere, 1),
        ("BeamOne", beam1 & ~beam2 & anywhere, 0.01),
        ("BeamTwo", ~beam1 & beam2 & anywhere, 0.065),
        ("UpBeamBeam", beam1 & beam2 & (upstream >= MIN_TRACKS), 0.001),
        ("DownBeamBeam", beam1 & beam2 & (downstream >= MIN_TRACKS), 0.05),
        ("IRBeamBeam", beam1 & beam2 & (centre >= MIN_TRACKS_AMONG_COLLISIONS), 4e-5),
    ):
        bits = [routing.BEAM_IMAGING]
        kept = 1 if setup.beam_imaging else prescale
        line(f"Hlt1BGIPseudoPVs{name}", events.where(cuts), prescale=kept, routing_bits=bits)
    if setup.beam_imaging:
        add_vertex_lines(line)
        add_crossing_types(line)
