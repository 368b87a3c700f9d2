"""`rossi.clue` and `rossi.split`: the commands of those names, on NumPy arrays.

Bad input raises ValueError.
"""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rossi import running

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    Floats = NDArray[np.float64]
    Integers = NDArray[np.int64]
    ByCoordinate = Mapping[Any, float]  # by a coordinate's place, or by its name

MAX_DIMENSIONS = 10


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


def coordinates(points: ArrayLike) -> Floats:
    array = np.asarray(points, dtype=float)
    if array.shape in ((0,), (2,)):  # no point, or one in a plane
        array = array.reshape(-1, 2)
    if array.ndim != 2 or not 1 <= array.shape[1] <= MAX_DIMENSIONS:
        raise ValueError(
            f"points must have the shape (n, d), with 1 to {MAX_DIMENSIONS} coordinates, "
            f"not {array.shape}"
        )
    return array


def usual_names(dimensions: int) -> list[str]:
    return list("xyz"[:dimensions]) if dimensions <= 3 else [f"x{d}" for d in range(dimensions)]


def by_place(
    option: str, given: ByCoordinate | None, points: object, dimensions: int
) -> dict[int, float]:
    """A coordinate goes by a frame's name for it, or else by its place or its usual name."""
    if given is not None and not isinstance(given, Mapping):
        raise ValueError(f"{option} must be a dict, such as {{0: 360}}, not {given!r}")
    names = list(getattr(points, "columns", usual_names(dimensions)))
    places = {**{d: d for d in range(dimensions)}, **{name: d for d, name in enumerate(names)}}
    for key in given or ():
        if key not in places:
            raise ValueError(f"{option}: {key!r} is none of the coordinates {names}")
    return {places[key]: value for key, value in (given or {}).items()}


def run(command: str, files: Mapping[str, Floats], options: Mapping[str, object]) -> Floats:
    """The first file is the input, and the others are options. Returns the output's numbers."""
    source, *others = files
    with tempfile.TemporaryDirectory(prefix="rossi-") as folder:
        paths = {name: str(Path(folder, name)) for name in (*files, "output")}
        for name, numbers in files.items():
            numbers.tofile(paths[name])
        arguments = [command, paths[source], "--raw"]
        for name, value in {**options, **{n: paths[n] for n in (*others, "output")}}.items():
            flag = "--" + name.replace("_", "-")
            for each in value if isinstance(value, list) else [value]:
                if each is not None and each is not False:
                    arguments.append(flag if each is True else f"{flag}={each}")
        try:
            # The output of `split` says which clusters are refused.
            running.output_of(*arguments, quiet=command == "split")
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
    layers: ArrayLike | None = 0,
    showers: bool = False,
    periodic: ByCoordinate | None = None,
    scale: ByCoordinate | None = None,
    **options: float | str | None,
) -> Clusters:
    """Clusters `points`, an array or a frame of shape (n, d), in each of their `layers`.

    `showers=True` also links the clusters across layers. `periodic` and `scale` have a number for
    some coordinates, as in `{"phi": 360}` or `{1: 360}`. `options` are the other options of
    `rossi clue`, such as `metric="manhattan"`, `dc_3d=2.5` or `backend="cuda"`.
    """
    if misplaced := {"columns", "dimensions", "layer_column", "weight_column"} & set(options):
        raise ValueError(
            f"{min(misplaced)} is for files: give points, weights and layers as arrays"
        )
    array = coordinates(points)
    n, dimensions = array.shape
    names = usual_names(dimensions)
    layer_column = [] if layers is None else [shaped("layers", layers, (n,))]
    rows = np.column_stack([array, *layer_column, shaped("weights", weights, (n,))])
    showers = showers or any(k.endswith("_3d") and v is not None for k, v in options.items())
    given: dict[str, object] = {"dc": dc, "rhoc": rhoc, "deltac": deltac, "deltao": deltao}
    given |= {"3d": showers, "columns": ",".join(names), **options}
    given["layer_column"] = "none" if layers is None else None
    for option, numbers in (("periodic", periodic), ("scale", scale)):
        places = by_place(option, numbers, points, dimensions)
        given[option] = [f"{names[d]}={number}" for d, number in places.items()]
    output = run("clue", {"points": rows}, given).reshape(n, dimensions + 8 + showers)
    rho, delta, higher, is_seed, cluster, *shower = output.T[dimensions + 3 :]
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
