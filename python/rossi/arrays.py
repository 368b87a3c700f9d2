"""`rossi.clue` and `rossi.split`: the commands of those names, on NumPy arrays.

Bad input raises ValueError.
"""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rossi import running

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    Floats = NDArray[np.float64]
    Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Clusters:
    """An entry for each point."""

    cluster: Integers  # -1 for noise
    is_seed: NDArray[np.bool_]
    rho: Floats
    delta: Floats  # infinite if there is no nearest higher
    nearest_higher: Integers  # -1 if there is none
    shower: Integers | None  # with `showers=True`


@dataclass(frozen=True)
class Hits:
    """An entry for each track of a split cluster, and one for each other cluster."""

    cluster: Integers
    position: Floats  # x and y
    tracks: Integers  # in the cluster, going by its charge
    chi2: Floats
    centre: Floats  # of the whole cluster
    status: Integers  # 0 split, 1 one track, 2 outside the cones, 3 refused


def shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """`values` in that shape. They may also be one row, which stands for all."""
    array = np.asarray(values, dtype=float)
    if array.shape not in (shape, shape[1:]) and (array.size or shape[0]):
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return np.broadcast_to(array, shape) if array.size else array.reshape(shape)


def pairs(name: str, values: ArrayLike) -> Floats:
    return shaped(name, values, (len(np.atleast_2d(values)) if np.size(values) else 0, 2))


def run(command: str, files: Mapping[str, Floats], options: Mapping[str, object]) -> Floats:
    """The first file is the input, and the others are options. Returns the output's numbers."""
    source, *others = files
    with tempfile.TemporaryDirectory(prefix="rossi-") as folder:
        paths = {name: str(Path(folder, name)) for name in (*files, "output")}
        for name, numbers in files.items():
            numbers.tofile(paths[name])
        arguments = [command, paths[source], "--raw"]
        for name, value in {**options, **{n: paths[n] for n in (*others, "output")}}.items():
            if value is not None and value is not False:
                flag = "--" + name.replace("_", "-")
                arguments.append(flag if value is True else f"{flag}={value}")
        try:
            running.output_of(*arguments, quiet=True)  # the output says which clusters are refused
        except running.ProgramError as error:
            raise ValueError(str(error).replace(f"{folder}/", "")) from None
        return np.fromfile(paths["output"])


def clue(
    points: ArrayLike,
    weights: ArrayLike = 1.0,
    *,
    dc: float,
    rhoc: float,
    deltac: float,
    deltao: float,
    layers: ArrayLike = 0,
    showers: bool = False,
    **options: float | str,
) -> Clusters:
    """Clusters `points`, of shape (n, 2), in each of their `layers`.

    `showers=True` also links the clusters across layers. `options` are the other options of
    `rossi clue`, such as `neighbour_weight=1`, `dc_3d=2.5` or `backend="cuda"`.
    """
    xy = pairs("points", points)
    n = len(xy)
    rows = np.column_stack([xy, shaped("layers", layers, (n,)), shaped("weights", weights, (n,))])
    showers = showers or any(name.endswith("_3d") for name in options)
    cuts = {"dc": dc, "rhoc": rhoc, "deltac": deltac, "deltao": deltao, "3d": showers}
    output = run("clue", {"points": rows}, {**cuts, **options}).reshape(n, 10 + showers)
    rho, delta, higher, is_seed, cluster, *shower = output.T[5:]
    return Clusters(
        cluster=cluster.astype(np.int64),
        is_seed=is_seed != 0,
        rho=rho.copy(),
        delta=np.where(higher < 0, np.inf, delta),
        nearest_higher=higher.astype(np.int64),
        shower=shower[0].astype(np.int64) if showers else None,
    )


def split(
    pixels: ArrayLike,
    charges: ArrayLike,
    clusters: ArrayLike = 0,
    *,
    lengths: ArrayLike = (1, 2),
    directions: ArrayLike | None = None,
    jets: ArrayLike | None = None,
    **options: float | str,
) -> Hits:
    """Splits merged clusters. `pixels` has the shape (n, 2), and `clusters` numbers them.

    `lengths` (x, y) and `directions` (eta, phi) are those of each pixel's cluster, or one for all.
    With `jets`, only clusters near those axes are split. `options` are the other options of
    `rossi split`, such as `track_charge=20000` or `steps_y=2`.
    """
    if jets is not None and directions is None:
        raise ValueError("with jets, the clusters need directions")
    if "length_x" in options or "length_y" in options:
        raise ValueError("give a track's path as lengths=(x, y)")
    xy = pairs("pixels", pixels)
    n = len(xy)
    columns = [
        shaped("clusters", clusters, (n,)),
        xy,
        shaped("charges", charges, (n,)),
        shaped("lengths", lengths, (n, 2)),
        shaped("directions", (0, 0) if directions is None else directions, (n, 2)),
    ]
    files = {"pixels": np.column_stack(columns)}
    if jets is not None:
        files["jets"] = pairs("jets", jets)
    output = run("split", files, options).reshape(-1, 8)
    cluster, tracks, status = output[:, [0, 3, 7]].T.astype(np.int64)
    return Hits(cluster, output[:, 1:3], tracks, output[:, 4], output[:, 5:7], status)
