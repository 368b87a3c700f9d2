"""Collisions with the residual gas, for aligning the VELO and imaging the beams."""

from rossi import algorithms as alg
from rossi import objects, reconstruction
from rossi.functions import between
from rossi.lines import routing
from rossi.lines.setup import Setup, adder
from rossi.menu import Menu
from rossi.units import mm
from rossi.variables import beam1, beam2, centre, downstream, n_hits, upstream, z

MIN_TRACKS, MIN_TRACKS_AMONG_COLLISIONS = 10, 28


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
        line(f"Hlt1BGIPseudoPVs{name}", events.where(cuts), prescale=prescale, routing_bits=bits)
