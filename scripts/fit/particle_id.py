"""Trains the muon and electron scores on simulated events, and tests them on others.

    python3 scripts/fit/particle_id.py [--work DIR]

Writes constants/muon_network.txt and constants/electron_network.txt.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import network
import numpy as np
from network import Array
from training_data import CONSTANTS, read_table, rossi, true_particles

SEQUENCE = """from rossi import Menu, reconstruction
menu = Menu()
menu.run(reconstruction.muon_ids(), reconstruction.electron_ids())
"""

# Decays that nature lacks give six leptons an event, from soft to hard, amid the usual pile-up.
SIX_LEPTONS = "mu+ mu- mu+ mu- e+ e-"
TRAINING = [("--decay", f"B0 -> {SIX_LEPTONS}", 500), ("--decay", f"Z0 -> {SIX_LEPTONS}", 60)]
TESTING = [("--decay", "B0 -> (J/psi -> mu+ mu-) e+ e-", 350)]
UNITS, STEPS = 8, 6000
LEPTONS = {"muon": 13, "electron": 11}
LIGHTEST_HADRON_CODE = 100

Sample = dict[str, Array]


def make_sample(work: Path, signal: tuple[str, str, int], polarity: str, seed: int) -> Sample:
    """Each long track's inputs to both networks, and its particle's code (0 for a ghost)."""
    option, name, n_events = signal
    events, dump, sequence = work / f"{seed}.mdf", work / str(seed), work / "sequence.py"
    sequence.write_text(SEQUENCE)
    common = ("--polarity", polarity, "--streams", 1)
    if not events.exists():
        size = ("--events", n_events, "--seed", seed)
        rossi("simulate", option, name, *size, *common, "--output", events)
    tables = [f"--dump-table={lepton}_id.features" for lepton in LEPTONS]
    rossi("replay", events, "--sequence", sequence, *common, "--dump", dump, "--force", *tables)

    tracks = read_table(dump / "long_tracks.csv")
    particles = true_particles(events, tracks)
    sample = {
        "pdg": np.array([abs(particle.pdg) if particle else 0 for particle in particles]),
        "signal": np.array([bool(particle and particle.from_signal) for particle in particles]),
        "p": tracks["p"],
        "charge": tracks["charge"],
        "field_up": np.full(len(particles), polarity == "up"),
    }
    for lepton in LEPTONS:
        _event, _row, candidate, *inputs = read_table(dump / f"{lepton}_id.features.csv").values()
        sample[f"{lepton}_candidate"] = candidate > 0
        sample[f"{lepton}_inputs"] = np.column_stack(inputs)
    for path in dump.iterdir():
        path.unlink()
    return sample


def make_samples(work: Path, signals: list[tuple[str, str, int]], first_seed: int) -> Sample:
    jobs = [(signal, polarity) for signal in signals for polarity in ("down", "up")]
    samples = [make_sample(work, *job, first_seed + index) for index, job in enumerate(jobs)]
    return {name: np.concatenate([sample[name] for sample in samples]) for name in samples[0]}


def examples(sample: Sample, lepton: str) -> tuple[Array, Array]:
    """The inputs and labels of the candidates that are this lepton or a hadron.

    Ghosts are left out, since many are a lepton in the SciFi tracker.
    """
    labels = sample["pdg"] == LEPTONS[lepton]
    used = sample[f"{lepton}_candidate"] & (labels | (sample["pdg"] > LIGHTEST_HADRON_CODE))
    return sample[f"{lepton}_inputs"][used], labels[used]


def report(lepton: str, score: network.Network, sample: Sample) -> None:
    inputs, labels = examples(sample, lepton)
    print(f"{lepton}: {labels.sum()} candidates against {(~labels).sum()} hadrons, unseen")
    for efficiency in (0.8, 0.9, 0.95):
        by_score = network.background_at(score.score(inputs), labels, efficiency)
        by_cuts = network.best_plain_cuts(inputs, labels, efficiency)
        print(f"  keeping {efficiency:.0%}: hadrons {by_score:.2%}, by plain cuts {by_cuts:.2%}")

    scores = np.where(sample[f"{lepton}_candidate"], score.score(sample[f"{lepton}_inputs"]), -1)
    own, hadrons = sample["pdg"] == LEPTONS[lepton], sample["pdg"] > LIGHTEST_HADRON_CODE
    groups = {
        "all": own,
        "from B": own & sample["signal"],
        "positive": own & (sample["charge"] > 0),
        "negative": own & (sample["charge"] < 0),
        "field down": own & ~sample["field_up"],
        "field up": own & sample["field_up"],
        "hadrons": hadrons,
    }
    for cut in (0, 0.05, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95):
        shares = (f"{name} {np.mean(scores[rows] >= cut):.1%}" for name, rows in groups.items())
        print(f"  of all tracks, score from {cut}:", ", ".join(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, help="keep the events here, for another run")
    with tempfile.TemporaryDirectory() as temporary:
        work = parser.parse_args().work or Path(temporary)
        training, testing = make_samples(work, TRAINING, 7100), make_samples(work, TESTING, 7200)
    for lepton in LEPTONS:
        inputs, labels = examples(training, lepton)
        weights = 1 / np.bincount(labels)[labels.astype(int)]  # both labels weigh the same
        score = network.train(inputs, labels, units=UNITS, weights=weights, steps=STEPS)
        comment = f"The {lepton} score, trained on simulated events by scripts/fit/particle_id.py."
        score.save(CONSTANTS / f"{lepton}_network.txt", comment)
        report(lepton, score, testing)


if __name__ == "__main__":
    main()
