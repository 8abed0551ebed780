"""Between torch networks and model folders: load, save, export."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path

import msgspec
import numpy as np
import onnx
import torch
from safetensors.numpy import save
from torch import Tensor, nn

from unsnarl.models.arrays import Array
from unsnarl.models.folder import CARD, CONFIG, WEIGHTS, ModelConfig


def load_network(config: ModelConfig, weights: Mapping[str, Array]) -> nn.Module:
    """The torch network of a stored model, in evaluation mode."""
    module = import_module(f"unsnarl.models.{config.model}.network")
    network: nn.Module = module.build(config)
    stored = dict(weights)
    for new, old in getattr(network, "renamed", {}).items():
        stored |= {
            new + name.removeprefix(old): array for name, array in weights.items() if name.startswith(old)
        }
    network.load_state_dict({name: torch.tensor(stored[name]) for name in network.state_dict()})
    return network.eval()


def tensors(arrays: Sequence[Array], network: nn.Module) -> list[Tensor]:
    """The arrays as tensors, on the network's device."""
    device = next(network.parameters()).device
    return [torch.as_tensor(array, device=device) for array in arrays]


def as_device_part(module: nn.Module) -> Callable[..., list[Tensor]]:
    """Call a torch module as an exported graph is called. Its outputs stay on its device."""

    @torch.no_grad()
    def call(*arrays: Array) -> list[Tensor]:
        outputs = module(*tensors(arrays, module))
        return list(outputs) if isinstance(outputs, tuple) else [outputs]

    return call


def as_part(module: nn.Module) -> Callable[..., list[Array]]:
    """The same with NumPy's arrays for outputs, so that one predictor serves training too."""
    call = as_device_part(module)
    return lambda *arrays: [output.cpu().numpy() for output in call(*arrays)]


def save_model(
    folder: Path,
    config: ModelConfig,
    network: nn.Module,
    *,
    examples: Mapping[str, Sequence[Array]],
    card: str,
    arrays: Mapping[str, Array] | None = None,
) -> None:
    """Write a model folder. Weights are stored as float16.

    `examples` names the submodules to export, each with inputs to trace it on; every axis of those inputs may
    vary later. `arrays` are stored beside the weights as they are.
    """
    network.cpu().eval()
    graphs = {name: _export(network, name, inputs) for name, inputs in examples.items()}
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    halved = {name: a.astype(np.float16) if a.dtype == np.float32 else a for name, a in weights.items()}
    config = msgspec.structs.replace(config, graphs={name: needs for name, (_, needs) in graphs.items()})
    folder.mkdir(parents=True, exist_ok=True)
    for name, (graph, _) in graphs.items():
        (folder / f"{name}.onnx").write_bytes(graph)
    stored = {name: np.array(array, order="C") for name, array in {**halved, **(arrays or {})}.items()}
    (folder / WEIGHTS).write_bytes(save(stored))
    (folder / CARD).write_text(card, "utf-8")
    (folder / CONFIG).write_bytes(msgspec.json.format(msgspec.json.encode(config)) + b"\n")


def _export(network: nn.Module, part: str, inputs: Sequence[Array]) -> tuple[bytes, list[str]]:
    """An ONNX graph without its weights, and their names."""
    module = network.get_submodule(part)
    axes = {f"input{i}": {axis: f"input{i}_{axis}" for axis in range(a.ndim)} for i, a in enumerate(inputs)}
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            tuple(tensors(inputs, module)),
            buffer,  # type: ignore[arg-type]
            input_names=list(axes),
            dynamic_axes=axes,
            opset_version=20,
            # Folding would rename and rearrange the weights; onnxruntime folds when it loads the graph.
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    graph = model.graph
    names = {weight.name: f"{part}.{weight.name}" for weight in graph.initializer}
    for weight in graph.initializer:
        onnx.external_data_helper.set_external_data(weight, WEIGHTS)
        weight.ClearField("raw_data")
        weight.name = names[weight.name]
    for item in [item for item in graph.input if item.name in names]:
        graph.input.remove(item)
    for node in graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.ClearField("doc_string")
    return model.SerializeToString(), list(names.values())
