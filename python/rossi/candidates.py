"""Rows of a table with the cuts that they must pass, and how those become a `select` node."""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rossi.declarations import Declaration, checked_name, description
from rossi.errors import ConfigurationError, did_you_mean
from rossi.expressions import (
    TIGHTEST,
    Computed,
    Expression,
    Operand,
    Threshold,
    Variable,
    bracketed,
    condition,
    condition_text,
    operand,
)
from rossi.graph import SELECT, EventList, Node, Selection, Table, expect

TUPLE_COLUMNS = ("run", "event", "row", "cuts_passed", "chosen")


def columns(table: Table) -> dict[str, Declaration]:
    declared = description()["tables"][type(table).__name__]["columns"]
    return {column["name"]: column for column in declared}


class Candidates:
    """The rows of a table that pass some cuts. Every method gives new candidates.

    Keywords name other tables that have a row for each of these, such as `muon=muon_ids()`. Cuts
    read them as `muon.score`, or as `is_muon` if only one of them has that column. A table is
    made only if a cut reads it.
    """

    def __init__(self, table: Table, **beside: Table) -> None:
        self.table: Any = expect(table, Table, "Candidates")
        self.tables_beside = {key: expect(other, Table, key) for key, other in beside.items()}
        self.links: Mapping[str, tuple[Candidates, Expression]] = {}
        self.daughter_masses: Mapping[str, float] = {}  # a decay's hypotheses, by link
        self.cuts: Sequence[Expression] = ()
        self.definitions: Mapping[str, Expression] = {}
        self.hints: Mapping[str, str] = {}  # for names that they lack, where to find them
        self._shared: Node | None = None

    def beside(self, **others: Table) -> Candidates:
        """Adds tables that have a row for each of these."""
        wider = copy.copy(self)
        wider.tables_beside = Candidates(self.table, **self.tables_beside | others).tables_beside
        return wider

    def link(self, name: str, target: Candidates, by: Operand | None = None) -> Candidates:
        """Lets cuts read `NAME.column` from the row of `target` that the column `name` numbers.

        `by` gives the row instead. Where there is no such row, every comparison is false.
        """
        linked = copy.copy(self)
        linked.links = {**self.links, name: (target, Variable(name) if by is None else operand(by))}
        return linked

    def define(self, **variables: Operand) -> Candidates:
        """Names expressions. Cuts can use the names, and a line's tuple gets a column for each."""
        wider = copy.copy(self)
        for name, value in variables.items():
            taken = [*wider.column_names(), *self.links, *self.tables_beside, *TUPLE_COLUMNS]
            if checked_name(name) in taken:
                raise ConfigurationError(f"these candidates already have a '{name}'")
            if name.startswith("true_"):
                raise ConfigurationError(f"'{name}' starts as a tuple's columns of the truth do")
            operand(value).text(wider.scope())  # which finds any mistake on the user's own line
            wider.definitions = {**wider.definitions, name: operand(value)}
        return wider

    def where(self, *conditions: Expression, name: str | None = None) -> Candidates:
        """Those that also pass these, which are tried in order.

        With a name, the cuts so far become a selection of their own: it is made once, however many
        lines start from it, and `--set NAME.THRESHOLD=VALUE` changes it for them all.
        """
        narrower = copy.copy(self)
        added = [term for each in conditions for term in condition(each).terms()]
        narrower.cuts, narrower._shared = [*self.cuts, *added], None
        node = narrower.node(checked_name(name))  # which finds any mistake on the user's own line
        if name is not None:
            narrower.cuts, narrower._shared = [Chosen(Selection(node, "chosen"))], node
        return narrower

    def column_names(self) -> list[str]:
        tables = (self.table, *self.tables_beside.values())
        return [*(name for table in tables for name in columns(table)), *self.definitions]

    def scope(self) -> Scope:
        return Scope(Program({"rows": self.table}, taken={*self.column_names()}), self)

    def node(self, name: str | None = None, *, with_definitions: bool = False) -> Node:
        scope = self.scope()
        program = scope.program
        for key, value in self.definitions.items() if with_definitions else ():
            text = value.formula(scope) if isinstance(value, Computed) else value.text(scope)
            program.variables[key] = text
        cuts = [condition_text(cut, scope) for cut in self.cuts]
        settings = program.inputs, program.thresholds
        return Node(SELECT, *settings, name, cuts, program.variables, program.models)

    @property
    def chosen(self) -> Selection:
        """Which rows pass, as algorithms take it."""
        return Selection(self._shared or self.node(), "chosen")

    @property
    def selected(self) -> EventList:
        """The events in which some row passes."""
        return EventList(self._shared or self.node(), "selected")


def numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))


