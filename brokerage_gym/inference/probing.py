"""Where to probe with two bits, told only the horizon. This is the algorithm of the agent `adaptive`.

The best price is the mean, E[V] = ∫ S(p) dp with S(p) = P[V ≥ p]. Missing it by δ costs about f·δ² a
round, where f is the density at the mean. With n(p) probes per unit of price, δ² = ∫ S(1 − S) / 2n dp,
and a probe costs its regret c(p). Over T more rounds the sum of the two is least for

    n(p) = √(f·T·S(1 − S) / (2·c(p))).

Each epoch refits S, estimates f and c from the fit, and probes where the evidence is short of n(p).
In all other rounds it posts the estimated mean. Its regret is measured, not proved.
"""

import math

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import inlined, subroutine
from brokerage_gym.inference import curve as curves

# Memory: this header | the plan, a (price, probes owed below it) pair for each knot | the curve.
FITTED_AT, IS_PROBE, _NEXT_EPOCH, _PROBE_RATE, _CREDIT, _PHASE, _OWED, _CURVE_START, _PLAN = range(9)
_GOLDEN_RATIO = (math.sqrt(5.0) - 1.0) / 2.0
_EPOCH_GROWTH = 0.15  # so there are O(log T) fits

# Tuned on "wide", "smooth" and random histograms, and on no test prior.
_APPETITE = 1.1  # probes wanted, relative to n(p)
_HASTE = 2.0  # probes made in an epoch, relative to those owed
_DENSITY_DOUBT = 0.45  # a fitted gap at the mean may hide traders
_ACCEPTANCE_DOUBT = 0.4  # a fitted S of 0 or 1 may hide a far cluster


def memory_size(horizon: int) -> int:
    return _PLAN + 2 * curves.knot_capacity(horizon) + curves.memory_size(horizon)


@inlined
def curve_start(memory: Floats) -> int:
    return int(memory[_CURVE_START])


@subroutine
def _plan_probes(plan: Floats, curve: Floats, played: int, rounds_left: int) -> float:
    """Write how many probes are owed below each knot, and return the total."""
    mean, variance = curve[curves.MEAN], curve[curves.VARIANCE]
    miss = 2.0 * math.sqrt(variance)
    density = (curves.curvature(curve, -miss) + curves.curvature(curve, miss)) / 2.0
    density += _DENSITY_DOUBT / math.sqrt(math.sqrt(1 + played))
    cell, fraction = curves.locate(curve, mean)
    area_to_mean = curves.area(curve, cell, fraction)
    least_noise = _ACCEPTANCE_DOUBT * (2.0 + played) ** -0.8
    owed = plan[0] = plan[1] = 0.0
    for cell in range(int(curve[curves.KNOTS]) - 1):
        acceptance = curves.between(curve, curves.ACCEPTANCE, cell, 0.5)
        noise = acceptance * (1.0 - acceptance) + least_noise
        cost = curves.regret_at(curve, cell, 0.5, area_to_mean) + 2.0 * density * variance
        wanted = _APPETITE * math.sqrt(density * rounds_left * noise / (2.0 * cost))
        # The evidence at a price, its neighbours' included, is worth noise / (2·leverage) probes.
        leverage = curves.leverage(curve, cell)
        if 2.0 * leverage * wanted > noise:
            owed += curves.cell_width(curve, cell) * (wanted - noise / (2.0 * leverage))
        plan[2 * cell + 2], plan[2 * cell + 3] = curve[curves.at(cell + 1, curves.PRICE)], owed
    return owed


@inlined
def _probe(plan: Floats, owed_below: float) -> float:
    at = 0
    while plan[at + 3] <= owed_below:
        at += 2
    return float(
        plan[at] + (plan[at + 2] - plan[at]) * (owed_below - plan[at + 1]) / (plan[at + 3] - plan[at + 1])
    )


@inlined
def next_price(memory: Floats, played: int, horizon: int, accepted: float, price: float) -> float:
    """Learn that `accepted` of the two traders valued the good at `price` or more, and choose a price."""
    if played == 0:
        memory[_NEXT_EPOCH], memory[_CREDIT], memory[_PHASE] = 0, 0.5, 0.5
        memory[_CURVE_START] = _PLAN + 2 * curves.knot_capacity(horizon)
    plan, curve = memory[_PLAN:], memory[curve_start(memory) :]
    if played == 0:
        curves.clear(curve, horizon)
    else:
        curves.record(curve, price, accepted)

    if played >= memory[_NEXT_EPOCH]:
        length = max(1, int(_EPOCH_GROWTH * played))
        curves.fit(curve, played)
        memory[FITTED_AT], memory[_NEXT_EPOCH] = played, played + length
        memory[_OWED] = _plan_probes(plan, curve, played, horizon - played)
        memory[_PROBE_RATE] = min(_HASTE * memory[_OWED] / length, 1.0)

    memory[_CREDIT] += memory[_PROBE_RATE]
    memory[IS_PROBE] = memory[_CREDIT] >= 1.0
    if not memory[IS_PROBE]:
        return float(curve[curves.MEAN])
    # Golden-ratio steps spread the probes over the plan more evenly than random draws would.
    phase = memory[_PHASE]
    memory[_CREDIT], memory[_PHASE] = memory[_CREDIT] - 1.0, (phase + _GOLDEN_RATIO) % 1.0
    return _probe(plan, phase * memory[_OWED])
