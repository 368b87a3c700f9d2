"""The standard reconstruction as candidates, for lines to start from."""

from __future__ import annotations

from rossi import algorithms as alg
from rossi import reconstruction, variables
from rossi.candidates import Candidates
from rossi.units import GeV, MeV, mm
from rossi.variables import chi2, ip, ip_chi2, ndf, pt

MAX_TRACK_CHI2_PER_NDF = 10


def events() -> Candidates:
    """A row for each event, with the fields of its timing bank."""
    return Candidates(alg.odin_fields().crossings)


def primary_vertices() -> Candidates:
    return Candidates(reconstruction.primary_vertices())


def velo_tracks() -> Candidates:
    """Their states nearest the beam line, and `n_hits`."""
    return Candidates(reconstruction.velo_states(), track=reconstruction.velo_tracks())


def tracks() -> Candidates:
    """Long tracks, with `muon.…`, `electron.…`, `fit.…` and `pv.…`."""
    long_tracks = Candidates(
        reconstruction.fitted_tracks(),
        muon=reconstruction.muon_ids(),
        electron=reconstruction.electron_ids(),
        fit=reconstruction.whole_fits(),
    )
    return long_tracks.link("pv", primary_vertices())


def pairs(
    both: Candidates,
    *,
    max_doca: float,
    one: Candidates | None = None,
    opposite_charges: bool = False,
    compatible_pv: bool = True,
    name: str | None = None,
) -> Candidates:
    """Vertices of two of these tracks, `first` the faster. At least one is among `one` too."""
    vertices = alg.pair_vertices(
        tracks=both.table,
        both=both.chosen,
        one=None if one is None else one.chosen,
        pvs=reconstruction.primary_vertices(),
        max_doca_mm=max_doca,
        opposite_charges=opposite_charges,
        name=name,
        **({} if compatible_pv else {"prompt_ip_chi2": 0}),
    ).vertices
    return with_daughters(Candidates(vertices), both, both)


def triplets(
    pair: Candidates,
    track: Candidates,
    *,
    max_doca: float,
    pair_flies: bool = False,
    name: str | None = None,
) -> Candidates:
    """Vertices of a pair, `first`, and a track, `second`."""
    vertices = alg.triplet_vertices(
        pairs=pair.table,
        chosen_pairs=pair.chosen,
        tracks=track.table,
        chosen_tracks=track.chosen,
        pvs=reconstruction.primary_vertices(),
        max_doca_mm=max_doca,
        pair_flies=pair_flies,
        name=name,
    ).vertices
    return with_daughters(Candidates(vertices), pair, track)


def with_daughters(mothers: Candidates, first: Candidates, second: Candidates) -> Candidates:
    return mothers.link("first", first).link("second", second).link("pv", primary_vertices())


WELL_FITTED = chi2 / ndf < MAX_TRACK_CHI2_PER_NDF


def displaced_pairs() -> Candidates:
    """Of any charges."""
    both = tracks().where(ip > 0.06 * mm, pt > 200 * MeV, WELL_FITTED, name="displaced_tracks")
    return pairs(both, max_doca=1 * mm, name="displaced_pairs")


def prompt_pairs() -> Candidates:
    """Hard and neutral, with no cut on their distance from a primary vertex."""
    both = tracks().where(pt > 700 * MeV, WELL_FITTED, name="prompt_tracks")
    one = tracks().where(pt > 1.1 * GeV, name="leading_prompt_tracks")
    return pairs(both, one=one, max_doca=0.1 * mm, opposite_charges=True, name="prompt_pairs")


def v0_pairs() -> Candidates:
    """Neutral and far from the primary vertices, as K0S and Lambda are."""
    both = tracks().where(
        ip_chi2 > 12, ip > 0.08 * mm, pt > 80 * MeV, WELL_FITTED, name="v0_tracks"
    )
    one = tracks().where(ip_chi2 > 32, ip > 0.2 * mm, pt > 450 * MeV, name="leading_v0_tracks")
    return pairs(both, one=one, max_doca=0.5 * mm, opposite_charges=True, name="v0_pairs")


def downstream_tracks() -> Candidates:
    """Tracks without VELO hits, as a K0S or a Lambda gives them. See `long_lived_tracks()`."""
    found = Candidates(reconstruction.downstream_fitted_tracks()).link("pv", primary_vertices())
    hint = (
        "; take objects.long_lived_muons() or long_lived_tracks(), which have muon identification "
        "and also find the daughters of heavy particles"
    )
    found.hints = dict.fromkeys(("muon", "is_muon"), hint)
    return found


def downstream_pairs() -> Candidates:
    """Neutral pairs of tracks without VELO hits, with their `signal` and `detachment` scores."""
    decays = reconstruction.downstream_decays()
    daughters = downstream_tracks()
    return with_daughters(Candidates(decays.vertices, scores=decays.scores), daughters, daughters)


def _long_lived(*, only_muons: bool, in_pairs: bool = False) -> Candidates:
    with reconstruction.using_ut(True):
        cuts = ip_chi2 > 9, variables.p > 4.2 * GeV, WELL_FITTED
        displaced = tracks().where(*cuts, name="long_lived_long_tracks").chosen
        made = reconstruction.long_lived_tracks(displaced, only_muons=only_muons, in_pairs=in_pairs)
    joined = Candidates(made.tracks, muon=made.ids, origin=made.origins)
    return joined.link("pv", primary_vertices())


def long_lived_tracks() -> Candidates:
    """Displaced long tracks, and downstream tracks of a parent of any mass, above about 4 GeV.

    They have `muon.…`, `pv.…` and `is_downstream`.
    """
    return _long_lived(only_muons=False)


def long_lived_muons(*, in_pairs: bool = False) -> Candidates:
    """The muons among `long_lived_tracks()`, at a small part of the cost.

    `in_pairs` is cheaper still: only events with two have any, and one must be hard and clear.
    Its partner need not have `is_muon` if it misses the stations.
    """
    return _long_lived(only_muons=True, in_pairs=in_pairs)


def clusters() -> Candidates:
    """Of the calorimeter, charged or neutral."""
    return Candidates(reconstruction.ecal_clusters())


def photons() -> Candidates:
    """Clusters that no long track points at, but for the widest.

    The cut on `seed_share` is loose, since a shower spreads over several of the small inner cells.
    """
    matched = clusters().beside(match=reconstruction.cluster_matches())
    return matched.where(variables.seed_share >= 0.3, variables.track == -1, name="photons")


def photon_pairs(
    *, min_et: float, min_seed_share: float, max_mass: float, min_mass: float = 0
) -> Candidates:
    """Of neutral clusters, `first` that of higher `et`."""
    table = reconstruction.photon_pairs(
        min_et=min_et, min_seed_share=min_seed_share, min_mass=min_mass, max_mass=max_mass
    )
    first, second = (variables.clusters[daughter] for daughter in (0, 1))
    return Candidates(table).link("first", clusters(), first).link("second", clusters(), second)
