"""Runs the variants of a configuration, and says what each of their lines made of each event."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rossi import paths, running
from rossi.analysis import events, studies
from rossi.analysis.studies import Mask
from rossi.analysis.variants import Variants
from rossi.running import Files, Json

OTHERWISE = "`--maximise accepted` counts accepted events, whatever fired the line"


@dataclass
class Verdicts:
    """For each event, the numbers of the lines that are TOS; and lines by what they reported."""

    tos: list[list[int]]
    accepting: set[int]
    matchable: set[int]
    incomplete: set[int]
    has_signal: bool = False

    def add(self, event: Json) -> None:
        signal = studies.TrueSignal(event["signal"])
        places = {place for line in event["lines"] for place in line["candidates"]}
        found = {place: events.candidate(event["objects"], place, "") for place in places}
        matchable = {place for place in places if studies.can_be_matched(found[place])}
        true = {place for place in matchable if signal.makes(found[place])}
        lines = {line["id"] - 1: line for line in event["lines"]}
        self.tos.append([n for n in lines if not true.isdisjoint(lines[n]["candidates"])])
        self.accepting.update(lines)
        self.matchable.update(n for n in lines if not matchable.isdisjoint(lines[n]["candidates"]))
        self.incomplete.update(n for n in lines if not lines[n]["complete"])
        self.has_signal |= bool(event["signal"])


@dataclass(frozen=True)
class Trials:
    """Its masks have a row for each line of the variants, and a column for each event."""

    variants: Variants
    folder: Path  # of the sequence
    options: Sequence[str]  # of replay

    def triggered(self, files: Files, reported: range) -> Iterator[Json]:
        with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as sequence:
            sequence.write(self.variants.yaml(self.folder, reported))
            sequence.flush()
            arguments = ["--sequence", sequence.name, *self.options]
            yield from running.triggered_events(files, arguments, truth=bool(reported))

    def mask(self, files: Files, lines_by_event: Sequence[list[int]]) -> Mask:
        if not lines_by_event:
            raise ValueError(f"there is no event in {', '.join(running.listed(files))}")
        mask = np.zeros((len(self.variants.copied_lines), len(lines_by_event)), np.bool_)
        for event, lines in enumerate(lines_by_event):
            mask[lines, event] = True
        return mask

    def accepted(self, files: Files) -> Mask:
        triggered = self.triggered(files, range(0))
        return self.mask(files, [[line["id"] - 1 for line in e["lines"]] for e in triggered])

    def judged(self, file: str, reported: range) -> tuple[Mask, Verdicts]:
        """If an event's report cannot hold these lines' candidates, each half runs by itself."""
        verdicts = Verdicts([], set(), set(), set())
        for event in self.triggered(file, reported):
            verdicts.add(event)
        mask = self.mask(file, verdicts.tos)
        if verdicts.incomplete and verdicts.has_signal:
            if len(reported) == 1:
                raise ValueError(
                    f"a line has too many candidates in {file} to tell whether it is "
                    f"TOS: narrow the thresholds' ranges. {OTHERWISE}"
                )
            paths.refuse_streams([file], "so many candidates need several passes")
            for half in (reported[: len(reported) // 2], reported[len(reported) // 2 :]):
                if not verdicts.incomplete.isdisjoint(half):
                    own_mask, own = self.judged(file, half)
                    mask |= own_mask
                    verdicts.matchable |= own.matchable
        return mask, verdicts

    def tos(self, file: str) -> Mask:
        mask, verdicts = self.judged(file, range(len(self.variants.copied_lines)))
        if not verdicts.has_signal:
            raise ValueError(f"{file} gives no TOS, since {studies.NO_SIGNAL}. {OTHERWISE}")
        for number, knob in enumerate(self.variants.knobs):
            accepting = verdicts.accepting.intersection(self.variants.columns_moved_by(number))
            if accepting and accepting.isdisjoint(verdicts.matchable):
                raise ValueError(
                    f"{knob.name} moves only lines that report no tracks or clusters, and so "
                    f"have no TOS. {OTHERWISE}"
                )
        return mask
