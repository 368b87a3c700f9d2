"""An event from above: its hits and tracks, with the candidates that the trigger reported."""

import csv
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from rossi import running
from rossi.analysis import plots
from rossi.running import Files, Json

Point = tuple[float, float]  # z and x, in mm

# For each file of the dump: the detector, and its columns for z and x.
DETECTORS = {
    "velo_hits": ("VELO", "z", "x"),
    "ut_hits": ("UT", "z_at_y0", "x_at_y0"),
    "scifi_hits": ("SciFi", "z0", "x0"),
    "muon_hits": ("muon", "z", "x"),
}
MAX_UPRIGHT_SLOPE = 0.01  # a stereo strip gives x only together with y
HIT, TRACK, CANDIDATE, COLLISION = "#999999", plots.COLOURS[5], plots.COLOURS[1], "#000000"


@dataclass
class Scene:
    hits: dict[str, list[Point]]  # by detector
    places: dict[int, Point]  # by LHCbID, of the hits that measure x
    tracks: list[list[int]]
    collisions: list[Point]


def reconstruct(files: Files, options: Sequence[str], position: int, number: int) -> Scene:
    """Dumps the events up to the one at this position, and keeps that one."""
    with tempfile.TemporaryDirectory() as folder:
        dump = ("--events", str(position + 1), "--dump", folder)
        running.output_of("replay", *running.listed(files), *options, *dump)

        def rows(name: str) -> list[dict[str, str]]:
            with open(Path(folder, f"{name}.csv"), newline="") as file:
                return [row for row in csv.DictReader(file) if int(row["event"]) == number]

        tracks = [list(map(int, row["lhcbids"].split())) for row in rows("long_tracks")]
        scene = Scene({}, {}, tracks, [(float(row["z"]), float(row["x"])) for row in rows("pvs")])
        for name, (detector, z, x) in DETECTORS.items():
            for row in rows(name):
                point = float(row[z]), float(row[x])
                scene.hits.setdefault(detector, []).append(point)
                if "lhcbid" in row and abs(float(row.get("dxdy", 0))) < MAX_UPRIGHT_SLOPE:
                    scene.places[int(row["lhcbid"])] = point
    return scene


def draw_tracks(
    axes: Axes, scene: Scene, tracks: Iterable[Sequence[int]], colour: str, width: float, label: str
) -> None:
    """As one line with gaps, through each track's hits."""
    points: list[Point] = []
    for lhcbids in tracks:
        points += sorted(scene.places[hit] for hit in lhcbids if hit in scene.places)
        points.append((np.nan, np.nan))
    if points:
        axes.plot(*zip(*points), color=colour, linewidth=width, label=label)


def draw(axes: Axes, scene: Scene, candidates: Sequence[Json]) -> None:
    for points in scene.hits.values():
        axes.plot(*zip(*points), ".", color=HIT, markersize=1.5, rasterized=True)
    draw_tracks(axes, scene, scene.tracks, TRACK, 0.4, "long tracks")
    tracks = [track["lhcbids"] for each in candidates for track in each["tracks"]]
    draw_tracks(axes, scene, tracks, CANDIDATE, 1.3, "candidates' tracks")
    decays = [(e["z"], e["x"]) for e in candidates if e["kind"] == "vertex" and e["tracks"]]
    clusters = [(cell["z"], cell["x"]) for each in candidates for cell in each["clusters"]]
    for points, marker, colour, label in (
        (scene.collisions, "+", COLLISION, "primary vertices"),
        (decays, "*", CANDIDATE, "candidates' vertices"),
        (clusters, "s", CANDIDATE, "candidates' clusters"),
    ):
        if points:
            axes.plot(*zip(*points), marker, color=colour, markersize=7, label=label)
    axes.set(xlabel="z (mm)", ylabel="x (mm)")


def event_figure(scene: Scene, candidates: Sequence[Json]) -> str:
    figure = plots.new_figure(10, 6.5)
    whole, velo = figure.add_subplot(2, 1, 1), figure.add_subplot(2, 1, 2)
    draw(whole, scene, candidates)
    draw(velo, scene, candidates)
    for detector, points in scene.hits.items():
        middle = float(np.mean([z for z, _ in points]))
        whole.text(middle, 1.01, detector, transform=whole.get_xaxis_transform(), ha="center")
    velo.set(xlim=(-350, 800), ylim=(-45, 45), title="The VELO")
    handles, labels = whole.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))
    return plots.svg(figure)
