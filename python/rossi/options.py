"""The command lines of the commands that are written in Python.

An option that they pass on to another command is declared only in the program, which describes it.
"""

import argparse
import functools
import json
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from rossi import running
from rossi.running import Json


@functools.cache
def options_of(command: str) -> dict[str, Json]:
    """By their names, without the dashes."""
    described = json.loads(running.output_of(command, "--help", "--json"))
    return {option["name"].removeprefix("--"): option for option in described["options"]}


def replay_options() -> dict[str, Json]:
    return options_of("replay")


def words(options: argparse.Namespace, names: Iterable[str]) -> list[str]:
    """Those of these options that were given, as the program takes them."""
    given = []
    for name in names:
        value = vars(options)[name.replace("-", "_")]
        if isinstance(value, bool):
            given += [f"--{name}"] * value
        elif value is not None:
            given += [
                f"--{name}={item}" for item in (value if isinstance(value, list) else [value])
            ]
    return given


class Parser(argparse.ArgumentParser):
    """Wrong usage raises ValueError."""

    def __init__(
        self, command: str, summary: str = "", *examples: str, operands: str = "FILE..."
    ) -> None:
        super().__init__(
            f"rossi {command}",
            usage=f"%(prog)s {operands} [OPTION...]",
            description=summary,
            epilog="\n  ".join(["Examples:", *examples]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.examples, self.operands = examples, operands

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see `{self.prog} --help`)")

    def add_from_replay(self, *names: str, **changes: Any) -> None:
        self.add_from("replay", *names, **changes)

    def add_from(self, command: str, *names: str, **changes: Any) -> None:
        for name in names:
            option = options_of(command)[name]
            how: Json = (
                {"metavar": option["value"]} if option["value"] else {"action": "store_true"}
            )
            if option["repeated"]:
                how |= {"action": "append", "default": []}
            self.add_argument(f"--{name}", **{"help": option["help"], **how, **changes})

    def described(self) -> Json:
        """As the program describes its own commands."""
        options = [
            {
                "name": action.option_strings[-1],
                "value": action.metavar,
                "help": action.help,
                "choices": None,
                "required": action.required,
                "repeated": isinstance(action, argparse._AppendAction),
            }
            for action in self._actions
            if action.option_strings and action.dest != "help" and action.help != argparse.SUPPRESS
        ]
        examples = "".join(f"{line}\n" for line in self.examples)
        return {
            "operands": self.operands,
            "choices": None,
            "options": options,
            "examples": examples,
        }

    def read(self, arguments: Sequence[str]) -> argparse.Namespace:
        self.add_from_replay("json")
        if "--help" in arguments and "--json" in arguments:
            print(json.dumps(self.described(), indent=2))
            self.exit()
        return self.parse_intermixed_args(arguments)
