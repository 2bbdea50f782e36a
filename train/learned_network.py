"""The network of agent `learned`, in torch."""

import itertools

import torch
from torch import Tensor

from brokerage_gym.agents.learned import KNOTS
from brokerage_gym.basics.arrays import Array


def _flip(size: int, sign: float = 1.0) -> Tensor:
    return sign * torch.eye(size).flip(0)


def _side_by_side(*blocks: Tensor) -> Tensor:
    return torch.block_diag(*blocks)  # type: ignore[no-any-return, no-untyped-call]


class Network(torch.nn.Module):
    """A ReLU network that treats a market and its mirror image alike, which halves what it must learn."""

    def __init__(self, sees_bits: bool, width: int, depth: int = 3) -> None:
        super().__init__()
        knots = [_flip(KNOTS, sign) for sign in (-1 if sees_bits else 1, 1, -1, 1)]
        # What mirroring does to the features, to each hidden layer and to the outputs.
        self.mirrors = [
            _side_by_side(*knots, _flip(1, -1), _flip(1), _flip(1)),
            *[_flip(width)] * depth,
            _side_by_side(_flip(1, -1), _flip(1), _flip(KNOTS)),
        ]
        sizes = [len(mirror) for mirror in self.mirrors]
        self.sees_bits, self.sizes = sees_bits, (sizes[0], sizes[-1])
        self.linears = [torch.nn.Linear(*pair) for pair in itertools.pairwise(sizes)]
        for number, layer in enumerate(self.linears):
            self.add_module(str(number), layer)
            torch.nn.init.normal_(layer.weight, std=(1.5 if number < depth else 0.2) / layer.in_features**0.5)

    def layers(self) -> list[tuple[Tensor, Tensor]]:
        return [
            ((layer.weight + after @ layer.weight @ before) / 2, (layer.bias + after @ layer.bias) / 2)
            for layer, before, after in zip(self.linears, self.mirrors, self.mirrors[1:], strict=False)
        ]

    def arrays(self) -> list[tuple[Array, Array]]:
        return [(matrix.numpy(force=True), biases.numpy(force=True)) for matrix, biases in self.layers()]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The move of the centre, and the logits of the knots, as the agent reads them."""
        *hidden, last = self.layers()
        for matrix, biases in hidden:
            features = torch.nn.functional.linear(features, matrix, biases).relu_()
        shift, gate, logits = torch.nn.functional.linear(features, *last).split_with_sizes([1, 1, KNOTS], -1)
        return (shift * (gate - 2).sigmoid()).squeeze(-1), logits
