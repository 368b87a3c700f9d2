"""The polynomials that say where the field takes a track: device/scifi/path.h and device/ut/path.h.

Random tracks are propagated through the field model, without matter, to the geometry's own layers.
"""

from __future__ import annotations

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rossi import reconstruction, running
from rossi.options import words
from rossi.training import field_model
from rossi.training.events import DETECTOR
from rossi.training.figures import Figure, Fitted
from rossi.training.rows import KEEP_OUT_EVERY, sequence_for
from rossi.training.session import Array, Session

TRACKS_AN_EVENT, LEAST_TRACKS, MOST_TRACKS = 15, 2000, 75000
SCIFI_HALF_WIDTH, SCIFI_HALF_HEIGHT, SCIFI_LAYERS = 2800, 2450, 12
UT_HALF_WIDTH, UT_HALF_HEIGHT = 860, 675
MIN_LONG_P_MEV, MIN_DOWNSTREAM_P_MEV = 1400, 1500
VELO_Z = 350  # a straight line through a track's VELO hits is its tangent about here
MAX_DECAY_KICK_MEV = 230  # a little above what a K0S gives its pions
MAX_SEED_TX = 1

# As in device/scifi/segment.h and the two path.h.
MIDDLE_Z, FIELD_FALL_PER_MM = 8613, -3e-4
UT_Z, MAGNET_Z = 2485.0, 5300.0
SLOPE_UNIT, DEFLECTION_UNIT, MISS_UNIT, FRINGE_UNIT = 0.25, 2000, 100, 2500
ORDERS, SLOPE_DEGREE, FRINGE_ORDERS = 5, 3, 4


@dataclass
class Tracks:
    qop: Array
    state: Array  # x, y, tx, ty
    z: float

    def where(self, chosen: Array) -> Tracks:
        return Tracks(self.qop[chosen], self.state[:, chosen], self.z)


class Series(NamedTuple):
    """A polynomial to fit. Its coefficients take `rows` lines of the file."""

    name: str
    unit: str
    terms: Array
    values: Array
    rows: int
    weight: Array


def scifi_layers(session: Session) -> tuple[Array, Array]:
    """The z and the stereo slope of each, from the hits of a few events."""
    events = session.work / "layers.mdf"
    dump, options = session.work / "layers", words(session.options, DETECTOR)
    if not events.exists():
        session.events.simulate(events, "--events=2")
    options += [*sequence_for(session, reconstruction.scifi_hits()), f"--dump={dump}", "--force"]
    running.output_of("replay", str(events), "--backend=cpu", *options, quiet=True)
    with (dump / "scifi_hits.csv").open() as file:
        hits = np.array(
            sorted((float(hit["z0"]), float(hit["dxdy"])) for hit in csv.DictReader(file))
        )
    widest_gaps = np.sort(np.argsort(np.diff(hits[:, 0]))[1 - SCIFI_LAYERS :])
    z, dx_dy = np.array([np.median(layer, axis=0) for layer in np.split(hits, widest_gaps + 1)]).T
    return z, dx_dy


def cross_scifi(session: Session, tracks: Tracks, field: field_model.Field) -> tuple[Tracks, Array]:
    """The tracks that cross the SciFi tracker, and their segments (x, tx, bend, y, ty)."""
    layer_z, dx_dy = scifi_layers(session)
    states = [tracks.state]
    with np.errstate(over="ignore", invalid="ignore"):  # slow tracks curl up
        for z_from, z_to in zip([tracks.z, *layer_z], layer_z):
            states.append(field_model.propagate(field, states[-1], tracks.qop, z_from, z_to))
    x, y = np.array(states[1:])[:, :2].transpose(1, 0, 2)
    inside = (abs(x[:8]) < SCIFI_HALF_WIDTH) & (abs(y[:8]) < SCIFI_HALF_HEIGHT)
    accepted = inside.all(axis=0) & (abs(states[-1][2]) < MAX_SEED_TX)
    dz = layer_z - MIDDLE_Z
    design = np.stack(
        [dz**0, dz, dz**2 * (1 + FIELD_FALL_PER_MM * dz), -dx_dy, -dx_dy * dz], axis=1
    )
    measured = (x - dx_dy[:, None] * y)[:, accepted]
    return tracks.where(accepted), np.linalg.lstsq(design, measured, rcond=None)[0]


