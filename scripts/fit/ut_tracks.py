"""Fits the constants of the algorithms in device/ut/ to simulated events.

Each stage builds on those before it: the long tracks' ghost network and momentum, the downstream
tracks' ghost network, and the two scores of their decays.
Run ut_path.py and build the program first.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import network
import numpy as np
from network import Array
from scipy import optimize
from training_data import CONSTANTS, UT, Particle, read_table, rossi, true_particles

SAMPLES = (  # the signal, polarity, seed and number of events
    ("B0 -> (J/psi -> mu+ mu-) KS0", "down", 7101, 1000),
    ("Lambda_b0 -> (J/psi -> mu+ mu-) Lambda0", "up", 7102, 1000),
)
SEQUENCE = """
from rossi import Menu, reconstruction
menu = Menu()
menu.run(reconstruction.downstream_decays().vertices)
"""
FILES = {
    "ut_long_tracks.network": "ut_long_network.txt",
    "ut_long_tracks.blend": "ut_long_momentum.txt",
    "downstream_tracking.network": "downstream_network.txt",
    "downstream_decays.signal": "downstream_signal.txt",
    "downstream_decays.detachment": "downstream_detachment.txt",
}
HEADER = "Written by scripts/fit/ut_tracks.py."
ELECTRON, K_SHORT, LAMBDA = 11, 310, 3122
TYPICAL_MOMENTUM_ERROR = 0.004
Table = dict[str, Array]


@dataclass
class Sample:
    events: Path
    polarity: str

    def replay(self, *tables: str, **settings: object) -> Callable[[str], Table]:
        """Reconstructs the events, and gives a reader of the dumps."""
        sequence, dump = self.events.with_suffix(".py"), self.events.with_suffix("")
        sequence.write_text(SEQUENCE)
        options = [f"--set={name}={value}" for name, value in settings.items()]
        options += [f"--dump-table={table}" for table in tables]
        options += [
            f"--sequence={sequence}",
            f"--polarity={self.polarity}",
            f"--dump={dump}",
            "--force",
        ]
        rossi("replay", self.events, *options)
        return lambda name: read_table(dump / f"{name}.csv")


def rows_in(table: Table, events: Array, rows: Array) -> Array:
    """Where these rows of these events are in a dump."""
    return np.asarray(np.searchsorted(table["event"], events) + rows.astype(int))


def inputs_of(table: Table, *others: str) -> Array:
    return np.column_stack(
        [v for name, v in table.items() if name not in ("event", "row", *others)]
    )


def join(parts: list[tuple[Array, ...]]) -> list[Array]:
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]


def fit_network(name: str, inputs: Array, labels: Array, efficiency: float, **options: Any) -> None:
    held_out = np.arange(len(labels)) % 4 == 0
    fitted = network.train(inputs[~held_out], labels[~held_out], **options)
    inputs, labels = inputs[held_out], labels[held_out]
    passing = network.background_at(fitted.score(inputs), labels, efficiency)
    by_cuts = network.best_plain_cuts(inputs, labels, efficiency)
    comment = (
        f"{HEADER} Kept out of the training: {labels.sum()} signal, {(~labels).sum()} background.\n"
        f"With {efficiency:.0%} of the signal, {passing:.1%} of the background passes; "
        f"plain cuts: {by_cuts:.1%}"
    )
    fitted.save(CONSTANTS / FILES[name], comment)
    print(name, comment)


def judged_long_tracks(sample: Sample) -> tuple[Array, ...]:
    """The network's inputs, the true momentum (0 for a ghost, NaN for an electron), and 1/p without
    the UT and from the UT on."""
    trial = sample.events.with_suffix(".txt")
    trial.write_text("1 0\n")
    settings = {"max_ghost_score": 1, "min_confirmed": 0, "blend": trial}
    read = sample.replay(
        "ut_long_tracks.candidates", **{f"ut_long_tracks.{k}": v for k, v in settings.items()}
    )
    tracks, inputs = read("long_tracks"), read("ut_long_tracks.candidates")
    particles = true_particles(sample.events, tracks)
    true_p = [0 if p is None else np.nan if abs(p.pdg) == ELECTRON else p.p for p in particles]
    return inputs_of(inputs, "q_over_p"), np.array(true_p), abs(inputs["q_over_p"]), 1 / tracks["p"]


def fit_momentum(true_p: Array, first: Array, second: Array) -> None:
    def errors(constants: Array) -> Array:
        share, energy_loss = constants
        return np.asarray(
            1 / (first + share * (1 / (1 / second + energy_loss) - first)) / true_p - 1
        )

    best = optimize.least_squares(
        errors, [0.5, 10], x_scale="jac", loss="cauchy", f_scale=TYPICAL_MOMENTUM_ERROR
    ).x
    before, after = (np.median(abs(errors(c))) for c in (np.zeros(2), best))
    text = (
        f"# {HEADER} The layout is MomentumBlend of device/ut/long_tracks.c.\n"
        f"# The median |dp/p| goes from {before:.3%} to {after:.3%}.\n{best[0]:.3f} {best[1]:.1f}\n"
    )
    (CONSTANTS / FILES["ut_long_tracks.blend"]).write_text(text)
    print(text)


def fit_long_tracks(samples: list[Sample]) -> None:
    inputs, true_p, first, second = join([judged_long_tracks(sample) for sample in samples])
    fit_network("ut_long_tracks.network", inputs, true_p != 0, 0.98, units=8, steps=8000)
    measured = (true_p > 0) & (inputs[:, 0] > 0)
    fit_momentum(true_p[measured], first[measured], second[measured])


def downstream_candidates(sample: Sample) -> tuple[Array, ...]:
    """Those with one wrong hit count as real, but are poorly measured: they are left out."""
    name = "downstream_tracking.candidates"
    keep_all = {"keep_candidates": "true", "max_ghost_score": 1, "max_shared_hits": 4}
    read = sample.replay(name, **{f"downstream_tracking.{k}": v for k, v in keep_all.items()})
    tracks = read("downstream_tracks")
    particles = true_particles(sample.events, tracks)
    clear = [
        p is None or all(hit in p.lhcbids for hit in map(int, words.split()) if hit >> 28 == UT)
        for p, words in zip(particles, tracks["lhcbids"], strict=True)
    ]
    return inputs_of(read(name))[clear], np.array([p is not None for p in particles])[clear]


def fit_downstream_tracks(samples: list[Sample]) -> None:
    inputs, labels = join([downstream_candidates(sample) for sample in samples])
    fit_network("downstream_tracking.network", inputs, labels, 0.95, units=12, steps=8000)


def is_strange_decay(first: Particle | None, second: Particle | None) -> bool:
    if first is None or second is None or first.mother_key != second.mother_key:
        return False
    return first.from_strange and abs(first.mother_pdg) in (K_SHORT, LAMBDA)


def decays(sample: Sample) -> tuple[Array, ...]:
    """The networks' inputs, whether a pair is a K0S or a Lambda, and whether it is from beauty."""
    read = sample.replay("downstream_decays.vertices", "downstream_decays.scores")
    tracks, vertices = read("downstream_tracks"), read("downstream_decays.vertices")
    particles = np.array(true_particles(sample.events, tracks), dtype=object)
    first, second = (
        particles[rows_in(tracks, vertices["event"], vertices[leg])] for leg in ("first", "second")
    )
    return (
        inputs_of(read("downstream_decays.scores"), "signal", "detachment"),
        np.array(list(map(is_strange_decay, first, second))),
        np.array([particle is not None and particle.from_b for particle in first]),
    )


def fit_decays(samples: list[Sample]) -> None:
    inputs, real, from_beauty = join([decays(sample) for sample in samples])
    fit_network("downstream_decays.signal", inputs, real, 0.9, units=8, steps=5000)
    fit_network(
        "downstream_decays.detachment", inputs[real], from_beauty[real], 0.6, units=8, steps=1000
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        samples = []
        for decay, polarity, seed, count in SAMPLES:
            events = Path(folder) / f"{seed}.mdf"
            options = ("--decay", decay, "--polarity", polarity, "--seed", seed, "--events", count)
            rossi("simulate", *options, "--output", events)
            samples.append(Sample(events, polarity))
        fit_long_tracks(samples)
        fit_downstream_tracks(samples)
        fit_decays(samples)


if __name__ == "__main__":
    main()
