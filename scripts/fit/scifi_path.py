"""Fits constants/scifi_path.txt: where the magnet takes a track from the VELO to in the SciFi.

Tracks are propagated through the field model, without matter. Each gives a segment, as
device/scifi/segment.h defines it. The segment's parameters and q/p are then fitted with the
polynomials of device/scifi/path.h.
"""

from __future__ import annotations

from pathlib import Path

import field_model
import numpy as np
from field_model import Array

OUTPUT = Path(__file__).resolve().parents[2] / "constants" / "scifi_path.txt"
SEED, TRACKS = 1, 60000
MIN_MOMENTUM_MEV = 1400
VELO_Z = 350  # a straight line through a track's VELO hits is its tangent about here

LAYER_Z = np.add.outer([7826.0, 8508, 9193], [0, 70, 140, 210]).ravel()
LAYER_DX_DY = np.tile([0, 0.0874892, -0.0874892, 0], 3)
HALF_WIDTH, HALF_HEIGHT = 2800, 2450

# As in device/scifi/segment.h and path.h.
MIDDLE_Z, FIELD_FALL_PER_MM = 8613, -3e-4
SLOPE_UNIT, DEFLECTION_UNIT = 0.25, 2000
ORDERS, SLOPE_DEGREE = 5, 3


def cross_scifi(random: np.random.Generator) -> tuple[Array, Array, Array]:
    """The VELO states (x, y, tx, ty), q/p and segments (x, tx, bend, y, ty) of accepted tracks."""
    slope = 1 / np.sinh(random.uniform(1.7, 5.3, TRACKS))
    phi = random.uniform(0, 2 * np.pi, TRACKS)
    tx, ty = slope * np.cos(phi), slope * np.sin(phi)
    qop = random.uniform(-1, 1, TRACKS) * random.uniform(0, 1, TRACKS) / MIN_MOMENTUM_MEV
    velo = np.stack([tx * VELO_Z, ty * VELO_Z, tx, ty])
    states = [velo]
    with np.errstate(over="ignore", invalid="ignore"):  # slow tracks curl up
        for z_from, z_to in zip([VELO_Z, *LAYER_Z], LAYER_Z, strict=False):
            states.append(field_model.propagate(states[-1], qop, z_from, z_to))
    x, y = np.array(states[1:])[:, :2].transpose(1, 0, 2)
    accepted = (abs(x[:8]).max(axis=0) < HALF_WIDTH) & (abs(y[:8]).max(axis=0) < HALF_HEIGHT)
    dz = LAYER_Z - MIDDLE_Z
    design = np.stack(
        [dz**0, dz, dz**2 * (1 + FIELD_FALL_PER_MM * dz), -LAYER_DX_DY, -LAYER_DX_DY * dz], axis=1
    )
    measured = (x - LAYER_DX_DY[:, None] * y)[:, accepted]
    return velo[:, accepted], qop[accepted], np.linalg.lstsq(design, measured, rcond=None)[0]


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


def fit(terms: Array, values: Array, qop: Array) -> tuple[Array, float]:
    """Least squares in units of the scattering, which grows as q/p, and the median error left."""
    weight = 1 / (abs(qop) * 1000 + 0.02)
    weighted = terms * weight[:, None]
    ridge = 1e-7 * len(values) * np.eye(terms.shape[1])  # tames the corners that no track reaches
    result = np.linalg.solve(weighted.T @ weighted + ridge, weighted.T @ (values * weight))
    return np.asarray(result, float), float(np.median(abs(values - terms @ result) * weight))


def main() -> None:
    (x0, y0, tx0, ty0), qop, (x, tx, bend, y, ty) = cross_scifi(np.random.default_rng(SEED))
    deflection = x - (x0 + tx0 * (MIDDLE_Z - VELO_Z))
    lines = [
        "# Written by scripts/fit/scifi_path.py; the layout is PathModel of device/scifi/path.h."
    ]
    for name, values, vertical in (
        ("change in tx", tx - tx0, False),
        ("bend, 1/mm", bend, False),
        ("change in y, mm", y - (y0 + ty0 * (MIDDLE_Z - VELO_Z)), True),
        ("change in ty", ty - ty0, True),
        ("q/p for field down, 1/MeV", qop, False),
    ):
        result, error = fit(monomials(tx0, ty0, deflection, vertical), values, qop)
        lines.append(f"# {name}: median error {error:.2g} GeV / p")
        lines += [" ".join(f"{value:.6e}" for value in row) for row in result.reshape(ORDERS, -1)]
    OUTPUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