def random_tracks(
    session: Session, random: np.random.Generator, max_eta: float, least_share: float, min_p: float
) -> tuple[Array, Array]:
    """Slopes (tx, ty), and q/p with most tracks fast."""
    count = min(max(TRACKS_AN_EVENT * session.events.count, LEAST_TRACKS), MOST_TRACKS)
    slope = 1 / np.sinh(random.uniform(1.7, max_eta, count))
    phi = random.uniform(0, 2 * np.pi, count)
    qop = random.uniform(-1, 1, count) * random.uniform(least_share, 1, count) / min_p
    return slope * np.array([np.cos(phi), np.sin(phi)]), qop


def scattering_weight(qop: Array) -> Array:
    """Errors count in units of the scattering, which grows as q/p: they are those at 1 GeV."""
    return np.asarray(1 / (abs(qop) * 1000 + 0.02))


def fit_series(session: Session, name: str, all_series: Sequence[Series]) -> Fitted:
    sizes = np.cumsum([series.terms.shape[1] for series in all_series])
    text, figures = "", []
    for series, old in zip(all_series, np.split(session.numbers(name), sizes[:-1])):
        terms, values = series.terms * series.weight[:, None], series.values * series.weight
        out = np.arange(len(values)) % KEEP_OUT_EVERY == 0
        ridge = 1e-7 * len(values) * np.eye(len(old))  # tames the corners that no track reaches
        new = np.linalg.solve(terms[~out].T @ terms[~out] + ridge, terms[~out].T @ values[~out])
        before, after = (float(np.median(abs(values - terms @ each)[out])) for each in (old, new))
        figures.append(Figure(f"{series.name}: median error", before, after, series.unit))
        text += f"# {series.name}\n"
        for row in new.reshape(series.rows, -1):
            text += " ".join(f"{value:.6e}" for value in row) + "\n"
    return text, figures


def monomials(tx: Array, ty: Array, deflection: Array, vertical: bool) -> Array:
    """The terms that the field's mirror symmetries allow, in the order that path.h reads them."""
    tx, ty, deflection = tx / SLOPE_UNIT, ty / SLOPE_UNIT, deflection / DEFLECTION_UNIT
    return np.stack(
        [
            deflection**order
            * tx ** (2 * i + (order + 1 + vertical) % 2)
            * ty ** (2 * j + vertical)
            for order in range(1, ORDERS + 1)
            for i in range(SLOPE_DEGREE + 1)
            for j in range(SLOPE_DEGREE + 1 - i)
        ],
        axis=1,
    )


def scifi_path(session: Session) -> Fitted:
    """PathModel: a track's segment and q/p, from its VELO slopes and its deflection."""
    random = np.random.default_rng(session.options.seed)
    slopes, qop = random_tracks(session, random, 5.3, 0, MIN_LONG_P_MEV)
    from_origin = Tracks(qop, np.concatenate([slopes * VELO_Z, slopes]), VELO_Z)
    field = field_model.of_charges(session.numbers("field"))
    tracks, (x, tx, bend, y, ty) = cross_scifi(session, from_origin, field)
    tx0, ty0 = tracks.state[2:]
    across, upward = (monomials(tx0, ty0, x - tx0 * MIDDLE_Z, each) for each in (False, True))
    weight = scattering_weight(tracks.qop)
    return fit_series(
        session,
        "scifi_path",
        [
            Series("change in tx", "", across, tx - tx0, ORDERS, weight),
            Series("bend", "/mm", across, bend, ORDERS, weight),
            Series("change in y", "mm", upward, y - ty0 * MIDDLE_Z, ORDERS, weight),
            Series("change in ty", "", upward, ty - ty0, ORDERS, weight),
            Series("q/p for field down", "/MeV", across, tracks.qop, ORDERS, weight),
        ],
    )


