"""Fits the magnetic charges of field.txt to the files of --field-tracks.

The charges sit at fixed places on a funnel around the acceptance. Their strengths are fitted to
tracks that were taken through LHCb's field map, and, where no track passes, to a coarse fit of By
and to the deflection at the UT. Every fifth track is kept out of the fit, to measure the result.
Nothing is random.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from rossi.training import field_model as model
from rossi.training.figures import Figure, Fitted
from rossi.training.rows import KEEP_OUT_EVERY
from rossi.training.session import Array, Session

# The names that a file may give q/p, and their units in 1/MeV.
QOP_UNITS = {"qop_perGeV": 1e-3, "c_qop": 1e-3 / model.MEV_PER_TESLA_MM}
STATE = ("x", "y", "tx", "ty")
LEAST_TRACKS, MOST_TRACKS = 50, 50_000  # in a file
ITERATIONS = 4
STEP_MM = 100
KICK_MEV = 1100  # the magnet's transverse kick
KICK_ERROR = 5e-4  # relative; the reference tracks' weight
LEVER_ARM_MM = 2000  # turns an error in slope into one in position
CHARGE_PRIOR_TESLA = 0.3  # the field that one charge is expected to give at its own distance

# LHCb's own figure for how far a track from the origin is bent by the middle of the UT.
UT_Z, UT_DEFLECTION_MEV_MM = 2484.6, 1 / 4.0212e-5
UT_LAYERS = {2327.5: 1.2124, 2372.5: 1.1443, 2597.5: 0.8712, 2642.5: 0.8209}  # z: that over theirs
UT_DEFLECTION_ERROR = 5e-4  # relative
SHIELD_Z = 800  # from here to the UT, planes of the coarse fit cut the iron shield of RICH 1


@dataclass
class Tracks:
    start: Array
    end: Array
    qop: Array
    z_start: float
    z_end: float


def read_columns(path: Path) -> dict[str, Array]:
    header, *rows = path.read_text(encoding="utf-8-sig", errors="replace").strip().split("\n")
    names = [name.strip().strip('"') for name in header.split(",")]
    try:
        cells = np.array([row.split(",") for row in rows if row.strip()], float)
    except ValueError as error:
        raise ValueError(f"{path} is no table of numbers: {error}") from error
    if cells.shape[1:] != (len(names),) or not np.isfinite(cells).all():
        raise ValueError(f"{path} must have rows of {len(names)} finite numbers under its header")
    return dict(zip(names, cells.T))


def read_tracks(path: Path) -> tuple[Tracks, Tracks]:
    """The tracks to fit and the tracks to check with."""
    planes = re.fullmatch(r"tracks_(\d{1,5})_(\d{1,5})", path.stem)
    if not planes or int(planes[2]) - int(planes[1]) < STEP_MM:
        raise ValueError(f"{path} must be named tracks_Z0_Z1.csv, by its planes in rising order")
    table = read_columns(path)
    starts, ends = ([f"{name}{side}" for name in STATE] for side in (0, 1))
    unit = next((name for name in QOP_UNITS if name in table), " or ".join(QOP_UNITS))
    if missing := [name for name in (*starts, unit, *ends) if name not in table]:
        raise ValueError(f"{path} has no column {missing[0]}")
    charged = np.flatnonzero(table[unit])
    if not LEAST_TRACKS <= len(charged) <= MOST_TRACKS:
        raise ValueError(f"{path} has {len(charged)} tracks, not {LEAST_TRACKS} to {MOST_TRACKS}")
    fit, check = (
        Tracks(
            np.array([table[name][rows] for name in starts]),
            np.array([table[name][rows] for name in ends]),
            table[unit][rows] * QOP_UNITS[unit],
            float(planes[1]),
            float(planes[2]),
        )
        for rows in (np.delete(charged, np.s_[::KEEP_OUT_EVERY]), charged[::KEEP_OUT_EVERY])
    )
    return fit, check


def charge_places() -> tuple[Array, Array]:
    """Positions on the funnel's roof and wall, and how far each is from the tabulated volume."""
    places = []
    z = -1200.0
    while z < 15000:
        gap = float(
            np.interp(z, [0, 800, 4000, 7000, 9000, 14000], [500, 250, 330, 480, 800, 1800])
        )
        reach = max(z - model.APEX_Z, 0)
        width, height = model.MAX_SLOPE_X * reach + gap, model.MAX_SLOPE_Y * reach + gap
        across, up = round(width / gap), max(1, round(height / gap * 0.7))
        places += [((i + 0.5) / across * width, height, z, gap) for i in range(across)]
        places += [(width, (i + 0.5) / up * height, z, gap) for i in range(up)]
        z += 0.8 * gap
    table = np.round(places)
    return table[:, :3], table[:, 3]


