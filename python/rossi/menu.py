"""A trigger menu, and its YAML."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rossi.candidates import Candidates, numbered
from rossi.declarations import MAX_NAME_LENGTH, checked_number, declaration, description, float_text
from rossi.errors import ConfigurationError, did_you_mean, suggests_keywords, user_place
from rossi.graph import AND, SELECT, EventList, Node, Outputs, Table, expect
from rossi.schedule import Schedule, upstream_first

ERROR_LINE = "Hlt1Error"
ERROR_FLAGS = ["bad_odin", "oversized"]
ERROR_ROUTING_BIT = 25
SCALE = {"type": "float", "min": 0, "max": 1}
ROUTING_BIT = {"type": "int", "min": 0, "max": 95}
KEY = {"type": "int", "min": 0, "max": 2**32 - 1}
OUTPUT_KEYS = ("tck", "encoding_key", "luminosity_key", "long_luminosity_key")


@dataclass(frozen=True)
class Line:
    selection: Table | None  # None for a line of flags
    requires: Table | None
    settings: Mapping[str, object]  # as in the YAML
    place: str


class Menu:
    """The lines of a trigger, and any reconstruction to run besides what they need.

    Every menu ends with the line Hlt1Error, which accepts the events that could not be judged.
    The arguments label the output for LHCb's software. They are attributes too, and may be changed.
    """

    @suggests_keywords
    def __init__(
        self,
        *,
        tck: int | None = None,
        encoding_key: int | None = None,
        luminosity_key: int | None = None,
        long_luminosity_key: int | None = None,
    ) -> None:
        self.tck, self.encoding_key = tck, encoding_key
        self.luminosity_key, self.long_luminosity_key = luminosity_key, long_luminosity_key
        self._keys_yaml()  # so that a mistake is reported at its place
        self._lines: dict[str, Line] = {}
        self._wanted: list[Table] = []
        self._watched: list[tuple[Table, Table]] = []
        self._shown: list[Table] = []

    @suggests_keywords
    def line(
        self,
        name: str,
        selection: EventList | Candidates,
        *,
        requires: EventList | None = None,
        prescale: float = 1,
        postscale: float = 1,
        routing_bits: Iterable[int] = (),
        max_share: float | None = None,
    ) -> None:
        """Adds a line that accepts the events that are in both `selection` and `requires`.

        Candidates select the events that have one, and their cuts take the line's name.
        `requires` is judged first, and what the selection needs runs only on events that pass it.
        The scales are the fractions of events kept, chosen by a hash of run, event and line.
        If the line accepts more than `max_share` of all events, the trigger raises an alarm.
        """
        self._check_line_name(name)
        if isinstance(selection, Candidates):
            node = selection.node(re.sub(r"\W", "_", name, flags=re.A), with_definitions=True)
            selection = EventList(node, "selected")
        self._lines[name] = Line(
            expect(selection, EventList, "a line's selection"),
            None if requires is None else expect(requires, EventList, "requires"),
            line_settings(prescale, postscale, routing_bits, max_share),
            user_place(),
        )

    @suggests_keywords
    def flag_line(
        self,
        name: str,
        flag: str,
        *,
        prescale: float = 1,
        routing_bits: Iterable[int] = (),
        max_share: float | None = None,
    ) -> None:
        """Adds a line that accepts the events with this flag, such as "oversized"."""
        self._check_line_name(name)
        flags = description()["flags"]
        if flag not in flags:
            raise ConfigurationError(f"there is no flag '{flag}'{did_you_mean(str(flag), flags)}")
        settings = {"flags": [flag], **line_settings(prescale, 1, routing_bits, max_share)}
        self._lines[name] = Line(None, None, settings, user_place())

    def run(self, *outputs: Table | Outputs, requires: EventList | None = None) -> None:
        """Makes these tables whether or not a line needs them: for every event, or for those in
        `requires`."""
        for output in outputs:
            tables = vars(output).values() if isinstance(output, Outputs) else [output]
            checked = [expect(table, Table, "run") for table in tables]
            if requires is None:
                self._wanted += checked
            else:
                self._watched += [(expect(requires, EventList, "requires"), t) for t in checked]

    def show(self, *tables: Table) -> None:
        """Has --dump and --validate take these tables, and not the last ones of their types."""
        self._shown += [expect(table, Table, "show") for table in tables]

    def yaml(self) -> str:
        """The configuration, as `rossi --sequence FILE.yaml` reads it."""
        lines = [(line.requires, line.selection) for line in self._lines.values()]
        schedule = Schedule(
            [(a, b) for a, b in lines if b is not None], self._wanted, self._watched
        )
        wanted = self._wanted + [table for _, table in self._watched]
        results = [table.node for table in schedule.decisions + wanted]
        nodes = schedule.in_running_order(results)
        # Names go by first use in the menu, so that a change of schedule renames nothing.
        names = instance_names(upstream_first(results + nodes))

        text = [f"format: {description()['format']}", *self._keys_yaml()]
        text.append("algorithms:" if nodes else "algorithms: []")
        # A line's scales gate its algorithms, unless the program knows that they are wanted.
        for_lines = upstream_first(table.node for table in schedule.decisions)
        unscaled = {table.node for table in wanted}.intersection(for_lines)
        for node in nodes:
            text.append(node_yaml(node, schedule.gates.get(node), node in unscaled, names))
        if any(table.node not in nodes for table in self._shown):
            raise ConfigurationError("a table is shown that no line needs: give it to menu.run too")
        if self._shown:
            text.append(f"show: {flow([reference(table, names) for table in self._shown])}")
        text.append("lines:")
        decisions = iter(schedule.decisions)
        for name, line in self._lines.items():
            tables = {} if line.selection is None else line_tables(next(decisions))
            references = {key: reference(table, names) for key, table in tables.items()}
            text.append(f"  - {flow({'name': name, **references, **line.settings})}")
        error_line = {"name": ERROR_LINE, "flags": ERROR_FLAGS, "routing_bits": [ERROR_ROUTING_BIT]}
        return "\n".join([*text, f"  - {flow(error_line)}", *models_yaml(nodes), ""])

    def _keys_yaml(self) -> list[str]:
        given = [name for name in OUTPUT_KEYS if getattr(self, name) is not None]
        return [f"{name}: 0x{checked_number(getattr(self, name), name, KEY):08x}" for name in given]

    def _check_line_name(self, name: object) -> None:
        printable = isinstance(name, str) and name.isprintable()
        if not printable or not 0 < len(str(name).encode()) <= MAX_NAME_LENGTH:
            raise ConfigurationError(
                f"a line's name must be 1 to {MAX_NAME_LENGTH} bytes of text, not {name!r}"
            )
        if name == ERROR_LINE:
            raise ConfigurationError(f"every menu already has the line '{ERROR_LINE}'")
        if name in self._lines:
            place = self._lines[str(name)].place
            raise ConfigurationError(f"there is already a line '{name}', from {place}")


def line_settings(
    prescale: float, postscale: float, bits: Iterable[int], max_share: float | None
) -> dict[str, object]:
    if not isinstance(bits, Iterable):
        raise ConfigurationError(f"routing_bits must be a list, not {bits!r}")
    settings: dict[str, object] = {
        "prescale": checked_number(prescale, "prescale", SCALE),
        "postscale": checked_number(postscale, "postscale", SCALE),
        "routing_bits": [checked_number(bit, "a routing bit", ROUTING_BIT) for bit in bits],
    }
    if max_share is not None:
        settings["max_share"] = checked_number(max_share, "max_share", SCALE)
    return settings


def line_tables(decision: Table) -> dict[str, Table]:
    """The candidates are the Selection of the node that counts them: in an AND, the second."""
    node = decision.node
    while node.algorithm == AND:
        node = node.inputs["second"].node
    if node.algorithm == SELECT:
        return {"decision": decision, "candidates": Table(node, "chosen")}
    for output in declaration(node.algorithm)["outputs"]:
        if output["type"] == "Selection" and node.inputs:
            return {"decision": decision, "candidates": Table(node, output["name"])}
    return {"decision": decision}


def instance_names(nodes: Sequence[Node]) -> dict[Node, str]:
    """An instance with no name of its own gets TYPE, TYPE_2, TYPE_3 and so on."""
    owners: dict[str, Node] = {}
    for node in nodes:
        if node.name is not None and owners.setdefault(node.name, node) != node:
            raise ConfigurationError(
                f"the name '{node.name}' is already that of a different instance, "
                f"from {owners[node.name].place}",
                node.place,
            )
    for node in nodes:
        if node.name is None:
            owners[next(name for name in numbered(node.algorithm) if name not in owners)] = node
    return {node: name for name, node in owners.items()}


def reference(table: Table, names: Mapping[Node, str]) -> str:
    return f"{names[table.node]}.{table.output}"


def node_yaml(node: Node, gate: Table | None, unscaled: bool, names: Mapping[Node, str]) -> str:
    entry = {
        "name": names[node],
        "type": node.algorithm,
        "events": None if gate is None else reference(gate, names),
        "unscaled": unscaled,
        "inputs": {key: reference(table, names) for key, table in node.inputs.items()},
        "properties": node.properties,
    }
    text = [f"{key}: {flow(value)}" for key, value in entry.items() if value]
    if node.variables:
        text += ["variables:", *(f"  {name}: {flow(how)}" for name, how in node.variables.items())]
    if node.algorithm == SELECT:
        text += ["cuts:" if node.cuts else "cuts: []", *(f"  - {flow(cut)}" for cut in node.cuts)]
    return "  - " + "\n    ".join(text)


def models_yaml(nodes: Iterable[Node]) -> list[str]:
    text = []
    for name, steps in {name: steps for n in nodes for name, steps in n.models.items()}.items():
        text += [f"  {name}:", *(f"    - {flow(step)}" for step in steps)]
    return ["models:", *text] if text else []


def flow(value: object) -> str:
    """A value as YAML on one line. The loader takes a quoted number for text, so words are bare."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, float):
        return float_text(value)
    if isinstance(value, str):
        if re.fullmatch(r"-?[\w.][\w.+-]*", value, re.ASCII):
            return value
        return '"' + value.encode("unicode_escape").decode().replace('"', r"\"") + '"'
    return str(value).lower()
