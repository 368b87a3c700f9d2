"""Instances of algorithms, and the tables that join them. All are immutable, and equal if they
would compute the same thing, which is how identical instances come to be merged."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn, Union

from rossi.errors import ConfigurationError, UnknownNameError, did_you_mean, user_place

Setting = Union[bool, int, float, str]


class Node:
    """An instance of an algorithm. `properties` holds only what differs from the defaults."""

    def __init__(
        self,
        algorithm: str,
        inputs: Mapping[str, Table],
        properties: Mapping[str, Setting],
        name: str | None = None,
        cuts: Sequence[str] = (),
        variables: Mapping[str, str] | None = None,
        models: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.inputs = inputs
        self.properties = properties
        self.name = name
        self.cuts = list(cuts)  # of a selection, as the next two are
        self.variables = dict(variables or {})
        self.models = dict(models or {})  # their steps, by names that are hashes of those
        self.place = user_place()
        # With a digest, comparing two nodes does not walk all that is upstream of them.
        sources = [(key, table.identity()) for key, table in inputs.items()]
        content = ascii((algorithm, name, sources, properties, self.cuts, *self.variables.items()))
        self.digest = hashlib.sha256(content.encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return self.name or self.algorithm

    def sources(self) -> Iterator[Node]:
        """The nodes whose outputs this one reads."""
        return (table.node for table in self.inputs.values())


@dataclass(frozen=True, repr=False)
class Table:
    """An output of an instance. rossi.tables has a subclass for each type of table."""

    node: Node
    output: str

    def identity(self) -> tuple[str, str]:
        return self.node.digest, self.output

    def __repr__(self) -> str:
        return f"{self.node}.{self.output}"


class Selection(Table):
    """Some rows of another table. Its column `chosen` has a row for each of that table's."""


AND, OR, NOT = "events_and", "events_or", "events_not"
SELECT = "select"


class EventList(Table):
    """The events that a filter selects. Lists combine with `&`, `|` and `~`."""

    def __and__(self, other: EventList) -> EventList:
        return combine(AND, self, expect(other, EventList, "an operand of &"))

    def __or__(self, other: EventList) -> EventList:
        return combine(OR, self, expect(other, EventList, "an operand of |"))

    def __invert__(self) -> EventList:
        return combine(NOT, self)

    def __bool__(self) -> NoReturn:
        raise ConfigurationError("event lists combine with &, | and ~, not with and, or and not")


def combine(operator: str, *operands: Table) -> EventList:
    return EventList(Node(operator, dict(zip(("first", "second"), operands)), {}), "selected")


class Outputs:
    """What an algorithm's function returns: an attribute for each of its outputs."""

    def __init__(self, **tables: Table) -> None:
        vars(self).update(tables)

    if not TYPE_CHECKING:  # a type checker would take it to mean that any name is valid

        def __getattr__(self, name: str) -> NoReturn:
            raise UnknownNameError(f"there is no output '{name}'{did_you_mean(name, vars(self))}")


def expect(value: object, kind: type[Table], what: str) -> Table:
    """Returns the value if it is a table of this type."""
    if isinstance(value, kind):
        return value
    needs = f"{what} needs {kind.__name__}"
    if isinstance(value, Table):
        raise ConfigurationError(f"{needs}, but {value} is {type(value).__name__}")
    if isinstance(value, Outputs):
        fitting = [name for name, table in vars(value).items() if isinstance(table, kind)]
        hint = f"; did you mean its '.{fitting[0]}'?" if fitting else ""
        raise ConfigurationError(f"{needs}, not a whole algorithm{hint}")
    raise ConfigurationError(f"{needs}, not {value!r}")
