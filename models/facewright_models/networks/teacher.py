"""A teacher's ONNX graph run by PyTorch, so that it labels faces on the device that trains."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional as F

from facewright.errors import InputError


def _convolve(x: Tensor, weight: Tensor, bias: Tensor | None = None, **given: Any) -> Tensor:
    padding, dilation = given.get("pads", [0, 0])[:2], given.get("dilations", 1)
    return F.conv2d(
        x, weight, bias, given.get("strides", 1), padding, dilation, given.get("group", 1)
    )


# What face embedders in ArcFace's style are made of. Each takes inputs, then attributes.
_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "BatchNormalization": lambda x, gain, shift, mean, variance, **given: F.batch_norm(
        x, mean, variance, gain, shift, eps=given.get("epsilon", 1e-5)
    ),
    "Cast": lambda x, **_: x.float(),
    "Conv": _convolve,
    "Flatten": lambda x, **_: x.flatten(1),
    "Gemm": lambda x, weight, bias=None, **given: F.linear(
        x, weight if given.get("transB") else weight.T, bias
    ),
    "Identity": lambda x: x,
    "Mul": torch.mul,
    "PRelu": lambda x, slope: F.prelu(x, slope.flatten().to(x.dtype)),
    "Relu": torch.relu,
}


class Teacher(nn.Module):
    """N×3×112×112 aligned crops to N×D vectors of unit length. A checkpoint holds none of it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        graph = onnx.load(path).graph
        if unknown := {node.op_type for node in graph.node} - set(_OPERATORS):
            raise InputError(
                "unknown_teacher",
                f"The teacher uses {', '.join(sorted(unknown))}, and cannot label faces during "
                "training. Set invented = 0.",
            )
        fixed = {t.name: torch.tensor(numpy_helper.to_array(t)) for t in graph.initializer}
        self.steps = []
        for node in graph.node:
            given = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            if set(node.input) <= fixed.keys():
                inputs = (fixed[name] for name in node.input)
                fixed[node.output[0]] = _OPERATORS[node.op_type](*inputs, **given)
            else:
                self.steps.append((node.op_type, list(node.input), given, node.output[0]))
        self.names = sorted({name for step in self.steps for name in step[1]} & fixed.keys())
        for number, name in enumerate(self.names):
            self.register_buffer(f"weight{number}", fixed[name], persistent=False)
        self.input, self.output = graph.input[0].name, graph.output[0].name

    @torch.no_grad()
    def forward(self, crops: Tensor) -> Tensor:
        values = dict(zip(self.names, self.buffers(), strict=True))
        values[self.input] = crops / 127.5 - 1
        for operator, inputs, given, output in self.steps:
            values[output] = _OPERATORS[operator](*(values[name] for name in inputs), **given)
        return F.normalize(values[self.output].float())
