"""Trains the two-track classifier on simulated events, and tests it on others.

    python3 scripts/fit/two_track.py [--work DIR]

Writes constants/two_track.txt. Signal is a pair of tracks from one beauty decay that was
forced; background is every pair in minimum bias, since all of them cost rate. The score never
falls as the pT sum or the smaller IP chi2 rises, so that a harder or longer-lived particle than any
in the training is never judged worse.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import network
import numpy as np
from network import Array
from training_data import CONSTANTS, read_table, rossi, true_particles

SEQUENCE = """from rossi import Menu
from rossi.lines.hadrons import two_track_pairs
menu = Menu()
menu.run(two_track_pairs().chosen)
"""
TRAINING = {"minbias": 5000, "bs2phiphi": 1000, "b2kstmumu": 1000}
TESTING = {"minbias": 1000, "bs2phiphi": 500}
FILE_EVENTS = 500
SUM_PT, MIN_IP_CHI2 = 1, 3  # the inputs that the score rises with
UNITS = 20
BACKGROUND_WEIGHT = 3

Sample = dict[str, Array]


def read_numbers(path: Path) -> Sample:
    """A quicker `read_table`, for a table without lists."""
    with path.open() as file:
        names = file.readline().rstrip().split(",")
        return dict(zip(names, np.loadtxt(file, delimiter=",", unpack=True)))


def make_sample(work: Path, process: str, seed: int) -> Sample:
    """The pairs that reach the classifier in one file of events."""
    events, dump, sequence = work / f"{seed}.mdf", work / "dump", work / "sequence.py"
    sequence.write_text(SEQUENCE)
    common = ("--polarity", "up" if seed % 2 else "down", "--streams", 1)
    if not events.exists():
        size = ["--events", FILE_EVENTS, "--seed", seed]
        size += [] if process == "minbias" else ["--pileup", 0]  # which would only cost time
        rossi("simulate", "--process", process, *size, *common, "--output", events)
    names = ["displaced_pairs.vertices", "two_track_pairs.chosen", "track_fit.tracks"]
    options = [f"--dump-table={name}" for name in names]
    rossi("replay", events, "--sequence", sequence, *common, "--dump", dump, "--force", *options)
    pairs, chosen, tracks = (read_numbers(dump / f"{name}.csv") for name in names)
    forced = np.zeros(len(tracks["event"]), bool)
    if process != "minbias":
        particles = true_particles(events, read_table(dump / "long_tracks.csv"))
        forced[:] = [bool(particle and particle.from_signal) for particle in particles]
    for path in dump.iterdir():
        path.unlink()

    pairs = {name: column[chosen["chosen"] > 0] for name, column in pairs.items()}
    starts = np.searchsorted(tracks["event"], pairs["event"])
    first, second = (starts + pairs[daughter].astype(int) for daughter in ("first", "second"))
    least_ip_chi2 = np.minimum(tracks["ip_chi2"][first], tracks["ip_chi2"][second])
    log_fd_chi2 = np.log(np.maximum(pairs["fd_chi2"], 1e-37))
    inputs = [log_fd_chi2, pairs["sum_pt"] / 1000, pairs["chi2"], np.log(least_ip_chi2)]
    return {
        "inputs": np.column_stack(inputs),
        "event": seed << 32 | pairs["event"].astype(np.int64),
        "minbias": np.full(len(first), process == "minbias"),
        "signal": forced[first] & forced[second],
    }


def make_samples(work: Path, sizes: dict[str, int], first_seed: int) -> Sample:
    processes = [name for name, size in sizes.items() for _ in range(size // FILE_EVENTS)]
    samples = [make_sample(work, name, first_seed + index) for index, name in enumerate(processes)]
    return {name: np.concatenate([sample[name] for sample in samples]) for name in samples[0]}


def examples(sample: Sample) -> tuple[Array, Array, Array]:
    """Inputs, labels and weights. The pairs of a signal event count as one, which is enough to
    accept it. Background weighs more, since only its far tail decides the rate."""
    used = sample["signal"] | sample["minbias"]
    labels = sample["signal"][used]
    _, event, pairs = np.unique(sample["event"][used], return_inverse=True, return_counts=True)
    weights = np.where(labels, 1 / pairs[event], 1)
    weights /= np.where(labels, weights[labels].sum(), weights[~labels].sum() / BACKGROUND_WEIGHT)
    return sample["inputs"][used], labels, weights


def report(score: network.Network, sample: Sample) -> None:
    inputs, labels, _ = examples(sample)
    print(f"{labels.sum()} signal pairs against {(~labels).sum()} others, unseen")
    for efficiency in (0.3, 0.5, 0.7):
        by_score = network.background_at(score.score(inputs), labels, efficiency)
        by_cuts = network.best_plain_cuts(inputs, labels, efficiency)
        print(f"  keeping {efficiency:.0%}: background {by_score:.2%}, by plain cuts {by_cuts:.2%}")
    scores = score.score(sample["inputs"])
    for cut in (0.4, 0.5, 0.55, 0.6, 0.65, 0.7, 0.8, 0.9):
        accepted = np.unique(sample["event"][(scores > cut) & sample["minbias"]])
        print(f"  a score above {cut}: {len(accepted) / TESTING['minbias']:.1%} of minimum bias")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, help="keep the events here, for another run")
    with tempfile.TemporaryDirectory() as temporary:
        work = parser.parse_args().work or Path(temporary)
        training, testing = make_samples(work, TRAINING, 7300), make_samples(work, TESTING, 7400)
    inputs, labels, weights = examples(training)
    score = network.train(
        inputs, labels, units=UNITS, weights=weights, rising=[SUM_PT, MIN_IP_CHI2], steps=8000
    )
    comment = "The two-track classifier, trained on simulated events by scripts/fit/two_track.py."
    score.save(CONSTANTS / "two_track.txt", comment)
    report(score, testing)


if __name__ == "__main__":
    main()
