"""The empirical measure ν̂ of the valuations so far, and the lowest maximiser of ρ(ν̂).

With n samples, n²ρ(q)/2 = #{V ≤ q}·Σ(V − q)⁺ + #{V ≥ q}·Σ(q − V)⁺; call that the score of q. It is
highest at a sample. Between samples it falls away from the mean, and a sample adds only its count times
the sum on its far side. So a set of samples on one side of the mean scores at most what its nearest
member would, with the count of its most repeated member.

A hash table counts repeats. A tree over the samples is searched with that bound, and a leaf is split
only when the search cannot rule it out, so most samples are never sorted.
"""

import numpy as np

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import inlined, subroutine
from brokerage_gym.basics.streams import child_key

# Memory: header | hash table, as int32 | an entry for each distinct value | nodes.
# Entries and nodes are named by their offsets, and 0 is none.
_MASK, _DISTINCT, _ROOT, _FREE_NODE, _BEST, _SAFE_UNTIL, _HEADER = range(7)
_VALUE, _REPEATS, _NEXT_ENTRY, _ENTRY_SIZE = range(4)
_COUNT, _SUM, _LOW, _HIGH, _MOST_REPEATS, _SPLIT, _CHILD, _ENTRIES = range(8)
# The search keeps its stack in the nodes, so no depth of tree can overflow it.
_COUNT_BELOW, _SUM_BELOW, _NEXT_NODE, _NODE_SIZE = range(8, 12)
# That leaves room for 2²⁶ entries, more than the limit on an agent's memory allows.
_TAG_BITS = 5
_TAG_MASK = 2**_TAG_BITS - 1


@inlined
def _hash_slots(horizon: int) -> int:
    slots = 8
    while slots < 4 * horizon:
        slots *= 2
    return slots


def memory_size(horizon: int) -> int:
    """The worst case. Most nodes are never touched, so they never take up real memory."""
    return _HEADER + _hash_slots(horizon) // 2 + 2 * horizon * (_ENTRY_SIZE + 2 * _NODE_SIZE)


