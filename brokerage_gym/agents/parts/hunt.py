"""Where to post next in the hunt for atoms, and whether the hunt is worth its cost.

An atom of mass a at q adds a·E|V − q| to the gain of posting exactly q. Telling that it is there takes about
1/a² rounds, each of which loses something against the best price known. A cell's *promise* is the chance of
an atom in it, times that gain, divided by that cost.

The constants were tuned on made-up atoms and bids, "smooth" and "wide", and on no test prior or real file.
"""

import math

import numpy as np

from brokerage_gym.agents.parts import jumps
from brokerage_gym.basics.arrays import Array, Record, record
from brokerage_gym.basics.jit import inlined, subroutine

HUNT = record(
    mean=float,
    mean_gain=float,  # ρ of the mean without an atom, which is E|V − mean|
    best=np.int64,  # the mark of the best atom, or -1 if none beats the mean
    best_gain=float,  # above `mean_gain`
    has_atoms=bool,
    promise=float,  # of all the cells
    sizes=float,  # the sum of each promise times its atom's mass
)
REACH = 1.5
"""How far from the mean an atom is looked for, in mean gains."""
_SIZES = (0.025, 0.05, 0.1, 0.2, 0.4)
# The prior odds of an atom of mass 0.1: for each unit of traders, and at a price as round as their spread.
_ODDS_ANYWHERE, _ODDS_IF_ROUND = 0.058, 0.1
_CROWDING = 2.5  # the weight of the fitted density in that unit, beside an even spread
_ODDS_AFTER_ONE = 150.0  # A market that has one atom has more.
_LEAST_LOSS = 0.005  # of the mean's gain: a round here is a round less elsewhere
_SURE = 0.95
_CONFIRMATION = 1.2  # bits needed on each side of an atom, times its mass squared, over a log


@subroutine
def weigh(hunt: Record, own: jumps.Marks) -> None:
    """Find the best known atom and every cell's promise."""
    jumps.filter_both_ways(own)
    marks, runner_up = own.marks[: own.tally.count], 0.0
    hunt.best, hunt.best_gain, hunt.promise, hunt.sizes = -1, 0.0, 0.0, 0.0
    for cell, mark in enumerate(marks[:-1]):
        _appraise(hunt, mark)
        mark.is_atom = mark.is_atom and _holds_up(mark, marks[cell + 1])
        if mark.is_atom:
            gain, hunt.has_atoms = _gain(mark, mark.jump), True
            runner_up = max(runner_up, min(gain, hunt.best_gain))
            if gain > hunt.best_gain:
                hunt.best, hunt.best_gain = cell, gain
    _weigh_suspects(hunt, marks)
    for cell, mark in enumerate(marks[:-1]):
        if mark.is_atom:
            _weigh_atom(hunt, mark, runner_up if cell == hunt.best else hunt.best_gain)
            if cell == hunt.best and not _is_confirmed(mark, marks[cell + 1]):
                _add_promise(hunt, mark, hunt.best_gain * mark.jump**2 / _loss(hunt, mark), mark.jump)


@inlined
def _appraise(hunt: Record, mark: Record) -> None:
    """ρ(q) = 2·P[V ≤ q]·E[(V − q)⁺] + 2·P[V ≥ q]·E[(q − V)⁺], with S from the marks where they know it."""
    excess, known = hunt.mean - mark.price + mark.shortfall, 1.0 / (1.0 + 30.0 * mark.variance)
    accepts = known * (mark.left + mark.right) / 2.0 + (1.0 - known) * mark.acceptance
    mark.beside = min(2.0 * ((1.0 - accepts) * excess + accepts * mark.shortfall) - hunt.mean_gain, 0.0)
    mark.worth, mark.promise = max(excess + mark.shortfall, 1e-9), 0.0


@inlined
def _is_confirmed(mark: Record, above: Record) -> bool:
    """The bar rises as the atom is used, so that an unlucky run of bits cannot settle the matter for good."""
    return bool(min(mark.bits, above.bits) * mark.jump**2 > _CONFIRMATION * math.log(20.0 + mark.bits))


@inlined
def _holds_up(mark: Record, above: Record) -> bool:
    """The filters can pin a jump on the wrong price, so in the end its own two marks must show it."""
    if (
        _is_confirmed(mark, above)
        and mark.accepted / mark.bits - above.accepted / above.bits < 0.4 * mark.jump
    ):
        return False
    return bool(mark.jump > max(2.0 * math.sqrt(mark.variance), _SIZES[0] / 2))


