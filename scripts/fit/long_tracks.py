"""Fits the matching's constants to simulated events.

long_track_network.txt tells true pairs of a seed and a VELO track from ghosts.
long_track_matter.txt corrects the momentum for scattering and energy loss before the magnet.
Run scifi_path.py and build the program first.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import network
import numpy as np
from network import Array
from scipy import optimize
from training_data import CONSTANTS, read_table, rossi, true_particles

SAMPLES = (("minbias", "down", 4101, 1200), ("bs2phiphi", "up", 4102, 800))  # seed, events
NODE = "scifi_matching"
TRIAL_LENGTH_MM = 5000
TYPICAL_MOMENTUM_ERROR = 0.005
ELECTRON = 11
SEQUENCE = """
from rossi import Menu, algorithms as alg
from rossi.reconstruction import scifi_seeds, velo_states
menu = Menu()
menu.run(alg.scifi_matching(velo_states=velo_states(), seeds=scifi_seeds()).tracks)
"""


def replay(events: Path, polarity: str, *options: str) -> Path:
    """Reconstructs the events, and returns the folder of dumps."""
    sequence, dump = events.with_suffix(".py"), events.with_suffix("")
    sequence.write_text(SEQUENCE)
    rossi(
        "replay",
        events,
        "--sequence",
        sequence,
        "--polarity",
        polarity,
        "--dump",
        dump,
        "--force",
        *options,
    )
    return dump


def lhcbids_of(path: Path, events: Array, rows: Array) -> Array:
    """The hits of the tracks in these rows of these events."""
    tracks = read_table(path)
    return np.asarray(
        tracks["lhcbids"][np.searchsorted(tracks["event"], events) + rows.astype(int)]
    )


def labelled_pairs(events: Path, polarity: str) -> tuple[Array, Array]:
    """The network's inputs for each pair that the matching judges, and whether it is true."""
    table = f"{NODE}.candidates"
    dump = replay(events, polarity, "--set", f"{NODE}.keep_candidates=true", "--dump-table", table)
    pairs = read_table(dump / f"{table}.csv")
    event = pairs.pop("event")
    velo = lhcbids_of(dump / "velo_tracks.csv", event, pairs.pop("velo_track"))
    scifi = lhcbids_of(dump / "scifi_seeds.csv", event, pairs.pop("seed"))
    del pairs["row"]
    hits = np.array([f"{first} {second}" for first, second in zip(velo, scifi, strict=True)])
    particles = true_particles(events, {"event": event, "lhcbids": hits})
    return np.column_stack(list(pairs.values())), np.array([p is not None for p in particles])


def fit_network(samples: list[tuple[Path, str]]) -> None:
    inputs, labels = map(np.concatenate, zip(*(labelled_pairs(*s) for s in samples), strict=True))
    held_out = np.arange(len(labels)) % 5 == 0
    fitted = network.train(inputs[~held_out], labels[~held_out])
    inputs, labels = inputs[held_out], labels[held_out]
    comment = "Written by scripts/fit/long_tracks.py. Of the false pairs kept out of the training,"
    for efficiency in (0.9, 0.95):
        passing = network.background_at(fitted.score(inputs), labels, efficiency)
        by_cuts = network.best_plain_cuts(inputs, labels, efficiency)
        comment += (
            f"\n{passing:.1%} pass with {efficiency:.0%} of the true; plain cuts: {by_cuts:.1%}"
        )
    fitted.save(CONSTANTS / "long_track_network.txt", comment)
    print(comment)


def fit_matter(events: Path, polarity: str) -> None:
    """1/p is linear in the length to be fitted, so two trials give it for any other."""
    trial, curvatures = events.with_suffix(".txt"), []
    for length in (0, TRIAL_LENGTH_MM):
        trial.write_text(f"{length} 0\n")
        weights = f"{NODE}.network={CONSTANTS / 'long_track_network.txt'}"
        dump = replay(events, polarity, "--set", f"{NODE}.matter={trial}", "--set", weights)
        tracks = read_table(dump / "long_tracks.csv")
        curvatures.append(1 / tracks["p"])
    particles = true_particles(events, tracks)
    true_p = np.array([p.p if p and abs(p.pdg) != ELECTRON else np.nan for p in particles])
    plain, corrected, true_p = np.array([*curvatures, true_p])[:, np.isfinite(true_p)]

    def errors(constants: Array) -> Array:
        curvature = plain + (corrected - plain) * constants[0] / TRIAL_LENGTH_MM
        return np.asarray((1 / curvature + constants[1]) / true_p - 1)

    best = optimize.least_squares(
        errors, [TRIAL_LENGTH_MM, 10], x_scale="jac", loss="cauchy", f_scale=TYPICAL_MOMENTUM_ERROR
    ).x
    text = (
        "# Written by scripts/fit/long_tracks.py, as MatterModel of device/scifi/matching.c.\n"
        f"# The median |dp/p| is {np.median(abs(errors(best))):.2%}.\n{best[0]:.0f} {best[1]:.1f}\n"
    )
    (CONSTANTS / "long_track_matter.txt").write_text(text)
    print(text)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        samples = []
        for process, polarity, seed, count in SAMPLES:
            events = Path(folder) / f"{process}.mdf"
            options = ("--process", process, "--polarity", polarity, "--seed", seed)
            rossi("simulate", *options, "--events", count, "--output", events)
            samples.append((events, polarity))
        fit_network(samples)
        fit_matter(*samples[0])


if __name__ == "__main__":
    main()
