"""Follows one candidate through an ONNX graph, as far as its score needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from rossi.models.operators import FLOATS, OPERATORS
from rossi.models.steps import ModelError, Tensor, Value, model_steps

STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
# What NumPy and Python raise when a node's shapes or attributes make no sense.
NONSENSE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


def load(path: str) -> onnx.GraphProto:
    try:
        model = onnx.load(path, format="protobuf")
    except DecodeError:
        raise ModelError("it is not an ONNX file, or is cut short") from None
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise ModelError(str(error)) from None
    if not model.graph.output:
        raise ModelError("it holds no ONNX graph")
    return (onnx.inliner.inline_local_functions(model) if model.functions else model).graph


def plain(value: Any) -> Any:
    """An attribute or a tensor, with text decoded and floats in double precision."""
    if isinstance(value, onnx.TensorProto):
        array = onnx.numpy_helper.to_array(value)
        return array.astype(float) if array.dtype.kind == "f" else array
    if isinstance(value, list) and value and isinstance(value[0], bytes):
        return [plain(item) for item in value]
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def input_tensors(inputs: Sequence[onnx.ValueInfoProto], n_given: int) -> dict[str, Tensor]:
    """The first axis counts candidates, unless it is the only one and has a length."""
    shapes = {}
    for each in inputs:
        lengths = [axis.dim_value for axis in each.type.tensor_type.shape.dim]
        if len(lengths) == 1:
            shapes[each.name] = [lengths[0] or 1]
        else:
            shapes[each.name] = [1, *(length or n_given for length in lengths[1:] or [0])]
    n_inputs = sum(map(math.prod, shapes.values()))
    if n_inputs != n_given or not n_inputs:
        names = f" ({', '.join(shapes)})" if len(shapes) > 1 else ""
        raise ModelError(f"it has {n_inputs} inputs{names}, but is given {n_given}")
    return {
        name: np.array([Value("input") for _ in range(math.prod(shape))]).reshape(shape)
        for name, shape in shapes.items()
    }


def score_outputs(graph: onnx.GraphProto) -> list[str]:
    """All but labels. ZipMap makes a sequence of a classifier's probabilities."""
    names = [
        output.name
        for output in graph.output
        if output.type.HasField("sequence_type") or output.type.tensor_type.elem_type in FLOATS
    ]
    if not names:
        raise ModelError("it gives only labels, and no score to cut on")
    return names


def needed_nodes(graph: onnx.GraphProto, outputs: Sequence[str]) -> list[onnx.NodeProto]:
    needed, nodes = set(outputs), []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(filter(None, node.input))
            nodes.append(node)
    unknown = {
        node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"
        for node in nodes
    } - set(OPERATORS)
    if unknown:
        raise ModelError(f"the trigger does not have the operator {', '.join(sorted(unknown))}")
    return nodes[::-1]


def run_node(node: onnx.NodeProto, tensors: dict[str, Tensor]) -> None:
    try:
        attributes = {a.name: plain(onnx.helper.get_attribute_value(a)) for a in node.attribute}
        if node.op_type == "Split":
            attributes["num_outputs"] = len(node.output)
        inputs = [tensors[name] if name else None for name in node.input]
        results = OPERATORS[node.op_type](*inputs, **attributes)
    except (ModelError, *NONSENSE) as error:
        cause = error if isinstance(error, ModelError) else repr(error)
        raise ModelError(
            f"in its {node.op_type}, which makes '{node.output[0]}': {cause}"
        ) from None
    for name, result in zip(node.output, results if isinstance(results, list) else [results]):
        if result is not None:
            tensors[name] = np.asarray(result)


def choose_score(outputs: Sequence[Tensor], output: int | None) -> Value:
    scores = [score for tensor in outputs for score in tensor.ravel()]
    if output is None and len(outputs) == 1 and len(scores) <= 2:
        output = len(scores) - 1
    if not isinstance(output, int) or not 0 <= output < len(scores):
        raise ModelError(f"it has {len(scores)} scores: give output=0 to {len(scores) - 1}")
    score = scores[output]
    if not isinstance(score, Value):
        raise ModelError("its score does not depend on its inputs")
    return score


def read_steps(path: str, n_inputs: int, output: int | None) -> list[str]:
    graph = load(path)
    try:
        outputs = score_outputs(graph)
        nodes = needed_nodes(graph, outputs)
        tensors = {tensor.name: plain(tensor) for tensor in graph.initializer}
        inputs = input_tensors([each for each in graph.input if each.name not in tensors], n_inputs)
        tensors |= inputs
        for node in nodes:
            run_node(node, tensors)
        score = choose_score([tensors[name] for name in outputs], output)
    except NONSENSE as error:
        raise ModelError(f"it is damaged: {error!r}") from None
    return model_steps([value for tensor in inputs.values() for value in tensor.ravel()], score)