@subroutine
def clear(memory: Floats, horizon: int) -> None:
    slots = _hash_slots(horizon)
    for index in range(_HEADER + slots // 2):
        memory[index] = 0.0
    memory[_MASK] = slots - 1
    memory[_ROOT] = memory[_FREE_NODE] = _HEADER + slots // 2 + 2 * horizon * _ENTRY_SIZE
    _new_leaf(memory)


@inlined
def _new_leaf(memory: Floats) -> int:
    node = int(memory[_FREE_NODE])
    memory[_FREE_NODE] += _NODE_SIZE
    for field in range(_NODE_SIZE):
        memory[node + field] = 0.0
    memory[node + _LOW] = 1.0
    return node


@inlined
def _include(memory: Floats, node: int, value: float, count: float, repeats: float) -> None:
    fields = memory[node:]
    fields[_COUNT] += count
    fields[_SUM] += count * value
    fields[_LOW], fields[_HIGH] = min(fields[_LOW], value), max(fields[_HIGH], value)
    fields[_MOST_REPEATS] = max(fields[_MOST_REPEATS], repeats)


@inlined
def _link(memory: Floats, leaf: int, entry: int) -> None:
    memory[entry + _NEXT_ENTRY], memory[leaf + _ENTRIES] = memory[leaf + _ENTRIES], entry


@inlined
def add(memory: Floats, value: float) -> float:
    """Record a sample, and return how often that value has now been seen."""
    slots, mask = memory[_HEADER:].view(np.int32), int(memory[_MASK])
    hashed = int(np.int64(child_key(np.float64(value).view(np.uint64), 0) >> np.uint64(1)))
    slot, tag, first_entry = (hashed >> 32) & mask, hashed & _TAG_MASK, _HEADER + (mask + 1) // 2
    # A slot holds its entry's number and a few bits of the hash, which spare most looks at other entries.
    while slots[slot]:
        entry = first_entry + _ENTRY_SIZE * ((slots[slot] >> _TAG_BITS) - 1)
        if slots[slot] & _TAG_MASK == tag and memory[entry + _VALUE] == value:
            break
        slot = (slot + 1) & mask
    else:
        entry = first_entry + _ENTRY_SIZE * int(memory[_DISTINCT])
        memory[_DISTINCT] += 1.0
        slots[slot] = (int(memory[_DISTINCT]) << _TAG_BITS) | tag
        memory[entry + _VALUE], memory[entry + _REPEATS] = value, 0.0
    repeats = memory[entry + _REPEATS] = memory[entry + _REPEATS] + 1.0
    node = int(memory[_ROOT])
    _include(memory, node, value, 1.0, repeats)
    while memory[node + _CHILD]:
        node = int(memory[node + _CHILD]) + _NODE_SIZE * (value > memory[node + _SPLIT])
        _include(memory, node, value, 1.0, repeats)
    if repeats == 1.0:
        _link(memory, node, entry)
    return float(repeats)


@subroutine
def _split(memory: Floats, leaf: int) -> None:
    low, high = memory[leaf + _LOW], memory[leaf + _HIGH]
    middle = 0.5 * (low + high)
    middle = memory[leaf + _SPLIT] = middle if middle < high else low
    left = memory[leaf + _CHILD] = _new_leaf(memory)
    _new_leaf(memory)
    entry = int(memory[leaf + _ENTRIES])
    while entry:
        value, repeats, following = (
            memory[entry + _VALUE],
            memory[entry + _REPEATS],
            memory[entry + _NEXT_ENTRY],
        )
        child = left + _NODE_SIZE * (value > middle)
        _include(memory, child, value, repeats, repeats)
        _link(memory, child, entry)
        entry = int(following)


@inlined
def _score_bound(fields: Floats, count_below: float, sum_below: float, count: float, total: float) -> float:
    """No sample of the node scores more. For a node of one value, it is that value's score."""
    repeats, nearest = fields[_MOST_REPEATS], fields[_LOW]
    if nearest * count < total:
        nearest = fields[_HIGH]
        if nearest * count > total:
            return np.inf
        count_below += fields[_COUNT] - repeats
        sum_below += fields[_SUM] - repeats * nearest
    shortfall = count_below * nearest - sum_below
    return float(
        (count_below + repeats) * (shortfall + total - count * nearest) + (count - count_below) * shortfall
    )


@subroutine
def best_price(memory: Floats) -> float:
    """The lowest sample that maximises ρ(ν̂). There must be a sample."""
    node = int(memory[_ROOT])
    count, total = memory[node + _COUNT], memory[node + _SUM]
    if count <= memory[_SAFE_UNTIL]:
        return float(memory[_BEST])
    round_off, mean = 2e-15 * count * count, total / count
    # Without repeats the best price changes almost every round, so the runner-up is not worth finding.
    wants_margin = memory[node + _MOST_REPEATS] > 1.0
    best = runner_up = -1.0
    price = count_below = sum_below = 0.0
    waiting = sides_seen = 0
    while True:
        fields = memory[node:]
        bound = _score_bound(fields, count_below, sum_below, count, total)
        if bound >= (runner_up if wants_margin else best) - round_off:
            is_one_value = fields[_LOW] == fields[_HIGH]
            if not is_one_value and (fields[_MOST_REPEATS] > 1.0 or bound == np.inf):
                if not fields[_CHILD]:
                    _split(memory, node)
                left = int(fields[_CHILD])
                count_right, sum_right = count_below + memory[left + _COUNT], sum_below + memory[left + _SUM]
                # Go on to the child on the mean's side, and stack the other.
                if mean > fields[_SPLIT]:
                    node, other, other_count, other_sum = left + _NODE_SIZE, left, count_below, sum_below
                    count_below, sum_below = count_right, sum_right
                else:
                    node, other, other_count, other_sum = left, left + _NODE_SIZE, count_right, sum_right
                stacked = memory[other:]
                stacked[_COUNT_BELOW], stacked[_SUM_BELOW], stacked[_NEXT_NODE] = (
                    other_count,
                    other_sum,
                    waiting,
                )
                waiting = other
                continue
            # The bound is now the score of the node's nearest sample, and its others score less.
            nearest = fields[_LOW] if fields[_LOW] * count >= total else fields[_HIGH]
            runner_up = max(runner_up, min(best, bound) if is_one_value else bound)
            if bound > best + round_off or (bound >= best - round_off and nearest < price):
                price = nearest
            best = max(best, bound)
        sides_seen |= 1 if fields[_LOW] * count < total else 2
        # The stack gives up nearer nodes first, and without repeats only the mean's two neighbours count.
        if not waiting or (sides_seen == 3 and not wants_margin):
            break
        node, stacked = waiting, memory[waiting:]
        count_below, sum_below, waiting = stacked[_COUNT_BELOW], stacked[_SUM_BELOW], int(stacked[_NEXT_NODE])
    # k more samples add between 0 and k·(count + k) to any price's score, so a clear lead lasts a while.
    lead = best - max(runner_up, 0.0) - 16 * round_off if wants_margin else 0.0
    memory[_BEST], memory[_SAFE_UNTIL] = price, count + lead / (count + max(lead, 0.0) / count)
    return price
