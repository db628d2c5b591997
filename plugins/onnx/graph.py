"""Changes to a network's graph. They are made once, when a system is trained."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from google.protobuf.message import DecodeError

import onnx
from spkver import SpkverError

from .conventions import REMEDY
from .network import runtime


def read(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.output:
        raise SpkverError(
            f"onnx.model: {path} is not an ONNX network. It may be cut short, or be a web page or "
            "a Git LFS pointer. Download it again."
        )
    if any(map(onnx.external_data_helper.uses_external_data, model.graph.initializer)):
        raise SpkverError(f"onnx.model: {path} keeps its weights in other files. {REMEDY}")
    return model


def metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def mend_pooling(model: onnx.ModelProto) -> None:
    """Say that padding does not count in averages that have none.

    That leaves the meaning as it is. But when told that it counts, onnxruntime 1.23 divides a last,
    partial window by the full size, which gives CAM++ wrong vectors, and 1.32 is slower.
    """
    for node in model.graph.node:
        given = {attribute.name: attribute for attribute in node.attribute}
        if node.op_type == "AveragePool" and "count_include_pad" in given:
            padded = "pads" in given and any(given["pads"].ints)
            automatic = "auto_pad" in given and given["auto_pad"].s.startswith(b"SAME")
            if not padded and not automatic:
                given["count_include_pad"].i = 0


def drop_final_relu(model: onnx.ModelProto) -> None:
    """Read the vector before a last rectifier, which would set about half of it to zero."""
    for node in model.graph.node:
        if node.op_type == "Relu" and node.output[0] == model.graph.output[-1].name:
            node.op_type = "Identity"


def quantised(model: onnx.ModelProto, feeds: Iterable[dict[str, np.ndarray]]) -> onnx.ModelProto:
    """With 8-bit convolutions, whose ranges are measured on some inputs."""
    runtime()
    from onnxruntime import quantization

    if not any(node.op_type == "Conv" for node in model.graph.node):
        raise SpkverError("onnx.quantise: this network has no convolutions. Leave the option out.")
    remaining = iter(feeds)
    reader = SimpleNamespace(get_next=lambda: next(remaining, None))
    # Otherwise it prints advice to optimise the graph first, which loading it does anyway.
    quantization.quant_utils.add_pre_process_metadata(model)
    with TemporaryDirectory() as folder:
        original, result = Path(folder, "original.onnx"), Path(folder, "quantised.onnx")
        onnx.save(model, original)
        quantization.quantize_static(
            original,
            result,
            reader,
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Relu"],
            per_channel=True,
            reduce_range=True,  # Processors without VNNI overflow on weights of a full 8 bits.
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(result)
