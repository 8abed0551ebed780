"""Running a stored network: its exported graphs on a CPU, and the torch original on a GPU."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Generic, cast

import onnxruntime

from unsnarl.errors import ModelError, needs_extra
from unsnarl.models.arrays import Array
from unsnarl.models.device import CPU, DeviceArray, to_host
from unsnarl.models.folder import C, read_config, read_weights

Part = Callable[..., list[Array]]
"""One part of a network: arrays in, a list of arrays out."""


class Model(Generic[C]):
    """A loaded model folder."""

    def __init__(self, folder: Path, kind: type[C], device: str = CPU) -> None:
        self.folder = folder
        self.config = read_config(folder, kind)
        self.weights = read_weights(folder)
        self.device = device

    def part(self, name: str) -> Part:
        """The network's submodule of this name, ready to call."""
        part = self.device_part(name)
        return part if self.device == CPU else lambda *arrays: [to_host(output) for output in part(*arrays)]

    def device_part(self, name: str) -> Callable[..., list[DeviceArray]]:
        """As `part`, but its outputs stay on the model's device."""
        if self.device == CPU:
            return _Graph(
                self.folder / f"{name}.onnx", {w: self.weights[w] for w in self.config.graphs[name]}
            )
        with needs_extra("torch"):
            networks = import_module("unsnarl.models.networks")
        network = networks.load_network(self.config, self.weights).to(self.device)
        return cast(Part, networks.as_device_part(network.get_submodule(name)))


class _Graph:
    def __init__(self, path: Path, weights: dict[str, Array]) -> None:
        options = onnxruntime.SessionOptions()
        # The matrices are small: a second thread costs more than it gives. Scale with workers instead.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # An arena for each graph would have left the CPU's cache by its next call; the heap is shared and warm.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 3
        self._weights = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), self._weights)
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no base class of their own
            raise ModelError(f"{path}: {error}") from error
        # An input that the network never reads is left out of its graph.
        self._inputs = {
            item.name: int(item.name.removeprefix("input")) for item in self._session.get_inputs()
        }

    def __call__(self, *arrays: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, {name: arrays[i] for name, i in self._inputs.items()})
        return outputs
