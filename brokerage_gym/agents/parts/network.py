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
from brokerage_gym.basics.jit import vectorised
from brokerage_gym.basics.simd import LANES, multiply_block

_LAYER = record(units=np.int64, start=np.int64)


class Network(NamedTuple):
    layers: Array  # each one's size, and where its blocks start in `weights`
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
        layers.append((len(biases), used))
        parts.append(_blocks(np.column_stack([matrix, biases])))
        inputs, used = len(biases), used + len(parts[-1])
    weights = np.concatenate(parts).astype(np.float32)
    if inputs != outputs or not np.abs(weights).max() < 1e4:
        raise InputError(f"the weights must be finite and moderate, and end in {outputs} output(s)")
    return Network(np.array(layers, _LAYER), weights)


def _blocks(units: Array) -> Array:
    """Rows of weights and a bias, laid out for `multiply_block`. A lone unit is left as it is."""
    if len(units) == 1:
        return units.ravel()
    padded = np.zeros((_padded(len(units)), units.shape[1]), units.dtype)
    padded[: len(units)] = units
    return padded.reshape(-1, LANES, units.shape[1]).transpose(0, 2, 1).ravel()


def _padded(units: int) -> int:
    return -(-units // LANES) * LANES


def new_scratch(network: Network, games: int) -> Floats32:
    return np.zeros((games, 2, _padded(network.layers["units"].max())), np.float32)


@vectorised
def forward(network: Network, inputs: Floats32, scratch: Floats32) -> None:
    """Leave the outputs at the start of `scratch[0]`."""
    later = len(network.layers)
    for layer in network.layers:
        later -= 1
        weights, outputs = network.weights[layer.start :], scratch[later % 2]
        if layer.units == 1:
            total = weights[len(inputs)]
            for index in range(len(inputs)):
                total += weights[index] * inputs[index]
            outputs[0] = total
        for first in range(0, layer.units * (layer.units > 1), LANES):
            multiply_block(inputs, weights[first * (len(inputs) + 1) :], outputs[first:])
        inputs = outputs[: layer.units]
        for unit in range(len(inputs) if later else 0):
            inputs[unit] = max(inputs[unit], np.float32(0.0))
