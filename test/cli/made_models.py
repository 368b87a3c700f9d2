"""ONNX files as users export them. Each function yields a name, a model and its own scores."""

import warnings

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator


def scores_of(model, x):
    return model.predict_proba(x)[:, 1] if hasattr(model, "predict_proba") else model.predict(x)


def of_scikit_learn(x, label, with_gaps):
    from skl2onnx import to_onnx
    from sklearn import ensemble as trees
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

    few, quick = {"n_estimators": 12, "random_state": 1}, {"max_iter": 12, "random_state": 1}
    fast = {**quick, "learning_rate_init": 0.02}
    models = {
        "network": (StandardScaler(), MLPClassifier(**fast)),
        "deep": (MinMaxScaler(), MLPClassifier((17, 9, 3), "tanh", **fast)),
        "regressing_network": (RobustScaler(), MLPRegressor(activation="logistic", **fast)),
        "linear": (SimpleImputer(), StandardScaler(), LogisticRegression()),
        "boosted": (trees.GradientBoostingClassifier(**few),),
        "exponential": (trees.GradientBoostingClassifier(loss="exponential", **few),),
        "boosted_regressor": (trees.GradientBoostingRegressor(**few),),
        "binned": (trees.HistGradientBoostingClassifier(**quick),),
        "binned_with_gaps": (trees.HistGradientBoostingClassifier(**quick),),
        "binned_and_scaled": (StandardScaler(), trees.HistGradientBoostingClassifier(**quick)),
        "forest": (trees.RandomForestClassifier(**few),),
        "forest_regressor": (trees.RandomForestRegressor(**few),),
        "bagged": (trees.BaggingClassifier(n_estimators=3, random_state=1),),
        "three_boosted": (trees.GradientBoostingClassifier(**few),),
        "three_network": (StandardScaler(), MLPClassifier((8,), **fast)),
        "double_network": (StandardScaler(), MLPClassifier((8,), **fast)),
        "double_boosted": (trees.GradientBoostingClassifier(**few),),
    }
    for name, parts in models.items():
        seen = with_gaps if name in ("linear", "binned_with_gaps") else x
        truth = label + (x[:, 1] > 1) if name.startswith("three") else label
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a few rounds of training are enough
            model = make_pipeline(*parts).fit(seen, truth)
            example = seen[:1].astype(np.float64 if name.startswith("double") else np.float32)
            yield name, to_onnx(model, example), scores_of(model, seen), seen is with_gaps


def of_boosting_libraries(x, label, with_gaps):
    import onnxmltools
    from lightgbm import LGBMClassifier
    from onnxmltools.convert.common.data_types import FloatTensorType
    from xgboost import XGBClassifier, XGBRegressor

    types = [("input", FloatTensorType([None, x.shape[1]]))]
    few = {"n_estimators": 12, "n_jobs": 1}
    for name, kind in (("xgboost", XGBClassifier), ("xgboost_regressor", XGBRegressor)):
        model = kind(**few).fit(with_gaps, label)
        converted = onnxmltools.convert_xgboost(model, initial_types=types)
        yield name, converted, scores_of(model, with_gaps), True
    for name, categories in (("lightgbm", []), ("lightgbm_categories", [3])):
        model = LGBMClassifier(verbose=-1, **few)
        model.fit(with_gaps, label, categorical_feature=categories)
        converted = onnxmltools.convert_lightgbm(model, initial_types=types)
        yield name, converted, scores_of(model, with_gaps), True


class Graph:
    """`graph.Relu(x)` adds a node. Arrays become initializers."""

    def __init__(self, n_inputs):
        self.n_inputs, self.nodes, self.arrays = n_inputs, [], []
        self.rng = np.random.default_rng(5)

    def name(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.arrays.append(numpy_helper.from_array(array, f"array{len(self.arrays)}"))
        return self.arrays[-1].name

    def __getattr__(self, operator):
        def add(*inputs, **attributes):
            made = f"node{len(self.nodes)}"
            names = list(map(self.name, inputs))
            self.nodes.append(helper.make_node(operator, names, [made], **attributes))
            return made

        return add

    def random(self, *shape):
        return self.rng.normal(0, 1 / np.sqrt(shape[-1]), shape)

    def linear(self, x, n_in, n_out):
        return self.Gemm(x, self.random(n_out, n_in), self.random(n_out), transB=1)

    def model(self, output):
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", self.n_inputs])
        y = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "made", [x], [y], self.arrays)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)])


ACTIVATIONS = "Relu LeakyRelu Elu Selu Gelu Erf Tanh Sigmoid Softplus Softsign HardSwish Mish Abs"


def of_deep_learning(x, *_):
    """As PyTorch and Keras write them. The scores are those of ONNX's own evaluator."""
    n = x.shape[1]

    def start(g):
        return g.linear(g.Div(g.Sub("x", x.mean(axis=0)), x.std(axis=0)), n, 11)

    def residual(g):
        first = g.BatchNormalization(start(g), *g.random(3, 11), np.full(11, 0.7))
        second = g.LayerNormalization(g.linear(g.Dropout(first), 11, 11), *g.random(2, 11))
        joined = g.Concat(g.Add(first, g.Mul(second, g.Sigmoid(second))), first, axis=1)
        return g.Softmax(g.Add(g.MatMul(g.Clip(joined, -1.0, 2.0), g.random(22, 2)), g.random(2)))

    def reshaped(g):
        rows = g.Unsqueeze(g.Gather(g.Shape("x"), 0), [0])
        pairs = g.Reshape(g.Slice(start(g), [1], [11], [1]), g.Concat(rows, [5, 2], axis=0))
        largest = g.PRelu(g.ReduceMax(pairs, [2], keepdims=0), [0.25])
        return g.Squeeze(g.linear(g.Pow(g.Flatten(largest), 2.0), 5, 1), [1])

    def broad(g):
        return g.linear(g.Gelu(g.linear(g.Relu(g.linear(start(g), 11, 20)), 20, 100)), 100, 1)

    builders = {"residual": residual, "reshaped": reshaped, "broad": broad}
    for name in ACTIVATIONS.split():
        builders[name] = lambda g, name=name: g.linear(getattr(g, name)(start(g)), 11, 1)
    for name, build in builders.items():
        graph = Graph(n)
        model = graph.model(build(graph))
        (scores,) = ReferenceEvaluator(model).run(None, {"x": x.astype(np.float32)})
        yield name, model, scores.reshape(len(x), -1)[:, -1], False


def save_small(path, change=0.0, operator="Relu"):
    """A network of two inputs."""
    g = Graph(2)
    hidden = getattr(g, operator)(g.Gemm("x", g.random(2, 4) + change))
    onnx.save(g.model(g.linear(hidden, 4, 1)), path)
    return path
