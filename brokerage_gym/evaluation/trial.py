"""`Trial`: the runs that every entrant meets."""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats, Integers, record
from brokerage_gym.basics.checks import MAX_HORIZON, MAX_RUNS, InputError, whole_number
from brokerage_gym.basics.randomness import seeded_globals
from brokerage_gym.basics.seeding import derive_seed
from brokerage_gym.evaluation.agent_runner import Progress, Runs, play_agent
from brokerage_gym.evaluation.policy_runner import play_policy
from brokerage_gym.evaluation.result import Result
from brokerage_gym.evaluation.shared_state import SharedState
from brokerage_gym.game.games import Games, first_market_keys
from brokerage_gym.loading.entrants import Entrant, Player
from brokerage_gym.loading.freezing import freeze
from brokerage_gym.loading.policies import Policy
from brokerage_gym.markets import MarketLike, Schedule, market_label, resolve_market
from brokerage_gym.markets.priors import NamedPrior
from brokerage_gym.markets.specs import Source
from brokerage_gym.markets.tables import Drawn, draw_market, is_drawn_in_python

_RECORDS_PER_DECADE = 10
_RUNS_PER_BATCH, _TABLE_BYTES_PER_BATCH = 1024, 2**26
_OUTCOME = record(
    realized_regret=float, clipped=float, density_bound=float, moves=bool, marks=(np.float32, 2)
)


@dataclass(frozen=True)
class Trial:
    source: Source
    label: str
    horizon: int
    runs: int
    seed: int

    @classmethod
    def of(cls, market: MarketLike, horizon: int, runs: int, seed: int, label: str | None = None) -> "Trial":
        sizes = whole_number("horizon", horizon, 1, MAX_HORIZON), whole_number("runs", runs, 1, MAX_RUNS)
        if isinstance(source := resolve_market(market), Schedule):
            source.check_horizon(sizes[0])
        return cls(source, label or market_label(market), *sizes, whole_number("seed", seed, 0))

    @property
    def rounds(self) -> Integers:
        """Those at which regret is recorded."""
        rounds = np.rint(10 ** np.arange(0, np.log10(self.horizon), 1 / _RECORDS_PER_DECADE))
        return np.unique(np.append(rounds, self.horizon).astype(np.int64))

    def play(self, entrant: Entrant, progress: Progress | None = None) -> Result:
        rounds, count, means = self.rounds, len(entrant.players), []
        curves, outcomes = np.zeros((self.runs, len(rounds))), np.zeros(self.runs, _OUTCOME)
        for player in entrant.players:
            with player.at_home():
                self._add_independent_runs(player, entrant.feedback, curves, outcomes, progress)
            means.append(curves.mean(axis=0))
        return Result(
            agent=entrant.label,
            feedback=entrant.feedback,
            market=self.label,
            horizon=self.horizon,
            seed=self.seed,
            rounds=rounds,
            curves=np.divide(curves, count, out=curves),
            realized_regret=outcomes["realized_regret"] / count,
            density_bounds=outcomes["density_bound"].copy(),
            clipped=float(outcomes["clipped"].mean()) / count / self.horizon,
            checkpoint_curves=np.diff(means, axis=0, prepend=0.0) if count > 1 else None,
            algorithm=entrant.algorithm,
            markets_digest=hashlib.sha256(outcomes["marks"].tobytes()).hexdigest()[:16],
            is_stationary=not outcomes["moves"].any(),
            **entrant.players[0].conditions,
        )

    def _add_independent_runs(
        self, player: Player, feedback: str, curves: Floats, outcomes: Array, progress: Progress | None
    ) -> None:
        """Add a player's runs to the totals, and refuse one that carries what it learns from run to run."""
        is_watched = not (player.is_kernel or isinstance(player.example, Policy) or self.runs == 1)
        shared, first_run = SharedState(player.example) if is_watched else None, np.zeros(0)
        for batch, runs in self._played_batches(player, feedback, progress):
            first_run = first_run if batch.start else runs.curves[0]
            own, markets = outcomes[batch], runs.games.tables.summaries(slice(None))
            curves[batch] += runs.curves
            own["realized_regret"] += runs.games.ledgers["realized_regret"]
            own["clipped"] += runs.games.records["clipped"]
            own["density_bound"], own["moves"] = markets["density_bound"], runs.games.records["moves"]
            own["marks"] = runs.games.average_markets(runs.rounds)
        # A log or a cache is harmless. It is harmful if the first run would now go differently.
        if shared is not None and (changed := shared.changed()):
            twin = pickle.loads(frozen) if (frozen := freeze(player)) else player
            ((_, again),) = replace(self, runs=1)._played_batches(twin, feedback, None)
            if not np.array_equal(again.curves[0], first_run):
                shared.roll_back()
                raise InputError(
                    f"the runs of {type(player.example).__name__} share {' and '.join(changed)}, so one "
                    "affects the next. Create such state in reset(), and take all randomness from its rng"
                )

    def _played_batches(
        self, player: Player, feedback: str, progress: Progress | None
    ) -> Iterator[tuple[slice, Runs]]:
        first, rounds = 0, self.rounds
        while first < self.runs:
            env_seed, agent_seed = (derive_seed(self.seed, use) + first for use in ("evaluation", "agent"))
            games = self._begin(feedback, env_seed, min(_RUNS_PER_BATCH, self.runs - first))
            curves = np.empty((len(games.records), len(rounds)))
            runs = Runs(games, env_seed, agent_seed, rounds, curves, progress or (lambda rounds: None))
            with contextlib.nullcontext() if player.is_kernel else seeded_globals(agent_seed):
                if isinstance(player.example, Policy):
                    play_policy(player.example, runs)
                else:
                    play_agent(player, runs)
            yield slice(first, first := first + len(curves)), runs

    def _begin(self, feedback: str, seed: int, most: int) -> Games:
        draw: Callable[..., dict[int, Drawn]] = _draw_again if isinstance(self.source, NamedPrior) else _draw
        drawn = draw(self.source, seed, most) if is_drawn_in_python(self.source) else {}
        games = Games(len(drawn) or most, feedback, drawn.get(0, self.source), self.horizon)
        games.keep_ledgers()
        games.seed(games.every_slot, seed)
        games.begin(games.every_slot, drawn)
        return games


def _draw(source: Source, seed: int, most: int) -> dict[int, Drawn]:
    """Large markets make a small batch, so that memory does not grow with the runs."""
    drawn, distinct, room = dict[int, Drawn](), dict[int, int](), _TABLE_BYTES_PER_BATCH
    for slot, key in enumerate(first_market_keys(seed, most)):
        market = drawn[slot] = draw_market(source, key)
        if (room := room - market._table.nbytes * (distinct.setdefault(id(market), slot) == slot)) < 0:
            break
    return drawn


_draw_again = functools.lru_cache(maxsize=1)(_draw)
"""For the built-in priors, which never change. A sweep's agents meet the same markets in turn."""
