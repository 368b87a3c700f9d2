"""The score of one's own network or trees, as a variable of a cut."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rossi.errors import ConfigurationError, require, user_place
from rossi.expressions import Computed, Expression, Operand, Variable, operand

if TYPE_CHECKING:
    from rossi.candidates import Scope

MAX_TEXT_MIB = 15  # a whole configuration may have 16


class Score(Computed):
    label = "score"

    def __init__(self, steps: Sequence[str], inputs: Sequence[Expression]) -> None:
        self.steps, self.inputs = steps, inputs
        self.model = "model_" + hashlib.sha256("\n".join(steps).encode()).hexdigest()[:12]

    def formula(self, scope: Scope) -> str:
        scope.program.models[self.model] = self.steps
        return f"{self.model}({', '.join(each.text(scope) for each in self.inputs)})"


def find_file(name: str) -> str:
    beside = os.path.join(os.path.dirname(user_place().rpartition(":")[0]), name)
    for path in (beside, name):
        if os.path.isfile(path):
            return path
    raise ConfigurationError(f"there is no file '{name}' beside this one or in the working folder")


def classifier(
    file: str | os.PathLike[str], inputs: Iterable[Operand | str], *, output: int | None = None
) -> Expression:
    """The score that the ONNX model in a file gives to these inputs, in the order of its training.

    An input is an expression, or a column's name in a tuple, such as "first.pt". Of two classes,
    the score is the second one's; `output` chooses among more. The file is read now, and the
    configuration holds the model.
    """
    require("a classifier", "onnx")
    from rossi.models.reading import read_steps
    from rossi.models.steps import ModelError

    if isinstance(inputs, (str, Expression)) or not isinstance(inputs, Iterable):
        raise ConfigurationError('a classifier\'s inputs are a list, such as [pt, "first.ip"]')
    given = [Variable(*x.split(".")) if isinstance(x, str) else operand(x) for x in inputs]
    path = find_file(os.path.expanduser(file))
    try:
        steps = read_steps(path, len(given), output)
        if sum(map(len, steps)) > MAX_TEXT_MIB << 20:
            raise ModelError(f"it takes over {MAX_TEXT_MIB} MiB as text: limit the trees' depth")
    except ModelError as error:
        raise ConfigurationError(f"{path} cannot be used: {error}") from None
    return Score(steps, given)
