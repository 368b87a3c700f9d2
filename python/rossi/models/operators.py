"""The operators of ONNX that the trigger has, for a batch of one candidate.

Each is a function of the node's inputs, in order, and of its attributes, by name. An attribute
that a later opset made an input has one parameter for both.
"""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import numpy as np
import onnx

from rossi.models import activations, trees
from rossi.models.activations import maximum, minimum, post_transformed, reduce_with, sqrt
from rossi.models.steps import ModelError, Tensor, dense, each

FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)


def whole(numbers: Any) -> tuple[int, ...]:
    return tuple(int(number) for number in np.ravel(numbers))


def cast(x: Tensor, to: int, **_: Any) -> Tensor:
    if x.dtype != object:
        return x.astype(onnx.helper.tensor_dtype_to_np_dtype(to))
    if to not in FLOATS:
        raise ModelError(f"it casts to {onnx.TensorProto.DataType.Name(to)}, and not to a float")
    return x


def constant(**attributes: Any) -> Tensor:
    (value,) = attributes.values()
    return np.asarray(value)


def divide(a: Tensor, b: Tensor) -> Any:
    return a // b if a.dtype.kind == b.dtype.kind == "i" else a / b


def matmul(a: Tensor, b: Tensor) -> Any:
    if a.dtype != object and b.dtype != object:
        return a @ b
    return dense(a, b[:, None])[..., 0] if b.ndim == 1 else dense(a, b)


def gemm(a: Tensor, b: Tensor, c: Any = None, alpha: float = 1, beta: float = 1, **to: int) -> Any:
    product = dense(a.T if to.get("transA") else a, alpha * (b.T if to.get("transB") else b))
    return product if c is None else product + beta * c


def reshape(x: Tensor, shape: Tensor, allowzero: int = 0) -> Tensor:
    return x.reshape([n if n or allowzero else x.shape[i] for i, n in enumerate(whole(shape))])


def sliced(x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    parts = [slice(None)] * x.ndim
    for i, axis in enumerate(range(len(starts)) if axes is None else whole(axes)):
        parts[axis] = slice(int(starts[i]), int(ends[i]), None if steps is None else int(steps[i]))
    return x[tuple(parts)]


def split(x: Tensor, split: Any = None, axis: int = 0, num_outputs: int = 1) -> list[Tensor]:
    sizes = [math.ceil(x.shape[axis] / num_outputs)] * num_outputs if split is None else split
    return np.split(x, np.cumsum(sizes)[:-1], axis)


def reduction(step: str, *, is_mean: bool = False) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axes: Any = (), keepdims: int = 1, noop_with_empty_axes: int = 0) -> Any:
        along = whole(axes) or (() if noop_with_empty_axes else tuple(range(x.ndim)))
        result = functools.reduce(functools.partial(reduce_with, step), along, x)
        result = result / (x.size // result.size) if is_mean else result
        return result if keepdims else np.squeeze(result, along)

    return reduce


mean = reduction("add", is_mean=True)


def batch_norm(x: Tensor, *fixed: Tensor, epsilon: float = 1e-5, **attributes: Any) -> Any:
    if attributes.get("training_mode"):
        raise ModelError("it is in training mode")
    scale, bias, centre, variance = (each.reshape(-1, *[1] * (x.ndim - 2)) for each in fixed)
    return (x - centre) * (scale / np.sqrt(variance + epsilon)) + bias


def layer_norm(x: Tensor, scale: Any, bias: Any = 0, epsilon: float = 1e-5, **more: int) -> Any:
    axes = range(more.get("axis", -1) % x.ndim, x.ndim)
    centred = x - mean(x, axes)
    return centred / sqrt(mean(centred * centred, axes) + epsilon) * scale + bias


def dropout(x: Tensor, ratio: Any = None, training_mode: Any = False, seed: int = 0) -> Tensor:
    if training_mode:
        raise ModelError("it is in training mode")
    return x


def imputer(x: Tensor, imputed_value_floats: Any, replaced_value_float: float = 0) -> Tensor:
    if not math.isnan(replaced_value_float):
        raise ModelError(f"it replaces {replaced_value_float}, and only NaN can be replaced")
    return each("otherwise", x, imputed_value_floats)


def normalizer(x: Tensor, norm: str = "MAX") -> Any:
    if norm == "L2":
        return x / maximum(sqrt(reduce_with("add", x * x, -1)), 1e-30)
    size = reduce_with("max" if norm == "MAX" else "add", activations.absolute(x), -1)
    return x / maximum(size, 1e-30)


def linear(x: Tensor, coefficients: Any, intercepts: Any = 0, **attributes: Any) -> Tensor:
    scores = dense(x, np.reshape(coefficients, (-1, x.shape[-1])).T) + np.asarray(intercepts)
    return post_transformed(scores, attributes.get("post_transform", "NONE"))


def over_all(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *tensors: functools.reduce(function, tensors)


OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: activations.by_element(f) for name, f in activations.OF_ONE_ELEMENT.items()},
    "Add": np.add,
    "BatchNormalization": batch_norm,
    "Cast": cast,
    "CastLike": lambda x, like, **_: x,
    "Clip": activations.clip,
    "Concat": lambda *tensors, axis: np.concatenate(tensors, axis),
    "Constant": constant,
    "Div": divide,
    "Dropout": dropout,
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": lambda x, indices, axis=0: np.take(x, indices, axis),
    "Gemm": gemm,
    "Identity": lambda x: x,
    "LayerNormalization": layer_norm,
    "LogSoftmax": activations.log_softmax,
    "MatMul": matmul,
    "Max": over_all(maximum),
    "Mean": lambda *tensors: over_all(np.add)(*tensors) / len(tensors),
    "Min": over_all(minimum),
    "Mul": np.multiply,
    "PRelu": lambda x, slope: maximum(x, 0) + slope * minimum(x, 0),
    "Pow": activations.power,
    "ReduceMax": reduction("max"),
    "ReduceMean": mean,
    "ReduceMin": reduction("min"),
    "ReduceSum": reduction("add"),
    "Reshape": reshape,
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end]),
    "Slice": sliced,
    "Softmax": activations.softmax,
    "Split": split,
    "Squeeze": lambda x, axes=None: np.squeeze(x, None if axes is None else whole(axes)),
    "Sub": np.subtract,
    "Sum": over_all(np.add),
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, whole(axes)),
    # Those of ai.onnx.ml. A classifier's first output is its label, which no cut needs.
    "ArrayFeatureExtractor": lambda x, indices: x[..., list(whole(indices))],
    "FeatureVectorizer": lambda *tensors, **_: np.concatenate(tensors, 1),
    "Imputer": imputer,
    "LinearClassifier": lambda x, **attributes: [None, linear(x, **attributes)],
    "LinearRegressor": linear,
    "Normalizer": normalizer,
    "Scaler": lambda x, offset=0, scale=1: (x - np.asarray(offset)) * np.asarray(scale),
    "TreeEnsembleClassifier": trees.classifier,
    "TreeEnsembleRegressor": trees.regressor,
    "ZipMap": lambda x, **_: x,
}