@inlined
def _gain(mark: Record, mass: float) -> float:
    return float(mark.beside + mark.worth * mass)


@inlined
def _loss(hunt: Record, mark: Record) -> float:
    return float(hunt.best_gain - mark.beside + _LEAST_LOSS * hunt.mean_gain)


@inlined
def _is_suspect(hunt: Record, mark: Record) -> bool:
    largest = min(mark.jump + 2.5 * math.sqrt(mark.variance), _SIZES[-1], mark.left, 1.0 - mark.right)
    is_near = abs(mark.price - hunt.mean) < REACH * hunt.mean_gain
    return is_near and largest > _SIZES[0] / 2 and not mark.is_atom and _gain(mark, largest) > hunt.best_gain


@inlined
def _weigh_suspects(hunt: Record, marks: Array) -> None:
    """They compete as the place of the next atom. One that wins, and is a single price, becomes an atom."""
    surprise = 0.0  # It is taken out of all the odds, which would overflow.
    for mark in marks[:-1]:
        if _is_suspect(hunt, mark):
            surprise = max(surprise, 0.5 * max(mark.jump, 0.0) ** 2 / mark.variance)
    odds, surest, surest_odds = math.exp(-surprise), 0, 0.0
    for cell, mark in enumerate(marks[:-1]):
        if _is_suspect(hunt, mark):
            is_one_price = marks[cell + 1].price == jumps.next_price(mark.price)
            rounding = _ODDS_IF_ROUND * mark.round_share
            prior = _ODDS_ANYWHERE * (marks[cell + 1].price - mark.price) + rounding
            mark.certainty = 1.0 if is_one_price else rounding / prior
            prior *= (_CROWDING * mark.density + 1.0 / hunt.mean_gain) * (
                _ODDS_AFTER_ONE if hunt.has_atoms else 1.0
            )
            own_odds = _weigh_sizes(hunt, mark, prior, surprise)
            odds += own_odds
            if is_one_price and own_odds > surest_odds:
                surest, surest_odds = cell, own_odds
    hunt.sizes /= odds
    for mark in marks[:-1]:
        mark.promise /= odds
        hunt.promise += mark.promise
    marks[surest].is_atom |= surest_odds > _SURE * odds


@inlined
def _weigh_sizes(hunt: Record, mark: Record, prior: float, surprise: float) -> float:
    odds = 0.0
    for size in _SIZES:
        evidence, mass = jumps.weigh_size(mark, size, surprise)
        chance = prior * 0.1 / size * evidence
        promise = chance * max(_gain(mark, mass) - hunt.best_gain, 0.0) * size * size / _loss(hunt, mark)
        odds, mark.promise, hunt.sizes = odds + chance, mark.promise + promise, hunt.sizes + promise * size
    return odds


@inlined
def _weigh_atom(hunt: Record, mark: Record, rival_gain: float) -> None:
    """A known atom is worth measuring while it could change places with its rival."""
    error = mark.worth * math.sqrt(mark.variance)
    lead = abs(_gain(mark, mark.jump) - rival_gain) / error
    regained = 0.4 * error * math.exp(-lead * (1.0 + 0.5 * lead))  # about error·E[(z − lead)⁺] for a normal z
    _add_promise(
        hunt, mark, 3.0 * regained * mark.variance / _loss(hunt, mark), 2.0 * math.sqrt(mark.variance)
    )
    mark.certainty = 1.0


@inlined
def _add_promise(hunt: Record, mark: Record, promise: float, mass: float) -> None:
    mark.promise, hunt.promise, hunt.sizes = (
        mark.promise + promise,
        hunt.promise + promise,
        hunt.sizes + promise * mass,
    )


@inlined
def telling_price(hunt: Record, own: jumps.Marks, quantile: float) -> float:
    """In the cell at this quantile of promise: the less known side of its mark, or else a price inside."""
    marks, cell, rest = own.marks, 0, quantile * hunt.promise
    while cell < own.tally.count - 2 and rest >= marks[cell].promise:
        cell, rest = cell + 1, rest - marks[cell].promise
    mark, along = marks[cell], min(rest / (marks[cell].promise + 1e-300), 1.0)
    if along <= mark.certainty:
        is_less_known = (
            mark.bits < marks[cell + 1].bits if mark.is_atom else 2.0 * mark.left_variance > mark.variance
        )
        return float(mark.price if is_less_known else jumps.next_price(mark.price))
    inside = 0.25 + 0.5 * (along - mark.certainty) / (1.0 - mark.certainty)
    return float(mark.price + (marks[cell + 1].price - mark.price) * inside)
