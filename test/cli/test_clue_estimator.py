"""CLUE as a scikit-learn estimator, and its decision graph."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from rossi import CLUE, clue, plot_decision_graph
from sklearn.utils import estimator_checks

CUTS = dict(dc=1, rhoc=5, deltac=3, deltao=4)


def two_blobs_and_an_outlier():
    """The first lies on the seam of an angle in degrees."""
    points = np.random.default_rng(1).normal(np.repeat([[0, 0], [20, 100]], 200, axis=0), 0.5)
    return np.vstack([points, [[50, 50]]])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_checks():
    results = estimator_checks.check_estimator(CLUE())
    passed = {result["check_name"] for result in results if result["status"] == "passed"}
    assert {result["check_name"] for result in results} - passed <= {"check_array_api_input"}
    assert "check_clustering" in passed
    estimator_checks.check_dataframe_column_names_consistency("CLUE", CLUE())


def test_a_frame_gives_labels_seeds_and_centroids():
    points, weights = two_blobs_and_an_outlier(), np.linspace(1, 2, 401)
    frame = pd.DataFrame({"r": points[:, 0], "phi": points[:, 1] % 360}, index=np.arange(401)[::-1])
    model = CLUE(**CUTS, periodic={"phi": 360})
    labels = model.fit_predict(frame, weights=pd.Series(weights))
    assert labels.tolist() == [0] * 200 + [1] * 200 + [-1] and model.n_clusters_ == 2
    assert model.seed_indices_.tolist() == [
        model.rho_[:200].argmax(),
        200 + model.rho_[200:].argmax(),
    ]
    for cluster, centre in enumerate(model.cluster_centers_):
        expected = np.average(points[labels == cluster], 0, weights[labels == cluster])
        assert np.allclose((centre - expected + 180) % 360, 180)
    assert CLUE(**CUTS).fit(frame).n_clusters_ == 3
    with pytest.raises(ValueError, match=r"'theta' is none of the coordinates \['r', 'phi'\]"):
        CLUE(periodic={"theta": 360}).fit(frame)


def test_its_parameters_reach_the_command():
    points, layers = two_blobs_and_an_outlier(), np.arange(401) % 2
    options = dict(CUTS, metric="manhattan", kernel="exponential", kernel_width=3, scale={1: 2})
    model, found = (
        CLUE(**options).fit(points, layers=layers),
        clue(points, layers=layers, **options),
    )
    assert (model.rho_ == found.rho).all() and (model.delta_ == found.delta).all()
    assert model.n_clusters_ == 4


def test_clusters_without_weight_or_no_clusters_have_centroids():
    points = two_blobs_and_an_outlier()
    assert CLUE(rhoc=1e9).fit(points).cluster_centers_.shape == (0, 2)
    model = CLUE(rhoc=0).fit(points, weights=0)
    assert (model.cluster_centers_ == points[model.seed_indices_]).all()


def test_the_decision_graph_shows_what_the_cuts_would_choose(tmp_path):
    points = two_blobs_and_an_outlier()
    ax = plot_decision_graph(points, **CUTS, ax=Figure().subplots())
    drawn, found = {line.get_label(): line.get_xydata() for line in ax.lines}, clue(points, **CUTS)
    assert (drawn["points (401)"][:, 0] == found.rho).all()
    assert (drawn["seeds (2)"][:, 0] == found.rho[found.is_seed]).all()
    assert np.allclose(drawn["outliers (1)"], [[1, np.hypot(*(points[:400] - 50).T).min()]])
    ax.figure.savefig(tmp_path / "graph.png")
    assert len(plot_decision_graph([[0, 0]], dc=0, ax=Figure().subplots()).lines) == 2
