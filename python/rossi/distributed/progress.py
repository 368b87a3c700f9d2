"""Tells a person, or a log, how far a job has come."""

import math
import os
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
        if now.finished == now.shards:
            self.logged = -math.inf
        self.draw(now.finished / now.shards, text, now.seconds)

    def draw(self, share: float, text: str, seconds: float) -> None:
        if self.terminal:
            line = f"[{'=' * int(BAR_WIDTH * share):<{BAR_WIDTH}}] {text}"
            width = os.get_terminal_size(sys.stderr.fileno()).columns  # 0 if it is unknown
            print(
                f"\r\033[K{line[: width - 1 if width else None]}",
                end="",
                file=sys.stderr,
                flush=True,
            )
        elif seconds >= self.logged + LOG_SECONDS:
            self.logged = seconds
            self.say(text)

    def say(self, text: str) -> None:
        self.clear()
        if self.wanted:
            print(f"rossi: {text}", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
