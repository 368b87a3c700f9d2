"""The field of the dipole magnet, and transport through it, for the fits.

The field is that of point magnetic charges outside the acceptance, so inside it has neither
divergence nor curl. It is tabulated and interpolated exactly as in device/model/field.h.
Units are mm, MeV and tesla, and the polarity is down: positive particles bend towards +x.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Field = Callable[[ArrayLike, ArrayLike, ArrayLike], Array]

MEV_PER_TESLA_MM = 0.299792458

# The grid fills one quadrant of a pyramid about the beam.
APEX_Z = -600.0
FIRST_Z, STEP_Z, PLANES = -500.0, 100.0, 136
MAX_SLOPE_X, COLUMNS = 0.5, 16
MAX_SLOPE_Y, ROWS = 0.25, 12


def grid_nodes() -> Array:
    """The positions of the nodes, with shape (node, 3)."""
    z, slope_y, slope_x = np.meshgrid(
        FIRST_Z + STEP_Z * np.arange(PLANES),
        np.linspace(0, MAX_SLOPE_Y, ROWS),
        np.linspace(0, MAX_SLOPE_X, COLUMNS),
        indexing="ij",
    )
    return np.stack([slope_x * (z - APEX_Z), slope_y * (z - APEX_Z), z], axis=-1).reshape(-1, 3)


def unit_charge_field(position: Array, points: Array) -> Array:
    """The field of a charge of 1 T mm² and of its three mirror images, with shape (point, 3)."""
    total = np.zeros_like(points)
    for side, pole in ((1, 1), (-1, 1), (1, -1), (-1, -1)):
        offset = points - position * (side, pole, 1)
        distance2 = np.einsum("ij,ij->i", offset, offset)
        total += offset * (pole / (distance2 * np.sqrt(distance2)))[:, None]
    return total


def corners(x: Array, y: Array, z: Array) -> tuple[NDArray[np.intp], Array, Array]:
    """The eight nodes about each point, their weights, and the signs of Bx, By and Bz there."""
    reach = np.maximum(z, FIRST_Z) - APEX_Z
    index, weight = np.zeros((1, *x.shape), np.intp), np.ones((1, *x.shape))
    for place, count in (
        ((z - FIRST_Z) / STEP_Z, PLANES),
        (abs(y) / reach * (ROWS - 1) / MAX_SLOPE_Y, ROWS),
        (abs(x) / reach * (COLUMNS - 1) / MAX_SLOPE_X, COLUMNS),
    ):
        clamped = np.clip(np.nan_to_num(place), 0, count - 1)
        cell = np.minimum(clamped.astype(np.intp), count - 2)
        index = np.concatenate([index * count + cell, index * count + cell + 1])
        weight = np.concatenate([weight * (1 - clamped + cell), weight * (clamped - cell)])
    return index, weight, np.stack([np.sign(x * y), np.ones_like(x), np.sign(y)])


def interpolated(table: Array) -> Field:
    """The field whose values at the nodes are `table`, of shape (node, 3)."""
    components = np.ascontiguousarray(table.T)

    def lookup(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Array:
        index, weight, sign = corners(*np.broadcast_arrays(np.asarray(x, float), y, z))
        return np.asarray(sign * [(values[index] * weight).sum(axis=0) for values in components])

    return lookup


def of_charges(charges: Array) -> Field:
    """From the numbers of field.txt. It gives Bx, By and Bz, stacked along the first axis."""
    nodes = grid_nodes()
    table = np.zeros_like(nodes)
    for charge in charges.reshape(-1, 4):
        table += charge[3] * unit_charge_field(charge[:3], nodes)
    return interpolated(table)


def bending(tx: Array, ty: Array, qop: ArrayLike) -> Array:
    """The matrix that turns (Bx, By, Bz) into (dtx/dz, dty/dz), with shape (2, 3, ...)."""
    scale = MEV_PER_TESLA_MM * np.asarray(qop, float) * np.sqrt(1 + tx**2 + ty**2)
    return np.asarray(scale * np.array([[tx * ty, -1 - tx**2, ty], [1 + ty**2, -tx * ty, -tx]]))


def propagate(
    field: Field,
    state: ArrayLike,
    qop: ArrayLike,
    z_from: ArrayLike,
    z_to: ArrayLike,
    max_step: float = 200,
) -> Array:
    """Takes states (x, y, tx, ty), of shape (4, track), to another z. q/p is in 1/MeV."""

    def derivative(at: Array, z: Array) -> Array:
        turn = (bending(at[2], at[3], qop) * field(at[0], at[1], z)).sum(axis=1)
        return np.concatenate([at[2:], turn])

    now, start = np.asarray(state, float), np.asarray(z_from, float)
    distance = np.asarray(z_to, float) - start
    steps = max(1, int(np.ceil(abs(distance).max() / max_step)))
    dz = distance / steps
    for step in range(steps):
        z = start + step * dz
        k1 = derivative(now, z)
        k2 = derivative(now + dz / 2 * k1, z + dz / 2)
        k3 = derivative(now + dz / 2 * k2, z + dz / 2)
        k4 = derivative(now + dz * k3, z + dz)
        now = now + dz / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return now
