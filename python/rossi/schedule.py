"""Decides in which order algorithms run, and on which events.

The order is fixed first: what lines require, then their selections, each group cheapest first.
Then needs flow backwards through it. A need is a set of conditions that all hold; a node runs on
the OR of the needs of its consumers. In `a & b` the later list is needed only where the earlier
one passes, and in `a | b` only where it fails. A condition that is not yet known when a node runs
is dropped from that node's needs, which can only add events. So the gates never form a cycle, and
a node never runs on an event that one of its sources skipped.

AND, OR and NOT themselves run on all events. Their result is right wherever it is needed.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from rossi.graph import AND, NOT, OR, SELECT, Node, Table, combine

Need = frozenset[Table]
ALWAYS: Need = frozenset()


def is_logic(node: Node) -> bool:
    return node.algorithm in (AND, OR, NOT)


def upstream_first(
    nodes: Iterable[Node], sources: Callable[[Node], Iterable[Node]] = Node.sources
) -> list[Node]:
    """The nodes and all that they read, each once and after its sources."""
    found: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in found:
            for source in sources(node):
                visit(source)
            found[node] = None

    for node in nodes:
        visit(node)
    return list(found)


def filters(table: Table) -> Iterator[Node]:
    """The nodes that make a table, looking through AND, OR and NOT."""
    if is_logic(table.node):
        for operand in table.node.inputs.values():
            yield from filters(operand)
    else:
        yield table.node


def operands(table: Table, operator: str) -> Iterator[Table]:
    """Gives a, b and c for `a & b & c`, and the table itself if it is not such a chain."""
    if table.node.algorithm == operator:
        for operand in table.node.inputs.values():
            yield from operands(operand, operator)
    else:
        yield table


def dearest_sources_first(node: Node) -> Iterable[Node]:
    """So hits are decoded just before they are read, and spend little time in the pool."""
    if is_logic(node):
        return node.sources()
    return sorted(node.sources(), key=lambda source: -len(upstream_first([source])))


def cheapest_first(tables: Iterable[Table]) -> list[Node]:
    """The cost of a filter is taken to be the number of algorithms that it needs."""
    nodes = dict.fromkeys(node for table in tables for node in filters(table))
    return sorted(nodes, key=lambda node: len(upstream_first([node])))


def chain(operator: str, tables: Sequence[Table]) -> Table:
    return functools.reduce(lambda first, second: combine(operator, first, second), tables)


class Schedule:
    """`gates` gives, for each algorithm in order, the event list that it runs on (None for all).

    Each line is what it requires, or None, and its selection; `decisions` gives the list that it
    accepts. The `wanted` tables are made for all events, and each of `watched` for those that
    it requires.
    """

    def __init__(
        self,
        lines: Sequence[tuple[Table | None, Table]],
        wanted: Sequence[Table],
        watched: Sequence[tuple[Table, Table]] = (),
    ) -> None:
        required = [requires for requires, _ in [*lines, *watched] if requires is not None]
        roots = cheapest_first(required) + cheapest_first(selection for _, selection in lines)
        roots += [table.node for table in wanted] + [table.node for _, table in watched]
        order = [
            node for node in upstream_first(roots, dearest_sources_first) if not is_logic(node)
        ]
        self._position = {node: index for index, node in enumerate(order)}
        self._needs: dict[Node, set[Need]] = {node: set() for node in order}

        self.decisions = [
            selection if requires is None else combine(AND, requires, selection)
            for requires, selection in lines
        ]
        for table in [*self.decisions, *wanted]:
            self._demand(table, ALWAYS)
        for events, table in watched:
            self._demand(events, ALWAYS)
            self._demand(table, frozenset(operands(events, AND)))
        for node in reversed(order):
            self._needs[node] = self._usable_needs(node)
            for need in self._needs[node]:
                for table in node.inputs.values():
                    self._demand(table, need)
        self.gates = {node: self._gate(self._needs[node]) for node in order}
        for index, (requires, selection) in enumerate(lines):
            if requires is not None and self._is_gated_by(selection.node, requires):
                self.decisions[index] = selection

    def in_running_order(self, results: Iterable[Node]) -> list[Node]:
        """Selections wait until nothing else can run, since neighbours share a launch."""

        def needed(node: Node) -> list[Node]:
            gate = self.gates.get(node)
            return [*node.sources(), *([] if gate is None else [gate.node])]

        stages: dict[Node, int] = {}  # even for algorithms, odd for selections

        def stage(node: Node) -> int:
            if node not in stages:
                latest = max(map(stage, needed(node)), default=0)
                stages[node] = (latest + 1) | 1 if node.algorithm == SELECT else latest + latest % 2
            return stages[node]

        for node in [*self.gates, *results]:
            stage(node)
        return sorted(stages, key=stages.__getitem__)

    def _is_gated_by(self, node: Node, requires: Table) -> bool:
        """A selection passes no event that it skips, so its gate can stand in for an AND."""
        needs = {frozenset(operands(requires, AND))}
        return node.algorithm == SELECT and self._needs[node] == needs

    def _known_at(self, table: Table) -> int:
        return max(self._position[node] for node in filters(table))

    def _rank(self, table: Table) -> tuple[int, tuple[str, str]]:
        """A total order, so that the YAML does not depend on how Python hashes."""
        return self._known_at(table), table.identity()

    def _demand(self, table: Table, need: Need) -> None:
        operator = table.node.algorithm
        if operator == NOT:
            self._demand(table.node.inputs["first"], need)
        elif operator in (AND, OR):
            for operand in sorted(operands(table, operator), key=self._rank):
                self._demand(operand, need)
                need |= {operand if operator == AND else combine(NOT, operand)}
        else:
            self._needs[table.node].add(need)

    def _usable_needs(self, node: Node) -> set[Need]:
        """Drops the conditions that come too late, and the needs that a wider one covers."""
        needs = {
            frozenset(table for table in need if self._known_at(table) < self._position[node])
            for need in self._needs[node]
        }
        return {need for need in needs if not any(other < need for other in needs)}

    def _gate(self, needs: set[Need]) -> Table | None:
        if ALWAYS in needs:
            return None
        terms = [chain(AND, sorted(need, key=self._rank)) for need in needs]
        return chain(OR, sorted(terms, key=self._rank))
