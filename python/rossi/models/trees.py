"""ONNX's TreeEnsembleRegressor and TreeEnsembleClassifier, a step for each tree."""

from __future__ import annotations

import collections
import math
from typing import Any, NamedTuple

import numpy as np

from rossi.models.activations import absolute, post_transformed, reduce_with
from rossi.models.steps import LARGEST, ModelError, Scalar, Tensor, Value, number_text

ROUNDING = 2.0**-24  # of a float, relative to its size
TUPLE_ROUNDING = 1e-8  # a float that is written with nine digits, and read as a double

# Each mode as "at most", "below" or "equal", and whether its branches are then exchanged.
MODES = {
    "BRANCH_LEQ": ("<=", False),
    "BRANCH_LT": ("<", False),
    "BRANCH_GT": ("<=", True),
    "BRANCH_GTE": ("<", True),
    "BRANCH_EQ": ("==", False),
    "BRANCH_NEQ": ("==", True),
}


class Split(NamedTuple):
    feature: Scalar
    test: str  # as the trigger reads it
    yes: int
    no: int


def before_scaling(feature: Scalar, threshold: float) -> tuple[Scalar, float, float]:
    """The value that a scaler was given, the threshold on that, and how well that is known."""
    error = 0.0
    while isinstance(feature, Value) and len(feature.operands) == 2:
        step, (source, constant) = feature.step, feature.operands
        if isinstance(constant, Value):
            break
        if step in ("add", "subtract"):
            error += ROUNDING * abs(threshold) + float(np.spacing(np.float32(abs(constant)))) / 2
            threshold -= constant if step == "add" else -constant
        elif step in ("multiply", "divide") and constant > 0:
            factor = 1 / constant if step == "multiply" else constant
            threshold *= factor
            error = error * factor + 3 * ROUNDING * abs(threshold)
        else:
            break
        feature = source
    return feature, threshold, error


def float_at_most(limit: float) -> float:
    nearest = np.float32(max(-LARGEST, min(limit, LARGEST)))
    too_large = float(nearest) > limit > -LARGEST
    return float(np.nextafter(nearest, np.float32(-np.inf)) if too_large else nearest)


def exact_test(
    feature: Scalar, relation: str, threshold: float, is_binned: bool
) -> tuple[Scalar, str]:
    """A test in single precision that sends each float the way that its trainer would.

    Trainers that bin their input put thresholds on the very values that they have seen. There, a
    value that is as close to a threshold as that is known counts as equal to it. The others put
    them half-way between two values."""
    if relation == "==":
        return feature, f"=={number_text(threshold)}"
    feature, threshold, error = before_scaling(feature, max(-LARGEST, min(threshold, LARGEST)))
    error = (error if is_binned else 0) + TUPLE_ROUNDING * abs(threshold)
    limit = threshold + error if relation == "<=" else math.nextafter(threshold - error, -math.inf)
    return feature, f"<={number_text(float_at_most(limit))}"


def numbers(attributes: dict[str, Any], name: str) -> list[Any]:
    """A model in double precision has some of its lists as tensors."""
    return list(np.ravel(attributes.get(f"{name}_as_tensor", attributes.get(name, []))).tolist())


def read_trees(x: Tensor, attributes: dict[str, Any]) -> dict[int, dict[int, Split | None]]:
    """Each tree's nodes by their numbers, with its root first. A leaf is None."""
    names = ("treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids")
    columns = [numbers(attributes, f"nodes_{name}") for name in names]
    if len(set(map(len, columns))) != 1:
        raise ModelError("its lists of nodes differ in length")
    missing = numbers(attributes, "nodes_missing_value_tracks_true") or [0] * len(columns[0])
    is_binned = any(missing) or "BRANCH_LT" in columns[2]  # scikit-learn's exact trees have neither
    features = x.ravel().tolist()
    trees: dict[int, dict[int, Split | None]] = collections.defaultdict(dict)
    for tree, node, mode, place, threshold, true, false, takes_nan in zip(*columns, missing):
        trees[tree][node] = None
        if mode == "LEAF":
            continue
        if not 0 <= place < len(features):
            raise ModelError(f"it tests input {place}, of only {len(features)}")
        relation, exchanged = MODES[mode]
        feature, test = exact_test(features[place], relation, threshold, is_binned)
        nan_is_true = bool(takes_nan) or mode == "BRANCH_NEQ"
        test += "?" if nan_is_true != exchanged else ""
        trees[tree][node] = Split(feature, test, *((false, true) if exchanged else (true, false)))
    return trees


