"""An event from above: its hits and tracks, with the candidates that the trigger reported."""

import csv
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from rossi.analysis import events, plots
from rossi.analysis.verdicts import Aim, Verdict
from rossi.running import Json
from rossi.sampling.pipeline import Log, Trigger, triggered
from rossi.sampling.samples import Sample

Point = tuple[float, float]  # z and x, in mm

# For each file of the dump: the detector, and its columns for z and x.
DETECTORS = {
    "velo_hits": ("VELO", "z", "x"),
    "ut_hits": ("UT", "z_at_y0", "x_at_y0"),
    "scifi_hits": ("SciFi", "z0", "x0"),
    "muon_hits": ("muon", "z", "x"),
}
MAX_UPRIGHT_SLOPE = 0.01  # a stereo strip gives x only together with y
HIT, TRACK = "#8C8C8C", "#C8C8C8"
SEARCHED_EVENTS = 20  # all of which are dumped
MAX_DRAWN_LINES = 4


@dataclass
class Scene:
    hits: dict[str, list[Point]]  # by detector
    places: dict[int, Point]  # by LHCbID, of the hits that measure x
    tracks: list[list[int]]
    collisions: list[Point]


def busy_event(trigger: Trigger, sample: Sample) -> tuple[Json, Scene]:
    """Of the first few, the one that most lines accept on the signal, or else at all."""

    def rank(event: Json) -> tuple[int, int]:
        return len(Verdict(event, Aim()).passing("tos")), len(event["lines"])

    with tempfile.TemporaryDirectory() as folder:
        part, options = sample.beginning(SEARCHED_EVENTS), ["--keep-all", f"--dump={folder}"]
        with triggered(trigger, part, options, Log()) as listed:
            event = max(listed, key=rank)
        number = event["event"]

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
    return event, scene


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


@dataclass(frozen=True)
class Drawn:
    """A line that accepted the event."""

    name: str
    colour: str
    candidates: Sequence[Json]


def lines_to_draw(event: Json) -> dict[int, list[Json]]:
    """The candidates of a few lines, by their numbers from 0. Those with the most come first."""
    lines = [line for line in event["lines"] if line["candidates"]][:MAX_DRAWN_LINES]
    return {
        line["id"] - 1: [events.candidate(event["objects"], at, "") for at in line["candidates"]]
        for line in sorted(lines, key=lambda line: -len(line["candidates"]))
    }


def draw_candidates(axes: Axes, scene: Scene, line: Drawn, width: float) -> None:
    """Their tracks, with stars for vertices and squares for clusters."""
    name, colour, found = line.name, line.colour, line.candidates
    tracks = [track["lhcbids"] for each in found for track in each["tracks"]]
    draw_tracks(axes, scene, tracks, colour, width, name)
    decays = [(e["z"], e["x"]) for e in found if e["kind"] == "vertex" and e["tracks"]]
    clusters = [(cell["z"], cell["x"]) for each in found for cell in each["clusters"]]
    for points, marker in ((decays, "*"), (clusters, "s")):
        if points:
            axes.plot(*zip(*points), marker, color=colour, ms=5 + width, label=name * (not tracks))


def draw(axes: Axes, scene: Scene, lines: Sequence[Drawn]) -> None:
    for points in scene.hits.values():
        axes.plot(*zip(*points), ".", color=HIT, markersize=1.5, rasterized=True)
    draw_tracks(axes, scene, scene.tracks, TRACK, 0.5, "long tracks")
    if scene.collisions:
        axes.plot(*zip(*scene.collisions), "k+", markersize=7, label="primary vertices")
    # Lines often share a track, so each is drawn thinner than the one before.
    for place, line in enumerate(lines):
        draw_candidates(axes, scene, line, 0.5 + 0.6 * (len(lines) - place))
    axes.set(xlabel="z (mm)", ylabel="x (mm)")


def event_figure(scene: Scene, lines: Sequence[Drawn]) -> str:
    figure = plots.new_figure(10, 6.8)
    whole, velo = figure.add_subplot(2, 1, 1), figure.add_subplot(2, 1, 2)
    draw(whole, scene, lines)
    draw(velo, scene, lines)
    for detector, points in scene.hits.items():
        middle = float(np.mean([z for z, _ in points]))
        whole.text(middle, 1.01, detector, transform=whole.get_xaxis_transform(), ha="center")
    if "VELO" in scene.hits:
        z, x = np.array([*scene.hits["VELO"], *scene.collisions]).T
        velo.set(xlim=(z.min() - 20, z.max() + 20), ylim=(x.min() - 2, x.max() + 2))
    velo.set_title("The VELO")
    handles, labels = whole.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 4))
    return plots.svg(figure)
