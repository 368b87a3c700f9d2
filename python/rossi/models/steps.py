"""The numbers that a model computes for one candidate, and the steps that compute them.

Arithmetic on a `Value` only records what is to be done. An array of them therefore goes through
NumPy's reshaping and broadcasting like any tensor. configuration/models.c reads the steps.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Sequence
from typing import Any, Union

import numpy as np
from numpy.typing import NDArray

MAX_CELLS, MAX_INPUTS = 1024, 100  # as in stream/select/
LARGEST = float(np.finfo(np.float32).max)

Tensor = NDArray[Any]  # of numbers, or else of objects, of which some are Values
Scalar = Union["Value", float]


class ModelError(Exception):
    """Why a model cannot be taken."""


class Value:
    """The result of a step. `detail` is a dense unit's bias and weights, or a tree's nodes."""

    _serials = itertools.count()

    def __init__(self, step: str, operands: Sequence[Scalar] = (), detail: Any = None) -> None:
        self.step, self.operands, self.detail = step, tuple(operands), detail
        self.serial = next(Value._serials)  # so it comes after its operands

    def sources(self) -> list[Value]:
        return [operand for operand in self.operands if isinstance(operand, Value)]

    def __add__(self, other: Scalar) -> Value:
        if self.step == "dense" and not isinstance(other, Value):
            return Value("dense", self.operands, [self.detail[0] + other, *self.detail[1:]])
        return Value("add", [self, other])

    def __radd__(self, other: float) -> Value:
        return self + other

    def __sub__(self, other: Scalar) -> Value:
        return Value("subtract", [self, other])

    def __rsub__(self, other: float) -> Value:
        return Value("subtract", [other, self])

    def __mul__(self, other: Scalar) -> Value:
        return Value("multiply", [self, other])

    def __rmul__(self, other: float) -> Value:
        return self * other

    def __truediv__(self, other: Scalar) -> Value:
        return Value("divide", [self, other])

    def __rtruediv__(self, other: float) -> Value:
        return Value("divide", [other, self])

    def __neg__(self) -> Value:
        return self * -1.0


def each(step: str, *operands: Any) -> Tensor:
    """One step for each element."""
    make = np.frompyfunc(lambda *scalars: Value(step, scalars), len(operands), 1)
    return np.asarray(make(*operands))


def dense(inputs: Tensor, weights: Tensor) -> Tensor:
    """The product of `inputs`, along its last axis, with a matrix of numbers."""
    if weights.dtype == object or weights.ndim != 2:
        raise ModelError("its weights are not a fixed matrix")
    if inputs.shape[-1] != weights.shape[0]:
        raise ModelError(f"it has weights for {weights.shape[0]} values, not {inputs.shape[-1]}")
    units = []
    for row in inputs.reshape(-1, inputs.shape[-1]).tolist():
        cells = tuple(x if isinstance(x, Value) else Value("add", [x, 0.0]) for x in row)
        units += [Value("dense", cells, [0.0, *own]) for own in weights.T.tolist()]
    return np.array(units).reshape(*inputs.shape[:-1], -1)


def number_text(number: float) -> str:
    if not abs(number) <= LARGEST:
        raise ModelError(f"it holds the number {number}")
    return str(np.float32(number)).removesuffix(".0")


def in_order(result: Value) -> list[list[Value]]:
    """What the result needs, a list for each step. Units with the same inputs share one."""
    needed, pending = {result}, [result]
    while pending:
        new = set(pending.pop().sources()) - needed
        needed |= new
        pending += new
    steps: dict[object, list[Value]] = {}
    for value in sorted(needed, key=lambda value: value.serial):
        if value.step != "input":
            steps.setdefault(value.operands if value.step == "dense" else value, []).append(value)
    return list(steps.values())


def step_text(values: Sequence[Value], cells: dict[Value, int]) -> str:
    first = values[0]
    words = [f"v{cells[x]}" if isinstance(x, Value) else number_text(x) for x in first.operands]
    if first.step == "dense":
        words += [":", *(number_text(number) for unit in values for number in unit.detail)]
    elif first.step == "tree":  # a split has the place of its operand, and the rest of its text
        words[1:] = [text if place is None else words[place] + text for place, text in first.detail]
    return " ".join([*(f"v{cells[value]}" for value in values), "=", first.step, *words])


def model_steps(inputs: Sequence[Value], result: Value) -> list[str]:
    """A cell is used again once its value has been read for the last time."""
    if len(inputs) > MAX_INPUTS:
        raise ModelError(f"it has {len(inputs)} inputs, and the trigger takes {MAX_INPUTS}")
    steps = in_order(result)
    last_reader = {source: step for step in steps for source in step[0].sources()}
    cells = {value: cell for cell, value in enumerate(inputs)}
    free = list(range(len(inputs), MAX_CELLS))
    texts = [f"inputs {len(inputs)}"]
    for step in steps:
        if len(step) > len(free):
            raise ModelError(f"it needs over {MAX_CELLS} values at once: make its layers narrower")
        cells.update((value, heapq.heappop(free)) for value in step)
        texts.append(step_text(step, cells))
        for source in set(step[0].sources()):
            if last_reader[source] is step:
                heapq.heappush(free, cells[source])
    return [*texts, f"result v{cells[result]}"]
