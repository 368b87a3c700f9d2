"""The standard reconstruction, as building blocks for sequences.

Identical instances are merged, so a block may be called wherever its result is wanted.
"""

from rossi import algorithms as alg
from rossi import tables


def velo_hits() -> tables.VeloHits:
    return alg.velo_decode().hits


def velo_tracks() -> tables.VeloTracks:
    return alg.velo_tracking(hits=velo_hits()).tracks


def velo_states() -> tables.VeloStates:
    """A row for each of `velo_tracks()`."""
    return alg.velo_fit(hits=velo_hits(), tracks=velo_tracks()).states


def primary_vertices() -> tables.PrimaryVertices:
    return alg.pv_finder(states=velo_states()).pvs


def scifi_hits() -> tables.SciFiHits:
    return alg.scifi_decode().hits


def scifi_seeds() -> tables.SciFiSeeds:
    return alg.scifi_seeding(hits=scifi_hits()).seeds


def long_tracks() -> tables.LongTracks:
    return alg.scifi_matching(velo_states=velo_states(), seeds=scifi_seeds()).tracks


def fitted_tracks() -> tables.FittedTracks:
    """A row for each of `long_tracks()`."""
    return alg.track_fit(
        velo_hits=velo_hits(),
        velo_tracks=velo_tracks(),
        long_tracks=long_tracks(),
        pvs=primary_vertices(),
    ).tracks


def muon_hits() -> tables.MuonHits:
    return alg.muon_decode().hits


def ecal_digits() -> tables.EcalDigits:
    return alg.ecal_decode().digits


def plume_channels() -> tables.PlumeChannels:
    return alg.plume_decode().channels
