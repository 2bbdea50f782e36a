"""The benchmark suites, as data. A released suite never changes: a change gets a new name."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from brokerage_gym.agents.lineups import LINEUPS
from brokerage_gym.basics.checks import InputError, one_of

BOUNDED_FAMILIES = ("smooth", "skewed", "many-modes", "gaps", "far-cluster", "high-density")
ATOM_FAMILIES = ("round-numbers", "atoms-and-density", "four-atoms", "needle")
FLOOR = 0.01
"""A cell's ratio below this is marked. In v2 it counts as this, so that no one family can carry a score."""


@dataclass(frozen=True)
class Suite:
    """One track of a suite."""

    name: str
    families: tuple[str, ...]
    horizons: tuple[int, ...]
    runs: int
    scored: dict[str, tuple[str, ...]]
    """For each feedback model, the families that count in the score."""
    baselines: dict[str, tuple[str, ...]]
    """For each feedback model, the agents whose least mean regret on a cell is that cell's baseline."""
    track: str = "stationary"
    abilities: dict[str, str] = field(default_factory=dict)
    """What each family tests."""
    floor: float = 0.0

    @property
    def definition(self) -> dict[str, Any]:
        """What a result folder records. Those of v1 hold only the fields that have no default."""
        later = () if self.abilities else ("track", "abilities", "floor")
        return {name: value for name, value in asdict(self).items() if name not in later}


def _v2(track: str, **families_by_ability: tuple[str, ...]) -> Suite:
    abilities = {family: ability for ability, families in families_by_ability.items() for family in families}
    families, baselines = tuple(abilities), LINEUPS[track].baselines
    scored = dict.fromkeys(baselines, families)
    return Suite("v2", families, (1000, 10_000, 100_000), 128, scored, baselines, track, abilities, FLOOR)


V1 = Suite(
    name="v1",
    families=(*BOUNDED_FAMILIES, *ATOM_FAMILIES, "spike"),
    horizons=(100, 1000, 10_000),
    runs=512,
    # A constant 1/2 wins on the spike at these horizons, and ETC cannot find an atom.
    scored={"full": (*BOUNDED_FAMILIES, *ATOM_FAMILIES), "twobit": BOUNDED_FAMILIES},
    baselines=LINEUPS["stationary"].baselines,
)
V2 = (
    _v2(
        "stationary",
        exploration=("far-cluster", "lopsided"),
        precision=("skewed", "high-density"),
        generalisation=("many-modes", "gaps"),
        atoms=ATOM_FAMILIES,
    ),
    _v2(
        "drifting",
        forgetting=("level-switches", "random-walk"),
        exploration=("shape-switches",),
        precision=("trend", "season"),
    ),
    _v2(
        "contextual",
        precision=("linear-2", "linear-5"),
        generalisation=("linear-20", "irrelevant", "nonlinear"),
    ),
)
SUITES: dict[str, tuple[Suite, ...]] = {"v1": (V1,), "v2": V2}
_QUICK = {"v1": {"horizons": (100, 1000), "runs": 32}, "v2": {"horizons": (1000, 10_000), "runs": 16}}


def tracks_of(name: str, tracks: str | Sequence[str], quick: bool) -> list[Suite]:
    offered = {suite.track: suite for suite in SUITES[one_of("suite", name, SUITES)]}
    wanted = [part.strip() for part in tracks.split(",")] if isinstance(tracks, str) else tracks
    if not isinstance(wanted, Sequence) or not wanted:
        raise InputError(f"track must be a name or a list of names, not {tracks!r}")
    chosen = {one_of(f"track of suite {name}", track, offered) for track in wanted}
    suites = [suite for track, suite in offered.items() if track in chosen]
    return [replace(suite, name=f"{name}-quick", **_QUICK[name]) if quick else suite for suite in suites]  # type: ignore[arg-type]
