"""Fits constants/ut_path.txt: how the field bends a track before the UT and after it.

Tracks from the beam and from decays are propagated through the field model, without matter, and
their courses are fitted with the polynomials of device/ut/path.h.
"""

from __future__ import annotations

from dataclasses import dataclass

import field_model
import numpy as np
from field_model import Array
from scifi_path import FIELD_FALL_PER_MM, HALF_HEIGHT, HALF_WIDTH, LAYER_DX_DY, LAYER_Z, MIDDLE_Z
from scifi_path import fit as weighted_fit
from training_data import CONSTANTS

SEED, TRACKS = 1, 50000
MIN_MOMENTUM_MEV = 1500
MAX_DECAY_KICK_MEV = 230  # a little above what a K0S gives its pions
MAX_SEED_TX = 1
UT_HALF_WIDTH, UT_HALF_HEIGHT = 860, 675

# As in device/ut/path.h.
UT_Z, MAGNET_Z = 2485.0, 5300.0
SLOPE_UNIT, MISS_UNIT, FRINGE_UNIT = 0.25, 100.0, 2500.0
FRINGE_ORDERS = 4


@dataclass
class Tracks:
    qop: Array
    ut: Array  # x, y, tx, ty at UT_Z


def at_the_ut(random: np.random.Generator) -> Tracks:
    slope = 1 / np.sinh(random.uniform(1.7, 5.2, TRACKS))
    phi = random.uniform(0, 2 * np.pi, TRACKS)
    qop = random.uniform(-1, 1, TRACKS) * random.uniform(0.1, 1, TRACKS) / MIN_MOMENTUM_MEV
    direction = slope * np.array([np.cos(phi), np.sin(phi)])
    turn = random.uniform(-1, 1, (2, TRACKS)) * MAX_DECAY_KICK_MEV * qop
    position = direction * UT_Z - turn * random.uniform(0, UT_Z, TRACKS)
    inside = (abs(position[0]) < UT_HALF_WIDTH) & (abs(position[1]) < UT_HALF_HEIGHT)
    return Tracks(qop[inside], np.concatenate([position, direction])[:, inside])


def fringe_rows(tracks: Tracks, random: np.random.Generator) -> list[str]:
    """The change in tx on the way back from the UT, over q/p."""
    distance = random.uniform(0, UT_Z + 100, len(tracks.qop))
    upstream = field_model.propagate(tracks.ut, tracks.qop, UT_Z, UT_Z - distance)
    x2, y2 = (tracks.ut[:2] / (UT_Z * SLOPE_UNIT)) ** 2
    terms = [
        (distance / FRINGE_UNIT) ** order * across
        for order in range(1, FRINGE_ORDERS + 1)
        for across in (1, x2, y2, y2 * y2)
    ]
    kick = (tracks.ut[2] - upstream[2]) / tracks.qop
    result = np.linalg.lstsq(np.stack(terms, axis=1), kick, rcond=None)[0]
    error = np.median(abs(kick - result @ terms))
    return [f"# fringe kick, MeV: median error {error:.2g}", *as_rows(result, FRINGE_ORDERS)]


def seeds_of(tracks: Tracks) -> tuple[Tracks, Array]:
    """The tracks that cross the SciFi tracker, and their seeds (x, tx, bend, y, ty)."""
    states = [tracks.ut]
    with np.errstate(over="ignore", invalid="ignore"):  # slow tracks curl up
        for z_from, z_to in zip([UT_Z, *LAYER_Z], LAYER_Z, strict=False):
            states.append(field_model.propagate(states[-1], tracks.qop, z_from, z_to))
    x, y = np.array(states[1:])[:, :2].transpose(1, 0, 2)
    accepted = (abs(x[:8]).max(axis=0) < HALF_WIDTH) & (abs(y[:8]).max(axis=0) < HALF_HEIGHT)
    accepted &= abs(states[-1][2]) < MAX_SEED_TX
    dz = LAYER_Z - MIDDLE_Z
    design = np.stack(
        [dz**0, dz, dz**2 * (1 + FIELD_FALL_PER_MM * dz), -LAYER_DX_DY, -LAYER_DX_DY * dz], axis=1
    )
    measured = (x - LAYER_DX_DY[:, None] * y)[:, accepted]
    seeds = np.linalg.lstsq(design, measured, rcond=None)[0]
    return Tracks(tracks.qop[accepted], tracks.ut[:, accepted]), seeds


def magnet_rows(tracks: Tracks, seeds: Array) -> list[str]:
    """The state at the UT, from a seed and a point there."""
    x, tx, bend, y, ty = seeds
    ut_x, ut_y, ut_tx, ut_ty = tracks.ut
    chord = (x + tx * (MAGNET_Z - MIDDLE_Z) - ut_x) / (MAGNET_Z - UT_Z)
    rise = (y - ut_y) / (MIDDLE_Z - UT_Z)
    k, t, v = (tx - chord) / SLOPE_UNIT, chord / SLOPE_UNIT, rise / SLOPE_UNIT
    dx, dy = (ut_x - chord * UT_Z) / MISS_UNIT, (ut_y - rise * UT_Z) / MISS_UNIT
    even = (k**0, k * k, k * t, t * t, v * v)
    quadratics = [a * b for i, a in enumerate(even) for b in even[i:]]
    horizontal = (k, k * k**4, k * v**4, k * k * dx, k * t * dx, k * v * dy)
    vertical = (k * k * v, k * t * v, k * t * v**5, k * v * dx, k * k * dy, k * t * dy)
    rows = []
    for name, values, factors in (
        ("tx less the chord's", ut_tx - chord, horizontal),
        ("bend, 1/mm", bend, horizontal),
        ("q/p for field down, 1/MeV", tracks.qop, horizontal),
        ("ty less the chord's", ut_ty - rise, vertical),
        ("the seed's ty less the chord's", ty - rise, vertical),
    ):
        terms = np.stack([f * q for f in factors for q in quadratics], axis=1)
        result, error = weighted_fit(terms, values, tracks.qop)
        rows += [f"# {name}: median error {error:.2g} GeV / p", *as_rows(result, len(factors))]
    return rows


def as_rows(values: Array, count: int) -> list[str]:
    return [" ".join(f"{value:.6e}" for value in row) for row in values.reshape(count, -1)]


def main() -> None:
    random = np.random.default_rng(SEED)
    tracks, seeds = seeds_of(at_the_ut(random))
    lines = ["# Written by scripts/fit/ut_path.py; the layout is UtPathModel of device/ut/path.h."]
    lines += fringe_rows(tracks, random) + magnet_rows(tracks, seeds)
    (CONSTANTS / "ut_path.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