def shield_correction(z: Array, by_on_axis: Array) -> float:
    """The factor on the coarse By between the shield and the UT that gives the right deflection."""
    deflection = -model.MEV_PER_TESLA_MM * by_on_axis * np.gradient(z) * np.maximum(UT_Z - z, 0)
    before, after = deflection[(z > 0) & (z < SHIELD_Z)].sum(), deflection[z >= SHIELD_Z].sum()
    return float((UT_DEFLECTION_MEV_MM - before) / after)


def coarse_by(path: Path, nodes: Array) -> tuple[Array, Array]:
    """By at the nodes according to the coarse fit, and its error."""
    table = read_columns(path)
    terms = [name for name in table if name != "z"]
    if not {"z", "c_0_0"} <= set(table) or not all(re.fullmatch(r"c_\d+_\d+", t) for t in terms):
        raise ValueError(f"{path} must have the columns z, c_0_0, and only others like c_2_4")
    x, y, z = nodes.T
    by = np.zeros_like(x)
    for name in terms:
        power_x, power_y = map(int, name.split("_")[1:])
        term = np.minimum(x / 4500, 1) ** power_x * np.minimum(y / 2800, 1) ** power_y
        by += np.interp(z, table["z"], table[name]) * term
    by[(z >= SHIELD_Z) & (z < UT_Z)] *= shield_correction(table["z"], table["c_0_0"])
    # The coarse fit is poor wherever its plane cuts iron, and more so near the iron.
    error = np.interp(
        z,
        [500, 900, 2000, 2700, 3800, 6800, 8200, 10000],
        [0.003, 0.02, 0.02, 0.15, 1.0, 1.0, 0.02, 0.004],
    )
    outside = np.maximum(x / (0.3 * z + 150).clip(150), y / (0.22 * z + 100).clip(100))
    return by, error * np.where((outside > 1) & (z < 8200), 5, 1)


def deflection_equations(basis: Array) -> tuple[Array, Array]:
    """Weighted deflections at the UT's layers, and their change with each charge."""
    rows = []
    for layer_z, factor in UT_LAYERS.items():
        z, dz = np.linspace(0, layer_z, 100, retstep=True)
        for slope_x in (0.0, 0.15):
            node, weight, _ = model.corners(slope_x * z, 0 * z, z)
            lever = -model.MEV_PER_TESLA_MM * (layer_z - z) * dz * weight
            rows.append(lever.ravel() @ basis[3 * node.ravel() + 1] * factor)
    jacobian = np.array(rows) / (UT_DEFLECTION_MEV_MM * UT_DEFLECTION_ERROR)
    return np.full(len(rows), 1 / UT_DEFLECTION_ERROR), jacobian


