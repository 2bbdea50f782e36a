"""The empirical measure ν̂ of the valuations so far, and the lowest maximiser of ρ(ν̂).

With n samples, n²ρ(q)/2 = #{V ≤ q}·Σ(V − q)⁺ + #{V ≥ q}·Σ(q − V)⁺; call that the score of q. It is
highest at a sample. Between samples it falls away from the mean, and a sample adds only its count times
the sum on its far side. So a set of samples on one side of the mean scores at most what its nearest
member would, with the count of its most repeated member.

A hash table counts repeats. A tree over the samples is searched with that bound, and a leaf is split
only when the search cannot rule it out, so most samples are never sorted.
"""

from typing import NamedTuple

import numpy as np

from brokerage_gym.basics.arrays import Array, Record, record
from brokerage_gym.basics.jit import inlined, subroutine
from brokerage_gym.basics.streams import child_key

_TALLY = record(hash_mask=np.int64, entries=np.uint32, nodes=np.uint32, best=float, safe_until=float)
# Entries are numbered from 1 and the root is node 0, so a link of 0 leads nowhere.
_ENTRY = record(value=float, repeats=np.uint32, next=np.uint32)
_NODE = record(
    count=float,
    sum=float,
    low=float,
    high=float,
    most_repeats=float,
    split=float,
    left=np.uint32,  # the right child follows it
    first_entry=np.uint32,
    # The search keeps its stack in the nodes, so no depth of tree can overflow it.
    next_waiting=np.uint32,
    count_below=float,
    sum_below=float,
)
# That leaves room for 2²⁶ entries, more than the limit on an agent's memory allows.
_TAG_BITS = 5
_TAG_MASK = 2**_TAG_BITS - 1


class Samples(NamedTuple):
    tally: Record
    hash_table: Array  # an entry's number and a few bits of its hash, which spare most looks at other entries
    entries: Array  # one for each distinct value
    nodes: Array


@inlined
def _hash_slots(horizon: int) -> int:
    slots = 8
    while slots < 4 * horizon:
        slots *= 2
    return slots


def new_samples(games: int, horizon: int) -> Samples:
    """Room for the worst case. Most nodes are never touched, so they never take up real memory."""
    entries, nodes = np.zeros((games, 2 * horizon + 1), _ENTRY), np.zeros((games, 4 * horizon), _NODE)
    return Samples(np.zeros(games, _TALLY), np.zeros((games, _hash_slots(horizon)), np.int32), entries, nodes)


@subroutine
def clear_samples(samples: Samples, horizon: int) -> None:
    tally, slots = samples.tally, _hash_slots(horizon)
    for slot in range(slots):
        samples.hash_table[slot] = 0
    tally.hash_mask, tally.entries, tally.nodes, tally.safe_until = slots - 1, 0, 0, 0.0
    _add_leaf(samples)


@inlined
def _add_leaf(samples: Samples) -> None:
    leaf = samples.nodes[samples.tally.nodes]
    samples.tally.nodes += 1
    leaf.count = leaf.sum = leaf.high = leaf.most_repeats = 0.0
    leaf.low, leaf.left, leaf.first_entry = 1.0, 0, 0


@inlined
def _child(samples: Samples, node: Record, value: float) -> Record:
    return samples.nodes[node.left + np.uint32(value > node.split)]


@inlined
def _include(node: Record, value: float, count: float, repeats: float) -> None:
    node.count += count
    node.sum += count * value
    node.low, node.high, node.most_repeats = (
        min(node.low, value),
        max(node.high, value),
        max(node.most_repeats, repeats),
    )


@inlined
def _entry_number(samples: Samples, value: float) -> int:
    """That of the value's entry, which is made if there is none."""
    tally, table = samples.tally, samples.hash_table
    hashed = int(np.int64(child_key(np.float64(value).view(np.uint64), 0) >> np.uint64(1)))
    slot, tag = (hashed >> 32) & tally.hash_mask, hashed & _TAG_MASK
    while table[slot]:
        if table[slot] & _TAG_MASK == tag and samples.entries[table[slot] >> _TAG_BITS].value == value:
            return int(table[slot] >> _TAG_BITS)
        slot = (slot + 1) & tally.hash_mask
    tally.entries += 1
    number, entry = int(np.int64(tally.entries)), samples.entries[tally.entries]
    table[slot], entry.value, entry.repeats = (number << _TAG_BITS) | tag, value, 0
    return number


