"""The benchmark suites, as data. A released suite never changes: a change gets a new name."""

from dataclasses import dataclass, replace

from brokerage_gym.agents.catalogue import BASELINES

BOUNDED_FAMILIES = ("smooth", "skewed", "many-modes", "gaps", "far-cluster", "high-density")
ATOM_FAMILIES = ("round-numbers", "atoms-and-density", "four-atoms", "needle")


@dataclass(frozen=True)
class Suite:
    name: str
    families: tuple[str, ...]
    horizons: tuple[int, ...]
    runs: int
    scored: dict[str, tuple[str, ...]]
    """For each feedback model, the families that count in the score."""
    baselines: dict[str, tuple[str, ...]]
    """For each feedback model, the agents whose least mean regret on a cell is that cell's baseline."""


V1 = Suite(
    name="v1",
    families=(*BOUNDED_FAMILIES, *ATOM_FAMILIES, "spike"),
    horizons=(100, 1000, 10_000),
    runs=512,
    # A constant 1/2 wins on the spike at these horizons, and two bits cannot learn atoms (Theorem 9).
    scored={"full": (*BOUNDED_FAMILIES, *ATOM_FAMILIES), "twobit": BOUNDED_FAMILIES},
    baselines=BASELINES,
)
V1_QUICK = replace(V1, name="v1-quick", horizons=(100, 1000), runs=32)
