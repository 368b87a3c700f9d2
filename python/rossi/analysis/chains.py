"""Tells in words which decay a sample holds, from the truth of its events."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence

from rossi.analysis import truth
from rossi.running import Json

MAX_HEADS = 2  # a signal with more is a collision, and no decay
MAX_CHAIN_DEPTH, MAX_CHAIN_DAUGHTERS = 4, 8
MIN_MODE_SHARE = 0.4  # a decay and its conjugate may have half each

Path = tuple[tuple[int, str], ...]  # from the head down: the place among the sisters, and the name


@functools.cache
def known_names() -> dict[int, str]:
    """By PDG code, for a truth that has no names."""
    found = [(int(row[0]), row[4], row[5]) for row in truth.table_rows("pdg.txt")]
    found += [(int(row[2]), row[0], row[1]) for row in truth.table_rows("particles.txt")]
    names = {-code: own if anti == "=" else anti for code, own, anti in found}
    return names | {code: own for code, own, _ in found}


def name(member: Json) -> str:
    return str(member["name"] or known_names().get(member["pdg"], member["pdg"]))


class Chains:
    """The signal's decay, as most events have it."""

    def __init__(self) -> None:
        self.modes: Counter[tuple[Path, tuple[str, ...]]] = Counter()

    def add(self, decay: Sequence[Json]) -> None:
        def visit(path: Path, member: Json) -> None:
            daughters = [d for d in decay if d["mother_key"] == member["key"] != d["key"]]
            if daughters and len(path) <= MAX_CHAIN_DEPTH:
                many = len(daughters) > MAX_CHAIN_DAUGHTERS
                self.modes[path, () if many else tuple(map(name, daughters))] += 1
                for place, daughter in enumerate([] if many else daughters):
                    visit((*path, (place, name(daughter))), daughter)

        heads = truth.members_called(decay, None)
        for head in heads if len(heads) <= MAX_HEADS else []:
            self.modes[(), (name(head), "particle" if head["pdg"] > 0 else "antiparticle")] += 1
            visit(((0, name(head)),), head)

    def modes_of(self, path: Path) -> Counter[tuple[str, ...]]:
        return Counter({mode: n for (own, mode), n in self.modes.items() if own == path})

    def text_of(self, path: Path) -> str:
        name, modes = path[-1][1], self.modes_of(path)
        mode, count = max(modes.items(), key=lambda each: each[1], default=((), 0))
        if not mode or count < MIN_MODE_SHARE * sum(modes.values()):
            return f"{name} → anything" if modes and len(path) == 1 else name
        daughters = " ".join(self.text_of((*path, step)) for step in enumerate(mode))
        return f"{name} → {daughters}" if len(path) == 1 else f"({name} → {daughters})"

    def text(self) -> str:
        """Antiparticles are named only if there is nothing else."""
        heads = [head for head, _ in self.modes_of(()).most_common()]
        names = [name for name, kind in heads if kind == "particle"] or [name for name, _ in heads]
        return "; ".join(self.text_of(((0, name),)) for name in names)