@inlined
def add_sample(samples: Samples, value: float) -> float:
    """Record a sample, and return how often that value has now been seen."""
    number = _entry_number(samples, value)
    entry, node = samples.entries[number], samples.nodes[0]
    entry.repeats += 1
    repeats = float(entry.repeats)
    _include(node, value, 1.0, repeats)
    while node.left:
        node = _child(samples, node, value)
        _include(node, value, 1.0, repeats)
    if repeats == 1.0:
        entry.next, node.first_entry = node.first_entry, number
    return repeats


@subroutine
def _split(samples: Samples, leaf: Record) -> None:
    middle = 0.5 * (leaf.low + leaf.high)
    leaf.split, leaf.left = middle if middle < leaf.high else leaf.low, samples.tally.nodes
    _add_leaf(samples)
    _add_leaf(samples)
    number = leaf.first_entry
    while number:
        entry = samples.entries[number]
        child = _child(samples, leaf, entry.value)
        _include(child, entry.value, float(entry.repeats), float(entry.repeats))
        number, entry.next, child.first_entry = entry.next, child.first_entry, number


@inlined
def _score_bound(node: Record, count_below: float, sum_below: float, count: float, total: float) -> float:
    """No sample of the node scores more. For a node of one value, it is that value's score."""
    repeats, nearest = node.most_repeats, node.low
    if nearest * count < total:
        nearest = node.high
        if nearest * count > total:
            return np.inf
        count_below += node.count - repeats
        sum_below += node.sum - repeats * nearest
    shortfall = count_below * nearest - sum_below
    return float(
        (count_below + repeats) * (shortfall + total - count * nearest) + (count - count_below) * shortfall
    )


@subroutine
def best_sample(samples: Samples) -> float:
    """The lowest sample that maximises ρ(ν̂). There must be a sample."""
    tally, nodes, node = samples.tally, samples.nodes, samples.nodes[0]
    count, total = node.count, node.sum
    if count <= tally.safe_until:
        return float(tally.best)
    round_off, mean = 2e-15 * count * count, total / count
    # Without repeats the best price changes almost every round, so the runner-up is not worth finding.
    wants_margin = node.most_repeats > 1.0
    best = runner_up = -1.0
    price = count_below = sum_below = 0.0
    waiting, sides_seen = np.uint32(0), 0
    while True:
        bound = _score_bound(node, count_below, sum_below, count, total)
        if bound >= (runner_up if wants_margin else best) - round_off:
            is_one_value = node.low == node.high
            if not is_one_value and (node.most_repeats > 1.0 or bound == np.inf):
                if not node.left:
                    _split(samples, node)
                # Go on to the child on the mean's side, and stack the other.
                left, goes_right, other = (
                    nodes[node.left],
                    mean > node.split,
                    node.left + np.uint32(mean <= node.split),
                )
                right_below = count_below + left.count, sum_below + left.sum
                nodes[other].count_below, nodes[other].sum_below = (
                    (count_below, sum_below) if goes_right else right_below
                )
                count_below, sum_below = right_below if goes_right else (count_below, sum_below)
                nodes[other].next_waiting, waiting, node = (
                    waiting,
                    np.uint32(other),
                    _child(samples, node, mean),
                )
                continue
            # The bound is now the score of the node's nearest sample, and its others score less.
            nearest = node.low if node.low * count >= total else node.high
            runner_up = max(runner_up, min(best, bound) if is_one_value else bound)
            if bound > best + round_off or (bound >= best - round_off and nearest < price):
                price = nearest
            best = max(best, bound)
        sides_seen |= 1 if node.low * count < total else 2
        # The stack gives up nearer nodes first, and without repeats only the mean's two neighbours count.
        if not waiting or (sides_seen == 3 and not wants_margin):
            break
        node = nodes[waiting]
        count_below, sum_below, waiting = node.count_below, node.sum_below, node.next_waiting
    # k more samples add between 0 and k·(count + k) to any price's score, so a clear lead lasts a while.
    lead = best - max(runner_up, 0.0) - 16 * round_off if wants_margin else 0.0
    tally.best, tally.safe_until = price, count + lead / (count + max(lead, 0.0) / count)
    return price
