"""Runs the variants of a configuration, and counts the events by which of their lines pass them.

Such a set of lines is a *pattern*: an integer with a bit for each. Memory goes with the number of
different patterns, which the thresholds' steps bound, and not with that of the events.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rossi import paths
from rossi.analysis import studies, truth
from rossi.analysis.studies import Fraction
from rossi.analysis.variants import Variants
from rossi.analysis.verdicts import Aim, Census, Verdict
from rossi.running import Json
from rossi.sampling.pipeline import Log, Trigger, tally_part, triggered
from rossi.sampling.samples import Part, Sample
from rossi.sampling.workers import Workers

PATH_EVERY = 3  # one minimum-bias event in this many lays the tuner's path
OTHERWISE = "`--maximise accepted` counts accepted events, whatever fired the line"


def pattern_of(lines: Iterable[int]) -> int:
    return sum(1 << line for line in lines)


def simplified(pattern: int, fixed: int) -> int:
    """Of the `fixed` lines, which no threshold moves, the first stands for any."""
    return pattern & ~fixed | (fixed & -fixed if pattern & fixed else 0)


class Decisions:
    """Of `total` events, of which those that no line passes need not be among the patterns."""

    def __init__(self, patterns: Mapping[int, int], total: int, n_lines: int) -> None:
        self.total, self.events = total, np.array(list(patterns.values()), np.int64)
        size = n_lines // 8 + 1
        packed = np.frombuffer(b"".join(p.to_bytes(size, "little") for p in patterns), np.uint8)
        self.by_line = np.unpackbits(packed.reshape(-1, size).T, axis=0, bitorder="little")

    def fraction(self, lines: Sequence[int]) -> Fraction:
        """That any of these passes."""
        return Fraction(int(self.events[self.by_line[lines].any(axis=0)].sum()), self.total)

    def accepts(self, lines: Sequence[int]) -> int:
        """The events of each of these lines, added up."""
        return int((self.by_line[lines] @ self.events).sum())


@dataclass
class Dealt:
    """The events that some variant accepts, dealt in turn to PATH_EVERY hands."""

    fixed: int
    hands: list[Counter[int]] = field(
        default_factory=lambda: [Counter() for _ in range(PATH_EVERY)]
    )
    count: int = 0
    needs_rejected: bool = False

    def add(self, event: Json) -> None:
        pattern = pattern_of(line["id"] - 1 for line in event["lines"])
        self.hands[self.count % PATH_EVERY][simplified(pattern, self.fixed)] += 1
        self.count += 1

    def merge(self, later: Dealt) -> None:
        for turn, hand in enumerate(later.hands, self.count):
            self.hands[turn % PATH_EVERY].update(hand)
        self.count += later.count


@dataclass
class Judged:
    census: Census
    counted: Counter[int]  # the patterns of the events in the denominator
    others: Counter[int]

    def merge(self, later: Judged) -> None:
        self.census.merge(later.census)
        self.counted.update(later.counted)
        self.others.update(later.others)


def reporting(configuration: Json, reported: range) -> Json:
    """Only the lines whose numbers are in `reported` give their candidates."""
    lines = [
        {key: line[key] for key in line if key != "candidates" or number in reported}
        for number, line in enumerate(configuration["lines"])
    ]
    return {**configuration, "lines": lines}


@dataclass(frozen=True)
class Judge:
    """Of a part of a signal."""

    configuration: Json
    options: Sequence[str]
    aim: Aim
    kind: str  # of Verdict.passing
    fixed: int

    def one_pass(self, part: Part, reported: range) -> tuple[list[int], list[bool], Census, Log]:
        """Each event's pattern, and whether it counts. If an event's report cannot hold these
        lines' candidates, each half of them runs by itself."""
        trigger = Trigger.of(reporting(self.configuration, reported), self.options)
        patterns, counts, census, log = [], [], Census(), Log()
        incomplete: set[int] = set()
        with triggered(trigger, part, ["--keep-all"], log) as events:
            for event in events:
                verdict = Verdict(event, self.aim)
                census.add(event, verdict)
                patterns.append(pattern_of(verdict.passing(self.kind)))
                counts.append(verdict.counts)
                if verdict.counts and verdict.signal.traces:
                    incomplete.update(n["id"] - 1 for n in event["lines"] if not n["complete"])
        if incomplete and len(reported) == 1:
            raise ValueError(
                f"a line has too many candidates to tell whether it is {self.kind.upper()}: "
                f"narrow the thresholds' ranges. {OTHERWISE}"
            )
        for half in (reported[: len(reported) // 2], reported[len(reported) // 2 :]):
            if not incomplete.isdisjoint(half):
                paths.refuse_streams(part.replay, "so many candidates need several passes")
                own_patterns, _, own_census, _ = self.one_pass(part, half)
                patterns = [one | other for one, other in zip(patterns, own_patterns)]
                census.matchable |= own_census.matchable
        return patterns, counts, census, log

    def __call__(self, part: Part) -> tuple[Judged, Log]:
        reported = range(0 if self.kind == "accepted" else len(self.configuration["lines"]))
        patterns, counts, census, log = self.one_pass(part, reported)
        judged = Judged(census, Counter(), Counter())
        for pattern, counted in zip(patterns, counts):
            (judged.counted if counted else judged.others)[simplified(pattern, self.fixed)] += 1
        return judged, log


class Trials:
    def __init__(
        self, variants: Variants, options: Sequence[str], workers: Workers, aim: Aim
    ) -> None:
        """`options` are those of replay."""
        self.variants, self.options, self.workers, self.aim = variants, options, workers, aim
        self.n_lines = len(variants.copied_lines)
        moved = {n for knob in range(len(variants.knobs)) for n in variants.columns_moved_by(knob)}
        self.fixed = pattern_of(set(range(self.n_lines)) - moved)

    def background(self, sample: Sample) -> tuple[Decisions, Decisions]:
        """The events that lay the path, and those that are held out."""
        trigger = Trigger.of(reporting(self.variants.whole(), range(0)), self.options)
        run = functools.partial(tally_part, trigger, Dealt(self.fixed))
        dealt, log = self.workers.count(sample, run)
        for_path = log.events // PATH_EVERY  # as if the rejected were dealt last
        held_out: Counter[int] = sum(dealt.hands[:-1], Counter())
        return (
            Decisions(dealt.hands[-1], for_path, self.n_lines),
            Decisions(held_out, log.events - for_path, self.n_lines),
        )

    def check_candidates(self, name: str, census: Census, kind: str) -> None:
        if not census.has_signal:
            raise ValueError(f"{name} gives no {kind}, since {studies.NO_SIGNAL}. {OTHERWISE}")
        for number, knob in enumerate(self.variants.knobs):
            accepting = census.accepting.intersection(self.variants.columns_moved_by(number))
            if accepting and accepting.isdisjoint(census.matchable):
                raise ValueError(
                    f"{knob.name} moves only lines that report no tracks or clusters, and so "
                    f"have no {kind}. {OTHERWISE}"
                )

    def signal(self, sample: Sample, kind: str) -> tuple[Decisions, str]:
        """With the name of the denominator: all events, if the truth names no signal."""
        judge = Judge(self.variants.whole(), self.options, self.aim, kind, self.fixed)
        judged, log = self.workers.count(sample, judge)
        census, over = judged.census, self.aim.over
        census.check_particle(sample.name, self.aim)
        if kind != "accepted":
            self.check_candidates(sample.name, census, kind.upper())
        if not census.has_signal:
            return Decisions(judged.counted + judged.others, log.events, self.n_lines), "all"
        if not census.counted:
            raise ValueError(f"{sample.name} has no {truth.DENOMINATORS[over]}: try `--over all`")
        return Decisions(judged.counted, census.counted, self.n_lines), over
