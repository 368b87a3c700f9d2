"""The standard reconstruction, as building blocks for sequences.

Identical instances are merged, so a block may be called wherever its result is wanted.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from rossi import algorithms as alg
from rossi import tables

DOUBTFUL_SCORE = 0.97  # long tracks up to this ghost score are shown to the UT
MATCHED_SCORE = 0.78  # a VELO track with a worse match is left to forward tracking
MUON_PAIR_CUTS: dict[str, Any] = {  # tuned on simulated dimuons, for efficiency against time
    "min_kept": 2,
    "min_score": 0.05,  # the other muon vouches for a doubtful one
    "leading_pt_mev": 600,
    "leading_score": 0.6,
    "tag_pt_mev": 700,
}
_WITH_UT = ContextVar("with_ut", default=True)
_FAST = ContextVar("fast", default=False)


@contextmanager
def _setting(variable: ContextVar[bool], value: bool) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def using_ut(with_ut: bool) -> AbstractContextManager[None]:
    """Within it, says whether `long_tracks()`, and so all that is made from them, use the UT."""
    return _setting(_WITH_UT, with_ut)


def using_fast_tracking(fast: bool) -> AbstractContextManager[None]:
    """Within it, the seeding has one pass, and leaves the rest to forward tracking."""
    return _setting(_FAST, fast)


def velo_hits() -> tables.VeloHits:
    return alg.velo_decode().hits


def velo_tracks() -> tables.VeloTracks:
    return alg.velo_tracking(hits=velo_hits()).tracks


def velo_states() -> tables.VeloStates:
    """A row for each of `velo_tracks()`."""
    return alg.velo_fit(hits=velo_hits(), tracks=velo_tracks()).states


def primary_vertices() -> tables.PrimaryVertices:
    return alg.pv_finder(states=velo_states()).pvs


def ut_hits() -> tables.UtHits:
    return alg.ut_decode().hits


def scifi_hits() -> tables.SciFiHits:
    return alg.scifi_decode().hits


def scifi_seeds() -> tables.SciFiSeeds:
    if _FAST.get():
        return alg.scifi_seeding(hits=scifi_hits(), passes=1).seeds
    return alg.scifi_seeding(hits=scifi_hits()).seeds


def long_tracks_without_ut(max_ghost_score: float = 0.7) -> tables.LongTracks:
    """Matches the seeds, then follows the VELO tracks that are left to find more."""
    states, seeds = velo_states(), scifi_seeds()
    matched = alg.scifi_matching(
        velo_states=states, seeds=seeds, max_ghost_score=min(max_ghost_score, MATCHED_SCORE)
    ).tracks
    more = alg.scifi_forward(
        hits=scifi_hits(),
        velo_states=states,
        found=matched,
        known=seeds,
        min_pt_mev=400 if _FAST.get() else 110,
        max_error_scale=1.8 if _FAST.get() else 3,
    )
    return alg.scifi_matching(
        velo_states=states, seeds=more.seeds, found=matched, max_ghost_score=max_ghost_score
    ).tracks


def _long_tracks_in_ut() -> alg.UtLongTracksOutputs:
    """The UT has the last word, so it is also shown doubtful tracks."""
    found = long_tracks_without_ut(DOUBTFUL_SCORE)
    return alg.ut_long_tracks(hits=ut_hits(), velo_states=velo_states(), found=found)


def long_tracks(*, with_ut: bool | None = None) -> tables.LongTracks:
    """They use the UT unless `with_ut` or `using_ut` says otherwise."""
    use_ut = _WITH_UT.get() if with_ut is None else with_ut
    return _long_tracks_in_ut().tracks if use_ut else long_tracks_without_ut()


def downstream_tracks() -> tables.DownstreamTracks:
    return alg.downstream_tracking(
        ut_hits=ut_hits(),
        scifi_hits=scifi_hits(),
        seeds=scifi_seeds(),
        long_tracks=long_tracks(with_ut=True),
        long_track_hits=_long_tracks_in_ut().track_hits,
    ).tracks


def _free_seeds() -> tables.Selection:
    return alg.free_seeds(
        seeds=scifi_seeds(),
        scifi_hits=scifi_hits(),
        long_tracks=long_tracks(with_ut=True),
        long_track_hits=_long_tracks_in_ut().track_hits,
    ).chosen


def long_lived_tracks(
    displaced: tables.Selection, *, only_muons: bool, in_pairs: bool = False
) -> alg.JoinTracksOutputs:
    """The `displaced` long tracks, and downstream tracks of any parent, in one table."""
    seeds, pvs = scifi_seeds(), primary_vertices()
    muons = alg.loose_muon_id(
        seeds=seeds,
        chosen_seeds=_free_seeds(),
        tracks=long_tracks(with_ut=True),
        chosen_tracks=displaced,
        velo_states=velo_states(),
        hits=muon_hits(),
        **(MUON_PAIR_CUTS if in_pairs else {}),
    )
    downstream = alg.wide_downstream_tracking(
        ut_hits=ut_hits(),
        seeds=seeds,
        chosen=muons.kept_seeds if only_muons else _free_seeds(),
        long_track_hits=_long_tracks_in_ut().track_hits,
    ).tracks
    return alg.join_tracks(
        long_tracks=fitted_tracks(),
        chosen=muons.kept_tracks if only_muons else displaced,
        long_ids=muons.track_ids,
        downstream_tracks=downstream,
        downstream_fits=alg.downstream_fit(downstream_tracks=downstream, pvs=pvs).tracks,
        seed_ids=muons.seed_ids,
    )


def downstream_fitted_tracks() -> tables.FittedTracks:
    """A row for each of `downstream_tracks()`."""
    return alg.downstream_fit(downstream_tracks=downstream_tracks(), pvs=primary_vertices()).tracks


def downstream_decays() -> alg.DownstreamDecaysOutputs:
    """Neutral pairs of `downstream_fitted_tracks()`: their `vertices` and their `scores`."""
    tracks, pvs = downstream_fitted_tracks(), primary_vertices()
    pairs = alg.pair_vertices(
        name="downstream_pairs",
        tracks=tracks,
        pvs=pvs,
        opposite_charges=True,
        max_doca_mm=12,
        prompt_ip_chi2=0,
    ).vertices
    return alg.downstream_decays(
        downstream_tracks=downstream_tracks(),
        tracks=tracks,
        pairs=pairs,
        pvs=pvs,
        long_tracks=fitted_tracks(),
    )


def _track_fit() -> alg.TrackFitOutputs:
    strips = None
    if _WITH_UT.get():
        strips = alg.track_strips(hits=ut_hits(), track_hits=_long_tracks_in_ut().track_hits).strips
    return alg.track_fit(
        velo_hits=velo_hits(),
        velo_tracks=velo_tracks(),
        long_tracks=long_tracks(),
        scifi_hits=scifi_hits(),
        ut_strips=strips,
        pvs=primary_vertices(),
    )


def fitted_tracks() -> tables.FittedTracks:
    """A row for each of `long_tracks()`."""
    return _track_fit().tracks


def whole_fits() -> tables.WholeFits:
    """A row for each of `long_tracks()`: how well all its hits fit."""
    return _track_fit().fits


def muon_hits() -> tables.MuonHits:
    return alg.muon_decode().hits


def muon_ids() -> tables.MuonIds:
    """A row for each of `long_tracks()`."""
    return alg.muon_id(tracks=long_tracks(), velo_states=velo_states(), hits=muon_hits()).ids


def muon_acceptance() -> tables.MuonAcceptance:
    """A row for each of `long_tracks()`."""
    return alg.muon_acceptance(tracks=long_tracks(), velo_states=velo_states()).acceptance


def muon_stubs() -> tables.MuonStubs:
    return alg.muon_stubs(hits=muon_hits()).stubs


def ecal_digits() -> tables.EcalDigits:
    return alg.ecal_decode().digits


def electron_ids() -> tables.ElectronIds:
    """A row for each of `long_tracks()`."""
    return alg.electron_id(
        tracks=long_tracks(), velo_states=velo_states(), digits=ecal_digits()
    ).ids


def ecal_clusters() -> tables.EcalClusters:
    return alg.ecal_clustering(digits=ecal_digits()).clusters


def cluster_matches() -> tables.ClusterMatches:
    """A row for each of `ecal_clusters()`."""
    return alg.ecal_matching(
        clusters=ecal_clusters(), tracks=long_tracks(), velo_states=velo_states()
    ).matches


def photon_pairs(
    *,
    min_et: float = 400,
    min_seed_share: float = 0.7,
    min_mass: float = 0,
    max_mass: float = 500,
    neutral: bool = True,
) -> tables.PhotonPairs:
    """By default, candidates for the pi0. `neutral` leaves out clusters that a track points at."""
    return alg.photon_pairs(
        clusters=ecal_clusters(),
        matches=cluster_matches() if neutral else None,
        min_et_mev=min_et,
        min_seed_share=min_seed_share,
        min_mass_mev=min_mass,
        max_mass_mev=max_mass,
    ).pairs


def jets() -> tables.Jets:
    return alg.cone_jets(
        tracks=long_tracks(),
        velo_states=velo_states(),
        clusters=ecal_clusters(),
        matches=cluster_matches(),
    ).jets


def plume_channels() -> tables.PlumeChannels:
    return alg.plume_decode().channels
