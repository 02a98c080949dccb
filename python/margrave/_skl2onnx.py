"""Puts a model's own ONNX graph into one that skl2onnx is building.

The outputs and options are those that skl2onnx gives the class of the same name in scikit-learn.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor

_OPTIONS: dict[str, list[Any]] = {
    "zipmap": [True, False, "columns"],
    **{name: [False, True] for name in ("nocl", "raw_scores", "output_class_labels")},
}
#: Earlier operator sets lack steps that the graphs take on float64.
_OLDEST_SET = 12


def register(estimators: Iterable[type], search: type) -> None:
    """Ensembles and calibration look a member's class up, so it must be known before they start."""
    from skl2onnx import update_registered_parser
    from skl2onnx._parse import sklearn_parsers_map
    from skl2onnx._supported_operators import sklearn_operator_name_map
    from sklearn.model_selection import GridSearchCV

    for kind in estimators:
        _register(kind)
    sklearn_operator_name_map[search] = sklearn_operator_name_map[GridSearchCV]
    update_registered_parser(search, sklearn_parsers_map[GridSearchCV])


def _register(kind: type) -> None:
    from skl2onnx import update_registered_converter

    alias = f"Margrave{kind.__name__}"
    update_registered_converter(
        kind, alias, describe_outputs, convert, parser=_parse, options=_OPTIONS
    )


def parser(estimator: Any) -> Any:
    # Only a registered class may be given options.
    _register(type(estimator))
    return lambda scope, inputs: _declare_outputs(scope, estimator, inputs)


