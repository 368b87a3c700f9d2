"""Decays in the magnet, whose daughters leave hits in the SciFi tracker alone."""

from rossi import algorithms as alg
from rossi import objects, reconstruction, tables
from rossi.candidates import Candidates
from rossi.expressions import Expression
from rossi.functions import cone, named, sqrt
from rossi.units import GeV, mm
from rossi.variables import candidate, x, y, z

SEED_Z = 8613 * mm  # where a seed's state is given
# The field behind that turns a seed by its bend times this length, as if at one z.
FRINGE_LENGTH, FRINGE_Z = 2300 * mm, 9600 * mm


def scifi_pairs() -> Candidates:
    """Of any charges, from z = 2.5 to 8.5 m. A daughter has its `seed.…`."""
    seeds, long_tracks = reconstruction.scifi_seeds(), reconstruction.long_tracks(with_ut=True)
    pairs = alg.scifi_pairs(
        seeds=seeds,
        hits=reconstruction.scifi_hits(),
        long_tracks=long_tracks,
        long_track_hits=tables.LongTrackUtHits(long_tracks.node, "track_hits"),
        downstream_tracks=reconstruction.downstream_tracks(),
    ).pairs
    decays = alg.scifi_decays(pairs=pairs, seeds=seeds, pvs=reconstruction.primary_vertices())
    tracks = Candidates(decays.tracks, leg=decays.legs).link("seed", Candidates(seeds))
    return objects.with_daughters(Candidates(decays.vertices), tracks, tracks)


def stub_distance() -> Expression:
    """Of a daughter: how far it passes from the nearest muon stub, in units of a muon's spread."""
    own = candidate.seed
    dx = x - own.x - own.tx * (z - SEED_Z) - own.bend * FRINGE_LENGTH * (z - FRINGE_Z)
    dy = y - own.y - own.ty * (z - SEED_Z)
    spread = 30 * mm + 700 * mm * GeV / candidate.p
    stubs = cone(Candidates(reconstruction.muon_stubs()))
    return named("stub_distance", stubs.min(sqrt(dx**2 + dy**2) / spread))
