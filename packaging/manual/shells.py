"""Writes the completions for bash, zsh and fish."""

import re
import shlex
from collections.abc import Iterator

from description import Command, Offer, Option

HELP = Option("--help", "", "show the options, with examples")

BASH = r"""# Completion of rossi for bash.

# _rossi_offer WORDS [-f|-d]
_rossi_offer() {
  mapfile -t COMPREPLY < <(compgen -W "$1" ${2:+"$2"} -- "$word")
  [[ -z ${2:-} ]] || compopt -o filenames 2>/dev/null
}

_rossi() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  # The shell cuts --option=value into three words.
  [[ $word == = ]] && word=
  [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
  if ((COMP_CWORD == 1)); then
    _rossi_offer '@COMMANDS@ --help --version'
    return
  fi
  case "${COMP_WORDS[1]} $before $word" in
@CASES@
  esac
}

complete -F _rossi rossi
"""

ZSH = r"""#compdef rossi
# Completion of rossi for zsh.

if ((CURRENT == 2)); then
  local -a listed=(
@COMMANDS@
  )
  _describe command listed
  compadd -- --help --version
  return
fi
shift words
((CURRENT--))
case $words[1] in
@CASES@
esac
"""


def bash_cases(command: Command) -> Iterator[str]:
    def case(pattern: str, offer: Offer) -> str:
        kind = " -f" if offer.files else " -d" if offer.folders else ""
        return f"    {pattern}) _rossi_offer '{' '.join(offer.words)}'{kind} ;;"

    for option in command.options:
        if option.value:
            yield case(f"'{command.name} {option.name} '*", option.offer)
    names = Offer([option.name for option in [*command.options, HELP]])
    yield case(f"'{command.name} '*' -'*", names)
    yield case(f"'{command.name} '*", command.offer if command.operands else names)


def bash(commands: list[Command]) -> str:
    cases = "\n".join(line for command in commands for line in bash_cases(command))
    names = " ".join(command.name for command in commands)
    return BASH.replace("@COMMANDS@", names).replace("@CASES@", cases)


def zsh_escaped(text: str) -> str:
    return re.sub(r"([][:\\])", r"\\\1", text)


def zsh_action(offer: Offer) -> str:
    words = f"({' '.join(offer.words)})"
    if offer.words and offer.files:
        return f"{{_files; compadd {' '.join(offer.words)}}}"
    return "_files" if offer.files else "_files -/" if offer.folders else words * bool(offer.words)


def zsh_case(command: Command) -> str:
    specifications = []
    for option in [*command.options, HELP]:
        value = f":{zsh_escaped(option.value)}:{zsh_action(option.offer)}"
        specifications.append(
            "*" * option.repeated
            + option.name
            + "=" * bool(option.value)
            + f"[{zsh_escaped(option.help)}]"
            + value * bool(option.value)
        )
    if command.operands:
        specifications.append(f"*:{zsh_escaped(command.operands)}:{zsh_action(command.offer)}")
    words = [f"  {command.name}) _arguments -S", *map(shlex.quote, specifications)]
    return " \\\n    ".join(words) + " ;;"


def zsh(commands: list[Command]) -> str:
    listed = (f"    {shlex.quote(f'{command.name}:{command.summary}')}" for command in commands)
    cases = "\n".join(zsh_case(command) for command in commands)
    return ZSH.replace("@COMMANDS@", "\n".join(listed)).replace("@CASES@", cases)


def fish_offer(offer: Offer) -> list[str]:
    words = "(__fish_complete_directories)" if offer.folders else " ".join(offer.words)
    return ["-F" if offer.files else "-f"] + ["-a", words] * bool(words)


def fish_rules(command: Command) -> Iterator[list[str]]:
    yield ["-n", "__fish_use_subcommand", "-f", "-a", command.name, "-d", command.summary]
    within = ["-n", f"__rossi_command_is {command.name}"]
    yield within + fish_offer(command.offer)
    for option in [*command.options, HELP]:
        value = ["-r", *fish_offer(option.offer)] if option.value else []
        yield [*within, "-l", option.name[2:], *value, "-d", option.help]


def fish(commands: list[Command]) -> str:
    lines = [
        "# Completion of rossi for fish.",
        "function __rossi_command_is",
        "    set -l words (commandline -opc)",
        '    test "$words[2]" = $argv[1]',
        "end",
        "complete -c rossi -n __fish_use_subcommand -l help -l version",
    ]
    for command in commands:
        lines += [f"complete -c rossi {shlex.join(rule)}" for rule in fish_rules(command)]
    return "\n".join(lines) + "\n"
