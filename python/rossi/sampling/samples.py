"""Events to trigger, from files or from the simulator, and how they are cut into parts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Union

from rossi import paths, running
from rossi.distributed.job import LARGE_SHARD_BYTES, SMALL_SHARD_BYTES

# Starting a part's programs costs as much as simulating 70 events. Parts are also the steps of the
# progress bar, and what one worker still does while the others have finished.
FEWEST_EVENTS, USUAL_EVENTS, MOST_EVENTS = 50, 500, 4000
PARTS_A_WORKER = 8


@dataclass(frozen=True)
class Part:
    replay: Sequence[str] = ()  # its files and options
    simulate: Sequence[str] = ()  # with options here, the events come from the simulator
    is_alone: bool = False  # no other part runs beside it, so it may take the whole machine


def divided_up(total: int, divisor: int) -> int:
    return -(-total // divisor)


@dataclass(frozen=True)
class Simulated:
    """The very events that `rossi simulate` would write with these options."""

    name: str
    options: Sequence[str]
    events: int

    def part(self, first: int, count: int) -> Part:
        return Part(simulate=[*self.options, f"--first-event={first + 1}", f"--events={count}"])

    def beginning(self, count: int) -> Part:
        return self.part(0, min(count, self.events))

    def parts(self, workers: int) -> tuple[int, Iterator[Part]]:
        """How many there are, and each in order."""
        rounds = min(divided_up(self.events, workers * USUAL_EVENTS), PARTS_A_WORKER)
        rounds = max(rounds, divided_up(self.events, workers * MOST_EVENTS))
        size = max(divided_up(self.events, workers * rounds), FEWEST_EVENTS)
        firsts = range(0, self.events, size)
        return len(firsts), (self.part(first, min(size, self.events - first)) for first in firsts)


@dataclass(frozen=True)
class Stored:
    name: str
    files: Sequence[str]
    most_events: int | None = None

    def beginning(self, count: int | None) -> Part:
        limits = [limit for limit in (count, self.most_events) if limit is not None]
        events = [f"--events={min(limits)}"] if limits else []
        return Part([*running.listed(self.files), *events], is_alone=True)

    def size(self) -> int:
        """In bytes; 0 if there is a pipe. Any other fault is told by the run that follows."""
        found = list(map(paths.without_scheme, paths.expanded(running.listed(self.files))))
        return sum(map(os.path.getsize, found)) if all(map(os.path.isfile, found)) else 0

    def parts(self, workers: int) -> tuple[int, Iterator[Part]]:
        """No shard knows how many events come before it, so a limit on them means one part."""
        size = self.size() if self.most_events is None else 0
        count = max(min(workers, size // SMALL_SHARD_BYTES), divided_up(size, LARGE_SHARD_BYTES))
        if count <= 1:
            return 1, iter([self.beginning(None)])
        names = running.listed(self.files)
        return count, (Part([*names, f"--shard={index}/{count}"]) for index in range(count))


Sample = Union[Simulated, Stored]
