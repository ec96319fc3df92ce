"""ONNX files that are proven to compute what the network does."""

import io
import logging
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from lightseg.errors import LightsegError
from lightseg.evaluation.inference import exactly

OPSET = 18
TOLERANCE = 1e-3  # of a logit, or of the largest logit where that is above 1


class Exported(NamedTuple):
    content: bytes
    run: Callable[[np.ndarray], np.ndarray]  # in ONNX Runtime
    difference: float  # the largest between its logits and PyTorch's


def export_onnx(model: nn.Module, input_shape: Sequence[int], notes: Mapping[str, str], threads: int = 1) -> Exported:
    """`model`, on the CPU, for one input of this shape. `notes` become the file's metadata."""
    import onnxruntime

    generator = torch.Generator().manual_seed(0)
    noise = torch.randn(1, *input_shape, generator=generator)
    inputs = [noise, noise.cumsum(-1).div(8).sin()]  # the second is smooth along one axis
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    try:
        content = _convert(model.eval(), noise, notes)
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

        def run(image: np.ndarray) -> np.ndarray:
            return session.run(["logits"], {"image": image})[0]

        results = [torch.from_numpy(run(image.numpy())) for image in inputs]
    except Exception as error:  # the exporter passes on whatever a network's code or a converter raises
        raise LightsegError(f"it cannot be exported to ONNX: {_root_cause(error)}") from error
    with exactly(torch.device("cpu")):
        expected = torch.cat([model(image) for image in inputs])
    difference = (torch.cat(results) - expected).abs().max().item()
    if not difference <= TOLERANCE * max(expected.abs().max().item(), 1):
        raise LightsegError(f"its logits in ONNX Runtime differ from PyTorch's by up to {difference:.2g}")
    return Exported(content, run, difference)


def _convert(model: nn.Module, example: torch.Tensor, notes: Mapping[str, str]) -> bytes:
    with _quiet(), torch.no_grad():
        program = torch.onnx.export(
            model,
            (example,),
            input_names=["image"],
            output_names=["logits"],
            opset_version=OPSET,
            dynamo=True,
            custom_translation_table={torch.ops.aten.group_norm.default: _group_norm},
        )
    assert program is not None
    # The exporter notes each node's source file, whose path has no place in a file that is handed on.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.graph.metadata_props.clear()
    program.model.metadata_props.update(notes)
    return program.model_proto.SerializeToString()


def _group_norm(  # type: ignore[no-untyped-def]  # the exporter reads the annotations
    input, num_groups: int, weight=None, bias=None, eps: float = 1e-5, cudnn_enabled: bool = True
):
    """Averages rows first. ONNX Runtime's own operator adds up a whole group in float32, and loses two digits."""
    from onnxscript import opset18 as op

    def mean(rows: Any) -> Any:
        return op.ReduceMean(op.ReduceMean(rows, [3]), [2])

    batch, channels, *sides = input.shape
    rows = op.Reshape(input, [batch, num_groups, -1, math.prod(sides[len(sides) // 2 :])])
    centred = op.Sub(rows, mean(rows))
    spread = op.Sqrt(op.Add(mean(op.Mul(centred, centred)), eps))
    output = op.Reshape(op.Div(centred, spread), [batch, channels, *sides])
    for operator, parameter in (op.Mul, weight), (op.Add, bias):
        if parameter is not None:
            output = operator(output, op.Reshape(parameter, [channels] + [1] * len(sides)))
    return output


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter reports its progress, and whole graphs on failure, through every channel there is."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)


def _root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]
