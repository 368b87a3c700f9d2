"""Gathers a stage's examples from any number of events, in bounded memory."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rossi.training.rows import Chunk
from rossi.training.session import Array, Session, TooFewError

MAX_EXAMPLES = 1_000_000  # of a kind: 1500 for each weight of the largest network
LEAST_EXAMPLES = 50

Columns = dict[str, Array]


def where(columns: Mapping[str, Array], rows: Array) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Pool:
    """The examples of one kind. If there are too many, those of a random share of the events.

    Each event draws a lot, and stays while that is below `share`. So all files count alike,
    wherever they come in the list, and an event is there whole or not at all.
    """

    def __init__(self) -> None:
        self.parts: list[Columns] = []
        self.size, self.share = 0, 1.0

    def add(self, columns: Columns) -> None:
        self.parts.append(where(columns, columns["lot"] < self.share))
        self.size += len(self.parts[-1]["lot"])
        if self.size > MAX_EXAMPLES:
            lots = np.concatenate([part["lot"] for part in self.parts])
            self.share = float(np.quantile(lots, 0.9 * MAX_EXAMPLES / self.size))
            for number, part in enumerate(self.parts):
                self.parts[number] = where(part, part["lot"] < self.share)
            self.size = int(np.sum(lots < self.share))


@dataclass
class Split:
    """Besides a stage's own columns, each has `kind`; `lot`, which tells events apart; and
    `weight`, the number of examples that one stands for."""

    fitted: Columns
    kept_out: Columns


class Examples:
    def __init__(self, session: Session, *kinds: str) -> None:
        """`kinds` says in words what each kind is: for a network, background and then signal."""
        self.kinds, self.pools = kinds, [Pool() for _ in kinds]
        self.random = np.random.default_rng(session.options.seed)
        self.events = 0

    def add(
        self,
        chunk: Chunk,
        event: Array,
        kind: Array | int = 0,
        used: Array | bool = True,
        **columns: Array,
    ) -> None:
        """Every array has an entry for each row. A row that is not all finite is left out."""
        self.events += len(chunk.kept_out)
        taken = np.ones(len(event), bool) & used
        for column in columns.values():
            taken &= np.isfinite(column).all(axis=tuple(range(1, column.ndim)))
        columns["lot"] = self.random.random(len(chunk.kept_out))[event]
        columns["kept_out"] = chunk.kept_out[event]
        for number, pool in enumerate(self.pools):
            pool.add(where(columns, taken & (kind == number)))

    def split(self, hint: str = "") -> Split:
        """`hint` says where to get the examples that are missing."""
        for kind, pool in zip(self.kinds, self.pools):
            out = sum(int(part["kept_out"].sum()) for part in pool.parts)
            if pool.size - out < LEAST_EXAMPLES or not out:
                raise TooFewError(
                    f"too few events: {self.events} give {pool.size - out} {kind} to fit and {out} "
                    f"to keep out, and it takes {LEAST_EXAMPLES} and 1. {hint}".rstrip(". ")
                )
        sides: tuple[list[Columns], list[Columns]] = [], []
        for number, pool in enumerate(self.pools):
            while pool.parts:  # so that each is held only once
                part = pool.parts.pop(0)
                part["kind"] = np.full(len(part["lot"]), number, np.int8)
                part["weight"] = np.full(len(part["lot"]), 1 / pool.share, np.float32)
                out_rows = part.pop("kept_out")
                sides[0].append(where(part, ~out_rows))
                sides[1].append(where(part, out_rows))
        return Split(joined(sides[0]), joined(sides[1]))