def type_word(table: Table) -> str:
    """Such as muon_ids, for MuonIds."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", type(table).__name__).lower()


@dataclass
class Program:
    """What the cuts of one selection name."""

    inputs: dict[str, Table]
    thresholds: dict[str, float] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    models: dict[str, Sequence[str]] = field(default_factory=dict)
    taken: set[str] = field(default_factory=set)  # names that a new variable must not have

    def input_name(self, table: Table) -> str:
        for name, known in self.inputs.items():
            if known == table:
                return name
        base = type_word(table)
        if table.node.algorithm == SELECT and (table.node.name or "").isidentifier():
            base = str(table.node.name)
        name = next(name for name in numbered(base) if name not in self.inputs)
        self.inputs[name] = table
        return name


class Cell(NamedTuple):
    text: str
    is_flag: bool


@dataclass(frozen=True)
class Scope:
    """Where names are looked up: in the row that is judged, or in one that links lead to."""

    program: Program
    candidates: Candidates
    row: str | None = None  # the text of its number, after a link
    words: tuple[str, ...] = ()  # for the links, in thresholds' names
    origin: tuple[Scope, str] | None = None  # the scope and the link that led here
    in_loop: bool = False  # over the rows around a candidate

    def follow(self, link: str, word: str) -> Scope:
        links = self.candidates.links
        if link not in links:
            kind = type(self.candidates.table).__name__
            hint = did_you_mean(link, [*links, *self.candidates.tables_beside])
            hint = self.candidates.hints.get(link, hint)
            raise ConfigurationError(f"these {kind} lead to nothing called '{link}'{hint}")
        target, by = links[link]
        row, words = by.text(self), (*self.words, word)
        return replace(self, candidates=target, row=row, words=words, origin=(self, link))

    def path(self) -> list[str]:
        return [*self.origin[0].path(), self.origin[1]] if self.origin else []

    def seen_from_loop(self) -> Scope:
        """The same row, as it is reached while a loop goes through the rows of another table."""
        if self.origin is None:
            return replace(self, row="candidate()", in_loop=True)
        return self.origin[0].seen_from_loop().follow(self.origin[1], self.words[-1])

    def variable(self, label: str, text: str) -> str:
        """What stands for this text in a cut: the name of a variable, but for inside a loop."""
        if self.in_loop:
            return text
        known, taken = self.program.variables, {*self.program.taken, *self.program.thresholds}
        names = (name for name in numbered("_".join([*self.path(), label])) if name not in taken)
        same = (name for name in known if known[name] == text)
        return next(same, None) or next(n for n in names if known.setdefault(n, text) == text)

    def column(self, path: Sequence[str], cell: int | None) -> Cell:
        name, *rest = path
        defined = self.candidates.definitions.get(name)
        if defined is not None and not rest and cell is None:
            return Cell(bracketed(defined, self, TIGHTEST), defined.is_condition(self))
        if not rest:
            return self.read(self._owner(name), name, cell)
        beside = self.candidates.tables_beside
        beside = {type_word(table): table for table in beside.values()} | beside  # as in a tuple
        if len(rest) == 1 and name in beside:
            return self.read(beside[name], rest[0], cell)
        return self.follow(name, name).column(rest, cell)

    def _owner(self, name: str) -> Table:
        own: Table = self.candidates.table
        beside = self.candidates.tables_beside
        if name in columns(own):
            return own
        owners = [key for key, table in beside.items() if name in columns(table)]
        if len(owners) > 1:
            choices = " or ".join(f"{key}.{name}" for key in owners)
            raise ConfigurationError(f"'{name}' could be {choices}: say which")
        if not owners:
            links = self.candidates.links.items()
            linked = [f"{link}.{name}" for link, (to, _) in links if name in to.column_names()]
            hint = did_you_mean(name, linked[:1] or self.candidates.column_names())
            hint = self.candidates.hints.get(name, hint)
            raise ConfigurationError(f"{type(own).__name__} has no column '{name}'{hint}")
        return beside[owners[0]]

    def read(self, table: Table, name: str, cell: int | None = None) -> Cell:
        known = columns(table)
        if name not in known:
            kind = type(table).__name__
            raise ConfigurationError(f"{kind} has no column '{name}'{did_you_mean(name, known)}")
        cells = known[name]["cells"]
        if cell not in ([None] if cells == 1 else range(cells)):
            forms = name if cells == 1 else f"{name}[0] to {name}[{cells - 1}]"
            raise ConfigurationError(f"the column '{name}' is read as {forms}")
        text = name if cell is None else f"{name}[{cell}]"
        source = self.program.input_name(table)
        if self.row is not None:
            text = f"{source}[{self.row}].{text}"
        elif source != "rows":
            text = f"{source}.{text}"
        return Cell(text, known[name]["type"] == "uint8")

    def threshold(self, threshold: Threshold) -> str:
        """Automatic names that clash are numbered. Equal ones with equal values are one."""
        known, value = self.program.thresholds, threshold.value
        if threshold.side is not None:
            base = "_".join([threshold.side, *self.words, threshold.name])
            return next(name for name in numbered(base) if known.setdefault(name, value) == value)
        if not threshold.name.isidentifier():
            raise ConfigurationError(f"the threshold '{threshold.name}' cannot start with a digit")
        if known.setdefault(threshold.name, value) != value:
            raise ConfigurationError(f"the threshold '{threshold.name}' is given two values")
        return threshold.name

    def count(self, counted: Candidates | Table) -> str:
        if isinstance(counted, Candidates) and counted.cuts:
            return f"{self.program.input_name(counted.selected)}[0].passed"
        table = counted.table if isinstance(counted, Candidates) else counted
        return f"rows({self.program.input_name(expect(table, Table, 'count'))})"


class Chosen(Expression):
    """The row is in an earlier selection."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection

    def text(self, scope: Scope) -> str:
        return scope.read(self.selection, "chosen").text

    def is_condition(self, scope: Scope) -> bool:
        return True
