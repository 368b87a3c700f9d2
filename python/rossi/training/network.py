"""Trains the networks of device/model/network.h, and reads and writes their weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rossi.training.session import Array

BATCH = 512
MAX_UNITS = 32  # as in the header
SCORED_AT_ONCE = 1 << 16


def sort_pairs(units: Array) -> tuple[Array, Array]:
    """Puts the larger of each pair of columns first. Also gives where that was a swap."""
    swapped = np.repeat(units[:, 0::2] < units[:, 1::2], 2, axis=1)
    return swap_pairs(units, swapped), swapped


def swap_pairs(units: Array, swapped: Array) -> Array:
    return np.where(swapped, units[:, np.arange(units.shape[1]) ^ 1], units)


def with_bias(values: Array) -> Array:
    return np.column_stack([np.ones(len(values), values.dtype), values])


def logistic(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))


@dataclass
class Network:
    """Each layer has a row for each unit: its bias, then its weights."""

    ranges: Array
    layers: list[Array]
    linear: Array

    @staticmethod
    def of(numbers: Array, n_inputs: int) -> Network:
        """From the numbers of its file, whose count gives the units."""
        for units in range(2, MAX_UNITS + 1, 2):
            shapes = [(n_inputs, 2), *layer_shapes(n_inputs, units)]
            ends = np.cumsum([rows * columns for rows, columns in shapes])
            if ends[-1] + n_inputs == len(numbers):
                *parts, linear = np.split(numbers, ends)
                ranges, *layers = (part.reshape(shape) for part, shape in zip(parts, shapes))
                return Network(ranges, layers, linear)
        raise ValueError(f"no network of {n_inputs} inputs has {len(numbers)} numbers")

    def text(self) -> str:
        rows = [*self.ranges, *self.layers[0], *self.layers[1], *self.layers[2], self.linear]
        return "".join(" ".join(f"{value:.7g}" for value in row) + "\n" for row in rows)

    def log_odds(self, inputs: Array) -> Array:
        """The score is its logistic()."""
        results = []
        for block in np.array_split(inputs, 1 + len(inputs) // SCORED_AT_ONCE):
            values = clamped = np.clip(block, self.ranges[:, 0], self.ranges[:, 1])
            for layer in self.layers[:-1]:
                values, _ = sort_pairs(with_bias(values) @ layer.T)
            results.append(with_bias(values) @ self.layers[-1][0] + clamped @ self.linear)
        return np.concatenate(results)


def layer_shapes(n_inputs: int, units: int) -> list[tuple[int, int]]:
    return [(units, n_inputs + 1), (units, units + 1), (1, units + 1)]


def gradients(layers: list[Array], x: Array, offset: Array, y: Array, weight: Array) -> list[Array]:
    """Of the weighted cross-entropy, for each layer."""
    values, swaps = [with_bias(x)], []
    for layer in layers[:-1]:
        units, swapped = sort_pairs(values[-1] @ layer.T)
        values.append(with_bias(units))
        swaps.append(swapped)
    error = ((logistic(values[-1] @ layers[-1][0] + offset) - y) * weight / len(x))[:, None]
    result = [error.T @ values[2]]
    for depth in (1, 0):
        error = swap_pairs(error @ layers[depth + 1][:, 1:], swaps[depth])
        result.insert(0, error.T @ values[depth])
    return result


def bound_slope(layers: list[Array], max_slope: float) -> None:
    """Limits the weights so that no input can change the output faster than `max_slope`."""
    limit = max_slope ** (1 / len(layers))
    np.clip(layers[0][:, 1:], -limit, limit, out=layers[0][:, 1:])
    for layer in layers[1:]:
        layer[:, 1:] /= np.maximum(1, np.abs(layer[:, 1:]).sum(axis=1, keepdims=True) / limit)


def train(
    inputs: Array,
    labels: Array,
    weights: Array,
    *,
    units: int,
    steps: int,
    seed: int,
    rising: Sequence[int] = (),
    max_slope: float = 4,
) -> Network:
    """Fits a score to labels of 0 and 1, by Adam.

    If `rising` lists inputs, the score never falls as one of them grows: the hidden layers' slope
    is held to `max_slope` per standard deviation, and the linear term adds as much.
    """
    random = np.random.default_rng(seed)
    n_inputs = len(inputs[0])
    x, y = np.empty(inputs.shape, np.float32), labels.astype(np.float32)
    weight = (weights / weights.mean()).astype(np.float32)
    ranges, mean, spread = np.empty((n_inputs, 2)), np.empty(n_inputs), np.empty(n_inputs)
    for at, column in enumerate(inputs.T):  # one at a time, to spare memory
        ranges[at] = np.quantile(column, [0.0005, 0.9995])
        clamped = np.clip(column.astype(float), *ranges[at])
        # An input that never varies here must not get a huge weight from the division.
        mean[at], spread[at] = clamped.mean(), clamped.std() if np.ptp(ranges[at]) else 1
        x[:, at] = (clamped - mean[at]) / spread[at]
    linear = np.zeros(n_inputs, np.float32)
    linear[list(rising)] = max_slope

    shapes = layer_shapes(n_inputs, units)
    layers = [random.normal(0, shape[1] ** -0.5, shape).astype(np.float32) for shape in shapes]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step in range(1, steps + 1):
        rows = random.integers(len(x), size=BATCH)
        rate = 0.01 * (1 - step / steps) * min(1, step / 100)
        slopes = gradients(layers, x[rows], x[rows] @ linear, y[rows], weight[rows])
        for layer, slope, first, second in zip(layers, slopes, means, squares):
            first += 0.1 * (slope - first)
            second += 0.01 * (slope**2 - second)
            layer -= rate * first / (np.sqrt(second / (1 - 0.99**step)) + 1e-8)
        if rising:
            bound_slope(layers, max_slope)

    # Fold the standardisation into the weights, so that the network takes raw inputs.
    layers = [layer.astype(np.float64) for layer in layers]
    layers[0][:, 1:] /= spread
    layers[0][:, 0] -= layers[0][:, 1:] @ mean
    layers[2][0, 0] -= linear / spread @ mean
    return Network(ranges, layers, linear / spread)


def background_at(score: Array, labels: Array, efficiency: float) -> float:
    """The share of label 0 that passes the cut which keeps this share of label 1."""
    signal = labels.astype(bool)
    return float(np.mean(score[~signal] >= np.quantile(score[signal], 1 - efficiency)))


def best_plain_cuts(inputs: Array, labels: Array, efficiency: float) -> float:
    """The same for the best box of one-sided cuts that a greedy search finds.

    It tightens, again and again, the cut that removes most background for a small step in signal.
    """
    sides = np.column_stack([inputs, -inputs])
    signal, background = sides[labels.astype(bool)], sides[~labels.astype(bool)]
    all_background, wanted = len(background), int(np.ceil(efficiency * len(signal)))
    stride = max(1, (len(signal) - wanted) // 50)
    while len(signal) > wanted:
        lost = min(stride, len(signal) - wanted)
        cuts = np.partition(signal, lost, axis=0)[lost]
        gains = (background < cuts).sum(axis=0) / np.maximum((signal < cuts).sum(axis=0), 1)
        best = int(np.argmax(gains))
        if gains[best] == 0:
            stride *= 2
            if lost == len(signal) - wanted:
                break
            continue
        signal = signal[signal[:, best] >= cuts[best]]
        background = background[background[:, best] >= cuts[best]]
    return len(background) / all_background
