import gymnasium as gym
import joblib
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from reference import ALL_IDS

import brokerage_gym as bg
from brokerage_gym import Market


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, np.ndarray) and theirs.dtype != object:
        np.testing.assert_array_equal(ours, theirs, strict=True)
    elif theirs is None:
        assert ours is None
    else:
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other)


@pytest.mark.parametrize("env_id", ALL_IDS)
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "kwargs",
    [
        {},
        {"market": "atoms-and-density", "reward": "expected_gain"},
        {"market": "needle:0.5", "max_episode_steps": 3},
        {"horizon": 1},
        {"market": "drift", "reward": "regret"},
        {"market": "linear-2", "max_episode_steps": 3},
    ],
)
def test_native_equals_sync_over_episodes_and_partial_resets(env_id, mode, kwargs):
    kwargs = {"horizon": 5, **kwargs}
    native = bg.VectorRegretWrapper(gym.make_vec(env_id, 3, autoreset_mode=mode, **kwargs))
    sync = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, [bg.RegretWrapper], **kwargs)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert native.metadata["autoreset_mode"] is native.autoreset_mode is mode
    assert_same(native.reset(seed=7), sync.reset(seed=7))
    rng = np.random.default_rng(0)
    for step in range(40):
        actions = rng.choice([-1.2, 0, 0.5, rng.random(), 1.2], (3, 1)).astype(np.float32)
        outcome = native.step(actions)
        assert_same(outcome, sync.step(actions))
        mask = (outcome[2] | outcome[3]) & (mode is AutoresetMode.DISABLED)
        mask[step % 3] |= step % 7 == 2
        if mask.any():
            seed = [None, 2**63 + step, 4] if step % 2 else None
            assert_same(*(envs.reset(seed=seed, options={"reset_mask": mask}) for envs in (native, sync)))
        assert list(native.unwrapped.markets) == [env.unwrapped.market for env in sync.envs]


@pytest.mark.parametrize("market", ["smooth", "gaps", "drift", "context"])
def test_a_large_batch_draws_in_blocks_and_still_replays_the_single_env(market):
    envs = gym.make_vec("BrokerageEnv-full", 256, market=market, horizon=150, autoreset_mode="SameStep")
    env, mask = gym.make("BrokerageEnv-full", market=market, horizon=150), np.arange(256) == 255
    envs.reset(seed=1), env.reset(seed=256)
    for step in range(400):
        observation, _, terminated, _, _ = env.step(0.5)
        expected = env.reset()[0] if terminated else observation
        assert envs.step(np.full(256, 0.5))[0][255].tolist() == expected.tolist()
        if step == 70:
            envs.reset(options={"reset_mask": mask}), env.reset()


def test_the_autoreset_step_is_not_a_round():
    envs = bg.VectorRegretWrapper(gym.make_vec("BrokerageEnv-full", 2, market="uniform", horizon=2))
    envs.reset(seed=0)
    totals = [envs.step(np.full(2, price))[4]["cumulative_regret"][0] for price in (0, 0, np.nan, 0)]
    assert totals == [0.25, 0.5, 0, 0.25]


def test_each_env_can_have_its_own_horizon():
    envs = gym.make_vec("BrokerageRL-twobit-v0", 2, horizon=[2, 3], autoreset_mode="SameStep")
    envs.reset(seed=0)
    assert [envs.step(np.zeros(2))[2].tolist() for _ in range(4)] == [[0, 0], [1, 0], [0, 1], [1, 0]]


def test_misuse_is_refused_and_changes_nothing():
    envs = gym.make_vec("BrokerageEnv-full", 2, horizon=1, autoreset_mode="Disabled")
    envs.reset(seed=0)
    for actions, cause in (
        ([0.5, np.nan], "env 1 got nan"),
        ([0.5], r"shape \(2, 1\)"),
        (np.zeros((1, 2)), "shape"),
    ):
        with pytest.raises(bg.InputError, match=cause):
            envs.step(actions)
    with pytest.raises(bg.InputError, match="reset_mask"):
        envs.reset(options={"reset_mask": np.array([0, 1])})
    with pytest.raises(bg.InputError, match="2 seeds"):
        envs.reset(seed=[1])
    assert envs.step([0.5, 0.5])[2].all()
    with pytest.raises(gym.error.ResetNeeded, match="reset_mask"):
        envs.step([0.5, 0.5])
    with pytest.raises(bg.InputError, match="num_envs"):
        gym.make_vec("BrokerageEnv-full", 10**9)


def test_memory_does_not_grow_with_the_horizon_or_with_shared_markets():
    market = Market.from_samples(np.random.default_rng(0).random(10_000))
    for source, copies in ((market, 1), (lambda rng: market, 2)):
        envs = gym.make_vec("BrokerageEnv-full", 500, market=source, horizon=10**9)
        envs.reset(seed=0), envs.reset()
        assert envs.games.tables.values.size == copies * market._table.size


@pytest.mark.parametrize("first", ["smooth", "gaps", "beta:2,5"])
def test_a_reset_changes_the_market_of_just_the_envs_that_it_resets(first):
    native = bg.VectorRegretWrapper(gym.make_vec("BrokerageEnv-full", 3, market=first, horizon=4))
    sync = gym.make_vec("BrokerageEnv-full", 3, "sync", wrappers=[bg.RegretWrapper], market=first, horizon=4)
    native.reset(seed=0), sync.reset(seed=0)
    for market, mask in (
        ("needle", [1, 0, 0]),
        ("smooth", [0, 0, 1]),
        ("uniform", None),
        ("gaps", [0, 1, 0]),
    ):
        options = {"market": market, **({"reset_mask": np.array(mask, bool)} if mask else {})}
        assert_same(native.reset(options=dict(options)), sync.reset(options=dict(options)))
        for _ in range(7):
            assert_same(native.step(np.full((3, 1), 0.4)), sync.step(np.full((3, 1), 0.4)))
    with pytest.raises(bg.InputError, match="unknown reset option"):
        native.reset(options={"horizon": 5})


def test_a_large_env_steps_in_a_joblib_worker():
    envs = gym.make_vec("BrokerageRL-twobit-v0", 4096)
    envs.reset(seed=0)
    (remote,) = joblib.Parallel(2)([joblib.delayed(envs.step)(np.zeros(4096))])
    joblib.externals.loky.get_reusable_executor().shutdown()
    assert_same(remote[:4], envs.step(np.zeros(4096))[:4])
