"""Tells a person, or a log, how far a job has come."""

import math
import sys
from dataclasses import dataclass

BAR_WIDTH, LOG_SECONDS = 30, 30


@dataclass(frozen=True)
class Progress:
    shards: int
    finished: int  # with those of earlier starts
    events: int  # in those
    workers: int
    seconds: float  # since this start


class Display:
    """A bar on a terminal, and elsewhere a line now and then."""

    def __init__(self, *, wanted: bool) -> None:
        self.wanted, self.terminal = wanted, wanted and sys.stderr.isatty()
        self.logged = -math.inf

    def show(self, now: Progress) -> None:
        text = f"{now.finished} of {now.shards} shards, {now.events} events"
        text += f", {now.workers} worker{'s' * (now.workers != 1)}, {now.seconds:.0f} s"
        if self.terminal:
            bar = "=" * (BAR_WIDTH * now.finished // now.shards)
            print(f"\r\033[K[{bar:<{BAR_WIDTH}}] {text}", end="", file=sys.stderr, flush=True)
        elif now.seconds >= self.logged + LOG_SECONDS or now.finished == now.shards:
            self.logged = now.seconds
            self.say(text)

    def say(self, text: str) -> None:
        self.clear()
        if self.wanted:
            print(f"rossi: {text}", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
