"""`BrokerageVectorEnv`: many games in one compiled step."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from brokerage_gym.basics.arrays import Array, Flags, Floats, Integers
from brokerage_gym.basics.checks import MAX_ENVS, MAX_HORIZON, InputError, one_of, real_array, whole_number
from brokerage_gym.envs.base import GameEnv, new_sources, raw_spaces
from brokerage_gym.envs.rendering import RENDER_METADATA, SHOWN_PRICES, check_render_mode, draw_frame
from brokerage_gym.game.feedback import DEFAULT_HORIZON
from brokerage_gym.game.games import Games
from brokerage_gym.markets import Market, MarketLike
from brokerage_gym.markets.specs import Source

Seeds = int | Sequence[int | None] | None
_MODES = {spelling: mode for mode in AutoresetMode for spelling in (mode.value, mode.name)}


class BrokerageVectorEnv(GameEnv, VectorEnv[Array, Array, Array]):
    """`num_envs` copies of `BrokerageEnv`, equal step for step to a `SyncVectorEnv` of them.

    Besides the single env's arguments it takes:

    - `autoreset_mode`: an `AutoresetMode` or its value (`"NextStep"`, `"SameStep"`, `"Disabled"`).
    - `horizon` as a list, one for each env. Unequal horizons spread the resets out during training.
    - `max_episode_steps`: truncates as `TimeLimit` does.
    """

    metadata = {**RENDER_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        feedback: str = "full",
        market: MarketLike = "smooth",
        horizon: int | Sequence[int] = DEFAULT_HORIZON,
        reward: str = "gain",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,  # make_vec passes it on; a vector env has no checker
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[one_of("autoreset_mode", autoreset_mode, _MODES)]
        self.autoreset_mode = autoreset_mode
        self.metadata = {**self.metadata, "autoreset_mode": autoreset_mode}
        self.render_mode = check_render_mode(render_mode)
        time_limit = MAX_HORIZON + 1
        if max_episode_steps not in (None, -1):
            time_limit = whole_number("max_episode_steps", max_episode_steps, 1, MAX_HORIZON)
        self.games = Games(self.num_envs, feedback, market, horizon, reward, time_limit)
        self._set_spaces(*raw_spaces(self.games))
        self.final_ledgers = np.zeros_like(self.games.ledgers)
        self._finished: Integers | None = None
        self._posted: deque[Floats] = deque(maxlen=SHOWN_PRICES)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        slots = self.games.every_slot
        if options and "reset_mask" in options:
            slots = self._masked_slots(options["reset_mask"])
        return self.restart(slots, seed, new_sources(options or {}, slots.tolist(), "reset_mask")), {}

    def restart(self, slots: Integers, seed: Seeds, sources: Mapping[int, Source]) -> Array:
        """`reset` of the envs `slots`. `sources` gives some of them a market or a prior of their own."""
        self._seed(slots, seed)
        self.games.begin(slots, sources)
        if self._finished is not None:
            waiting = np.setdiff1d(self._finished, slots)
            self._finished = waiting if waiting.size else None
        return self.observe()

    def observe(self) -> Array:
        return self._present(self.games.observe())

    def step(self, actions: Array) -> tuple[Array, Floats, Flags, Flags, dict[str, Any]]:
        observations, rewards, terminated, truncated, slots, last_observations = self.advance(actions)
        if slots is None:
            return observations, rewards, terminated, truncated, {}
        final = np.full(self.num_envs, None, object)
        final[slots] = np.fromiter(last_observations, object, len(slots))
        ended = terminated | truncated
        infos = {"final_obs": final, "_final_obs": ended, "final_info": {}, "_final_info": ended.copy()}
        return observations, rewards, terminated, truncated, infos

    def advance(self, actions: Array) -> tuple[Array, Floats, Flags, Flags, Integers | None, Any]:
        """`step`, with the envs that were reset in the same step and their last observations for `infos`."""
        games, waiting = self.games, self._finished
        if not games.started:
            raise ResetNeeded("call reset() before the first step")
        if waiting is not None and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(f"env {waiting[0]} has ended: call reset(options={{'reset_mask': mask}}) first")
        raw, rewards, terminated, truncated, ended = games.play(self._to_prices(actions))
        if self.render_mode is not None:
            self._posted.append(self.last_prices)
        if waiting is not None:
            games.begin_and_observe(waiting, raw)
        observations = self._present(raw)
        slots = np.flatnonzero(terminated | truncated) if ended else None
        if slots is None or self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._finished = slots
            return observations, rewards, terminated, truncated, None, None
        last_observations = observations[slots]
        self.final_ledgers[slots] = games.ledgers[slots]
        games.begin_and_observe(slots, raw)
        return self._present(raw), rewards, terminated, truncated, slots, last_observations

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            gym.logger.warn('render() draws nothing unless the env is made with render_mode="rgb_array"')
            return None
        return tuple(self.render_env(slot) for slot in range(self.num_envs))

    def render_env(self, slot: int) -> Array:
        posted = [prices[slot] for prices in self._posted]
        return draw_frame(
            self.games, slot, posted[max(len(posted) - self.games.records["played"][slot], 0) :]
        )

    @property
    def markets(self) -> Sequence[Market]:
        """Each env's current market. For wrappers and oracles, like `last_prices` and `last_valuations`."""
        return _Markets(self.games)

    @property
    def last_prices(self) -> Floats:
        return np.array(self.games.records["price"])

    @property
    def last_valuations(self) -> Floats:
        return np.column_stack([self.games.records["first"], self.games.records["second"]])

    def _to_prices(self, actions: Array) -> Floats:
        prices, size = real_array("the prices", actions), self.num_envs
        if prices.shape != (size, 1) and prices.shape != (size,):
            raise InputError(f"{size} envs need actions of shape ({size}, 1), not {prices.shape}")
        return prices.reshape(size)

    def _present(self, raw: Floats) -> Array:
        """What the agent is shown of the raw observations."""
        return raw

    def _set_spaces(self, observation_space: gym.spaces.Box, action_space: gym.spaces.Box) -> None:
        self.single_observation_space, self.single_action_space = observation_space, action_space
        self.observation_space = batch_space(observation_space, self.num_envs)
        self.action_space = batch_space(action_space, self.num_envs)

    def _masked_slots(self, mask: object) -> Integers:
        flags = np.asarray(mask)
        if flags.dtype != np.bool_ or flags.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, not {flags.dtype} {flags.shape}")
        if not self.games.started and not flags.all():
            raise ResetNeeded("the first reset() must reset every env")
        return np.flatnonzero(flags)

    def _seed(self, slots: Integers, seed: Seeds) -> None:
        if seed is not None and not isinstance(seed, list | tuple | np.ndarray):
            first_seed = whole_number("seed", seed, 0)
            super().reset(seed=first_seed)
            self.games.seed(slots, first_seed)
            return
        if seed is not None and len(seed) != self.num_envs:
            raise InputError(f"{self.num_envs} envs need {self.num_envs} seeds, not {len(seed)}")
        given = (
            {slot: seed[slot] for slot in slots.tolist() if seed[slot] is not None}
            if seed is not None
            else {}
        )
        firsts = {slot: whole_number("seed", own, 0) - slot for slot, own in given.items()}
        if not self.games.started:
            self.games.seed(slots, int(self.np_random.integers(2**63)))
        for slot, first_seed in firsts.items():
            self.games.seed(self.games.every_slot[slot : slot + 1], first_seed)


class _Markets(Sequence[Market]):
    """Each game's current market, made when it is asked for."""

    def __init__(self, games: Games) -> None:
        self._games = games

    def __len__(self) -> int:
        return len(self._games.records)

    def __getitem__(self, index: Any) -> Any:
        slots = range(len(self))[index]
        return self._games.market(slots) if isinstance(slots, int) else list(map(self._games.market, slots))
