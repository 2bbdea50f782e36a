"""The one representation of a schedule: which table each round plays, how far shifted, and with what context.

Like a table it is a run of float64 values, and it lies where a fixed market's table would:

    HEADER | a STAGE for each market in turn | rows, each a mean valuation and a context | the tables

A sequence has no rows, and a path has one stage. A round is a pure function of its number and a key.
"""

import numpy as np

from brokerage_gym.basics.arrays import Floats, Record, record
from brokerage_gym.basics.jit import inlined, prefetch, record_at
from brokerage_gym.basics.streams import child_key, uniform
from brokerage_gym.markets.table import LINE, SUMMARY, summary

ORDERS = ("window", "stretch", "shuffle")
WINDOW, STRETCH, SHUFFLE = range(3)

# The summary has no knots, which tells a timetable from a table, and of the rest only the density bound.
HEADER = record(summary=SUMMARY, size=float, stages=float, rows=float, features=float, order=float)
STAGE = record(share=float, shares_so_far=float, table=float)
HEADER_SIZE, STAGE_SIZE = HEADER.itemsize // 8, STAGE.itemsize // 8
_ROUND_OFF = 1 + 1e-15  # Shares of 0.7 and 0.1 must end after round 8 of 10.


@inlined
def is_timetable(values: Floats) -> bool:
    return bool(values[0] == 0.0)


@inlined
def header(timetable: Floats) -> Record:
    return record_at(timetable, 0, HEADER)


@inlined
def stage_at(timetable: Floats, stage: int) -> Record:
    return record_at(timetable, HEADER_SIZE + STAGE_SIZE * stage, STAGE)


@inlined
def row_start(stages: float, features: float, row: int) -> int:
    """Where a row starts. The tables start where a row after the last would."""
    return HEADER_SIZE + STAGE_SIZE * int(stages) + (1 + int(features)) * row


@inlined
def find_round(timetable: Floats, key: np.uint64, played: int, horizon: int) -> tuple[int, float, int]:
    """For the round after `played`: where its table starts, its shift, and where its context starts."""
    facts, stage = header(timetable), 0
    count, rows = int(facts.stages), int(facts.rows)
    while count > 1:
        half = count >> 1
        stage += half * (
            stage_at(timetable, stage + half - 1).shares_so_far * _ROUND_OFF * horizon < played + 1
        )
        count -= half
    table = int(stage_at(timetable, stage).table)
    if not rows:
        return table, 0.0, 0
    if facts.order == STRETCH:
        row = int(np.int64(np.uint64(played * rows) // np.uint64(horizon)))
    elif facts.order == SHUFFLE:
        row = int(rows * uniform(child_key(key, -2), played))  # The key's positions from 0 on are valuations.
    else:
        row = int((rows - horizon + 1) * uniform(child_key(key, -2), 0)) + played
    start = row_start(facts.stages, facts.features, row)
    return table, float(timetable[start] - summary(timetable[table:]).mean), start + 1


@inlined
def prefetch_rows(timetable: Floats, draws: int) -> None:
    """As `prefetch_sampler` does for a table, if the rows are few and will be read at random."""
    facts = header(timetable)
    end = row_start(facts.stages, facts.features, int(facts.rows))
    for at in range(0, end * (facts.order == SHUFFLE and end < 2 * LINE * draws), LINE):
        prefetch(timetable, at)


@inlined
def start_timetable(timetable: Floats, stages: int, rows: int, features: int, order: int) -> None:
    """For compiled priors, which go on to write the rows and to `add_stage` each table."""
    for place in range(HEADER_SIZE):
        timetable[place] = 0.0
    facts = header(timetable)
    facts.stages, facts.rows, facts.features, facts.order = stages, rows, features, order
    facts.size = row_start(stages, features, rows)


@inlined
def add_stage(timetable: Floats, stage: int, share: float, table_size: int) -> None:
    """Take in the table that has just been written at the timetable's end."""
    facts, own = header(timetable), stage_at(timetable, stage)
    own.share, own.table = share, facts.size
    own.shares_so_far = share + (stage_at(timetable, stage - 1).shares_so_far if stage else 0.0)
    bound = summary(timetable[int(facts.size) :]).density_bound
    facts.summary.density_bound, facts.size = max(facts.summary.density_bound, bound), facts.size + table_size


def unpack(timetable: Floats) -> tuple[Record, Record, Floats]:
    """Views of the header, the stages and the rows."""
    facts = timetable[:HEADER_SIZE].view(HEADER)[0]
    first, end = (row_start(facts["stages"], facts["features"], row) for row in (0, int(facts["rows"])))
    rows = timetable[first:end].reshape(-1, 1 + int(facts["features"]))
    return facts, timetable[HEADER_SIZE:first].view(STAGE), rows