def with_categories_joined(split: Split, nodes: dict[int, Split | None]) -> Split:
    """LightGBM tests for a set of categories by a chain of equalities that share their "yes"
    branch. That becomes one test, of the distance to the nearest category."""
    chain = [split]
    while len(chain) <= len(nodes):
        later = nodes[chain[-1].no]
        if not later or (later.feature, later.yes) != (split.feature, split.yes):
            break
        chain.append(later)
    if len(chain) == 1 or not all(link.test.startswith("==") for link in chain):
        return split
    offsets = np.array([split.feature - float(link.test.strip("=?")) for link in chain])
    nearest = reduce_with("min", absolute(offsets), 0).item()
    takes_nan = any(link.test.endswith("?") for link in chain)
    return Split(nearest, "==0?" if takes_nan else "==0", split.yes, chain[-1].no)


def plus_tree(total: Scalar, nodes: dict[int, Split | None], leaves: dict[int, float]) -> Value:
    places: dict[Scalar, int] = {}
    words: list[tuple[int | None, str]] = []
    pending = [next(iter(nodes))]
    while pending:
        if len(words) > len(nodes):
            raise ModelError("its nodes do not form trees")
        node = pending.pop()
        split = nodes[node]
        if split is None:
            words.append((None, number_text(leaves.get(node, 0))))
        else:
            split = with_categories_joined(split, nodes)
            words.append((places.setdefault(split.feature, 1 + len(places)), split.test))
            pending += [split.no, split.yes]
    cells = [x if isinstance(x, Value) else Value("add", [x, 0.0]) for x in places]
    return Value("tree", [total, *cells], words)


def sums(x: Tensor, attributes: dict[str, Any], kind: str, bases: list[float]) -> Tensor:
    """For each class or target, its base value and its leaves. `kind` starts their lists' names."""
    trees = read_trees(x, attributes)
    aggregate = attributes.get("aggregate_function", "SUM")
    if aggregate not in ("SUM", "AVERAGE"):
        raise ModelError(f"the trigger does not have its aggregate_function, {aggregate}")
    share = 1 / len(trees) if aggregate == "AVERAGE" else 1
    leaves: dict[tuple[int, int], dict[int, float]] = collections.defaultdict(dict)
    lists = [numbers(attributes, f"{kind}_{n}") for n in ("treeids", "nodeids", "ids", "weights")]
    for tree, node, target, weight in zip(*lists):
        leaves[target, tree][node] = leaves[target, tree].get(node, 0) + share * weight
    totals: list[Scalar] = list(bases)
    for (target, tree), own in leaves.items():
        totals[target] = plus_tree(totals[target], trees[tree], own)
    return np.array([totals], dtype=object)


def regressor(x: Tensor, **attributes: Any) -> Tensor:
    bases = numbers(attributes, "base_values") or [0.0] * attributes.get("n_targets", 1)
    scores = sums(x, attributes, "target", bases)
    return post_transformed(scores, attributes.get("post_transform", "NONE"))


def classifier(x: Tensor, **attributes: Any) -> list[Tensor | None]:
    """Its labels are left out. Of two classes, it usually holds only the second one's score."""
    labels = attributes.get("classlabels_int64s") or attributes["classlabels_strings"]
    transform = attributes.get("post_transform", "NONE")
    bases = numbers(attributes, "base_values") or [0.0] * len(labels)
    if len(labels) != 2 or len(set(attributes["class_ids"])) != 1:
        return [None, post_transformed(sums(x, attributes, "class", bases), transform)]
    only = {**attributes, "class_ids": [0] * len(attributes["class_ids"])}
    second = sums(x, only, "class", bases[-1:])
    is_share = transform == "NONE" and min(numbers(attributes, "class_weights")) >= 0
    scores = np.concatenate([1 - second if is_share else -second, second], axis=1)
    return [None, post_transformed(scores, transform)]
