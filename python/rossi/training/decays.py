"""The networks that judge a pair of tracks."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from rossi import reconstruction
from rossi.lines.hadrons import two_track_pairs
from rossi.training.examples import Examples
from rossi.training.figures import Fitted
from rossi.training.rows import Chunk, Rows, reconstructed
from rossi.training.scores import Recipe, fit_score
from rossi.training.session import Array, Session

K_SHORT, LAMBDA = 310, 3122
RISING = range(4)  # the two-track inputs that are made of the tracks' pT and IP chi2
LEAST_LOGGED, IP_CHI2_FLOOR = 1e-37, 0.1


def daughters(pairs: Rows, tracks: Rows) -> tuple[Array, Array]:
    return tracks.numbered_by(pairs, "first"), tracks.numbered_by(pairs, "second")


def downstream_pairs(session: Session) -> Iterator[tuple[Chunk, Array, Array, Array, Array]]:
    """Each one's event and inputs, whether it is a K0S or a Lambda, and whether one of beauty."""
    decays = reconstruction.downstream_decays()
    tables = (reconstruction.downstream_tracks(), decays.vertices, decays.scores)
    for chunk in reconstructed(session, ["strange"], *tables):
        tracks, pairs, scores = chunk.tables
        first, second = daughters(pairs, tracks)
        real = first["true_from_strange"] & second["true_from_strange"]
        real &= first["true_mother_key"] == second["true_mother_key"]
        real &= np.isin(abs(first["true_mother_pdg"]), (K_SHORT, LAMBDA))
        inputs = scores.features("signal", "detachment")
        yield chunk, pairs.event, inputs, real, first["true_from_b"]


def downstream_signal(session: Session) -> Fitted:
    examples = Examples(session, "chance pairs", "K0S and Lambda")
    for chunk, event, inputs, real, _ in downstream_pairs(session):
        examples.add(chunk, event, real, inputs=inputs)
    recipe = Recipe("downstream_signal", 5000, (0.8, 0.9), r"\w+\.min_signal")
    return fit_score(session, recipe, examples.split())


def downstream_detachment(session: Session) -> Fitted:
    examples = Examples(session, "other K0S and Lambda", "K0S and Lambda from beauty")
    for chunk, event, inputs, real, from_beauty in downstream_pairs(session):
        examples.add(chunk, event, from_beauty, real, inputs=inputs)
    cuts = r"\w+\.min_detachment"
    recipe = Recipe("downstream_detachment", 1000, (0.4, 0.6), cuts, holds_rate=True)
    return fit_score(session, recipe, examples.split("A beauty decay to one of them gives most"))


def two_track_inputs(pairs: Rows, fits: Rows) -> Array:
    """As in device/lines/two_track.c."""
    first, second = daughters(pairs, fits)
    logged = [
        pairs["sum_pt"],
        np.minimum(first["pt"], second["pt"]),
        np.minimum(first["ip_chi2"], second["ip_chi2"]),
        np.maximum(first["ip_chi2"], second["ip_chi2"]),
        pairs["fd_chi2"],
        pairs["flight_rho"],
        pairs["ip_chi2"] + IP_CHI2_FLOOR,
    ]
    logs = np.log(np.maximum(logged, LEAST_LOGGED))
    return np.column_stack([*logs, pairs["flight_eta"], pairs["chi2"]])


def two_track(session: Session) -> Fitted:
    """Signal is a pair from the forced decay of a beauty or charm hadron. Background is every pair
    of an event without a forced decay, since all of those cost rate.

    The score never falls as either track's pT or IP chi2 rises, so that tracks which are harder or
    more displaced than any in the training are never judged worse.
    """
    judged = two_track_pairs()
    tables = (
        judged.table,
        judged.chosen,
        reconstruction.fitted_tracks(),
        reconstruction.long_tracks(),
    )
    examples = Examples(session, "pairs in minimum bias", "pairs from a signal decay")
    for chunk in reconstructed(session, ["minbias", "heavy"], *tables):
        pairs, chosen, fits, tracks = chunk.tables
        first, second = daughters(pairs, tracks)
        signal = first["true_ancestor_key"] == second["true_ancestor_key"]
        for track in (first, second):
            signal &= track["true_from_signal"] & track["true_from_heavy_flavour"]
        used = (chosen["chosen"] > 0) & (signal | ~chunk.has_signal[pairs.event])
        examples.add(chunk, pairs.event, signal, used, inputs=two_track_inputs(pairs, fits))
    split = examples.split(
        "It takes minimum bias, and events whose truth names a beauty or charm decay as signal"
    )
    # One pair is enough to accept a signal event, so its pairs count as one.
    _, event, pairs_in = np.unique(split.fitted["lot"], return_inverse=True, return_counts=True)
    split.fitted["weight"] /= np.where(split.fitted["kind"] == 1, pairs_in[event], 1)
    recipe = Recipe(
        "two_track",
        12000,
        (0.3, 0.5, 0.7),
        r"Hlt1TwoTrackMVA\.min_score",
        balance=3,  # only the far tail of the background decides the rate
        rising=RISING,
        holds_rate=True,
    )
    return fit_score(session, recipe, split)
