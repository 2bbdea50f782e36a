"""A ReLU network of any depth, from plain arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats32, record
from brokerage_gym.basics.jit import subroutine, vectorised

_LAYER = record(units=np.int64, matrix=np.int64, biases=np.int64)


class Network(NamedTuple):
    layers: Array  # each one's size, and where its matrix and its biases start in `weights`
    weights: Floats32


def pack_network(arrays: Mapping[str, Array], inputs: int, outputs: int) -> Network:
    """From `weight_0`, `bias_0`, `weight_1` and so on. The kernels trust the sizes that are checked here."""
    layers, parts, used = [], [], 0
    for depth in range(sum(name.startswith("weight_") for name in arrays)):
        matrix, biases = arrays[f"weight_{depth}"], arrays[f"bias_{depth}"]
        if biases.ndim != 1 or matrix.shape != (len(biases), inputs):
            raise ValueError(f"layer {depth} has shape {matrix.shape}, not ({biases.size}, {inputs})")
        layers.append((len(biases), used, used + matrix.size))
        parts += [matrix.ravel(), biases]
        inputs, used = len(biases), used + matrix.size + len(biases)
    weights = np.concatenate(parts).astype(np.float32)
    if inputs != outputs or not np.abs(weights).max() < 1e4:
        raise ValueError(f"its weights must be finite and moderate, and end in {outputs} output(s)")
    return Network(np.array(layers, _LAYER), weights)


def new_scratch(network: Network, games: int) -> Floats32:
    return np.zeros((games, 2, network.layers["units"].max()), np.float32)


@vectorised
def _apply_layer(
    matrix: Floats32, biases: Floats32, inputs: Floats32, outputs: Floats32, floor: np.float32
) -> None:
    for unit in range(len(outputs)):
        row, total = matrix[unit * len(inputs) :], biases[unit]
        for index in range(len(inputs)):
            total += row[index] * inputs[index]
        outputs[unit] = max(total, floor)


@subroutine
def forward(network: Network, inputs: Floats32, scratch: Floats32) -> None:
    """Leave the outputs at the start of `scratch[0]`."""
    weights, later = network.weights, len(network.layers)
    for layer in network.layers:
        later -= 1
        outputs, floor = scratch[later % 2][: layer.units], np.float32(0.0 if later else -np.inf)
        _apply_layer(weights[layer.matrix :], weights[layer.biases :], inputs, outputs, floor)
        inputs = outputs
