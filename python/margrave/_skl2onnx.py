"""Puts a model's own ONNX graph into one that skl2onnx is building. Only skl2onnx calls this."""

from typing import Any

#: The options that scripts pass for scikit-learn's classifiers. The graph stays the same.
_OPTIONS = dict.fromkeys(["zipmap", "nocl", "raw_scores"], (False, True))


def _graph(estimator: Any) -> Any:
    import onnx

    model = onnx.load_from_string(estimator._fitted().onnx())
    if len(model.graph.input) > 1 or estimator._model.text_features:
        raise ValueError("a model with text features takes named inputs; export it with save()")
    if (
        getattr(estimator, "decision_function_shape", "ovr") == "ovo"
        and len(estimator.classes_) > 2
    ):
        raise ValueError("the graph has a score for each class; set decision_function_shape='ovr'")
    return model


def parser(estimator: Any) -> Any:
    from skl2onnx import update_registered_converter

    # Only a registered class may be given options.
    kind = type(estimator)
    update_registered_converter(
        kind, _alias(estimator), keep_shapes, convert, parser=_parse, options=_OPTIONS
    )
    return lambda scope, inputs: _outputs(scope, estimator)


def _alias(estimator: Any) -> str:
    return f"Margrave{type(estimator).__name__}"


def _parse(scope: Any, estimator: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(_alias(estimator), estimator)
    operator.inputs = inputs
    operator.outputs.extend(_outputs(scope, estimator))
    return operator.outputs


def _outputs(scope: Any, estimator: Any) -> list[Any]:
    from skl2onnx.common._topology import Variable

    described = map(Variable.from_pb, _graph(estimator).graph.output)
    return [scope.declare_local_variable(each.raw_name, each.type) for each in described]


def keep_shapes(operator: Any) -> None:
    """The outputs were declared with theirs."""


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


def convert(scope: Any, operator: Any, container: Any) -> None:
    from onnx import helper

    prefix = scope.get_unique_variable_name("margrave") + "_"
    graph = _graph(operator.raw_operator).graph
    _add_prefix(graph, prefix)
    inputs = [variable.full_name for variable in operator.inputs]
    container.add_node("Concat", inputs, graph.input[0].name, name=prefix + "inputs", axis=1)
    for tensor in graph.initializer:
        container.add_initializer(tensor.name, tensor.data_type, list(tensor.dims), tensor)
    for number, node in enumerate(graph.node):
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        container.add_node(
            node.op_type,
            list(node.input),
            list(node.output),
            name=f"{prefix}{number}",
            **attributes,
        )
    for own, declared in zip(graph.output, operator.outputs, strict=True):
        container.add_node("Identity", own.name, declared.full_name, name=own.name)
