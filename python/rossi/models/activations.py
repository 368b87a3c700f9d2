"""ONNX's functions of one element, and the softmax, from the few steps that the trigger has."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import numpy as np

from rossi.models.steps import LARGEST, ModelError, Tensor, each

exp, log, sqrt, minimum, maximum = (
    functools.partial(each, step) for step in ("exp", "log", "sqrt", "min", "max")
)

# Abramowitz and Stegun's formula 7.1.26, which is good to 1.5e-7.
ERF_P = 0.3275911
ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
# The defaults of ONNX's Selu.
SELU_ALPHA, SELU_GAMMA = 1.6732632423543772, 1.0507009873554805


def by_element(function: Callable[..., Any]) -> Callable[..., Tensor]:
    """One element's steps then follow each other, and few of its values are held at once."""

    def apply(x: Tensor, **attributes: Any) -> Tensor:
        results = [function(np.array([one]), **attributes)[0] for one in x.ravel().tolist()]
        return np.array(results).reshape(x.shape)

    return apply


def absolute(x: Tensor) -> Tensor:
    return maximum(x, -x)


def clip(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    above = x if min is None else maximum(x, np.maximum(min, -LARGEST))
    return above if max is None else minimum(above, np.minimum(max, LARGEST))


@by_element
def sigmoid(x: Tensor) -> Any:
    return 1 / (1 + exp(-x))


def tanh(x: Tensor) -> Any:
    return 1 - 2 / (1 + exp(2 * x))


def softplus(x: Tensor) -> Any:
    return maximum(x, 0) + log(1 + exp(-absolute(x)))


def elu(x: Tensor, alpha: float = 1) -> Any:
    return maximum(x, 0) + alpha * (exp(minimum(x, 0)) - 1)


def erf(x: Tensor) -> Any:
    size = absolute(x)
    t = 1 / (1 + ERF_P * size)
    series = t * ERF_TERMS[0]
    for term in ERF_TERMS[1:]:
        series = (series + term) * t
    return (1 - series * exp(-x * x)) * x / maximum(size, 1e-30)


def gelu(x: Tensor, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + erf(x * math.sqrt(0.5)))


def hard_sigmoid(x: Tensor, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return clip(alpha * x + beta, 0, 1)


def power(x: Tensor, exponent: Tensor) -> Any:
    if exponent.dtype == object or exponent.size != 1:
        raise ModelError("its exponent is not one fixed number")
    n = exponent.item()
    if n in (1, 2, 3, 4):
        return functools.reduce(np.multiply, [x] * int(n))
    return sqrt(x) if n == 0.5 else exp(n * log(x))


def reduce_with(step: str, x: Tensor, axis: int) -> Tensor:
    """Keeps the axis, with length 1."""
    return functools.reduce(functools.partial(each, step), np.split(x, x.shape[axis], axis))


def softmax(x: Tensor, axis: int = -1) -> Any:
    terms = exp(x - reduce_with("max", x, axis))
    return terms / reduce_with("add", terms, axis)


def log_softmax(x: Tensor, axis: int = -1) -> Any:
    shifted = x - reduce_with("max", x, axis)
    return shifted - log(reduce_with("add", exp(shifted), axis))


def post_transformed(scores: Tensor, post_transform: str) -> Tensor:
    """What the operators of ai.onnx.ml do to their scores."""
    known = {"NONE": np.asarray, "LOGISTIC": sigmoid, "SOFTMAX": softmax}
    if post_transform not in known:
        raise ModelError(f"the trigger does not have its post_transform, {post_transform}")
    return np.asarray(known[post_transform](scores))  # type: ignore[operator]


OF_ONE_ELEMENT: dict[str, Callable[..., Any]] = {
    "Abs": absolute,
    "Elu": elu,
    "Erf": erf,
    "Exp": exp,
    "Gelu": gelu,
    "HardSigmoid": hard_sigmoid,
    "HardSwish": lambda x: x * hard_sigmoid(x, 1 / 6),
    "LeakyRelu": lambda x, alpha=0.01: maximum(x, 0) + alpha * minimum(x, 0),
    "Log": log,
    "Mish": lambda x: x * tanh(softplus(x)),
    "Neg": np.negative,
    "Reciprocal": lambda x: 1 / x,
    "Relu": lambda x: maximum(x, 0),
    "Selu": lambda x, alpha=SELU_ALPHA, gamma=SELU_GAMMA: gamma * elu(x, alpha),
    "Sigmoid": sigmoid,
    "Softplus": softplus,
    "Softsign": lambda x: x / (1 + absolute(x)),
    "Sqrt": sqrt,
    "Swish": lambda x, alpha=1: x * sigmoid(alpha * x),
    "Tanh": tanh,
}
