"""Candidates for any decay, such as `combine("D0 -> K- pi+ pi+ pi-", tracks)`.

A decay is made one daughter at a time. Each step is an instance of the algorithm `combine`, and the
cuts that can be judged by then thin it out before the next.
"""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from rossi import algorithms as alg
from rossi import objects, reconstruction, tables, variables
from rossi.candidates import Candidates, Chosen, Scope
from rossi.daughters import DAUGHTERS, up_to
from rossi.errors import ConfigurationError, suggests_keywords
from rossi.expressions import Expression, Number, Variable, checked_float, condition
from rossi.makeup import Combinations, Daughter, daughter_as, made_of
from rossi.particles import Chain, parse_decay

MAX_FINAL_PARTICLES = 6  # as in the table DecayParts
EARLIER = "_earlier"  # the link from a step to the one before

Reads = set[frozenset[int]]  # the groups of daughters that a cut looks at, by their places


@dataclass(frozen=True)
class Options:
    """Those of `combine`."""

    max_doca: float | None
    max_chi2: float | None
    min_mass: float | None
    max_mass: float | None
    cuts: Sequence[Expression]
    conjugates: bool
    name: str | None


@suggests_keywords
def combine(
    decay: str,
    *daughters: Candidates,
    max_doca: float | None = None,
    max_chi2: float | None = None,
    min_mass: float | None = None,
    max_mass: float | None = None,
    cuts: Expression | Iterable[Expression] = (),
    conjugates: bool = True,
    name: str | None = None,
) -> Combinations:
    """Candidates for a decay and its charge conjugate. None uses a particle twice, or comes twice.

    `daughters` are the candidates for each particle that the decay ends in, or one list for them
    all: tracks, photons, or what `combine` has made. Cuts reach them as `first` to `sixth`.

    Each daughter passes within `max_doca` of the line of flight of those before it. That, the
    vertex's `max_chi2`, the mass window and each of `cuts` are applied as early as they can be.
    """
    chain = parse_decay(decay)
    ends = chain.ends()
    if len(daughters) not in (1, len(ends)):
        raise ConfigurationError(
            f"combine needs candidates for each of {' '.join(end.name for end in ends)}, or one "
            f"list for them all, but has {len(daughters)}"
        )
    given = [cuts] if isinstance(cuts, Expression) or not isinstance(cuts, Iterable) else cuts
    terms = [term for each in given for term in condition(each).terms()]
    options = Options(max_doca, max_chi2, min_mass, max_mass, terms, conjugates, name)
    return combine_chain(chain, iter(daughters * len(ends)), options)


def combine_chain(chain: Chain, lists: Iterator[Candidates], options: Options) -> Combinations:
    inner = replace(options, min_mass=None, cuts=(), name=None)
    daughters = [
        daughter_as(
            each.particle, combine_chain(each, lists, inner) if each.daughters else next(lists)
        )
        for each in chain.daughters
    ]
    make_up = made_of(chain.particle, daughters)
    if make_up.n_finals > MAX_FINAL_PARTICLES:
        raise ConfigurationError(
            f"{chain.particle.name} would have {make_up.n_finals} final particles, and the most is "
            f"{MAX_FINAL_PARTICLES}"
        )
    lightest = max(make_up.least_mass, checked_float(options.min_mass or 0))
    if options.max_mass is not None and checked_float(options.max_mass) <= lightest:
        raise ConfigurationError(
            f"max_mass is {options.max_mass:g} MeV, but {chain.particle.name} would have at least "
            f"{lightest:g} MeV"
        )
    uncut = Steps(daughters, replace(options, cuts=()), []).last()
    reads = [reads_of(cut, uncut, len(daughters)) for cut in options.cuts]
    combinations = Steps(daughters, options, reads).last()
    combinations.make_up = make_up
    return combinations


class SameRow(Expression):
    """For a link that stays where it is."""

    def text(self, scope: Scope) -> str:
        return cast(str, scope.row)


class WatchedLinks(dict[str, tuple[Candidates, Expression]]):
    """Notes which of them are followed."""

    followed: set[str]

    def __getitem__(self, name: str) -> tuple[Candidates, Expression]:
        self.followed.add(name)
        return super().__getitem__(name)


def reads_of(cut: Expression, whole: Candidates, n_daughters: int) -> Reads:
    groups = {link: frozenset([place]) for place, link in enumerate(DAUGHTERS)}
    groups |= {up_to(count): frozenset(range(count)) for count in range(2, n_daughters + 1)}
    links = WatchedLinks({name: (to, Number(0)) for name, (to, _) in whole.links.items()})
    links.followed = set()
    watched = copy.copy(whole)
    watched.links = links
    watched.where(cut)
    everything = frozenset(range(n_daughters))
    reads = {groups.get(link, everything) for link in links.followed}
    watched.table, watched.tables_beside = whole.chosen, {}  # which has none of its own columns
    try:
        watched.where(cut)
    except ConfigurationError:
        reads.add(everything)
    return reads or {everything}


