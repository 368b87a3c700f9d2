"""What is found in the VELO besides tracks and collisions."""

from collections import defaultdict

import mdf
import numpy as np
import pytest
from conftest import read_csv

SIZES = """
from rossi import Menu, algorithms as alg, reconstruction as r
menu = Menu()
inputs = dict(hits=r.velo_hits(), tracks=r.velo_tracks(), states=r.velo_states(), min_eta=2)
for size in (2, 3, 4):
    menu.run(alg.velo_cluster_sizes(name=f"from_{size}", min_pixels=size, **inputs))
"""


def fired_pixels(event):
    """By their LHCbIDs, from super-pixel banks of version 2."""
    return {
        2 << 28
        | bank.source << 18
        | (2 * (w >> 14 & 511) + b // 4) << 8
        | 4 * (w >> 8 & 63) + b % 4
        for bank in event.of_type(mdf.VELO_PIXELS)
        for w in bank.words[1:]
        for b in range(8)
        if w >> b & 1
    }


def cluster_size(pixels, lhcbid):
    corner = lhcbid & ~(3 << 26)
    found, new = set(), {corner, corner + 1, corner + 256, corner + 257} & pixels
    while new:
        found |= new
        around = {pixel + 256 * dx + dy for pixel in new for dx in (-1, 0, 1) for dy in (-1, 0, 1)}
        new = (around & pixels) - found
    return len(found)


@pytest.mark.parametrize("source", ["real", 3, 4])
def test_cluster_sizes_are_those_of_the_super_pixels(rossi, request, tmp_path, source):
    if source == "real":
        file = request.getfixturevalue("samples") / "minbias.mdf"
        options = request.getfixturevalue("geometry")
    else:
        version = f"--bank-version=velo_clusters={source}"
        file, options = request.getfixturevalue("simulated")("--events=4", version), ()
    (tmp_path / "my.py").write_text(SIZES)
    tables = ("velo_decode.hits", "velo_tracking.tracks", *(f"from_{n}.counts" for n in (2, 3, 4)))
    dumps = [f"--dump-table={table}" for table in tables]
    rossi("replay", file, *options, "--sequence", tmp_path / "my.py", "--dump", tmp_path, *dumps)
    hits, tracks, *counts = (read_csv(tmp_path / f"{table}.csv") for table in tables)
    pixels = {str(event.number): fired_pixels(event) for event in mdf.read(file)}
    sizes = defaultdict(list)
    for hit in hits:
        sizes[hit["event"]].append(cluster_size(pixels[hit["event"]], int(hit["lhcbid"])))
    found = np.array([[int(row["large_clusters"]) for row in rows] for rows in counts]).T
    expected = []
    for track in tracks:
        own = [sizes[track["event"]][int(h)] for h in track["hits"].split()[: int(track["n_hits"])]]
        expected.append([sum(size >= least for size in own) for least in (2, 3, 4)])
    looked_at = found[:, 0] > 0
    assert looked_at.mean() > 0.3 and found[:, 2].sum() > 50
    assert np.mean(found[looked_at] == np.array(expected)[looked_at], axis=0).min() > 0.9


def test_material_vertices_lie_outside_the_beams_vacuum(rossi, beauty, tmp_path):
    options = ("--sequence=hlt1_velo_tomography", "--dump-table=material_vertices.vertices")
    rossi("replay", beauty(), *options, "--dump", tmp_path)
    radii = np.array(
        [float(r["radius"]) for r in read_csv(tmp_path / "material_vertices.vertices.csv")]
    )
    assert len(radii) > 15 and radii.min() > 3.3 and np.mean(radii < 42) > 0.9