def _parse(scope: Any, estimator: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    from skl2onnx._parse import _parse_sklearn_classifier, _parse_sklearn_simple_model
    from skl2onnx.common.data_types import FloatTensorType, SequenceType

    if not is_classifier(estimator):
        return _parse_sklearn_simple_model(scope, estimator, inputs)
    if not hasattr(estimator, "predict_proba"):
        scope.add_options(id(estimator), {"zipmap": False})
    outputs = _parse_sklearn_classifier(scope, estimator, inputs)
    # ZipMap takes only float32, whatever the input is.
    if isinstance(outputs[-1].type, SequenceType):
        outputs[-1].type.element_type.value_type = FloatTensorType()
        zipmap = list(scope.operators.values())[-1]
        zipmap.inputs[-1].type = FloatTensorType()
    return outputs


def _declare_outputs(scope: Any, estimator: Any, inputs: Any) -> list[Any]:
    from skl2onnx.common.data_types import Int64TensorType, guess_tensor_type

    numbers = guess_tensor_type(inputs[0].type)
    if is_regressor(estimator):
        return [scope.declare_local_variable("variable", numbers)]
    return [
        scope.declare_local_variable("label", Int64TensorType()),
        scope.declare_local_variable(
            "probabilities" if is_classifier(estimator) else "scores", numbers
        ),
    ]


class _Numbers(NamedTuple):
    """The output that follows the label."""

    #: Its name in the model's own graph. For "label", it is 1 for the row's class and else 0.
    source: str
    width: int
    #: Where the source has one value for a row: its factor in each column, and what is then added.
    factors: tuple[float, ...] = ()
    offset: float = 0
    #: The source's only column that is wanted.
    column: int | None = None


def _ensemble_of(scope: Any, estimator: Any) -> Any:
    """The estimator that reads this one's outputs, if there is any."""

    def ends_in_it(member: Any) -> bool:
        inner = member[-1] if hasattr(member, "steps") else getattr(member, "best_estimator_", None)
        return member is estimator or (inner is not None and ends_in_it(inner))

    for outer in (operator.raw_operator for operator in scope.operators.values()):
        calibrated = [each.estimator for each in getattr(outer, "calibrated_classifiers_", ())]
        members = [*getattr(outer, "estimators_", ()), *calibrated]
        if any(map(ends_in_it, members)):
            return outer
    return None


def _numbers(scope: Any, estimator: Any) -> _Numbers:
    from sklearn.multiclass import OneVsRestClassifier

    classes, outer = len(estimator._fitted().classes), _ensemble_of(scope, estimator)
    is_raw = scope.get_options(estimator, {"raw_scores": False})["raw_scores"]
    if not is_classifier(estimator):
        return _Numbers("scores", 1, (1,))
    # skl2onnx takes a member's largest number for its vote, whatever its label says.
    if getattr(outer, "voting", None) == "hard":
        return _Numbers("label", classes)
    # Stacking learns from one number for two classes. skl2onnx picks it only if all are probabilities.
    if classes == 2 and set(getattr(outer, "stack_method_", ())) - {"predict_proba"}:
        is_share = hasattr(estimator, "predict_proba") and not is_raw
        return _Numbers("probabilities", 1, column=1) if is_share else _Numbers("scores", 1, (1,))
    if hasattr(estimator, "predict_proba") and not is_raw:
        return _Numbers("probabilities", classes)
    if classes > 2:
        is_pairs = estimator._fitted().readout[1]
        return _Numbers("scores", classes * (classes - 1) // 2 if is_pairs else classes)
    # There skl2onnx takes a score for a probability, and compares it with a half.
    if isinstance(outer, OneVsRestClassifier) and not is_raw:
        return _Numbers(
            "scores", 2, (-1, 1), 0.5 * (outer.multilabel_ or len(outer.estimators_) == 1)
        )
    if is_raw or outer is not None:
        return _Numbers("scores", 2, (-1, 1))
    # Scripts expect what skl2onnx gives for scikit-learn's classes.
    return (
        _Numbers("scores", 2, (1, -1))
        if hasattr(estimator, "kernel")
        else _Numbers("scores", 1, (1,))
    )


def _check_ensemble(scope: Any, estimator: Any, operator_set: int) -> None:
    from sklearn.ensemble import BaggingClassifier

    is_bagged = isinstance(_ensemble_of(scope, estimator), BaggingClassifier)
    is_raw = scope.get_options(estimator, {"raw_scores": False})["raw_scores"]
    if is_bagged and operator_set > 12 and not is_raw and not hasattr(estimator, "predict_proba"):
        raise ValueError(
            "skl2onnx miscounts the votes of bagged classifiers that have no probabilities; "
            "give target_opset=12, or bag an SVC with probability=True"
        )


def _labels(scope: Any, estimator: Any) -> NDArray[Any]:
    """Each class as text or as an integer, and then a label for rows that get no class."""
    classes = list(getattr(estimator, "classes_", [-1, 1]))
    if scope.get_options(estimator, {"nocl": False})["nocl"]:
        classes = list(range(len(classes)))
    if all(isinstance(own, str) for own in classes):
        spare = next(t for n in range(len(classes) + 1) if (t := "?" * n) not in classes)
        return np.array([*map(str, classes), spare], dtype=object)
    if not all(
        isinstance(own, int | float | np.number | np.bool_) and own == int(own) for own in classes
    ):
        raise ValueError(
            f"skl2onnx takes text or whole numbers as classes, not {classes}; export with save()"
        )
    return np.array([*map(int, classes), np.iinfo(np.int64).min], dtype=np.int64)


def describe_outputs(operator: Any) -> None:
    from skl2onnx.common.data_types import Int64TensorType, StringTensorType

    estimator, scope = operator.raw_operator, operator.scope_inst
    rows = operator.inputs[0].get_first_dimension()
    if is_regressor(estimator):
        operator.outputs[0].type.shape = [rows, 1]
        return
    kind = StringTensorType if _labels(scope, estimator).dtype == object else Int64TensorType
    operator.outputs[0].type = kind([rows] if is_classifier(estimator) else [rows, 1])
    operator.outputs[1].type.shape = [rows, _numbers(scope, estimator).width]


def _add_prefix(graph: Any, prefix: str) -> None:
    """onnx's own function misses the names that the body of a loop takes from outside."""
    for described in [*graph.input, *graph.output, *graph.initializer]:
        described.name = prefix + described.name
    for node in graph.node:
        node.input[:] = [prefix + name for name in node.input]
        node.output[:] = [prefix + name for name in node.output]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _add_prefix(attribute.g, prefix)


def _graph(operator: Any, operator_set: int) -> Any:
    import onnx
    from skl2onnx.common.data_types import FloatTensorType

    model = operator.raw_operator._fitted()
    if model.text_features:
        raise ValueError("a model with text features takes named inputs; export it with save()")
    if operator_set < _OLDEST_SET:
        raise ValueError(f"margrave's models need a target_opset of {_OLDEST_SET} or more")
    if model.needs_doubles and any(isinstance(v.type, FloatTensorType) for v in operator.inputs):
        raise ValueError(
            "float32 cannot tell apart the values of one of the model's features; give to_onnx a "
            "sample of float64, or export with save()"
        )
    return onnx.load_from_string(model.onnx(operator_set)).graph


class _Builder:
    """Adds steps under fresh names."""

    def __init__(self, scope: Any, container: Any) -> None:
        self.scope, self.container = scope, container

    def step(self, kind: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or str(self.scope.get_unique_variable_name("margrave_step"))
        name = self.scope.get_unique_operator_name(kind)
        self.container.add_node(kind, list(inputs), output, name=name, **attributes)
        return output

    def constant(self, values: NDArray[Any]) -> str:
        from onnx.helper import np_dtype_to_tensor_dtype

        name = str(self.scope.get_unique_variable_name("margrave_constant"))
        kind = np_dtype_to_tensor_dtype(values.dtype)
        self.container.add_initializer(name, kind, [len(values)], values.tolist())
        return name

    def column(self, values: str) -> str:
        return self.step("Reshape", values, self.constant(np.array([-1, 1], dtype=np.int64)))

    def embed(self, graph: Any, inputs: list[str]) -> dict[str, str]:
        """Returns the names that the graph's outputs get."""
        from onnx import TensorProto, helper

        prefix = self.scope.get_unique_variable_name("margrave") + "_"
        outputs = {each.name: prefix + each.name for each in graph.output}
        _add_prefix(graph, prefix)
        doubles = [self.step("Cast", name, to=TensorProto.DOUBLE) for name in inputs]
        self.step("Concat", *doubles, output=graph.input[0].name, axis=1)
        for tensor in graph.initializer:
            self.container.add_initializer(tensor.name, tensor.data_type, list(tensor.dims), tensor)
        for number, node in enumerate(graph.node):
            attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            self.container.add_node(
                node.op_type,
                list(node.input),
                list(node.output),
                name=f"{prefix}step_{number}",
                **attributes,
            )
        return outputs


def convert(scope: Any, operator: Any, container: Any) -> None:
    from skl2onnx.common.data_types import guess_proto_type

    estimator, build = operator.raw_operator, _Builder(scope, container)
    # Some ensembles leave their members' options with the container alone.
    scope.add_options(id(estimator), container.get_options(estimator))
    _check_ensemble(scope, estimator, container.target_opset)
    inputs = [variable.full_name for variable in operator.inputs]
    own = build.embed(_graph(operator, container.target_opset), inputs)
    if is_regressor(estimator):
        numbers = build.column(own["value"])
    else:
        labels = build.step("Gather", build.constant(_labels(scope, estimator)), own["label"])
        labels = labels if is_classifier(estimator) else build.column(labels)
        build.step("Identity", labels, output=operator.outputs[0].full_name)
        source, width, factors, offset, column = _numbers(scope, estimator)
        numbers = own[source]
        if source == "label":
            positions = build.constant(np.arange(width, dtype=np.int64))
            numbers = build.step("Equal", build.column(numbers), positions)
        if column is not None:
            wanted = build.constant(np.array([column], dtype=np.int64))
            numbers = build.step("Gather", numbers, wanted, axis=1)
        if factors:
            numbers = build.step(
                "Mul", build.column(numbers), build.constant(np.array(factors, float))
            )
        if offset:
            numbers = build.step("Add", numbers, build.constant(np.array([offset])))
    last = operator.outputs[-1]
    build.step("Cast", numbers, output=last.full_name, to=guess_proto_type(last.type))
