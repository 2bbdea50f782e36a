"""The training priors of markets that move: `drift` and `context`."""

import math

import numpy as np

from brokerage_gym.basics.arrays import Floats, Integers, Keys
from brokerage_gym.basics.jit import compiled, subroutine
from brokerage_gym.basics.streams import child_key, uniform
from brokerage_gym.markets import timetable as layout
from brokerage_gym.markets.compiled_prior import CompiledPrior
from brokerage_gym.markets.table import fill_table, size_of, summary, table_size

_BINS, _MOST_STAGES, _PATH_ROWS, _CONTEXT_ROWS, _FEATURES = 16, 12, 512, 256, 5
_KNOTS = _BINS + 3
_TABLE_SIZE, _WORKSPACE = table_size(_KNOTS, _BINS), (3, _KNOTS)


@subroutine
def _add_noise(
    timetable: Floats, stage: int, share: float, floor: float, width: float, key: np.uint64, workspace: Floats
) -> float:
    """Add a stage whose market is a Beta density on [floor, floor + width], and return its mean."""
    knots, no_atoms, masses = workspace[0], workspace[1], workspace[2]
    near, far, flips = 1.2 * uniform(key, 0), 1.0 + 7.0 * uniform(key, 1), uniform(key, 2) < 0.5
    knots[0], knots[-1] = 0.0, 1.0
    for cell in range(_BINS + 1):  # The bins are finest at the steep end.
        along = ((_BINS - cell if flips else cell) / _BINS) ** 2
        knots[1 + cell] = floor + width * (1.0 - along if flips else along)
    for cell in range(_BINS):
        root = (_BINS - cell - 0.5 if flips else cell + 0.5) / _BINS
        masses[1 + cell] = root ** (1.0 + 2.0 * near) * (1.0 - root * root) ** far
    table = timetable[int(layout.header(timetable).size) :]
    fill_table(table, knots, no_atoms, masses)
    layout.add_stage(timetable, stage, share, size_of(table))
    return float(summary(table).mean)


@subroutine
def _room(key: np.uint64) -> tuple[float, float, float]:
    """The lowest valuation, the span of the levels and the width of the noise."""
    span, width = 0.45 * math.sqrt(uniform(key, 0)), 0.15 + 0.38 * math.sqrt(uniform(key, 1))
    return 0.005 + (0.99 - span - width) * uniform(key, 2), span, width


@subroutine
def _finish_path(timetable: Floats, key: np.uint64, workspace: Floats) -> None:
    """Scale the rows' values, which are any pattern, into the room that the noise leaves."""
    facts, (floor, span, width) = layout.header(timetable), _room(child_key(key, 0))
    values = timetable[layout.row_start(1, 0, 0) : int(facts.size) : 1 + int(facts.features)]
    mean, low, high = (
        _add_noise(timetable, 0, 1.0, floor, width, child_key(key, 1), workspace),
        np.inf,
        -np.inf,
    )
    for value in values:
        low, high = min(low, value), max(high, value)
    for row in range(len(values)):
        values[row] = mean + span / (high - low + 1e-9) * (values[row] - low)


@subroutine
def _fill_switches(timetable: Floats, key: np.uint64, workspace: Floats) -> None:
    stages, (floor, span, width) = 1 + int(_MOST_STAGES * uniform(key, 0)), _room(child_key(key, 1))
    layout.start_timetable(timetable, stages, 0, 0, layout.STRETCH)
    changes_shape, left = uniform(key, 2) < 0.4, 1.0
    for stage in range(stages):
        own = child_key(key, 4 + stage)
        share = left * (
            1.0 - (0.1 + 0.8 * uniform(own, 3)) ** (1.0 / (stages - 1 - stage)) if stage + 1 < stages else 1.0
        )
        level, shape = floor + span * uniform(own, 4), own if changes_shape else child_key(key, 3)
        _add_noise(timetable, stage, share, level, width, shape, workspace)
        left -= share


@subroutine
def _fill_wandering(timetable: Floats, key: np.uint64, workspace: Floats) -> None:
    """A damped spring that is shaken: it walks, glides or swings, by its stiffness and its friction."""
    layout.start_timetable(timetable, 1, _PATH_ROWS, 0, layout.STRETCH)
    kind, pace = int(3 * uniform(key, 2)), 2.0 * math.pi * (0.5 + 7.0 * uniform(key, 3)) / _PATH_ROWS
    friction, stiffness = (1.0, 0.0, 0.002)[kind], (0.003 * uniform(key, 4), 0.0, pace * pace)[kind]
    place, speed = 0.0, (0.0, 30.0, 10.0)[kind] * (2.0 * uniform(key, 5) - 1.0)
    for row in range(_PATH_ROWS):
        speed += uniform(key, 6 + row) - 0.5 - friction * speed - stiffness * place
        place += speed
        timetable[layout.row_start(1, 0, row)] = place
    _finish_path(timetable, key, workspace)


@compiled
def _fill_drift(tables: Floats, starts: Integers, slots: Integers, keys: Keys, workspace: Floats) -> None:
    for slot in slots:
        timetable, key = tables[starts[slot] :], child_key(keys[slot], 1)
        if uniform(keys[slot], 0) < 0.4:
            _fill_switches(timetable, key, workspace)
        else:
            _fill_wandering(timetable, key, workspace)


@compiled
def _fill_context(tables: Floats, starts: Integers, slots: Integers, keys: Keys, workspace: Floats) -> None:
    for slot in slots:
        timetable, key = tables[starts[slot] :], child_key(keys[slot], 0)
        layout.start_timetable(timetable, 1, _CONTEXT_ROWS, _FEATURES, layout.SHUFFLE)
        for row in range(_CONTEXT_ROWS):
            at = layout.row_start(1, _FEATURES, row)
            timetable[at], timetable[at + 1] = 0.0, 1.0
            for feature in range(1, _FEATURES):
                entry = timetable[at + 1 + feature] = uniform(key, _FEATURES * (row + 1) + feature)
                timetable[at] += entry * (uniform(key, feature) - 0.5)
        _finish_path(timetable, child_key(keys[slot], 1), workspace)


DRIFT = CompiledPrior(
    _fill_drift,
    max(
        layout.row_start(_MOST_STAGES, 0, 0) + _MOST_STAGES * _TABLE_SIZE,
        layout.row_start(1, 0, _PATH_ROWS) + _TABLE_SIZE,
    ),
    _WORKSPACE,
)
"""Two times in five up to eleven switches. Otherwise a path that walks, glides or swings."""
CONTEXT = CompiledPrior(
    _fill_context, layout.row_start(1, _FEATURES, _CONTEXT_ROWS) + _TABLE_SIZE, _WORKSPACE, _FEATURES
)
"""A value that is linear in a 1 and four uniform features."""
