"""A ReLU network of any depth, and the files of plain arrays that hold one."""

import contextlib
import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile

from brokerage_gym.basics.arrays import Array, Floats32, record
from brokerage_gym.basics.checks import InputError
from brokerage_gym.basics.files import replacing
from brokerage_gym.basics.jit import subroutine, vectorised

_LAYER = record(units=np.int64, matrix=np.int64, biases=np.int64)


class Network(NamedTuple):
    layers: Array  # each one's size, and where its matrix and its biases start in `weights`
    weights: Floats32


def name_layers(layers: Sequence[tuple[Array, Array]]) -> dict[str, Array]:
    """As a file holds them: `weight_0`, `bias_0`, `weight_1` and so on."""
    return {
        f"{name}_{depth}": array
        for depth, layer in enumerate(layers)
        for name, array in zip(("weight", "bias"), layer, strict=True)
    }


def write_policy(path: Path, layers: Sequence[tuple[Array, Array]], **facts: Any) -> None:
    facts |= name_layers(layers)
    pack_network(facts, layers[0][0].shape[1], len(layers[-1][1]))  # What could not be read is not written.
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **facts)


@contextlib.contextmanager
def open_policy(path: str | os.PathLike[str], *formats: int) -> Iterator[Mapping[str, Array]]:
    try:
        # np.load would take any other file for a pickle, and advise loading it unsafely.
        with open(path, "rb") as file, NpzFile(file, allow_pickle=False) as arrays:
            if arrays["format"] not in formats:
                raise ValueError(f"it has format {arrays['format']}, not {' or '.join(map(str, formats))}")
            yield arrays
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable exported policy: {error}") from error


def pack_network(arrays: Mapping[str, Array], inputs: int, outputs: int) -> Network:
    """The kernels trust the sizes that are checked here."""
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
        raise InputError(f"the weights must be finite and moderate, and end in {outputs} output(s)")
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
