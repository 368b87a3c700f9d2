"""`rossi tune`: the thresholds with the best TOS efficiency within a rate budget.

A third of the minimum-bias events lays a path from the tightest thresholds to the loosest. Each
step loosens the one that buys the most efficiency for its rate. The other events, which had no say
in the path, decide how far to go: to the last point before the upper limit of their rate passes the
budget. Points are tested in a fixed order, so the limit keeps its confidence whatever their number.
"""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rossi.analysis.studies import Fraction, Rate
from rossi.analysis.trials import Decisions, Trials
from rossi.analysis.variants import Choice, Variants
from rossi.running import Json
from rossi.sampling.samples import Sample


@dataclass(frozen=True)
class Budget:
    khz: float
    input_khz: float
    confidence: float

    def upper_limit_khz(self, fraction: Fraction) -> float:
        sigmas = statistics.NormalDist().inv_cdf(self.confidence)
        return self.input_khz * fraction.interval(sigmas)[1]


def changed(choice: Choice, knob: int, step: int) -> Choice:
    return (*choice[:knob], step, *choice[knob + 1 :])


class Tuner:
    def __init__(
        self,
        variants: Variants,
        for_path: Decisions,
        held_out: Decisions,
        signals: Mapping[str, Decisions],
    ) -> None:
        self.variants, self.signals = variants, signals
        self.for_path, self.held_out = for_path, held_out
        self.sizes = [len(knob.values) for knob in variants.knobs]

    def fraction(self, decisions: Decisions, choice: Choice) -> Fraction:
        return decisions.fraction(self.variants.columns(choice))

    def efficiency(self, choice: Choice) -> float:
        return statistics.fmean(self.fraction(s, choice).value for s in self.signals.values())

    def tightest(self) -> Choice:
        """Each threshold at the end of its range where its lines accept less."""

        def accepts(choice: Choice) -> int:
            columns = self.variants.columns(choice)
            return sum(each.accepts(columns) for each in [self.for_path, *self.signals.values()])

        middle = tuple(size // 2 for size in self.sizes)
        return tuple(
            min((accepts(changed(middle, knob, end)), end) for end in (0, size - 1))[1]
            for knob, size in enumerate(self.sizes)
        )

    def path(self) -> Iterator[Choice]:
        choice = self.tightest()
        directions = [-1 if step else 1 for step in choice]
        while True:
            yield choice
            efficiency, count = self.efficiency(choice), self.fraction(self.for_path, choice).passed
            best_gain, best_knob = 0.0, None
            for knob, direction in enumerate(directions):
                end = self.sizes[knob] if direction > 0 else -1
                for step in range(choice[knob] + direction, end, direction):
                    looser = changed(choice, knob, step)
                    # One more event keeps a step that happens to cost none from looking free.
                    cost = max(self.fraction(self.for_path, looser).passed - count, 0) + 1
                    gain = (self.efficiency(looser) - efficiency) / cost
                    if gain > best_gain:
                        best_gain, best_knob = gain, knob
            if best_knob is None:
                return
            choice = changed(choice, best_knob, choice[best_knob] + directions[best_knob])

    def best_within(self, budget: Budget) -> Choice:
        allowed = []
        for choice in self.path():
            fraction = self.fraction(self.held_out, choice)
            if budget.upper_limit_khz(fraction) > budget.khz:
                break
            allowed.append(choice)
        if not allowed:
            raise ValueError(
                f"even the tightest thresholds give {Rate(fraction, budget.input_khz)}, and up to "
                f"{budget.upper_limit_khz(fraction):.1f} kHz at {budget.confidence:.0%} "
                "confidence: widen their ranges, raise the budget, or give more events"
            )
        return max(allowed, key=self.efficiency)

    def result(self, budget: Budget) -> Json:
        choice = self.best_within(budget)
        rate = Rate(self.fraction(self.held_out, choice), budget.input_khz)
        knobs = zip(self.variants.knobs, choice)
        return {
            "thresholds": {knob.name: float(knob.values[step]) for knob, step in knobs},
            "held_out_events": rate.fraction.total,
            "khz": rate.khz,
            "error_khz": rate.error_khz,
            "upper_limit_khz": budget.upper_limit_khz(rate.fraction),
            "efficiencies": {n: self.fraction(s, choice).value for n, s in self.signals.items()},
        }


def tune(
    trials: Trials, background: Sample, signals: Sequence[Sample], budget: Budget, maximise: str
) -> Json:
    """`maximise` is "tos", "tis" or "accepted". The signals come first, since they are quick."""
    judged = {signal.name: trials.signal(signal, maximise) for signal in signals}
    decided = {name: decisions for name, (decisions, _) in judged.items()}
    result = Tuner(trials.variants, *trials.background(background), decided).result(budget)
    denominators = {
        name: {"over": over, "events": decisions.total}
        for name, (decisions, over) in judged.items()
    }
    return {**result, "maximised": maximise, "denominators": denominators}