def at_the_ut(session: Session, random: np.random.Generator) -> Tracks:
    """From the beam and from decays."""
    slopes, qop = random_tracks(session, random, 5.2, 0.1, MIN_DOWNSTREAM_P_MEV)
    turn = random.uniform(-1, 1, slopes.shape) * MAX_DECAY_KICK_MEV * qop
    position = slopes * UT_Z - turn * random.uniform(0, UT_Z, len(qop))
    inside = (abs(position[0]) < UT_HALF_WIDTH) & (abs(position[1]) < UT_HALF_HEIGHT)
    return Tracks(qop, np.concatenate([position, slopes]), UT_Z).where(inside)


def fringe_series(tracks: Tracks, field: field_model.Field, random: np.random.Generator) -> Series:
    """The change in tx on the way back from the UT, over q/p."""
    distance = random.uniform(0, UT_Z + 100, len(tracks.qop))
    upstream = field_model.propagate(field, tracks.state, tracks.qop, UT_Z, UT_Z - distance)
    x2, y2 = (tracks.state[:2] / (UT_Z * SLOPE_UNIT)) ** 2
    terms = [
        (distance / FRINGE_UNIT) ** order * across
        for order in range(1, FRINGE_ORDERS + 1)
        for across in (1, x2, y2, y2 * y2)
    ]
    kick = (tracks.state[2] - upstream[2]) / tracks.qop
    return Series("fringe kick", "MeV", np.stack(terms, axis=1), kick, FRINGE_ORDERS, kick**0)


def magnet_series(tracks: Tracks, seeds: Array) -> list[Series]:
    """The state at the UT, from a seed and a point there."""
    x, tx, bend, y, ty = seeds
    ut_x, ut_y, ut_tx, ut_ty = tracks.state
    chord = (x + tx * (MAGNET_Z - MIDDLE_Z) - ut_x) / (MAGNET_Z - UT_Z)
    rise = (y - ut_y) / (MIDDLE_Z - UT_Z)
    k, t, v = (tx - chord) / SLOPE_UNIT, chord / SLOPE_UNIT, rise / SLOPE_UNIT
    dx, dy = (ut_x - chord * UT_Z) / MISS_UNIT, (ut_y - rise * UT_Z) / MISS_UNIT
    even = (k**0, k * k, k * t, t * t, v * v)
    quadratics = [a * b for i, a in enumerate(even) for b in even[i:]]
    horizontal = (k, k * k**4, k * v**4, k * k * dx, k * t * dx, k * v * dy)
    vertical = (k * k * v, k * t * v, k * t * v**5, k * v * dx, k * k * dy, k * t * dy)
    across, upward = (
        np.stack([f * q for f in factors for q in quadratics], axis=1)
        for factors in (horizontal, vertical)
    )
    rows, weight = len(horizontal), scattering_weight(tracks.qop)
    return [
        Series("tx less the chord's", "", across, ut_tx - chord, rows, weight),
        Series("bend", "/mm", across, bend, rows, weight),
        Series("q/p for field down", "/MeV", across, tracks.qop, rows, weight),
        Series("ty less the chord's", "", upward, ut_ty - rise, rows, weight),
        Series("the seed's ty less the chord's", "", upward, ty - rise, rows, weight),
    ]


def ut_path(session: Session) -> Fitted:
    """UtPathModel: how the field bends a track before the UT and after it."""
    random = np.random.default_rng(session.options.seed)
    field = field_model.of_charges(session.numbers("field"))
    tracks, seeds = cross_scifi(session, at_the_ut(session, random), field)
    series = [fringe_series(tracks, field, random), *magnet_series(tracks, seeds)]
    return fit_series(session, "ut_path", series)
