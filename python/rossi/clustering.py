"""`rossi.CLUE`: the command `rossi clue` as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import validate_data

from rossi import arrays

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from rossi.arrays import ByCoordinate, Floats, Integers


def centroids(
    points: Floats, weights: Floats, labels: Integers, seeds: Integers, periods: Mapping[int, float]
) -> Floats:
    """Each cluster's centre of gravity. Points pull from the side of a periodic seam that their
    seed is on. A negative weight does not pull, and a cluster with no pull lies at its seed."""
    members = labels >= 0
    cluster, pull = labels[members], np.maximum(weights[members], 0)
    total = np.bincount(cluster, pull, len(seeds))
    centres = points[seeds]
    for d in range(points.shape[1]):
        apart = points[members, d] - centres[cluster, d]
        if d in periods:
            apart -= periods[d] * np.rint(apart / periods[d])
        moment = np.bincount(cluster, pull * apart, len(seeds))
        centres[:, d] += moment / np.where(total > 0, total, 1)
    return centres


class CLUE(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters points in 1 to 10 dimensions by their density (Rovere et al., 2020).

    Parameters
    ----------
    dc : the radius within which neighbours add to a point's density.
    rhoc : the least density of a seed.
    deltac : a seed has no denser point this near. By default it is `dc`.
    deltao : nor has an outlier. By default it is twice `deltac`.
    metric : "euclidean", "manhattan" or "chebyshev".
    kernel : how a neighbour's share falls with distance: "flat", "gaussian" or "exponential".
    kernel_width : its sigma, or its decay length. By default it is half of `dc`.
    neighbour_weight : the share of a neighbour at no distance.
    periodic, scale : a number for some coordinates, by their place or a frame's names for them.
    backend, device : where to run, as `rossi devices` lists them.

    Attributes
    ----------
    labels_ : each point's cluster, or -1 for noise.
    n_clusters_ : their number.
    seed_indices_ : the row of each cluster's seed.
    cluster_centers_ : each cluster's centroid, by weight.
    rho_, delta_, nearest_higher_ : as `rossi.clue` gives them.
    """

    def __init__(
        self,
        dc: float = 0.5,
        rhoc: float = 2.0,
        deltac: float | None = None,
        deltao: float | None = None,
        *,
        metric: str = "euclidean",
        kernel: str = "flat",
        kernel_width: float | None = None,
        neighbour_weight: float = 0.5,
        periodic: ByCoordinate | None = None,
        scale: ByCoordinate | None = None,
        backend: str = "auto",
        device: int = 0,
    ) -> None:
        self.dc = dc
        self.rhoc = rhoc
        self.deltac = deltac
        self.deltao = deltao
        self.metric = metric
        self.kernel = kernel
        self.kernel_width = kernel_width
        self.neighbour_weight = neighbour_weight
        self.periodic = periodic
        self.scale = scale
        self.backend = backend
        self.device = device

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        weights: ArrayLike = 1.0,
        layers: ArrayLike | None = None,
    ) -> CLUE:
        """Every column of `X` is a coordinate, and `y` is not used. `fit_predict` takes the same.

        `weights` is no `sample_weight`, which would count a point several times: a point has all
        of its own weight in its density, but only a share of its copies'.
        """
        points = validate_data(self, X, dtype=np.float64)
        options = self.get_params()
        if self.deltac is None:
            options["deltac"] = self.dc
        if self.deltao is None:
            options["deltao"] = 2 * options["deltac"]
        for name in ("periodic", "scale"):
            options[name] = arrays.by_place(name, options[name], X, points.shape[1])
        found = arrays.clue(points, weights, layers=layers, **options)
        self.labels_ = found.cluster
        self.seed_indices_ = np.flatnonzero(found.is_seed)
        self.n_clusters_ = len(self.seed_indices_)
        self.rho_, self.delta_, self.nearest_higher_ = found.rho, found.delta, found.nearest_higher
        self.cluster_centers_ = centroids(
            points,
            arrays.shaped("weights", weights, (len(points),)),
            self.labels_,
            self.seed_indices_,
            options["periodic"],
        )
        return self
