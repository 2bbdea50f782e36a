"""Side-by-side timing. A job does some work and returns how many units it did."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

Job = Callable[[], float]


@dataclass(frozen=True)
class Row:
    name: str
    ours: Job
    peer_name: str = ""
    peer: Job | None = None
    at_least: float | None = None
    """The target for our rate divided by the peer's."""
    at_most: float | None = None
    """The target for our time divided by the peer's, or in seconds if there is no peer."""


def median_seconds_per_unit(jobs: list[Job], repeats: int) -> list[float]:
    """Warm each job up, then alternate them, so that a drift in the machine's speed hits all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, own in zip(jobs, times, strict=True):
            start = time.perf_counter()
            units = job()
            own.append((time.perf_counter() - start) / units)
    return [statistics.median(own[1:]) for own in times]


def measure(row: Row, repeats: int) -> list[str]:
    """The row's cells: interface, ours, peer, ratio and target."""
    ours, *peer = median_seconds_per_unit([row.ours, *filter(None, [row.peer])], repeats)
    as_times = row.at_most is not None or not peer
    texts = [f"{time:.3g} s" if as_times else f"{1e-6 / time:.3g} M/s" for time in (ours, *peer)]
    figure = ours if not peer else ours / peer[0] if as_times else peer[0] / ours
    target, unit = "", "×" if peer else " s"
    if row.at_least is not None:
        target = f"≥ {row.at_least:g}×" + " **missed**" * (figure < row.at_least)
    if row.at_most is not None:
        target = f"≤ {row.at_most:g}{unit}" + " **missed**" * (figure > row.at_most)
    return [
        row.name,
        texts[0],
        *([f"{row.peer_name}: {texts[1]}", f"{figure:.3g}×"] if peer else ["", ""]),
        target,
    ]
