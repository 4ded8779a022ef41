"""Mend ONNX graphs for ONNX Runtime."""

from typing import Any

import numpy as np

_EPSILON = 1e-9  # as the ONNX standard defines the operator
_AXES_AS_INPUT = 18  # the opset from which reductions take their axes so


def spell_out_normalisations(model: Any) -> None:
    """Replace each ``MeanVarianceNormalization`` of a float32 graph by its definition.

    ONNX Runtime's kernel leaves out the epsilon, so a group of dead channels becomes NaN.
    """
    from onnx import TensorProto

    if model.graph.input[0].type.tensor_type.elem_type != TensorProto.FLOAT:
        return
    opset = max(own.version for own in model.opset_import if own.domain in ("", "ai.onnx"))
    for place, node in reversed(list(enumerate(model.graph.node))):
        if node.op_type == "MeanVarianceNormalization":
            steps = _definition(node, opset)
            del model.graph.node[place]
            for step in reversed(steps):
                model.graph.node.insert(place, step)


def _definition(node: Any, opset: int) -> list[Any]:
    from onnx import helper, numpy_helper

    (x,), (y,), steps = node.input, node.output, list[Any]()
    axes = next((list(a.ints) for a in node.attribute if a.name == "axes"), [0, 2, 3])

    def step(kind: str, *inputs: str, **attributes: Any) -> str:
        steps.append(helper.make_node(kind, inputs, [f"{y}/{len(steps)}"], **attributes))
        return steps[-1].output[0]

    def constant(value: Any, dtype: type) -> str:
        return step("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def mean(values: str) -> str:
        if opset < _AXES_AS_INPUT:
            return step("ReduceMean", values, axes=axes)
        return step("ReduceMean", values, constant(axes, np.int64))

    centred = step("Sub", x, mean(x))
    spread = step("Sqrt", mean(step("Mul", centred, centred)))
    divisor = step("Add", spread, constant(_EPSILON, np.float32))
    return [*steps, helper.make_node("Div", [centred, divisor], [y])]
