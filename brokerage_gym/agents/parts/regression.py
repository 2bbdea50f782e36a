"""A linear model that is fitted one round at a time: weights w, and the inverse P of their precision."""

from typing import NamedTuple

import numpy as np

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import inlined, subroutine, vectorised


class Regression(NamedTuple):
    inputs: Floats  # x
    weights: Floats
    covariance: Floats
    direction: Floats  # Px, from `variance`


def new_regressions(games: int, size: int) -> Regression:
    inputs, weights, direction = (np.zeros((games, size)) for _ in range(3))
    return Regression(inputs, weights, np.zeros((games, size, size)), direction)


@subroutine
def clear(model: Regression, prior_variance: float) -> None:
    for row in range(len(model.weights)):
        model.weights[row] = 0.0
        for column in range(len(model.weights)):
            model.covariance[row, column] = prior_variance * (row == column)


@inlined
def set_inputs(model: Regression, context: Floats) -> None:
    """Without a context, the one input is 1."""
    model.inputs[0] = 1.0
    for feature in range(len(context)):
        model.inputs[feature] = context[feature]


@vectorised
def prediction(model: Regression) -> float:
    total = 0.0
    for row in range(len(model.inputs)):
        total += model.weights[row] * model.inputs[row]
    return total


@vectorised
def variance(model: Regression) -> float:
    """xᵀPx"""
    inputs, total = model.inputs, 0.0
    for row in range(len(inputs)):
        entry, covariances = 0.0, model.covariance[row]
        for column in range(len(inputs)):
            entry += covariances[column] * inputs[column]
        model.direction[row], total = entry, total + entry * inputs[row]
    return max(total, 0.0)


@vectorised
def update(model: Regression, step: float, information: float) -> None:
    """After `variance`, add step·Px to w, and take information·PxxᵀP from P."""
    direction = model.direction
    for row in range(len(direction)):
        model.weights[row] += step * direction[row]
        scaled, covariances = information * direction[row], model.covariance[row]
        for column in range(len(direction)):
            covariances[column] -= scaled * direction[column]


@inlined
def fit_point(model: Regression, own_variance: float, target: float, weight: float) -> None:
    """Least squares: add weight·xxᵀ to P⁻¹, by the formula of Sherman and Morrison."""
    information = 1.0 / (1.0 / weight + own_variance)
    update(model, information * (target - prediction(model)), information)