def track_equations(tracks: Tracks, through: model.Field, basis: Array) -> tuple[Array, Array]:
    """Weighted residuals of the end states, and their first-order change with each charge."""
    n_tracks, state = len(tracks.qop), tracks.start
    steps = round((tracks.z_end - tracks.z_start) / STEP_MM)
    dz = (tracks.z_end - tracks.z_start) / steps
    shape = (4 * n_tracks, len(basis))
    response = sparse.csr_matrix(shape)
    for z in tracks.z_start + dz * np.arange(steps):
        before, state = state, model.propagate(through, state, tracks.qop, z, z + dz)
        x, y, tx, ty = (before + state) / 2
        node, weight, sign = model.corners(x, y, np.full_like(x, z + dz / 2))
        turn = model.bending(tx, ty, tracks.qop) * sign * dz
        change = np.concatenate([turn * (tracks.z_end - z - dz / 2), turn])
        values, rows, columns = np.broadcast_arrays(
            change[:, :, None, :] * weight,
            np.arange(4 * n_tracks).reshape(4, 1, 1, n_tracks),
            3 * node + np.arange(3).reshape(3, 1, 1),
        )
        response += sparse.csr_matrix((values.ravel(), (rows.ravel(), columns.ravel())), shape)
    error = np.outer([LEVER_ARM_MM, LEVER_ARM_MM, 1, 1], KICK_ERROR * KICK_MEV * abs(tracks.qop))
    residual = (tracks.end - state) / error
    # Tracks that graze the iron cannot be described, and must not pull the others.
    trust = 1 / np.sqrt(1 + (residual**2).mean(axis=0) / 4)
    trust *= np.where(abs(tracks.qop) > 1 / 2500, 0.5, 1)
    return (residual * trust).ravel(), (response @ basis) * (trust / error).reshape(-1, 1)


def fit_charges(folder: Path, samples: list[Tracks]) -> Array:
    nodes = model.grid_nodes()
    by, by_error = coarse_by(folder / "by_fit.csv", nodes)
    places, gaps = charge_places()
    scales = CHARGE_PRIOR_TESLA * gaps**2
    basis = np.stack([model.unit_charge_field(at, nodes).ravel() for at in places], axis=1) * scales
    deflections, deflection_basis = deflection_equations(basis)
    fixed_basis = np.concatenate([basis[1::3] / by_error[:, None], deflection_basis])
    fixed_matrix = fixed_basis.T @ fixed_basis + np.eye(len(places))
    fixed_vector = fixed_basis.T @ np.concatenate([by / by_error, deflections])
    strengths = np.linalg.solve(fixed_matrix, fixed_vector)
    for _ in range(ITERATIONS):
        so_far = model.interpolated((basis @ strengths).reshape(-1, 3))
        matrix, vector = fixed_matrix.copy(), fixed_vector - fixed_matrix @ strengths
        for tracks in samples:
            residual, jacobian = track_equations(tracks, so_far, basis)
            matrix += jacobian.T @ jacobian
            vector += jacobian.T @ residual
        strengths += np.linalg.solve(matrix, vector)
    return np.column_stack([places, strengths * scales])


def compare(tracks: Tracks, fields: list[model.Field]) -> list[Figure]:
    before, after = (
        abs(
            model.propagate(each, tracks.start, tracks.qop, tracks.z_start, tracks.z_end)
            - tracks.end
        )
        for each in fields
    )
    kick, span = abs(tracks.end[2] - tracks.start[2]), f"z = {tracks.z_start:g} to {tracks.z_end:g}"
    return [
        Figure(
            f"{span}: median error in {what}", float(np.median(old)), float(np.median(new)), unit
        )
        for what, old, new, unit in (
            ("the kick", before[2] / kick, after[2] / kick, "%"),
            ("x", before[0], after[0], "mm"),
            ("y", before[1], after[1], "mm"),
        )
    ]


def field(session: Session) -> Fitted:
    folder = Path(session.options.field_tracks)
    samples = [read_tracks(path) for path in sorted(folder.glob("tracks_*.csv"))]
    if not samples:
        raise ValueError(f"--field-tracks: there is no tracks_Z0_Z1.csv in {folder}")
    charges = fit_charges(folder, [fit for fit, _ in samples])
    text = (
        "# Magnetic charges for field down.\n"
        "# Each has an equal image at -x, and opposite ones at -y.\n"
        "# x y z (mm), strength (T mm^2)\n"
    )
    text += "".join(f"{x:.0f} {y:.0f} {z:.0f} {strength:.1f}\n" for x, y, z, strength in charges)
    fields = [model.of_charges(each) for each in (session.numbers("field"), charges)]
    return text, [figure for _, check in samples for figure in compare(check, fields)]
