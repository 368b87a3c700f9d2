"""Has an installed `rossi train` remake the two-track and ghost networks for another geometry."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

NETWORKS = ["long_track_network", "ut_long_network", "downstream_network", "two_track"]
OTHER_DETECTOR = (
    "--run3-cabling",
    "--fault=move:scifi_half_layer,spread=0.5",
    "--fault=move:velo_half,spread=0.05",
    "--fault=move:beam,x=0.4,y=-0.3",
)
# The most background that a new network may pass, over what the shipped one does. The two-track
# figure rests on a few dozen pairs.
MOST_BACKGROUND = dict.fromkeys(NETWORKS, 1.15) | {"two_track": 1.6}


def run(command: Path, *arguments: str) -> Any:
    return json.loads(subprocess.check_output([str(command), *arguments, "--json"]))


def installed_constants(prefix: Path) -> dict[Path, bytes]:
    shares = [prefix / "share/rossi", *prefix.glob("lib/python*/site-packages/rossi/share/rossi")]
    return {path: path.read_bytes() for share in shares for path in share.glob("constants/*")}


def check_quality(report: Any, quick: bool) -> None:
    for name, figures in report["trained"].items():
        compared = [f for f in figures if f["what"].startswith("background with")]
        *_, figure = (f for f in compared if f["before"] is not None)
        print(f"{name}: {figure['what']}: {figure['before']:.2%}, now {figure['after']:.2%}")
        assert figure["after"] <= (0.7 if quick else MOST_BACKGROUND[name] * figure["before"])
    whole = {figure["what"]: figure for figure in report["hlt1_pp"]}
    for what, figure in whole.items():
        print(f"{what}: {figure['before']:.4g}, now {figure['after']:.4g}")
    tracks = whole["true long tracks in an event"]
    assert tracks["after"] > 0.97 * tracks["before"]
    signal = whole["signal events that Hlt1TwoTrackMVA accepts"]
    assert quick or signal["after"] > 0.85 * signal["before"]
    rate = whole["minimum bias that Hlt1TwoTrackMVA accepts"]
    assert quick or rate["after"] < 1.5 * rate["before"] + 0.003


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="the folder with bin/rossi")
    parser.add_argument("--events", default="5000")
    parser.add_argument("--quick", action="store_true", help="too few events for good networks")
    options = parser.parse_args()
    prefix = options.prefix.resolve()
    command, shipped = prefix / "bin" / "rossi", installed_constants(prefix)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        made = ("--true-geometry=other", "--output=events.mdf", "--events=4")
        run(command, "simulate", *OTHER_DETECTOR, *made)
        chosen = ("--only=ghosts,two_track", f"--events={options.events}")
        report = run(command, "train", "--geometry=other", *chosen, "--output=trained")
        assert list(report["trained"]) == NETWORKS
        assert sorted(os.listdir()) == ["events.mdf", "other", "trained"]
        assert shipped and installed_constants(prefix) == shipped
        check_quality(report, options.quick)

        replay = ("replay", "events.mdf", "--geometry=other", "--output=kept.mdf")
        assert run(command, *replay, "--constants=trained")["events_in"] == 4
        for name in NETWORKS:
            assert f"/trained/{name}.txt" in Path("kept.mdf.yaml").read_text()


if __name__ == "__main__":
    main()
