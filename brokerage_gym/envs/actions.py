"""The centred action of the v1 IDs."""

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats
from brokerage_gym.basics.jit import compiled, inlined
from brokerage_gym.game.rules import table_of
from brokerage_gym.markets.table import cdf_parts, expected_gain, knot_at, locate, summary

FINE_PRICES = 0.25
"""Below this, there are more float32 prices than float32 actions."""


@inlined
def _price_of_action(table: Floats, action: float) -> float:
    """(action + 1) / 2, or an atom whose nearest float32 action this is. Of several, it is the best."""
    price = best_price = (action + 1.0) / 2.0
    if 0.0 <= price < FINE_PRICES and summary(table).density_bound == np.inf:
        best, knot = -1.0, locate(table, price + 2.0**-25, 0)
        while knot >= 0 and knot_at(table, knot) >= price - 2.0**-25:
            atom = knot_at(table, knot)
            below, up_to, _ = cdf_parts(table, atom, knot)
            gain = expected_gain(table, atom, knot)
            if up_to > below and np.float32(2.0 * atom - 1.0) == np.float32(action) and gain > best:
                best_price, best = atom, gain
            knot -= 1
    return best_price


@compiled
def actions_to_prices(games: Array, tables: Floats, actions: Floats) -> None:
    for slot in range(len(games)):
        actions[slot] = _price_of_action(table_of(games[slot], tables), actions[slot])