class Steps:
    """The steps of one decay. `reads` goes with the options' cuts."""

    def __init__(self, daughters: Sequence[Daughter], options: Options, reads: Sequence[Reads]):
        self.daughters, self.options = daughters, options
        self.places = [frozenset().union(*groups) for groups in reads]
        self.is_self_conjugate = Counter(d.content for d in daughters) == Counter(
            d.conjugate for d in daughters
        )
        as_written = Counter((d.source, d.content) for d in daughters)
        turned = Counter((d.source, d.conjugate) for d in daughters)
        self.conjugates = options.conjugates and as_written != turned
        # Daughters that play the same role can change places, and nothing would tell.
        groups = list(set().union(*reads))
        self.roles = [
            (daughter.source, daughter.content, *(place in group for group in groups))
            for place, daughter in enumerate(daughters)
        ]

    def last(self) -> Combinations:
        made = self.step(2, None)
        for count in range(3, len(self.daughters) + 1):
            made = self.step(count, self.after_cuts(made, count - 1, closed=True))
        count = len(self.daughters)
        if not self.may_repeat():
            return cast(Combinations, self.after_cuts(made, count, closed=False))
        passing = self.after_cuts(made, count, closed=True)
        distinct = alg.distinct_decays(
            parts=cast(tables.DecayParts, made.tables_beside["parts"]),
            among=passing.chosen if passing.cuts else None,
            name=self.named("distinct"),
        )
        return cast(Combinations, made.where(Chosen(distinct.chosen)))

    def may_repeat(self) -> bool:
        """Whether ordering the daughters of each role still leaves copies of a decay."""
        contents = {daughter.content for daughter in self.daughters}
        return len(contents) < len(set(self.roles)) or (self.is_self_conjugate and self.conjugates)

    def named(self, suffix: object) -> str | None:
        return self.options.name and f"{self.options.name}_{suffix}"

    def after_cuts(self, made: Candidates, count: int, *, closed: bool) -> Candidates:
        """`closed` cuts are a selection of their own; others join those of the line."""
        limit = self.options.max_chi2
        cuts = [] if limit is None else [variables.chi2 < limit]
        for cut, places in zip(self.options.cuts, self.places):
            if len(places) > 1 and max(places) == count - 1:
                cuts.append(cut)
        return made.where(*cuts, name=self.named(f"{count}_cuts") if closed and cuts else None)

    def inputs(self, side: str, place: int) -> dict[str, Any]:
        """A cut on one daughter alone is applied to its list."""
        daughter, link = self.daughters[place], DAUGHTERS[place]
        listed = daughter.candidates
        cuts = [cut for cut, places in zip(self.options.cuts, self.places) if places == {place}]
        chosen = listed.chosen if listed.cuts else None
        if cuts:
            alone = Candidates(listed.table).link(link, listed, SameRow())
            alone.daughter_masses = {link: daughter.mass}
            earlier = [] if chosen is None else [Chosen(chosen)]
            chosen = alone.where(*earlier, *cuts, name=self.named(link)).chosen
        settings = {"sign": daughter.sign, "mass_mev": daughter.mass, "flies": daughter.flies}
        arguments = {**daughter.tables, "chosen": chosen, **settings}
        return {f"{side}_{key}": value for key, value in arguments.items()}

    def twin(self, place: int) -> int:
        """The final particle that starts the last daughter before this one in the same role."""
        twins = [other for other in range(place) if self.roles[other] == self.roles[place]]
        return sum(each.n_finals for each in self.daughters[: twins[-1]]) if twins else -1

    def limits(self, count: int) -> dict[str, Any]:
        """The daughters that are yet to come add at least their own masses."""
        options, later = self.options, self.daughters[count:]
        limits = {
            "max_doca_mm": options.max_doca,
            "min_mass_mev": None if later else options.min_mass,
        }
        if options.max_mass is not None:
            limits["max_mass_mev"] = options.max_mass - math.fsum(d.least_mass for d in later)
        return {key: value for key, value in limits.items() if value is not None}

    def step(self, count: int, earlier: Candidates | None) -> Combinations:
        """The combinations of the first `count` daughters."""
        is_last = count == len(self.daughters)
        if earlier is None:
            first = self.inputs("first", 0)
        else:
            first = {
                "first_vertices": earlier.table,
                "first_parts": earlier.tables_beside["parts"],
                "first_chosen": earlier.chosen if earlier.cuts else None,
                "first_sign": 1,
                "first_is_partial": True,
            }
        outputs = alg.combine(
            **first,
            **self.inputs("second", count - 1),
            **self.limits(count),
            pvs=reconstruction.primary_vertices(),
            conjugates=self.conjugates,
            self_conjugate=is_last and self.is_self_conjugate,
            twin=self.twin(count - 1),
            name=self.options.name if is_last else self.named(count),
        )
        made = Combinations(outputs.vertices, parts=outputs.parts)
        self.add_links(made, count, earlier)
        return made

    def add_links(self, made: Candidates, count: int, earlier: Candidates | None) -> None:
        """Each daughter but the last is reached through the steps before."""
        links = {"pv": (objects.primary_vertices(), cast(Expression, variables.pv))}
        links[up_to(count)] = (Candidates(made.table), SameRow())
        if earlier is not None:
            links[EARLIER] = (earlier, variables.first)
        for place, daughter in enumerate(self.daughters[:count]):
            back = [EARLIER] * (count - 1 - max(place, 1))
            row = Variable(*back, "second" if place else "first")
            links[DAUGHTERS[place]] = (daughter.candidates, row)
        for fewer in range(2, count):
            assert earlier is not None
            row = Variable(*[EARLIER] * (count - 1 - fewer), "first")
            links[up_to(fewer)] = (earlier.links[up_to(fewer)][0], row)
        made.links = links
        made.daughter_masses = dict(zip(DAUGHTERS, (d.mass for d in self.daughters[:count])))
